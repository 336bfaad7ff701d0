"""factor."""

import itertools
import math
import re
from typing import Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import Filter
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.files.messages import curly

_FACTOR: Final = Options("", complete=True)
_SMALL_PRIMES: Final = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47)
_MAX_DIGITS: Final = 1000


def _is_prime(value: int, budget: Budget) -> bool:
    """Miller and Rabin's test, for a number with no small factor."""
    if value < _SMALL_PRIMES[-1] ** 2:
        return True
    twos = ((value - 1) & (1 - value)).bit_length() - 1
    for base in _SMALL_PRIMES:
        budget.spend(2 + (value.bit_length() >> 2) + (value.bit_length() ** 3 >> 18))
        power = pow(base, value >> twos, value)
        if power == 1:
            continue
        for _ in range(twos):
            if power == value - 1:
                break
            power = power * power % value
        else:
            return False
    return True


def _divisor(value: int, budget: Budget) -> int:
    """Pollard's rho."""
    if math.isqrt(value) ** 2 == value:
        return math.isqrt(value)
    for shift in itertools.count(1):
        slow, fast, found = 2, 2, 1
        while found == 1:
            budget.spend(1 + (value.bit_length() >> 6) + (value.bit_length() ** 2 >> 16))
            slow, fast = (slow * slow + shift) % value, (fast * fast + shift) % value
            fast = (fast * fast + shift) % value
            found = math.gcd(slow - fast, value)
        if found != value:
            break
    return found


def _factors(value: int, budget: Budget) -> list[int]:
    found = []
    for prime in _SMALL_PRIMES:
        while value and not value % prime:
            found.append(prime)
            value //= prime
    budget.spend(4 + len(found))
    pending = [value] if value > 1 else []
    while pending:
        value = pending.pop()
        if _is_prime(value, budget):
            found.append(value)
        else:
            part = _divisor(value, budget)
            pending += [part, value // part]
    return sorted(found)


def _show(process: Process, words: list[str]) -> int:
    status = 0
    for word in words:
        if not re.fullmatch(r" *\+?[0-9]+", word):
            process.warn(f"{curly(word)} is not a valid positive integer")
            status = 1
            continue
        if len(word) > _MAX_DIGITS:
            process.unsupported(f"a number of more than {_MAX_DIGITS} digits")
        factors = _factors(int(word), process.machine.budget)
        process.print(f"{int(word)}:" + "".join(f" {factor}" for factor in factors))
    return status


class _Factor(Filter):
    def feed(self, process: Process, data: bytes) -> None:
        self.status |= _show(process, re.findall(r"[^ \t\n]+", decode(data)))


@command("/usr/bin/factor")
def factor(process: Process) -> int | Routine:
    words = _FACTOR.parse(process).operands
    return _show(process, words) if words else _Factor([])
