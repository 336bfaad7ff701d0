"""One CSV row for each episode."""

import csv
import io
from collections.abc import Sequence

from linuxops_env.evaluation.exports import ROW_VERSION
from linuxops_env.evaluation.records import Episode
from linuxops_env.evaluation.summary import Summary


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str):
        text = " ".join(value.split())
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
    return value


def _row(run: Summary, episode: Episode) -> dict[str, object]:
    return {
        "version": ROW_VERSION,
        "run": run.name,
        "agent": run.results.run.model or run.results.run.agent,
        **episode.key._asdict(),
        "family": episode.family,
        "difficulty": episode.difficulty,
        "status": episode.status,
        "score": episode.score,
        "passed": None if episode.score is None else int(episode.passed),
        "total_reward": episode.total_reward,
        "steps": len(episode.steps),
        "ending": episode.ending,
        "prompt_tokens": episode.tokens("prompt_tokens"),
        "completion_tokens": episode.tokens("completion_tokens"),
        "seconds": episode.seconds,
        "traps": " | ".join(episode.traps),
        "unsupported": " | ".join(episode.unsupported),
        "error": episode.error,
        "unsupported_in_grading": " | ".join(episode.unsupported_in_grading),
        "release": run.results.run.release,
    }


def as_csv(runs: Sequence[Summary]) -> str:
    rows = [_row(run, episode) for run in runs for episode in run.results.episodes]
    text = io.StringIO()
    # Quoted, so that a reader that splits at semicolons finds no formula inside a cell.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([list(row) for row in rows[:1]])
    writer.writerows([map(_cell, row.values()) for row in rows])
    return text.getvalue()
