"""sudo."""

import re
import time
from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import Group, User, parse_id
from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.formats.sudoers import Grant
from linuxops_env.host.sim.kernel.execute import find_executable
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import resolve
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.accounts import login
from linuxops_env.host.sim.programs.accounts.su import entry_problem
from linuxops_env.host.sim.programs.accounts.sudo_environment import command_environment, survives
from linuxops_env.host.sim.programs.accounts.sudo_listing import listing
from linuxops_env.host.sim.programs.accounts.sudo_policy import SUDOERS, Policy, Request

_SUDO = Options(
    "B|bell D|chdir= E preserve-env=? g|group= H|set-home i|login K|remove-timestamp "
    "k|reset-timestamp l|list N|no-update n|non-interactive P|preserve-groups p|prompt= S|stdin "
    "s|shell U|other-user= u|user= v|validate",
    permute=False,
)
_USAGE: Final = """\
usage: sudo -h | -K | -k | -V
usage: sudo -v [-ABkNnS] [-g group] [-h host] [-p prompt] [-u user]
usage: sudo -l [-ABkNnS] [-g group] [-h host] [-p prompt] [-U user] [-u user] [command [arg ...]]
usage: sudo [-ABbEHkNnPS] [-D directory] [-g group] [-p prompt] [-u user] [VAR=value] [-i | -s] \
[command [arg ...]]"""
_NO_TERMINAL: Final = (
    "a terminal is required to read the password; either use the -S option to read from standard "
    "input or configure an askpass helper"
)
_NOT_STARTED: Final = "error initializing audit plugin sudoers_audit"
_UNMODELLED_SETTINGS: Final = (
    "noexec", "runchroot", "command_timeout", "env_file", "restricted_env_file", "intercept",
)  # fmt: skip
_UNMODELLED_TAGS: Final = ("CHROOT", "TIMEOUT", "NOTBEFORE", "NOTAFTER", "INTERCEPT")


@command("/usr/bin/sudo", mode=0o4755)
def sudo(process: Process) -> int | Routine:
    if process.cred.uid and (view := process.record.view) and view.no_new_privileges:
        process.warn(
            'The "no new privileges" flag is set, which prevents sudo from running as root.'
        )
        process.die(
            "If sudo is running in a container, you may need to adjust the container "
            "configuration to disable the flag."
        )
    if process.cred.uid:
        process.die("/usr/bin/sudo must be owned by uid 0 and have the setuid bit set")
    options = _SUDO.parse(process)
    assignments: list[str] = []
    while options.operands and re.match("[^=/]+=", options.operands[0]):
        assignments.append(options.operands.pop(0))
    has_work = options.operands or any(key in options for key in "islv")
    if "K" in options or ("k" in options and not has_work):
        name = process.machine.accounts.user_name(process.caller.uid)
        with suppress(OSError):
            process.files.unlink(f"{login.SUDO_TIMESTAMPS}/{name}")
        return 0
    if "i" in options and "s" in options:
        process.warn("you may not specify both the -i and -s options")
    elif "U" in options and "l" not in options:
        process.warn("the -U option may only be used with the -l option")
    elif has_work:
        call = _Call(process, options, assignments)
        return call.inquire() if "l" in options or "v" in options else call.run()
    process.eprint(_USAGE)
    return 1


