"""What /metrics reports. No label holds anything that a client chose."""

import os
from typing import Final

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
    multiprocess,
)

from linuxops_env.models import Step

# prometheus_client reads this when it is imported, and then keeps its values in files there.
SHARED_DIRECTORY: Final = "PROMETHEUS_MULTIPROC_DIR"
CONTENT_TYPE: Final = "text/plain; version=0.0.4; charset=utf-8"
_BUCKETS: Final = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_REGISTRY: Final = CollectorRegistry()
ProcessCollector(registry=_REGISTRY)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"linuxops_{name}", meaning, labels, registry=_REGISTRY)


def _gauge(name: str, meaning: str) -> Gauge:
    return Gauge(f"linuxops_{name}", meaning, registry=_REGISTRY, multiprocess_mode="livesum")


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(f"linuxops_{name}", meaning, labels, registry=_REGISTRY, buckets=_BUCKETS)


REQUESTS: Final = _counter("http_requests", "HTTP requests answered.", "route", "status")
REQUEST_SECONDS: Final = _histogram("http_request_seconds", "Time to answer a request.", "route")
REFUSALS: Final = _counter("refusals", "Requests and frames refused.", "code")
STARTED: Final = _counter("episodes_started", "Resets.", "family", "backend")
ENDED: Final = _counter("episodes_ended", "Episodes that ended.", "reason")
STEPS: Final = _counter("steps", "Steps taken, on every transport.")
STEP_SECONDS: Final = _histogram("step_seconds", "Time of a step, its wait for a thread included.")
REPLAYED: Final = _counter("steps_replayed", "Steps taken again to rebuild an episode.")
SET_ASIDE: Final = _counter("episodes_set_aside", "Episodes taken out of memory to make room.")
CONFLICTS: Final = _counter("store_conflicts", "Steps taken back: another process was first.")
SESSIONS: Final = _gauge("sessions", "Sessions in memory, copies of stored ones included.")
REAL_SESSIONS: Final = _gauge("real_sessions", "Running episodes on the real back end.")
SOCKETS: Final = _gauge("sockets", "Open WebSockets.")


def count_step(step: Step) -> None:
    STEPS.inc()
    if step.done:
        ENDED.labels(step.observation.end_reason).inc()


def exposition() -> bytes:
    """Under `serve --workers`, the sum over all workers."""
    if SHARED_DIRECTORY not in os.environ:
        return generate_latest(_REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
