"""Each platform's columns and rules, put in the terms of the plain feed."""

from steerable_ingest.feeds.formats.google import Google
from steerable_ingest.feeds.formats.magento import Magento
from steerable_ingest.feeds.formats.plain import Format
from steerable_ingest.feeds.formats.rejects import RejectedRows
from steerable_ingest.feeds.formats.shopify import Shopify
from steerable_ingest.feeds.formats.woocommerce import WooCommerce

_PLAIN, _REJECTED = Format(), RejectedRows()
_PLATFORMS = (Shopify(), WooCommerce(), Magento(), Google())


def recognize(columns: list[str]) -> Format:
    names = set(columns)
    if _REJECTED.matches(names):
        return _REJECTED
    if {"id", "image"} <= names:  # whatever other columns it has
        return _PLAIN
    return next((platform for platform in _PLATFORMS if platform.matches(names)), _PLAIN)
