"""One configuration file, read by the character so that a mistake spoils what it does on Debian."""

import re
from typing import TYPE_CHECKING, Final

from linuxops_env.host.formats.logrotate import END_OF_SCRIPT
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.services.logrotate import settings as table
from linuxops_env.host.sim.services.logrotate.settings import BadDirectiveError, Block

if TYPE_CHECKING:
    from linuxops_env.host.sim.services.logrotate.config import Reader

_BLANKS: Final = re.compile(r"[ \t]*+")
_WORD: Final = re.compile(r"[ \t]*+([A-Za-z]*+)")
_LINE: Final = re.compile(r"[^\n]*+")
_BEFORE_VALUE: Final = re.compile(r"[ \t]*+=?[ \t]*+")
_LOG_NAMES: Final = re.compile(r"(?:(?<=\n)[ \t]*+#[^\n]*+|[^{}])*+")
_COMMENT: Final = re.compile(r"(?<=\n)([ \t]*+)#[^\n]*+\n?")
_NEGATABLE: Final = (*table.SWITCHES, "create", "olddir", "createolddir", "mail")
_PATHS: Final = {
    "compresscmd": "compress_prog", "uncompresscmd": "uncompress_prog", "olddir": "olddir",
    "compressext": "compress_ext", "extension": "extension", "addextension": "addextension",
    "mail": "", "include": "",
}  # fmt: skip
_NO_KEYWORD: Final = "lines must begin with a keyword or a filename (possibly in double quotes)"


class _AbandonedError(Exception):
    """The rest of the file is not read."""


