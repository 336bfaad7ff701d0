"""date, on the virtual clock."""

import re
from datetime import UTC, tzinfo
from typing import Final

from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import format_time, parse_date
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.zones import time_zone
from linuxops_env.host.sim.programs.files.messages import (
    choose,
    curly,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.text.inputs import read_or_die

_DATE: Final = Options(
    "d|date= f|file= r|reference= s|set= u|utc|universal|uct I|iso-8601=? "
    "R|rfc-email|rfc-2822|rfc-822 rfc-3339="
)
_DEFAULT_FORMAT: Final = "%a %b %e %H:%M:%S %Z %Y"
_ISO_8601: Final = {
    "hours": "%FT%H%:z",
    "minutes": "%FT%R%:z",
    "date": "%F",
    "seconds": "%FT%T%:z",
    "ns": "%FT%T,%N%:z",
}
_RFC_3339: Final = {"date": "%F", "seconds": "%F %T%:z", "ns": "%F %T.%N%:z"}
PARSE_WORK: Final = 40


def _format(process: Process, given: Parsed) -> str:
    formats = [operand[1:] for operand in given.operands if operand.startswith("+")]
    for key, value in given.given:
        if key == "I":
            formats.append(_ISO_8601[choose(process, "--iso-8601", value or "date", [*_ISO_8601])])
        elif key == "rfc-3339":
            formats.append(_RFC_3339[choose(process, "--rfc-3339", value, [*_RFC_3339])])
        elif key == "R":
            formats.append("%a, %d %b %Y %T %z")
    if len(formats) > 1:
        process.die("multiple output formats specified")
    return formats[0] if formats else _DEFAULT_FORMAT


def _parse(process: Process, text: str, zone: tzinfo) -> float | None:
    process.machine.budget.spend(PARSE_WORK)
    own = re.match(r'\s*TZ="([^"]*)"', text)
    when = parse_date(
        text[own.end() if own else 0 :], process.now, time_zone(own[1]) if own else zone
    )
    if when is None:
        process.warn(f"invalid date {curly(text)}")
    return when


@command("/usr/bin/date")
def date(process: Process) -> int:
    given = _DATE.parse(process)
    zone = UTC if "u" in given else time_zone(process.env.get("TZ"))
    if len(given.operands) > 1:
        usage_error(process, f"extra operand {curly(given.operands[1])}")
    sources = [key for key in "dfr" if key in given]
    if len(sources) > 1:
        usage_error(process, "the options to specify dates for printing are mutually exclusive")
    setting = given.get("s")
    if given.operands and not given.operands[0].startswith("+"):
        setting = given.operands[0]
        if sources or "s" in given:
            usage_error(
                process,
                f"the argument {curly(setting)} lacks a leading '+';\n"
                "when using an option to specify date(s), any non-option\n"
                "argument must be a format string beginning with '+'",
            )
        if not re.fullmatch(r"[0-9]{8}([0-9]{2}){0,2}(\.[0-9]{2})?", setting):
            process.die(f"invalid date {curly(setting)}")
    if setting is not None:
        if process.cred.uid:
            process.die("cannot set date: Operation not permitted")
        process.unsupported("setting the clock")
    format, value = _format(process, given), given.get(sources[0]) or "" if sources else ""
    if "r" in given:
        with process.reporting(quoted_if_needed(value)):
            times: list[float | None] = [process.files.stat(value).mtime]
    elif sources:
        texts = text_lines(read_or_die(process, value)) if "f" in given else [value]
        times = [_parse(process, text, zone) for text in texts]
    else:
        times = [process.now]
    for when in times:
        if when is not None:
            process.machine.budget.spend(4 * format.count("%"))
            process.print(format_time(format, when, zone))
    return int(None in times)
