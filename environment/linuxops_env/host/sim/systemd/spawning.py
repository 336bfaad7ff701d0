"""Sets up one process of a service: its user, directories, environment, streams and program."""

import errno
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats import unit_keys, unit_syntax
from linuxops_env.host.formats.acl import EXECUTE, Credentials
from linuxops_env.host.formats.unit_syntax import Name
from linuxops_env.host.sim.kernel.confined import ConfinedFiles
from linuxops_env.host.sim.kernel.descriptors import NULL, Description
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.journal import JournalSink
from linuxops_env.host.sim.kernel.journal_entries import DAEMON, ERROR, FACILITIES, INFO, PRIORITIES
from linuxops_env.host.sim.kernel.paths import ROOT
from linuxops_env.host.sim.kernel.records import DEFAULT_PATH, IO_CLASSES, ProcessRecord, Scheduling
from linuxops_env.host.sim.kernel.signals import SIGPIPE
from linuxops_env.host.sim.kernel.views import View
from linuxops_env.host.sim.systemd import sandbox
from linuxops_env.host.sim.systemd.conditions import matching_paths
from linuxops_env.host.sim.systemd.state import STATUSES, State, Step
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.values import parse_limit

if TYPE_CHECKING:
    from linuxops_env.host.sim.kernel.machine import Machine

_STATUS_OF: Final = {name: status for status, name in STATUSES.items()}
_INTERPRETER: Final = re.compile(rb"#![ \t]*([^ \t\n]+)")


class Launch(NamedTuple):
    """A process that is in the table and yet to run. With a `status` it ends at once, with that."""

    pid: int
    status: int | None = None
    # What it logs as it ends: an identifier, a priority and lines.
    last_words: tuple[str, int, tuple[str, ...]] = ("", INFO, ())

    def log(self, machine: "Machine") -> None:
        (identifier, priority, lines), record = self.last_words, machine.processes.get(self.pid)
        if record is None:
            return
        for line in lines:
            machine.journal.log(
                identifier, f"{record.unit}: {line}", pid=self.pid, unit=record.unit,
                priority=priority, transport="journal",
            )  # fmt: skip


class _SetupFailed(Exception):
    def __init__(self, step: str, what: str, code: int) -> None:
        self.step, self.what, self.reason = step, what, os.strerror(code)


def configured_environment(files: Files, unit: Unit) -> dict[str, str]:
    """Raises OSError if a file that is not optional is missing."""
    env = dict(entry.split("=", 1) for entry in unit.lists.get("Environment", ()))
    for entry in unit.lists.get("EnvironmentFile", ()):
        paths = matching_paths(files, entry.removeprefix("-"))
        try:
            for path in paths or [entry.removeprefix("-")]:
                text = files.read_text(path)
                files.table.budget.spend(len(text) >> 2)
                env |= unit_syntax.environment_file(text)
        except OSError:
            if not entry.startswith("-"):
                raise
    return env


def locate(files: Files, name: str) -> str:
    """The executable that a command names, or OSError."""
    for directory in DEFAULT_PATH.split(":") if "/" not in name else ():
        inode = files.find(path := f"{directory}/{name}")
        if inode is not None and inode.is_file and files.allows(inode, EXECUTE):
            return path
    if "/" not in name:
        raise fail(errno.ENOENT)
    inode = files.stat(name)
    if not inode.is_file or not files.allows(inode, EXECUTE):
        raise fail(errno.EISDIR if inode.is_dir else errno.EACCES)
    return name


class _Stage:
    """An OSError inside it is a failure of this step of the setup."""

    def __init__(self, step: str, what: str) -> None:
        self._step, self._what = step, what

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, OSError):
            raise _SetupFailed(self._step, self._what, error.errno or errno.EIO) from None


