"""What Debian's PAM stack and /etc/login.defs decide when someone logs in."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Final

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.accounts import read_shadow
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import DEFAULT_PATH
from linuxops_env.host.sim.kernel.routines import AfterChild, Routine, Wait
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.programs.accounts import hashes
from linuxops_env.host.sim.programs.accounts.limits_file import configured_limits
from linuxops_env.host.sim.programs.accounts.pam_stack import read_stack

AUTH: Final = 4
AUTHPRIV: Final = 10
ALERT, ERROR, NOTICE, INFO = 1, 3, 5, 6
SUDO_TIMESTAMPS: Final = "/run/sudo/ts"
ACCOUNT_EXPIRED: Final = "Your account has expired; please contact your system administrator."
CHANGE_REQUIRED: Final = "You are required to change your password immediately"
_MAX_SETTINGS_BYTES: Final = 2**15
_FAILURE_DELAY: Final = 2.0
# HUP, INT, QUIT, USR1, USR2, ALRM and TERM.
_RELAYED = frozenset({1, 2, 3, 10, 12, 14, 15})


def today(machine: Machine) -> int:
    return int(machine.clock.now // 86400)


@lru_cache(maxsize=32)
def _parse_settings(content: bytes, separator: str | None) -> Mapping[str, str]:
    lines = (line.strip().removeprefix("export ") for line in decode(content).split("\n"))
    pairs = (line.split(separator, 1) for line in lines if not line.startswith("#"))
    return {pair[0].strip(): pair[1].strip().strip("\"'") for pair in pairs if len(pair) == 2}


def read_settings(machine: Machine, path: str, separator: str | None = "=") -> Mapping[str, str]:
    """A file of names and values, or nothing if it is missing."""
    inode = machine.files.find(path)
    content = machine.settings_in(path, inode, _MAX_SETTINGS_BYTES) if inode else b""
    return _parse_settings(content, separator)


def login_defs(machine: Machine) -> Mapping[str, str]:
    return read_settings(machine, "/etc/login.defs", None)


def is_listed_shell(machine: Machine, shell: str) -> bool:
    listed = machine.files.find("/etc/shells")
    if listed is None:
        return shell == "/bin/sh"
    return shell in decode(machine.settings_in("/etc/shells", listed, _MAX_SETTINGS_BYTES)).split()


def shell_of(user: User) -> str:
    return user.shell or "/bin/sh"


def system_environment(machine: Machine) -> dict[str, str]:
    """What pam_env adds to every session."""
    if read_settings(machine, "/etc/security/pam_env.conf", None):
        machine.note_unsupported("pam_env: /etc/security/pam_env.conf (ignored)")
    return {
        **read_settings(machine, "/etc/environment"),
        **read_settings(machine, "/etc/default/locale"),
    }


def login_environment(machine: Machine, user: User) -> dict[str, str]:
    """The variables of a fresh login, before its shell reads any profile."""
    path = login_defs(machine).get("ENV_PATH" if user.uid else "ENV_SUPATH", DEFAULT_PATH)
    return {
        "SHELL": shell_of(user),
        "HOME": user.home,
        "USER": user.name,
        "LOGNAME": user.name,
        "PATH": path.removeprefix("PATH="),
        **system_environment(machine),
    }


def session_limits(machine: Machine, service: str, user: User) -> dict[str, tuple[int, int]] | None:
    """The limits that a session gets in place of its parent's. None if it keeps those."""
    if "pam_limits.so" not in read_stack(machine, service, "session").modules:
        return None
    return configured_limits(machine, user)


def note_edited_stack(machine: Machine, service: str, *stages: str) -> None:
    """For a daemon, which has nobody to refuse: it goes on as with Debian's own rules."""
    for stage in stages:
        if not read_stack(machine, service, stage).is_modelled:
            machine.note_unsupported(
                f"{service}: edited PAM {stage} rules (Debian's own were used)"
            )


def account_problem(machine: Machine, user: User) -> str | None:
    """Why pam_unix refuses this account whatever the credentials, in its words to the user.

    A locked password is not such a reason: keys, cron and root's su still work with one.
    """
    if user.password != "x":
        return None
    entry = read_shadow(machine.files).get(user.name)
    if entry is None:
        return "Authentication service cannot retrieve authentication info"
    if 0 <= entry.expires <= today(machine):
        return ACCOUNT_EXPIRED
    if entry.changed == 0:
        return f"{CHANGE_REQUIRED} (administrator enforced)."
    overdue = today(machine) - entry.changed - entry.maximum
    if entry.changed < 0 or entry.maximum < 0 or overdue <= 0:
        return None
    if 0 <= entry.inactive < overdue:
        return ACCOUNT_EXPIRED
    return f"{CHANGE_REQUIRED} (password expired)."


