"""grep's way through files and directories."""

import operator
from itertools import compress, count, islice
from typing import Final

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.buffering import BufferedOutput
from linuxops_env.host.sim.libc.filters import Filter
from linuxops_env.host.sim.libc.regexes import Regex, as_characters
from linuxops_env.host.sim.programs.text.grep.printing import Printer
from linuxops_env.host.sim.programs.text.grep.settings import TROUBLE, Settings, read_arguments

# Real grep reads this much at a time, and takes a file for text until a read holds a NUL.
_READ_BYTES: Final = 96 * 1024
_WIDEST_NUMBER: Final = 19
_IMPLIED: Final = {"egrep": "-E", "fgrep": "-F", "rgrep": "-r"}


class Search(Filter):
    """It cuts lines itself, since in a binary file a NUL ends one too."""

    def __init__(
        self, process: Process, settings: Settings, regex: Regex, operands: list[str]
    ) -> None:
        super().__init__((), separator=None)
        self._settings, self._regex, self._printer = settings, regex, Printer(settings, regex)
        self._output = BufferedOutput(process, eager="line-buffered" in settings.flags)
        self._end = encode(self._printer.end)
        self._with_names = len(operands) > 1 if settings.with_names is None else settings.with_names
        self._in_cwd = not operands and settings.directories == "recurse"
        if operands or self._in_cwd:
            wanted = [name for name in operands if self._wants_operand(process, name)]
            self.pending = wanted[::-1] if operands else ["."]
        # For each directory that is yet to be read, the inodes of those above it.
        self._above: dict[str, tuple[int, ...]] = {}
        self._matched = self._failed = False
        output = process.record.fds.get(1)
        self._output_ino = output.ino if output and process.is_seekable(1) else None
        self._discards = output is not None and output.kind == "null"
        self._stops_early = bool(settings.listing) or "q" in settings.flags or self._discards
        self._prints = not self._stops_early and "c" not in settings.flags
        self._reset()

    def _reset(self) -> None:
        self._rest, self._searching, self._drains = bytearray(), False, False
        self._count = self._lines = self._offset = 0
        # How many lines were chosen before the file proved to be binary.
        self._text_count: int | None = None
        self._zeros_from: int | None = None

    # Files

    def _wants_operand(self, process: Process, name: str) -> bool:
        settings = self._settings
        choosy = settings.file_rules or settings.directory_rules or settings.devices == "skip"
        inode = process.files.find(name) if choosy and name != "-" else None
        if inode is None:
            return True
        if settings.devices == "skip" and not (inode.is_file or inode.is_dir):
            return False
        return not settings.excludes(process, name, inode.is_dir)

    def _descend(self, process: Process, directory: Inode) -> None:
        settings, above = self._settings, self._above.pop(self.name, ())
        if directory.ino in above:
            if "s" not in settings.flags:
                self._warn(process, f"{self._shown_name}: warning: recursive directory loop")
            return
        self._with_names = settings.with_names is not False
        prefix, follows = self.name.rstrip("/"), "R" in settings.flags
        for name, entry in reversed(process.files.scandir(self.name)):
            path = f"{prefix}/{name}"
            inode = (process.files.find(path) or entry) if entry.is_link and follows else entry
            if inode.is_link:
                wanted = follows
            else:
                reads_devices = settings.devices == "read" or (follows and not settings.devices)
                wanted = inode.is_file or inode.is_dir or reads_devices
            if wanted and not settings.excludes(process, name, inode.is_dir):
                self.pending.append(path)
                if inode.is_dir:
                    self._above[path] = (*above, directory.ino)

    @property
    def _shown_name(self) -> str:
        if self.name == "-":
            return self._settings.label
        return self.name.removeprefix("./") if self._in_cwd else self.name

    def start_file(self, process: Process) -> None:
        assert self.fd is not None
        self._reset()
        try:
            settings, inode = self._settings, process.inode_of(self.fd)
        except OSError as error:
            self.cannot_open(process, error)
            self.fd = None
            return
        if inode.is_dir and self.name != "-" and settings.directories != "read":
            try:
                if settings.directories == "recurse":
                    self._descend(process, inode)
            except OSError as error:
                self.cannot_open(process, error)
            self.skip_file(process)
            return
        if inode.ino == self._output_ino and self._prints and settings.max_count > 1:
            self._complain(process, "input file is also the output")
            self.skip_file(process)
            return
        self._searching, width = True, 0
        if "T" in settings.flags:
            known = inode.is_file and str(inode.size + ("n" in settings.flags))
            width = len(known) if known else _WIDEST_NUMBER
        self._printer.start_file(self._shown_name if self._with_names else None, width)
        if inode.is_file and inode.size > len(inode.data):
            self._zeros_from = len(inode.data)
        if not settings.max_count:
            self.skip_file(process)

    def cannot_open(self, process: Process, error: OSError) -> None:
        self._complain(process, error.strerror or "")

    def _complain(self, process: Process, reason: str) -> None:
        self._failed = True
        if "s" not in self._settings.flags:
            self._warn(process, f"{self._shown_name}: {reason}")

    def end_file(self, process: Process) -> None:
        if not self._searching:
            return
        if self._rest:
            last, self._rest = bytes(self._rest), bytearray()
            self._search(process, last + self._end, unfinished=True)
        settings, printer = self._settings, self._printer
        if settings.listing:
            if bool(self._count) == (settings.listing == "l"):
                printer.list_name(self._shown_name)
        elif "c" in settings.flags and "q" not in settings.flags:
            printer.parts.append(f"{printer.name_prefix(':')}{self._count}\n")
        self._send(process)
        self._matched |= self._count > 0
        unseen = printer.withheld or self._text_count not in (None, self._count)
        if unseen and self._prints and settings.binary_files == "binary":
            self._warn(process, f"{self._shown_name}: binary file matches")

    def finish(self, process: Process) -> int:
        self._send(process, flush=True)
        if self._matched and "q" in self._settings.flags:
            return 0
        return TROUBLE if self._failed else int(not self._matched)

    # Lines

    def feed(self, process: Process, data: bytes) -> None:
        settings = self._settings
        if self._drains:
            return
        if self._end == b"\n" and settings.binary_files != "text" and b"\0" in data:
            if self._text_count is None:
                position = self._offset + len(self._rest)
                text = (position + data.index(0)) // _READ_BYTES * _READ_BYTES - position
                if text > 0 and self._take_lines(process, data[:text]):
                    return
                data, self._text_count = data[max(0, text) :], self._count
            if settings.binary_files == "without-match":
                self._count, self._rest = 0, bytearray()
                self.skip_file(process)
                return
            if not self._rest and data.count(0) == len(data) and not self._chosen(process, [""])[0]:
                self._offset += len(data)
                if self._zeros_from is not None and self._offset >= self._zeros_from:
                    self.skip_file(process)
                return
            data = data.replace(b"\0", b"\n")
        self._take_lines(process, data)

    def _take_lines(self, process: Process, data: bytes) -> bool:
        """Whether the file is done with."""
        end = data.rfind(self._end) + 1
        if not end:
            self._rest += data
            process.machine.budget.check_size(len(self._rest))
            return False
        whole, self._rest = bytes(self._rest) + data[:end], bytearray(data[end:])
        return self._search(process, whole)

    def _chosen(self, process: Process, lines: list[str]) -> list[object]:
        hits = self._regex.test_lines(process.machine.budget, lines)
        return list(map(operator.not_, hits)) if self._settings.invert else hits

    def _search(self, process: Process, data: bytes, unfinished: bool = False) -> bool:
        settings, printer, budget = self._settings, self._printer, process.machine.budget
        text, number, offset = as_characters(data, settings.utf8), self._lines + 1, self._offset
        total = text.count(printer.end)
        self._lines, self._offset = self._lines + total, offset + len(data)
        budget.spend(3 + (len(data) >> 9))
        has_context = settings.before > 0 or printer.context_due
        if not (self._regex.required in text or settings.invert or has_context):
            return False
        budget.spend(total >> 3)
        lines = text.split(printer.end)[:-1]
        prints = self._prints and self._text_count is None
        stops = self._stops_early or (self._prints and not prints)
        room = min(1 if stops else total + 1, settings.max_count - self._count)
        texts = None
        if prints and printer.lists_matches:
            texts = self._regex.texts_in_lines(budget, lines)
        chosen = (self._chosen(process, lines) if texts is None else texts) if room else []
        found = sum(map(bool, chosen))
        if found >= room > 0:
            found, last = room, next(islice(compress(count(), chosen), room - 1, None))
            del chosen[last + 1 :]
        self._count += found
        printer.has_shown |= stops and found > 0
        if prints and texts is not None:
            printer.show_matches(budget, texts, number)
        elif prints:
            printer.show(budget, lines, chosen, number, offset)
        self._send(process)
        if found < room or (prints and printer.context_due):
            return False
        self._leave(process, [] if stops or unfinished else lines[len(chosen) :])
        return True

    def _leave(self, process: Process, unused: list[str]) -> None:
        """The answer for this file is known."""
        settings, rest, self._rest = self._settings, self._rest, bytearray()
        if "q" in settings.flags:
            self.stop(process)
        elif self._count == settings.max_count:
            # Whoever shares the input goes on from the last line chosen.
            text = "".join(line + self._printer.end for line in unused)
            self.skip_file(process, encode(text) + rest)
        elif (settings.listing and not self._discards) or process.is_seekable(self.fd or 0):
            self.skip_file(process)
        else:
            # A pipe is read to its end, so that its writer gets no SIGPIPE.
            self._drains = True

    # Output

    def _send(self, process: Process, flush: bool = False) -> None:
        parts, self._printer.parts = self._printer.parts, []
        try:
            if parts:
                self._output.write(process, encode("".join(parts)))
            if flush:
                self._output.flush(process)
        except OSError as error:
            process.die(f"write error: {error.strerror}", TROUBLE)

    def _warn(self, process: Process, message: str) -> None:
        self._send(process, flush=True)
        process.warn(message)


@command("/usr/bin/grep")
def grep(process: Process) -> Search:
    return Search(process, *read_arguments(process))


@command("/usr/bin/egrep", "/usr/bin/fgrep", "/usr/bin/rgrep")
def grep_with_option(process: Process) -> Routine | int:
    """Each is a script of three lines in Debian."""
    try:
        return process.exec(["grep", _IMPLIED[process.name], *process.args])
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        reason = "not found" if missing else error.strerror
        process.eprint(f"/usr/bin/{process.name}: 3: exec: grep: {reason}")
        return 127 if missing else 126
