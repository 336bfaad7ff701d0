"""Process 1: it keeps the loaded units and their states, and moves them on as events arrive."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Final

from linuxops_env.host.sim.kernel.budget import STEP_WORK
from linuxops_env.host.sim.kernel.clock import END_OF_TIME, Event
from linuxops_env.host.sim.kernel.execute import start
from linuxops_env.host.sim.kernel.journal_entries import INFO, WARNING
from linuxops_env.host.sim.kernel.machine import Init, Machine
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.signals import Exit
from linuxops_env.host.sim.systemd import stock
from linuxops_env.host.sim.systemd.jobs import JobQueue
from linuxops_env.host.sim.systemd.lifecycle import Lifecycle
from linuxops_env.host.sim.systemd.service import Service
from linuxops_env.host.sim.systemd.sockets import Socket, SyslogSocket
from linuxops_env.host.sim.systemd.spawning import Launch, remove_tree
from linuxops_env.host.sim.systemd.state import State
from linuxops_env.host.sim.systemd.timer import Timer
from linuxops_env.host.sim.systemd.unit import Unit
from linuxops_env.host.sim.systemd.unit_files import TRANSIENT, VENDOR, UnitFiles
from linuxops_env.host.sim.systemd.watches import Watch

SYSLOG_SOCKET: Final = "syslog.socket"
_JOURNALD: Final = "systemd-journald.service"
_JOURNAL_SOCKET: Final = "systemd-journald.socket"
MAX_UNITS: Final = 1000
EVENT_WORK: Final = 60
EXEC_FAILED: Final = 203
_LIFECYCLES: Final = {"service": Service, "timer": Timer, "socket": Socket, "path": Watch}
_OWN_SETTINGS: Final = "/etc/systemd/system.conf"
_UNTOUCHED: Final = State()


@dataclass(frozen=True)
class _Deadline:
    name: str
    epoch: int

    def fire(self, machine: Machine) -> None:
        if systemd_of(machine).state(self.name).epoch == self.epoch:
            with systemd_of(machine).acting():
                systemd_of(machine).lifecycle(self.name).deadline_passed()


@dataclass(frozen=True)
class _Stirring:
    name: str

    def fire(self, machine: Machine) -> None:
        if systemd_of(machine).state(self.name).sub in ("listening", "waiting"):
            with systemd_of(machine).acting():
                systemd_of(machine).lifecycle(self.name).stirred()


@dataclass(frozen=True)
class _Resume:
    """Takes up what a runaway interrupted, or what a message for syslog asked for."""

    def fire(self, machine: Machine) -> None:
        systemd_of(machine).settle()


class _Whole:
    """One change. Its work is charged afterwards, so that a spent budget cannot stop it halfway."""

    __slots__ = ("_manager", "_settles")

    def __init__(self, manager: "UnitManager", settles: bool = False) -> None:
        self._manager, self._settles = manager, settles

    def __enter__(self) -> None:
        budget = self._manager.machine.budget
        budget.spend(EVENT_WORK)
        budget.left += STEP_WORK // 2
        self._manager._acting = True

    def __exit__(self, kind: object, *_: object) -> None:
        manager = self._manager
        manager.machine.budget.left -= STEP_WORK // 2
        manager._acting, manager._disk = False, None
        if self._settles and kind is None:
            manager.settle()


class UnitManager(Init):
    """States change only inside `acting`, where no program runs, so each change is whole."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.loaded: dict[str, Unit] = {}
        # The loaded units that name each unit, which forks share. None once `loaded` has changed.
        self._named_by: dict[str, list[Unit]] | None = None
        # The units that were in use when the unused were last forgotten, if none has been loaded.
        self._last_in_use: set[str] | None = None
        self.jobs = JobQueue(self)
        self.launches: tuple[Launch, ...] = ()
        self.coming_up = self.going_down = False
        # Stock units that are up without ever having been started. See `stock`.
        self.passive: Mapping[str, str] = {}
        # What `systemctl set-environment` adds for every service.
        self.environment: Mapping[str, str] = {}
        self._states: dict[str, State] = {}
        self._edited: set[str] = set()
        # Each is a unit, a pid and its end (None for "ready"). Pid 0 asks for a start.
        self._inbox: tuple[tuple[str, int, Exit | None], ...] = ()
        self._launching = 0
        self._disk: UnitFiles | None = None
        self._epoch = 0
        self._acting = False

    def fork(self, machine: Machine) -> "UnitManager":
        clone = UnitManager.__new__(UnitManager)
        clone.__dict__ = {**self.__dict__, "machine": machine, "_disk": None, "_edited": set()}
        clone.loaded, clone._states = self.loaded.copy(), self._states.copy()
        clone.jobs, self._edited = self.jobs.fork(clone), set()
        return clone

    def discard(self) -> None:
        vars(self).clear()

    # Looking

    def state(self, name: str) -> State:
        if (state := self._states.get(name)) is not None:
            return state
        if name not in self.passive:
            return _UNTOUCHED
        since = self.machine.booted
        return State(self.passive[name], changed=since, left_inactive=since, became_active=since)

    def naming(self, name: str, *relations: str) -> list[str]:
        """The loaded units that have one of these dependencies on a unit."""
        self.machine.budget.spend(len(self.loaded) >> 1)
        if self._named_by is None:
            self._named_by = {}
            for unit in self.loaded.values():
                for named in unit.names:
                    self._named_by.setdefault(named, []).append(unit)
        found = []
        for unit in self._named_by.get(name, ()):
            for relation in relations:
                if name in unit.dependencies.get(relation, ()):
                    found.append(unit.name)
                    break
        return found

    def is_modelled(self, unit: Unit) -> bool:
        if stock.is_for_show(unit.name) and unit.path.startswith(VENDOR):
            return False
        if unit.kind == "socket" and unit.name != SYSLOG_SOCKET:
            return not unit.commands and all(
                setting.startswith("ListenStream=") and "=@" not in setting
                for setting in unit.lists["Listen"]
            )
        if unit.kind == "service":
            return unit.type != "dbus"
        return unit.kind in ("target", "timer", "slice", "path", "socket")

    # Loading

    @property
    def disk(self) -> UnitFiles:
        """Read once in each `acting`, since only programs change it."""
        disk = self._disk or UnitFiles(self.machine)
        self._disk = disk if self._acting else None
        return disk

    def load(self, name: str) -> Unit:
        """As it was when first needed, with all that it names. A missing one is sought again."""
        known = self.loaded.get(name)
        if known is not None and known.load != "not-found":
            return known
        disk = self.disk
        pending = [name := disk.canonical(name)]
        while pending:
            current = pending.pop()
            if current not in self.loaded or (
                current == name and self.loaded[name].load == "not-found"
            ):
                unit = self._read(disk, current)
                pending += [n for n in unit.related(*unit.dependencies) if n not in self.loaded]
        return self.loaded[name]

    def _read(self, disk: UnitFiles, name: str) -> Unit:
        crowded = len(self.loaded) >= MAX_UNITS
        if crowded:
            self.machine.note_unsupported(f"systemd: more than {MAX_UNITS} units")
        unit = self.loaded[name] = Unit(name, "error") if crowded else disk.load(name)
        self._named_by = self._last_in_use = None
        for complaint in unit.complaints:
            self.say(name, complaint, WARNING)
        return unit

    def reload(self) -> None:
        """daemon-reload."""
        with self.acting():
            self.say(None, "Reloading.")
            self.check_own_settings()
            needed, disk = self._in_use(), self.disk
            self.loaded, self._named_by, self._last_in_use = {}, None, None
            for name in needed:
                self._read(disk, name)
                if self.state(name).runs:
                    self.edit(name).runs = {}
            for unit in list(self.loaded.values()):
                for name in unit.related(*unit.dependencies):
                    self.load(name)
            for name in needed:
                self._rearm(name)

    def adopt_settings(self, name: str, settings: Mapping[str, str]) -> None:
        """Take up drop-ins that were just written, and no other change to the unit's files."""
        if (unit := self.loaded.get(name)) is not None:
            values = {key: value for key, value in {**unit.values, **settings}.items() if value}
            drop_ins = self.disk.drop_ins(name)
            stamps = unit.stamps[:1] + self.disk.stamps(drop_ins)
            self.loaded[name] = replace(unit, values=values, drop_ins=(*drop_ins,), stamps=stamps)

    def check_own_settings(self) -> None:
        files = self.machine.files
        extra = files.find(f"{_OWN_SETTINGS}.d")
        names = [name for name in (extra.entries if extra else ()) if name.endswith(".conf")]
        for path in (_OWN_SETTINGS, *(f"{_OWN_SETTINGS}.d/{name}" for name in names)):
            if (inode := files.find(path)) and re.search(rb"(?m)^\w+=", inode.data[:8192]):
                self.machine.note_unsupported(f"systemd: the settings in {path} (ignored)")

    def _rearm(self, name: str) -> None:
        if name.endswith(".timer") and self.state(name).sub in ("waiting", "elapsed"):
            timer = Timer(self, self.loaded[name])
            if timer.unit.load == "loaded":
                timer.wait()
            else:
                timer.stop()

    def _in_use(self) -> list[str]:
        busy = [
            name
            for name, state in self._states.items()
            if (state.sub != "dead" and not (state.sub == "failed" and self._is_collected(name)))
            or (state.client and state.client.pid in self.machine.processes.live)
        ]
        owners = [process.unit for process in self.machine.processes if process.unit in self.loaded]
        return list(dict.fromkeys(filter(None, [*busy, *self.jobs.pending, *owners])))

    def _is_collected(self, name: str) -> bool:
        unit = self.loaded.get(name)
        return unit is not None and unit.values.get("CollectMode") == "inactive-or-failed"

    def _forget_unused(self) -> None:
        """So an edit to a unit that is neither running nor named by another needs no reload."""
        kept, reached = set[str](), self.loaded.keys() & self._in_use()
        if reached == self._last_in_use and self._states.keys() <= self.loaded.keys():
            return
        self._last_in_use = reached
        while reached:
            kept |= reached
            named = set[str]().union(*[self.loaded[name].names for name in reached])
            reached = self.loaded.keys() & (named - kept)
        for name in [name for name in self.loaded if name not in kept]:
            self._named_by = None
            if (path := self.loaded.pop(name).path).startswith(TRANSIENT):
                remove_tree(self.machine.files, path)
        for name in self._states.keys() - kept:
            del self._states[name]
            if name in self.passive:
                self.passive = {n: sub for n, sub in self.passive.items() if n != name}
            self._edited.discard(name)

    # Changing

    def acting(self) -> AbstractContextManager[None]:
        """Ask for changes inside it. They, and all that follows at once, are done when it ends."""
        return nullcontext() if self._acting else _Whole(self, settles=True)

    def settle(self) -> None:
        if self._acting:
            return
        try:
            while self._advance() or self._launch():
                pass
            if not (self.coming_up or self.going_down):
                with _Whole(self):
                    self._forget_unused()
        except BaseException:
            self.machine.schedule(self.machine.clock.now + 1, _Resume())
            raise

    def _advance(self) -> bool:
        if not self._inbox and not self.jobs.pending:
            return False
        with _Whole(self):
            if not self._inbox:
                return self.jobs.run_one()
            (name, pid, how), self._inbox = self._inbox[0], self._inbox[1:]
            if not pid:
                self._activate(name)
            elif name in self.loaded and how is None:
                Service(self, self.loaded[name]).ready(pid)
            elif name in self.loaded and how is not None:
                Service(self, self.loaded[name]).process_exited(pid, how)
            return True

    def _launch(self) -> bool:
        if not self.launches:
            return False
        launch, self.launches = self.launches[0], self.launches[1:]
        pid, status = launch.pid, launch.status
        launch.log(self.machine)
        if status is None and self.machine.processes.get(pid) is not None:
            try:
                start(self.machine, pid)
            except OSError:
                status = EXEC_FAILED
        if status is not None:
            self._launching = pid
            self.machine.processes.exit(pid, Exit(status))
        return True

    def edit(self, name: str) -> State:
        if name not in self._edited:
            self._states[name] = self.state(name).copy()
            self._edited.add(name)
        return self._states[name]

    def lifecycle(self, name: str) -> Lifecycle:
        unit = self.loaded[name]
        kind = SyslogSocket if name == SYSLOG_SOCKET else _LIFECYCLES.get(unit.kind, Lifecycle)
        return kind(self, unit)

    def stirring(self, name: str) -> Event:
        """Has a socket or path unit look for something to do."""
        return _Stirring(name)

    def set_deadline(self, name: str, when: float) -> int:
        self._epoch += 1
        if when < END_OF_TIME:
            self.machine.schedule(when, _Deadline(name, self._epoch))
        return self._epoch

    def say(self, name: str | None, message: str, priority: int = INFO, job: int = 0) -> None:
        self.machine.journal.log("systemd", message, pid=1, unit=name, priority=priority, job=job)

    def changed(self, unit: Unit, before: str) -> None:
        """Called after every change of a unit's state."""
        name, state = unit.name, self.state(unit.name)
        asked = self.jobs.kind_for(name) in ("stop", "restart")
        self.jobs.unit_changed(unit, before)
        if state.is_down and before not in ("inactive", "failed"):
            for bound in () if asked else self.naming(name, "BindsTo"):
                self.jobs.try_request(bound, "stop")
        if state.is_down and (before, state.sub) not in (("inactive", "dead"), ("failed", "dead")):
            relation = "OnFailure" if state.sub == "failed" else "OnSuccess"
            handlers = (
                unit.related(relation) if not state.restarting or before == "inactive" else []
            )
            if handlers:
                self.say(name, f"{name}: Triggering {relation}= dependencies.")
            for handler in handlers:
                self.jobs.try_request(handler, "start")
        if unit.kind not in ("timer", "socket", "path"):
            self.inform_triggers(name)
        if name == _JOURNALD and state.sub == "dead" and not state.restarting:
            # There is always a message for it, if only that it has stopped.
            self._knock(_JOURNAL_SOCKET)

    def inform_triggers(self, name: str) -> None:
        for trigger in self.naming(name, "Triggers"):
            if self.state(trigger).is_up and trigger not in self.passive:
                self.lifecycle(trigger).triggered_changed(name)

    # Events from the rest of the machine

    def process_exited(self, process: ProcessRecord, how: Exit) -> None:
        parent, state = self.machine.processes.get(process.ppid), self.state(process.unit or "")
        # A script's commands are its own business.
        is_ours = parent is None or parent.unit != process.unit
        if is_ours or process.pid in (state.main_pid, state.control_pid):
            self._post(process.unit, process.pid, how)

    def notify_ready(self, pid: int) -> None:
        """sd_notify's READY=1."""
        record = self.machine.processes.get(pid)
        self._post(record.unit if record else None, pid, None)

    def _post(self, name: str | None, pid: int, how: Exit | None) -> None:
        if name is not None:
            self._inbox += ((name, pid, how),)
            # Whoever is launching it goes on from there, which keeps the stack shallow.
            if pid != self._launching:
                self.settle()

    def syslog_wanted(self) -> None:
        """A message found no syslog daemon."""
        self._knock(SYSLOG_SOCKET)

    def _knock(self, socket: str) -> None:
        request = (socket, 0, None)
        if self.state(socket).is_up and request not in self._inbox and not self.going_down:
            self._inbox += (request,)
            self.machine.schedule(self.machine.clock.now, _Resume())

    def _activate(self, socket_name: str) -> None:
        if not self.state(socket_name).is_up:
            return
        socket = self.lifecycle(self.load(socket_name).name)
        for name in socket.unit.related("Triggers"):
            state = self.state(name)
            if not state.is_down or name in self.jobs.pending:
                return
            if state.sub == "failed" or self.jobs.try_request(name, "start"):
                socket.state.result = "resources"
                socket.enter("failed")
                socket.report_result()


def systemd_of(machine: Machine) -> UnitManager:
    if not isinstance(machine.init, UnitManager):
        raise RuntimeError("the machine has not booted")
    return machine.init
