"""tsort."""

import re
from collections import deque
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import curly, quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import read_or_die

_TSORT: Final = Options("", complete=True)


def _loop(process: Process, later: dict[bytes, list[bytes]]) -> list[bytes]:
    """Walk backwards from the first item until one comes up again."""
    chain: dict[bytes, None] = {}
    last = None
    while True:
        process.machine.budget.spend(len(later) + (sum(map(len, later.values())) >> 4))
        for item, followers in later.items():
            if last is not None and last not in followers:
                continue
            if item in chain:
                path = list(chain)
                return path[path.index(item) :][::-1]
            if last is not None:
                chain[item] = None
            last = item


@command("/usr/bin/tsort")
def tsort(process: Process) -> int:
    paths = _TSORT.parse(process).operands or ["-"]
    if paths[1:]:
        _TSORT.usage_error(process, f"extra operand {curly(paths[1])}")
    data, name, status = read_or_die(process, paths[0]), quoted_if_needed(paths[0]), 0
    process.machine.budget.spend(len(data) >> 1)
    words = re.findall(rb"[^ \t\n]+", data)
    if len(words) % 2:
        process.die(f"{name}: input contains an odd number of tokens")
    later: dict[bytes, list[bytes]] = {word: [] for word in sorted(set(words))}
    waits = dict.fromkeys(later, 0)
    for first, second in zip(words[-2::-2], words[::-2], strict=True):
        if first != second:
            later[first].append(second)
            waits[second] += 1
    while later:
        ready, done = deque(item for item in later if not waits[item]), []
        while ready:
            done.append(ready.popleft())
            for item in later.pop(done[-1]):
                waits[item] -= 1
                ready += [] if waits[item] else [item]
        process.write(b"".join(item + b"\n" for item in done))
        if later:
            process.warn(f"{name}: input contains a loop:")
            loop, status = _loop(process, later), 1
            for item in loop:
                process.warn(decode(item))
            later[loop[-1]].remove(loop[0])
            waits[loop[0]] -= 1
    return status
