"""Walking history: which commits a log lists, and in what order."""

import heapq
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from linuxops_env.host.formats.git.errors import fatal
from linuxops_env.host.formats.git.objects import Commit
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, TAGS
from linuxops_env.host.sim.libc.patterns import compile_regex, glob_match
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, has_wildcard
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import Tip
from linuxops_env.host.sim.programs.git.times import read_loose

WALK_OPTIONS: Final = """
max-count|n= skip= all branches=? tags=? remotes=? reflog reverse first-parent merges no-merges
min-parents= max-parents= since|after= until|before= author= committer= grep= all-match invert-grep
regexp-ignore-case|i E|extended-regexp F|fixed-strings full-history topo-order date-order no-walk=?
"""


def with_counts(args: list[str]) -> list[str]:
    """`-3` is short for `-n3`, unless it is another option's value."""
    cut = args.index("--") if "--" in args else len(args)
    return [
        f"-n{arg[1:]}"
        if place < cut and re.fullmatch(r"-[0-9]+", arg) and before not in ("-n", "-S", "--grep")
        else arg
        for place, (before, arg) in enumerate(itertools.pairwise(["", *args]))
    ]


def starting_points(repo: Repository, given: Arguments, tips: Sequence[Tip]) -> list[Tip]:
    """The tips that were named, and those that `--all` and its kin add. By default, HEAD."""
    found, head = list(tips), repo.head
    groups = {"all": "refs/", "branches": HEADS, "tags": TAGS, "remotes": REMOTES}
    for option, prefix in groups.items():
        for pattern in given.all(option):
            glob = prefix + (pattern if has_wildcard(pattern) else f"{pattern}/*".lstrip("/"))
            found += [
                Tip(oid, n) for n, oid in repo.refs.all(prefix).items() if glob_match(glob, n)
            ]
    if "reflog" in given:
        logs = (repo.refs.log(name) for name in ("HEAD", *repo.refs.all()))
        found += [Tip(move.new, "") for log in logs for move in reversed(log)]
    if not tips and not given.any(*groups, "reflog") and head is None:
        raise fatal(f"your current branch '{repo.branch}' does not have any commits yet")
    if head and ("all" in given or not (tips or given.any(*groups, "reflog"))):
        found.append(Tip(head, "HEAD"))
    return found


class Walk:
    """`parents` has the parents that were followed, for each commit that was reached."""

    def __init__(self, repo: Repository, given: Arguments, spec: Pathspec) -> None:
        self._repo, self._store, self._given, self._spec = repo, repo.store, given, spec
        self.parents: dict[str, tuple[str, ...]] = {}
        self._untouched: set[str] = set()
        self._since, self._until = (
            None if (text := given.get(key)) is None else read_loose(text, repo.process.now)[0]
            for key in ("since", "until")
        )
        self._searches = {
            key: [self._search(pattern) for pattern in given.all(key)]
            for key in ("author", "committer", "grep")
        }

    def _search(self, pattern: str) -> Callable[[str], bool]:
        fold = "regexp-ignore-case" in self._given
        if "F" in self._given:
            return lambda line: pattern.lower() in line.lower() if fold else pattern in line
        extended = "E" in self._given
        return compile_regex(
            self._repo.process, pattern, extended=extended, ignore_case=fold
        ).search

    def commits(self, tips: Sequence[Tip]) -> Iterator[str]:
        peeled = [(self._store.peel(tip.id, "commit"), tip.excluded) for tip in tips]
        hidden = self._store.ancestors(oid for oid, excluded in peeled if oid and excluded)
        starts = list(dict.fromkeys(oid for oid, _ in peeled if oid and oid not in hidden))
        ordered = self._by_date(starts, hidden)
        if self._given.any("topo-order", "date-order", "graph"):
            ordered = self._children_first(list(ordered))
        wanted = (oid for oid in ordered if self.admits(oid))
        return itertools.islice(wanted, max(0, self._given.number("skip", 0)), None)

    def _by_date(self, starts: list[str], hidden: set[str]) -> Iterator[str]:
        queue: list[tuple[int, int, str]] = []
        seen, walks = set(hidden), "no-walk" not in self._given or bool(hidden)
        while starts or queue:
            for oid in starts:
                if oid not in seen:
                    seen.add(oid)
                    heapq.heappush(queue, (-self._store.commit(oid).committer.time, len(seen), oid))
            starts = []
            if queue:
                age, _, oid = heapq.heappop(queue)
                if self._since is None or -age >= self._since:
                    starts = list(self.simplify(oid)) * walks
                    yield oid

    def simplify(self, oid: str) -> tuple[str, ...]:
        """Where a merge took the paths wholly from one parent, only that side matters."""
        parents = self._store.commit(oid).parents[: 1 if "first-parent" in self._given else None]
        if self._spec:
            same = [parent for parent in parents or (None,) if not self._touches(parent, oid)]
            if "full-history" not in self._given and same:
                parents = tuple(filter(None, same[:1]))
            if len(same) >= max(1, len(parents)):
                self._untouched.add(oid)
        self.parents[oid] = parents
        return parents

    def _touches(self, parent: str | None, oid: str) -> bool:
        return any(
            path in self._spec for side in self._store.differing(parent, oid) for path in side
        )

    def _children_first(self, commits: list[str]) -> Iterator[str]:
        waiting = Counter(parent for oid in commits for parent in self.parents[oid])
        places = {oid: place for place, oid in enumerate(commits)}
        ready = [oid for oid in reversed(commits) if not waiting[oid]]
        while ready:
            yield (oid := ready.pop())
            for parent in self.parents[oid]:
                waiting[parent] -= 1
                if not waiting[parent] and parent in places:
                    ready.append(parent)
            if "date-order" in self._given:
                ready.sort(key=places.__getitem__, reverse=True)

    def admits(self, oid: str) -> bool:
        given, commit = self._given, self._store.commit(oid)
        self._repo.budget.spend(10)
        least = given.number("min-parents", 2 * ("merges" in given))
        most = given.number("max-parents", 1 if "no-merges" in given else -1)
        return (
            oid not in self._untouched
            and least <= len(commit.parents)
            and not 0 <= most < len(commit.parents)
            and (self._until is None or commit.committer.time <= self._until)
            and self._is_found(commit)
        )

    def _is_found(self, commit: Commit) -> bool:
        for key, who in (("author", commit.author), ("committer", commit.committer)):
            if self._searches[key] and not any(s(who.address) for s in self._searches[key]):
                return False
        lines = commit.message.split("\n")
        self._repo.budget.spend(5 * len(lines) * len(self._searches["grep"]))
        hits = [any(map(search, lines)) for search in self._searches["grep"]]
        found = all(hits) if "all-match" in self._given else any(hits)
        return not hits or found != ("invert-grep" in self._given)

    def shown_parents(self, oid: str) -> list[str]:
        """The nearest ancestors that a whole log would list."""
        found, seen, pending = [], set(), list(reversed(self.parents.get(oid, ())))
        while pending:
            parent = pending.pop()
            if parent in self.parents and parent not in seen:
                seen.add(parent)
                if self.admits(parent):
                    found.append(parent)
                else:
                    pending += reversed(self.parents[parent])
        return found
