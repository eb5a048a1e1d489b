"""The Arrow cache that trials, runs and detectors share. Deleting it costs only time."""

from raysearch.cache.shards import Extent, Row, ShardWriter
from raysearch.cache.store import Cache, Holdings

__all__ = ["Cache", "Extent", "Holdings", "Row", "ShardWriter"]
