"""Run the application as this process's one job."""

import socket
from collections.abc import Callable

import uvicorn

from steerable_search.catalog import Catalog
from steerable_search.errors import SteerError
from steerable_search.server.app import create_app
from steerable_search.server.settings import Settings


def run(catalog: Catalog, settings: Settings, port: int, say: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM."""
    app = create_app(catalog, settings)
    with _listen(settings.host, port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        say(f"Serving on http://{host}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
        if not settings.admin_key:
            say("Writes are off. To allow them, set STEER_ADMIN_KEY.")
        # No access log: it costs as much as a search, and would record a key put in an address.
        config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SteerError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port"
            " or --host."
        ) from None
