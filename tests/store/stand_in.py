"""A Qdrant server for tests: the client's local mode behind HTTP on loopback.

    with StandIn() as server:
        store = open_store(server.url)

Where STEER_TEST_DATA is set, each request is checked against Qdrant's API description.
"""

import json
import os
import re
import threading
from collections import deque
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic_core import to_json

from tests.store.local_qdrant import LocalQdrant, Refusal


@dataclass
class Request:
    method: str
    path: str
    body: dict | None
    size: int


class StandIn:
    def __init__(self, *, strict=True, api_key=None, max_bytes=32 * 2**20):
        self.qdrant = LocalQdrant(strict)
        self.api_key = api_key
        self.max_bytes = max_bytes
        self.requests = []
        self.down = False  # while true, connections are dropped unanswered
        self._failures = deque()
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.down = True
        self._http.shutdown()
        self._http.server_close()

    def fail(self, status, times=1, retry_after=None, message="Played failure"):
        """Answer the next requests with this status."""
        self._failures += [Refusal(status, message, retry_after)] * times

    def answer(self, method, target, key, content):
        url = urlsplit(target)
        body = json.loads(content) if content else None
        with self._lock:
            self.requests.append(Request(method, url.path, body, len(content)))
            if self._failures:
                raise self._failures.popleft()
            if self.api_key and key != self.api_key:
                raise Refusal(403 if key else 401, "Invalid API key or JWT")
            if len(content) > self.max_bytes:
                raise Refusal(400, "Payload error: JSON payload is larger than allowed")
            parts = re.fullmatch(r"/collections(?:/([^/]+)(.*))?", url.path)
            if not parts:
                raise Refusal(404, None)
            name, rest = parts.groups("")
            template = "/collections/{collection_name}" + rest if name else "/collections"
            parameters = parse_qs(url.query)
            _check_against_description(method, template, parameters, body)
            waits = parameters.get("wait") == ["true"]
            return self.qdrant.answer(method, unquote(name), rest, body, waits)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        stand_in = self.server.stand_in
        if stand_in.down:
            self.close_connection = True
            return
        try:
            result = stand_in.answer(self.command, self.path, self.headers["api-key"], content)
            reply = to_json({"result": result, "status": "ok", "time": 0})
            self.send_response(200)
        except Refusal as refusal:
            reply = to_json({"status": {"error": refusal.message}}) if refusal.message else b""
            self.send_response(refusal.status)
            if refusal.retry_after is not None:
                self.send_header("Retry-After", str(refusal.retry_after))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass


@cache
def description():
    """Qdrant's API description, closed so that a misspelled field is an error; or None."""
    data = os.environ.get("STEER_TEST_DATA")
    if not data:
        return None

    def convert(node):
        if node.get("type") == "object" and "properties" in node:
            node.setdefault("additionalProperties", False)
        if node.get("nullable") is True:  # OpenAPI 3.0's own word, unknown to JSON Schema
            del node["nullable"]
            return {"anyOf": [node, {"type": "null"}]} if node else {"type": "null"}
        return node

    text = Path(data, "qdrant", "openapi-v1.19.0.json").read_text("utf-8")
    return json.loads(text, object_hook=convert)


def _check_against_description(method, template, parameters, body):
    api = description()
    if api is None:
        return
    operation = api["paths"].get(template, {}).get(method.lower())
    if operation is None:
        raise Refusal(404, None)
    if unknown := set(parameters) - {entry["name"] for entry in operation.get("parameters", [])}:
        raise Refusal(400, f"Not in the API description: {unknown}")
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        validator = Draft202012Validator({**schema, "components": api["components"]})
        if error := best_match(validator.iter_errors(_abridged(body))):
            raise Refusal(400, f"Not in the API description: {error.json_path}: {error.message}")


def _abridged(node):
    """Keep the start of each long list: checking every number of every vector takes seconds."""
    if isinstance(node, dict):
        return {key: _abridged(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_abridged(value) for value in (node[:3] if len(node) > 20 else node)]
    return node
