"""unzip, zipinfo, funzip and zipgrep."""

import re
import zlib
from contextlib import suppress
from itertools import takewhile
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.archives.codecs import GZIP, DamagedError
from linuxops_env.host.sim.programs.archives.zip_format import (
    DEFLATED,
    ENCRYPTED,
    STORED,
    Member,
    read_archive,
)
from linuxops_env.host.sim.programs.archives.zip_listing import contents, info_row, info_totals
from linuxops_env.host.sim.programs.files.messages import join, parent_name

_UNZIP: Final = Options("l v t p c z o n q j u f C X K D d= P= x", permute=False)
_ZIPINFO: Final = Options("1 2 s m l h t T C x", permute=False)
_NO_DIRECTORY: Final = """\
  End-of-central-directory signature not found.  Either this file is not
  a zipfile, or it constitutes one disk of a multi-part archive.  In the
  latter case the central directory and zipfile comment will be found on
  the last disk(s) of this archive."""
_NO_ARCHIVE, _NO_MATCH, _CANNOT_WRITE, _WRONG_PASSWORD = 9, 11, 50, 82


class _Unzip:
    def __init__(self, process: Process, given: Parsed, is_info: bool) -> None:
        self.process, self.given, self.files, self.is_info = process, given, process.files, is_info
        self.directory, self.wanted, self.excluded = given.get("d"), list[str](), list[str]()
        words, patterns = given.operands[:0:-1], self.wanted
        while words:
            word = words.pop()
            if word.startswith("-d") and not is_info and (word[2:] or words):
                self.directory, patterns = word[2:] or words.pop(), self.wanted
            elif word == "-x":
                patterns = self.excluded
            else:
                patterns.append(word)
        self.quiet = 2 if "p" in given else len(given.all("q"))
        self.overwrites = {"o": True, "n": False, None: None}[
            "n" if "n" in given else given.last_of("o")
        ]
        self.status = self.skipped = 0
        self.links: list[tuple[str, str]] = []
        self.made: list[tuple[str, Member]] = []

    def say(self, line: str) -> None:
        if not self.quiet:
            self.process.print(line)

    def complain(self, line: str, status: int) -> None:
        self.process.write(line + "\n", 1 if "t" in self.given or self.is_info else 2)
        self.status = max(self.status, status)

    def open(self, name: str) -> tuple[str, bytes, list[Member], bytes] | None:
        program, has_tried = "zipinfo" if self.is_info else "unzip", False
        for path in (name, f"{name}.zip", f"{name}.ZIP"):
            inode = self.files.find(path)
            if inode is None or inode.is_dir:
                continue
            try:
                data = self.files.read(path)
            except OSError as error:
                self.complain(
                    f"error:  cannot open zipfile [ {path} ]\n        {error.strerror}", 0
                )
                continue
            if not (self.is_info and b"PK\5\6" in data):
                self.say(f"Archive:  {path}")
            try:
                return path, data, *read_archive(self.files.table.budget, data)
            except DamagedError as damage:
                if damage.kind != "format":
                    self.process.unsupported("an archive with a damaged or 64-bit directory")
                self.complain(f"[{path}]\n" * bool(self.quiet or self.is_info) + _NO_DIRECTORY, 0)
                if inode.mode & 0o100:
                    self.complain(f"note:  {path} may be a plain executable, not an archive", 0)
                has_tried = True
        problem = f"cannot find or open {name}, {name}.zip or {name}.ZIP."
        if has_tried:
            problem = f"cannot find zipfile directory in one of {name} or\n{' ' * len(program)}   "
            problem += f"{name}.zip, and cannot find {name}.ZIP, period."
        if self.quiet < 2:
            self.complain(f"{program}:  {problem}", _NO_ARCHIVE)
        return None

    def _matches(self, patterns: list[str], name: str, used: set[str]) -> bool:
        self.process.machine.budget.spend(len(patterns))
        found = [p for p in patterns if glob_match(p, name, ignore_case="C" in self.given)]
        used.update(found[:1])
        return bool(found)

    def run(self, name: str) -> int:
        given, opened = self.given, self.open(name)
        if opened is None:
            return _NO_ARCHIVE
        (path, data, members, comment), used = opened, set[str]()
        chosen = [
            member
            for member in members
            if (not self.wanted or self._matches(self.wanted, member.name, used))
            and not self._matches(self.excluded, member.name, used)
        ]
        if comment and not self.is_info:
            self.say(decode(comment).removesuffix("\n"))
        if self.is_info:
            self._describe(path, len(data), len(members), chosen)
        elif not members:
            self.complain(f"warning [{path}]:  zipfile is empty", 1)
        elif "z" in given:
            return 0
        elif given.last_of("l", "v") and not given.last_of("t", "c", "p"):
            rows = contents(chosen, "v" in given, self.quiet < 2)
            self.process.write("".join(f"{row}\n" for row in rows))
            return 0 if chosen else _NO_MATCH
        elif not self._unpack(chosen):
            return 2
        for pattern in self.wanted:
            if pattern not in used:
                self.complain(f"caution: filename not matched:  {pattern}", _NO_MATCH)
        for pattern in self.excluded:
            if pattern not in used:
                self.complain(f"caution: excluded filename not matched:  {pattern}", 0)
        if "t" in given and not self.is_info:
            self._conclude_test(path, len(chosen) - self.skipped)
        if self.skipped and not self.status:
            return _WRONG_PASSWORD if self.skipped == len(chosen) else 1
        return self.status or (0 if chosen or not members else _NO_MATCH)

    def _describe(self, path: str, size: int, total: int, chosen: list[Member]) -> None:
        given, style = self.given, self.given.last_of(*"12sml")
        has_rows = bool(style or self.wanted or self.excluded) or not given.last_of("h", "t")
        has_frame = has_rows and style not in ("1", "2") and not (self.wanted or self.excluded)
        if has_frame or ("h" in given and style != "1"):
            self.say(f"Archive:  {path}\nZip file size: {size} bytes, number of entries: {total}")
        for member in chosen if has_rows else ():
            self.say(info_row(member, style or "s", "T" in given))
        if has_frame or ("t" in given and style != "1"):
            self.say(info_totals(chosen))

    def _conclude_test(self, path: str, count: int) -> None:
        if self.quiet > 1:
            return
        if self.status:
            self.process.print(
                f"At least one {'warning-' * (self.status == 1)}error was detected in {path}."
            )
        elif not count:
            self.process.print(f"Caution:  zero files tested in {path}.")
        elif self.wanted or self.excluded or self.skipped:
            self.process.print(
                f"No errors detected in {path} for the {count} file{'s' * (count != 1)} tested."
            )
        else:
            self.process.print(f"No errors detected in compressed data of {path}.")
        if self.skipped:
            files = f"{self.skipped} file{'s' * (self.skipped != 1)}"
            self.process.print(f"{files} skipped because of incorrect password.")

    def _unpack(self, members: list[Member]) -> bool:
        to_disk = not self.given.last_of("t", "c", "p")
        if to_disk and self.directory and not self.files.is_dir(self.directory):
            try:
                self.files.mkdir(self.directory)
            except OSError as error:
                problem = f"cannot create extraction directory: {self.directory}"
                self.complain(f"checkdir:  {problem}\n{'':11}{error.strerror}", 2)
                return False
        for member in members:
            self.process.machine.budget.spend(20)
            (self._extract if to_disk else self._show)(member)
        if self.links:
            self.say("finishing deferred symbolic links:")
        for path, target in self.links:
            self.say(f"  {path:22} -> {target}")
            with suppress(OSError):
                self.files.symlink(target, path)
        for path, member in reversed(self.made):
            self._set_attributes(path, member)
        return True

    def _content(self, member: Member) -> bytes | None:
        if member.method not in (STORED, DEFLATED):
            self.process.unsupported(f"compression method {member.method}")
        skipping = f"   skipping: {member.name:22}  "
        if member.flags & ENCRYPTED and "P" not in self.given:
            self.complain(skipping + "unable to get password", 5)
            return None
        try:
            return member.content(self.files.table.budget, self.given.get("P") or "")
        except DamagedError as damage:
            if damage.kind != "password":
                self.complain(f"  error:  invalid compressed data to inflate {member.name}", 2)
                return None
            self.skipped += 1
            if not self.quiet:
                self.complain(skipping + "incorrect password", 0)
            return None

    def _announce(self, verb: str, path: str, member: Member, data: bytes, ending: str) -> None:
        if zlib.crc32(data) == member.crc:
            return self.say(f"{verb:>11}: {path:22}  {ending}")
        self.process.write("" if self.quiet else f"{verb:>11}: {path:22}  ")
        problem = f" bad CRC {zlib.crc32(data):08x}  (should be {member.crc:08x})"
        return self.complain(f"{path:22} " * bool(self.quiet) + problem, 2)

    def _show(self, member: Member) -> None:
        data = self._content(member)
        if data is not None and "t" in self.given:
            self._announce("testing", member.name, member, data, " OK")
        elif data is not None:
            self._announce(
                "inflating" if member.method else "extracting", member.name, member, data, ""
            )
            self.process.write(data)
            self.say("")

    def _destination(self, member: Member) -> str:
        parts = [part for part in member.name.split("/") if part not in ("", ".")]
        if member.name.startswith("/"):
            self.complain(f"warning:  stripped absolute path spec from {member.name}", 1)
        if ".." in parts and "j" not in self.given:
            self.say(f'warning:  skipped "../" path component(s) in {member.name}')
            self.status = max(self.status, 1)
        parts = [part for part in parts if part != ".."]
        path = "/".join(parts[-1:] if "j" in self.given else parts)
        return join(self.directory, path) if self.directory else path

    def _may_replace(self, path: str) -> bool:
        while self.overwrites is None:
            self.process.write(f"replace {path}? [y]es, [n]o, [A]ll, [N]one, [r]ename: ", 2)
            answer = decode(self.process.read_line())
            if not answer:
                self.complain(' NULL\n(EOF or read error, treating as "[N]one" ...)', 1)
            if answer[:1] in ("", "A", "N"):
                self.overwrites = answer[:1] == "A"
            elif answer[0] in "yYn":
                return answer[0] != "n"
            elif answer[0] in "rR":
                self.process.unsupported("renaming at the prompt")
            else:
                self.process.eprint(f"error:  invalid response [{answer.strip() or '{ENTER}'}]")
        return self.overwrites

    def _make_directory(self, path: str, member: Member) -> bool:
        try:
            self.files.makedirs(path)
        except OSError as error:
            problem = f"cannot create {error.filename}\n{'':17}{error.strerror}"
            if isinstance(error, FileExistsError):
                problem = f"{error.filename} exists but is not directory"
            self.complain(f"checkdir error:  {problem}\n{'':17}unable to process {member.name}.", 2)
            return False
        return True

    def _extract(self, member: Member) -> None:
        given, files, path = self.given, self.files, self._destination(member)
        old = files.find(path, follow=False) if path else None
        if old is None and "f" in given:
            return
        if member.name.endswith("/") or not path:
            is_new = path and "j" not in given and not files.is_dir(path)
            if is_new and self._make_directory(path, member):
                self.say(f"   creating: {path}/")
                self.made.append((path, member))
            return
        if old and given.last_of("u", "f") and int(old.mtime) >= member.mtime:
            return
        if not self._make_directory(parent_name(path), member):
            return
        data = self._content(member) if old is None or self._may_replace(path) else None
        if data is None:
            return
        action = "delete old"
        try:
            if old:
                files.unlink(path)
            action = "create"
            if member.is_link:
                self.links.append((path, decode(data)))
                self._announce("linking", path, member, data, f"-> {decode(data)} ")
                return
            files.write(path, data)
        except OSError as error:
            self.complain(
                f"error:  cannot {action} {path}\n        {error.strerror}", _CANNOT_WRITE
            )
            return
        self._announce("inflating" if member.method else "extracting", path, member, data, "")
        self._set_attributes(path, member)

    def _set_attributes(self, path: str, member: Member) -> None:
        with suppress(OSError):
            if "X" in self.given and member.owner:
                self.files.chown(path, *member.owner)
        with suppress(OSError):
            if member.mode:
                self.files.chmod(path, member.mode & (0o7777 if "K" in self.given else 0o777))
            if len(self.given.all("D")) < 2 - member.name.endswith("/"):
                self.files.utime(path, member.mtime, member.mtime)


