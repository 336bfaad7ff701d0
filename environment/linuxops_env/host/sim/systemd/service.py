"""The life of a service: the commands that start and stop it, and what their ends lead to."""

import errno
import math
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.unit_syntax import parse_boolean
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.journal_entries import ERROR, NOTICE, WARNING
from linuxops_env.host.sim.kernel.processes import MAX_PROCESSES
from linuxops_env.host.sim.kernel.signals import SIGCONT, SIGKILL, SIGNALS, SIGTERM, Exit
from linuxops_env.host.sim.systemd import sandbox
from linuxops_env.host.sim.systemd.lifecycle import Lifecycle
from linuxops_env.host.sim.systemd.sockets import close_descriptors, sockets_for
from linuxops_env.host.sim.systemd.spawning import Spawner, remove_tree, uses_socket_as_stream
from linuxops_env.host.sim.systemd.state import STATUSES, Run, Step, describe_exit, signal_name

_PHASES: Final = {
    "ExecCondition": "condition",
    "ExecStartPre": "start-pre",
    "ExecStart": "start",
    "ExecStartPost": "start-post",
    "ExecReload": "reload",
    "ExecStop": "stop",
    "ExecStopPost": "stop-post",
}
_RESTARTS_AFTER: Final = {
    "on-success": ("success",),
    "on-abort": ("signal",),
    "on-abnormal": ("signal", "timeout", "resources", "protocol"),
    "on-failure": ("signal", "timeout", "resources", "protocol", "exit-code"),
    "always": ("signal", "timeout", "resources", "protocol", "exit-code", "success"),
}
# HUP, INT, PIPE and TERM are a clean end for a daemon.
_CLEAN_SIGNALS: Final = (1, 2, 13, 15)
# Stands for the time that a start takes, so that a crash loop still lets the clock move.
_LEAST_RESTART_DELAY: Final = 0.01


