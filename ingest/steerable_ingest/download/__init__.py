"""Downloads of images and feeds, from public addresses only, and limited in size and time."""

from steerable_ingest.download.downloader import FETCH_THREADS, Downloader, is_url, without_secrets

__all__ = ["FETCH_THREADS", "Downloader", "is_url", "without_secrets"]