@command("/usr/bin/unzip", "/usr/bin/zipinfo")
def unzip(process: Process) -> int:
    args, is_info = process.args, process.name == "zipinfo"
    if args and args[0].startswith("-Z"):
        args, is_info = [f"-{args[0][2:]}"] * (args[0] != "-Z") + args[1:], True
    given = (_ZIPINFO if is_info else _UNZIP).parse(process, args)
    if not given.operands:
        process.unsupported("the usage page")
    name = given.operands[0]
    if not process.files.find(name) and any(char in name for char in "*?["):
        process.unsupported("a wildcard in the name of the archive")
    return _Unzip(process, given, is_info).run(name)


@command("/usr/bin/funzip")
def funzip(process: Process) -> None:
    data, budget = process.read_operand([*process.args, "-"][0]), process.machine.budget
    try:
        if data.startswith(GZIP.magic):
            return process.write(GZIP.decompress(budget, data)[0])
        members = read_archive(budget, data)[0]
        process.write(b"".join(member.content(budget, "") for member in members[:1]))
    except DamagedError:
        process.eprint("funzip error: input not a zip or gzip file")
        raise ProgramExit(3) from None
    return process.write(
        "funzip warning: zipfile has more than one entry--rest ignored\n" * bool(members[1:]), 2
    )


@command("/usr/bin/zipgrep")
def zipgrep(process: Process) -> int:
    options = list(takewhile(lambda arg: arg.startswith("-"), process.args))
    if len(process.args) < len(options) + 2:
        process.unsupported("the usage page")
    (pattern, archive, *wanted), status = process.args[len(options) :], 1
    letters = "".join(options)
    listing = process.capture(["unzip", "-Z1", archive, *wanted])
    if listing.status:
        process.write(listing.stdout, 2)
        return 2
    for name in text_lines(listing.stdout):
        literal = re.sub(r"([][*?\\])", r"\\\1", name)
        data = process.capture(["unzip", "-p", archive, literal]).stdout
        naming = "-h" if "h" in letters else "-H"
        argv = ["grep", "-E", *options, naming, f"--label={name}", "-e", pattern]
        status = min(status, process.run(argv, stdin=data))
    return status
