"""How large and how slow a download may be, and how hard a host is pressed."""

from dataclasses import dataclass

MAX_IMAGE_BYTES = 50 * 2**20


@dataclass(frozen=True)
class DownloadLimits:
    per_host: int = 16  # requests at once
    timeout: float = 15  # seconds to connect, and of silence after that
    image_seconds: float = 60  # for one whole attempt, redirects included
    image_bytes: int = MAX_IMAGE_BYTES
    feed_seconds: float = 3600
    feed_bytes: int = 4 * 2**30
    redirects: int = 10
    attempts: int = 4
    backoff: float = 0.5  # seconds before the second attempt; doubles with each
    longest_wait: float = 120  # for a Retry-After; a host that asks for more is left alone
    failures_per_host: int = 20  # URLs in a row, after which the host gets no retries
    down_seconds: float = 60  # for which its URLs then fail at once, if it does not answer


def too_large(limit: int) -> str:
    return f"it is larger than the limit of {limit / 2**20:,g} MB"
