"""The report as one HTML page, with no script and nothing to fetch."""

import json
import re
from collections.abc import Sequence
from importlib import resources
from typing import Final

import jinja2

from linuxops_env.agents.completions import Message
from linuxops_env.evaluation import tables, transcripts
from linuxops_env.evaluation.summary import GROUPINGS, Figures, Summary, mixed_releases

# Controls, and the marks that would reorder the text around them.
_HIDDEN: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BINS: Final = 10


def _visible(value: object) -> object:
    if type(value) is str:
        return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], value)
    return value


def _command(call: Message) -> str:
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    if name == "bash" and list(arguments) == ["script"]:
        return f"$ {arguments['script']}"
    return f"{name} {json.dumps(arguments, ensure_ascii=False)}"


def _histogram(figures: Figures) -> list[float]:
    """The share of episodes in each tenth of the score, and last the share that scored 1."""
    counts = [0] * (_BINS + 1)
    for episode in figures.scored:
        counts[int(round((episode.score or 0) * _BINS, 9))] += 1
    return [count / max(len(figures.scored), 1) for count in counts]


def render(runs: Sequence[Summary]) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    source = resources.files(__package__).joinpath("report.html.j2").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        runs=runs,
        mixed_releases=mixed_releases(runs),
        groupings=GROUPINGS,
        tables=tables,
        transcripts=transcripts,
        command=_command,
        histogram=_histogram,
    )
