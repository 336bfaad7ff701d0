"""pstree, in the ASCII that it uses when its output is not a terminal."""

import itertools
from collections import defaultdict
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.killing import everyone
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.processes.matching import ancestors

_PSTREE: Final = Options(
    "a|arguments A|ascii c|compact-not g|show-pgids l|long n|numeric-sort p|show-pids "
    "s|show-parents t|thread-names T|hide-threads u|uid-changes"
)
LINE_WIDTH: Final = 132
MAX_DEPTH: Final = 100


class _Drawing:
    def __init__(self, process: Process, options: Parsed, records: list[ProcessRecord]) -> None:
        self._process, self._options = process, options
        self._children = defaultdict[int, list[ProcessRecord]](list)
        for record in records if "n" in options else sorted(records, key=lambda r: r.name):
            self._children[record.ppid].append(record)

    def _label(self, record: ProcessRecord, parent_uid: int) -> str:
        options, uid = self._options, record.cred.uid
        details = [str(record.pid)] * ("p" in options) + [str(record.group)] * ("g" in options)
        if "u" in options and uid != parent_uid:
            details.append(self._process.machine.accounts.user_name(uid))
        if "a" in options:
            return " ".join([",".join([record.name, *details]), *record.argv[1:]])
        return f"{record.name}({','.join(details)})" if details else record.name

    def lines(self, record: ProcessRecord, parent_uid: int = 0, depth: int = 0) -> list[str]:
        if depth > MAX_DEPTH:
            self._process.unsupported(f"a tree more than {MAX_DEPTH} levels deep")
        label = self._label(record, parent_uid)
        trees = [self.lines(c, record.cred.uid, depth + 1) for c in self._children[record.pid]]
        self._process.machine.budget.spend(5 + sum(map(len, trees)))
        if not self._options.last_of("a", "c", "p"):
            runs = [(tree, len(list(same))) for tree, same in itertools.groupby(trees)]
            trees = [_repeated(tree, count) for tree, count in runs]
        if "a" in self._options:
            stems = [("  |-", "  | ")] * (len(trees) - 1) + [("  `-", "    ")]
            return [label, *_joined(trees, stems, " " * (2 if depth else 0))]
        if not trees:
            return [label]
        middle = [(" |-", " | ")] * (len(trees) - 2)
        stems = [("-+-", " | "), *middle, (" `-", "   ")] if trees[1:] else [("---", "   ")]
        first, *rest = _joined(trees, stems, " " * len(label))
        return [label + first[len(label) :], *rest]


def _repeated(tree: list[str], count: int) -> list[str]:
    if count == 1:
        return tree
    opening = f"{count}*["
    lines = [opening + tree[0], *(" " * len(opening) + line for line in tree[1:])]
    return [*lines[:-1], lines[-1] + "]"]


def _joined(trees: list[list[str]], stems: list[tuple[str, str]], indent: str) -> list[str]:
    return [
        indent + stem[bool(index)] + line
        for tree, stem in zip(trees, stems, strict=False)
        for index, line in enumerate(tree)
    ]


@command("/usr/bin/pstree", "/usr/bin/pstree.x11")
def pstree(process: Process) -> int:
    options, records = _PSTREE.parse(process), everyone(process)
    wanted, by_pid = [*options.operands, "1"][0], {record.pid: record for record in records}
    if (pid := parse_id(wanted)) is not None:
        roots = [by_pid[pid]] if pid in by_pid else []
        if "s" in options and roots:
            line = ancestors(process, pid)
            above = {record.pid for record in line[1:]}
            records = [record for record in records if record in line or record.ppid not in above]
            roots = line[-1:]
    elif user := process.machine.accounts.user_by_name.get(wanted):
        theirs = {record.pid for record in records if record.cred.uid == user.uid}
        roots = [record for record in records if record.pid in theirs and record.ppid not in theirs]
        if not roots:
            process.eprint("No processes found.")
    else:
        process.eprint(f"No such user name: {wanted}")
        return 1
    drawing, width = _Drawing(process, options, records), LINE_WIDTH
    for index, root in enumerate(roots):
        process.write("\n" * bool(index))
        for text in drawing.lines(root):
            process.print(text if "l" in options or len(text) <= width else text[: width - 1] + "+")
    return int(not roots)