def problem_for_log(machine: Machine, user: User, problem: str) -> str:
    """What pam_unix logs for one of `account_problem`'s answers."""
    entry = read_shadow(machine.files).get(user.name)
    if entry is None:
        return f"could not obtain user info ({user.name})"
    if problem == ACCOUNT_EXPIRED:
        by_date = 0 <= entry.expires <= today(machine)
        cause = "account expired" if by_date else "failed to change password"
        return f"account {user.name} has expired ({cause})"
    cause = "password aged" if entry.changed else "root enforced"
    return f"expired password for user {user.name} ({cause})"


def stored_hash(machine: Machine, user: User) -> str:
    """Empty if the account has no password, and starting with `!` if the password is locked."""
    if user.password != "x":
        return user.password
    entry = read_shadow(machine.files).get(user.name)
    return entry.password if entry else "*"


def password_is_right(machine: Machine, user: User, password: str) -> bool:
    return hashes.matches(machine, password, stored_hash(machine, user))


def ask(process: Process, prompt: str, fd: int = 2) -> str | None:
    """Prompt and take one line of standard input, leaving the rest. None at its end."""
    process.write(prompt, fd)
    line = process.read_line()
    return decode(line.removesuffix(b"\n")) if line else None


class Pam:
    """One program's dealings with PAM, and its lines in the auth log."""

    def __init__(self, process: Process, service: str = "") -> None:
        self.process, self.machine = process, process.machine
        self.service = service or process.name

    def log(self, message: str, priority: int = INFO, facility: int = AUTHPRIV) -> None:
        self.machine.journal.log(
            self.process.name, message, pid=self.process.pid, priority=priority, facility=facility
        )

    def log_unix(self, stage: str, message: str, priority: int = INFO) -> None:
        self.log(f"pam_unix({self.service}:{stage}): {message}", priority)

    def require_stock(self, stage: str) -> None:
        if not read_stack(self.machine, self.service, stage).is_modelled:
            self.process.unsupported(f"edited {stage} rules in /etc/pam.d")

    def authenticate(self, user: User, prompt: str = "Password: ") -> bool | None:
        """Ask once for the user's password, if there is one. None if no answer came."""
        self.require_stock("auth")
        if not stored_hash(self.machine, user):
            return True
        answer = ask(self.process, prompt)
        if answer is None:
            self.log_unix("auth", f"auth could not identify password for [{user.name}]", 2)
            return None
        if password_is_right(self.machine, user, answer):
            return True
        uid = self.process.caller.uid
        self.log_unix(
            "auth",
            f"authentication failure; logname= uid={uid} euid={self.process.cred.uid} tty= "
            f"ruser={self.machine.accounts.user_name(uid)} rhost=  user={user.name}",
            NOTICE,
        )
        self.process.sleep(_FAILURE_DELAY)
        return False

    def check_account(self, user: User) -> str | None:
        self.require_stock("account")
        problem = account_problem(self.machine, user)
        if problem:
            self.log_unix("account", problem_for_log(self.machine, user, problem), NOTICE)
        return problem

    def start_session(
        self,
        user: User,
        argv: Sequence[str],
        cred: Credentials,
        env: Mapping[str, str],
        cwd: str | None = None,
        umask: int | None = None,
    ) -> "Session":
        """Run a command as the user. Raises OSError if it cannot be started."""
        process = self.process
        # sudo asks the auth rules only when it wants a password. su always does.
        for stage in ("auth", "account", "session")[self.service.startswith("sudo") :]:
            self.require_stock(stage)
        opened = f"{user.name}(uid={user.uid}) by (uid={process.caller.uid})"
        self.log_unix("session", f"session opened for user {opened}")
        if (limits := session_limits(self.machine, self.service, user)) is not None:
            process.change(limits=limits)
        try:
            child = process.spawn(argv, cred=cred, env=env, cwd=cwd, umask=umask)
        except OSError:
            self.end_session(user)
            raise
        process.change(caught=_RELAYED - process.record.ignored)
        return Session(child, self.service, user)

    def end_session(self, user: User) -> None:
        self.log_unix("session", f"session closed for user {user.name}")
        # With no terminal, sudo remembers a password only for the shell that gave it.
        if user.uid not in (0, self.process.caller.uid):
            with suppress(OSError):
                self.machine.files.unlink(f"{SUDO_TIMESTAMPS}/{user.name}")


class Session(AfterChild):
    """sudo, su or runuser, while its command runs. It passes on the signals that it gets."""

    def __init__(self, child: int, service: str, user: User) -> None:
        super().__init__(child)
        self.service, self.user = service, user

    def resume(self, process: Process) -> int | Wait | Routine:
        for signal in process.take_signals():
            process.table.signal(self.child, signal)
        return super().resume(process)

    def finish(self, process: Process, how: Exit) -> int:
        Pam(process, self.service).end_session(self.user)
        if how.signal and process.name == "sudo":
            process.change(caught=frozenset())
            process.raise_signal(how.signal)
        return how.shell_status
