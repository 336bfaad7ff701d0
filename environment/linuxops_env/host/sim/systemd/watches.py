"""Path units. The paths are looked at whenever the host comes to rest after a change to a file."""

import zlib
from contextlib import suppress

from linuxops_env.host.sim.kernel.clock import Event
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import Routine, Wait
from linuxops_env.host.sim.systemd.conditions import holds
from linuxops_env.host.sim.systemd.lifecycle import Trigger


class _Lookout(Routine):
    """What init does while there are path units. The looking is an event, which cannot kill it."""

    def __init__(self, events: dict[str, Event]) -> None:
        self.events, self.edits = events, -1

    def resume(self, process: Process) -> Wait:
        machine = process.machine
        for orphan in process.table.ended_children(process.pid):
            process.reap(orphan)
        if self.edits != machine.table.edits:
            self.edits = machine.table.edits
            for event in self.events.values():
                machine.schedule(process.now, event)
        return Wait(polls=True)


def _fingerprint(inode: Inode) -> tuple[float, ...]:
    # A turn takes no time, so the times alone would miss a second change.
    ends = zlib.crc32(inode.data[:1024] + inode.data[-1024:])
    return inode.ino, inode.mode, inode.ctime, inode.size, ends


class Watch(Trigger):
    def start(self) -> None:
        if not self.has_unit_to_trigger():
            return
        self.state.result = "success"
        for key, path in self._paths() if self.unit.flag("MakeDirectory") else ():
            with suppress(OSError):
                if not key.startswith("PathExists"):
                    self.machine.files.makedirs(
                        path, int(self.unit.values.get("DirectoryMode", "755"), 8)
                    )
        self._wait()

    def end(self, result: str) -> None:
        super().end(result)
        self._post_lookout()

    def stirred(self) -> None:
        if self.state.sub != "waiting":
            return
        for (key, path), before, now in zip(
            self._paths(), self.state.seen, self._look(), strict=False
        ):
            if now != before if key in ("PathChanged", "PathModified") else now:
                if self.within_trigger_limit(200):
                    self._fire(path)
                return

    def triggered_changed(self, name: str) -> None:
        state = self.manager.state(name)
        if not self.state.is_up or name in self.manager.jobs.pending:
            return
        if state.hit_start_limit:
            self.end("unit-start-limit-hit")
        elif state.is_down:
            self._wait()
        else:
            self.enter("running")

    def _fire(self, path: str) -> None:
        name = self.unit.related("Triggers")[0]
        if self.trigger(name):
            self.manager.edit(name).trigger_env = {
                "TRIGGER_UNIT": self.unit.name,
                "TRIGGER_PATH": path,
            }

    def _wait(self) -> None:
        self.state.seen = self._look()
        self.enter("waiting")
        self._post_lookout()

    def _post_lookout(self) -> None:
        manager, table = self.manager, self.machine.processes
        names = [n for n in manager.loaded if n.endswith(".path") and manager.state(n).is_up]
        table.give(1, _Lookout({name: manager.stirring(name) for name in names}))
        table.wake(1)

    def _paths(self) -> list[tuple[str, str]]:
        settings = (setting.partition("=") for setting in self.unit.lists.get("Paths", ()))
        return [(key, path) for key, _, path in settings]

    def _look(self) -> tuple[object, ...]:
        return tuple(
            self._state_of(path)
            if key in ("PathChanged", "PathModified")
            else holds(self.machine, key, path)
            for key, path in self._paths()
        )

    def _state_of(self, path: str) -> object:
        files = self.machine.files
        if (inode := files.find(path)) is None:
            return None
        inside = files.entries(inode) if inode.is_dir else []
        return _fingerprint(inode), [(name, _fingerprint(child)) for name, child in inside]
