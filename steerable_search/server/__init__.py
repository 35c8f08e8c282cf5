"""The HTTP service: `create_app` makes the ASGI application, and `run` serves it."""

from steerable_search.server.app import create_app
from steerable_search.server.process import run
from steerable_search.server.settings import Settings

__all__ = ["Settings", "create_app", "run"]
