"""Serves on a thread of its own, so that it can run beside the loop."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mumd.errors import MumdError
from mumd.query.reader import Profiles
from mumd.settings.web import ServeSettings
from mumd.state.redis.client import Store

_GRACE_SECONDS = 2  # for the requests that are being answered
_OVERVIEW_STEPS = 125  # as in timeline.js


@contextmanager
def serving(store: Store, settings: ServeSettings) -> Iterator[str | None]:
    """Gives the dashboard's URL; or None, and does nothing, if the settings ask for no port."""
    if settings.serve is None:
        yield None
        return
    import uvicorn

    from mumd.web.app import create_app

    with _listen(settings.serve_host, settings.serve) as listener, Profiles.of(store) as profiles:
        config = uvicorn.Config(
            create_app(profiles, settings.serve_token.get_secret_value() if settings.serve_token else None),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,  # paths name users
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server, url = uvicorn.Server(config), _url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        threading.Thread(target=_warm_up, args=(profiles,), name="warm-up", daemon=True).start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(2 * _GRACE_SECONDS)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise MumdError(f"Cannot serve on {host} port {port} ({cause}): choose another.") from None
    # asyncio does not set this on a socket that it is given, and Nagle's algorithm delays replies by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _warm_up(profiles: Profiles) -> None:
    """Fills the reader's caches, and loads its libraries, before the first page asks."""
    with suppress(MumdError):  # Redis is away: the first question tries again
        profiles.timeline("topic", max_periods=_OVERVIEW_STEPS)
        profiles.build_index()
        profiles.group_map()
