"""Run the application as this process's one job."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn
from threadpoolctl import threadpool_limits

from steerable_search.catalog import Catalog
from steerable_search.errors import SteerError
from steerable_search.server.app import create_app
from steerable_search.server.settings import Settings


def run(catalog: Catalog, settings: Settings, port: int, say: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM."""
    app = create_app(catalog, settings)
    with _listen(settings.host, port) as listener:
        _favor_searches()
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        say(f"Serving on http://{host}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
        if not settings.admin_key:
            say("Writes are off. To allow them, set STEER_ADMIN_KEY.")
        # No access log: it costs as much as a search, and would record a key put in an address.
        config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
        # Once it has shut down, uvicorn raises the signal again, before the store is closed.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: sys.exit())
        uvicorn.Server(config).run([listener])


def _favor_searches() -> None:
    # The loop takes the GIL anew for each request, and would wait 5 ms for a job every time.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # a full collection stops every thread, for less time with less to look at
    spare_cores = max(1, (os.cpu_count() or 1) - 1)
    threadpool_limits(spare_cores, "blas")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SteerError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port"
            " or --host."
        ) from None
