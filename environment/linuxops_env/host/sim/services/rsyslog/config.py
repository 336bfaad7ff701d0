"""Reads /etc/rsyslog.conf and what it includes."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, NoReturn

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.network.config_files import expand_glob, is_glob
from linuxops_env.host.sim.services.rsyslog import syntax as syslog_syntax
from linuxops_env.host.sim.services.rsyslog.rules import (
    Creation,
    Message,
    Rule,
    Statement,
    Stop,
    Template,
    WriteFile,
    compile_template,
    file_format,
    standard_templates,
)
from linuxops_env.host.sim.services.rsyslog.syntax import (
    MAX_NESTING,
    STRING,
    ConfigSyntaxError,
    Scanner,
    signed,
    unquote,
)

_MODULE_DIRECTORY: Final = "/usr/lib/x86_64-linux-gnu/rsyslog"
_MODULES: Final = ("imuxsock", "imklog", "immark", "omfile", "omfwd", "omusrmsg")
_OTHER_MODULES: Final = re.compile(
    r"im(file|journal|kmsg|pstats|ptcp|tcp|udp)|(mm|pm|lm|fm)\w+|om(journal|mail|prog|uxsock)"
)
# Tuning that changes nothing which the simulation shows.
_TUNING: Final = re.compile(
    r"workdirectory|umask|maxmessagesize|preservefqdn|klog\w+|systemlog(ratelimit|socket)\w+"
    r"|(action|mainmsg)(queue|resume)\w+|actionfileenablesync|markmessageperiod|name|sync"
    r"|queue\.\w+|action\.\w+|asyncwriting|flush\w+|iobuffersize|dynafilecachesize"
)
_CREATION_FIELDS: Final = {
    "fileowner": "uid",
    "filegroup": "gid",
    "filecreatemode": "mode",
    "dirowner": "directory_uid",
    "dirgroup": "directory_gid",
    "dircreatemode": "directory_mode",
    "createdirs": "makes_directories",
}
_PROPERTY_FILTER: Final = r':[ \t]*([\w$!.-]+)[ \t]*,[ \t]*(!?\w+)[ \t]*,[ \t]*("(?:[^"\\]|\\.)*+")'
_SELECTOR: Final = r"(?!local[89])[\w,*]++\.[\w,!=;.*]++"
_INPUTS: Final = {
    "imfile": r"file|tag|severity|facility|ruleset|persiststateinterval|readmode|readtimeout"
    r"|startmsg\.regex|endmsg\.regex|reopenontruncate|freshstarttail|addmetadata|escapelf"
    r"|statefile|deletestateonfiledelete|max\w+",
    **dict.fromkeys(
        ("imudp", "imtcp", "imptcp"),
        r"port|address|ruleset|name|device|rcvbufsize|keepalive|(ratelimit|streamdriver)\.\w+",
    ),
}


class Config(NamedTuple):
    """`size` is what routing one message costs."""

    statements: Sequence[Statement]
    modules: frozenset[str]
    size: int
    uid: int | None
    gid: int | None


class Reader:
    """After `read`, `errors` holds rsyslog's complaints, and `actions` counts what it accepted."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self.errors: list[str] = []
        # What passes a check, and cannot be run.
        self.unmodelled: list[str] = []
        self.actions = self._size = self._depth = 0
        self._templates = dict(standard_templates())
        self._line: Callable[[Message], str] = file_format
        self._creation = self._module_creation = Creation()
        self._modules: set[str] = set()
        self._by_object: set[str] = set()
        self._drop_to: dict[str, int | None] = {}

    def read(self, path: str) -> Config:
        """Raises OSError if the master file cannot be read."""
        statements: list[Statement] = []
        try:
            self._file(path, statements)
        except ConfigSyntaxError:
            self.errors.append(signed(f"could not interpret master config file '{path}'.", 2207))
            statements, self.actions = [], 0
        drop_to = self._drop_to.get("user"), self._drop_to.get("group")
        return Config(tuple(statements), frozenset(self._modules), self._size, *drop_to)

    def _file(self, path: str, into: list[Statement]) -> None:
        text = self._process.files.read_text(path)
        self._process.machine.budget.spend(len(text) >> 4)
        scanner = Scanner(self._process, path, text, self.errors)
        while not scanner.at_end():
            self._statement(scanner, into)

    def _statement(self, scanner: Scanner, into: list[Statement]) -> None:
        self._depth, self._size = self._depth + 1, self._size + 1
        if self._depth > MAX_NESTING:
            self._unsupported("blocks or includes nested this deeply")
        if directive := scanner.take(r"\$(\w+)[ \t]*([^\n]*)"):
            self._directive(scanner, directive[1], directive[2], into)
        elif name := scanner.take(r"(?i)(module|template|global|include|main_queue|input)\s*\("):
            self._object(scanner, name[1].lower(), scanner.parameters(), into)
        elif word := scanner.take(r"(set|unset|call|foreach)\b|(ruleset|\w+_\w+)(?=\s*\()"):
            self._unsupported(word[0])
        elif scanner.take(r"if\b"):
            condition = syslog_syntax.expression(scanner)
            scanner.need(r"then\b")
            then = self._block(scanner)
            into.append(
                Rule(condition, then, self._block(scanner) if scanner.take(r"else\b") else ())
            )
        elif test := scanner.take(_PROPERTY_FILTER):
            condition = syslog_syntax.property_filter(scanner, test[1], test[2], unquote(test[3]))
            into.append(Rule(condition, self._block(scanner)))
        elif selector := scanner.take(_SELECTOR):
            into.append(Rule(syslog_syntax.selector(scanner, selector[0]), self._block(scanner)))
        else:
            into += self._action(scanner)
            while scanner.take("&"):
                into += self._action(scanner)
        self._depth -= 1

    def _block(self, scanner: Scanner) -> list[Statement]:
        statements: list[Statement] = []
        if scanner.take(r"\{"):
            while not scanner.take(r"\}"):
                self._statement(scanner, statements)
        elif not scanner.at_end():
            self._statement(scanner, statements)
        return statements

    # Actions

    def _action(self, scanner: Scanner) -> list[Statement]:
        if scanner.take(r"stop\b|~"):
            self.actions += 1
            return [Stop()]
        if scanner.take(r"(?i)action\s*\("):
            return self._modern_action(scanner, scanner.parameters())
        if target := scanner.take(r"-?([/?][^\s;]*+)(?:[ \t]*;[ \t]*([^\s#]+))?"):
            path, line = target[1], self._template(scanner, target[2], self._line)
            name = self._template(scanner, path[1:]) if path[0] == "?" else _constant(path)
            return self._write_file(name, line, self._creation)
        if scanner.take(r"(@|:omusrmsg:|\*)[^\n]*|continue\b"):
            # Nobody is on a terminal, and no other host answers.
            self.actions += 1
        elif other := scanner.take(r"[|^]\S+|:om\w+:"):
            self._unsupported(f"the action {other[0]}")
        else:
            if scanner.take(":"):
                hint = "is there an invalid escape sequence somewhere?"
                scanner.complain(f"invalid character ':' - {hint}")
            word = scanner.need(r"[\w:][^\s{}]*")[0]
            self._blame(scanner, "warnings")
            if ".*" in word:
                self.errors.append(
                    signed("invalid character in selector line - ';template' expected")
                )
                self._blame(scanner, "errors")
        return []

    def _modern_action(self, scanner: Scanner, given: dict[str, str]) -> list[Statement]:
        kind = given.pop("type", "").removeprefix("builtin:")
        if kind in ("omfwd", "omusrmsg"):
            self.actions += 1
            return []
        if _OTHER_MODULES.fullmatch(kind) or kind == "ompipe":
            self._unsupported(f"the module {kind}")
        file, dynamic = given.pop("file", None), given.pop("dynafile", None)
        if kind != "omfile":
            self.errors.append(signed(f"module name '{kind}' is unknown", 2209))
        elif not file and not dynamic:
            scanner.complain('omfile: either the "file" or "dynafile" parameter must be given')
        else:
            line = self._template(scanner, given.pop("template", None), self._line)
            path = _constant(file) if file else self._template(scanner, dynamic)
            return self._write_file(
                path, line, self._adjusted(scanner, self._module_creation, given)
            )
        self._blame(scanner, "errors")
        return []

    def _write_file(
        self, path: Template | None, line: Template | None, creation: Creation
    ) -> list[Statement]:
        if path is None or line is None:
            return []
        self.actions += 1
        return [WriteFile(self.actions - 1, path, line, creation)]

    def _template(
        self, scanner: Scanner, name: str | None, default: Template | None = None
    ) -> Template | None:
        if name is None:
            return default
        if name not in self._templates:
            message = f" Could not find template 0 '{name}' - action disabled"
            self.errors.append(signed(message, 3003))
            self._blame(scanner, "errors")
        return self._templates.get(name)

    def _blame(self, scanner: Scanner, what: str) -> None:
        scanner.complain(f"{what} occurred in file '{scanner.path}' around line {scanner.line}")

    # Settings

    def _directive(self, scanner: Scanner, name: str, rest: str, into: list[Statement]) -> None:
        key, value = name.lower(), rest.partition("#")[0].strip()
        if key in _CREATION_FIELDS:
            self._creation = self._adjusted(scanner, self._creation, {key: value})
        elif key == "includeconfig":
            self._include(scanner, value, into)
        elif key == "modload":
            self._load(value.removesuffix(".so"))
        elif key == "template" and (match := re.match(rf"([^\s,]+)\s*,\s*({STRING})", rest)):
            self._define(match[1], unquote(match[2]))
        elif key == "actionfiledefaulttemplate":
            self._line = self._template(scanner, value) or self._line
        elif key in ("privdroptouser", "privdroptogroup"):
            kind = key.removeprefix("privdropto")
            self._drop_to[kind] = self._account(kind, value)
        elif key == "workdirectory" and not self._process.files.is_dir(value.strip('"')):
            problem = "can not be accessed, probably does not exist - directive ignored"
            self.errors.append(signed(f"$WorkDirectory: {value} {problem}", 2181))
        elif key.startswith(("systemlog", "omitlocallogging")) and "imuxsock" in self._by_object:
            hint = "did you already set it via a RainerScript command (v6+ config)?"
            self.errors.append(
                signed(f"command '{name}' is currently not permitted - {hint}", 2222)
            )
        elif (
            (
                re.fullmatch(
                    "(udp|inputtcp)server(run|address)|inputfile\\w+|inputrunfilemonitor", key
                )
                and self.unmodelled
            )
            or (key, value) == ("repeatedmsgreduction", "off")
            or _TUNING.fullmatch(key)
        ):
            pass
        elif re.match("input|udp|omit|ruleset|outchannel|repeated|action|default|escape", key):
            self._unsupported(f"${name}")
        else:
            hint = "have you forgotten to load a module?"
            message = f"invalid or yet-unknown config file command '{name}' - {hint}"
            self.errors.append(signed(message, 3003))

    def _object(
        self, scanner: Scanner, kind: str, given: dict[str, str], into: list[Statement]
    ) -> None:
        if kind == "module":
            module = given.pop("load", "").removeprefix("builtin:")
            if module in self._by_object and module.startswith("im"):
                message = f"module '{module}' already in this config, cannot be added "
                self.errors.append(signed(message, 2221))
            self._by_object.add(module)
            if given.get("syssock.use") != "off":
                self._load(module)
            if module == "omfile":
                self._line = self._template(scanner, given.pop("template", None)) or self._line
                self._module_creation = self._adjusted(scanner, self._module_creation, given)
        elif kind == "input":
            self._input(scanner, given.pop("type", ""), given)
        elif kind == "template" and given.get("type") == "string":
            self._define(given.get("name", ""), given.get("string", ""))
        elif kind == "include" and "file" in given:
            if (
                given.get("mode") != "optional"
                or is_glob(given["file"])
                or self._process.files.find(given["file"])
            ):
                self._include(scanner, given["file"], into)
        elif kind != "main_queue" and (kind != "global" or not all(map(_TUNING.fullmatch, given))):
            self._unsupported(f"this {kind}()")

    def _input(self, scanner: Scanner, module: str, given: dict[str, str]) -> None:
        if module not in self._modules:
            self.errors.append(signed(f"input module name '{module}' is unknown", 2209))
        elif module not in _INPUTS or "ruleset" in given:
            self._unsupported(f"this input of {module}")
        for key in given:
            if module not in self._modules or not re.fullmatch(_INPUTS[module], key):
                scanner.complain(f"parameter '{key}' not known -- typo in config file?")

    def _include(self, scanner: Scanner, pattern: str, into: list[Statement]) -> None:
        files = self._process.files
        pattern = f"{pattern}/*" if files.is_dir(pattern) else pattern
        for path in expand_glob(files, files.absolute(pattern)) if is_glob(pattern) else [pattern]:
            try:
                if not files.is_dir(path):
                    self._file(path, into)
            except OSError as error:
                where = f"'{path}' [cwd: {files.cwd}]"
                scanner.complain(
                    f"error accessing config file or directory {where}: {error.strerror}"
                )

    def _load(self, module: str) -> None:
        if module in _INPUTS:
            self.unmodelled.append(f"the module {module} in rsyslog.conf")
        elif _OTHER_MODULES.fullmatch(module):
            self._unsupported(f"the module {module}")
        if module in _MODULES or module in _INPUTS:
            self._modules.add(module)
            return
        path = f"{_MODULE_DIRECTORY}/{module}.so"
        reason = f"{path}: {path}: cannot open shared object file: No such file or directory"
        message = f"could not load module '{module}', errors: trying to load module {reason}"
        self.errors.append(signed(message, 2066))

    def _define(self, name: str, text: str) -> None:
        self._size += len(text) >> 2
        try:
            self._templates[name] = compile_template(text)
        except KeyError as unknown:
            self._unsupported(f"{unknown} in a template")

    def _adjusted(self, scanner: Scanner, creation: Creation, given: dict[str, str]) -> Creation:
        for key, text in given.items():
            value: Any = None
            if key not in _CREATION_FIELDS:
                if not _TUNING.fullmatch(key):
                    scanner.complain(f"parameter '{key}' not known -- typo in config file?")
            elif key == "createdirs":
                value = text == "on"
            elif not key.endswith("mode"):
                value = self._account("user" if key.endswith("owner") else "group", text)
            elif re.fullmatch("0[0-7]{3}", text):
                value = int(text, 8)
            else:
                self.errors.append(signed("value must be octal (e.g 0644).", 2009))
            if value is not None:
                creation = creation._replace(**{_CREATION_FIELDS[key]: value})
        return creation

    def _account(self, kind: str, name: str) -> int | None:
        accounts = self._process.machine.accounts
        number = accounts.uid(name) if kind == "user" else accounts.gid(name)
        if number is None:
            self.errors.append(signed(f"ID for {kind} '{name}' could not be found or error", 3003))
        return number

    def _unsupported(self, what: str) -> NoReturn:
        self._process.unsupported(f"{what} in rsyslog.conf")


def _constant(text: str) -> Template:
    return lambda _: text
