"""Builtins on the process, the clock and accounts."""

import calendar
import math
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import Final

from linuxops_env.host.sim.kernel.routines import Wait
from linuxops_env.host.sim.libc.dates import EARLIEST, LATEST, format_time
from linuxops_env.host.sim.libc.zones import time_zone
from linuxops_env.host.sim.programs.accounts.hashes import crypt
from linuxops_env.host.sim.programs.perl import opening
from linuxops_env.host.sim.programs.perl.interpreter import Exit, Interpreter, Pause
from linuxops_env.host.sim.programs.perl.table import builtin, first, last
from linuxops_env.host.sim.programs.perl.values import (
    Die,
    Thing,
    Unmodelled,
    Value,
    from_system,
    to_system,
    whole,
)

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_CONSTANTS: Final = {"INT_MAX": 2**31 - 1, "EXIT_SUCCESS": 0, "EXIT_FAILURE": 1}


def _message(perl: Interpreter, values: list[Value], default: str) -> Value:
    if len(values) == 1 and isinstance(values[0], Thing):
        return values[0]
    return perl.joined("", values) or default


@builtin("die", "@")
def _die(perl: Interpreter, values: list[Value]) -> None:
    raise Die(_message(perl, values, "Died"))


@builtin("warn", "@")
def _warn(perl: Interpreter, values: list[Value]) -> int:
    perl.warn(perl.text(_message(perl, values, "Warning: something's wrong")))
    return 1


@builtin("exit", ";$")
def _exit(perl: Interpreter, status: Value = 0) -> None:
    raise Exit(whole(perl.number(status)))


@builtin("exec", "@")
def _exec(perl: Interpreter, words: list[Value]) -> int:
    argv, env = opening.command_line(perl, words)
    try:
        successor = perl.process.exec(argv, env=env)
    except OSError as error:
        return int(perl.failed(error.errno, 0))
    raise Exit(0, successor)


@builtin("wantarray", "")
def _wantarray(perl: Interpreter) -> Value:
    return perl.frame.wants and 1 if perl.frame.wants is not False else 0


@builtin("getppid", "")
def _getppid(perl: Interpreter) -> int:
    return perl.process.record.ppid


for _name, _number in _CONSTANTS.items():
    builtin(f"POSIX::{_name}", "")(partial(lambda number, perl: number, _number))


# Randomness, by the generator of drand48, as Perl's own is.


@builtin("srand", ";$")
def _srand(perl: Interpreter, seed: Value = None) -> Value:
    number = perl.process.machine.random().getrandbits(32) if seed is None else perl.number(seed)
    perl.seed = (abs(whole(number)) & 0xFFFFFFFF) << 16 | 0x330E
    return abs(whole(number)) or "0 but true"


@builtin("rand", ";$")
def _rand(perl: Interpreter, scale: Value = 1) -> float:
    if perl.seed is None:
        _srand(perl)
    perl.seed = ((perl.seed or 0) * 0x5DEECE66D + 11) % 2**48
    return (perl.number(scale) or 1) * (perl.seed / 2**48)


@builtin("List::Util::shuffle", "@", last)
def _shuffle(perl: Interpreter, values: list[Value]) -> list[Value]:
    perl.budget.spend(len(values))
    for at in reversed(range(1, len(values))):
        other = int(_rand(perl, at + 1))
        values[at], values[other] = values[other], values[at]
    return values


# Time


@builtin("time", "")
def _time(perl: Interpreter) -> int:
    return int(perl.process.now)


@builtin("Time::HiRes::time", "")
def _exact_time(perl: Interpreter) -> float:
    return perl.process.now


def _alarm_clock(exact: bool, perl: Interpreter, seconds: Value = math.inf) -> Value:
    span = perl.number(seconds)
    span = max(0, span if exact or math.isinf(span) else whole(span))
    return perl.process.now + span, span


builtin("sleep", ";$")(partial(_alarm_clock, False))
builtin("Time::HiRes::sleep", ";$")(partial(_alarm_clock, True))


@builtin("-wake", "")
def _wake(perl: Interpreter, alarm: tuple[float, Value]) -> Value:
    if (left := alarm[0] - perl.process.now) > 0:
        if not perl.nesting:
            raise Pause(Wait(alarm[0]))
        perl.process.sleep(left)
    return alarm[1]


def _zone(perl: Interpreter, local: bool) -> tzinfo:
    setting = perl.globals["%ENV"].items.get("TZ") if local else None
    return time_zone(perl.text(setting.value)) if setting else UTC


