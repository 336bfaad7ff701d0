"""The report's tables as text, the same for the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from typing import Final, NamedTuple, TypeVar, get_args

from linuxops_env.evaluation.causes import Verdict
from linuxops_env.evaluation.outline import Replies, shorten
from linuxops_env.evaluation.pairing import LEVEL, Paired
from linuxops_env.evaluation.statistics import Estimate
from linuxops_env.evaluation.summary import CAUSE, Figures, Summary, compare, in_order, settings

# Of names that an agent or an endpoint chose, which may be new in every episode.
_MOST_ROWS: Final = 50
_VERDICTS: Final[tuple[Verdict, ...]] = get_args(Verdict)

_Names = TypeVar("_Names", bound=tuple[str, ...])
_Rows = dict[str, Callable[[Summary], object]]


class Table(NamedTuple):
    """The first `labels` columns are names, and the others figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""


def percent(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return "{:z.1f}% [{:z.1f}, {:z.1f}]".format(*(100 * value for value in estimate))


def decimal(estimate: Estimate | None) -> str:
    return "-" if estimate is None else "{:z.3f} [{:z.3f}, {:z.3f}]".format(*estimate)


def _apart_from(edge: float, value: float, digits: int, kind: str) -> str:
    """With more digits where rounding would hide which side of `edge` it is on."""
    texts = (f"{value:z.{each}{kind}}" for each in count(digits))
    return next(text for text in texts if (float(text) == edge) == (value == edge))


def paired_cells(found: Paired | None, *, as_percent: bool) -> list[str]:
    """The difference with its interval, the instances that are better and worse, and p."""
    if found is None:
        return ["-"] * 4
    scale, places, unit = (100, 1, "%") if as_percent else (1, 3, "")
    mean, low, high = (_apart_from(0, scale * value, places, "f") for value in found.difference)
    difference = f"{'+' * (found.difference.mean >= 0)}{mean}{unit} [{low}, {high}]"
    p_value = _apart_from(LEVEL, found.p_value, 2, "g")
    return [difference, str(found.better), str(found.worse), p_value]


def _number(value: float | None, places: int = 0) -> str:
    return "-" if value is None else f"{value:,.{places}f}"


def overview(runs: Sequence[Summary]) -> Table:
    rows: _Rows = {
        "Agent": agent,
        "Release": lambda s: s.results.run.release,
        "Suite": _suite,
        "Back end": lambda s: s.results.run.backend,
        **_settings(runs),
        "Pass rate [95% interval]": lambda s: percent(s.figures.pass_rate),
        "Score [95% interval]": lambda s: decimal(s.figures.score),
        "Instances": lambda s: len(s.figures.passes),
        "Episodes scored": lambda s: len(s.figures.scored),
        "Endpoint errors": lambda s: s.figures.statuses["endpoint_error"],
        "Environment errors": lambda s: s.figures.statuses["environment_error"],
        **({"Agent errors": _agent_errors} if any(map(_may_have_agent_errors, runs)) else {}),
        "Not yet played": lambda s: s.unplayed,
        "Episodes with a trap sprung": lambda s: s.figures.trapped,
        "Episodes with an unsupported command": lambda s: s.figures.met_unsupported,
        "Episodes with something unsupported in grading": lambda s: s.figures.graded_unsupported,
        **(_REPLIES if any(run.figures.named or run.in_text for run in runs) else {}),
        "Mean steps": lambda s: _number(s.figures.steps, 1),
        "Mean prompt tokens": lambda s: _number(s.figures.prompt_tokens),
        "Mean completion tokens": lambda s: _number(s.figures.completion_tokens),
    }
    cells = [[label, *(str(cell(run)) for run in runs)] for label, cell in rows.items()]
    return Table("Overview", ["Run", *(run.name for run in runs)], cells)


def agent(summary: Summary) -> str:
    run = summary.results.run
    if run.model is None or run.agent == "llm":
        return run.model or run.agent
    return f"{run.agent} ({run.model})"


def _agent_errors(summary: Summary) -> int:
    return summary.figures.statuses["agent_error"]


def _may_have_agent_errors(summary: Summary) -> bool:
    return summary.results.run.has_own_agent or _agent_errors(summary) > 0


def _settings(runs: Sequence[Summary]) -> _Rows:
    """A row for each that any run has set."""

    def cell(name: str) -> Callable[[Summary], str]:
        return lambda run: settings(run.results.run)[name] or "-"

    names = settings(runs[0].results.run)
    return {name: cell(name) for name in names if any(cell(name)(run) != "-" for run in runs)}


def _tally(counted: Callable[[Replies], int | None], *, episodes: bool) -> Callable[[Summary], str]:
    """A run that does not say how its replies ended gets no 0."""

    def cell(run: Summary) -> str:
        known = [n for each in run.results.outlines if (n := counted(each.replies)) is not None]
        return str(sum(map(bool, known) if episodes else known)) if known else "-"

    return cell


_REPLIES: Final[_Rows] = {
    "Replies": lambda s: s.figures.named.total(),
    "Replies cut off": _tally(lambda replies: replies.cut_off, episodes=False),
    "Replies filtered": _tally(lambda replies: replies.filtered, episodes=False),
    "Episodes with a reply cut off": _tally(lambda replies: replies.cut_off, episodes=True),
    "Episodes with a reply filtered": _tally(lambda replies: replies.filtered, episodes=True),
    "Episodes played in text": lambda s: s.in_text.total(),
}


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
    by_cause = grouping == CAUSE
    rows = [
        [
            name,
            *[runs[index].name] * several,
            str(len(figures.scored)),
            str(len(figures.episodes) - len(figures.scored)),
            percent(figures.pass_rate),
            decimal(figures.score),
            *(_verdicts(name, figures) if by_cause else [_number(figures.steps, 1)]),
            *[str(figures.graded_unsupported)] * in_doubt,
        ]
        for name, index, figures in grouped(runs, grouping)
    ]
    headings = [grouping, *["Run"] * several, "Scored", "Errors", "Pass rate", "Score"]
    headings += [verdict.capitalize() for verdict in _VERDICTS] if by_cause else ["Steps"]
    headings += ["Unsupported in grading"] * in_doubt
    if not by_cause:
        return Table(f"By {grouping.lower()}", headings, rows, 1 + several)
    note = (
        "An episode counts under each of its causes, and its pass and score are for them all. "
        "Unclear: the symptom stayed, and another cause lay behind it too."
    )
    return Table("Mixed tasks by cause", headings, rows, 1 + several, note)


def _verdicts(cause: str, figures: Figures) -> list[str]:
    found = Counter((episode.causes or {}).get(cause) for episode in figures.scored)
    return ["-" if None in found else str(found[verdict]) for verdict in _VERDICTS]


def pass_at_k(runs: Sequence[Summary]) -> Table:
    rows = [
        [run.name, str(row.k), str(row.instances), percent(row.any), percent(row.all)]
        for run in runs
        for row in run.figures.pass_at_k
    ]
    return Table("pass@k", ["Run", "k", "Instances", "pass@k", "All k pass"], rows)


def comparisons(runs: Sequence[Summary]) -> list[Table]:
    """One table for pass rates and one for scores, so that each p stands by its own interval."""
    found = [compare(runs[0], run) for run in runs[1:]]
    rates = [[c.name, str(c.instances), *paired_cells(c.pass_rate, as_percent=True)] for c in found]
    scores = [[c.name, str(c.instances), *paired_cells(c.score, as_percent=False)] for c in found]
    before, after = ["Run", "Shared instances"], ["Better", "Worse", "p"]
    note = (
        "Each run less the first, on the instances that both have scored. An interval leaves out "
        "0 exactly when its p is below 0.05."
    )
    return [
        Table(f"Paired comparison with {runs[0].name}", [*before, "Pass rate", *after], rates),
        Table(
            f"Paired scores, against {runs[0].name}", [*before, "Score", *after], scores, 1, note
        ),
    ]


def of_endpoint(runs: Sequence[Summary]) -> list[Table]:
    """Who answered, and why it was not with tools."""
    names = [
        Counter({(m or "-", p or "-"): n for (m, p), n in run.figures.named.items() if m or p})
        for run in runs
    ]
    reasons = [_by_name(run.in_text) for run in runs]
    return [
        _counted("Replies by the model that they named", ["Model", "Provider"], runs, names),
        _counted("Episodes played in text", ["Why"], runs, reasons),
    ]


def counts(runs: Sequence[Summary]) -> list[Table]:
    kinds: dict[tuple[str, str], Callable[[Figures], Counter[str]]] = {
        ("Traps sprung", "Trap"): lambda figures: figures.traps,
        ("Unsupported commands", "Command"): lambda figures: figures.unsupported,
        ("Unsupported in grading", "Need"): lambda figures: figures.unsupported_in_grading,
        ("How episodes ended", "Ending"): lambda figures: figures.endings,
    }
    return [
        _counted(title, [heading], runs, [_by_name(counted(run.figures)) for run in runs])
        for (title, heading), counted in kinds.items()
    ]


def _by_name(counter: Counter[str]) -> Counter[tuple[str]]:
    return Counter({(name,): number for name, number in counter.items()})


def _counted(
    title: str, labels: Sequence[str], runs: Sequence[Summary], each: Sequence[Counter[_Names]]
) -> Table:
    ranked = [names for names, _ in sum(each, Counter[_Names]()).most_common()]
    shown, rest = ranked[:_MOST_ROWS], ranked[_MOST_ROWS:]
    rows = [[*map(shorten, names), *(str(counter[names]) for counter in each)] for names in shown]
    if rest:
        totals = (str(sum(counter[names] for names in rest)) for counter in each)
        rows.append([f"({len(rest)} others, named in the CSV)", *[""] * (len(labels) - 1), *totals])
    return Table(title, [*labels, *(run.name for run in runs)], rows, len(labels))
