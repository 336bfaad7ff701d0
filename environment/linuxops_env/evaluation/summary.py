"""A run's figures. An episode that ended in an error is counted, and is in no average."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Final, NamedTuple

from linuxops_env.evaluation import statistics
from linuxops_env.evaluation.outline import Outline, shorten
from linuxops_env.evaluation.pairing import Paired, paired
from linuxops_env.evaluation.records import Run
from linuxops_env.evaluation.statistics import Estimate
from linuxops_env.evaluation.store import Results

CAUSE: Final = "Cause"
_NO_FAULT: Final = "(nothing wrong)"
_NOT_KNOWN: Final = "(not known)"
_ORDER: Final = {"easy": 0, "medium": 1, "hard": 2, _NO_FAULT: 3, _NOT_KNOWN: 4}


def causes_of(episode: Outline) -> list[str]:
    if episode.mixed is None:
        return []
    causes = episode.causes
    return [_NOT_KNOWN] if causes is None else sorted(causes) or [_NO_FAULT]


# The groups that an episode is in.
GROUPINGS: Final[dict[str, Callable[[Outline], Sequence[str]]]] = {
    "Family": lambda episode: [episode.family],
    "Difficulty": lambda episode: [episode.difficulty],
    "Task or fault": lambda episode: [episode.key.task_id],
    CAUSE: causes_of,
}


class PassAtK(NamedTuple):
    k: int
    instances: int
    any: Estimate
    all: Estimate


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _estimate(values: Iterable[float]) -> Estimate | None:
    listed = list(values)
    return statistics.bounded_mean(listed) if listed else None


class Figures:
    def __init__(self, episodes: Sequence[Outline]) -> None:
        self.episodes = episodes
        self.scored = scored = [episode for episode in episodes if episode.status == "scored"]
        self.statuses = Counter(episode.status for episode in episodes)
        attempts: dict[tuple[str, int], list[Outline]] = defaultdict(list)
        for episode in scored:
            attempts[episode.key[:2]].append(episode)
        self._counts = [(len(each), sum(e.passed for e in each)) for each in attempts.values()]
        self.passes = {key: fmean(e.passed for e in each) for key, each in attempts.items()}
        self.scores = {key: fmean(e.score or 0 for e in each) for key, each in attempts.items()}
        self.pass_rate = _estimate(self.passes.values())
        self.score = _estimate(self.scores.values())
        self.steps = _mean(episode.steps for episode in scored)
        self.prompt_tokens = _mean(episode.prompt_tokens for episode in scored)
        self.completion_tokens = _mean(episode.completion_tokens for episode in scored)
        self.trapped = sum(bool(episode.traps) for episode in scored)
        self.traps = Counter(name for episode in scored for name in episode.traps)
        self.met_unsupported = sum(bool(episode.unsupported) for episode in scored)
        self.unsupported = Counter(name for episode in scored for name in episode.unsupported)
        in_grading = [episode.unsupported_in_grading for episode in scored]
        self.graded_unsupported = sum(map(bool, in_grading))
        self.unsupported_in_grading = Counter(name for names in in_grading for name in names)
        self.endings = Counter(episode.ending for episode in episodes)

    @cached_property
    def named(self) -> Counter[tuple[str, str]]:
        """The replies that named each model and provider, in errors too."""
        found = Counter[tuple[str, str]]()
        for episode in self.episodes:
            for model, provider, count in episode.replies.named:
                found[model, provider] += count
        return found

    @cached_property
    def pass_at_k(self) -> list[PassAtK]:
        """For k to 10, then powers of two and the most, over the instances that reach it."""
        most = max((attempts for attempts, _ in self._counts), default=0)
        rows = []
        for k in range(1, most + 1):
            if k <= 10 or k == most or k.bit_count() == 1:
                enough = [counts for counts in self._counts if counts[0] >= k]
                some = statistics.bounded_mean([statistics.pass_at(k, *c) for c in enough])
                every = statistics.bounded_mean([statistics.pass_all(k, *c) for c in enough])
                rows.append(PassAtK(k, len(enough), some, every))
        return rows

    def by(self, grouping: str) -> dict[str, "Figures"]:
        groups: dict[str, list[Outline]] = defaultdict(list)
        for episode in self.episodes:
            for name in GROUPINGS[grouping](episode):
                groups[name].append(episode)
        return {name: Figures(groups[name]) for name in in_order(groups)}


def in_order(groups: Iterable[str]) -> list[str]:
    return sorted(set(groups), key=lambda name: (_ORDER.get(name, 0), name))


class Summary(NamedTuple):
    name: str
    results: Results
    figures: Figures

    @property
    def unplayed(self) -> int:
        return max(self.results.run.planned - len(self.results.outlines), 0)

    @property
    def in_text(self) -> Counter[str]:
        """The episodes that were played without tools, by the reason."""
        # 0.1.0 gave up tools only after a refusal, and did not keep its words.
        usual = "Asked for" if self.results.run.text_only else "Tools refused"
        return Counter(
            f"Tools refused: {episode.tools_refused}" if episode.tools_refused else usual
            for episode in self.results.outlines
            if not episode.with_tools
        )


def summarise(runs: Sequence[Results]) -> list[Summary]:
    """A run is named by its directory: by the last part of it, where that tells them apart."""
    names = [results.directory.resolve().name for results in runs]
    if len(set(names)) < len(names):
        names = [str(results.directory) for results in runs]
    return [Summary(n, r, Figures(r.outlines)) for n, r in zip(names, runs, strict=True)]


def settings(run: Run) -> dict[str, str | None]:
    """Those that change what the agent is told or may do. Each is None unless it was set."""
    return {
        "System prompt": describe_prompt(run),
        "Step budget": None if run.max_steps is None else str(run.max_steps),
        "Bash only": "yes" if run.bash_only else None,
        "Text only": "yes" if run.text_only else None,
    }


def describe_prompt(run: Run) -> str | None:
    """Prompts tend to start alike, so the start of a digest tells them apart."""
    if run.system_prompt is None:
        return None
    digest = hashlib.sha256(run.system_prompt.encode()).hexdigest()[:8]
    return f'"{shorten(run.system_prompt, 24)}" ({digest})'


def warnings(runs: Sequence[Summary]) -> list[str]:
    """What makes these runs unlike."""
    found = []
    if len(releases := dict.fromkeys(run.results.run.release for run in runs)) > 1:
        found.append(
            f"These runs are from releases {' and '.join(releases)}, which may grade the same work "
            "differently. Their scores cannot be compared, and only runs of one release are paired."
        )
    made = sorted({run.results.run.hosts_version for run in runs})
    if any(e.is_redrawn(made[0], made[-1]) for run in runs for e in run.results.outlines):
        found.append(
            f"These runs have hosts from versions {' and '.join(map(str, made))} of the suites. "
            "Where a task and seed make another host in each, their scores cannot be compared, "
            "and are not paired."
        )
    each = [settings(run.results.run) for run in runs]
    if unlike := [name.lower() for name in each[0] if len({one[name] for one in each}) > 1]:
        found.append(
            f"These runs differ in their settings ({', '.join(unlike)}), so a difference in "
            "their scores need not come from the agents."
        )
    return found


class RunComparison(NamedTuple):
    """A run less the first one, on the instances that both have scored."""

    name: str
    instances: int
    pass_rate: Paired | None
    score: Paired | None


def compare(first: Summary, other: Summary) -> RunComparison:
    old, new = first.figures, other.figures
    # In another version of the suites, the same task and seed may be another instance.
    versions = {each.results.run.suite_version for each in (first, other)} - {None}
    comparable = len(versions) < 2 and first.results.run.release == other.results.run.release
    made = (first.results.run.hosts_version, other.results.run.hosts_version)
    same = {e.key[:2] for e in first.results.outlines if not e.is_redrawn(*made)}
    shared = sorted(old.passes.keys() & new.passes.keys() & same) if comparable else []
    if not shared:
        return RunComparison(other.name, 0, None, None)
    return RunComparison(
        other.name,
        len(shared),
        paired(new.passes[key] - old.passes[key] for key in shared),
        paired(new.scores[key] - old.scores[key] for key in shared),
    )
