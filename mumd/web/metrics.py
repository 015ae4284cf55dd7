"""What /metrics says: the stored state as a whole, and this server's own requests."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mumd.errors import MumdError
from mumd.query.reader import Profiles

_BUCKETS = (0.001, 0.005, 0.02, 0.05, 0.2, 1, 5)


def registry_of(profiles: Profiles) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_StateCollector(profiles))
    ProcessCollector(registry=registry)
    return registry


class _StateCollector:
    """Its names differ from a worker's, so that a sum over all targets counts nothing twice."""

    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles

    def collect(self) -> Iterator[Metric]:
        try:
            status = self._profiles.status()
        except MumdError:
            status = None
        yield GaugeMetricFamily("mumd_state_up", "1 while Redis answers.", int(status is not None))
        if status is None:
            return
        for name, meaning, value in [
            ("posts_read", "Records read, by all workers.", status.posts.read),
            ("posts_scored", "Posts added to a profile, by all workers.", status.posts.scored),
            ("posts_waiting", "Posts held for the first model.", status.posts.waiting),
            ("users", "Stored profiles.", status.users),
            ("topics", "Active topics.", status.topics),
            ("groups", "Groups of users.", status.groups),
            ("workers", "Workers that have reported lately.", len(status.workers)),
        ]:
            yield GaugeMetricFamily(f"mumd_state_{name}", meaning, value)


class Timing:
    """Requests are counted by the route's name: paths would name users, and have no bound."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "mumd_http_request_seconds",
            "Time to answer.",
            ["route", "status"],
            registry=registry,
            buckets=_BUCKETS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("endpoint"), "__name__", "none")
                self._seconds.labels(route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, timed_send)
