"""The report's tables as text, the same for the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from linuxops_env.evaluation.statistics import Estimate
from linuxops_env.evaluation.summary import Figures, Summary, compare, in_order


class Table(NamedTuple):
    """The first `labels` columns are names, and the others figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


def percent(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return "-"
    mean, low, high = (100 * value for value in estimate)
    return f"{mean:{sign}z.1f}% [{low:z.1f}, {high:z.1f}]"


def decimal(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return "-"
    return f"{estimate.mean:{sign}z.3f} [{estimate.low:z.3f}, {estimate.high:z.3f}]"


def _number(value: float | None, places: int = 0) -> str:
    return "-" if value is None else f"{value:,.{places}f}"


def overview(runs: Sequence[Summary]) -> Table:
    rows: dict[str, Callable[[Summary], object]] = {
        "Agent": lambda s: s.results.run.model or s.results.run.agent,
        "Release": lambda s: s.results.run.release,
        "Suite": _suite,
        "Back end": lambda s: s.results.run.backend,
        "Pass rate [95% interval]": lambda s: percent(s.figures.pass_rate),
        "Score [95% interval]": lambda s: decimal(s.figures.score),
        "Instances": lambda s: len(s.figures.passes),
        "Episodes scored": lambda s: len(s.figures.scored),
        "Endpoint errors": lambda s: s.figures.statuses["endpoint_error"],
        "Environment errors": lambda s: s.figures.statuses["environment_error"],
        "Not yet played": lambda s: s.unplayed,
        "Episodes with a trap sprung": lambda s: s.figures.trapped,
        "Episodes with an unsupported command": lambda s: s.figures.met_unsupported,
        "Episodes with something unsupported in grading": lambda s: s.figures.graded_unsupported,
        "Mean steps": lambda s: _number(s.figures.steps, 1),
        "Mean prompt tokens": lambda s: _number(s.figures.prompt_tokens),
        "Mean completion tokens": lambda s: _number(s.figures.completion_tokens),
    }
    cells = [[label, *(str(cell(run)) for run in runs)] for label, cell in rows.items()]
    return Table("Overview", ["Run", *(run.name for run in runs)], cells)


def _suite(summary: Summary) -> str:
    run = summary.results.run
    name = "-" if run.suite is None else f"{run.suite} v{run.suite_version}"
    return ", ".join(filter(None, [name, "salted" * run.salted, run.view]))


def grouped(runs: Sequence[Summary], grouping: str) -> list[tuple[str, int, Figures]]:
    """Each group, with the index of each run that has it, and that run's figures."""
    groups = [run.figures.by(grouping) for run in runs]
    return [
        (name, index, found[name])
        for name in in_order(name for found in groups for name in found)
        for index, found in enumerate(groups)
        if name in found
    ]


def breakdown(runs: Sequence[Summary], grouping: str) -> Table:
    several, in_doubt = len(runs) > 1, any(run.figures.graded_unsupported for run in runs)
    rows = [
        [
            name,
            *[runs[index].name] * several,
            str(len(figures.scored)),
            str(len(figures.episodes) - len(figures.scored)),
            percent(figures.pass_rate),
            decimal(figures.score),
            _number(figures.steps, 1),
            *[str(figures.graded_unsupported)] * in_doubt,
        ]
        for name, index, figures in grouped(runs, grouping)
    ]
    headings = [grouping, *["Run"] * several, "Scored", "Errors", "Pass rate", "Score", "Steps"]
    headings += ["Unsupported in grading"] * in_doubt
    return Table(f"By {grouping.lower()}", headings, rows, 1 + several)


def pass_at_k(runs: Sequence[Summary]) -> Table:
    rows = [
        [run.name, str(row.k), str(row.instances), percent(row.any), percent(row.all)]
        for run in runs
        for row in run.figures.pass_at_k
    ]
    return Table("pass@k", ["Run", "k", "Instances", "pass@k", "All k pass"], rows)


def comparison(runs: Sequence[Summary]) -> Table:
    rows = [
        [
            paired.name,
            str(paired.instances),
            percent(paired.pass_rate, "+"),
            decimal(paired.score, "+"),
            str(paired.better),
            str(paired.worse),
            "-" if paired.p_value is None else f"{paired.p_value:.2g}",
        ]
        for paired in (compare(runs[0], run) for run in runs[1:])
    ]
    headings = ["Run", "Shared instances", "Pass rate", "Score", "Better", "Worse", "p"]
    return Table(f"Paired comparison with {runs[0].name}", headings, rows)


def counts(runs: Sequence[Summary]) -> list[Table]:
    kinds: dict[tuple[str, str], Callable[[Figures], Counter[str]]] = {
        ("Traps sprung", "Trap"): lambda figures: figures.traps,
        ("Unsupported commands", "Command"): lambda figures: figures.unsupported,
        ("Unsupported in grading", "Need"): lambda figures: figures.unsupported_in_grading,
        ("How episodes ended", "Ending"): lambda figures: figures.endings,
    }
    tables = []
    for (title, heading), counted in kinds.items():
        each = [counted(run.figures) for run in runs]
        names = [name for name, _ in sum(each, Counter[str]()).most_common()]
        rows = [[name, *(str(counter[name]) for counter in each)] for name in names]
        tables.append(Table(title, [heading, *(run.name for run in runs)], rows))
    return tables
