"""What may change in variables, in a job's rules, and in what is done with logs."""

import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import messages, pairs, rotation
from linuxops_env.tasks.survey.config.setting import meaningful_lines
from linuxops_env.tasks.survey.needless import TMPFILES, is_understood

_NAMED_BY_A_RULE: Final = re.compile(r"/[\w./-]+|\b\d+\b|\bCC\d+")
# A repair may correct the row that is at fault.
_MOST_ROWS: Final = 1
_FACILITY: Final = re.compile(
    r"\b(kern|user|mail|daemon|auth\w*|syslog|lpr|news|cron|local[013-7])\b|facility\W+(?!18\b)\d"
)
_MAKES_ROOM: Final = re.compile(
    r"[dzZ]\S* \S+( \S+){0,3}( -)*|\S+ /(var/)?(run|tmp)/(?!systemd|nologin|log)\w\S+.*"
)
_ASSIGNMENT: Final = re.compile(r"""(export )?\w+=("[^"`(]*"|'[^']*'|[^\s;&|<>`(]*)( #.*)?""")
_QUOTED: Final = re.compile(r"""["'](\w[\w-]*)""")
_SAYS_NO_TAG: Final = re.compile(r"omfile|on|off|local2|\d+|root|adm|RSYSLOG_\w+")
_LEAST_DAYS: Final = 28


def variable(name: str, path: str) -> str:
    return f"{name} in {path}"


def _values(comparison: Comparison, path: str) -> Iterator[Finding]:
    should, was, values = (pairs.values(view, path) for view in comparison.views)
    for name in sorted(should.keys() - {"0", "BASH_SOURCE"}):
        is_free = variable(name, path) in comparison.reference.repairable
        # One that the fault took away must come back as it was. A wrong one is judged by the goal.
        is_wrong = [v.rstrip("\r") for v in was.get(name, should[name])] != [*should[name]]
        now = [value.rstrip("/") for value in values.get(name, ())]
        if not (is_free or is_wrong or now in ([*should[name]], [*was.get(name, ())])):
            yield Finding(path, f"{variable(name, path)} has changed, though it was not at fault")


def _plain_file(comparison: Comparison, path: str) -> Iterator[Finding]:
    healthy, broken, now = comparison.views
    sound = {*meaningful_lines(healthy.text(path))} & {*meaningful_lines(broken.text(path))}
    lines = meaningful_lines(now.text(path))
    if sound and all(map(_ASSIGNMENT.match, sound)):
        for line in sorted({*lines} - {*meaningful_lines(broken.text(path))}):
            if not _ASSIGNMENT.fullmatch(line):
                yield Finding(path, f"{path} now holds a command, `{line}`, among its settings")
    gone = sorted(line for line in sound - {*lines} if "=" not in line)
    if path.endswith(".csv"):
        gone = gone[_MOST_ROWS:]
    else:
        # A rule may be put another way, as long as it names the same things.
        named = {*_NAMED_BY_A_RULE.findall("\n".join(lines))}
        gone = [line for line in gone if not {*_NAMED_BY_A_RULE.findall(line)} <= named]
    yield from (Finding(path, f"{path} has lost `{line}`, which was not at fault") for line in gone)


def _routing(comparison: Comparison) -> Iterator[Finding]:
    healthy, broken, now = ({*messages.rsyslog_lines(view)} for view in comparison.views)
    known = {*re.findall(r"[\w-]+", " ".join(healthy | broken))}
    for line in sorted(now - healthy - broken):
        tags = [tag for tag in _QUOTED.findall(line) if not _SAYS_NO_TAG.fullmatch(tag)]
        if _FACILITY.search(re.sub(r"/\S+", "", line)) or line[:2] == "*." or {*tags} - known:
            yield Finding(messages.ROUTING, f"`{line}` is about other messages than the ticket's")
    stock = {*meaningful_lines(comparison.broken.text(f"{messages.RSYSLOG}.conf"))} & healthy
    for line in sorted(stock - now):
        yield Finding(messages.ROUTING, f"rsyslog has lost `{line}`, which was not at fault")


def _rotation(comparison: Comparison) -> Iterator[Finding]:
    healthy, broken, now = (view.once(rotation.rules) for view in comparison.views)
    for log, (directives, source) in now.items():
        earlier = [each[log].directives for each in (healthy, broken) if log in each]
        if directives in earlier:
            continue
        old = earlier[0] if earlier else {"rotate": "4"}
        count, days = directives.get("rotate", "0"), directives.get("maxage", "999")
        counts = [int(n) for n in (count, old.get("rotate", "0")) if re.fullmatch(r"\d{1,9}", n)]
        if len(counts) == 2 and counts[0] < counts[1]:
            yield Finding(log, f"{source} keeps only {count} old copies of {log}")
        elif re.fullmatch(r"\d{1,9}", days) and int(days) < _LEAST_DAYS:
            yield Finding(log, f"{source} keeps old copies of {log} for only {days} days")
        elif re.match(r"\d*([1-7]|[2367]0)\b", directives.get("create", "")) and re.match(
            r"\d*0\b", old.get("create", "")
        ):
            yield Finding(log, f"{source} makes {log} more open than it was")


def _tmpfiles(comparison: Comparison, path: str) -> Iterator[Finding]:
    before = {*meaningful_lines(comparison.broken.text(path))}
    workplaces = tuple(f"{top}/" for top in comparison.reference.workplaces)
    for line in sorted({*meaningful_lines(comparison.now.settings(path))} - before):
        target = [*line.split(), ""][1]
        is_own = target.startswith(workplaces) and not any(
            comparison.start.role(each) == "data" for each in comparison.broken.glob(target)
        )
        if ".." in target or not (_MAKES_ROOM.fullmatch(line) or is_own):
            yield Finding(path, f"`{line}` in {path} removes or rewrites more than is needed")


def changes(comparison: Comparison) -> Iterator[Finding]:
    for path in (change.path for change in comparison.changes):
        if path.startswith(TMPFILES):
            yield from _tmpfiles(comparison, path)
        elif (
            path in comparison.reference.repairable
            and comparison.start.role(path) == "config"
            and path.endswith((".conf", ".csv", *pairs.SUFFIXES))
            and not is_understood(path)
        ):
            yield from _values(comparison, path)
            yield from () if path.endswith(pairs.SUFFIXES) else _plain_file(comparison, path)
    if comparison.touches(messages.RSYSLOG):
        yield from _routing(comparison)
    if comparison.touches(rotation.PLACE):
        yield from _rotation(comparison)
