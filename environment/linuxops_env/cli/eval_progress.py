"""What `eval` shows while it plays."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import typer
from rich.progress import MofNCompleteColumn, Progress

from linuxops_env.agents import llm
from linuxops_env.cli import common
from linuxops_env.evaluation.records import EncodedEpisode
from linuxops_env.evaluation.run import Tally

_SECONDS_BETWEEN_LINES: Final = 10
_ERRORS_SHOWN: Final = 5
_INTERRUPTED: Final = "Interrupted. The same command resumes the run."


def say(text: str) -> None:
    common.write_lines(text, stderr=True)


class RunProgress:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self) -> None:
        self._console = common.console(stderr=True)
        # With no thread of its own, so that workers can still be forked.
        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            auto_refresh=False,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("Playing")
        self._shown, self._errors = time.monotonic(), set[str]()
        self._has_told_of_text = False
        # What the loop logs is in the records too, which also come from other machines.
        self._level = llm.logger.level
        llm.logger.setLevel(logging.ERROR)

    def update(self, tally: Tally, line: EncodedEpisode | None) -> None:
        done, now = tally.scored + tally.errors, time.monotonic()
        text = f"{tally.passed} of {tally.played} passed, {tally.errors} errors"
        self._bar.update(self._task, total=tally.planned, completed=done, description=text)
        if line is None:
            resumed = f"; {tally.scored} are already scored" if tally.scored else ""
            say(f"Playing {tally.planned - tally.scored} episodes{resumed}.")
            self._bar.start()
        else:
            self._tell_of(line)
        if now - self._shown > (0.1 if self._console.is_terminal else _SECONDS_BETWEEN_LINES):
            self._shown = now
            if self._console.is_terminal:
                self._bar.refresh()
            else:
                say(f"{done}/{tally.planned}: {text}")

    def _tell_of(self, line: EncodedEpisode) -> None:
        if line.tools_refused is not None and not self._has_told_of_text:
            self._has_told_of_text = True
            self._console.print(common.visible(llm.text_notice(line.tools_refused)))
        if line.error and line.error not in self._errors and len(self._errors) < _ERRORS_SHOWN:
            self._errors.add(line.error)
            self._console.print(common.visible(f"{line.status}: {line.error}"))

    def close(self) -> None:
        llm.logger.setLevel(self._level)
        if self._console.is_terminal:
            self._bar.stop()


@contextmanager
def watching(*, own_agent: bool) -> Iterator[RunProgress]:
    """Ctrl-C ends the command with status 130. What was scored is already on disk."""
    shown = RunProgress()

    def leave_at_once(*_: object) -> None:
        """A user's agent may catch the interrupt and return, which would be scored."""
        shown.close()
        say(_INTERRUPTED)
        os._exit(130)

    before = signal.signal(signal.SIGINT, leave_at_once) if own_agent else None
    try:
        yield shown
    except KeyboardInterrupt:
        say(_INTERRUPTED)
        raise typer.Exit(130) from None
    finally:
        shown.close()
        if before is not None:
            signal.signal(signal.SIGINT, before)
