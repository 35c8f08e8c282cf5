import json

import pytest

from steerable_search import UsageError
from tests.catalogs import garments


@pytest.fixture
def exported(catalog_of):
    catalog = catalog_of(garments())
    catalog.train("color")
    return catalog.probes.export("color")


def test_a_probe_steers_another_catalog_that_has_no_labels(catalog_of, exported, tmp_path):
    other = catalog_of([row | {"color": None} for row in garments(seed=1)])
    (tmp_path / "color.json").write_bytes(exported)
    assert "imported" in other.probes.add(tmp_path / "color.json").labels
    hits = other.search("P1-red-M", toward="color=blue")
    assert {hit.id.split("-")[1] for hit in hits} == {"blue"}
    assert b"P1-" not in exported
    with pytest.raises(UsageError, match="already has"):
        other.probes.add(exported)


def test_a_probe_of_other_vectors_is_refused(catalog_of, exported):
    other = catalog_of([row | {"vector": row["vector"][:20]} for row in garments()])
    with pytest.raises(UsageError, match="another encoder"):
        other.probes.add(exported)


def test_a_damaged_file_is_refused_and_changes_nothing(catalog_of, exported):
    other, edited = catalog_of(garments()), json.loads(exported)
    edited["probe"]["model"]["attribute"]["values"].append("mauve")
    for content in (exported[:500], b"\x80\x04pickle", b"[" * 100_000, json.dumps(edited).encode()):
        with pytest.raises(UsageError, match=r"[Ee]xport"):
            other.probes.add(content)
    assert other.info().version == 0
