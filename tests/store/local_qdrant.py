"""What the stand-in answers: Qdrant's routes on the client's local mode, and strict mode."""

from collections import deque

from qdrant_client import QdrantClient, models

MAX_INDEXES = 100


class Refusal(Exception):
    def __init__(self, status, message, retry_after=None):
        self.status, self.message, self.retry_after = status, message, retry_after


class LocalQdrant:
    def __init__(self, strict):
        self.client = QdrantClient(":memory:")
        self.strict = strict
        self.indexes = {}  # for each collection, the type of each indexed key
        self.statuses = deque()  # what a collection reports next, before "green"

    def answer(self, method, name, path, body, waits):
        if not name:
            return self.client.get_collections()
        exists = self.client.collection_exists(name)
        try:
            if (method, path) == ("PUT", ""):
                if exists:
                    raise Refusal(409, f"Wrong input: Collection `{name}` already exists!")
                request = models.CreateCollection(**body)
                return self.client.create_collection(name, request.vectors)
            if (method, path) == ("DELETE", ""):
                self.indexes.pop(name, None)
                return exists and self.client.delete_collection(name)
            if not exists:
                raise Refusal(404, f"Not found: Collection `{name}` doesn't exist!")
            if path == "/index" or (method, path) in [
                ("PUT", "/points"),
                ("POST", "/points/delete"),
            ]:
                self._write(name, path, body)
                return {"operation_id": 0, "status": "completed" if waits else "acknowledged"}
            return self._read(method, name, path, body)
        except (AssertionError, ValueError) as error:
            raise Refusal(400, f"Wrong input: {error}") from error

    def _write(self, name, path, body):
        if path == "/points":
            self.client.upsert(name, models.PointsList(**body).points)
        elif path == "/points/delete":
            self.client.delete(name, models.PointIdsList(**body))
        else:
            indexes, key = self.indexes.setdefault(name, {}), body["field_name"]
            if self.strict and key not in indexes and len(indexes) >= MAX_INDEXES:
                raise Refusal(
                    400, "Bad request: Collection already has the maximum number of indexes"
                )
            indexes[key] = body["field_schema"]["type"]

    def _read(self, method, name, path, body):
        match method, path:
            case "GET", "":
                status = self.statuses.popleft() if self.statuses else "green"
                return self.client.get_collection(name).model_dump() | {"status": status}
            case "PATCH", "":
                return True
            case "POST", "/points":
                request = models.PointRequest(**body)
                return self.client.retrieve(
                    name, request.ids, request.with_payload, request.with_vector
                )
            case "POST", "/points/scroll":
                request = self._checked(name, models.ScrollRequest, body)
                points, offset = self.client.scroll(
                    name,
                    request.filter,
                    request.limit,
                    offset=request.offset,
                    with_payload=request.with_payload,
                    with_vectors=request.with_vector,
                )
                return {"points": points, "next_page_offset": offset}
            case "POST", "/points/count":
                return self.client.count(
                    name, self._checked(name, models.CountRequest, body).filter
                )
            case "POST", "/points/query":
                return self._query(name, body)
            case "POST", "/points/query/batch":
                return [self._query(name, search) for search in body["searches"]]
        raise Refusal(404, None)

    def _query(self, name, body):
        request = self._checked(name, models.QueryRequest, body)
        request.params = None  # local mode always scans, and warns about these
        if request.prefetch:
            request.prefetch.params = None
        return self.client.query_batch_points(name, [request])[0]

    def _checked(self, name, model, body):
        request = model(**body)
        if self.strict:
            for key, types in _needed_indexes([body.get("filter"), body.get("query")]):
                if self.indexes.get(name, {}).get(key) not in types:
                    raise Refusal(
                        400,
                        f'Bad request: Index required but not found for "{key}" of one of the '
                        f"following types: [{', '.join(types)}]. Help: Create an index for this "
                        "key or use a different filter.",
                    )
        return request


def _needed_indexes(node, prefix=""):
    """Yield each key that a filter reads, with the types of index that can serve it."""
    if isinstance(node, list):
        for child in node:
            yield from _needed_indexes(child, prefix)
    elif isinstance(node, dict):
        if "nested" in node:
            array = node["nested"]["key"].removesuffix("[]")
            yield from _needed_indexes(node["nested"]["filter"], f"{prefix}{array}[].")
        elif "key" in node:
            yield prefix + node["key"], _index_types(node)
        else:
            yield from _needed_indexes(list(node.values()), prefix)


def _index_types(condition):
    if condition.get("range"):
        return ["float", "integer"]
    for kind, value in (condition.get("match") or {}).items():
        if kind == "text":
            return ["text"]
        for sample in value if isinstance(value, list) else [value]:
            return [{bool: "bool", int: "integer", str: "keyword"}[type(sample)]]
    return ["keyword", "float", "bool", "integer"]
