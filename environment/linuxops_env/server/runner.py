"""Where the engine's calls run: on the event loop, or on a shared pool of threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from linuxops_env.linux_env import LinuxOpsEnv
from linuxops_env.models import ResetOptions
from linuxops_env.server.sessions import Session
from linuxops_env.tasks.base import Task
from linuxops_env.tasks.repair import CLASSIC

T = TypeVar("T")


def is_quick(task: Task, options: ResetOptions) -> bool:
    return options.backend != "real" and any(task is classic for classic in CLASSIC)


class Runner:
    """A hop to a thread costs more than a structured step of a classic task, so those run on the
    loop. Everything else goes to the pool. So does every call after an episode's first script,
    which may have left a cron job or replaced chmod.
    """

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="linuxops-step")
        self._closing: set[asyncio.Future[None]] = set()

    async def run(self, work: Callable[[], T], *, inline: bool) -> T:
        if inline:
            return work()
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    def install(self, session: Session, env: LinuxOpsEnv | None, *, quick: bool = False) -> None:
        """Put a new episode, or none, in the place of the session's present one."""
        self.discard(session.env, inline=session.quick)
        session.env, session.quick = env, quick

    def discard(self, env: LinuxOpsEnv | None, *, inline: bool) -> None:
        if env is not None and inline:
            env.close()
        elif env is not None:
            closing = asyncio.get_running_loop().run_in_executor(self._pool, env.close)
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def settle(self) -> None:
        """Wait until what has been discarded so far is gone."""
        if self._closing:
            await asyncio.wait(self._closing)

    async def warm_up(self) -> None:
        """A task's first reset builds its image, which is too slow to do on the loop."""

        def work() -> None:
            for task in CLASSIC:
                with LinuxOpsEnv(task.info.task_id) as env:
                    env.reset()

        await self.run(work, inline=False)
