"""One run of tar: what its command line asks for, and how it reports."""

import stat
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.archives.tar_format import FILE_TYPES, HARD_LINK, Member
from linuxops_env.host.sim.programs.files.messages import curly, escaped
from linuxops_env.host.sim.programs.text.inputs import read_all, records

_OPTIONS: Final = Options(
    """c|create x|extract|get t|list r|append u|update d|diff|compare A|catenate|concatenate delete
    f|file= C|directory= T|files-from= X|exclude-from= exclude= exclude-vcs null no-null add-file=
    z|gzip|gunzip|ungzip j|bzip2 J|xz a|auto-compress I|use-compress-program= v|verbose
    p|preserve-permissions|same-permissions no-same-permissions same-owner o|no-same-owner
    numeric-owner owner= group= mode= mtime= P|absolute-names h|dereference hard-dereference
    k|keep-old-files skip-old-files keep-newer-files overwrite no-overwrite-dir U|unlink-first
    m|touch O|to-stdout strip-components= transform|xform= show-transformed-names one-top-level=?
    wildcards no-wildcards anchored no-anchored recursion no-recursion remove-files sort=
    one-file-system N|newer|after-date= newer-mtime= H|format= posix ignore-failed-read warning=
    full-time utc verbatim-files-from force-local W|verify acls xattrs selinux no-acls no-xattrs""",
    permute=False,
    usage_status=2,
)
_OLD_STYLE_VALUES: Final = "fCTXINHbgKLV"
_MATCHING: Final = ("wildcards", "no-wildcards", "anchored", "no-anchored")
_VCS: Final = (".git", ".gitignore", ".gitattributes", ".gitmodules", ".svn", ".hg", ".bzr", "CVS")


class Name(NamedTuple):
    """An operand, with the positional options that were in force at its place."""

    text: str
    directory: str
    excludes: tuple[str, ...]
    recursive: bool
    wildcards: bool
    anchored: bool


def printable(name: str) -> str:
    return name if name.isprintable() and "\\" not in name else escaped(name, "\\")


