"""git log, show, whatchanged, shortlog and rev-list."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import NotModelledError, fatal, usage
from linuxops_env.host.formats.git.objects import DIRECTORY
from linuxops_env.host.sim.programs.git.changes import Change, compare, with_renames
from linuxops_env.host.sim.programs.git.combined import combined_patch
from linuxops_env.host.sim.programs.git.graph import Graph
from linuxops_env.host.sim.programs.git.history import (
    WALK_OPTIONS,
    Walk,
    starting_points,
    with_counts,
)
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.patches import DIFF_OPTIONS, Differ
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.pretty import PRETTY_OPTIONS, Pretty, Visit
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import Tip, ref_named, split_arguments

LOG_OPTIONS: Final = (
    f"{WALK_OPTIONS} {PRETTY_OPTIONS} {DIFF_OPTIONS} follow graph g|walk-reflogs m cc quiet|q r"
)
_SUMMARIES: Final = {"stat", "numstat", "shortstat", "summary"}


class Item(NamedTuple):
    """One entry of a log. `diff` is None where there is none to set apart from the message."""

    id: str
    diff: str | None
    visit: Visit | None = None
    against: str | None = None


class Log:
    def __init__(
        self,
        repo: Repository,
        given: Arguments,
        paths: list[str],
        *styles: str,
        merges: bool = False,
    ) -> None:
        self._repo, self._given, self._spec = repo, given, Pathspec(repo, paths)
        self._differ = Differ(repo, given, *(("patch",) if "cc" in given else styles))
        self._differ.styles = set() if "quiet" in given else self._differ.styles
        self._combines, self.pretty, self.started = (
            merges or "cc" in given,
            Pretty(repo, given),
            False,
        )
        self._followed = (
            self._spec.wanted[0].path if "follow" in given and len(paths) == 1 else None
        )
        if "follow" in given and len(self._spec.wanted) != 1:
            raise fatal("--follow requires exactly one pathspec")
        if "graph" in given and (other := given.last_of("reverse", "g", "no-walk")):
            raise fatal(f"options '--{other}' and '--graph' cannot be used together")
        self._graph = Graph() if "graph" in given else None
        self.walk = Walk(repo, given, Pathspec(repo) if "follow" in given else self._spec)
        self.needs_changes = self._differ.filters or "follow" in given

    def _changes(self, parent: str | None, oid: str) -> list[Change]:
        old, new = self._repo.store.differing(parent, oid)
        changes = self._differ.changes(old, new, self._spec)
        if self._followed in new and self._followed not in old:
            for change in with_renames(self._repo.store, compare(old, new)):
                if change.path == self._followed and change.status == "R":
                    self._followed = change.source
                    self._spec = Pathspec(self._repo, [f":(top,literal){change.source}"])
                    return self._differ.filtered([change])
        return changes

    def _combined(self, oid: str, parents: Sequence[str]) -> str:
        store, styles = self._repo.store, self._differ.styles
        sides = [compare(*store.differing(parent, oid), self._spec) for parent in parents]
        by_path = [{change.path: change for change in with_renames(store, side)} for side in sides]
        shared = [[side[p] for side in by_path] for p in by_path[0] if all(p in s for s in by_path)]
        self._differ.styles = styles & _SUMMARIES
        text = self._differ.render(self._changes(parents[0], oid))
        self._differ.styles = styles
        if shared and "raw" in styles:
            raise NotModelledError("--raw for a merge")
        text += "\n" * bool(text and shared and "patch" in styles)
        for changes in shared:
            path, status = changes[0].path, "".join(change.status for change in changes)
            if "patch" in styles:
                text += combined_patch(self._repo, path, [c.old for c in changes], changes[0].new)
            elif styles & {"name-only", "name-status"}:
                text += f"{status}\t" * ("name-status" in styles) + f"{path}\n"
        return text

    def items(self, oid: str, visit: Visit | None = None) -> list[Item]:
        given, differ, parents = self._given, self._differ, self._repo.store.commit(oid).parents
        parents = parents[: 1 if "first-parent" in given else None]
        found = []
        if len(parents) > 1 and "m" not in given:
            if self._combines and differ.styles:
                found = [Item(oid, self._combined(oid, parents), visit)]
        elif differ.styles or self.needs_changes:
            for parent in parents or (None,):
                if changes := self._changes(parent, oid):
                    diff = differ.render(changes) if differ.styles else None
                    found.append(Item(oid, diff, visit, parent if len(parents) > 1 else None))
        return found or [Item(oid, None, visit)] * (not self.needs_changes)

    def print(self, item: Item) -> None:
        pretty, graph, end = self.pretty, self._graph, "\0" if "z" in self._given else "\n"
        blank = graph.advance(item.id, self.walk.shown_parents(item.id)) if graph else ""
        text = pretty.show(item.id, item.visit, item.against)
        text += end * bool(pretty.terminated and pretty.template)
        text = graph.beside(text) if graph else text
        if self.started and not pretty.terminated:
            text = (blank if pretty.name else "") + end + text
        self.started, diff = True, item.diff or ""
        merge = len(self._repo.store.commit(item.id).parents) > 1 and not self._given.any(
            "m", "first-parent"
        )
        if item.diff is not None and pretty.template and (pretty.name != "oneline" or merge):
            diff = (
                "---\n" if self._differ.styles >= {"stat", "patch"} and not merge else "\n"
            ) + diff
        if graph and diff and not text.endswith("\n"):
            text, diff = text + "\n", diff.removeprefix("\n")
        self._repo.process.write(text + (graph.beside(diff) if graph else diff))

    def _visits(self, tips: Sequence[Tip]) -> Iterator[tuple[str, Visit | None]]:
        repo, visits = self._repo, []
        for tip in tips:
            name, _, start = tip.name.removesuffix("}").partition("@{")
            moves = repo.refs.log(ref_named(repo, name or "HEAD") or "")
            listed = [Visit(name or "HEAD", number, move) for number, move in enumerate(moves)]
            visits += listed[int(start) if start.isdecimal() else 0 :]
        if len(tips) > 1:
            visits.sort(key=lambda visit: -visit.move.who.time)
        for visit in visits:
            if repo.store.find(oid := visit.move.new):
                self.walk.simplify(oid)
                if self.walk.admits(oid):
                    yield oid, visit

    def run(self, tips: Sequence[Tip]) -> None:
        given = self._given
        commits: Iterable[tuple[str, Visit | None]]
        if "g" in given:
            commits = itertools.islice(self._visits(tips), max(0, given.number("skip", 0)), None)
        else:
            commits = ((oid, None) for oid in self.walk.commits(tips))
        if "reverse" in given:
            # git counts before it looks at the changes here, and after it otherwise.
            commits = list(itertools.islice(commits, _limit(given)))[::-1]
        entries = filter(None, itertools.starmap(self.items, commits))
        for items in itertools.islice(entries, _limit(given)):
            for item in items:
                self.print(item)


def _limit(given: Arguments) -> int | None:
    count = given.number("max-count", -1)
    return None if count < 0 else count


def log(repo: Repository, args: list[str], *styles: str) -> None:
    given = repo.parse(LOG_OPTIONS, with_counts(args))
    tips, paths = split_arguments(repo, given)
    listing = Log(repo, given, paths, *styles)
    listing.needs_changes |= bool(styles)
    listing.run(starting_points(repo, given, tips))


def whatchanged(repo: Repository, args: list[str]) -> None:
    log(repo, args, "raw")


def show(repo: Repository, args: list[str]) -> None:
    given, store, write = repo.parse(LOG_OPTIONS, with_counts(args)), repo.store, repo.process.write
    tips, paths = split_arguments(repo, given)
    tips, listing = (
        starting_points(repo, given, tips),
        Log(repo, given, paths, "patch", merges=True),
    )
    if "max-count" in given or any(tip.excluded for tip in tips):
        listing.run(tips)
        return
    shown = set()
    for oid, name, _ in tips:
        while store.kind(oid) == "tag":
            tag = store.tag(oid)
            who = listing.pretty.person_lines("Tagger", tag.tagger) * (
                listing.pretty.name != "oneline"
            )
            write("\n" * listing.started + f"tag {tag.name}\n{who}\n{tag.message}")
            oid, listing.started = tag.target, True
        if store.kind(oid) == "blob":
            write(store.blob(oid))
        elif store.kind(oid) == "tree":
            names = [n + "/" * (e.mode == DIRECTORY) + "\n" for n, e in store.tree(oid).items()]
            write("\n" * listing.started + f"tree {name}\n\n{''.join(names)}")
            listing.started = True
        elif oid not in shown:
            shown.add(oid)
            listing.walk.simplify(oid)
            for item in listing.items(oid) if listing.walk.admits(oid) else ():
                listing.print(item)


def _objects(repo: Repository, commits: list[str], tips: Sequence[Tip], spec: Pathspec) -> None:
    store, seen = repo.store, set[str]()
    hidden = store.ancestors(filter(None, (store.peel(t.id, "commit") for t in tips if t.excluded)))
    edge = [parent for oid in commits for parent in store.commit(oid).parents if parent in hidden]
    for oid in dict.fromkeys(tip.id for tip in tips if not tip.excluded):
        if store.kind(oid) == "tag":
            repo.process.print(f"{oid} {store.tag(oid).name}")
    for commit in edge + commits:
        pending = [(store.tree_of(commit), "", True)]
        while pending:
            oid, path, is_tree = pending.pop()
            leads_on = not path or any(f"{p.path}/".startswith(f"{path}/") for p in spec.wanted)
            if oid not in seen and (leads_on or path in spec):
                seen.add(oid)
                repo.process.write(f"{oid} {path}\n" * (commit not in hidden))
                for name, entry in reversed(list(store.tree(oid).items())) if is_tree else ():
                    pending.append(
                        (entry.id, f"{path}/{name}".lstrip("/"), entry.mode == DIRECTORY)
                    )


def rev_list(repo: Repository, args: list[str]) -> None:
    spec = f"{WALK_OPTIONS} {PRETTY_OPTIONS} count objects abbrev=? left-right no-commit-header"
    if any(arg.startswith("--diff-filter") for arg in args):
        raise usage("rev-list [<options>] <commit>... [--] [<path>...]")
    given = repo.parse(spec, with_counts(args))
    tips, paths = split_arguments(repo, given)
    if not tips and not given.any("all", "branches", "tags", "remotes", "reflog"):
        raise usage("rev-list [<options>] <commit>... [--] [<path>...]")
    tips, pathspec, pretty = (
        starting_points(repo, given, tips),
        Pathspec(repo, paths),
        Pretty(repo, given),
    )
    commits = list(itertools.islice(Walk(repo, given, pathspec).commits(tips), _limit(given)))
    left = repo.store.ancestors([tips[0].id]) if "left-right" in given and tips else set()
    if "count" in given:
        on_left = len(left.intersection(commits))
        repo.process.print(f"{on_left}\t" * ("left-right" in given) + str(len(commits) - on_left))
        return
    for oid in commits[::-1] if "reverse" in given else commits:
        ids = [oid, *(repo.store.commit(oid).parents if "parents" in given else ())]
        text = " ".join([pretty.short(oid) if "abbrev-commit" in given else oid, *ids[1:]])
        if given.any("pretty", "format", "oneline"):
            headed = pretty.name is None and "no-commit-header" not in given
            text = f"commit {text}\n" * headed + pretty.show(oid)
        repo.process.print(("<" if oid in left else ">") * ("left-right" in given) + text)
    if "objects" in given:
        _objects(repo, commits, tips, pathspec)


def shortlog(repo: Repository, args: list[str]) -> None:
    spec = WALK_OPTIONS.replace("max-count|n=", "max-count=") + " s|summary n|numbered e|email"
    given = repo.parse(spec, args)
    tips, paths = split_arguments(repo, given)
    if not tips and not given.any("all", "branches", "tags", "remotes"):
        # With no terminal, git reads a log from its input.
        if repo.process.read_stdin():
            raise NotModelledError("shortlog of a log on standard input")
        return
    commits = Walk(repo, given, Pathspec(repo, paths)).commits(starting_points(repo, given, tips))
    subjects: dict[str, list[str]] = {}
    for commit in map(repo.store.commit, itertools.islice(commits, _limit(given))):
        who = commit.author.address if "e" in given else commit.author.name
        subjects.setdefault(who, []).append(commit.subject)
    for who in sorted(subjects, key=lambda who: (-len(subjects[who]) * ("n" in given), who)):
        count, lines = len(subjects[who]), [f"      {line}\n" for line in reversed(subjects[who])]
        repo.process.print(
            f"{count:6}\t{who}" if "s" in given else f"{who} ({count}):\n{''.join(lines)}"
        )
