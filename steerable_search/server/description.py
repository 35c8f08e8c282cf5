"""The OpenAPI description, made from the same types that the routes decode and encode."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from steerable_search.server.refusals import Failure

Json = dict[str, Any]
_COMPONENTS: Json = {}
_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"


def described(
    returns: Any,
    *,
    body: Any = None,
    query: Any = None,
    form: Any = None,
    file: str = "",
    status: int = 200,
) -> Json:
    """Return a route's arguments. `returns` is a type, or the media type of what is not JSON."""
    answer = {returns: {}} if isinstance(returns, str) else {_JSON: {"schema": _schema(returns)}}
    failure = {"description": "An error", "content": {_JSON: {"schema": _schema(Failure)}}}
    extra: Json = {
        "responses": {str(status): {"description": "Done", "content": answer}, "default": failure}
    }
    if body:
        extra["requestBody"] = {"required": True, "content": {_JSON: {"schema": _schema(body)}}}
    if form:
        parts = {file: {"type": "string", "format": "binary"}, **_flat(form)}
        schema = {"type": "object", "properties": parts, "required": [file]}
        content = {"multipart/form-data": {"schema": schema}}
        extra["requestBody"] = {"required": True, "content": content}
    if query:
        extra["parameters"] = [
            {"name": name, "in": "query", "schema": each} for name, each in _flat(query).items()
        ]
    return {"openapi_extra": extra, "status_code": status}


def describe(app: FastAPI) -> Json:
    if app.openapi_schema is None:
        api = get_openapi(title=app.title, version=app.version, routes=app.routes)
        for operations in api["paths"].values():
            for operation in operations.values():
                operation["responses"].pop("422", None)  # FastAPI's, in a form that is never sent
        key = {"type": "http", "scheme": "bearer"}
        api["components"] = {"schemas": _COMPONENTS, "securitySchemes": {"key": key}}
        app.openapi_schema = api | {"security": [{"key": []}]}
    return app.openapi_schema


def _schema(kind: Any) -> Json:
    (schema,), named = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    _COMPONENTS.update(named)
    return schema


def _flat(kind: Any) -> Json:
    """A query string or a form has no null and no objects, and one value is a list of one."""
    _schema(kind)
    flat = {}
    for name, schema in _COMPONENTS[kind.__name__]["properties"].items():
        options = [o for o in schema.get("anyOf", [schema]) if o.get("type") != "null"]
        is_list = any(option.get("type") == "array" for option in options)
        flat[name] = {"type": "array", "items": {"type": "string"}} if is_list else options[0]
    return flat
