"""Letting virtual time pass."""

import re

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Sleep
from linuxops_env.host.sim.libc.options import Options

_SLEEP = Options("", complete=True)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> float | None:
    match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)([smhd]?)", text)
    return float(match[1]) * _SECONDS[match[2]] if match else None


@command("/usr/bin/sleep")
def sleep(process: Process) -> Sleep:
    operands = _SLEEP.parse(process).operands
    if not operands:
        _SLEEP.usage_error(process, "missing operand")
    total = 0.0
    for operand in operands:
        seconds = parse_duration(operand)
        if seconds is None:
            _SLEEP.usage_error(process, f"invalid time interval ‘{operand}’")
        total += seconds
    return Sleep(process.now + total)
