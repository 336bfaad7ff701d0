"""Data::Dumper, with its settings Indent, Sortkeys and Terse."""

import re
from typing import Final

from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.table import builtin
from linuxops_env.host.sim.programs.perl.values import (
    Array,
    Box,
    Dual,
    Hash,
    Thing,
    Unmodelled,
    Value,
    as_unicode,
    is_unicode,
    truth,
)

SETTINGS: Final = tuple(f"$Data::Dumper::{name}" for name in ("Indent", "Sortkeys", "Terse"))
_MAX_DEPTH: Final = 48


def _quoted(perl: Interpreter, text: str) -> str:
    perl.make(2 * len(text), len(text) >> 4)
    if not is_unicode(text):
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
    text = re.sub(r'["\\$@]', r"\\\g<0>", as_unicode(text))
    return '"' + re.sub("[^\0-\x7f]", lambda found: f"\\x{{{ord(found[0]):x}}}", text) + '"'


class _Dumper:
    def __init__(self, perl: Interpreter) -> None:
        self.perl = perl
        indent, self.sorts, self.terse = (perl.globals.get(name, Box()).value for name in SETTINGS)
        self.indent = 2 if indent is None else perl.number(indent)
        # Where each reference was first met, which is how a second meeting is shown.
        self.seen: dict[object, str] = {}

    def dump(self, value: Value, path: str, column: int, depth: int) -> str:
        perl = self.perl
        perl.budget.spend(3)
        is_boolean = type(value) is Dual and value.package == "JSON::PP::Boolean"
        if not is_boolean and not isinstance(value, Thing):
            if type(value) is int and len(str(value)) <= 10:
                return str(value)
            return "undef" if value is None else _quoted(perl, perl.text(value))
        if value in self.seen:
            return self.seen[value]
        self.seen[value] = path
        if is_boolean:
            return f"bless( do{{\\(my $o = {value.text})}}, '{value.package}' )"
        if depth > _MAX_DEPTH or type(value) not in (Array, Hash):
            raise Unmodelled("dumping this value")
        path += "->" * (depth == 0)
        margin = "\n" + " " * column if self.indent and value.items else ""
        parts = []
        if type(value) is Array:
            for at, box in enumerate(value.items):
                parts.append(self.dump(box.value, f"{path}[{at}]", column + 2, depth + 1))
        else:
            for key in sorted(value.items) if truth(self.sorts) else value.items:
                name = _quoted(perl, key)
                inner = column + 2 + (len(name) + 4) * (self.indent > 1)
                item = self.dump(value.items[key].value, f"{path}{{{name}}}", inner, depth + 1)
                parts.append(f"{name} => {item}")
        start = margin and margin + "  "
        body = start + perl.joined("," + start, parts) + margin
        return f"[{body}]" if type(value) is Array else f"{{{body}}}"


@builtin("Data::Dumper::Dumper", "@")
def _dumper(perl: Interpreter, values: list[Value]) -> str:
    dumper, parts = _Dumper(perl), []
    for number, value in enumerate(values, 1):
        start = "" if truth(dumper.terse) else f"$VAR{number} = "
        text = dumper.dump(value, f"$VAR{number}", len(start) * (dumper.indent > 1), 0)
        parts.append(start + text + ";" * bool(start) + "\n" * bool(dumper.indent))
    return perl.joined("", parts)
