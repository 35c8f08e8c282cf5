"""Schemathesis sends what the OpenAPI description allows, and what it does not."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from steerable_ingest.download import Downloader
from steerable_search import IngestError
from steerable_search.server import Settings, create_app
from tests.server.shop import ADMIN, ADMIN_KEY, ITEM

EXAMPLES = 12  # for each route


def test_no_request_gets_a_server_error(catalog, monkeypatch):
    def no_download(*_):
        raise IngestError("made-up addresses are not fetched")

    monkeypatch.setattr(Downloader, "_open", no_download)
    app = create_app(catalog, Settings(admin_key=ADMIN_KEY, server_names=["testserver"]))
    schema, statuses = schemathesis.openapi.from_asgi("/openapi.json", app), set()
    for operation in schema.get_all_operations():

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of([operation.ok().as_strategy(mode) for mode in GenerationMode]))
        def call(case):
            if case.path.startswith("/search") and isinstance(case.body, dict):
                case.body |= {"item": ITEM, "text": None, "vector": None}  # to get past the 404
            checks = [not_a_server_error, response_schema_conformance]
            statuses.add(case.call_and_validate(headers=ADMIN, checks=checks).status_code)

        call()
    assert {200, 202, 400, 404} <= statuses
    assert all(job.error.code != "internal" for job in jobs_of(app) if job.error)


def jobs_of(app):
    jobs = app.state.service.jobs
    jobs.close()
    return jobs.newest_first()
