"""What a translation gives to the interpreter."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any, Final, NamedTuple

from linuxops_env.host.sim.programs.text.awk.values import Scalar

FILE_NAME: Final = "<awk>"
Frame = list[Any]


class Unit(NamedTuple):
    # Gives None at its end, its own frame in order to pause, or a new frame in order to call.
    run: Callable[[Any, list[Any], Frame], Frame | None]
    parameters: int
    blank_frame: tuple[Scalar, ...]


@dataclass(frozen=True, slots=True)
class Program:
    units: tuple[Unit, ...]
    functions: Mapping[str, int]
    slots: Mapping[str, int]
    initial: tuple[Scalar, ...]
    # Global variables, and kinds of rule such as BEGINFILE.
    mentioned: frozenset[str]
    widest: int
    shows_order: bool
    in_place: bool
    # Blocks of the rules' unit.
    on_next: int
    on_exit: int
    on_last_exit: int
    # The last lines of the BEGIN rules and of the others, for errors that have no line.
    last_places: tuple[str, str]
    warnings: tuple[str, ...]
    warned: frozenset[str]

    def __deepcopy__(self, memo: object) -> "Program":
        return self


def _place(frame: FrameType, line: int) -> str | None:
    return frame.f_globals["places"][line] if frame.f_code.co_filename == FILE_NAME else None


def current_place() -> str:
    """The line of the awk program that is running. Asking Python spares each statement a store."""
    frame = inspect.currentframe()
    while frame:
        if (place := _place(frame, frame.f_lineno)) is not None:
            return place
        if frame.f_code.co_name == "resume":
            break
        frame = frame.f_back
    return ""


def place_of(error: BaseException) -> str:
    place, trace = "", error.__traceback__
    while trace:
        place = _place(trace.tb_frame, trace.tb_lineno) or place
        trace = trace.tb_next
    return place
