"""A Prometheus histogram that takes a batch of observations at once, since every message is timed."""

import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600, np.inf)


class BatchHistogram(Collector):
    def __init__(self, name: str, documentation: str) -> None:
        self._name = name
        self._documentation = documentation
        self._lock = threading.Lock()
        self._bounds = np.array(BOUNDS_S)
        self._counts = np.zeros(len(BOUNDS_S), np.int64)
        self._sum_s = 0.0

    def observe(self, durations_s: ArrayLike) -> None:
        # Another machine's clock can make a duration negative.
        values = np.maximum(durations_s, 0)
        counts = np.bincount(self._bounds.searchsorted(values), minlength=len(BOUNDS_S))
        with self._lock:
            self._counts += counts
            self._sum_s += values.sum()

    def observe_since(self, timestamps_ms: list[int], now_ms: int) -> None:
        """Records without a timestamp, which Kafka marks with -1, are left out."""
        moments = np.array(timestamps_ms, np.float64)
        self.observe((now_ms - moments[moments >= 0]) / 1000)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        with self._lock:
            totals, sum_s = self._counts.cumsum().tolist(), float(self._sum_s)
        buckets = list(zip(map(floatToGoString, BOUNDS_S), totals, strict=True))
        yield HistogramMetricFamily(self._name, self._documentation, buckets, sum_s)