class TarJob:
    def __init__(self, process: Process) -> None:
        self.process, self.status = process, 0
        self.names: list[Name] = []
        # The positional options as they stand at the end, and those that no operand follows.
        self.last = Name("", process.cwd, (), True, False, True)
        self.dangling: list[str] = []
        self._list_end = b"\n"
        self._said: set[str] = set()
        self._owner_width = 19
        self.given = Parsed(self._read_arguments(), [])
        self.archive = self.given.get("f") or process.env.get("TAPE") or "-"
        self.verbosity = len(self.given.all("v")) + ("t" in self.given)
        writes_stdout = "O" in self.given or ("c" in self.given and self.archive == "-")
        self._listing_fd = 2 if writes_stdout else 1

    def _read_arguments(self) -> list[tuple[str, str]]:
        args, given = list(self.process.args), []
        if args and not args[0].startswith("-"):
            letters, rest, args = args[0], args[1:], []
            for letter in letters:
                args.append(f"-{letter}")
                if letter in _OLD_STYLE_VALUES:
                    if not rest:
                        self.usage(f"Old option '{letter}' requires an argument.")
                    args.append(rest.pop(0))
            args += rest
        while args:
            self.process.machine.budget.spend(len(args) >> 4)
            parsed = _OPTIONS.parse(self.process, args)
            given += parsed.given
            for key, value in parsed.given:
                self._positional(key, value)
            rest = parsed.operands
            ended = len(rest) < len(args) and args[-len(rest) - 1] == "--"
            options = (i for i, arg in enumerate(rest) if arg.startswith("-") and arg != "-")
            count = len(rest) if ended else next(options, len(rest))
            for text in rest[:count]:
                self._positional("add-file", text)
            args = rest[count:]
        return given

    def _positional(self, key: str, value: str) -> None:
        last = self.last
        if key == "add-file":
            self.names.append(last._replace(text=value))
            self.dangling.clear()
        elif key == "T":
            for line in self._lines(value):
                if line.startswith("-") and self._list_end == b"\n":
                    self.process.unsupported("options inside a list of files")
                self._positional("add-file", line)
            self.dangling.clear()
        elif key == "C":
            directory = value if value.startswith("/") else f"{last.directory}/{value}"
            self.last = last._replace(directory=directory)
            self.dangling.append(f"-C {curly(value)}")
        elif key in ("exclude", "X", "exclude-vcs"):
            more = self._lines(value) if key == "X" else [value] if key == "exclude" else _VCS
            self.last = last._replace(excludes=(*last.excludes, *more))
            self.dangling.append(
                f"--{key.replace('X', 'exclude-from')} {curly(value) if value else ''}".strip()
            )
        elif key in ("null", "no-null"):
            self._list_end = b"\0" if key == "null" else b"\n"
        elif key in ("recursion", "no-recursion"):
            self.last = last._replace(recursive=key == "recursion")
        elif key in _MATCHING[:2]:
            self.last = last._replace(wildcards=key == "wildcards")
        elif key in _MATCHING[2:]:
            self.last = last._replace(anchored=key == "anchored")

    def _lines(self, path: str) -> list[str]:
        try:
            data = read_all(self.process, path)
        except OSError as error:
            self.fatal(f"{path}: Cannot stat: {error.strerror}")
        end = b"\0" if b"\0" in data else self._list_end
        return [decode(line) for line in records(self.process, data, end, work=4) if line]

    def is_excluded(self, path: str, patterns: tuple[str, ...]) -> bool:
        """A pattern may match from the start of any component to the end of any."""
        if not patterns:
            return False
        parts = path.rstrip("/").split("/")
        self.process.machine.budget.spend(len(patterns) * len(parts) ** 2)
        anchored = self.given.last_of("anchored", "no-anchored") == "anchored"
        literal = self.given.last_of("wildcards", "no-wildcards") == "no-wildcards"
        pieces = [
            "/".join(parts[start:end])
            for start in range(1 if anchored else len(parts))
            for end in range(start + 1, len(parts) + 1)
        ]
        return any(
            pattern == piece or (not literal and glob_match(pattern, piece))
            for pattern in patterns
            for piece in pieces
        )

    def enter(self, directory: str) -> None:
        try:
            self.process.files.stat(f"{directory}/.")
        except OSError as error:
            typed = directory.removeprefix(f"{self.process.cwd}/")
            self.fatal(f"{typed}: Cannot open: {error.strerror}")

    def relative(self, name: str, what: str = "member names") -> str:
        """Without the leading slashes and `..` that would let a member escape."""
        if "P" in self.given:
            return name
        parts = name.split("/")
        keep = len(parts) - parts[::-1].index("..") if ".." in parts else 0
        safe = "/".join(parts[keep:]).lstrip("/")
        if safe != name:
            message = f"Removing leading `{name[: len(name) - len(safe)]}' from {what}"
            if message not in self._said:
                self._said.add(message)
                self.process.warn(message)
        return safe or "."

    # Reporting

    def announce(self, member: Member, name: str) -> None:
        if self.verbosity:
            line = printable(name) if self.verbosity == 1 else self._long_line(member, name)
            self.process.write(line + "\n", self._listing_fd)

    def _long_line(self, member: Member, name: str) -> str:
        mode = stat.filemode(FILE_TYPES.get(member.kind, stat.S_IFREG) | member.mode)
        name, size = printable(name), str(len(member.data))
        if member.kind == HARD_LINK:
            mode, name = f"h{mode[1:]}", f"{name} link to {printable(member.link)}"
        elif mode[0] == "l":
            name += f" -> {printable(member.link)}"
        elif mode[0] in "bc":
            size = "{},{}".format(*member.device)
        owner = f"{member.user or member.uid}/{member.group or member.gid}"
        if "numeric-owner" in self.given:
            owner = f"{member.uid}/{member.gid}"
        self._owner_width = max(self._owner_width, len(owner) + 1 + len(size))
        when = format_time("%F %T" if "full-time" in self.given else "%F %R", member.mtime)
        return f"{mode} {owner}{size.rjust(self._owner_width - len(owner))} {when} {name}"

    def error(self, message: str) -> None:
        self.process.warn(message)
        self.status = 2

    def fatal(self, message: str) -> NoReturn:
        self.process.warn(message)
        self.process.die("Error is not recoverable: exiting now", 2)

    def usage(self, message: str) -> NoReturn:
        self.process.warn(message)
        self.process.eprint("Try 'tar --help' or 'tar --usage' for more information.")
        raise ProgramExit(2)

    def transform(self, names: list[str]) -> list[str]:
        """Apply --transform, whose expressions are sed's."""
        scripts = [arg for script in self.given.all("transform") for arg in ("-e", script)]
        if not scripts or not names:
            return names
        text = "".join(f"{name}\n" for name in names)
        done = self.process.capture(["sed", *scripts], stdin=encode(text))
        results = text_lines(done.stdout)
        if done.status or len(results) != len(names):
            self.process.unsupported("this --transform expression")
        return results
