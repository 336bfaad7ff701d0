"""Setting passwords: passwd and chpasswd."""

from typing import Final

from linuxops_env.host.formats.accounts import Shadow, User
from linuxops_env.host.sim.kernel.accounts import read_shadow
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.accounts import database as db
from linuxops_env.host.sim.programs.accounts import hashes
from linuxops_env.host.sim.programs.accounts.login import (
    NOTICE,
    Pam,
    ask,
    password_is_right,
    stored_hash,
    today,
)

_PASSWD = db.ShadowOptions(
    "a|all d|delete e|expire i|inactive= l|lock n|mindays= q|quiet S|status u|unlock "
    "w|warndays= x|maxdays=",
    "[options] [LOGIN]",
    status=6,
    unmodelled="R= k|keep-tokens r|repository=",
)
_CHPASSWD = db.ShadowOptions(
    "c|crypt-method= e|encrypted", "[options]", unmodelled="R= m|md5 s|sha-rounds="
)
_PERIODS: Final = {"n": "minimum", "x": "maximum", "w": "warning", "i": "inactive"}
TOKEN_ERROR: Final = "Authentication token manipulation error"
_TRIES: Final = 3
_SHORTEST: Final = 6


def _store(database: db.Database, user: User, stored: str) -> None:
    row = database["passwd"].find(user.name)
    if row and user.password != "x":
        row[db.PASSWORD] = stored
    else:
        entry = database.shadow_of(user.name)
        database.change_shadow(
            entry._replace(password=stored, changed=today(database.process.machine))
        )


def _set_password(pam: Pam, user: User, password: str) -> None:
    pam.require_stock("password")
    database = db.Database(pam.process)
    _store(database, user, hashes.new_hash(pam.machine, password))
    database.commit()
    pam.log_unix("chauthtok", f"password changed for {user.name}", NOTICE)


def _objection(old: str | None, new: str) -> str | None:
    """`old` is None when root is choosing, who may choose anything but nothing."""
    if not new:
        return "No password has been supplied."
    if old is None:
        return None
    if new == old:
        return "The password has not been changed."
    return "You must choose a longer password." if len(new) < _SHORTEST else None


def change_password(pam: Pam, user: User, *, ask_old: bool) -> bool:
    """pam_unix's dialogue, on standard input."""
    process, old = pam.process, None
    if ask_old and stored_hash(pam.machine, user):
        process.print(f"Changing password for {user.name}.")
        old = ask(process, "Current password: ")
        if old is None or not password_is_right(pam.machine, user, old):
            return False
        entry = read_shadow(pam.machine.files).get(user.name)
        if entry and entry.changed > 0 and today(pam.machine) - entry.changed < entry.minimum:
            process.eprint("You must wait longer to change your password.")
            return False
    for _ in range(_TRIES):
        new = ask(process, "New password: ")
        again = None if new is None else ask(process, "Retype new password: ")
        if new is None or new != again:
            aborted = "Password change has been aborted."
            process.eprint(aborted if again is None else "Sorry, passwords do not match.")
            return False
        objection = _objection(old, new)
        if objection is None:
            _set_password(pam, user, new)
            return True
        process.eprint(objection)
    return False


def _status_line(process: Process, user: User) -> str:
    stored, entry = stored_hash(process.machine, user), read_shadow(process.files).get(user.name)
    state = "NP" if not stored else "L" if stored[0] in "!*" else "P"
    if entry is None:
        return f"{user.name} {state}"
    periods = f"{entry.minimum} {entry.maximum} {entry.warning} {entry.inactive}"
    return f"{user.name} {state} {db.day_text(entry.changed)} {periods}"


def _edited(process: Process, options: Parsed, entry: Shadow) -> Shadow:
    fields = entry._asdict()
    for key, text in options.given:
        if key in _PERIODS:
            fields[_PERIODS[key]] = db.parse_days(text)
            if fields[_PERIODS[key]] is None:
                _PASSWD.usage_error(process, f"invalid numeric argument '{text}'")
    stored = "" if "d" in options else entry.password
    if "l" in options and not stored.startswith("!"):
        stored = f"!{stored}"
    if "u" in options and stored == "!":
        process.die(
            "unlocking the password would result in a passwordless account.\n"
            "You should set a password with usermod -p to unlock the password of this account.",
            3,
        )
    fields["password"] = stored.removeprefix("!") if "u" in options else stored
    return Shadow(**fields)._replace(changed=0 if "e" in options else entry.changed)


@command("/usr/bin/passwd", mode=0o4755)
def passwd(process: Process) -> None:
    options, accounts, uid = _PASSWD.parse(process), process.machine.accounts, process.caller.uid
    editing = any(key in options for key in ("d", "e", "l", "u", *_PERIODS))
    misused = "a" in options and ("S" not in options or bool(options.operands))
    if (
        misused
        or len(options.operands) > 1
        or (editing and ("S" in options or not options.operands))
    ):
        _PASSWD.usage_error(process, "")
    if uid and (editing or "a" in options):
        process.die("Permission denied.")
    user = db.require_user(process, (options.operands or [accounts.user_name(uid)])[0], 1)
    if uid not in (0, user.uid):
        process.die(f"You may not view or modify password information for {user.name}.")
    if "S" in options:
        for listed in accounts.users if "a" in options else [user]:
            process.print(_status_line(process, listed))
    elif editing:
        database = db.Database(process, "shadow", 5)
        database.change_shadow(_edited(process, options, database.shadow_of(user.name)))
        database.note(f"password for '{user.name}' changed by '{accounts.user_name(uid)}'")
        database.commit()
        if "q" not in options:
            process.print("passwd: password changed.")
    elif change_password(Pam(process), user, ask_old=uid != 0):
        process.warn("password updated successfully")
    else:
        process.warn(TOKEN_ERROR)
        process.die("password unchanged", 10)


@command("/usr/sbin/chpasswd")
def chpasswd(process: Process) -> int:
    options, method = _CHPASSWD.parse(process), None
    if "c" in options and "e" in options:
        _CHPASSWD.usage_error(process, "the -c, -e, and -m flags are exclusive")
    if "c" in options and (method := hashes.SCHEMES.get(options.get("c") or "")) is None:
        process.unsupported(f"the method {options.get('c')}")
    # Without PAM, the lines are applied together or not at all.
    batch = db.Database(process) if method or "e" in options else None
    pam, failed = Pam(process), False
    for number, line in enumerate(text_lines(process.read_stdin()), 1):
        process.machine.budget.spend(50)
        name, colon, password = line.partition(":")
        user = process.machine.accounts.user_by_name.get(name)
        if not colon:
            process.warn(f"line {number}: missing new password")
        elif batch and not user:
            process.warn(f"line {number}: user '{name}' does not exist")
        elif batch and user:
            stored = hashes.new_hash(process.machine, password, method) if method else password
            _store(batch, user, db.field_value(process, stored, "field"))
            continue
        elif user and password and process.cred.uid == 0:
            _set_password(pam, user, password)
            continue
        else:
            if user and not password:
                process.write(f"{_objection(None, password)}\n" * _TRIES, 2)
            process.warn(f"(user {name}) pam_chauthtok() failed, error:\n{TOKEN_ERROR}")
            process.warn(f"(line {number}, user {name}) password not changed")
        failed = True
    if batch and failed:
        process.die("error detected, changes ignored")
    if batch:
        batch.commit()
    return int(failed)
