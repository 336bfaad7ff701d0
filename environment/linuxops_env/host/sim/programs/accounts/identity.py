"""Who am I: id, whoami, groups, logname; and nologin."""

from collections.abc import Iterator

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.accounts.login import AUTH, Pam

_ID = Options("a Z|context g|group G|groups n|name r|real u|user z|zero", complete=True)
_PLAIN = Options("", complete=True)


def _subjects(process: Process, names: list[str]) -> Iterator[tuple[Credentials, list[int]] | None]:
    """Each named user's ids and ordered groups, or the caller's. None for an unknown name."""
    accounts, cred = process.machine.accounts, process.cred
    if not names:
        yield cred, list(dict.fromkeys([cred.gid, *sorted(cred.groups)]))
    for name in names:
        user, uid = accounts.user_by_name.get(name), parse_id(name)
        if user is None and uid is not None and process.name == "id":
            user = accounts.user_by_id.get(uid)
        if user is None:
            process.warn(f"‘{name}’: no such user")
            yield None
            continue
        process.machine.budget.spend(len(accounts.groups) >> 2)
        joined = [group.gid for group in accounts.groups if user.name in group.members]
        yield Credentials(user.uid, user.gid), list(dict.fromkeys([user.gid, *joined]))


def _names(process: Process, numbers: list[int], kind: str) -> tuple[list[str], bool]:
    """Names for ids, and whether all had one."""
    accounts = process.machine.accounts
    known = accounts.user_by_id if kind == "user" else accounts.group_by_id
    nameless = [number for number in numbers if number not in known]
    for number in nameless:
        process.warn(f"cannot find name for {kind} ID {number}")
    return [known[n].name if n in known else str(n) for n in numbers], not nameless


def _full_identity(process: Process, cred: Credentials, groups: list[int]) -> str:
    accounts = process.machine.accounts

    def group(gid: int) -> str:
        return f"{gid}({accounts.group_name(gid)})" if gid in accounts.group_by_id else str(gid)

    name = f"({accounts.user_name(cred.uid)})" if cred.uid in accounts.user_by_id else ""
    return f"uid={cred.uid}{name} gid={group(cred.gid)} groups={','.join(map(group, groups))}"


@command("/usr/bin/id")
def id_(process: Process) -> int:
    options, status = _ID.parse(process), 0
    only = [key for key in "ugG" if key in options]
    if "Z" in options:
        process.die("--context (-Z) works only on an SELinux-enabled kernel")
    if len(only) > 1:
        process.die('cannot print "only" of more than one choice')
    if not only and ("n" in options or "r" in options):
        process.die("cannot print only names or real IDs in default format")
    if not only and "z" in options:
        process.die("option --zero not permitted in default format")
    for subject in _subjects(process, options.operands):
        if subject is None:
            status = 1
        elif not only:
            process.print(_full_identity(process, *subject))
        else:
            cred, groups = subject
            numbers = {"u": [cred.uid], "g": [cred.gid], "G": groups}[only[0]]
            words = [str(number) for number in numbers]
            if "n" in options:
                words, named = _names(process, numbers, "user" if "u" in options else "group")
                status |= not named
            process.write("\0".join(words) + "\0" if "z" in options else " ".join(words) + "\n")
    return status


@command("/usr/bin/groups")
def groups(process: Process) -> int:
    names, status = _PLAIN.parse(process).operands, 0
    for index, subject in enumerate(_subjects(process, names)):
        words, named = _names(process, subject[1], "group") if subject else ([], False)
        status |= not named
        if subject:
            process.print((f"{names[index]} : " if names else "") + " ".join(words))
    return status


def _refuse_operands(process: Process) -> None:
    for operand in _PLAIN.parse(process).operands:
        _PLAIN.usage_error(process, f"extra operand ‘{operand}’")


@command("/usr/bin/whoami")
def whoami(process: Process) -> int:
    _refuse_operands(process)
    names, named = _names(process, [process.cred.uid], "user")
    if named:
        process.print(names[0])
    return int(not named)


@command("/usr/bin/logname")
def logname(process: Process) -> None:
    """The name comes from a terminal's login record, and nothing here has a terminal."""
    _refuse_operands(process)
    process.die("no login name")


@command("/usr/sbin/nologin")
def nologin(process: Process) -> int:
    Pam(process).log(f"Attempted login by UNKNOWN (UID: {process.cred.uid}) on UNKNOWN", 2, AUTH)
    process.print("This account is currently not available.")
    return 1
