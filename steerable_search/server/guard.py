"""What stands before every route: Host and Origin, keys, security headers and counting."""

from functools import lru_cache
from hmac import compare_digest
from time import perf_counter
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerable_search.server.refusals import refusal
from steerable_search.server.service import Service
from steerable_search.server.settings import is_loopback
from steerable_search.server.wire import VERSION_HEADER

ADMIN = "steer.admin"  # the key in a request's scope that says whether it has the admin key
# These hold nothing of the catalog. The page loads first, and then asks for a key.
_KEYLESS = ("/", "/healthz", "/readyz", "/openapi.json")
_VERSION = VERSION_HEADER.encode()
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_PAGE_HEADERS = [
    *_HEADERS,
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self';"
        b" img-src 'self' blob: data:; connect-src 'self'; base-uri 'none'; form-action 'self';"
        b" frame-ancestors 'none'",
    ),
]


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._settings = app, service, service.settings
        self._names = {_host_name(name) for name in self._settings.server_names} - {""}
        self._api_key = self._settings.api_key.encode()
        self._admin_key = self._settings.admin_key.encode()
        self._reads_need_key = self._settings.reads_need_key
        # Elsewhere, the keys already stop a page that has pointed its own name at this address.
        self._checks_host = self._settings.on_loopback or bool(self._names)
        self._is_ours = lru_cache(maxsize=64)(self._names_this_service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, path = perf_counter(), 500, scope["path"]
        is_page = path == "/" or path.startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], message["headers"]
                message["headers"] = headers = [*headers, *(_PAGE_HEADERS if is_page else _HEADERS)]
                if _VERSION not in dict(headers) and (version := self._service.version) is not None:
                    headers.append((_VERSION, b"%d" % version))
            await send(message)

        app = self._app
        try:
            headers = dict(scope["headers"])
            self._check_sender(headers, is_page)
            if not is_page and path not in _KEYLESS:
                scope[ADMIN] = self._is_admin(headers)
        except HTTPException as error:
            app = refusal(error)
        try:
            await app(scope, receive, send_with_headers)
        finally:
            route = getattr(scope.get("route"), "name", "other")
            self._service.metrics.count_request(route, status, perf_counter() - started)

    def _check_sender(self, headers: dict[bytes, bytes], is_page: bool) -> None:
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if self._checks_host and not self._is_ours(host):
            raise HTTPException(
                403, "the Host header does not name this service. Add it with --server-name."
            )
        if origin is None:  # a browser sends none for an <img> or a link
            foreign = not is_page and headers.get(b"sec-fetch-site", b"").endswith(b"-site")
        else:
            sender = origin.partition(b"://")[2]
            foreign = sender != host and _host_name(sender.decode("latin-1")) not in self._names
        if foreign:
            raise HTTPException(
                403, "pages of other sites cannot call this service. Use a backend."
            )

    def _names_this_service(self, host: bytes) -> bool:
        name = _host_name(host.decode("latin-1"))
        return is_loopback(name) or name in self._names

    def _is_admin(self, headers: dict[bytes, bytes]) -> bool:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = headers.get(b"x-api-key") or (key.strip() if scheme.lower() == b"bearer" else b"")
        if not key:
            if self._reads_need_key:
                raise HTTPException(401, 'a key is needed. Send "Authorization: Bearer KEY".')
            return False
        if compare_digest(key, self._admin_key):
            return True
        if compare_digest(key, self._api_key):
            return False
        raise HTTPException(401, "the key is not one of this service's. Check it for typos.")


async def require_admin(request: Request) -> None:
    if not request.scope[ADMIN]:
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
