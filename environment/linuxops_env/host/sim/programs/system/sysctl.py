"""sysctl, and systemd-sysctl, which applies the same files at boot."""

import errno
from collections.abc import Iterator
from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel import tunables
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import compile_glob, compile_regex

_SYSCTL: Final = Options(
    "a|A|X|all b|binary e|ignore N|names n|values q|quiet r|pattern= w|write p|f|load=? system "
    "dry-run"
)
# A later directory's file hides one of the same name.
_DIRECTORIES: Final = ("/usr/lib", "/usr/local/lib", "/run", "/etc")
_MAIN_FILE: Final = "/etc/sysctl.conf"
_SETTING_WORK: Final = 40
# Linux has many more settings under these than we do.
_INCOMPLETE: Final = ("abi", "debug", "dev", "fs", "kernel", "net", "user", "vm")
# Common in guides to tuning, and missing in a container or in any kernel since 4.12.
_ABSENT: Final = (
    "net.core.default_qdisc", "net.core.netdev_max_backlog", "net.ipv4.tcp_max_orphans",
    "net.ipv4.tcp_mem", "net.ipv4.tcp_tw_recycle",
)  # fmt: skip


class _Assignment(NamedTuple):
    name: str
    value: str
    may_fail: bool = False


def _dotted(key: str) -> str:
    return key.strip().strip("/").replace("/", ".")


def _system_files(process: Process) -> list[str]:
    directories = filter(process.files.is_dir, (f"{top}/sysctl.d" for top in _DIRECTORIES))
    found = {name: f"{top}/{name}" for top in directories for name in process.files.listdir(top)}
    return [found[name] for name in sorted(found) if name.endswith(".conf")]


def _assignments(process: Process, path: str, complaint: str) -> Iterator[_Assignment]:
    content = process.read_operand(path)
    process.machine.budget.spend(content.count(b"\n"))
    for number, line in enumerate(map(str.strip, text_lines(content)), 1):
        key, equals, value = line.partition("=")
        if line[:1] in ("", "#", ";") or (line[0] == "-" and not equals):
            continue
        process.machine.budget.spend(_SETTING_WORK)
        if not equals:
            process.eprint(complaint.format(path=path, number=number, line=line))
            continue
        names = [_dotted(key.removeprefix("-"))]
        if "*" in key:
            process.machine.budget.spend(10 * _SETTING_WORK)
            names = list(filter(compile_glob(names[0]), tunables.settings(process.machine)))
        yield from (_Assignment(name, value.strip(), line[0] == "-") for name in names)


def _missing(process: Process, name: str) -> FileNotFoundError:
    if name.partition(".")[0] in _INCOMPLETE and name not in _ABSENT:
        process.machine.note_unsupported(f"{process.name}: the setting {name}")
    return FileNotFoundError(errno.ENOENT, "No such file or directory", name)


def _write(process: Process, setting: _Assignment, known: dict[str, str]) -> None:
    """Raises OSError, which has a file name only if there is no such setting."""
    if setting.name not in known:
        raise _missing(process, setting.name)
    if process.cred.uid:
        raise fail(errno.EACCES)
    tunables.change(process.machine, setting.name, setting.value)


class _Sysctl:
    def __init__(self, process: Process, options: Parsed) -> None:
        self.process, self.options, self.status = process, options, 0
        process.machine.budget.spend(3 * _SETTING_WORK)
        self.known = tunables.settings(process.machine)
        pattern = options.get("r")
        self.regex = compile_regex(process, pattern, extended=True) if pattern else None

    def wants(self, name: str) -> bool:
        return self.regex is None or bool(self.regex.search(name))

    def show(self, name: str, value: str) -> None:
        forms = {"N": f"{name}\n", "n": f"{value}\n", "b": value}
        self.process.write(forms.get(self.options.last_of(*forms) or "", f"{name} = {value}\n"))

    def complain(self, name: str, error: OSError, may_fail: bool = False) -> None:
        if error.filename and "e" in self.options:
            return
        if error.filename:
            self.process.warn(f"cannot stat /proc/sys/{name.replace('.', '/')}: {error.strerror}")
        elif error.errno == errno.EACCES:
            self.process.warn(f'permission denied on key "{name}"{", ignoring" * may_fail}')
        else:
            self.process.warn(f'setting key "{name}"{", ignoring" * may_fail}: {error.strerror}')
        self.status |= not may_fail

    def read(self, key: str) -> None:
        self.process.machine.budget.spend(_SETTING_WORK)
        names = [name for name in self.known if not key or f"{name}.".startswith(f"{key}.")]
        for name in filter(self.wants, names):
            self.show(name, self.known[name])
        if not names:
            self.complain(key, _missing(self.process, key))

    def write(self, setting: _Assignment) -> None:
        try:
            if "dry-run" not in self.options:
                _write(self.process, setting, self.known)
                self.known[setting.name] = self.process.machine.tunables[setting.name]
        except OSError as error:
            self.complain(setting.name, error, setting.may_fail)
        else:
            if "q" not in self.options:
                self.show(setting.name, setting.value)

    def load(self, paths: list[str]) -> None:
        pending: list[_Assignment] = []
        for path in paths:
            if "system" in self.options and "q" not in self.options:
                self.process.print(f"* Applying {path} ...")
            try:
                complaint = "sysctl: {path}({number}): invalid syntax, continuing..."
                pending += _assignments(self.process, path, complaint)
            except OSError as error:
                self.process.warn(f'cannot open "{path}": {error.strerror}')
                self.status = 1
        for setting in pending:
            if self.wants(setting.name):
                self.write(setting)


@command("/usr/sbin/sysctl")
def sysctl(process: Process) -> int:
    options = _SYSCTL.parse(process)
    run = _Sysctl(process, options)
    if "system" in options:
        run.load(_system_files(process) + [_MAIN_FILE] * bool(process.files.find(_MAIN_FILE)))
    elif "p" in options:
        run.load([*filter(None, options.all("p")), *options.operands] or [_MAIN_FILE])
    elif "a" in options:
        run.read("")
    elif not options.operands:
        process.eprint("\nUsage:\n sysctl [options] [variable[=value] ...]")
        return 1
    for operand in () if options.last_of("system", "p", "a") else options.operands:
        key, equals, value = operand.partition("=")
        if equals:
            run.write(_Assignment(_dotted(key), value.strip()))
        elif "w" in options:
            process.warn("command line(0): invalid syntax, continuing...")
            run.status = 1
        else:
            run.read(_dotted(key))
    return run.status


@command("/usr/lib/systemd/systemd-sysctl")
def apply_at_boot(process: Process) -> int:
    complaint, status = "{path}:{number}: Line is not an assignment, ignoring: {line}", 0
    paths = process.args or filter(process.files.find, _system_files(process))
    last = {each.name: each for path in paths for each in _assignments(process, path, complaint)}
    known = tunables.settings(process.machine)
    for setting in last.values():
        try:
            _write(process, setting, known)
        except OSError as error:
            if error.errno != errno.EACCES and not setting.may_fail:
                is_fatal, path = error.errno != errno.ENOENT, setting.name.replace(".", "/")
                process.eprint(
                    f"Couldn't write '{setting.value}' to '{path}'"
                    f"{'' if is_fatal else ', ignoring'}: {error.strerror}"
                )
                status |= is_fatal
    return status
