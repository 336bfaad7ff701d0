"""start-stop-daemon, which Debian's init scripts and nginx's unit use."""

from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.acl import Credentials
from linuxops_env.host.sim.kernel.execute import find_executable, start
from linuxops_env.host.sim.kernel.killing import everyone, owns
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.kernel.signals import SIGKILL, SIGTERM, parse_signal
from linuxops_env.host.sim.libc.options import Options, Parsed

_OPTIONS: Final = Options(
    "S|start K|stop T|status p|pidfile= x|exec= n|name= u|user= pid= ppid= s|signal= R|retry= "
    "a|startas= t|test o|oknodo q|quiet c|chuid= g|group= d|chdir= b|background m|make-pidfile "
    "remove-pidfile k|umask=",
    usage_status=3,
)
_POLL_SECONDS: Final = 0.25


class _Request:
    def __init__(self, process: Process, options: Parsed) -> None:
        self.process, self.options, self.machine = process, options, process.machine
        self.nothing_done = 0 if "o" in options else 1
        self.pidfile = options.get("p")

    def usage(self, message: str) -> NoReturn:
        _OPTIONS.usage_error(self.process, message)

    def say(self, message: str) -> None:
        if "q" not in self.options:
            self.process.print(message)

    @property
    def subject(self) -> str:
        given = self.options.get
        by_file = self.pidfile and f"process in pidfile '{self.pidfile}'"
        by_pid = given("pid") and f"process with pid {given('pid')}"
        by_parent = given("ppid") and f"process(es) with parent pid {given('ppid')}"
        others = by_pid or by_parent or by_file or f"process(es) owned by '{given('u')}'"
        return given("n") or given("x") or others

    def listed_pid(self) -> int | None:
        if text := self.options.get("pid"):
            return parse_id(text)
        try:
            return parse_id("".join(self.process.files.read_text(self.pidfile or "").split()[:1]))
        except FileNotFoundError:
            return None
        except OSError as error:
            self.process.die(f"unable to open pidfile {self.pidfile} ({error.strerror})", 2)

    def matching(self) -> list[ProcessRecord]:
        given, found = self.options.get, everyone(self.process)
        if self.pidfile or "pid" in self.options:
            pid = self.listed_pid()
            found = [record for record in found if record.pid == pid]
        if user := given("u"):
            uid = self._uid(user)
            found = [record for record in found if record.cred.uid == uid]
        if path := given("x"):
            try:
                self.process.files.stat(path)
            except OSError as error:
                self.process.die(f"unable to stat {path} ({error.strerror})", 2)
            name = self.process.files.realpath(path).rpartition("/")[2][:15]
            found = [record for record in found if record.name == name]
        return [
            record
            for record in found
            if given("n") in (None, record.name) and given("ppid") in (None, str(record.ppid))
        ]

    def _uid(self, name: str) -> int:
        uid = self.machine.accounts.uid(name)
        if uid is None:
            self.process.die(f"user '{name}' not found", 2)
        return uid

    def status(self) -> int:
        if self.matching():
            return 0
        return 1 if self.pidfile and self.process.files.find(self.pidfile) else 3

    def _credentials(self) -> Credentials:
        accounts, cred = self.machine.accounts, self.process.cred
        name, _, group = (self.options.get("c") or "").partition(":")
        if name:
            user = accounts.user_by_id.get(self._uid(name))
            cred = accounts.credentials(user) if user else cred._replace(uid=self._uid(name))
        if group := group or self.options.get("g") or "":
            if (gid := accounts.gid(group)) is None:
                self.process.die(f"group '{group}' not found", 2)
            cred = cred._replace(gid=gid, groups=cred.groups | {gid})
        if self.process.cred.uid and cred[:2] != self.process.cred[:2]:
            self.process.die(f"unable to set gid to {cred.gid} (Operation not permitted)", 2)
        return cred

    def start(self) -> int | Routine:
        process, options = self.process, self.options
        program = options.get("a") or options.get("x")
        if program is None:
            self.usage("--start needs --exec or --startas")
        if "m" in options and not self.pidfile:
            self.usage("--make-pidfile requires --pidfile")
        if self.matching():
            self.say(f"{options.get('x') or 'process'} already running.")
            return self.nothing_done
        argv, cred = (program, *options.operands), self._credentials()
        if "t" in options:
            self.say(f"Would start {' '.join(argv)} .")
            return 0
        mask, cwd = options.get("k"), process.files.absolute(options.get("d") or "/")
        if mask is not None and (not 0 < len(mask) < 6 or set(mask) - set("01234567")):
            self.usage("umask value must be a positive number")
        umask = int(mask, 8) & 0o777 if mask else process.files.umask
        if not process.files.is_dir(cwd):
            process.die(f"unable to chdir() to {cwd} (No such file or directory)", 2)
        try:
            find_executable(process.files, program, "")
            if "b" not in options:
                self._note_pid(process.pid)
                process.change(umask=umask)
                return process.exec(argv, cred=cred, cwd=cwd)
        except OSError as error:
            process.die(f"unable to start {program} ({error.strerror})", 2)
        parent = process.record
        record = ProcessRecord(
            argv,
            cred=cred,
            cwd=cwd,
            umask=umask,
            env=process.env,
            unit=parent.unit,
            limits=parent.limits,
            view=parent.view,
        )
        pid = self.machine.processes.add(record).pid
        self._note_pid(pid)
        start(self.machine, pid)
        return 0

    def _note_pid(self, pid: int) -> None:
        if "m" in self.options and self.pidfile:
            try:
                self.process.files.write(self.pidfile, f"{pid}\n")
            except OSError as error:
                problem = f"unable to open pidfile '{self.pidfile}' for writing"
                self.process.die(f"{problem} ({error.strerror})", 2)

    def _schedule(self) -> list[tuple[int | None, int]]:
        """Steps of a signal to send, or else of seconds to wait."""
        first = parse_signal(self.options.get("s") or str(SIGTERM))
        if first is None:
            self.usage("signal value must be numeric or name of signal (KILL, INT, ...)")
        retry = self.options.get("R")
        if retry is None:
            return [(first, 0)]
        steps: list[tuple[int | None, int]] = []
        for item in (retry if "/" in retry else f"-{first}/{retry}/-{SIGKILL}/{retry}").split("/"):
            if item == "forever":
                self.process.unsupported("a schedule that repeats forever")
            seconds, signal = parse_id(item), parse_signal(item.removeprefix("-"))
            if seconds is None and signal is None:
                self.usage("invalid timeout value in schedule")
            steps.append((signal, 0) if seconds is None else (None, seconds))
        return steps

    def _targets(self) -> list[ProcessRecord]:
        found = self.matching()
        failures = [(r.pid, "Operation not permitted") for r in found if not owns(self.process, r)]
        only_file = self.pidfile and not any(key in self.options for key in "xnu")
        if only_file and not found and (pid := self.listed_pid()):
            failures.append((pid, "No such process"))
        for pid, reason in failures:
            self.process.warn(f"warning: failed to kill {pid}: {reason}")
        if failures:
            self.say(f"{len(failures)} pids were not killed")
        return [record for record in found if owns(self.process, record)]

    def stop(self) -> int:
        steps, table = self._schedule(), self.machine.processes
        pids = [record.pid for record in self._targets()]
        if not pids:
            self.say(f"No {self.subject} found running; none killed.")
            return self.nothing_done
        if "t" in self.options:
            for pid in pids:
                self.say(f"Would send signal {steps[0][0]} to {pid}.")
            return 0
        for signal, seconds in steps:
            for pid in pids if signal is not None else ():
                table.signal(pid, signal or 0)
            deadline = self.process.now + seconds
            while self.process.now < deadline and any(map(table.get, pids)):
                self.machine.budget.spend(20)
                self.process.sleep(_POLL_SECONDS)
        left = sum(table.get(pid) is not None for pid in pids)
        if left and "R" in self.options:
            self.say(f"Program {self.subject}, {left} process(es), refused to die.")
            return 2
        if "remove-pidfile" in self.options and self.pidfile:
            with suppress(FileNotFoundError):
                self.process.files.unlink(self.pidfile)
        return 0


@command("/usr/sbin/start-stop-daemon")
def start_stop_daemon(process: Process) -> int | Routine:
    options = _OPTIONS.parse(process)
    request = _Request(process, options)
    actions = [key for key in "SKT" if key in options]
    if len(actions) != 1:
        request.usage(
            "only one command can be specified"
            if actions
            else "need one of --start or --stop or --status"
        )
    if not any(key in options for key in ("x", "pid", "ppid", "p", "u", "n")):
        request.usage("need at least one of --exec, --pid, --ppid, --pidfile, --user or --name")
    return {"S": request.start, "K": request.stop, "T": request.status}[actions[0]]()
