"""zip."""

import posixpath
import re
import stat
import zlib
from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.archives.codecs import DamagedError, deflate
from linuxops_env.host.sim.programs.archives.zip_format import (
    CIPHER_HEADER,
    DEFLATED,
    ENCRYPTED,
    HAS_DESCRIPTOR,
    STORED,
    UNIX,
    Member,
    cipher,
    dos_stamp,
    read_archive,
    unix_extra,
    write_archive,
)
from linuxops_env.host.sim.programs.files.walk import start_node, walk_tree
from linuxops_env.host.sim.programs.text.inputs import read_all

_ZIP: Final = Options(
    "r|recurse-paths q|quiet j|junk-paths m|move u|update f|freshen d|delete y|symlinks "
    "D|no-dir-entries @|names-stdin X|no-extra T|test g|grow x|exclude= i|include= P|password= "
    "e|encrypt n|suffixes= show-files filesync 0 1 2 3 4 5 6 7 8 9"
)
_LONG_NAMES: Final = {"-sf": "--show-files", "-FS": "--filesync"}
_PACKED_SUFFIXES: Final = ".Z:.zip:.zoo:.arc:.lzh:.arj"
_BINARY: Final = re.compile(b"[\0-\6\x0e-\x19\x1c-\x1f]")
_NOTHING_TO_DO, _BAD_ARGUMENTS, _UNREADABLE = 12, 16, 18


def _arguments(process: Process) -> Parsed:
    """-x and -i take every word up to the next option."""
    args, listing = list[str](), ""
    for arg in process.args:
        if arg in ("-x", "-i", "--exclude", "--include"):
            listing = arg
        elif listing and not arg.startswith("-"):
            args += [listing, arg] * (arg != "@")
            listing *= arg != "@"
        else:
            args.append(_LONG_NAMES.get(arg, arg))
            listing = ""
    return _ZIP.parse(process, args)


def _inside(path: str) -> str:
    return re.sub(r"^(?:\./|/)+", "", path)


