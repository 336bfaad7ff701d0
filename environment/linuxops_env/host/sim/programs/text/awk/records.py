"""The current record, its fields, and the variables that govern them."""

from typing import Any

from linuxops_env.host.sim.programs.text.awk import splitting, symbols
from linuxops_env.host.sim.programs.text.awk.arrays import Array
from linuxops_env.host.sim.programs.text.awk.patterns import quoted
from linuxops_env.host.sim.programs.text.awk.state import LONG, State
from linuxops_env.host.sim.programs.text.awk.symbols import FIELDWIDTHS, FNR, FS, NF, PROCINFO
from linuxops_env.host.sim.programs.text.awk.tree import Fatal
from linuxops_env.host.sim.programs.text.awk.units import Program
from linuxops_env.host.sim.programs.text.awk.values import UNSET, Regexp, Scalar, type_name, whole

_STRINGS = {symbols.OFS: "ofs", symbols.ORS: "ors", symbols.RS: "rs", symbols.SUBSEP: "subsep"}


def field_number(number: float) -> int:
    if not -1 < number < 2.0**63:
        raise Fatal(f"attempt to access field {whole(number)}")
    return int(number)


class Records(State):
    """`line` is None once a field has changed, and `fields` is None until one is wanted."""

    ofs, ors, rs = " ", "\n", "\n"
    # Which of FS, FPAT and FIELDWIDTHS was set last, and its value.
    splitter, separator = FS, " "
    widths: tuple[tuple[int, int], ...] = ()

    def __init__(self, program: Program, utf8: bool) -> None:
        super().__init__(program, utf8)
        self.line: str | None = UNSET
        self.fields: list[Any] | None = None
        # Whether fields are words, and no record has had white space that awk takes as text.
        self.quick = self.plain = True

    def record(self) -> str:
        line = self.line
        if line is None:
            assert self.fields is not None
            self.budget.spend(1 + len(self.fields) // 10)
            texts = [each if each.__class__ is str else self.text(each) for each in self.fields]
            line = self.line = self.join(self.ofs, texts)
        elif len(line) > LONG:
            self.weigh(len(line))
        return line

    def split(self) -> list[Any]:
        line = self.line
        assert line is not None
        if self.quick and len(line) <= LONG:
            fields = line.split(None, self.program.widest)
            self.work += 2 + (len(fields) >> 1)
        else:
            fields = self._split(self.record())
        self.fields = fields
        return fields

    def _split(self, line: str) -> list[str]:
        separator, most = self.separator, self.program.widest
        self.work += 4
        if self.splitter == FIELDWIDTHS:
            return splitting.by_widths(self, line, self.widths)
        if self.splitter != FS:
            return splitting.by_content(self, line, separator)
        if separator == " ":
            return (
                line.split(None, most)
                if self.plain and most >= 0
                else splitting.by_blanks(self, line)
            )
        if len(separator) > 1:
            return splitting.by_regex(self, line, separator)
        if not self.rs and separator not in "\n":
            return splitting.by_regex(self, line, quoted(separator) + "|\n")
        return splitting.by_character(self, line, separator, most if separator else -1)

    def field(self, number: int) -> Any:
        if not number:
            return self.line or self.record()
        fields = self.fields
        if fields is None:
            fields = self.split()
        return fields[number - 1] if number <= len(fields) else ""

    def count_fields(self) -> float:
        return float(len(self.split() if self.fields is None else self.fields))

    def type_of_field(self, number: int) -> str:
        value = self.field(number)
        self.numeric(value)
        return "unassigned" if number > len(self.fields or ()) else type_name(value)

    def note_spaces(self, text: str) -> None:
        if self.plain and not splitting.is_plain(text):
            self.quick = self.plain = False

    def set_field(self, number: int, value: Scalar) -> None:
        if not number:
            self.line, self.fields = self.text(value), None
            self.work += len(self.line) >> 4
            self.note_spaces(self.line)
            return
        fields = self.split() if self.fields is None else self.fields
        if number > len(fields):
            self._resize(fields, number)
        fields[number - 1], self.line = value, None

    def _resize(self, fields: list[Any], count: int) -> None:
        if count > len(fields):
            splitting.make_room(
                self, count if count > splitting.MAX_FIELDS else count - len(fields)
            )
            fields += [""] * (count - len(fields))
        del fields[count:]
        self.line = None

    def set_special(self, slot: int, value: Scalar) -> None:
        if slot <= FNR:
            value = float(whole(self.number(value)))
        elif slot == NF:
            count = whole(self.number(value))
            if count < 0:
                raise Fatal("NF set to negative value")
            self._resize(self.split() if self.fields is None else self.fields, count)
        elif slot == symbols.IGNORECASE:
            self._split_now()
            if self.folds != self.truth(value):
                self.folds, self.regexes = not self.folds, {}
        elif slot in _STRINGS:
            if slot == symbols.OFS:
                self.record()
            elif slot == symbols.RS:
                self._split_now()
                self.rejoin_input()
            setattr(self, _STRINGS[slot], self.text(value))
        elif slot in (FS, FIELDWIDTHS, symbols.FPAT):
            self._set_splitter(slot, value)
        self.globals[slot] = value

    def _split_now(self) -> None:
        """A new way of splitting is for the next record."""
        if self.fields is None and self.line:
            self.split()

    def _set_splitter(self, slot: int, value: Scalar) -> None:
        self._split_now()
        self.splitter, self.separator = slot, self.text(value)
        if slot == FIELDWIDTHS:
            self.widths = splitting.parse_widths(self, self.separator)
        elif isinstance(value, Regexp):
            self.separator = f"({value})"
        elif len(self.separator) > 1:
            self.regex(self.separator)
        self.quick = self.plain and slot == FS and self.separator == " "
        if isinstance(facts := self.globals[PROCINFO], Array):
            facts["FS"] = list(symbols.SPECIALS)[slot]

    def rejoin_input(self) -> None:
        """Undo the cutting up of input that has been read ahead."""
        raise NotImplementedError
