"""su and runuser."""

import errno
from collections.abc import Mapping

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.formats.acl import EXECUTE, Credentials
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.accounts import login
from linuxops_env.host.sim.programs.accounts.passwd import TOKEN_ERROR, change_password

_SHARED = (
    "c|command|session-command= f|fast g|group= G|supp-group= l|login m|p|preserve-environment "
    "s|shell= w|whitelist-environment= P|pty"
)
_SU = Options(_SHARED, complete=True)
_RUNUSER = Options(f"{_SHARED} u|user=", complete=True)


@command("/usr/bin/su", mode=0o4755)
def su(process: Process) -> int | Routine:
    return _switch_user(process, _SU.parse(process))


@command("/usr/sbin/runuser")
def runuser(process: Process) -> int | Routine:
    options = _RUNUSER.parse(process)
    if process.caller.uid:
        process.die("may not be used by non-root users")
    if "u" not in options:
        return _switch_user(process, options)
    if any(key in options for key in "cfls") or options.operands[:1] == ["-"]:
        process.die(
            "options --{shell,fast,command,session-command,login} and --user are mutually exclusive"
        )
    if not options.operands:
        process.die("no command was specified")
    user = _target(process, options.get("u") or "")
    env = dict(process.env) if "m" in options else {**process.env, **_identity(user)}
    cred = _credentials(process, options, user)
    with process.reporting(f"failed to execute {options.operands[0]}"):
        return login.Pam(process).start_session(user, options.operands, cred, env)


def _target(process: Process, name: str) -> User:
    user = process.machine.accounts.user_by_name.get(name)
    if user is None:
        fields = "the user entry does not contain all the required fields"
        process.die(f"user {name} does not exist or {fields}")
    return user


def _identity(user: User) -> dict[str, str]:
    names = {"USER": user.name, "LOGNAME": user.name} if user.uid else {}
    return {"HOME": user.home, **names}


def _credentials(process: Process, options: Parsed, user: User) -> Credentials:
    accounts, names = process.machine.accounts, [*options.all("g")[-1:], *options.all("G")]
    if not names:
        return accounts.credentials(user)
    if process.caller.uid:
        process.die("only root can specify alternative groups")
    for name in names:
        if name not in accounts.group_by_name:
            process.die(f"group {name} does not exist")
    gids = [accounts.group_by_name[name].gid for name in names]
    return Credentials(user.uid, gids[0], frozenset(gids))


def _admit(pam: login.Pam, user: User) -> None:
    process, failure = pam.process, None
    if process.caller.uid and not pam.authenticate(user):
        failure = "Authentication failure"
    elif problem := pam.check_account(user):
        if problem.endswith("."):
            process.eprint(problem)
        if not problem.startswith(login.CHANGE_REQUIRED):
            failure = "Authentication failure" if problem == login.ACCOUNT_EXPIRED else problem
        elif not change_password(pam, user, ask_old=True):
            failure = TOKEN_ERROR
    attempt = f"(to {user.name}) {pam.machine.accounts.user_name(process.caller.uid)} on none"
    pam.log(f"FAILED SU {attempt}" if failure else attempt, login.NOTICE, login.AUTH)
    if failure:
        process.die(failure)
    if process.cred.uid:
        process.die("cannot set groups: Operation not permitted")


def _shell(process: Process, options: Parsed, user: User) -> str:
    own = login.shell_of(user)
    chosen = options.get("s") or (process.env.get("SHELL") if "m" in options else None) or own
    if chosen != own and process.caller.uid and not login.is_listed_shell(process.machine, own):
        process.warn(f"using restricted shell {own}")
        return own
    return chosen


def _environment(
    process: Process, options: Parsed, user: User, shell: str, fresh: bool
) -> Mapping[str, str]:
    machine = process.machine
    mail = {"MAIL": f"/var/mail/{user.name}"} if process.name == "su" else {}
    if fresh:
        names = ["TERM", *",".join(options.all("w")).split(",")]
        kept = {name: process.env[name] for name in names if name in process.env}
        return {**kept, **login.login_environment(machine, user), "SHELL": shell, **mail}
    identity = {} if "m" in options else {**_identity(user), "SHELL": shell}
    system = login.system_environment(machine) if process.name == "su" else {}
    return {**process.env, **identity, **system, **mail}


def entry_problem(process: Process, cred: Credentials, directory: str) -> str | None:
    """Why someone could not change to a directory."""
    files = process.files.like(cred, process.cwd)
    try:
        if not files.stat(directory).is_dir:
            raise fail(errno.ENOTDIR)
        if not files.access(directory, EXECUTE):
            raise fail(errno.EACCES)
    except OSError as error:
        return error.strerror
    return None


def _switch_user(process: Process, options: Parsed) -> int | Routine:
    if "P" in options:
        process.unsupported("option --pty")
    dash = options.operands[:1] == ["-"]
    name, *arguments = options.operands[dash:] or ["root"]
    fresh = dash or "l" in options
    if fresh and "m" in options:
        process.warn("ignoring --preserve-environment, it's mutually exclusive with --login")
    user = _target(process, name)
    cred = _credentials(process, options, user)
    pam = login.Pam(process, f"{process.name}-l" if fresh else "")
    if process.name == "su":
        _admit(pam, user)
    shell, cwd = _shell(process, options, user), None
    if fresh and (problem := entry_problem(process, cred, user.home)):
        process.warn(f"warning: cannot change directory to {user.home}: {problem}")
    elif fresh:
        cwd = process.files.absolute(user.home)
    flags = ["-l"] * fresh + ["-f"] * ("f" in options)
    flags += ["-c", options.get("c") or ""] if "c" in options else []
    env = _environment(process, options, user, shell, fresh)
    try:
        # The shell is not looked for in PATH.
        program = shell if "/" in shell else f"./{shell}"
        return pam.start_session(user, [program, *flags, *arguments], cred, env, cwd)
    except OSError as error:
        process.warn(f"failed to execute {shell}: {error.strerror}")
        return 127 if error.errno == errno.ENOENT else 126