class _Call:
    """One use of sudo: who asks for what, and under which settings."""

    def __init__(self, process: Process, options: Parsed, assignments: list[str]) -> None:
        self.process, self.options, self.machine = process, options, process.machine
        self.host, self.cwd = process.machine.hostname.partition(".")[0], process.cwd
        self.pam = login.Pam(process, "sudo-i" if "i" in options else "sudo")
        self.assigned = dict(text.split("=", 1) for text in assignments)
        for name in ",".join(options.all("preserve-env")).split(","):
            if name in process.env:
                self.assigned.setdefault(name, process.env[name])
        user = self.machine.accounts.user_by_id.get(process.caller.uid)
        if user is None:
            process.die("you do not exist in the passwd database")
        self.user, self.policy = user, self._load_policy(user)
        self.settings = self.policy.settings(user)
        if "fqdn" in self.settings and not resolve(process.files, self.machine.hostname):
            reason = "Temporary failure in name resolution"
            process.warn(f"unable to resolve host {self.machine.hostname}: {reason}")
        self.default_user = self.settings.get("runas_default", "root")
        target = self._user(
            options.get("u") or (user.name if "g" in options else self.default_user)
        )
        self.argv = self._argv(target)
        self.request = Request(target, self._group(), self._locate(), self.argv[1:])
        self.settings = self.policy.settings(user, self.request)
        self.command_line = " ".join([self.request.path, *self.argv[bool(self.request.path) :]])
        self.command_line = self.command_line.strip()

    def _load_policy(self, user: User) -> Policy:
        policy = Policy(self.process, wary=True)
        policy.read(SUDOERS)
        for complaint in policy.complaints:
            self.process.eprint(complaint)
            summary = complaint.partition("\n")[0].removeprefix("sudo: ")
            self.pam.log(f"{user.name:>8} : {summary}", login.ALERT)
        if not policy.paths:
            self.process.warn("no valid sudoers sources found, quitting")
            self.process.die(_NOT_STARTED)
        return policy

    def _user(self, name: str) -> User:
        accounts, uid = self.machine.accounts, parse_id(name[1:]) if name[:1] == "#" else None
        user = accounts.user_by_name.get(name) if uid is None else accounts.user_by_id.get(uid)
        if user is None:
            self.process.die(f"unknown user {name}" + f"\nsudo: {_NOT_STARTED}" * (uid is None))
        return user

    def _group(self) -> Group | None:
        name, accounts = self.options.get("g"), self.machine.accounts
        if name is None:
            return None
        gid = parse_id(name[1:]) if name[:1] == "#" else None
        group = accounts.group_by_name.get(name) if gid is None else accounts.group_by_id.get(gid)
        if group is None:
            self.process.die(f"unknown group {name}\nsudo: {_NOT_STARTED}")
        return group

    def _argv(self, target: User) -> list[str]:
        words = self.options.operands
        if "i" in self.options:
            shell = login.shell_of(target)
        elif "s" in self.options:
            shell = self.process.env.get("SHELL") or login.shell_of(self.user)
        else:
            return words
        line = " ".join(re.sub(r"[^\w$-]", r"\\\g<0>", word) for word in words)
        return [shell, "-c", line] if words else [shell]

    def _locate(self) -> str:
        search = self.settings.get("secure_path") or self.process.env.get("PATH")
        try:
            return find_executable(self.process.files, self.argv[0], search)[0] if self.argv else ""
        except OSError:
            return ""

    # Logging and refusing

    def _log(self, objection: str = "") -> None:
        if ("log_denied" if objection else "log_allowed") not in self.settings:
            return
        target, group = self.request.target, self.request.group
        variables = " ".join(f"{name}={value}" for name, value in self.assigned.items())
        parts = [objection, f"PWD={self.cwd}", f"USER={target.name}"]
        parts += [f"GROUP={group.name}" if group else "", variables and f"ENV={variables}"]
        details = " ; ".join(filter(None, [*parts, f"COMMAND={self.command_line}"]))
        details = details.replace("\n", "#012")
        if "syslog" in self.settings:
            priority = login.ALERT if objection else login.NOTICE
            self.pam.log(f"{self.user.name:>8} : {details}", priority)
        if path := self.settings.get("logfile"):
            stamp = time.asctime(time.gmtime(self.process.now))[4:19]
            try:
                self.process.files.append(
                    path, f"{stamp} : {self.user.name} : {details}\n", mode=0o600
                )
            except OSError as error:
                self.process.warn(f"unable to open log file {path}: {error.strerror}")

    def _refuse(self, objection: str, message: str = "") -> NoReturn:
        self._log(objection)
        self.process.eprint(message or f"sudo: {objection}")
        raise ProgramExit(1)

    def _refuse_command(self) -> NoReturn:
        name, target, group = self.user.name, self.request.target, self.request.group
        if not self.policy.mentions(self.user):
            self._refuse("user NOT in sudoers", f"{name} is not in the sudoers file.")
        if not self.policy.rules_for(self.user):
            message = f"{name} is not allowed to run sudo on {self.host}."
            self._refuse("user NOT authorized on host", message)
        runas = f"{target.name}:{group.name}" if group else target.name
        self._refuse(
            "command not allowed",
            f"Sorry, user {name} is not allowed to execute '{self.command_line}' as {runas} "
            f"on {self.host}.",
        )

    # Passwords

    def _needs_password(self, grant: Grant | None) -> bool:
        if grant and "PASSWD" in grant.tags:
            return not grant.tags["PASSWD"]
        return "authenticate" in self.settings

    def _admit(self, *, with_password: bool) -> None:
        if self.user.uid == 0 and "root_sudo" not in self.settings:
            self.process.die("sudoers specifies that root is not allowed to sudo")
        if "requiretty" in self.settings:
            self._refuse("no tty", "sudo: sorry, you must have a tty to run sudo")
        exempt = self.machine.accounts.gid(self.settings.get("exempt_group", ""))
        if with_password and self.user.uid and exempt not in self.process.caller.groups:
            self._authenticate()
        problem = self.pam.check_account(self.user) if self.user.uid else None
        if problem and (with_password or not problem.startswith(login.CHANGE_REQUIRED)):
            self.process.warn("account validation failure, is your account locked?")
            self._refuse("a password is required")

    def _authenticate(self) -> None:
        files, stamp = self.process.files, f"{login.SUDO_TIMESTAMPS}/{self.user.name}"
        minutes, last = float(self.settings.get("timestamp_timeout", 0)), files.find(stamp)
        shell = str(self.process.pid).encode()
        fresh = last and (minutes < 0 or self.process.now - last.mtime < minutes * 60)
        if "k" in self.options or not (last and fresh and last.data == shell):
            self._ask_password()
        if "k" not in self.options and "N" not in self.options:
            with suppress(OSError):
                files.makedirs(login.SUDO_TIMESTAMPS, 0o700)
                files.write(stamp, shell, mode=0o600)

    def _ask_password(self) -> None:
        owners = {
            "rootpw": "#0",
            "runaspw": self.default_user,
            "targetpw": self.request.target.name,
        }
        owner = next((self._user(n) for s, n in owners.items() if s in self.settings), self.user)
        if "n" in self.options:
            self._refuse("a password is required")
        if "S" not in self.options and login.stored_hash(self.machine, owner):
            self.process.warn(_NO_TERMINAL)
            self._refuse("a password is required")
        escapes = {"p": owner.name, "u": self.user.name, "U": self.request.target.name, "%": "%"}
        template = [self.settings.get("passprompt", ""), *self.options.all("p")][-1]
        prompt = re.sub("%([puUhH%])", lambda found: escapes.get(found[1], self.host), template)
        wrong, tries = 0, int(self.settings.get("passwd_tries", 0))
        while wrong < tries:
            verdict = self.pam.authenticate(owner, prompt)
            if verdict:
                return
            if verdict is None:
                self.process.eprint("\nsudo: no password was provided")
                break
            wrong += 1
            if wrong < tries:
                self.process.eprint(self.settings.get("badpass_message", ""))
        attempts = f"{wrong} incorrect password attempt{'s' * (wrong > 1)}"
        self._refuse(attempts if wrong else "a password is required")

    # The two things that sudo does

    def inquire(self) -> int:
        """-l and -v."""
        listed = "l" in self.options
        self.command_line, line = "list" if listed else "validate", self.command_line
        grants = [grant for rule in self.policy.rules_for(self.user) for grant in rule.grants]
        free = [not self._needs_password(grant) for grant in grants or (None,)]
        waived = {"any": any(free), "all": all(free), "always": False}
        rule = self.settings.get("listpw" if listed else "verifypw", "never")
        self._admit(with_password=not waived.get(rule, True))
        subject = self._user(self.options.get("U") or self.user.name)
        may_see_others = self.user.uid == 0 or any(
            g.command.name in ("ALL", "list") for g in grants
        )
        if self.user.uid and not (grants and (subject == self.user or may_see_others)):
            message = f"Sorry, user {self.user.name} may not run sudo on {self.host}."
            self._refuse("command not allowed", message)
        if listed and self.argv:
            self._require_found()
            if not self.policy.decide(subject, self.request, self.default_user)[1]:
                return 1
            self.process.print(line)
        elif listed:
            for text in listing(
                self.policy, subject, self.host, long=len(self.options.all("l")) > 1
            ):
                self.process.print(text)
        return 0

    def run(self) -> Routine:
        process, target, group = self.process, self.request.target, self.request.group
        grant, allowed = self.policy.decide(self.user, self.request, self.default_user)
        same = target.uid == self.user.uid and (not group or process.caller.in_group(group.gid))
        self._admit(with_password=self._needs_password(grant) and not same)
        if self.policy.mentions(self.user):
            self._require_found()
        if grant is None or not allowed:
            self._refuse_command()
        self._require_modelled(grant)
        cred = self._credentials()
        env, argv = self._environment(grant), [self.request.path, *self.argv[1:]]
        if "i" in self.options:
            argv.insert(1, "-l")
        self._change_directory(grant, cred)
        self._log()
        umask = int(self.settings.get("umask", "777"), 8)
        if umask == 0o777 or "umask_override" not in self.settings:
            umask = process.files.umask | (0 if umask == 0o777 else umask)
        with process.reporting(f"unable to execute {argv[0]}"):
            return self.pam.start_session(target, argv, cred, env, self.cwd, umask)

    def _require_found(self) -> None:
        if self.request.path:
            return
        self.process.warn(f"{self.argv[0]}: command not found")
        if self.argv[0] == "cd":
            self.process.warn('"cd" is a shell built-in command, it cannot be run directly.')
            self.process.warn("the -s option may be used to run a privileged shell.")
            self.process.warn("the -D option may be used to run a command in a specific directory.")
        raise ProgramExit(1)

    def _require_modelled(self, grant: Grant) -> None:
        found: list[str] = [name for name in _UNMODELLED_SETTINGS if name in self.settings]
        found += [tag for tag in _UNMODELLED_TAGS if grant.tags.get(tag, "NO") != "NO"]
        if found or grant.tags.get("EXEC"):
            self.process.unsupported(f"{(found or ['NOEXEC'])[0]} in sudoers")
        if any(
            grant.tags.get(name.upper(), "" if name in self.settings else "NO") == ""
            for name in ("log_input", "log_output")
        ):
            # Refusing would leave a hardened host with no sudo at all.
            self.machine.note_unsupported("sudo: input and output logs")
            self.process.warn("input and output logs are not kept by this simulated host")

    def _credentials(self) -> Credentials:
        cred = self.machine.accounts.credentials(self.request.target)
        if "P" in self.options or "preserve_groups" in self.settings:
            cred = cred._replace(groups=self.process.caller.groups)
        if group := self.request.group:
            cred = cred._replace(gid=group.gid, groups=cred.groups | {group.gid})
        return cred

    def _environment(self, grant: Grant) -> dict[str, str]:
        options, settings, inherited = self.options, self.settings, self.process.env
        preserve = "E" in options or "" in options.all("preserve-env")
        reset = "i" in options or ("env_reset" in settings and not preserve)
        by_default = grant.command.name == "ALL" or "setenv" in settings
        if grant.tags.get("SETENV", "" if by_default else "NO"):
            if preserve:
                message = "sudo: sorry, you are not allowed to preserve the environment"
                self._refuse("user not allowed to preserve the environment", message)
            barred = [
                k for k, v in self.assigned.items() if not survives(settings, k, v, reset=reset)
            ]
            if barred:
                message = "sorry, you are not allowed to set the following environment variables"
                self._refuse(f"{message}: {', '.join(barred)}")
        self.machine.budget.spend(len(inherited) * (10 + len(settings.get("env_keep", "")) // 8))
        set_home = "H" in options or "i" in options
        env = command_environment(
            settings, inherited, self.request.target, reset=reset, set_home=set_home
        )
        env |= {"SUDO_COMMAND": self.command_line, "SUDO_USER": self.user.name}
        env |= {"SUDO_UID": str(self.user.uid), "SUDO_GID": str(self.process.caller.gid)}
        return env | self.assigned

    def _change_directory(self, grant: Grant, cred: Credentials) -> None:
        home = self.request.target.home
        fixed, asked = grant.tags.get("CWD") or self.settings.get("runcwd"), self.options.get("D")
        if asked is not None and fixed != "*":
            self._refuse(
                f"user not allowed to change directory to {asked}",
                f"sudo: you are not permitted to use the -D option with {self.request.path}",
            )
        directory = asked if fixed == "*" else fixed
        directory = (
            home if directory == "~" or (not directory and "i" in self.options) else directory
        )
        if not directory:
            return
        if problem := entry_problem(self.process, cred, directory):
            self.process.warn(f"unable to change directory to {directory}: {problem}")
            if "i" not in self.options:
                raise ProgramExit(1)
        else:
            self.cwd = self.process.files.like(cred, self.cwd).realpath(directory)