def _moment(seconds: float) -> datetime:
    if not EARLIEST < seconds < LATEST:
        raise Unmodelled("a year that is not between 1 and 9999")
    return _EPOCH + timedelta(seconds=math.floor(seconds))


def _fields(local: bool, perl: Interpreter, when: Value = ...) -> list[Value]:
    perl.budget.spend(5)
    moment = _moment(perl.process.now if when is ... else perl.number(when))
    it = moment.astimezone(_zone(perl, local)).timetuple()
    date = it.tm_mday, it.tm_mon - 1, it.tm_year - 1900, (it.tm_wday + 1) % 7, it.tm_yday - 1
    return [it.tm_sec, it.tm_min, it.tm_hour, *date, max(0, it.tm_isdst)]


def _seconds(local: bool, perl: Interpreter, fields: list[Value]) -> int:
    """From fields as `localtime` gives them, which may be out of their ranges."""
    if len(fields) < 6:
        raise Unmodelled("a date with fewer than six fields")
    perl.budget.spend(8)
    second, minute, hour, day, month, year = (whole(perl.number(it)) for it in fields[:6])
    start = calendar.timegm(
        (min(max(1, 1900 + year + month // 12), 9999), month % 12 + 1, 1, 0, 0, 0)
    )
    clock = _moment(start + (day - 1) * 86400 + hour * 3600 + minute * 60 + second)
    return int(clock.replace(tzinfo=_zone(perl, local)).timestamp())


@builtin("POSIX::strftime", "$@")
def _strftime(perl: Interpreter, pattern: Value, fields: list[Value]) -> str:
    text = perl.text(pattern)
    perl.make(1000 * text.count("%") + len(text), 3 * text.count("%"))
    return format_time(text.replace("%N", "%%N"), _seconds(True, perl, fields), _zone(perl, True))


def _stamp(local: bool, perl: Interpreter, when: Value = ...) -> str:
    return _strftime(perl, "%c", _fields(local, perl, when))


def _from_calendar(local: bool, perl: Interpreter, fields: list[Value]) -> int:
    """Time::Local takes whole years too, and two digits as within fifty years of now."""
    if len(fields) >= 6:
        year, this_year = whole(perl.number(fields[5])), _fields(False, perl)[5]
        if 0 <= year < 100:
            year = this_year - 49 + (year - this_year + 49) % 100
        fields[5] = year - 1900 if year >= 1000 else year
    return _seconds(local, perl, fields)


for _name, _local in {"localtime": True, "gmtime": False}.items():
    builtin(_name, ";$", last)(partial(_fields, _local))
    builtin(f"scalar {_name}", ";$")(partial(_stamp, _local))
builtin("POSIX::mktime", "@")(partial(_seconds, True))
builtin("Time::Local::timelocal", "@")(partial(_from_calendar, True))
builtin("Time::Local::timegm", "@")(partial(_from_calendar, False))


# Accounts


def _user(by_name: bool, perl: Interpreter, key: Value) -> list[Value]:
    perl.budget.spend(10)
    wanted = perl.text(key) if by_name else perl.number(key)
    for user in perl.process.machine.accounts.users:
        if wanted in (user.name, user.uid):
            rest = map(from_system, ("", "", user.gecos, user.home, user.shell))
            return [user.name, "x", user.uid, user.gid, *rest]
    return []


def _group(by_name: bool, perl: Interpreter, key: Value) -> list[Value]:
    perl.budget.spend(10)
    wanted = perl.text(key) if by_name else perl.number(key)
    for group in perl.process.machine.accounts.groups:
        if wanted in (group.name, group.gid):
            return [group.name, "x", group.gid, " ".join(group.members)]
    return []


@builtin("crypt", "$$")
def _crypt(perl: Interpreter, password: Value, salt: Value) -> str:
    setting = to_system(perl.text(salt))
    known = setting.startswith(("$5$", "$6$"))
    hashed = known and crypt(perl.process.machine, to_system(perl.text(password)), setting)
    if not hashed:
        raise Unmodelled("`crypt` with this kind of salt")
    return from_system(hashed)


def _identifier(perl: Interpreter, fields: list[Value]) -> Value:
    return first(perl, fields[2:])


builtin("getpwnam", "$", _identifier)(partial(_user, True))
builtin("getpwuid", "$", first)(partial(_user, False))
builtin("getgrnam", "$", _identifier)(partial(_group, True))
builtin("getgrgid", "$", first)(partial(_group, False))