class Spawner:
    def __init__(
        self,
        machine: "Machine",
        unit: Unit,
        state: State,
        step: Step,
        sockets: Sequence[tuple[str, Description]],
    ) -> None:
        key, command = step[0], unit.commands[step[0]][step[1]]
        self._machine, self._unit, self._state, self._command = machine, unit, state, command
        start_only = key != "ExecStart" and unit.flag("PermissionsStartOnly")
        self._privileged = start_only or bool({"+", "!"} & {*command.prefixes})
        self._unconfined = start_only or "+" in command.prefixes
        self._sockets = sockets
        self._env = {"LANG": "C.UTF-8", "PATH": DEFAULT_PATH}

    def spawn(self, extra_env: Mapping[str, str]) -> Launch:
        """Raises OSError if the environment files cannot be read."""
        machine, unit, command = self._machine, self._unit, self._command
        configured = configured_environment(machine.files, unit)
        program = command.path.rpartition("/")[2]
        pid = machine.processes.add(ProcessRecord(command.argv, unit=unit.name)).pid
        try:
            return self._prepare(pid, {**extra_env, "SYSTEMD_EXEC_PID": str(pid), **configured})
        except _SetupFailed as failure:
            lines = [
                f"{failure.what}: {failure.reason}",
                f"Failed at step {failure.step} spawning {command.path}: {failure.reason}",
            ]
            skipped = command.may_fail and failure.what.startswith("Failed to locate")
            if skipped:
                lines = [f"Executable {command.path} missing, skipping: {failure.reason}"]
            last_words = f"({program[-8:]})", INFO if skipped else ERROR, tuple(lines)
            return Launch(pid, 0 if skipped else _STATUS_OF[failure.step], last_words)

    def _prepare(self, pid: int, env: Mapping[str, str]) -> Launch:
        machine, unit, command = self._machine, self._unit, self._command
        values, owner = unit.values, self._credentials()
        cred = Credentials(0, 0) if self._privileged else owner
        umask = int(values.get("UMask", "22"), 8) & 0o777
        self._open_streams(pid, Files(machine.table, umask=umask))
        self._make_directories(owner)
        view = self._view(owner)
        as_root = machine.files if view is None else ConfinedFiles(view, machine.table, ROOT)
        with _Stage("EXEC", f"Failed to locate executable {command.path}"):
            path = locate(as_root, command.path)
        files = as_root.like(cred)
        cwd = self._working_directory(files)
        with _Stage("EXEC", f"Failed to execute {path}"):
            _check_runnable(files, path)
        env = {**self._env, **env}
        for name in unit.lists.get("UnsetEnvironment", ()):
            env.pop(name, None)
        args = list(command.argv[1:])
        if ":" not in command.prefixes:
            args = [word for arg in args for word in unit_syntax.expand_variables(arg, env)]
        argv = (command.path if env.get("PATH") == DEFAULT_PATH else path, *args)
        machine.processes.update(
            pid, argv=argv, cred=cred, cwd=cwd, umask=umask, env=env,
            ignored=frozenset({SIGPIPE} if unit.flag("IgnoreSIGPIPE", True) else ()),
            nice=int(values.get("Nice", 0)), limits=limits_of(unit), view=view,
            scheduling=_scheduling(values),
        )  # fmt: skip
        return Launch(pid)

    def _view(self, owner: Credentials) -> View | None:
        try:
            if self._unconfined:
                # These must exist all the same.
                for path in self._unit.lists.get("ReadWritePaths", ()):
                    if not path.startswith("-"):
                        self._machine.files.stat(path.lstrip("+"))
                return None
            return sandbox.view_for(self._machine, self._unit, self._state.private_tmp, owner.uid)
        except OSError as error:
            what = f"Failed to set up mount namespacing: /run/systemd/unit-root{error.filename}"
            raise _SetupFailed("NAMESPACE", what, error.errno or errno.EIO) from None

    def _credentials(self) -> Credentials:
        accounts, values, cred = self._machine.accounts, self._unit.values, ROOT
        is_dynamic = self._unit.flag("DynamicUser")
        if name := values.get("User") or (Name.of(self._unit.name).prefix if is_dynamic else ""):
            uid = accounts.uid(name)
            if uid is None and is_dynamic:
                uid = sandbox.dynamic_id(name)
                self._env |= {"LOGNAME": name, "USER": name}
            if uid is None:
                raise _SetupFailed("USER", "Failed to determine user credentials", errno.ESRCH)
            cred = Credentials(uid, uid, frozenset())
            if user := accounts.user_by_id.get(uid):
                self._env |= {"HOME": user.home, "LOGNAME": user.name, "USER": user.name}
                if not user.shell.endswith(("nologin", "false")):
                    self._env["SHELL"] = user.shell
                joined = frozenset(g.gid for g in accounts.groups if user.name in g.members)
                cred = Credentials(uid, user.gid, joined)
        gid = accounts.gid(values["Group"]) if "Group" in values else cred.gid
        if gid is None and is_dynamic:
            gid = sandbox.dynamic_id(values["Group"])
        if gid is None:
            raise _SetupFailed("GROUP", "Failed to determine group credentials", errno.ESRCH)
        extra = [accounts.gid(name) for name in self._unit.lists.get("SupplementaryGroups", ())]
        if None in extra:
            raise _SetupFailed("GROUP", "Failed to determine supplementary groups", errno.ESRCH)
        # systemd looks up the groups only of a named user whose group is not root.
        groups = cred.groups | {gid} if name and gid else frozenset()
        return Credentials(cred.uid, gid, groups | {g for g in extra if g is not None})

    def _open_streams(self, pid: int, files: Files) -> None:
        table, values = self._machine.processes, self._unit.values
        client = self._state.client
        if client and client.lends_streams and (lender := table.get(client.pid)):
            table.set_descriptors(pid, {fd: lender.fds.get(fd, NULL) for fd in range(3)})
            return
        level, facility = values.get("SyslogLevel", ""), values.get("SyslogFacility", "")
        journal = JournalSink(
            values.get("SyslogIdentifier") or self._command.path.rpartition("/")[2],
            PRIORITIES.index(level) if level in PRIORITIES else INFO,
            FACILITIES.index(facility) if facility in FACILITIES else DAEMON,
            self._unit.flag("SyslogLevelPrefix", True),
        )

        def open_output(setting: str) -> Description:
            how, _, path = setting.partition(":")
            if how == "socket" or (how == "inherit" and source == "socket"):
                return self._sockets[0][1]
            if not path:
                return NULL if how in ("null", "inherit") else table.descriptions.open_sink(journal)
            inode = files.open(path)
            if not inode.is_file:
                return NULL
            if how == "truncate":
                files.resize(inode, 0)
            return table.descriptions.open_file(inode, files.realpath(path), "w", how == "append")

        source = values.get("StandardInput", "")
        if source == "socket":
            table.set_descriptors(pid, {0: self._sockets[0][1]})
        elif self._sockets and not uses_socket_as_stream(self._unit):
            names, ends = zip(*self._sockets, strict=True)
            table.set_descriptors(pid, dict(enumerate(ends, 3)))
            self._env |= {"LISTEN_PID": str(pid), "LISTEN_FDS": str(len(ends))}
            self._env["LISTEN_FDNAMES"] = ":".join(names)
        if source.startswith("file:"):
            with _Stage("STDIN", "Failed to set up standard input"):
                table.open_file(pid, source.removeprefix("file:"), "r", 0)
        out_setting = values.get("StandardOutput", "inherit" if source == "socket" else "journal")
        error_setting = values.get("StandardError", "inherit")
        with _Stage("STDOUT", "Failed to set up standard output"):
            out, same = open_output(out_setting), error_setting in ("inherit", out_setting)
            table.set_descriptors(pid, {1: out, 2: out} if same else {1: out})
        if not same:
            with _Stage("STDERR", "Failed to set up standard error output"):
                table.set_descriptors(pid, {2: open_output(error_setting)})

    def _make_directories(self, owner: Credentials) -> None:
        files = self._machine.files
        for key, top in unit_keys.DIRECTORIES.items():
            if key not in self._unit.lists:
                continue
            paths = [f"{top}/{name}" for name in self._unit.lists[key]]
            variable = f"{key.removesuffix('Directory').upper()}_DIRECTORY"
            for path in paths:
                with _Stage(variable, f"Failed to set up special execution directory in {top}"):
                    if top in sandbox.PRIVATE_TOPS and self._unit.flag("DynamicUser"):
                        _make_private(files, top, path)
                    files.makedirs(path)
                    files.chmod(path, int(self._unit.values.get(f"{key}Mode", "755"), 8))
                    inode = files.stat(path)
                    if top != "/etc" and (inode.uid, inode.gid) != (owner.uid, owner.gid):
                        for inside, _ in list(files.tree(files.realpath(path))):
                            files.chown(inside, owner.uid, owner.gid, follow=False)
                self._env[variable] = ":".join(paths)

    def _working_directory(self, files: Files) -> str:
        setting = self._unit.values.get("WorkingDirectory", "/")
        path = setting.removeprefix("-")
        path = self._env.get("HOME", "/root") if path == "~" else path
        try:
            with _Stage("CHDIR", "Changing to the requested working directory failed"):
                files.stat(f"{path}/.")
        except _SetupFailed:
            if not setting.startswith("-"):
                raise
            return "/"
        return files.realpath(path)


