"""useradd."""

from collections.abc import Mapping
from typing import Final

from linuxops_env.host.formats.accounts import Shadow, User, parse_id
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.accounts import database as db
from linuxops_env.host.sim.programs.accounts.login import read_settings, today

_USERADD = db.ShadowOptions(
    "badname b|base-dir= c|comment= d|home-dir|home= D|defaults e|expiredate= f|inactive= "
    "F|add-subids-for-system g|gid= G|groups= k|skel= K|key= l|no-log-init m|create-home "
    "M|no-create-home N|no-user-group o|non-unique p|password= r|system s|shell= u|uid= "
    "U|user-group",
    "[options] LOGIN\n       useradd -D\n       useradd -D [options]",
    unmodelled="R= P= Z|selinux-user= btrfs-subvolume-home",
)
_DEFAULTS_PATH: Final = "/etc/default/useradd"
_DEFAULTS: Final = {
    "GROUP": "100",
    "HOME": "/home",
    "INACTIVE": "-1",
    "EXPIRE": "",
    "SHELL": "/bin/bash",
    "SKEL": "/etc/skel",
    "CREATE_MAIL_SPOOL": "no",
    "LOG_INIT": "yes",
}
_OVERRIDES: Final = {"g": "GROUP", "b": "HOME", "f": "INACTIVE", "e": "EXPIRE", "s": "SHELL"}


@command("/usr/sbin/useradd")
def useradd(process: Process) -> None:
    options = _USERADD.parse(process)
    _USERADD.require_with(process, options, "ou km")
    for one, other in (("U", "g"), ("U", "N"), ("m", "M")):
        if one in options and other in options:
            _USERADD.usage_error(process, f"options -{one} and -{other} conflict")
    settings = _settings(process, options)
    if "D" in options:
        return _defaults(process, options, settings)
    name, limits = _USERADD.one_operand(process, options), db.Limits(process, options.all("K"))
    joined = db.require_groups(process, db.names_in(options.get("G") or ""))
    own_group = "U" in options or not (
        "g" in options or "N" in options or limits.values.get("USERGROUPS_ENAB") != "yes"
    )
    user = _new_user(process, options, name, settings, limits, own_group)
    database = db.Database(process)
    if own_group:
        database.add_group(name, user.gid)
        database.note(f"new group: name={name}, GID={user.gid}")
    database["passwd"].rows.append([str(field) for field in user])
    database.change_shadow(_new_shadow(process, options, name, settings, limits))
    database.note(
        f"new user: name={name}, UID={user.uid}, GID={user.gid}, home={user.home}, "
        f"shell={user.shell}, from=none"
    )
    database.set_membership(name, {group.name: True for group in joined})
    ordinary = "r" not in options and user.uid in limits.id_range("UID", system=False)
    if ordinary or "F" in options:
        _add_subordinate_ids(database, name, limits)
    database.commit()
    by_default = limits.values.get("CREATE_HOME") == "yes" and "r" not in options
    if "m" in options or (by_default and "M" not in options):
        mode = limits.number("HOME_MODE", 0o777 & ~limits.number("UMASK", 0o022))
        _create_home(process, user, mode, options.get("k") or settings["SKEL"])
    if settings["CREATE_MAIL_SPOOL"] == "yes" and "r" not in options:
        process.files.open(f"/var/mail/{name}")
        process.files.chown(f"/var/mail/{name}", user.uid, process.machine.accounts.gid("mail"))
        process.files.chmod(f"/var/mail/{name}", 0o660)
    return None


def _settings(process: Process, options: Parsed) -> dict[str, str]:
    settings = {**_DEFAULTS, **read_settings(process.machine, _DEFAULTS_PATH)}
    settings |= {_OVERRIDES[key]: value for key, value in options.given if key in _OVERRIDES}
    if "g" in options:
        settings["GROUP"] = str(db.require_groups(process, [settings["GROUP"]])[0].gid)
    if "s" in options:
        db.shell_value(process, settings["SHELL"])
    for key, what in (("b", "base directory"), ("d", "home directory")):
        for path in options.all(key):
            if not db.field_value(process, path, what).startswith("/"):
                process.die(f"invalid {what} '{path}'", db.BAD_ARGUMENT)
    if db.parse_days(settings["INACTIVE"]) is None:
        process.die(f"invalid numeric argument '{settings['INACTIVE']}'", db.BAD_ARGUMENT)
    if db.parse_day(process, settings["EXPIRE"]) is None:
        process.die(f"invalid date '{settings['EXPIRE']}'", db.BAD_ARGUMENT)
    return settings


def _defaults(process: Process, options: Parsed, settings: Mapping[str, str]) -> None:
    if options.operands or any(key not in (*_OVERRIDES, "D") for key, _ in options.given):
        _USERADD.usage_error(process, "")
    lines = {name: f"{name}={settings[name]}" for name in _DEFAULTS}
    if len(options.given) == 1:
        return process.print("\n".join(lines.values()))
    files = process.files
    old = text_lines(files.read(_DEFAULTS_PATH)) if files.find(_DEFAULTS_PATH) else []
    kept = [lines.pop(line.partition("=")[0], line) for line in old]
    with process.reporting("cannot open new defaults file"):
        return files.write(_DEFAULTS_PATH, "\n".join([*kept, *lines.values(), ""]))


