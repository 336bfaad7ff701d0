"""Messages that do not arrive, a log that is not rotated, and a journal that forgets."""

import re
from fnmatch import fnmatchcase
from posixpath import dirname, splitext
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work, show, substitution
from linuxops_env.agents.solver.checks.schedules import check_trusted, check_undotted
from linuxops_env.agents.solver.outputs import Node, first

_JOURNALD: Final = "/etc/systemd/journald.conf /etc/systemd/journald.conf.d"
_NUMBERS: Final = "zero one two three four five six seven eight nine ten".split()  # noqa: SIM905


def journal_forgets(case: Case) -> Work[None]:
    said = yield from case.run(
        "The journal outlives a boot only if journald keeps it on disk. What is it told to do?",
        f"grep -rs '^[A-Z]' {_JOURNALD}",
        "ls -ld /var/log/journal",
    )
    for path, line in re.findall(r"(?m)^(/\S+):(Storage=(?:volatile|none))", said):
        why = f"{path} has {line}. I will make it persistent, and flush what is in memory."
        apply = "systemctl restart systemd-journald; journalctl --flush"
        yield from case.replace(why, path, line, "Storage=persistent", apply)
    why = "I will check that the journal is being written to disk."
    if not outputs.path_lines((yield from case.run(why, "find /var/log/journal -type f -mmin -5"))):
        raise NoLeadError("The journal is still not on disk, and I cannot see why.")
    case.conclude("The journal is on disk.")


def silent(case: Case, log: str, priority: str, tag: str) -> Work[None]:
    repairs = case.repairs
    said = yield from case.run(
        "A message passes through journald and then rsyslog's rules, in the order of their files. "
        "I will read both.",
        f"grep -rs '^[A-Z]' {_JOURNALD}",
        "head -v -n 99 /etc/rsyslog.d/*",
    )
    blocks = r"(?m)^(/\S+):(ForwardToSyslog=no|MaxLevelSyslog=(?!info|debug)\w+)"
    for path, line in re.findall(blocks, said):
        why = f"With {line}, journald does not pass these messages on. I will remove that line."
        yield from case.edit(why, path, f"/^{line}/d", "systemctl restart systemd-journald")
    for path, text in outputs.files(said).items():
        if log in text:
            yield from _check_route(case, path, text, tag)
        elif broad := first(r"'( or \$syslog(?:severity|facility).*) then stop", text):
            why = (
                f"{path} is there to drop one program's chatter, but '{broad[1:]}' drops ours too."
            )
            yield from case.replace(f"{why} I will remove only that.", path, broad, "")
    said = yield from case.run(
        "I will send a message as the application does, and see whether it arrives.",
        "systemctl restart rsyslog; sleep 1" * (case.repairs > repairs),
        f"logger -p {priority} -t {tag} 'logging test'; sleep 1",
        f"tail -n 2 {log}",
    )
    if "logging test" not in said:
        raise NoLeadError(f"Messages still do not reach {log}, and I cannot see why.")
    case.conclude(f"The message has reached {log}.")


def _check_route(case: Case, path: str, text: str, tag: str) -> Work[None]:
    if (named := first(r"programname == '(.*?)'", text)) not in ("", tag):
        why = f"The rule for this log waits for the tag {named}, but the application sends {tag}."
        yield from case.replace(why, path, f"'{named}'", f"'{tag}'")
    if not path.endswith(".conf"):
        why = f"rsyslog reads only the files that end in .conf, so it never sees {path}."
        yield from case.move(why, path, f"{path.partition('.conf')[0]}.conf")


def unrotated(case: Case, log: str, size: str, unit: str) -> Work[None]:
    directory = dirname(log)
    said = yield from case.run(
        f"I will look at {log} and its directory, and find the rules that should rotate it.",
        f"ls -ld {directory} {log}",
        f"grep -rlF {directory} /etc/logrotate.d",
    )
    nodes, found = outputs.listing(said), outputs.path_lines(said)
    if not found or log not in nodes:
        raise NoLeadError(f"There is no {log}, or no rule for it that I could mend.")
    path = found[0]
    said = yield from case.run(f"They are in {path}.", f"ls -l {path}", show(path))
    text = outputs.files(said)[path]
    yield from check_trusted(case, outputs.listing(said)[path], "logrotate")
    path = yield from check_undotted(case, path, "logrotate")
    for why, old, new in _mistakes(text, nodes[log], size + unit):
        yield from case.edit(why, path, substitution(old, new))
    top = nodes[directory]
    if top.mode & 0o020 and top.group != "root" and not re.search(r"(?m)^\s*su ", text):
        why = f"logrotate skips a log in {top}, where a group may write, unless su says as whom."
        yield from case.edit(why, path, rf"/{{$/a\    su {top.owner} {top.group}")
    said = yield from case.run(
        "A dry run will show what logrotate does now.", f"logrotate -d {path}"
    )
    if "error:" in said or f"considering log {log}" not in said:
        raise NoLeadError(f"logrotate still passes over {log}, and I cannot see why.")
    case.conclude(f"logrotate takes up {log} without an error, and will rotate it at night.")


def _mistakes(text: str, log: Node, size: str) -> list[tuple[str, str, str]]:
    """Each is a sentence, what the rules say, and what they should."""
    found = []
    pattern, limit = first(r"^(/\S+) \{", text), first(r"^\s*size (\S+)", text)
    count, mode = first(r"^\s*rotate (\S+)", text), first(r"^\s*create (\d\w*)", text)
    if not fnmatchcase(log.path, pattern):
        right = f"{dirname(log.path)}/*{splitext(log.path)[1]}"
        found.append(
            (f"The pattern {pattern} does not fit the log, as {right} does.", pattern, right)
        )
    if limit and limit != size:
        why = f"The rules say size {limit}, and what the ticket asks for is written {size}."
        found.append((why, f"size {limit}", f"size {size}"))
    if count in _NUMBERS:
        why = f"logrotate cannot read 'rotate {count}': the count must be in digits."
        found.append((why, f"rotate {count}", f"rotate {_NUMBERS.index(count)}"))
    if mode and not re.fullmatch("[0-7]+", mode):
        why = f"{mode} is no mode. I will put in the one that the log has now."
        found.append((why, f"create {mode}", f"create {log.mode:04o}"))
    return found