class _Zip:
    def __init__(self, process: Process, given: Parsed) -> None:
        self.process, self.given, self.files = process, given, process.files
        path = given.operands[0] if given.operands else "-"
        self.path = path if path == "-" or "." in posixpath.basename(path) else f"{path}.zip"
        self.fd, self.level = 2 if path == "-" else 1, int(given.last_of(*"0123456789") or 6)
        self.patterns = {key: self._patterns(key) for key in "xi"}
        self.members: dict[str, Member] = {}
        self.comment, self.status = b"", 0

    def _patterns(self, key: str) -> list[str]:
        patterns = []
        for text in self.given.all(key):
            patterns += text_lines(self.files.read(text[1:])) if text[:1] == "@" else [text]
        return [_inside(pattern) for pattern in patterns]

    def say(self, line: str) -> None:
        if "q" not in self.given:
            self.process.write(line + "\n", self.fd)

    def fail(self, message: str, status: int, cause: str = "") -> NoReturn:
        self.process.write(
            f"{cause and f'zip I/O error: {cause}'}\nzip error: {message}\n", self.fd
        )
        raise ProgramExit(status)

    def load(self) -> None:
        if self.path == "-" or self.files.find(self.path) is None:
            if self.given.last_of("u", "f", "d", "g"):
                self.say(f"\tzip warning: {self.path} not found or empty")
            return
        try:
            members, self.comment = read_archive(
                self.files.table.budget, self.files.read(self.path)
            )
        except OSError as error:
            self.fail(f"Could not create output file ({self.path})", 15, error.strerror or "")
        except DamagedError:
            self.say("\tzip warning: missing end signature--probably not a zip file (did you")
            self.say("\tzip warning: remember to use binary mode when you transferred it?)")
            self.say("\tzip warning: (if you are trying to read a damaged archive try -F)")
            self.fail(f"Zip file structure invalid ({self.path})", 3)
        self.members = {member.name: member for member in members}

    def _is_wanted(self, name: str) -> bool:
        excluded, included = self.patterns["x"], self.patterns["i"]
        self.process.machine.budget.spend(len(excluded) + len(included))
        if any(glob_match(pattern, name) for pattern in excluded):
            return False
        return not included or any(glob_match(pattern, name) for pattern in included)

    def stored_names(self, pattern: str) -> list[str]:
        self.process.machine.budget.spend(len(self.members))
        names = [name for name in self.members if glob_match(_inside(pattern), name)]
        if not names:
            self.say(f"\tzip warning: name not matched: {pattern}")
        return [name for name in names if self._is_wanted(name)]

    def gather(self, paths: list[str]) -> dict[str, tuple[str, Inode | None]]:
        """Each name to store, and the path and file that it comes from."""
        given, found = self.given, dict[str, tuple[str, Inode | None]]()
        archive, follows = self.files.find(self.path), "y" not in given
        for path in paths:
            if path == "-":
                found[path] = path, None
                continue
            if self.files.find(path, follow=follows) is None:
                stored = ((name, self.files.find(name)) for name in self.stored_names(path))
                found |= {name: (name, inode) for name, inode in stored if inode}
                continue
            top = start_node(self.files, path, follow=follows)
            depth = 2**30 if "r" in given else 0
            for node in walk_tree(
                self.files, top, lambda *_: None, follow=follows, max_depth=depth
            ):
                inode = node.inode
                name = _inside(node.path.rstrip("/") + "/" * inode.is_dir)
                is_left_out = inode.is_dir and given.last_of("D", "j")
                if not name or is_left_out or (archive and archive.ino == inode.ino):
                    continue
                if inode.is_link and follows:
                    self.say(f"\tzip warning: name not matched: {node.path}")
                elif not (inode.is_dir or inode.is_file or inode.is_link):
                    self.say(f"\tzip warning: ignoring special file: {node.path}")
                elif self._is_wanted(name):
                    name = node.name if "j" in given else name
                    self._check_unique(
                        name, found.setdefault(name, (node.path, inode))[0], node.path
                    )
        return found

    def _check_unique(self, name: str, first: str, second: str) -> None:
        if first.rstrip("/") != second.rstrip("/"):
            hint = f"\n{'':21}this may be a result of using -j" * ("j" in self.given)
            self.say(
                f"\tzip warning:   first full name: {first}\n{'':22}second full name: {second}"
            )
            self.say(f"{'':21}name in zip file repeated: {name}{hint}")
            self.fail("Invalid command arguments (cannot repeat names in zip file)", _BAD_ARGUMENTS)

    def _member(self, name: str, path: str, inode: Inode | None) -> Member:
        process, given, budget = self.process, self.given, self.process.machine.budget
        data = bytes(inode.data) if inode and not inode.is_file else read_all(process, path)
        mode, mtime = (inode.mode, inode.mtime) if inode else (stat.S_IFIFO | 0o600, process.now)
        suffixes = tuple((given.get("n") or _PACKED_SUFFIXES).split(":"))
        packed, method, flags, stamp = data, STORED, 0, dos_stamp(mtime)
        is_tried = bool(self.level and data) and not stat.S_ISLNK(mode)
        is_tried = is_tried and (self.level == 9 or not name.endswith(suffixes))
        budget.spend(40 + (len(data) >> 7))
        if is_tried and len(smaller := deflate(budget, data, self.level)) < len(data):
            packed, method = smaller, DEFLATED
            flags = 4 if self.level <= 2 else 2 if self.level >= 8 else 0
        if "P" in given and not stat.S_ISDIR(mode):
            salt = process.machine.random().randbytes(CIPHER_HEADER - 1) + bytes([stamp >> 8 & 255])
            packed = cipher(budget, given.get("P") or "", salt + packed, encrypts=True)
            flags |= ENCRYPTED | HAS_DESCRIPTOR
        flags |= 0 if name.isascii() else 0x800
        return Member(
            name, UNIX << 8 | 30, flags, method, stamp, zlib.crc32(data), len(data),
            is_tried and not _BINARY.search(data, 0, 65536),
            mode << 16 | 0x10 * stat.S_ISDIR(mode) | (not mode & stat.S_IWUSR),
            unix_extra(mtime, inode.uid, inode.gid) if inode and "X" not in given else b"",
            packed,
        )  # fmt: skip

    def add(self, found: dict[str, tuple[str, Inode | None]]) -> bool:
        """Whether anything changed."""
        given, has_changed = self.given, False
        for name in [*self.members, *(name for name in found if name not in self.members)]:
            old = self.members.get(name)
            if name not in found:
                has_changed |= "filesync" in given and self.delete([name])
                continue
            path, inode = found[name]
            if old and inode:
                age = dos_stamp(inode.mtime) - old.stamp
                is_same = not age and (inode.is_dir or inode.size == old.size)
                if is_same if "filesync" in given else given.last_of("u", "f") and age <= 0:
                    continue
            elif "f" in given:
                continue
            verb = "  adding" if old is None else "freshening" if "f" in given else "updating"
            try:
                member = self.members[name] = self._member(name, path, inode)
            except OSError as error:
                self.say(f"{verb}: {name}\nzip warning: {error.strerror}")
                self.say(f"\tzip warning: could not open for reading: {name}")
                self.status = _UNREADABLE
                continue
            saved = (200 * (member.size - member.packed_size) // (member.size or 1) + 1) // 2
            self.say(f"{verb}: {name} ({'deflated' if member.method else 'stored'} {saved}%)")
            has_changed = True
        return has_changed

    def delete(self, names: list[str]) -> bool:
        for name in names:
            self.say(f"deleting: {self.members.pop(name).name}")
        return bool(names)

    def save(self) -> None:
        if len(self.members) > 0xFFFF:
            self.process.unsupported("an archive of more than 65535 files")
        if not self.members:
            self.say("\tzip warning: zip file empty")
        data = write_archive(self.files.table.budget, list(self.members.values()), self.comment)
        self.process.write_operand("/dev/stdout" if self.path == "-" else self.path, data)

    def test(self) -> None:
        passwords = [f"-P{word}" for word in self.given.all("P")]
        status = self.process.run(["unzip", "-tqq", *passwords, self.path])
        self.say(f"test of {self.path} {'FAILED' if status else 'OK'}")
        if status:
            self.fail("Zip file invalid, could not spawn unzip, or wrong unzip", 8)

    def check_writable(self) -> None:
        if self.path != "-":
            is_new = self.files.find(self.path) is None
            try:
                self.files.open(self.path)
            except OSError as error:
                self.fail(f"Could not create output file ({self.path})", 15, error.strerror or "")
            if is_new:
                self.files.unlink(self.path)

    def show(self, found: dict[str, tuple[str, Inode | None]]) -> None:
        sizes = {name: i.size if i and not i.is_dir else 0 for name, (_, i) in found.items()}
        sizes = sizes or {name: member.size for name, member in self.members.items()}
        self.say("Would Add/Update:" if found else "Archive contains:")
        self.say("".join(f"  {name}\n" for name in sizes).rstrip("\n"))
        self.process.print(f"Total {len(sizes)} entries ({sum(sizes.values())} bytes)")

    def remove_sources(self, found: dict[str, tuple[str, Inode | None]]) -> None:
        for name, (path, inode) in reversed(found.items()):
            if inode and name in self.members:
                with suppress(OSError):
                    (self.files.rmdir if inode.is_dir else self.files.unlink)(path)


@command("/usr/bin/zip")
def zip_(process: Process) -> int:
    given = _arguments(process)
    job, paths = _Zip(process, given), given.operands[1:] if given.operands else ["-"]
    if "e" in given and "P" not in given:
        job.fail("Invalid command arguments (stderr is not a tty)", _BAD_ARGUMENTS)
    if "@" in given:
        paths = [*filter(None, decode(process.read_stdin()).split("\n")), *paths]
    job.load()
    if "d" in given:
        doomed = {name for pattern in paths for name in job.stored_names(pattern)}
        found, names = {}, [name for name in job.members if name in doomed]
    else:
        stored = [name for name in job.members if process.files.find(name)]
        found, names = job.gather(paths or (stored if given.last_of("u", "f") else [])), []
    if "show-files" in given:
        job.show(found)
        return 0
    if found or names:
        job.check_writable()
    elif not (given.last_of("u", "f") or "i" in given or ("T" in given and job.members)):
        hint = job.path
        if "r" in given and paths and "d" not in given:
            words = process.args[: process.args.index(given.operands[0]) + 1]
            hint = f"try: zip {' '.join([*words, '.', '-i', *process.args[len(words) :]])}"
        job.fail(f"Nothing to do! ({hint})", _NOTHING_TO_DO)
    if job.delete(names) or job.add(found) or job.status or ("i" in given and not job.members):
        try:
            job.save()
        except OSError as error:
            job.fail(
                "Output file write failure (write error on zip file)", 14, error.strerror or ""
            )
    elif "filesync" in given:
        job.say("Archive is current")
    elif "T" not in given:
        return _NOTHING_TO_DO
    if "T" in given:
        job.test()
    if "m" in given:
        job.remove_sources(found)
    if job.status:
        job.say("\nzip warning: Not all files were readable")
    return job.status
