"""groupadd, groupmod, groupdel and gpasswd."""

from linuxops_env.host.formats.accounts import Group
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.accounts import database as db

_GROUPADD = db.ShadowOptions(
    "f|force g|gid= K|key= o|non-unique p|password= r|system U|users=",
    "[options] GROUP",
    unmodelled="R= P=",
)
_GROUPMOD = db.ShadowOptions(
    "a|append g|gid= n|new-name= o|non-unique U|users=",
    "[options] GROUP",
    unmodelled="R= P= p|password=",
)
_GROUPDEL = db.ShadowOptions("f|force", "[options] GROUP", unmodelled="R= P=")
_GPASSWD = db.ShadowOptions(
    "a|add= d|delete= M|members= A|administrators= r|remove-password R|restrict",
    "[option] GROUP",
    unmodelled="Q=",
)


def _require_group(process: Process, name: str) -> Group:
    group = process.machine.accounts.group_by_name.get(name)
    if group is None:
        process.die(f"group '{name}' does not exist", db.NOT_FOUND)
    return group


def _check_new_name(process: Process, name: str, complaint: str) -> None:
    if not db.is_valid_name(name):
        process.die(complaint, db.BAD_ARGUMENT)
    if name in process.machine.accounts.group_by_name:
        process.die(f"group '{name}' already exists", db.NAME_IN_USE)


def _members(process: Process, options: Parsed) -> list[str]:
    names = db.names_in(options.get("U") or "")
    for name in (name for name in names if name not in process.machine.accounts.user_by_name):
        process.die(f"Invalid member username {name}", db.GROUP_FAILED)
    return names


@command("/usr/sbin/groupadd")
def groupadd(process: Process) -> None:
    options, accounts = _GROUPADD.parse(process), process.machine.accounts
    name = _GROUPADD.one_operand(process, options)
    gid = db.id_value(process, options.get("g") or "", "group") if "g" in options else None
    if "f" in options and name in accounts.group_by_name:
        return
    _check_new_name(process, name, f"'{name}' is not a valid group name")
    taken = gid in accounts.group_by_id and "o" not in options
    if taken and "f" not in options:
        process.die(f"GID '{gid}' already exists", db.ID_IN_USE)
    if gid is None or taken:
        gid = db.Limits(process, options.all("K")).free_id("GID", system="r" in options)
    database = db.Database(process, "group", db.GROUP_FAILED)
    database.add_group(name, gid, db.field_value(process, options.get("p") or "!", "field"))
    database.note(f"new group: name={name}, GID={gid}")
    for member in _members(process, options):
        database.set_membership(member, {name: True})
    database.commit()


@command("/usr/sbin/groupmod")
def groupmod(process: Process) -> None:
    options = _GROUPMOD.parse(process)
    group = _require_group(process, _GROUPMOD.one_operand(process, options))
    name, gid = (
        options.get("n") or group.name,
        db.id_value(process, options.get("g") or str(group.gid), "group"),
    )
    if gid != group.gid and gid in process.machine.accounts.group_by_id and "o" not in options:
        process.die(f"GID '{gid}' already exists", db.ID_IN_USE)
    if name != group.name:
        _check_new_name(process, name, f"invalid group name '{name}'")
    database = db.Database(process, "group", db.GROUP_FAILED)
    kept = group.members if "a" in options or "U" not in options else ()
    members = ",".join(dict.fromkeys([*kept, *_members(process, options)]))
    shadow = database["gshadow"].find(group.name)
    if name != group.name:
        database.remove_group(group.name)
    database["group"].put([name, group.password, str(gid), members])
    if shadow is not None:
        database["gshadow"].put([name, *shadow[1:]])
    for row in database["passwd"].entries():
        if row[db.PRIMARY_GID] == str(group.gid):
            row[db.PRIMARY_GID] = str(gid)
    database.note(f"group changed in /etc/group (group {group.name}/{group.gid})")
    database.commit()


@command("/usr/sbin/groupdel")
def groupdel(process: Process) -> None:
    options = _GROUPDEL.parse(process)
    group = _require_group(process, _GROUPDEL.one_operand(process, options))
    for user in process.machine.accounts.users:
        if user.gid == group.gid and "f" not in options:
            process.die(f"cannot remove the primary group of user '{user.name}'", db.BUSY)
    database = db.Database(process, "group", db.GROUP_FAILED)
    database.remove_group(group.name)
    database.note(f"group '{group.name}' removed")
    database.commit()


@command("/usr/bin/gpasswd", mode=0o4755)
def gpasswd(process: Process) -> None:
    options, accounts = _GPASSWD.parse(process), process.machine.accounts
    for key, value in options.given:
        for user in [value] if key == "a" else db.names_in(value) if key in "MA" else []:
            db.require_user(process, user, db.BAD_ARGUMENT)
    name, database = _GPASSWD.one_operand(process, options), db.Database(process, "group")
    row, shadow = (
        database["group"].find(name),
        database["gshadow"].find(name) or [name, "!", "", ""],
    )
    if row is None:
        process.die(f"group '{name}' does not exist in /etc/group", db.BAD_ARGUMENT)
    caller, members = accounts.user_name(process.caller.uid), db.names_in(row[db.MEMBERS])
    if process.caller.uid and (
        options.last_of("M", "A") or caller not in db.names_in(shadow[db.ADMINS])
    ):
        process.die("Permission denied.")
    if not options.given:
        process.unsupported("setting a group's password")
    for key, value in options.given:
        if key == "a":
            process.print(f"Adding user {value} to group {name}")
            members = [*dict.fromkeys([*members, value])]
            database.note(f"user {value} added by {caller} to group {name}")
        elif key == "d":
            process.print(f"Removing user {value} from group {name}")
            if value not in members:
                process.die(f"user '{value}' is not a member of '{name}'", db.BAD_ARGUMENT)
            members.remove(value)
            database.note(f"user {value} removed by {caller} from group {name}")
        elif key == "M":
            members = db.names_in(value)
            database.note(f"members of group {name} set by {caller} to {value}")
        else:
            shadow[db.ADMINS if key == "A" else db.PASSWORD] = "!" if key == "R" else value
    row[db.MEMBERS] = shadow[db.MEMBERS] = ",".join(members)
    database["gshadow"].put(shadow)
    database.commit()
