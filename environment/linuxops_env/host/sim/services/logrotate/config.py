"""logrotate's configuration: which logs, and the directives in force for each."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.systemd.conditions import matching_paths

PERIODS: Final = ("hourly", "daily", "weekly", "monthly", "yearly")
_SCRIPTS: Final = ("prerotate", "postrotate", "firstaction", "lastaction", "preremove")
_SWITCHES: Final = (
    "compress", "delaycompress", "copy", "copytruncate", "missingok", "ifempty", "sharedscripts",
    "dateext", "dateyesterday", "create", "olddir", "createolddir", "mail", "shred",
    "allowhardlink",
)  # fmt: skip
_NUMBERS: Final = {
    "rotate": "rotation count",
    "start": "start count",
    "maxage": "maximum age",
    "minage": "minimum age",
}
_SIZES: Final = ("size", "minsize", "maxsize")
_WORDS: Final = (
    "dateformat",
    "su",
    "compresscmd",
    "compressext",
    "compressoptions",
    "uncompresscmd",
)
_UNMODELLED: Final = (
    "extension",
    "addextension",
    "renamecopy",
    "datehourago",
    "tabooext",
    "taboopat",
)
_TABOO: Final = re.compile(
    r".*(,v|~|\.(bak|cfsaved|disabled|dpkg-(bak|del|dist|new|old|tmp)|rpm(new|orig|save)|swp|ucf-(dist|new|old)))"
)
_MAX_INCLUDES: Final = 16


@dataclass
class Block:
    """`settings` has each directive that is on, with its argument or script."""

    pattern: str
    settings: dict[str, str]
    logs: list[str] = field(default_factory=list)

    def number(self, key: str, default: int = 0) -> int:
        return int(self.settings.get(key, default))


class _BadDirective(Exception):
    pass


class Reader:
    def __init__(self, process: Process, verbose: bool) -> None:
        self.process, self.verbose = process, verbose
        self.blocks: list[Block] = []
        self.failed = False
        self._defaults = {"ifempty": "", "size": str(2**20)}

    def error(self, message: str, *, fails: bool = True) -> None:
        self.process.eprint(f"error: {message}")
        self.failed |= fails

    def read(self, path: str, depth: int = 0) -> None:
        files = self.process.files
        try:
            inode = files.stat(path)
        except OSError as error:
            self.error(f"cannot stat {path}: {error.strerror}")
            return
        if depth > _MAX_INCLUDES:
            self.error(f"{path}: include nesting too deep")
        elif inode.is_dir:
            for name in sorted(files.listdir(path)):
                if not _TABOO.fullmatch(name) and not files.is_dir(f"{path}/{name}"):
                    self._read_file(f"{path}/{name}", name, depth)
        else:
            self._read_file(path, path, depth)

    def _read_file(self, path: str, name: str, depth: int) -> None:
        process, inode = self.process, self.process.files.stat(path)
        if process.cred.uid == 0 and inode.mode & 0o022:
            process.eprint(
                f"warning: Potentially dangerous mode on {name}: {inode.permissions:04o}"
            )
            self.error(f"Ignoring {name} because it is writable by group or others.", fails=False)
        elif process.cred.uid == 0 and inode.uid:
            why = "the file owner is wrong (should be root or user with uid 0)"
            self.error(f"Ignoring {name} because {why}.", fails=False)
        else:
            process.write(f"reading config file {name}\n" * self.verbose, 2)
            text = process.files.read_text(path)
            process.machine.budget.spend(50 + len(text))
            self._parse(name, iter(enumerate(text.split("\n"), 1)), depth)

    def _parse(self, name: str, lines: Iterator[tuple[int, str]], depth: int) -> None:
        block, patterns, opened, broken = None, "", 0, False
        for number, raw in lines:
            line, where = raw.strip(), f"{name}:{number}"
            if block is None and (patterns or line.startswith(("/", '"', "'", "~"))):
                head, brace, line = line.partition("{")
                patterns += head if brace else f"{head}\n"
                if not brace:
                    continue
                block, patterns = Block(patterns, self._defaults.copy()), ""
                line, opened, broken = line.strip(), number, False
            if line.startswith("}") and block is not None:
                self._close(block, f"{name}:{opened}", where, broken)
                block = None
            elif line.startswith("include ") and block is None:
                self.process.write(f"including {line[8:].strip()}\n" * self.verbose, 2)
                self.read(line[8:].strip(), depth + 1)
            elif line and not line.startswith("#"):
                try:
                    self._directive(block.settings if block else self._defaults, line, where, lines)
                except _BadDirective as problem:
                    self.error(str(problem))
                    broken = True
        if patterns:
            self.error(f"{name}:{opened + 1} missing '{{' after log files definition")
        elif block is not None and not broken:
            self._close(block, f"{name}:{opened}", name, broken)

    def _directive(
        self, settings: dict[str, str], line: str, where: str, lines: Iterator[tuple[int, str]]
    ) -> None:
        parts = re.fullmatch(r"([A-Za-z]+)[\s=]*(.*)", line, re.DOTALL)
        if parts is None:
            what = "lines must begin with a keyword or a filename (possibly in double quotes)"
            raise _BadDirective(f"{where} {'unexpected }' if line[0] == '}' else what}")
        key, value = parts[1], parts[2].partition(" #")[0].strip()
        if key in _SCRIPTS:
            settings[key] = _script(where, lines)
        elif key in PERIODS:
            settings.pop("size", None)
            settings["period"] = key
        elif key in _NUMBERS:
            if not re.fullmatch("-1|[0-9]{1,9}", value):
                raise _BadDirective(f"{where} bad {_NUMBERS[key]} '{value}'")
            settings[key] = value
        elif key in _SIZES:
            settings[key] = _size(where, value)
        elif key in _SWITCHES or key in _WORDS:
            self._check_accounts(key, value, where)
            settings[key] = value
        elif (negated := key.removeprefix("not" if key == "notifempty" else "no")) in _SWITCHES:
            settings.pop(negated, None)
        elif key in _UNMODELLED:
            self.process.unsupported(f"the directive {key}")
        else:
            self.error(f"{where} unknown option '{key}' -- ignoring line", fails=False)

    def _check_accounts(self, key: str, value: str, where: str) -> None:
        if key in ("create", "createolddir", "su"):
            accounts, (_, user, group) = self.process.machine.accounts, split_ownership(value)
            if user and accounts.uid(user) is None:
                raise _BadDirective(f"{where} unknown user '{user}'")
            if group and accounts.gid(group) is None:
                raise _BadDirective(f"{where} unknown group '{group}'")

    def _close(self, block: Block, opened: str, closed: str, broken: bool) -> None:
        files, taken = self.process.files, {log for other in self.blocks for log in other.logs}
        try:
            patterns = shlex.split(block.pattern, comments=True)
        except ValueError:
            patterns, broken = [], True
        if broken:
            self.error(f"found error in {block.pattern}, skipping")
            return
        for pattern in patterns:
            found = [path for path in matching_paths(files, pattern) if not files.is_dir(path)]
            for log in found or [pattern]:
                if log in taken:
                    self.error(f"{opened} duplicate log entry for {log}")
                    return
                block.logs += [log] * (log not in block.logs)
        old = block.settings.get("olddir", "")
        if old.startswith("/") and not files.is_dir(old) and "createolddir" not in block.settings:
            self.error(f"{closed} error verifying olddir path {old}: No such file or directory")
        else:
            self.blocks.append(block)


def split_ownership(value: str) -> tuple[int | None, str, str]:
    """The mode, user and group of `create`, each of which may be left out."""
    words = value.split()
    mode = int(words.pop(0), 8) if words and re.fullmatch("[0-7]{1,4}", words[0]) else None
    user, group = [*words, "", ""][:2]
    return mode, user, group


def _script(where: str, lines: Iterator[tuple[int, str]]) -> str:
    body = [""]
    for _, line in lines:
        if line.strip() == "endscript":
            return "\n".join([*body, ""])
        body.append(line)
    name = where.rpartition(":")[0]
    raise _BadDirective(f"{name}:prerotate, postrotate or preremove without endscript")


def _size(where: str, value: str) -> str:
    parts = re.fullmatch("([0-9]{1,15}) ?([A-Za-z]?)", value)
    if parts is None:
        unit = value[-1:].isalpha() and value[-1] not in "kKMG"
        raise _BadDirective(
            f"{where} unknown unit '{value[-1]}'" if unit else f"{where} bad size '{value}'"
        )
    shift = {"": 0, "k": 10, "K": 10, "M": 20, "G": 30}.get(parts[2])
    if shift is None:
        raise _BadDirective(f"{where} unknown unit '{parts[2]}'")
    return str(int(parts[1]) << shift)