class Parser:
    """`_at` is the next character to read. Lines are counted as logrotate counts them."""

    def __init__(self, reader: "Reader", name: str, text: str, depth: int) -> None:
        self._reader, self._name, self._text, self._depth = reader, name, text, depth
        self._at, self._line = 0, 1
        self._block: Block | None = None
        self._criterion = ""
        self._sound = True

    def parse(self) -> bool:
        """Says whether the file had no mistakes."""
        try:
            while self._at < len(self._text):
                self._reader.process.machine.budget.spend(3)
                try:
                    self._next()
                except BadDirectiveError as problem:
                    self._complain(str(problem))
                    self._skip_block()
        except _AbandonedError:
            if self._block is not None:
                self._drop()
            return False
        return self._sound

    def _drop(self) -> None:
        self._reader.say("removing last 1 log configs")
        self._reader.blocks.pop()

    def _complain(self, message: str) -> None:
        self._reader.error(f"{self._name}:{self._line} {message}", fails=False)

    def _abandon(self, message: str) -> _AbandonedError:
        self._complain(message)
        return _AbandonedError()

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        assert match is not None
        self._at = match.end()
        return match[match.lastindex or 0]

    def _character(self) -> str:
        character = self._text[self._at : self._at + 1]
        self._at += len(character)
        self._line += character == "\n"
        return character

    def _fail_at_next(self, message: str) -> BadDirectiveError:
        self._at += 1
        return BadDirectiveError(message)

    def _next(self) -> None:
        self._take(_BLANKS)
        first = self._text[self._at : self._at + 1]
        if first in ("", "\n"):
            self._character()
        elif first == "#":
            self._take(_LINE)
        elif first.isascii() and first.isalpha():
            key = self._take(_WORD)
            following = self._text[self._at : self._at + 1] or "\0"
            if following not in " \t\n\r\v\f=":
                code = int.from_bytes(encode(following)[:1], signed=True) % 2**32
                found = f"{code:#x}" if code else "0"
                raise self._fail_at_next(f"keyword '{key}' not properly separated, found {found}")
            self._directive(key)
        elif first in "/\"'~":
            self._open()
        elif first == "}":
            self._close()
        else:
            raise self._fail_at_next(_NO_KEYWORD)

    def _skip_block(self) -> None:
        """Up to a `}` that starts a line. With none, the block stays as far as it was read."""
        if self._block is None:
            raise _AbandonedError
        if not self._character():
            return
        self._sound = False
        self._reader.error(f"found error in {self._block.pattern}, skipping")
        while self._at < len(self._text):
            self._reader.process.machine.budget.spend(3)
            if self._text[self._at] == "}":
                self._at, self._block = self._at + 1, None
                self._drop()
                return
            if self._take(_WORD) in table.SCRIPTS:
                self._script()
            self._take(_LINE)
            self._character()

    def _open(self) -> None:
        if self._block is not None:
            raise self._fail_at_next("unexpected log filename")
        pattern = _COMMENT.sub(r"\1", self._take(_LOG_NAMES))
        if (end := self._character()) != "{":
            raise self._abandon(
                "unexpected } (missing previous '{')"
                if end
                else "missing '{' after log files definition"
            )
        self._block, self._criterion = Block(pattern, self._reader.defaults.copy()), ""
        self._sound &= self._reader.add(self._block, f"{self._name}:{self._line}")

    def _close(self) -> None:
        if self._block is None:
            raise self._abandon("unexpected }")
        if problem := self._reader.check_olddir(self._block):
            raise self._abandon(problem)
        self._at, self._block, self._criterion = self._at + 1, None, ""
        if self._take(_LINE).strip(" \t"):
            self._reader.error(f"{self._name}:{self._line}, unexpected text after }}", fails=False)

    def _script(self) -> str:
        end = END_OF_SCRIPT.search(self._text, self._at)
        if end is None:
            self._reader.error(f"{self._name}:prerotate, postrotate or preremove without endscript")
            raise _AbandonedError
        script, self._at = self._text[self._at : end.start()], end.end()
        self._line += script.count("\n")
        self._at += self._text.startswith("\r", self._at)
        return script

    def _value(self, noun: str) -> str:
        self._take(_BEFORE_VALUE)
        if self._text[self._at : self._at + 1] == "\n":
            raise self._fail_at_next(f"argument expected after {noun}")
        return self._take(_LINE).rstrip()

    def _directive(self, key: str) -> None:
        reader = self._reader
        settings = self._block.settings if self._block else reader.defaults
        if key in table.SCRIPTS:
            settings[key] = self._script()
        elif key in table.NUMBERS:
            value = self._value(table.NUMBERS[key][0])
            number, whole = table.leading_integer(value)
            settings[key] = str(max(number, -1))
            if not whole or number < -(key == "rotate"):
                raise BadDirectiveError(f"bad {table.NUMBERS[key][1]} '{value}'")
        elif key in table.SIZES:
            settings[key] = str(table.parse_size(self._value(key)))
            if key == "size":
                self._choose(settings, key)
        elif key in ("create", "createolddir", "su"):
            value = self._take(_LINE)
            table.check_ownership(reader.process.machine.accounts, key, value)
            settings[key] = value
        elif key in _PATHS:
            self._path(settings, key)
        elif key in ("dateformat", "compressoptions", "tabooext", "taboopat", "errors", "weekly"):
            self._rest_of_line(settings, key)
        else:
            self._switch(settings, key)

    def _switch(self, settings: dict[str, str], key: str) -> None:
        negated = key.removeprefix("not" if key == "notifempty" else "no")
        if key in table.PERIODS:
            self._choose(settings, key)
        elif key in table.SWITCHES:
            settings[key] = ""
        elif negated != key and negated in _NEGATABLE:
            settings.pop(negated, None)
        else:
            self._complain(f"unknown option '{key}' -- ignoring line")
            self._take(_LINE)
        self._character()

    def _choose(self, settings: dict[str, str], criterion: str) -> None:
        """Of a size and the periods, the last one decides when a log is due."""
        if self._criterion not in ("", criterion):
            note = f"note: '{criterion}' overrides previously specified '{self._criterion}'"
            self._reader.say(note)
        self._criterion = criterion
        if criterion != "size":
            settings.pop("size", None)
            settings["period"] = criterion

    def _path(self, settings: dict[str, str], key: str) -> None:
        noun = f"{key} name" if key.endswith("extension") else key.removesuffix("cmd")
        value = self._value("compress-ext" if key == "compressext" else noun)
        if len(value.split()) > 1 and not key.endswith("extension"):
            raise BadDirectiveError(f"bad {noun} {'address' if key == 'mail' else 'path'} {value}")
        if key == "include":
            self._reader.say(f"including {value}")
            if self._block is not None:
                self._reader.process.unsupported("include inside a block")
            self._sound &= self._reader.read(value, self._depth + 1, f"{self._name}:{self._line}")
            return
        settings[key] = value
        if _PATHS[key]:
            self._reader.say(f"{_PATHS[key]} is now {value}")
        if key == "compresscmd" and (suffix := table.EXTENSIONS.get(value.rpartition("/")[2])):
            settings["compressext"] = suffix
            self._reader.say(f"compress_ext was changed to {suffix}")

    def _rest_of_line(self, settings: dict[str, str], key: str) -> None:
        text = self._take(_LINE).rstrip()
        if key == "weekly":
            self._choose(settings, key)
            if text.strip() not in ("", *"01234567"):
                raise self._abandon(f"bad weekly directive '{text}'")
            settings["weekday"] = text.strip() or "0"
        elif key == "errors":
            message = "the errors directive is deprecated and no longer used."
            self._reader.process.eprint(f"warning: {self._name}: {self._line}: {message}")
        elif key.startswith("taboo"):
            if self._block is not None:
                raise BadDirectiveError(f"{key} may not appear inside of log file definition")
            words = text.lstrip(" \t=+").replace(",", " ").split()
            kept = self._reader.taboo if text.lstrip(" \t=").startswith("+") else []
            self._reader.taboo = kept + ["*" * (key == "tabooext") + word for word in words]
        else:
            settings[key] = text.strip()
            if key == "compressoptions":
                self._reader.say(f"compress_options is now {text}")
