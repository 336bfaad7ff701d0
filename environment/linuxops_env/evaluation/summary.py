"""A run's figures. An episode that ended in an error is counted, and is in no average."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Final, NamedTuple

from linuxops_env.evaluation import statistics
from linuxops_env.evaluation.records import Episode
from linuxops_env.evaluation.statistics import Estimate
from linuxops_env.evaluation.store import Results

GROUPINGS: Final[dict[str, Callable[[Episode], str]]] = {
    "Family": lambda episode: episode.family,
    "Difficulty": lambda episode: episode.difficulty,
    "Task or fault": lambda episode: episode.task_id,
}
_ORDER: Final = {"easy": 0, "medium": 1, "hard": 2}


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
    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.episodes = episodes
        self.scored = scored = [episode for episode in episodes if episode.status == "scored"]
        self.statuses = Counter(episode.status for episode in episodes)
        attempts: dict[tuple[str, int], list[Episode]] = defaultdict(list)
        for episode in scored:
            attempts[episode.task_id, episode.seed].append(episode)
        self._counts = [(len(each), sum(e.passed for e in each)) for each in attempts.values()]
        self.passes = {key: fmean(e.passed for e in each) for key, each in attempts.items()}
        self.scores = {key: fmean(e.score or 0 for e in each) for key, each in attempts.items()}
        self.pass_rate = _estimate(self.passes.values())
        self.score = _estimate(self.scores.values())
        self.steps = _mean(len(episode.steps) for episode in scored)
        self.prompt_tokens = _mean(episode.tokens("prompt_tokens") for episode in scored)
        self.completion_tokens = _mean(episode.tokens("completion_tokens") for episode in scored)
        self.trapped = sum(bool(episode.traps) for episode in scored)
        self.traps = Counter(name for episode in scored for name in episode.traps)
        self.met_unsupported = sum(bool(episode.unsupported) for episode in scored)
        self.unsupported = Counter(name for episode in scored for name in episode.unsupported)
        in_grading = [episode.unsupported_in_grading for episode in scored]
        self.graded_unsupported = sum(map(bool, in_grading))
        self.unsupported_in_grading = Counter(name for names in in_grading for name in names)
        self.endings = Counter(episode.ending for episode in episodes)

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
        groups: dict[str, list[Episode]] = defaultdict(list)
        for episode in self.episodes:
            groups[GROUPINGS[grouping](episode)].append(episode)
        return {name: Figures(groups[name]) for name in in_order(groups)}


def in_order(groups: Iterable[str]) -> list[str]:
    return sorted(set(groups), key=lambda name: (_ORDER.get(name, 0), name))


class Summary(NamedTuple):
    name: str
    results: Results
    figures: Figures

    @property
    def unplayed(self) -> int:
        return max(self.results.run.planned - len(self.results.episodes), 0)


def summarise(runs: Sequence[Results]) -> list[Summary]:
    """A run is named by its directory: by the last part of it, where that tells them apart."""
    names = [results.directory.resolve().name for results in runs]
    if len(set(names)) < len(names):
        names = [str(results.directory) for results in runs]
    return [Summary(n, r, Figures(r.episodes)) for n, r in zip(names, runs, strict=True)]


def mixed_releases(runs: Sequence[Summary]) -> str | None:
    """A warning, if there is cause for one."""
    releases = dict.fromkeys(run.results.run.release for run in runs)
    if len(releases) < 2:
        return None
    return (
        f"These runs are from releases {' and '.join(releases)}, which may grade the same work "
        "differently. Their scores cannot be compared, and only runs of one release are paired."
    )


class Comparison(NamedTuple):
    """A run less the first one, on the instances that both have scored."""

    name: str
    instances: int
    pass_rate: Estimate | None
    score: Estimate | None
    better: int
    worse: int
    p_value: float | None


def compare(first: Summary, other: Summary) -> Comparison:
    old, new = first.figures, other.figures
    # In another version of the suites, the same task and seed may be another instance.
    versions = {each.results.run.suite_version for each in (first, other)} - {None}
    comparable = len(versions) < 2 and first.results.run.release == other.results.run.release
    shared = sorted(old.passes.keys() & new.passes.keys()) if comparable else []
    if not shared:
        return Comparison(other.name, 0, None, None, 0, 0, None)
    passes = [new.passes[key] - old.passes[key] for key in shared]
    scores = [new.scores[key] - old.scores[key] for key in shared]
    better, worse = sum(d > 0 for d in passes), sum(d < 0 for d in passes)
    return Comparison(
        other.name,
        len(shared),
        statistics.mean_difference(passes),
        statistics.mean_difference(scores),
        better,
        worse,
        statistics.sign_test(better, worse),
    )
