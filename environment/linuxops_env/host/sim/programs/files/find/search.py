"""One run of find: its settings, and what its tests and actions share."""

import sys
from collections.abc import Callable
from typing import NoReturn

from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.files.find.progress import Progress, Reference
from linuxops_env.host.sim.programs.files.messages import Failures, curly
from linuxops_env.host.sim.programs.files.walk import DENIED, Node, start_node

Test = Callable[[Node], object]
DAY = 86400
# No time passes between commands here, yet on a real host a file is always older than the search.
_STARTING_SECONDS = 0.001


class Quit(Exception):
    """-quit was reached."""


class Suspended(Exception):
    """A command cannot end until time has passed."""


class Search(Failures):
    """`links` is P, H or L: follow no links, those that are named, or all."""

    def __init__(self, process: Process, links: str, words: list[str], progress: Progress) -> None:
        super().__init__(process)
        self.progress, self.status = progress, progress.status
        self.links, self.pending = links, words[::-1]
        self.min_depth, self.max_depth = 0, sys.maxsize
        self.depth_first = self.one_volume = self.ignore_races = False
        self.regex_type = "emacs"
        self.starts_from: str | None = None
        # Ages count back from here.
        self.origin = progress.began + _STARTING_SECONDS
        self.words_used: set[str] = set()
        self.runs_commands = False
        # How many of `progress.answers` have been used.
        self.answered = 0
        # Run when the walk ends: commands that are still gathering names, and files to write.
        self.at_end: list[Callable[[], None]] = []
        self.sinks: dict[str, Callable[[str], None]] = {}

    def argument(self, word: str) -> str:
        if not self.pending:
            self.process.die(f"missing argument to `{word}'")
        return self.pending.pop()

    def invalid(self, word: str, argument: str) -> NoReturn:
        self.process.die(f"invalid argument `{argument}' to `{word}'")

    def warn_once(self, message: str) -> None:
        """About the expression, which is compiled again after each sleep."""
        if self.progress.starts is None:
            self.process.warn(message)

    def reference(self, word: str) -> Reference:
        path, known = self.argument(word), self.progress.references
        if path not in known:
            with self.process.reporting(curly(path)):
                inode = start_node(self.process.files, path, follow=self.links != "P").inode
            known[path] = Reference(inode.ino, inode.atime, inode.btime, inode.ctime, inode.mtime)
        return known[path]

    def once_for_each_file(self, test: Test) -> Test:
        """After a sleep the file in hand is tested again, and nothing may happen twice."""
        answers = self.progress.answers

        def answer(node: Node) -> bool:
            if self.answered == len(answers):
                answers.append(bool(test(node)))
            self.answered += 1
            return answers[self.answered - 1]

        return answer

    def on_inode(self, test: Callable[[Inode], object]) -> Test:
        """A test that needs more than the name and type that a directory gives away."""
        return lambda node: self.can_examine(node) and test(node.inode)

    def can_examine(self, node: Node) -> bool:
        if node.hidden:
            self.add(curly(node.path), DENIED)
        return not node.hidden
