"""sdiff and diff3."""

from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.line_diff import diff_lines, marked, split_lines
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.text.inputs import read_or_die

_SDIFF: Final = Options(
    "w|width= l|left-column s|suppress-common-lines i|ignore-case E|ignore-tab-expansion "
    "Z|ignore-trailing-space b|ignore-space-change W|ignore-all-space B|ignore-blank-lines "
    "I|ignore-matching-lines= a|text t|expand-tabs d|minimal H|speed-large-files strip-trailing-cr"
)
_DIFF_NAMES: Final = {"w": "W", "W": "w", "l": "left-column", "s": "suppress-common-lines"}
_DIFF3: Final = Options("m|merge A|show-all E|show-overlap L|label= a|text")


class _Block(NamedTuple):
    """The lines that differ in my file, the older one and yours."""

    mine: slice
    older: slice
    yours: slice


def _operands(process: Process, given: Parsed, count: int) -> list[str]:
    paths = given.operands
    if len(paths) != count:
        last = process.args[-1] if process.args else process.path
        process.warn(
            f"extra operand '{paths[count]}'"
            if paths[count:]
            else f"missing operand after '{last}'"
        )
        process.die(f"Try '{process.name} --help' for more information.", 2)
    return paths


@command("/usr/bin/sdiff")
def sdiff(process: Process) -> int:
    given, argv = _SDIFF.parse(process), ["diff", "-y"]
    for key, value in given.given:
        name = _DIFF_NAMES.get(key, key)
        argv += ["-" * min(2, len(name)) + name, *[value] * (key in ("w", "I"))]
    return process.run([*argv, "--", *_operands(process, given, 2)])


def _blocks(budget: Budget, texts: list[list[bytes]]) -> list[_Block]:
    """Changes of the two sides that touch or overlap in the older file are one block."""
    pending = sorted(
        (change.new_start, change.new_end, side, change.old_end - change.new_end)
        for side in (0, 1)
        for change in diff_lines(texts[2 * side], texts[1], budget, horizon=100)
    )[::-1]
    blocks, shifts = [], [0, 0]
    while pending:
        start = end = pending[-1][0]
        before = shifts.copy()
        while pending and pending[-1][0] <= end:
            _, stop, side, shifts[side] = pending.pop()
            end = max(end, stop)
        mine, yours = (slice(start + before[side], end + shifts[side]) for side in (0, 1))
        blocks.append(_Block(mine, slice(start, end), yours))
    return blocks


def _report(texts: list[list[bytes]], block: _Block) -> bytes:
    parts = [text[span] for text, span in zip(texts, block, strict=True)]
    odd = next((at for at in range(3) if parts[at - 1] == parts[at - 2]), None)
    out = [b"====\n" if odd is None else b"====%d\n" % (odd + 1)]
    for at in (0, 2, 1) if odd == 1 else (0, 1, 2):
        start, stop = block[at].start, block[at].stop
        span = b"%d,%d" % (start + 1, stop) if stop - start > 1 else b"%d" % stop
        out.append(b"%d:%b%b\n" % (at + 1, span, b"c" if stop > start else b"a"))
        # Of two files that agree, only the second shows its lines.
        if odd is None or at != (odd == 0):
            out.append(marked(b"  ", parts[at]))
    return b"".join(out)


@command("/usr/bin/diff3")
def diff3(process: Process) -> int:
    given = _DIFF3.parse(process)
    paths = _operands(process, given, 3)
    if given.last_of("A", "E", "L") and "m" not in given:
        process.unsupported("an ed script")
    contents = [read_or_die(process, path, 2) for path in paths]
    if "a" not in given and any(b"\0" in data for data in contents):
        process.unsupported("binary files")
    process.machine.budget.spend(sum(data.count(b"\n") for data in contents))
    texts = [split_lines(data) for data in contents]
    if "m" not in given:
        # The report measures the other two files against the last.
        turned = _blocks(process.machine.budget, [texts[0], texts[2], texts[1]])
        blocks = [_Block(first, second, last) for first, last, second in turned]
        process.write(b"".join(_report(texts, block) for block in blocks))
        return 0
    labels = [encode(name) + b"\n" for name in [*given.all("L"), *paths[len(given.all("L")) :]]]
    out, done, status = list[bytes](), 0, 0
    for block in _blocks(process.machine.budget, texts):
        mine, older, yours = (text[span] for text, span in zip(texts, block, strict=True))
        if older == yours or (mine == yours and "E" in given):
            continue
        out += texts[0][done : block.mine.start]
        done = block.mine.stop
        if mine == older:
            out += yours
            continue
        if mine == yours:
            out += [b"<<<<<<< " + labels[1], *older]
        else:
            out += [b"<<<<<<< " + labels[0], *mine]
            out += [] if "E" in given else [b"||||||| " + labels[1], *older]
        out += [b"=======\n", *yours, b">>>>>>> " + labels[2]]
        status = 1
    process.write(b"".join(out + texts[0][done:]))
    return status