def uses_socket_as_stream(unit: Unit) -> bool:
    return "socket" in map(unit.values.get, ("StandardInput", "StandardOutput", "StandardError"))


def _make_private(files: Files, top: str, path: str) -> None:
    """Move a directory below `private`, and leave a link."""
    name = path.removeprefix(f"{top}/")
    hidden, present = f"{top}/private/{name}", files.find(path, follow=False)
    files.makedirs(f"{top}/private", 0o700)
    files.makedirs(hidden)
    files.makedirs(path.rpartition("/")[0])
    if present is not None and present.is_dir:
        files.rename(path, hidden)
    if present is None or present.is_dir:
        files.symlink(f"{'../' * name.count('/')}private/{name}", path)


def _check_runnable(files: Files, path: str) -> None:
    """Unlike a shell, systemd does not take a file with no `#!` line for a script."""
    head = bytes(files.stat(locate(files, path)).data[:256])
    if interpreter := _INTERPRETER.match(head):
        name = interpreter[1].decode(errors="replace")
        locate(files, name if "/" in name else f"/{name}")
    elif not head.startswith(b"\x7fELF"):
        raise fail(errno.ENOEXEC)


def limits_of(unit: Unit) -> dict[str, tuple[int, int]]:
    if unit.values.keys().isdisjoint(unit_keys.LIMITS):
        return {}
    return {
        key.removeprefix("Limit").lower(): limit
        for key in unit_keys.LIMITS
        if key in unit.values and (limit := parse_limit(key, unit.values[key]))
    }


def remove_tree(files: Files, path: str, *, keep_top: bool = False) -> None:
    """As much of it as can be removed."""
    with suppress(OSError):
        for inside, inode in reversed(list(files.tree(path))[keep_top:]):
            with suppress(OSError):
                (files.rmdir if inode.is_dir else files.unlink)(inside)


def _scheduling(values: Mapping[str, str]) -> Scheduling:
    kind, level = values.get("IOSchedulingClass", ""), values.get("IOSchedulingPriority", "")
    policy = values.get("CPUSchedulingPolicy", "")
    kind = kind if kind in IO_CLASSES else "best-effort" if level else "none"
    return Scheduling(
        kind,
        0 if kind == "none" else int(level) if level in tuple("01234567") else 4,
        policy.upper() if policy in ("batch", "idle") else "OTHER",
    )
