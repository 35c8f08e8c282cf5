"""What stands before every route: Host and Origin, keys, security headers and counting."""

from hmac import compare_digest
from time import perf_counter
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerable_search.server.errors import error_response
from steerable_search.server.service import Service
from steerable_search.server.settings import is_loopback

MB = 2**20
VERSION_HEADER = "steer-version"
BEARER = HTTPBearer(scheme_name="key", description="Or send it as X-API-Key.", auto_error=False)
# These hold nothing of the catalog. The page loads first, and then asks for a key.
_KEYLESS = ("/", "/healthz", "/readyz", "/openapi.json")
_HEADERS = {"x-content-type-options": "nosniff", "cross-origin-resource-policy": "same-origin"}
_PAGE_HEADERS = _HEADERS | {
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " font-src 'self'; img-src 'self' blob: data:; connect-src 'self'; base-uri 'none';"
    " form-action 'self'; frame-ancestors 'none'",
}


class Guard:
    """Middleware, so that a request is refused before any of its body is read."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._settings = app, service, service.settings
        self._names = {_host_name(name) for name in self._settings.server_names} - {""}
        # Elsewhere, the keys already stop a page that has pointed its own name at this address.
        self._checks_host = self._settings.on_loopback or bool(self._names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, path = perf_counter(), 500, scope["path"]
        is_page = path == "/" or path.startswith("/static/")
        sent = MutableHeaders(scope=scope)
        if not sent.get("content-type", "").lower().startswith("multipart/"):
            del sent["content-type"]  # so that it is read as JSON, which `curl -d` calls a form
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.update(_PAGE_HEADERS if is_page else _HEADERS)
                if (version := self._service.version) is not None:
                    headers.setdefault(VERSION_HEADER, str(version))
            await send(message)

        async def send_413_as_json(message: Message) -> None:
            """Starlette words its own refusal of a large body, in plain text."""
            if message.get("status") == 413:
                limit = scope[MAX_BODY_SIZE_SCOPE_KEY] // MB
                error = HTTPException(413, f"this route takes at most {limit:,} MB. Send less.")
                await (await error_response(request, error))(scope, receive, send_with_headers)
            elif status != 413:
                await send_with_headers(message)

        app = self._app
        try:
            self._check_sender(request.headers, is_page)
            if not is_page and path not in _KEYLESS:
                request.state.is_admin = await self._is_admin(request)
        except HTTPException as error:
            app = await error_response(request, error)
        try:
            await app(scope, receive, send_413_as_json)
        finally:
            route = getattr(scope.get("route"), "name", "other")
            self._service.metrics.requests.labels(route, status).observe(perf_counter() - started)

    def _check_sender(self, headers: Headers, is_page: bool) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _host_name(host)
        if self._checks_host and not (name in self._names or is_loopback(name)):
            raise HTTPException(
                403, "the Host header does not name this service. Add it with --server-name."
            )
        if origin is None:  # a browser sends none for an <img> or a link
            foreign = not is_page and headers.get("sec-fetch-site", "").endswith("-site")
        else:
            sender = origin.partition("://")[2]
            foreign = sender != host and _host_name(sender) not in self._names
        if foreign:
            raise HTTPException(
                403, "pages of other sites cannot call this service. Use a backend."
            )

    async def _is_admin(self, request: Request) -> bool:
        bearer = await BEARER(request)
        key = request.headers.get("x-api-key") or (bearer and bearer.credentials.strip())
        if not key:
            if self._settings.reads_need_key:
                raise HTTPException(401, 'a key is needed. Send "Authorization: Bearer KEY".')
            return False
        if compare_digest(key.encode(), self._settings.admin_key.encode()):
            return True
        if compare_digest(key.encode(), self._settings.api_key.encode()):
            return False
        raise HTTPException(401, "the key is not one of this service's. Check it for typos.")


def require_admin(request: Request) -> None:
    if not request.state.is_admin:
        has_one = request.app.state.service.settings.admin_key
        way_out = (
            "Send it as the key." if has_one else "Start steer serve with STEER_ADMIN_KEY set."
        )
        raise HTTPException(403, f"this route needs the admin key. {way_out}")


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
