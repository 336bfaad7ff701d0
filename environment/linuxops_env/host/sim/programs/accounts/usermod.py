"""usermod and userdel."""

from contextlib import suppress

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.accounts import database as db
from linuxops_env.host.sim.programs.accounts.login import today
from linuxops_env.host.sim.programs.accounts.useradd import copy_tree
from linuxops_env.host.sim.systemd.spawning import remove_tree

_USERMOD = db.ShadowOptions(
    "a|append b|badname c|comment= d|home= e|expiredate= f|inactive= g|gid= G|groups= l|login= "
    "L|lock m|move-home o|non-unique p|password= r|remove s|shell= u|uid= U|unlock",
    "[options] LOGIN",
    unmodelled="R= P= v|add-subuids= V|del-subuids= w|add-subgids= W|del-subgids= Z|selinux-user=",
)
_USERDEL = db.ShadowOptions(
    "f|force r|remove", "[options] LOGIN", unmodelled="R= P= Z|selinux-user"
)


def _is_busy(process: Process, user: User) -> bool:
    record = next((r for r in process.machine.processes if r.cred.uid == user.uid), None)
    if record is not None:
        process.warn(f"user {user.name} is currently used by process {record.pid}")
    return record is not None


def _changed_user(process: Process, options: Parsed, user: User) -> User:
    accounts, given = process.machine.accounts, dict(options.given)
    name, home = (
        given.get("l", user.name),
        db.field_value(process, given.get("d", user.home), "field"),
    )
    uid = db.id_value(process, given["u"], "user") if "u" in given else user.uid
    if name != user.name and not db.is_valid_name(name):
        process.die(f"invalid user name '{name}': use --badname to ignore", db.BAD_ARGUMENT)
    if name != user.name and name in accounts.user_by_name:
        process.die(f"user '{name}' already exists", db.NAME_IN_USE)
    if uid != user.uid and uid in accounts.user_by_id and "o" not in given:
        process.die(f"UID '{uid}' already exists", db.ID_IN_USE)
    if "d" in given and not home.startswith("/"):
        process.die("homedir must be an absolute path", db.BAD_ARGUMENT)
    return user._replace(
        name=name,
        uid=uid,
        gid=db.require_groups(process, [given["g"]])[0].gid if "g" in given else user.gid,
        gecos=db.field_value(process, given.get("c", user.gecos), "field"),
        home=home,
        shell=db.shell_value(process, given["s"]) if "s" in given else user.shell,
    )


def _change_shadow(database: db.Database, options: Parsed, old: str, new: str) -> None:
    process, before = database.process, database.shadow_of(old)
    entry = before._replace(name=new)
    if "p" in options:
        password = db.field_value(process, options.get("p") or "", "field")
        entry = entry._replace(password=password, changed=today(process.machine))
    if "L" in options and not entry.password.startswith("!"):
        entry = entry._replace(password=f"!{entry.password}")
        database.note(f"lock user '{new}' password")
    if "U" in options and entry.password == "!":
        process.warn("unlocking the user's password would result in a passwordless account.")
        process.eprint("You should set a password with usermod -p to unlock this user's password.")
    elif "U" in options and entry.password.startswith("!"):
        entry = entry._replace(password=entry.password[1:])
        database.note(f"unlock user '{new}' password")
    if (text := options.get("e")) is not None:
        if (day := db.parse_day(process, text)) is None:
            process.die(f"invalid date '{text}'", db.BAD_ARGUMENT)
        entry = entry._replace(expires=day)
    if (text := options.get("f")) is not None:
        if (days := db.parse_days(text)) is None:
            process.die(f"invalid numeric argument '{text}'", db.BAD_ARGUMENT)
        entry = entry._replace(inactive=days)
    if entry != before:
        if new != old:
            database["shadow"].remove(old)
        database.change_shadow(entry)


