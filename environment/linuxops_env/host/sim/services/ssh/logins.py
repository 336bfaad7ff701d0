"""The server's side of one connection: who is let in, and the session that they get."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.files import Files, decode, encode
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import DEFAULT_PATH, ProcessRecord
from linuxops_env.host.sim.programs.accounts import login
from linuxops_env.host.sim.services.ssh import server_config
from linuxops_env.host.sim.services.ssh.authorized_keys import find_key
from linuxops_env.host.sim.services.ssh.config_syntax import in_list
from linuxops_env.host.sim.services.ssh.daemon import Sshd
from linuxops_env.host.sim.services.ssh.key_formats import PublicKey

_USER_PATH: Final = "/usr/local/bin:/usr/bin:/bin:/usr/games"
_METHODS: Final = {
    "publickey": "pubkeyauthentication",
    "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
}
_UNMODELLED: Final = ("chrootdirectory", "authorizedkeyscommand", "revokedkeys")
_FAILURE_DELAY: Final = 2.0


class DisconnectedError(Exception):
    """The server hung up. `notice` is what it showed the user first."""

    def __init__(self, notice: str = "", reason: str = "") -> None:
        super().__init__(reason)
        self.notice, self.reason = notice, reason


class Plan(NamedTuple):
    """What a session says first, and then runs. With no `argv` it runs nothing, and fails."""

    output: bytes = b""
    errors: bytes = b""
    shell: str = ""
    argv: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    cred: Credentials | None = None
    cwd: str = "/"
    limits: Mapping[str, tuple[int, int]] | None = None


class Login:
    def __init__(
        self,
        client: Process,
        daemon: Sshd,
        listener: ProcessRecord,
        connection: Connection,
        name: str,
    ) -> None:
        self.client, self.machine, self.connection = client, connection.machine, connection
        self.name, self.peer = name, f"{connection.client} port {connection.client_port}"
        facts = {
            "user": name,
            "host": connection.client,
            "address": connection.client,
            "localaddress": connection.address,
            "localport": str(connection.port),
        }
        self.settings = server_config.settings(self.machine.files, daemon.entries, facts)
        self.log = daemon.log(self.machine, listener, self.machine.processes.next_pid())._replace(
            settings=self.settings
        )
        if login.read_settings(self.machine, "/etc/hosts.deny", ":"):
            self.machine.note_unsupported("sshd: rules in /etc/hosts.deny (ignored)")
        self.user: User | None = None
        self.terms: Mapping[str, str] = {}
        self.admitted = self._must_change = False
        self._failures = 0
        required = self.settings.one("authenticationmethods")
        # The methods still to pass, in order, for each way of getting in.
        self._ways = [
            way.split(",") for way in (_METHODS if required == "any" else required.split())
        ]

    @property
    def methods(self) -> list[str]:
        wanted = {way[0] for way in self._ways}
        return [name for name, key in _METHODS.items() if name in wanted and self.settings.yes(key)]

    @property
    def _subject(self) -> str:
        return self.name if self.user else f"invalid user {self.name}"

    def begin(self) -> str:
        """Look the user up, and give the banner."""
        for keyword in _UNMODELLED:
            if self.settings.one(keyword) != "none":
                self.client.unsupported(f"a login with sshd's {keyword} set")
        place = f"{self.connection.address} port {self.connection.port}"
        self.log(f'Connection from {self.peer} on {place} rdomain ""', "VERBOSE")
        user = self.machine.accounts.user_by_name.get(self.name)
        if user is None:
            self.log(f"Invalid user {self.name} from {self.peer}")
        elif objection := self._account_objection(user) or self._list_objection():
            self.log(f"User {self.name} {objection}")
        else:
            self.user = user
        path = self.settings.one("banner")
        with suppress(OSError):
            return "" if path == "none" else self.machine.files.read_text(path)
        return ""

    def _account_objection(self, user: User) -> str | None:
        if not self.settings.yes("usepam"):
            if login.account_problem(self.machine, user) == login.ACCOUNT_EXPIRED:
                return "not allowed because account has expired"
            if login.stored_hash(self.machine, user).startswith("!"):
                return "not allowed because account is locked"
        path = login.shell_of(user)
        shell = self.machine.files.find(path)
        if shell is None or not (shell.is_file and shell.mode & 0o111):
            fault = "is not executable" if shell else "does not exist"
            return f"not allowed because shell {path} {fault}"
        return None

    def _list_objection(self) -> str | None:
        budget, address, lists = self.machine.budget, self.connection.client, self.settings
        groups = server_config.groups_of(self.machine.files, self.name)

        def names_user(entry: str) -> bool:
            name, _, host = entry.partition("@")
            # Users are separated by spaces. A comma is part of the name.
            return (
                "," not in name
                and in_list(budget, name, self.name)
                and in_list(budget, host or "*", address)
            )

        def names_group(entry: str) -> bool:
            return "," not in entry and in_list(budget, entry, *groups)

        if any(map(names_user, lists["denyusers"])):
            reason = "listed in DenyUsers"
        elif lists["allowusers"] and not any(map(names_user, lists["allowusers"])):
            reason = "not listed in AllowUsers"
        elif any(map(names_group, lists["denygroups"])):
            reason = "a group is listed in DenyGroups"
        elif lists["allowgroups"] and not any(map(names_group, lists["allowgroups"])):
            reason = "none of user's groups are listed in AllowGroups"
        else:
            return None
        return f"from {address} not allowed because {reason}"

    # Authentication. Each of these says whether the step was passed.

    def knows(self, key: PublicKey) -> bool:
        """The client's question, before it proves that it has the private half."""
        accepted = self.settings.one("pubkeyacceptedalgorithms").split(",")
        usable = ("rsa-sha2-512" if key.label == "RSA" else key.type) in accepted and (
            key.label != "RSA" or key.bits >= int(self.settings.one("requiredrsasize"))
        )
        terms = (
            find_key(self.log, self.user, key, self.connection.client)
            if self.user and usable
            else None
        )
        self.terms = terms or {}
        if terms is None:
            self._fail("publickey", f": {key.label} {key.fingerprint}")
        return terms is not None

    def prove(self, key: PublicKey) -> bool:
        return self._pass("publickey", f": {key.label} {key.fingerprint}")

    def try_nothing(self) -> bool:
        """An account with no password gets in unasked, if sshd permits that."""
        allowed = self.settings.yes("permitemptypasswords") and "password" in self.methods
        if (
            allowed
            and self.user
            and self._root_may("password")
            and not login.stored_hash(self.machine, self.user)
        ):
            blank = f"user [{self.name}] has blank password; authenticated without it"
            self.log.send(f"pam_unix(sshd:auth): {blank}", 7)
            return self._pass("password", "", "none")
        return False

    def try_password(self, password: str, counted: bool = True) -> bool:
        user = self.user
        if (
            password
            and user
            and self._root_may("password")
            and login.password_is_right(self.machine, user, password)
        ):
            return self._pass("password", "")
        if password and self.settings.yes("usepam"):
            self.log.send(
                "pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= "
                f"rhost={self.connection.client} {f' user={self.name}' if user else ''}",
                login.NOTICE,
            )
            self.client.sleep(_FAILURE_DELAY)
        if counted:
            self._fail("password", "")
        return False

    def _root_may(self, method: str) -> bool:
        rule = self.settings.one("permitrootlogin")
        if self.user is None or self.user.uid or rule == "yes":
            return True
        return method == "publickey" and (
            rule == "without-password" or (rule != "no" and "command" in self.terms)
        )

    def _fail(self, method: str, detail: str) -> None:
        self._failures += 1
        most = int(self.settings.one("maxauthtries"))
        level = "INFO" if method == "password" else "VERBOSE"
        self.log(f"Failed {method} for {self._subject} from {self.peer} ssh2{detail}", level)
        if self._failures >= most:
            who = f"authenticating user {self.name}" if self.user else self._subject
            reason = "Too many authentication failures"
            exceeded = f"maximum authentication attempts exceeded for {self._subject}"
            self.log(f"{exceeded} from {self.peer} ssh2 [preauth]", "ERROR")
            self.log(f"Disconnecting {who} {self.peer}: {reason} [preauth]")
            raise DisconnectedError(reason=reason)

    def _pass(self, method: str, detail: str, label: str = "") -> bool:
        if not self._root_may(method):
            self.log(f"ROOT LOGIN REFUSED FROM {self.peer}")
            self.log(f"ROOT LOGIN REFUSED FROM {self.peer} [preauth]")
            return False
        self._ways = [way[1:] for way in self._ways if way[0] == method]
        outcome = f"{label or method} for {self.name} from {self.peer} ssh2{detail}"
        if all(self._ways):
            self.log(f"Partial {outcome}", "VERBOSE")
            return True
        self._check_account()
        self.log(f"Accepted {outcome}")
        self.admitted = True
        return True

    def _check_account(self) -> None:
        user, notice = self.user, None
        if user is None:
            return
        if self.settings.yes("usepam"):
            login.note_edited_stack(self.machine, "sshd", "auth", "account", "session")
        if user.uid and (closed := self.machine.files.find("/etc/nologin")):
            notice = decode(closed.data[:4096])
        elif self.settings.yes("usepam") and (problem := login.account_problem(self.machine, user)):
            reason = login.problem_for_log(self.machine, user, problem)
            self.log.send(f"pam_unix(sshd:account): {reason}", login.NOTICE)
            self._must_change = problem.startswith(login.CHANGE_REQUIRED)
            notice = None if self._must_change else f"{problem}\n"
        if notice is not None:
            self.log(
                f"Access denied for user {self.name} by PAM account configuration [preauth]",
                "FATAL",
            )
            raise DisconnectedError(notice)

    def abandon(self) -> None:
        who = f"authenticating user {self.name}" if self.user else self._subject
        self.log(f"Connection closed by {who} {self.peer} [preauth]")

    # The session

    @property
    def forced_command(self) -> str | None:
        forced = self.settings.one("forcecommand")
        return self.terms.get("command") if forced == "none" else forced

    def files(self) -> Files:
        """The host as the user sees it, from their home directory."""
        user = self.machine.accounts.user_by_name[self.name]
        files = files_of(self.machine.table, self.log.listener)
        return files.like(self.machine.accounts.credentials(user), user.home)

    def plan(self, command: str, offered: Mapping[str, str]) -> Plan:
        """Open the session. An empty command is a login shell, which reads its input."""
        user, with_pam = self.machine.accounts.user_by_name[self.name], self.settings.yes("usepam")
        if with_pam:
            opened = f"session opened for user {user.name}(uid={user.uid}) by (uid=0)"
            self.log.send(f"pam_unix(sshd:session): {opened}")
            self.log.send(
                "pam_env(sshd:session): deprecated reading of user environment enabled", 7
            )
            if not self.machine.files.find("/etc/default/locale"):
                missing = "Unable to open env file: /etc/default/locale: No such file or directory"
                self.log.send(f"pam_env(sshd:session): {missing}", login.ERROR)
        if self._must_change:
            notice = "WARNING: Your password has expired.\n"
            return Plan(errors=encode(f"{notice}Password change required but no TTY available.\n"))
        return self._shell(user, command, self._environment(user, offered))

    def _environment(self, user: User, offered: Mapping[str, str]) -> dict[str, str]:
        connection, accepted = self.connection, ",".join(self.settings["acceptenv"])
        client = f"{connection.client} {connection.client_port}"
        settings = (entry.partition("=") for entry in self.settings["setenv"])
        return {
            **{k: v for k, v in offered.items() if in_list(self.machine.budget, accepted, k)},
            **login.login_environment(self.machine, user),
            "PATH": _USER_PATH if user.uid else DEFAULT_PATH,
            **login.system_environment(self.machine),
            "MOTD_SHOWN": "pam",
            "SSH_CLIENT": f"{client} {connection.port}",
            "SSH_CONNECTION": f"{client} {connection.address} {connection.port}",
            **{name: value for name, _, value in settings},
        }

    def _shell(self, user: User, command: str, env: dict[str, str]) -> Plan:
        if (forced := self.forced_command) == "internal-sftp":
            return Plan(b"This service allows sftp connections only.\n")
        if forced is not None:
            env |= {"SSH_ORIGINAL_COMMAND": command} if command else {}
            command = forced
        motd = None if command else self.machine.files.find("/etc/motd")
        files, cwd, complaint = self.files(), user.home, ""
        if problem := _entry_problem(files, cwd):
            cwd, complaint = "/", f"Could not chdir to home directory {cwd}: {problem}\n"
        shell = login.shell_of(user)
        name = shell.rpartition("/")[2]
        argv = (name, "-c", command) if command else (f"-{name}",)
        greeting = bytes(motd.data) if motd else b""
        with_pam = self.settings.yes("usepam")
        limits = login.session_limits(self.machine, "sshd", user) if with_pam else None
        return Plan(greeting, encode(complaint), shell, argv, env, files.cred, cwd, limits)


def _entry_problem(files: Files, directory: str) -> str | None:
    try:
        files.stat(f"{directory}/.")
    except OSError as error:
        return error.strerror
    return None