class Service(Lifecycle):
    # Requests

    def start(self) -> None:
        state = self.state
        state.restarts = state.restarts if state.restarting else 0
        state.result, state.restarting, state.stop_requested = "success", False, False
        state.main, state.runs, state.status_text = None, {}, ""
        state.invocation = f"{self.machine.random().getrandbits(128):032x}"
        for pid, name in self._members().items():
            self.say(
                f"Found left-over process {pid} ({name}) in control group while starting unit. "
                "Ignoring.",
                WARNING,
            )
            self.manager.say(
                self.unit.name,
                "This usually indicates unclean termination of a previous run, or service "
                "implementation deficiencies.",
                WARNING,
            )
        self._run(("ExecCondition", 0))

    def stop(self) -> None:
        self.state.stop_requested = True
        if self.state.sub == "auto-restart":
            self.enter("dead")
        elif self.state.sub in ("running", "exited"):
            self._run(("ExecStop", 0))
        elif self.state.active != "deactivating":
            self._terminate()

    def reload(self) -> None:
        self.state.reload_failed = False
        self._run(("ExecReload", 0))

    # Events

    def ready(self, pid: int) -> None:
        if self.state.sub == "start" and self.unit.type == "notify" and pid == self.state.main_pid:
            self._run(("ExecStartPost", 0))

    def process_exited(self, pid: int, how: Exit) -> None:
        state = self.state
        state.runs = {
            step: run._replace(exit=how, ended=self.machine.clock.now) if run.pid == pid else run
            for step, run in state.runs.items()
        }
        if pid == state.main_pid:
            self._main_exited(how)
        elif pid == state.control_pid:
            self._control_exited(how)
        elif state.sub == "running" and not state.main_pid:
            self._carry_on()
        elif state.sub == "start" and not (state.control_pid or state.main_pid):
            self._adopt_daemon()
        if state.sub in ("stop-sigterm", "stop-sigkill"):
            self._finish_if_gone()

    def deadline_passed(self) -> None:
        sub = self.state.sub
        if sub == "auto-restart":
            self._restart()
        elif sub == "reload":
            self.say("Reload operation timed out. Killing reload process.", WARNING)
            self.machine.processes.signal(self.state.control_pid, SIGKILL)
        elif sub == "running":
            self.say("Service reached runtime time limit. Stopping.", WARNING)
            self._fail("timeout")
            self._run(("ExecStop", 0))
        elif sub in ("stop-sigterm", "stop-post"):
            self.say(f"State '{sub}' timed out. Killing.", WARNING)
            self._fail("timeout")
            self._kill()
        else:
            what = "Stopping" if sub == "stop" else f"{sub} operation"
            self.say(f"{what} timed out. Terminating.", WARNING)
            self._terminate("timeout")

    # Running commands

    def _run(self, step: Step) -> None:
        """Run a command, or go on to the next phase if its list has no more."""
        key, index = step
        if index >= len(self.unit.commands.get(key, ())):
            self._phase_done(key)
            return
        pid = self._spawn(step)
        state, timeout = self.state, self.unit.timeout("Stop" if "Stop" in key else "Start")
        if pid is None:
            self._phase_failed(key, "resources")
        elif key != "ExecStart" or self.unit.type == "forking":
            state.control_pid, state.control_step = pid, step
            self.enter(_PHASES[key], timeout)
        else:
            state.main_pid, state.main, state.main_step = pid, state.runs[step], step
            waits = self.unit.type in ("oneshot", "notify")
            if self.unit.type == "exec":
                self.enter("start", timeout)
                waits = self.manager.launches[-1].status is not None
            elif waits:
                self.enter("start", timeout)
            if not waits:
                self._run(("ExecStartPost", 0))

    def _spawn(self, step: Step) -> int | None:
        key, state = step[0], self.state
        env = {**self.manager.environment, "INVOCATION_ID": state.invocation, **state.trigger_env}
        if state.main_pid:
            env["MAINPID"] = str(state.main_pid)
        if self.unit.notify_access != "none":
            env["NOTIFY_SOCKET"] = "/run/systemd/notify"
        if "Stop" in key:
            env["SERVICE_RESULT"] = state.result
            if how := state.main and state.main.exit:
                env["EXIT_CODE"] = "killed" if how.signal else "exited"
                env["EXIT_STATUS"] = signal_name(how.signal) if how.signal else str(how.status)
        reason, as_stream = "Resource temporarily unavailable", uses_socket_as_stream(self.unit)
        sockets = sockets_for(self.manager, self.unit) if as_stream or key == "ExecStart" else []
        try:
            if as_stream and len(sockets) != 1:
                self.say(f"Got {'more than one' if sockets else 'no'} socket.", ERROR)
                raise fail(errno.EINVAL)
            if sandbox.has_private_tmp(self.unit) and not state.private_tmp:
                for path in sandbox.make_private_tmp(self.machine, self.unit):
                    state.private_tmp += (path,)
            if len(self.machine.processes.live) < MAX_PROCESSES:
                launch = Spawner(self.machine, self.unit, state, step, sockets).spawn(env)
                self.manager.launches += (launch,)
                state.runs = {**state.runs, step: Run(launch.pid, self.machine.clock.now)}
                return launch.pid
        except OSError as error:
            reason = f"{error.strerror}"
            if error.filename and "systemd-private" not in error.filename:
                self.say(f"Failed to load environment files: {reason}", WARNING)
        self.say(f"Failed to run '{_PHASES[key]}' task: {reason}", WARNING)
        return None

    def _phase_done(self, key: str) -> None:
        if key == "ExecCondition":
            self._run(("ExecStartPre", 0))
        elif key == "ExecStartPre":
            self._run(("ExecStart", 0))
        elif key == "ExecStart" and self.unit.type == "forking":
            self._adopt_daemon()
        elif key == "ExecStart":
            self._run(("ExecStartPost", 0))
        elif key == "ExecStop":
            self._terminate()
        elif key == "ExecStopPost":
            self._die()
        else:
            self._carry_on()

    def _phase_failed(self, key: str, result: str) -> None:
        if key == "ExecReload":
            self.state.reload_failed = True
            self._carry_on()
        elif key == "ExecStopPost":
            self._fail(result)
            self._die()
        else:
            self._terminate(result)

    def _adopt_daemon(self) -> None:
        members, path = self._members(), self.unit.values.get("PIDFile")
        orphans = [p.pid for p in self.machine.processes if p.pid in members and p.ppid == 1]
        pid = orphans[0] if len(orphans) == 1 and self.unit.flag("GuessMainPID", True) else None
        if path is not None:
            try:
                pid = parse_id(
                    self.machine.files.read(path, 0, 64).decode(errors="replace").strip()
                )
                if pid not in members:
                    self.say(f"New main PID {pid} does not exist or is a zombie.", NOTICE)
            except OSError as error:
                pid = None
                self.say(f"Can't open PID file {path} (yet?) after start: {error.strerror}")
            if pid not in members:
                if not members:
                    self._terminate("protocol")
                return
        if pid is not None:
            self.state.main_pid, self.state.main_step = pid, None
            self.state.main = Run(pid, self.machine.clock.now)
        self._run(("ExecStartPost", 0))

    def _carry_on(self) -> None:
        """After a start or a reload, or when the last process has gone."""
        state = self.state
        unknown_main = self.unit.type == "forking" and state.main is None
        if state.result != "success":
            self._terminate()
        elif state.main_pid or (unknown_main and self._members()):
            lifetime = self.unit.span("RuntimeMaxSec", math.inf) or math.inf
            began = state.became_active if state.is_up else self.machine.clock.now
            self.enter("running", began + lifetime - self.machine.clock.now)
        elif self.unit.flag("RemainAfterExit"):
            self.enter("exited")
        else:
            self._run(("ExecStop", 0))

    # Ends of processes

    def _may_fail(self, step: Step | None) -> bool:
        commands = self.unit.commands.get(step[0], ()) if step else ()
        return step is not None and step[1] < len(commands) and commands[step[1]].may_fail

    def _listed(self, key: str, how: Exit) -> bool:
        name = signal_name(how.signal)
        spellings = (
            {name, f"SIG{name}"} if how.signal else {str(how.status), STATUSES.get(how.status)}
        )
        return not spellings.isdisjoint(self.unit.lists.get(key, ()))

    def _main_exited(self, how: Exit) -> None:
        state, oneshot, step = self.state, self.unit.type == "oneshot", self.state.main_step
        state.main_pid = 0
        state.main = state.main and state.main._replace(exit=how, ended=self.machine.clock.now)
        clean = how == Exit() or (how.signal in _CLEAN_SIGNALS and not oneshot)
        clean = clean or self._listed("SuccessExitStatus", how) or self._may_fail(step)
        if not clean:
            self.say(
                f"Main process exited, {describe_exit(how)}", WARNING if how.signal else NOTICE
            )
            self._fail("signal" if how.signal else "exit-code")
        if state.sub == "running":
            self._carry_on()
        elif state.sub == "start" and clean and oneshot and step is not None:
            self._run(("ExecStart", step[1] + 1))
        elif state.sub == "start":
            self._terminate("protocol" if self.unit.type == "notify" else "success")

    def _control_exited(self, how: Exit) -> None:
        state, (key, index) = self.state, self.state.control_step
        state.control_pid = 0
        clean = how == Exit() or self._may_fail(state.control_step)
        result = "success" if clean else "signal" if how.signal else "exit-code"
        if not clean and key == "ExecCondition" and 0 < how.status < 255:
            result = "exec-condition"
        elif not clean and not (key == "ExecStart" and how.signal in _CLEAN_SIGNALS):
            self.say(f"Control process exited, {describe_exit(how)}", NOTICE)
        if state.sub != _PHASES[key]:
            self._fail(result)
        elif clean:
            self._run((key, index + 1))
        else:
            self._phase_failed(key, result)

    # Stopping

    def _members(self) -> dict[int, str]:
        live, name = self.machine.processes.live, self.unit.name
        return {pid: record.name for pid, record in live.items() if record.unit == name}

    def _victims(self, *, finally_: bool) -> list[int]:
        mode = self.unit.values.get("KillMode", "control-group")
        own = [pid for pid in (self.state.main_pid, self.state.control_pid) if pid]
        everyone = mode == "control-group" or (mode == "mixed" and finally_)
        return [] if mode == "none" else [*{*own, *self._members()}] if everyone else own

    def _fail(self, result: str) -> None:
        if self.state.result == "success":
            self.state.result = result

    def _terminate(self, result: str = "success") -> None:
        self._fail(result)
        name = self.unit.values.get("KillSignal", "").removeprefix("SIG")
        signal = SIGNALS.index(name) if name in SIGNALS else parse_id(name) or SIGTERM
        victims = sorted(self._victims(finally_=False))
        if victims:
            self.enter("stop-sigterm", self.unit.timeout("Stop"))
        for pid in victims:
            self.machine.processes.signal(pid, signal)
            if (record := self.machine.processes.get(pid)) is not None and record.stopped:
                self.machine.processes.signal(pid, SIGCONT)
        if not victims:
            self._finish_if_gone()

    def _kill(self) -> None:
        names, after_post = self._members(), self.state.sub == "stop-post"
        if not after_post:
            self.enter("stop-sigkill")
        for pid in sorted(self._victims(finally_=True)):
            if pid in names:
                self.say(f"Killing process {pid} ({names[pid]}) with signal SIGKILL.", NOTICE)
                self.machine.processes.signal(pid, SIGKILL)

    def _finish_if_gone(self) -> None:
        if self._victims(finally_=False):
            return
        if self._victims(finally_=True):
            self._kill()
        else:
            self.state.main_pid = self.state.control_pid = 0
            self._run(("ExecStopPost", 0))

    def _die(self) -> None:
        state, values, files = self.state, self.unit.values, self.machine.files
        self.report_result()
        for pid, name in self._members().items():
            self.say(f"Unit process {pid} ({name}) remains running after unit stopped.")
        state.restarting = self._should_restart()
        preserve = values.get("RuntimeDirectoryPreserve", "no")
        again = state.restarting or self.manager.jobs.kind_for(self.unit.name) == "restart"
        if not parse_boolean(preserve) and not (preserve == "restart" and again):
            for name in self.unit.lists.get("RuntimeDirectory", ()):
                remove_tree(files, f"/run/{name}")
        for path in state.private_tmp:
            remove_tree(files, path)
        if "ProtectHome" in values or "DynamicUser" in values:
            remove_tree(files, sandbox.stand_ins_of(self.unit))
        state.private_tmp, state.trigger_env = (), {}
        if not state.restarting:
            close_descriptors(self.machine, state)
        if "PIDFile" in values:
            with suppress(OSError):
                files.unlink(values["PIDFile"])
        self.enter("dead" if state.result in ("success", "exec-condition") else "failed")
        if state.restarting:
            self.enter("auto-restart", max(self.unit.span("RestartSec", 0.1), _LEAST_RESTART_DELAY))

    def _should_restart(self) -> bool:
        state = self.state
        how = state.main and state.main.exit
        if state.stop_requested or (how and self._listed("RestartPreventExitStatus", how)):
            return False
        forced = how is not None and self._listed("RestartForceExitStatus", how)
        return forced or state.result in _RESTARTS_AFTER.get(
            self.unit.values.get("Restart", ""), ()
        )

    def _restart(self) -> None:
        if problem := self.manager.jobs.try_request(self.unit.name, "restart"):
            self.say(f"Failed to schedule restart job: {problem}", WARNING)
            self._fail("resources")
            self.report_result()
            self.enter("failed")
        else:
            self.state.restarts += 1
            self.say(f"Scheduled restart job, restart counter is at {self.state.restarts}.")