def _new_user(
    process: Process,
    options: Parsed,
    name: str,
    settings: Mapping[str, str],
    limits: db.Limits,
    own_group: bool,
) -> User:
    accounts, system = process.machine.accounts, "r" in options
    comment = db.field_value(process, options.get("c") or "", "comment")
    uid = db.id_value(process, options.get("u") or "", "user") if "u" in options else None
    if not db.is_valid_name(name) and ("badname" not in options or ":" in name or "\n" in name):
        process.die(f"invalid user name '{name}': use --badname to ignore", db.BAD_ARGUMENT)
    if name in accounts.user_by_name:
        process.die(f"user '{name}' already exists", db.NAME_IN_USE)
    if own_group and name in accounts.group_by_name:
        hint = "if you want to add this user to that group, use -g."
        process.die(f"group {name} exists - {hint}", db.NAME_IN_USE)
    usual = limits.id_range("UID", system=system)
    if uid is None:
        uid = limits.free_id("UID", system=system)
    elif uid in accounts.user_by_id and "o" not in options:
        process.die(f"UID {uid} is not unique", db.ID_IN_USE)
    elif system and uid >= usual.stop:
        process.eprint(
            f"useradd warning: {name}'s uid {uid} is greater than SYS_UID_MAX {usual.stop - 1}"
        )
    elif not system and uid not in usual:
        process.eprint(
            f"useradd warning: {name}'s uid {uid} outside of the UID_MIN {usual.start} and "
            f"UID_MAX {usual.stop - 1} range."
        )
    if own_group:
        gid = limits.free_id("GID", system=system, preferred=uid)
    else:
        chosen = accounts.gid(settings["GROUP"])
        gid = 100 if chosen is None else chosen
    home = options.get("d") or f"{settings['HOME']}/{name}"
    return User(name, "x", uid, gid, comment, home, settings["SHELL"])


def _new_shadow(
    process: Process, options: Parsed, name: str, settings: Mapping[str, str], limits: db.Limits
) -> Shadow:
    password = db.field_value(process, ["!", *options.all("p")][-1], "field")
    entry = Shadow(name, password, today(process.machine))
    if "r" in options:
        return entry
    inactive, expires = (
        db.parse_days(settings["INACTIVE"]),
        db.parse_day(process, settings["EXPIRE"]),
    )
    return entry._replace(
        minimum=limits.number("PASS_MIN_DAYS", -1),
        maximum=limits.number("PASS_MAX_DAYS", -1),
        warning=limits.number("PASS_WARN_AGE", -1),
        inactive=-1 if inactive is None else inactive,
        expires=-1 if expires is None else expires,
    )


def _add_subordinate_ids(database: db.Database, name: str, limits: db.Limits) -> None:
    for kind in ("UID", "GID"):
        table, start = database[f"sub{kind.lower()}"], limits.number(f"SUB_{kind}_MIN", 100_000)
        count = limits.number(f"SUB_{kind}_COUNT", 65536)
        taken = sorted((parse_id(row[1]) or 0, parse_id(row[2]) or 0) for row in table.entries())
        for first, length in taken:
            if first < start + count:
                start = max(start, first + length)
        if count:
            table.put([name, str(start), str(count)])


def _create_home(process: Process, user: User, mode: int, skeleton: str) -> None:
    if process.files.find(user.home):
        process.warn(f"warning: the home directory {user.home} already exists.")
        process.warn("Not copying any file from skel directory into it.")
        return
    try:
        make_home(process, user, mode, skeleton)
    except OSError:
        process.die(f"cannot create directory {user.home}", db.HOME_FAILED)


def make_home(process: Process, user: User, mode: int, skeleton: str | None) -> None:
    files = process.files.like(process.cred, process.cwd)
    files.makedirs(user.home)
    files.chown(user.home, user.uid, user.gid)
    files.chmod(user.home, mode & 0o7777)
    if skeleton and files.is_dir(skeleton):
        copy_tree(files, skeleton, user.home, user)


def copy_tree(files: Files, source: str, target: str, owner: User | None = None) -> None:
    """Copy what a directory holds into another, with modes and times."""
    source = files.realpath(source)
    for path, inode in list(files.tree(source))[1:]:
        copy = f"{target}/{path.removeprefix(source)}"
        if inode.is_link:
            files.symlink(inode.target, copy)
        elif inode.is_dir:
            files.mkdir(copy)
        elif inode.is_file:
            files.copy_content(path, files.open(copy))
        else:
            files.mknod(copy, inode.mode, inode.rdev)
        files.chown(copy, (owner or inode).uid, (owner or inode).gid, follow=False)
        if not inode.is_link:
            files.chmod(copy, inode.permissions)
            files.utime(copy, inode.atime, inode.mtime)