@command("/usr/sbin/usermod")
def usermod(process: Process) -> int:
    options = _USERMOD.parse(process)
    listed = {
        group.name for group in db.require_groups(process, db.names_in(options.get("G") or ""))
    }
    user = db.require_user(process, _USERMOD.one_operand(process, options))
    changed = _changed_user(process, options, user)
    if not options.given:
        _USERMOD.usage_error(process, "no options")
    _USERMOD.require_with(process, options, "aG rG ou md")
    if sum(key in options for key in "LpU") > 1:
        _USERMOD.usage_error(process, "the -L, -p, and -U flags are exclusive")
    if changed == user and all(key in "lugcdsom" for key, _ in options.given):
        process.print("usermod: no changes")
        return 0
    moves = (changed.name, changed.uid, changed.home) != (user.name, user.uid, user.home)
    if moves and _is_busy(process, user):
        return db.BUSY
    database = db.Database(process)
    if changed.name != user.name:
        database["passwd"].remove(user.name)
        _rename_member(database, user.name, changed.name)
    database["passwd"].put([str(field) for field in changed])
    for what, old, new in zip(
        ("name", "", "UID", "GID", "", "home", "shell"), user, changed, strict=True
    ):
        if what and old != new:
            database.note(f"change user '{user.name}' {what} from '{old}' to '{new}'")
    _change_shadow(database, options, user.name, changed.name)
    if "G" in options:
        others = () if options.last_of("a", "r") else process.machine.accounts.group_by_name
        wanted = dict.fromkeys(others, False) | dict.fromkeys(listed, "r" not in options)
        database.set_membership(changed.name, wanted)
    database.commit()
    _follow_with_home(process, user, changed, move="m" in options)
    return 0


def _rename_member(database: db.Database, old: str, new: str) -> None:
    for table, columns in (("group", [db.MEMBERS]), ("gshadow", [db.ADMINS, db.MEMBERS])):
        for row in database[table].entries():
            for column in (column for column in columns if old in db.names_in(row[column])):
                row[column] = ",".join([*(n for n in db.names_in(row[column]) if n != old), new])


def _follow_with_home(process: Process, old: User, new: User, *, move: bool) -> None:
    files = process.files
    if move and new.home != old.home and files.is_dir(old.home):
        if files.find(new.home):
            process.die(f"directory {new.home} exists", db.HOME_FAILED)
        with process.reporting(f"cannot rename directory {old.home} to {new.home}", db.HOME_FAILED):
            if files.stat(old.home).dev == files.stat(new.home.rpartition("/")[0] or "/").dev:
                files.rename(old.home, new.home)
            else:
                top = files.stat(old.home)
                files.mkdir(new.home, top.permissions)
                files.chown(new.home, top.uid, top.gid)
                copy_tree(files, old.home, new.home)
                remove_tree(files, old.home)
    home = files.find(new.home)
    if (old.uid, old.gid) != (new.uid, new.gid) and home and home.uid in (old.uid, new.uid):
        for path, inode in list(files.tree(new.home)):
            uid, gid = (
                new.uid if inode.uid == old.uid else None,
                new.gid if inode.gid == old.gid else None,
            )
            files.chown(path, uid, gid, follow=False)


@command("/usr/sbin/userdel")
def userdel(process: Process) -> int:
    options, accounts = _USERDEL.parse(process), process.machine.accounts
    user = db.require_user(process, _USERDEL.one_operand(process, options))
    if _is_busy(process, user) and "f" not in options:
        return db.BUSY
    database, name = db.Database(process), user.name
    for table in ("passwd", "shadow", "subuid", "subgid"):
        database[table].remove(name)
    database.note(f"delete user '{name}'")
    database.set_membership(name, dict.fromkeys(accounts.group_by_name, False))
    for row in database["gshadow"].entries():
        row[db.ADMINS] = ",".join(admin for admin in db.names_in(row[db.ADMINS]) if admin != name)
    if (group := accounts.group_by_name.get(name)) is not None:
        if group.gid != user.gid:
            process.warn(
                f"group {name} not removed because it is not the primary group of user {name}."
            )
        elif {*group.members} - {name}:
            process.warn(f"group {name} not removed because it has other members.")
        elif "f" not in options and any(u.gid == group.gid and u != user for u in accounts.users):
            process.warn(f"group {name} is the primary group of another user and is not removed.")
        else:
            database.remove_group(name)
            database.note(f"removed group '{name}' owned by '{name}'")
    database.commit()
    return _remove_home(process, user, force="f" in options) if "r" in options else 0


def _remove_home(process: Process, user: User, *, force: bool) -> int:
    files, spool = process.files, f"/var/mail/{user.name}"
    if files.find(spool) is None:
        process.warn(f"{user.name} mail spool ({spool}) not found")
    with suppress(OSError):
        files.unlink(spool)
    home = files.find(user.home)
    if home is None:
        process.warn(f"{user.name} home directory ({user.home}) not found")
    elif home.uid != user.uid and not force:
        process.warn(f"{user.home} not owned by {user.name}, not removing")
        return db.HOME_FAILED
    else:
        remove_tree(files, user.home)
    return 0
