"""find's command line, and the walk."""

import errno
import re
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, Routine, Wait
from linuxops_env.host.sim.programs.files.find.expression import compile_expression
from linuxops_env.host.sim.programs.files.find.progress import Progress
from linuxops_env.host.sim.programs.files.find.search import Quit, Search, Suspended, Test
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.files.walk import Node, start_node, walk_tree

_LEADING_OPTION: Final = re.compile(r"-([HLPD-]|O[0-9]+)")
_STARTS_EXPRESSION: Final = re.compile(r"-.+|[(!]", re.DOTALL)


@command("/usr/bin/find")
def find(process: Process) -> int | Routine:
    progress = Progress(process.now)
    status = _go_on(process, progress)
    return _Sleeping(progress) if status is None else status


class _Sleeping(Routine):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def resume(self, process: Process) -> int | Wait:
        is_running = self.progress.child in process.table.live
        status = None if is_running else _go_on(process, self.progress)
        return WAIT if status is None else status


def _go_on(process: Process, progress: Progress) -> int | None:
    """The exit status, or None if a command is still running."""
    pending, links, starts = process.args[::-1], "P", []
    while pending and _LEADING_OPTION.fullmatch(pending[-1]):
        option = pending.pop()
        if option == "--":
            break
        if option == "-D":
            process.unsupported("option -D")
        links = option[1] if len(option) == 2 else links
    while pending and not _STARTS_EXPRESSION.fullmatch(pending[-1]):
        starts.append(pending.pop())
    search = Search(process, links, pending[::-1], progress)
    test = compile_expression(search)
    if progress.starts is None:
        progress.starts = _starting_points(search, starts)[::-1]
    unvisited = progress.take_out(process.machine.table)
    try:
        with suppress(Quit):
            while unvisited or progress.starts:
                unvisited = unvisited or _top_of(search, progress.starts.pop())
                _walk(search, unvisited, test, 1 + (len(pending) >> 1))
        unvisited, progress.starts = [], []
        for finish in search.at_end:
            finish()
    except Suspended:
        progress.status = search.status
        progress.put_away(unvisited)
        return None
    return search.status


def _starting_points(search: Search, named: list[str]) -> list[str]:
    process, source = search.process, search.starts_from
    if source is None:
        return named or ["."]
    if named:
        process.warn(f"extra operand {curly(named[0])}")
        process.die("file operands cannot be combined with -files0-from")
    with process.reporting(f"cannot open {curly(source)} for reading"):
        names = decode(process.read_operand(source))
    return names.removesuffix("\0").split("\0") if names else []


def _top_of(search: Search, start: str) -> list[Node]:
    search.progress.start = start
    try:
        return [start_node(search.process.files, start, follow=search.links != "P")]
    except OSError as error:
        search.add(curly(start), error)
        return []


def _walk(search: Search, unvisited: list[Node], test: Test, work: int) -> None:
    files, answers = search.process.files, search.progress.answers
    spend, late = files.table.budget.spend, search.depth_first

    def report(node: Node, error: OSError) -> None:
        above = node.ancestor_with_same_inode()
        if error.errno == errno.ELOOP and above:
            search.add(
                f"File system loop detected; {curly(node.path)} is part of the same "
                f"file system loop as {curly(above.path)}."
            )
        elif not (search.ignore_races and error.errno == errno.ENOENT):
            search.add(curly(node.path), error)

    for node in walk_tree(
        files,
        unvisited,
        report,
        follow=search.links == "L",
        one_volume=search.one_volume,
        revisit=late,
        max_depth=search.max_depth,
    ):
        if node.depth >= search.min_depth and (node.leaving or not (late and node.inode.is_dir)):
            spend(work)
            try:
                test(node)
            except Suspended:
                unvisited.append(node)
                raise
            answers.clear()
            search.answered = 0
