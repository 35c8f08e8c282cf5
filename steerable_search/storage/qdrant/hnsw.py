"""How both stores build and search HNSW."""

from typing import Any

# Fewer points than this are scanned, which misses nothing and takes at most twice as long as HNSW.
INDEXED_FROM = 10_000
# Qdrant's defaults but for the last two. A value gets links of its own from the size (in KB) at
# which a filter on it is no longer scanned, so that size is low.
GRAPH: dict[str, Any] = {"m": 16, "ef_construct": 100, "full_scan_threshold": 1000, "payload_m": 8}
# Plain HNSW found 14% of the top 10 under a filter that keeps 6% of the points. ACORN, which looks
# past the neighbors that fail the filter, found 98%. An unindexed filter is taken to keep half.
ACORN: dict[str, Any] = {"enable": True, "max_selectivity": 0.6}
