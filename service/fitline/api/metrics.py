"""Prometheus metrics. Labels are route templates and statuses, so their number is bounded."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from fitline.settings import METRICS_FOLDER_VARIABLE

_BUCKETS = 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60
_LABELS = "method", "route"


class RequestMeter:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        # With several workers, each writes its numbers to a file and any of them adds them up.
        is_shared = METRICS_FOLDER_VARIABLE in os.environ
        if is_shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        own = None if is_shared else self._registry
        requests = Counter(
            "fitline_requests", "Requests answered.", [*_LABELS, "status"], registry=own
        )
        seconds = Histogram(
            "fitline_request_seconds", "Time to answer.", _LABELS, registry=own, buckets=_BUCKETS
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)
