"""One CSV row for each episode."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from linuxops_env.evaluation import store, tables
from linuxops_env.evaluation.exports import ROW_VERSION
from linuxops_env.evaluation.outline import Outline
from linuxops_env.evaluation.summary import Summary, causes_of, describe_prompt


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str):
        text = " ".join(value.split())
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
    return value


def _row(run: Summary, episode: Outline) -> dict[str, object]:
    settings, named = run.results.run, episode.replies.named
    verdicts = sorted((episode.causes or {}).items()) if episode.status == "scored" else []
    # An outline holds no long text.
    whole = store.read(episode) if episode.status != "scored" or episode.tools_refused else None
    return {
        "version": ROW_VERSION,
        "run": run.name,
        "agent": tables.agent(run),
        **episode.key._asdict(),
        "family": episode.family,
        "difficulty": episode.difficulty,
        "status": episode.status,
        "score": episode.score,
        "passed": None if episode.score is None else int(episode.passed),
        "total_reward": episode.total_reward,
        "steps": episode.steps,
        "ending": episode.ending,
        "prompt_tokens": episode.prompt_tokens,
        "completion_tokens": episode.completion_tokens,
        "seconds": episode.seconds,
        "traps": " | ".join(episode.traps),
        "unsupported": " | ".join(episode.unsupported),
        "error": whole and whole.error,
        "unsupported_in_grading": " | ".join(episode.unsupported_in_grading),
        "release": settings.release,
        "causes": " | ".join(causes_of(episode)),
        "causes_mended": " | ".join(kind for kind, said in verdicts if said == "mended"),
        "causes_not_mended": " | ".join(kind for kind, said in verdicts if said == "not mended"),
        "replies": sum(count for _, _, count in named),
        "replies_cut_off": episode.replies.cut_off,
        "replies_filtered": episode.replies.filtered,
        "models": _with_counts((model, count) for model, _, count in named),
        "providers": _with_counts((provider, count) for _, provider, count in named),
        "played_in_text": int(not episode.with_tools),
        "tools_refused": whole and whole.tools_refused,
        "system_prompt": describe_prompt(settings),
        "max_steps": settings.max_steps,
        "bash_only": int(settings.bash_only),
        "text_only": int(settings.text_only),
    }


def _with_counts(counted: Iterable[tuple[str, int]]) -> str:
    totals = Counter[str]()
    for name, count in counted:
        totals[name] += count
    return " | ".join(f"{name} ({count})" for name, count in totals.most_common() if name)


def _line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    # Quoted, so that a reader that splits at semicolons finds no formula inside a cell.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
    return text.getvalue()


def csv_lines(runs: Sequence[Summary]) -> Iterator[str]:
    rows = (_row(run, episode) for run in runs for episode in run.results.outlines)
    for number, row in enumerate(rows):
        if number == 0:
            yield _line(row)
        yield _line(row.values())
