"""Prometheus metrics. Labels come from the routes, never from what a client sent."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.ready = Gauge("steer_ready", "1 if the catalog can be read.", registry=registry)
        self.version = Gauge("steer_version", "The live version.", registry=registry)
        self.items = Gauge("steer_items", "Items in the catalog.", registry=registry)
        self.jobs = Counter("steer_jobs", "Jobs that ended.", ["kind", "state"], registry=registry)
        self.requests = Histogram(
            "steer_request_seconds",
            "Time to answer a request.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
