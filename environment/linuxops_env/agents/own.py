"""Finding a user's own agent, and running it on an episode."""

import asyncio
import importlib
import inspect
import sys
import sysconfig
import threading
import traceback
from collections.abc import Awaitable, Callable
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, Final

from linuxops_env.agents.offers import Offer
from linuxops_env.agents.own_episode import AgentEpisode, EpisodeLog
from linuxops_env.masking import mask_text
from linuxops_env.models import Action

Agent = Callable[..., Any]
_PROTOCOL: Final = "An agent takes the episode, and acts by calling its step or call"
_LIBRARIES: Final = (
    str(Path(__file__).parents[1]),
    *map(sysconfig.get_path, ("stdlib", "purelib")),
)
_starting_loop = threading.Lock()


class AgentError(RuntimeError):
    """The user's agent failed before the episode ended."""


def load(name: str, directory: Path) -> Agent:
    """`name` is MODULE:NAME or FILE.py:NAME. Both are looked for from `directory`."""
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise ValueError(
            f"--agent must be llm, solver, oracle, random or MODULE:NAME, but is {name!r}"
        )
    file = directory / module if module.endswith(".py") else None
    if file is not None:
        directory, module = file.parent, file.stem
    if str(directory) not in sys.path:
        sys.path.insert(0, str(directory))
    try:
        imported = importlib.import_module(module)
        agent: Agent = attrgetter(attribute)(imported)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load the agent {name}: {_described(error)}") from None
    if file is not None and Path(imported.__file__ or "").resolve() != file.resolve():
        raise ValueError(f"cannot load the agent {name}: another module is named {module!r}")
    if not _fits(agent):
        raise ValueError(f"{name} is no agent. {_PROTOCOL}; see docs/own-agent.md")
    return agent


def _fits(agent: Any) -> bool:
    if inspect.isclass(agent):
        return _takes(agent) and any("__call__" in vars(base) for base in agent.__mro__)
    yields = inspect.isgeneratorfunction(agent) or inspect.isasyncgenfunction(agent)
    return callable(agent) and not yields and _takes(agent, "the episode")


def _takes(function: Callable[..., Any], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def run(agent: Agent, log: EpisodeLog, offer: Offer, model: str | None) -> None:
    """Play to the end. Work that the agent leaves unsubmitted is submitted."""
    try:
        player: Any = agent() if inspect.isclass(agent) else agent
        result = player(AgentEpisode(log, offer, model))
        if inspect.isawaitable(result):
            result = _wait_for(result)
    except (Exception, SystemExit) as error:
        if log.failure is None and not log.last.done:
            raise AgentError(_described(error)) from None
    else:
        # A policy or a factory would otherwise score 0 everywhere, and not know why.
        if not log.steps and _is_work_undone(result):
            raise AgentError(
                f"it returned a {type(result).__name__}, and took no step. {_PROTOCOL}"
            )
    log.finish()


def _is_work_undone(result: object) -> bool:
    is_action = isinstance(result, Action) or (isinstance(result, dict) and "command" in result)
    return is_action or callable(result) or inspect.isgenerator(result)


def _described(error: BaseException) -> str:
    """With the last place in the user's code, since a record has no room for a traceback."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not any(map(Path(frame.filename).is_relative_to, _LIBRARIES))
        and not frame.filename.startswith("<")
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return mask_text(f"{type(error).__name__}: {error}{place}").encode(errors="replace").decode()


def _wait_for(work: Awaitable[object]) -> object:
    async def guarded() -> tuple[object, SystemExit | None]:
        try:
            return await work, None
        # It would stop the loop, and so every other episode.
        except SystemExit as error:
            return None, error

    with _starting_loop:
        loop = _loop()
    result, exited = asyncio.run_coroutine_threadsafe(guarded(), loop).result()
    if exited is not None:
        raise exited
    return result


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all episodes, since a client that the agent keeps is tied to its first loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
