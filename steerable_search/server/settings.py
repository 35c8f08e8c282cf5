"""What the operator decides when starting the service. No request can change it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from steerable_search.errors import UsageError

PUBLIC_FIELDS = ("id", "group", "title", "price", "link", "image")
MIN_KEY_LENGTH = 16  # where other machines can try to guess it
_MAKE_ONE = "Make one with: openssl rand -hex 24"


@dataclass(frozen=True)
class Settings:
    """The options of `steer serve`, which describes them."""

    host: str = "127.0.0.1"
    api_key: str = field(default="", repr=False)
    admin_key: str = field(default="", repr=False)
    public_fields: Sequence[str] = PUBLIC_FIELDS
    server_names: Sequence[str] = ()
    feed_folders: Sequence[Path] = ()
    allow_hosts: Sequence[str] = ()

    def __post_init__(self) -> None:
        keys = [key for key in (self.api_key, self.admin_key) if key]
        if not all(key.isascii() and key.isprintable() and " " not in key for key in keys):
            raise UsageError(f"a key takes ASCII characters, without spaces. {_MAKE_ONE}")
        if len(set(keys)) < len(keys):
            raise UsageError(
                "STEER_API_KEY and STEER_ADMIN_KEY must differ, or a search key writes."
            )
        if not self.on_loopback and min(map(len, keys), default=0) < MIN_KEY_LENGTH:
            raise UsageError(
                f'other machines can reach "{self.host}", so set STEER_API_KEY (and for writes'
                f" STEER_ADMIN_KEY) to a key of at least {MIN_KEY_LENGTH} characters. {_MAKE_ONE}"
            )

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def reads_need_key(self) -> bool:
        return bool(self.api_key) or not self.on_loopback


@lru_cache(maxsize=64)  # every request asks
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
