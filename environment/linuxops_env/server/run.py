"""Running the server: in the foreground, or on a thread for the length of a `with` block."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, Final

import uvicorn

from linuxops_env.server.app import create_app
from linuxops_env.server.logs import log_to_stderr
from linuxops_env.server.settings import MEMORY, Settings, load_settings
from linuxops_env.server.stores import store_for
from linuxops_env.server.workers import supervise
from linuxops_env.tasks.catalog import Catalog

logger = logging.getLogger(__name__)
# Up to this size a frame that is too large is read and refused; past it the socket is closed.
MAX_FRAME_BYTES: Final = 64 * 2**20
# Longer than a model thinks, so that a client's connection is not closed between two steps.
KEEP_ALIVE_SECONDS: Final = 600
SHUTDOWN_SECONDS: Final = 10
BACKLOG: Final = 4096
# Few enough that workers share a burst of connections.
ACCEPTS_A_TURN: Final = 32
# A step gives up the interpreter's lock at each call into the shell, and waits this long to get
# it back from a busy neighbour. Python's default is 5 ms.
SWITCH_SECONDS: Final = 0.0002


class _Server(uvicorn.Server):
    def __init__(self, settings: Settings, catalog: Catalog | None, *, alone: bool) -> None:
        """`alone` says that the process has nothing else to do, so it may be tuned."""
        app = create_app(settings, catalog)
        self._sockets, self._alone = app.state.sockets, alone
        config = uvicorn.Config(
            app,
            # The gate logs requests, and decides whose forwarded addresses to believe.
            log_config=None,
            access_log=False,
            proxy_headers=False,
            # Unlike httptools, it bounds the size of a request's head.
            http="h11",
            lifespan="on",
            # uvloop accepts one connection a turn, so on a busy server new clients time out.
            loop="asyncio",
            backlog=ACCEPTS_A_TURN if settings.workers > 1 else BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
            ws_max_size=max(MAX_FRAME_BYTES, settings.max_request_bytes),
            ws_ping_interval=min(20, settings.ping_timeout_seconds),
            ws_ping_timeout=settings.ping_timeout_seconds,
            ws_per_message_deflate=False,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio takes one number for its batch and for the kernel's queue.
        for listener in sockets or ():
            listener.listen(BACKLOG)
        if self._alone:
            sys.setswitchinterval(SWITCH_SECONDS)
            # Modules and base images last, and a full collection stops every session.
            gc.freeze()
        logger.info("started")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn lets a request finish, but would close a socket in the middle of a step."""
        logger.info("stopping")
        for server in self.servers:
            server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._sockets.drain(), SHUTDOWN_SECONDS)
        await super().shutdown(sockets)


def _listen(host: str, port: int, settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise OSError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Connections inherit these. asyncio leaves Nagle's delay on for a socket made this way.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Closing waits for unsent replies, so a client that never reads would keep its session.
        patience = min(round(settings.ping_timeout_seconds * 1000), 2**31 - 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, patience)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _allow_many_sockets() -> None:
    """The usual soft limit of 1,024 descriptors is below the session limit."""
    with suppress(ImportError, ValueError, OSError):
        import resource  # Unix only

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


async def _try_store(settings: Settings) -> None:
    """A store that cannot be used is then a plain error, and not a traceback from each worker."""
    if store := store_for(settings):
        await store.open()
        await store.close()


def _run(server: _Server, listeners: list[socket.socket]) -> None:
    # uvicorn raises a signal again once it has shut down, and that is no failure.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run(listeners)


def _worker(settings: Settings, listeners: list[socket.socket]) -> None:
    log_to_stderr(settings)
    with suppress(KeyboardInterrupt):
        _run(_Server(settings, None, alone=True), listeners)


def serve(**given: Any) -> None:
    """Serve until interrupted, with the settings `given` and the rest from the environment.

    Raises ValueError for a bad setting, task or store, and OSError for a bad address.
    """
    settings = load_settings(**given)
    if settings.workers > 1 and settings.store.get_secret_value() == MEMORY:
        raise ValueError(
            f"{settings.workers} workers cannot share the memory store: each would know only its "
            "own sessions. Add --store sqlite:///sessions.db, or a redis:// URL (LINUXOPS_STORE)"
        )
    # Made for workers too, since that checks every task file before any of them starts.
    server = _Server(settings, None, alone=True)
    asyncio.run(_try_store(settings))
    _allow_many_sockets()
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        ports = dict.fromkeys((settings.port, *settings.extra_ports))
        listeners = [stack.enter_context(_listen(settings.host, port, settings)) for port in ports]
        log_to_stderr(settings)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        urls = " and ".join(map(_url, listeners))
        print(f"linuxops-env is serving on {urls} (Ctrl+C stops it)", file=sys.stderr, flush=True)
        if settings.workers == 1:
            _run(server, listeners)
        else:
            work = partial(_worker, settings, listeners)
            supervise(settings.workers, work, grace_seconds=2 * SHUTDOWN_SECONDS + 5)


def main() -> None:
    """`serve` as a program, for the launchers that OpenEnv expects."""
    try:
        serve()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")


@contextmanager
def running_in_background(catalog: Catalog | None = None, **given: Any) -> Iterator[str]:
    """Serve on a free loopback port, with the settings `given`, and give the base URL."""
    settings = load_settings(**given)
    if "token" not in given:
        # The environment's is for another server, and callers get only the URL of this one.
        settings = settings.model_copy(update={"token": None})
    server = _Server(settings, catalog, alone=False)
    with _listen("127.0.0.1", 0, settings) as listener:
        url = _url(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise RuntimeError("the server did not start; its log has the cause")
                time.sleep(0.01)
            yield url
        finally:
            server.should_exit = True
            thread.join()
