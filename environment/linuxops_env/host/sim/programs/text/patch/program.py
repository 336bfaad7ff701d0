"""patch itself. It has no terminal, so each question that it asks gets the default answer."""

import re
import stat
from contextlib import suppress
from typing import Final

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.host.sim.kernel.files import Files, decode, encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import base_name, parent_name, quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import read_all
from linuxops_env.host.sim.programs.text.patch.hunks import Hunk, Subject
from linuxops_env.host.sim.programs.text.patch.reading import ABSENT, EMPTY, Header, Reader, fatal

_PATCH: Final = Options(
    "p|strip= F|fuzz= l|ignore-whitespace c|context n|normal u|unified N|forward R|reverse "
    "i|input= o|output= r|reject-file= E|remove-empty-files b|backup backup-if-mismatch "
    "no-backup-if-mismatch V|version-control= B|prefix= z|suffix= t|batch f|force s|quiet|silent "
    "verbose dry-run d|directory= reject-format= binary g|get= follow-symlinks",
    usage_status=2,
)
_KINDS: Final = {"unified": "a unified", "context": "a new-style context", "normal": "a normal"}
_RULE: Final = "-" * 26


def _shown(name: str) -> str:
    return quoted_if_needed(name, also="")


def _count(process: Process, text: str, what: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        fatal(process, f"{what} {_shown(text)} is not a number")
    if int(text) < 0:
        fatal(process, f"{what} {text} is negative")
    return int(text)


def _plural(count: int, word: str) -> str:
    return f"{count} {word}{'s' * (count != 1)}"


class _Run:
    """What lasts from one file's diff to the next."""

    def __init__(self, process: Process, given: Parsed, reader: Reader) -> None:
        self.process, self.given, self.reader = process, given, reader
        self.fuzz = _count(process, given.get("F") or "2", "fuzz factor")
        manner = given.last_of("s", "verbose")
        self.is_quiet, self.is_verbose = manner == "s", manner == "verbose"
        self.is_dry, self.output = "dry-run" in given, given.get("o")
        self.written: set[str] = set()

    def say(self, text: str) -> None:
        self.process.write(text, 2 if self.output == "-" else 1)

    def note(self, text: str) -> None:
        if not self.is_quiet:
            self.say(text)

    def add_to(self, path: str, data: bytes) -> None:
        """Rejects and -o gather all that one run sends to them."""
        try:
            self.process.write_operand(path, data, append=path in self.written)
        except OSError as error:
            fatal(self.process, f"Can't create file {_shown(path)} : {error.strerror}")
        self.written.add(path)

    def backup_name(self, path: str) -> str:
        given, env, files = self.given, self.process.env, self.process.files
        if "B" in given:
            return f"{given.get('B')}{path}{given.get('z') or ''}"
        control = given.get("V") or env.get("PATCH_VERSION_CONTROL") or env.get("VERSION_CONTROL")
        form = re.compile(re.escape(base_name(path)) + r"\.~([0-9]{1,9})~")
        names = files.listdir(parent_name(path)) if files.is_dir(parent_name(path)) else []
        numbers = [int(match[1]) for name in names if (match := form.fullmatch(name))]
        if control in ("t", "numbered") or (numbers and control in (None, "existing", "nil")):
            return f"{path}.~{max(numbers, default=0) + 1}~"
        return path + (given.get("z") or env.get("SIMPLE_BACKUP_SUFFIX") or ".orig")


class _Change:
    """One file's diff."""

    def __init__(self, run: _Run, header: Header) -> None:
        self.run, self.header, self.given = run, header, run.given
        self.process, self.files = run.process, run.process.files
        self.is_reversed, self.is_skipped, self.is_inexact = "R" in run.given, False, False

    def _find(self, path: str) -> Inode | None:
        return self.files.find(path, follow="follow-symlinks" in self.given)

    def _offer_reversal(self, problem: str) -> bool:
        run, given = self.run, self.given
        if "N" in given or not ("f" in given and run.is_quiet):
            run.say(problem)
        if "N" in given:
            run.say("  Skipping patch.\n")
        elif "f" in given:
            run.note("  Applying it anyway.\n")
            return False
        elif "t" in given:
            run.say("  Ignoring -R.\n" if self.is_reversed else "  Assuming -R.\n")
            self.is_reversed = not self.is_reversed
            return True
        else:
            run.say(
                f"  {'Ignore' if self.is_reversed else 'Assume'} -R? [n] \nApply anyway? [n] \n"
            )
            run.note("Skipping patch.\n")
        self.is_skipped = True
        return False

    def _looks_reversed(self, path: str) -> bool:
        inode, states = self._find(path), self.header.states
        is_empty = inode is None or not inode.size
        before, after = states[self.is_reversed], states[not self.is_reversed]
        if is_empty and (before, after) == ((ABSENT, EMPTY) if inode is None else (EMPTY, ABSENT)):
            return False
        if not (after if is_empty else before == ABSENT):
            return False
        action, state = (
            ("empty out", "is already empty") if is_empty else ("create", "already exists")
        )
        action, state = (action, state) if inode else ("delete", "does not exist")
        self._offer_reversal(
            f"The next patch{', when reversed,' * self.is_reversed} would {action} the file "
            f"{_shown(path)},\nwhich {state}!"
        )
        return True

    def _choose_file(self) -> str | None:
        if self.given.operands:
            self._looks_reversed(self.given.operands[0])
            return self.given.operands[0]
        header, names = self.header, []
        for name in dict.fromkeys(header.names if any(header.names) else [header.index]):
            if name and (name[0] == "/" or ".." in name.split("/")) and self.files.cwd != "/":
                if self._find(name) or header.states[self.is_reversed]:
                    self.run.say(f"Ignoring potentially dangerous file name {_shown(name)}\n")
            elif name:
                names.append(name)
        if not names:
            return None
        ranked = sorted(names, key=lambda name: (name.count("/"), len(base_name(name)), len(name)))
        existing = next((name for name in ranked if self._find(name)), None)
        if header.move and len(names) == 2 and self._find(names[self.is_reversed]):
            return names[self.is_reversed]
        if self._looks_reversed(existing or names[-1]) or existing:
            return existing or names[-1]
        return ranked[0] if header.states[self.is_reversed] else None

    def _introduce(self, path: str | None) -> None:
        run, header = self.run, self.header
        if self.is_skipped:
            return
        if run.reader.indent:
            run.note(f"(Patch is indented {_plural(run.reader.indent, 'space')}.)\n")
        if run.reader.strips_returns:
            run.note("(Stripping trailing CRs from patch; use --binary to disable.)\n")
        if path is None:
            run.note(f"can't find file to patch at input line {header.row}\n")
            if header.kind != "normal" and "p" in self.given:
                run.note("Perhaps you used the wrong -p or --strip option?\n")
            elif header.kind != "normal":
                run.note("Perhaps you should have used the -p or --strip option?\n")
        if header.lead and (run.is_verbose or path is None):
            lead = decode(b"".join(b"|" + line for line in header.lead))
            run.say(f"The text leading up to this was:\n{_RULE}\n{lead}{_RULE}\n")
        if path is None:
            self.is_skipped = True
            if self.given.last_of("f", "t"):
                run.say("No file to patch.  Skipping patch.\n")
            else:
                run.say("File to patch: \nSkip this patch? [y] \n")
                run.note("Skipping patch.\n")

    def perform(self) -> bool:
        """Whether all of it applied."""
        run, header = self.run, self.header
        if any(stat.S_ISLNK(mode) for mode in header.modes):
            self.process.unsupported("a patch of a symbolic link")
        source = self._choose_file()
        self._introduce(source)
        is_declined = self.is_skipped
        moved_to = header.names[not self.is_reversed] if header.move and source else None
        target = run.output or moved_to or source or ""
        inode = self._find(source) if source else None
        if header.kind == "binary":
            run.say(f"File {_shown(target)}: git binary diffs are not supported.\n")
            return False
        if inode and not inode.is_file and not self.is_skipped:
            run.say(f"File {_shown(source or '')} is not a regular file -- refusing to patch\n")
            self.is_skipped = True
        data = b""
        if source and not self.is_skipped:
            data = self._begin(source, target, inode)
        subject = Subject(self.process.machine.budget, data, "l" in self.given)
        count, rejects = self._apply_hunks(subject)
        is_clean = not rejects and not self.is_skipped
        if source and not self.is_skipped:
            is_clean &= self._store(source, target, inode, subject.result(), len(rejects) < count)
        if rejects:
            outcome = "ignored" if self.is_skipped else "FAILED"
            run.say(f"{len(rejects)} out of {_plural(count, 'hunk')} {outcome}")
            self._save_rejects("" if is_declined else target, rejects)
        return is_clean

    def _begin(self, source: str, target: str, inode: Inode | None) -> bytes:
        run = self.run
        if inode and not run.output and not self.files.access(source, WRITE):
            run.say(f"File {_shown(source)} is read-only; trying to patch anyway\n")
        try:
            data = self.files.read(source) if inode else b""
        except OSError as error:
            fatal(self.process, f"Can't open file {_shown(source)} : {error.strerror}")
        verb = {"rename": "renamed", "copy": "copied", "": "read"}[self.header.move]
        origin = f" ({verb} from {source})" * (source != target)
        run.note(f"{'checking' if run.is_dry else 'patching'} file {_shown(target)}{origin}\n")
        if run.is_verbose:
            run.say("Using Plan A...\n")
        return data

    def _place(self, subject: Subject, hunk: Hunk, is_first: bool) -> tuple[Hunk, int | None, int]:
        may_turn = is_first and "f" not in self.given and self.is_reversed == ("R" in self.given)
        for fuzz in range(min(self.run.fuzz, max(hunk.context())) + 1):
            place = subject.locate(hunk, fuzz)
            self.is_inexact |= place is None or bool(fuzz or subject.offset)
            if place is not None:
                return hunk, place, fuzz
            if may_turn and (place := subject.locate(hunk.reversed(), fuzz)) is not None:
                what = "Unreversed" if self.is_reversed else "Reversed (or previously applied)"
                if self._offer_reversal(f"{what} patch detected!"):
                    return hunk.reversed(), place, fuzz
                break
        return hunk, None, 0

    def _apply_hunks(self, subject: Subject) -> tuple[int, list[bytes]]:
        run, count, rejects = self.run, 0, []
        while hunk := run.reader.next_hunk(self.header.kind):
            count, place, fuzz = count + 1, None, 0
            hunk = hunk.reversed() if self.is_reversed else hunk
            if not self.is_skipped:
                hunk, place, fuzz = self._place(subject, hunk, count == 1)
            row = (hunk.old_start if place is None else place) + subject.growth
            if place == 1 and self.header.states[self.is_reversed] == ABSENT and subject.lines:
                place = None
            if place is not None and subject.apply(hunk, place):
                offset = f" (offset {_plural(subject.offset, 'line')})" * bool(subject.offset)
                if fuzz or offset or run.is_verbose:
                    inexact = f" with fuzz {fuzz}" * bool(fuzz) + offset
                    run.note(f"Hunk #{count} succeeded at {row}{inexact}.\n")
                continue
            if place is not None:
                run.say("misordered hunks! output would be garbled\n")
            rejects.append(
                hunk.as_unified(subject.growth)
                if self._rejects_unified()
                else hunk.as_context(subject.growth, self.header.kind == "normal")
            )
            if not self.is_skipped:
                reason = " (different line endings)" * subject.has_other_line_ends(hunk, row)
                run.note(f"Hunk #{count} FAILED at {row}{reason}.\n")
            elif run.is_verbose:
                run.say(f"Hunk #{count} ignored at {row}.\n")
        return count, rejects

    def _rejects_unified(self) -> bool:
        return (self.given.get("reject-format") or self.header.kind) == "unified"

    def _save_rejects(self, target: str, rejects: list[bytes]) -> None:
        run, header, path = self.run, self.header, self.given.get("r") or f"{target}.rej"
        if not target or path == "-" or run.is_dry:
            return run.say("\n")
        marks = ("---", "+++") if self._rejects_unified() else ("***", "---")
        sides = (1, 0) if self.is_reversed else (0, 1)
        top = b"".join(
            encode(f"{mark} {header.names[side] or '/dev/null'}") + header.stamps[side] + b"\n"
            for mark, side in zip(marks, sides, strict=True)
        )
        run.say(f" -- saving rejects to file {_shown(path)}\n")
        return run.add_to(path, top + b"".join(rejects))

    def _store(
        self, source: str, target: str, old: Inode | None, data: bytes, any_fit: bool
    ) -> bool:
        run, header, files = self.run, self.header, self.files
        if run.output:
            if not run.is_dry:
                run.add_to("/dev/stdout" if run.output == "-" else run.output, data)
            return True
        is_doomed = header.states[not self.is_reversed] == ABSENT
        removes = not data and (is_doomed or "E" in self.given)
        if is_doomed and data:
            run.note(f"Not deleting file {_shown(target)} as content differs from patch\n")
        if removes and run.is_verbose:
            run.say(f"Removing file {_shown(target)}\n")
        mode = header.modes[not self.is_reversed] if header.modes[0] != header.modes[1] else 0
        try:
            if run.is_dry:
                return not (is_doomed and data)
            self._back_up(target, old)
            if old is None and not any_fit:
                fatal(
                    self.process, f"Can't reopen file {_shown(source)} : No such file or directory"
                )
            if removes:
                _remove(files, target)
            elif any_fit or mode or old is None or source != target:
                _replace(files, target, data, old, mode & 0o777)
            if header.move == "rename" and source != target:
                _remove(files, source)
        except OSError as error:
            fatal(self.process, f"Can't create temporary file {_shown(target)} : {error.strerror}")
        return not (is_doomed and data)

    def _back_up(self, target: str, old: Inode | None) -> None:
        run, given = self.run, self.given
        is_first = target not in run.written
        run.written.add(target)
        choice = given.last_of("backup-if-mismatch", "no-backup-if-mismatch")
        if is_first and ("b" in given or (self.is_inexact and choice != "no-backup-if-mismatch")):
            backup, data = (
                run.backup_name(target),
                self.files.read(target) if self._find(target) else b"",
            )
            _replace(self.files, backup, data, old, 0)
            if old:
                self.files.utime(backup, old.atime, old.mtime)


def _replace(files: Files, path: str, data: bytes, like: Inode | None, mode: int) -> None:
    """By a new file, so that other links and open descriptors keep the old content."""
    files.makedirs(parent_name(path))
    temporary = f"{path}.o"
    while files.find(temporary, follow=False):
        temporary += "o"
    inode = files.open(temporary, exclusive=True)
    try:
        files.write_at(inode, 0, data)
        if like:
            with suppress(PermissionError):
                files.chown(temporary, like.uid, like.gid)
        if like or mode:
            files.chmod(temporary, mode or (like or inode).permissions)
        files.rename(temporary, path)
    except OSError:
        files.unlink(temporary)
        raise


def _remove(files: Files, path: str) -> None:
    with suppress(FileNotFoundError):
        files.unlink(path)
    with suppress(OSError):
        while "/" in path:
            path = parent_name(path)
            files.rmdir(path)


@command("/usr/bin/patch")
def patch(process: Process) -> int:
    given = _PATCH.parse(process)
    if given.operands[2:]:
        process.warn(f"{_shown(given.operands[2])}: extra operand")
        process.die("Try 'patch --help' for more information.", 2)
    strip = _count(process, given.get("p") or "", "strip count") if "p" in given else None
    for directory in given.all("d"):
        try:
            process.files.stat(f"{directory}/.")
        except OSError as error:
            fatal(process, f"Can't change to directory {_shown(directory)} : {error.strerror}")
        files = process.files
        process.files = files.like(files.cred, files.realpath(directory), files.umask)
    source = "".join(given.operands[1:]) or given.get("i") or "-"
    try:
        data = read_all(process, source)
    except OSError as error:
        fatal(process, f"Can't open patch file {_shown(source)} : {error.strerror}")
    reader = Reader(process, data, strip, "binary" in given)
    run, status, count = _Run(process, given, reader), 0, 0
    while reader.at < len(reader.lines):
        run.say("Hmm..." * run.is_verbose)
        header = reader.next_header(needs_names=not given.operands)
        if header is None:
            if not count:
                run.say("  I can't seem to find a patch in there anywhere.\n" * run.is_verbose)
                fatal(process, "Only garbage was found in the patch input.")
            run.say("  Ignoring the trailing garbage.\n" * run.is_verbose)
            break
        if run.is_verbose:
            opening = "The next patch looks" if count else "Looks"
            run.say(f"  {opening} like {_KINDS.get(header.kind, 'a git binary')} diff to me...\n")
        status, count = status | (not _Change(run, header).perform()), count + 1
    run.say("done\n" * run.is_verbose)
    return status
