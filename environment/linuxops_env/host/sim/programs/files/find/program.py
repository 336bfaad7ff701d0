"""find's command line, and the walk."""

import errno
import re
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.files.find.expression import compile_expression
from linuxops_env.host.sim.programs.files.find.search import Quit, Search, Test
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.files.walk import Node, start_node, walk_tree

_LEADING_OPTION: Final = re.compile(r"-([HLPD-]|O[0-9]+)")
_STARTS_EXPRESSION: Final = re.compile(r"-.+|[(!]", re.DOTALL)


@command("/usr/bin/find")
def find(process: Process) -> int:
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
    search = Search(process, links, pending[::-1])
    test = compile_expression(search)
    with suppress(Quit):
        for start in _starting_points(search, starts):
            _search_from(search, start, test, 1 + (len(pending) >> 1))
    for finish in search.at_end:
        finish()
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


def _search_from(search: Search, start: str, test: Test, work: int) -> None:
    files = search.process.files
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

    try:
        top = start_node(files, start, follow=search.links != "P")
    except OSError as error:
        search.add(curly(start), error)
        return
    search.start = start
    for node in walk_tree(
        files,
        top,
        report,
        follow=search.links == "L",
        one_volume=search.one_volume,
        revisit=late,
        max_depth=search.max_depth,
    ):
        if node.depth >= search.min_depth and (node.leaving or not (late and node.inode.is_dir)):
            spend(work)
            test(node)
