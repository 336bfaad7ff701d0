"""git grep."""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.formats.git.errors import NotModelledError, fatal
from linuxops_env.host.formats.git.objects import LINK
from linuxops_env.host.sim.kernel.process import text_lines
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.git.changes import is_binary
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.patches import refuse_colour
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, quoted
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import Tip, split_arguments
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_OPTIONS: Final = """
e= i|ignore-case w|word-regexp v|invert-match E|extended-regexp F|fixed-strings P|perl-regexp
n|line-number l|files-with-matches|name-only L|files-without-match c|count o|only-matching q|quiet
h H I a|text r|recursive A|after-context= B|before-context= C|context= cached untracked full-name
no-color color=?
"""


def _sources(repo: Repository, given: Arguments) -> Iterator[tuple[str, bytes]]:
    tips, paths = split_arguments(repo, given)
    spec, store = Pathspec(repo, paths or ["."]), repo.store
    if any(tip.excluded for tip in tips):
        raise NotModelledError("searching a range of commits")
    for oid, name, _ in tips or [Tip("", "")]:
        if oid and store.kind(oid) == "blob":
            yield name, store.blob(oid)
            continue
        files = store.files(oid) if oid else repo.index.files
        if not oid and "cached" not in given:
            tree = WorkTree(repo)
            others = tree.untracked().files if "untracked" in given else []
            files = tree.snapshot(spec.select(repo.index.paths() + others))
        for path in spec.select(files):
            if files[path].mode != LINK:
                shown = quoted(repo, path if "full-name" in given else repo.shown(path))
                yield f"{name}:" * bool(name) + shown, store.blob(files[path].id)


class _Search:
    def __init__(self, repo: Repository, given: Arguments, patterns: list[str]) -> None:
        self._repo, self._given, self._printed = repo, given, False
        if "F" in given:
            patterns = [re.sub(r"[.*\[^$\\]", r"\\\g<0>", pattern) for pattern in patterns]
        self._regexes = [
            compile_regex(
                repo.process,
                pattern,
                extended=given.last_of("E", "F") == "E",
                ignore_case="i" in given,
                perl="P" in given,
            )
            for pattern in patterns
        ]
        self._before, self._after = (max(0, given.number(k, given.number("C", 0))) for k in "BA")

    def _spans(self, line: str) -> list[tuple[int, int]]:
        self._repo.budget.spend(len(self._regexes) * (8 + (len(line) >> 4)))
        spans = sorted(span for regex in self._regexes for span in regex.spans(line))
        if "w" not in self._given:
            return spans
        return [
            (a, b)
            for a, b in spans
            if not re.search(r"\w", line[max(0, a - 1) : a] + line[b : b + 1])
        ]

    def run(self, name: str, data: bytes) -> bool:
        given, say = self._given, self._repo.process.print
        binary = is_binary(data) and "a" not in given
        if binary and "I" in given:
            return False
        lines = text_lines(data)
        spans = [self._spans(line) for line in lines]
        hits = {number for number, found in enumerate(spans) if bool(found) != ("v" in given)}
        if bool(hits) == ("L" in given) or "q" in given:
            return bool(hits) != ("L" in given)
        if given.any("l", "L"):
            say(name)
        elif "c" in given:
            say(f"{name}:" * ("h" not in given) + str(len(hits)))
        elif binary:
            say(f"Binary file {name} matches")
        else:
            reached = -1
            for hit in sorted(hits):
                start = max(reached, hit - self._before, 0)
                if start != reached and self._printed and (self._before or self._after):
                    say("--")
                reached, self._printed = min(len(lines), hit + self._after + 1), True
                for number in range(start, reached):
                    mark, line = ":" if number in hits else "-", lines[number]
                    lead = (name + mark) * ("h" not in given) + f"{number + 1}{mark}" * (
                        "n" in given
                    )
                    for text in [line[a:b] for a, b in spans[number]] if "o" in given else [line]:
                        say(lead + text)
        return True


def grep(repo: Repository, args: list[str]) -> int:
    given = repo.parse(_OPTIONS, args)
    refuse_colour(given)
    if not ("e" in given or given.words):
        raise fatal("no pattern given")
    patterns = given.all("e") or [(given.operands or given.paths or []).pop(0)]
    search = _Search(repo, given, [line for pattern in patterns for line in pattern.split("\n")])
    return int(not sum(search.run(name, data) for name, data in _sources(repo, given)))
