"""Where the image that a row names is."""

import os
import re
from urllib.parse import urljoin

from steerable_ingest.download import is_url
from steerable_ingest.errors import RowError

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://|data:")


def locate(image: str, base: str) -> str:
    """Return an absolute path or URL."""
    if is_url(image):
        return image
    if _SCHEME.match(image):
        raise RowError(f'image "{image[:60]}" is neither a file name nor an http(s) URL')
    if is_url(base):
        try:
            location = urljoin(base, image.replace("\\", "/"))
        except ValueError:
            location = ""
        if not is_url(location):
            raise RowError(f'image "{image[:60]}" is not a valid address')
        return location
    if image.startswith("//"):
        return f"https:{image}"
    return os.path.normpath(os.path.join(base, image.replace("\\", "/")))  # as typed on Windows


def stays_within(location: str, base: str) -> bool:
    """A feed from a URL must not name local files other than those in the images' folder."""
    return is_url(location) or location.startswith(os.path.join(base, ""))
