"""run-parts, with which cron runs the scripts of a directory."""

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.formats.crontabs import is_part_name
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import WAIT, YIELD, Routine, Wait
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import compile_regex

_RUN_PARTS = Options("test list v|verbose report reverse exit-on-error a|arg= regex= lsbsysinit")


class _Parts(Routine):
    """`outputs` has the pipes that a script prints to, if its name must come before its words."""

    def __init__(self, options: Parsed, paths: list[str]) -> None:
        self.options, self.pending = options, paths[::-1]
        self.path, self.child, self.status = "", 0, 0
        self.outputs: dict[int, int] = {}
        self.is_named = False

    def resume(self, process: Process) -> int | Wait:
        while self.child or self.pending:
            if not self.child:
                self._start(process, self.pending.pop())
                continue
            if self._pass_on(process):
                return YIELD
            if (how := process.reap(self.child)) is None:
                return WAIT
            for source in self.outputs.values():
                process.close(source)
            self.child, self.outputs = 0, {}
            if how.signal:
                self._fail(process, f"exited because of uncaught signal {how.signal}")
            elif how.status:
                self._fail(process, f"exited with return code {how.status}")
        return self.status

    def _start(self, process: Process, path: str) -> None:
        argv, self.path, self.is_named = [path, *self.options.all("a")], path, False
        if "v" in self.options:
            process.warn(" ".join(["executing", *argv]))
        pipes = {fd: process.pipe() for fd in (1, 2) if "report" in self.options}
        try:
            self.child = process.spawn(argv, fds={fd: ends[1] for fd, ends in pipes.items()})
            self.outputs = {fd: ends[0] for fd, ends in pipes.items()}
        except OSError as error:
            process.warn(f"failed to exec {path}: {error.strerror}")
            self._fail(process, "exited with return code 1")
        for ends in pipes.values():
            for fd in ends[bool(self.child) :]:
                process.close(fd)

    def _pass_on(self, process: Process) -> bool:
        """Whether there was anything."""
        printed = {fd: process.read_some(source) for fd, source in self.outputs.items()}
        for fd, data in printed.items():
            if data:
                process.write(b"" if self.is_named else f"{self.path}:\n", fd)
                process.write(data, fd)
                self.is_named = True
        return any(printed.values())

    def _fail(self, process: Process, what: str) -> None:
        process.warn(f"{self.path} {what}")
        self.status = 1
        self.pending = [] if "exit-on-error" in self.options else self.pending


@command("/usr/bin/run-parts")
def run_parts(process: Process) -> Routine | None:
    options, files = _RUN_PARTS.parse(process), process.files
    if len(options.operands) != 1:
        _RUN_PARTS.usage_error(process, "missing operand")
    directory, pattern = options.operands[0], options.get("regex")
    accepts = compile_regex(process, pattern, extended=True).search if pattern else is_part_name
    with process.reporting(f"failed to open directory {directory}"):
        names = sorted(filter(accepts, files.listdir(directory)), reverse="reverse" in options)
    found = ((path, files.find(path)) for path in (f"{directory}/{name}" for name in names))
    paths = [
        path
        for path, inode in found
        if inode and inode.is_file and ("list" in options or files.allows(inode, EXECUTE))
    ]
    if not options.last_of("list", "test"):
        return _Parts(options, paths)
    process.write("".join(f"{path}\n" for path in paths))
    return None
