"""seq and numfmt."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Final

from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import YIELD, Routine, Wait
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import choose, curly, usage_error
from linuxops_env.host.sim.programs.text.inputs import number

_SEQ: Final = Options("f|format= s|separator= w|equal-width", complete=True, permute=False)
_NUMFMT: Final = Options(
    "d|delimiter= field= format= from= from-unit= grouping header=? padding= round= suffix= to= "
    "to-unit= invalid="
)
_DECIMAL: Final = re.compile(
    r"\s*[-+]?([0-9]{1,60}\.?[0-9]{0,60}|\.[0-9]{1,60})([eE][-+]?[0-9]{1,2})?"
)
_TEXT: Final = "((?:[^%]|%%)*+)"
_SEQ_FORMAT: Final = re.compile(_TEXT + r"%[-+#0 ]*[0-9]{0,3}(?:\.[0-9]{0,2})?([a-zA-Z])" + _TEXT)
_NUMFMT_FORMAT: Final = re.compile(_TEXT + r"%'?(0?)(-?[0-9]{1,3})?(?:\.([0-9]{1,2}))?f" + _TEXT)
_SEQ_BYTES: Final = 32768
_POWERS: Final = " KMGTPEZY"
_ROUNDING: Final = {
    "up": math.ceil,
    "down": math.floor,
    "from-zero": lambda x: math.ceil(x) if x > 0 else math.floor(x),
    "towards-zero": math.trunc,
    "nearest": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}


def _seq_operand(process: Process, text: str) -> Decimal:
    if re.fullmatch("[-+]?inf(inity)?", text, re.IGNORECASE):
        return Decimal("-1e99" if text[0] == "-" else "1e99")
    if re.fullmatch("0[xX][0-9a-fA-F]{1,30}", text):
        return Decimal(int(text, 16))
    if not _DECIMAL.fullmatch(text):
        usage_error(process, f"invalid floating point argument: {curly(text)}")
    return Decimal(text)


def _decimal(value: int, places: int) -> str:
    return f"{Decimal(f'{value}e-{places}'):f}"


@dataclass
class _Sequence(Routine):
    """`values` are those still to print, in units of the last decimal place."""

    values: range
    places: int
    format: str | None
    width: int
    separator: str

    def resume(self, process: Process) -> int | Wait:
        room = 16 + len(self.separator) + len(self.format or "")
        count = max(1, _SEQ_BYTES // room)
        batch, self.values = self.values[:count], self.values[count:]
        is_plain = not (self.places or self.width or self.format)
        process.machine.budget.spend(len(batch) >> 2 if is_plain else len(batch))
        if self.format is not None:
            lines = [self.format % (value / 10**self.places) for value in batch]
        elif self.places:
            lines = [_decimal(value, self.places) for value in batch]
        else:
            lines = list(map(str, batch))
        if self.width:
            lines = [line.zfill(self.width) for line in lines]
        if lines:
            process.write(self.separator.join(lines) + (self.separator if self.values else "\n"))
        return YIELD if self.values else 0


@command("/usr/bin/seq")
def seq(process: Process) -> Routine:
    args = process.args
    for index, arg in enumerate(args):
        if re.match("-[0-9.]", arg) and args[index - 1 : index] not in (["-s"], ["-f"]):
            # A negative number ends the options, unless they have already ended.
            ended = bool(_SEQ.parse(process, args[:index]).operands) or "--" in args[:index]
            args = args if ended else [*args[:index], "--", *args[index:]]
            break
    given = _SEQ.parse(process, args)
    texts, format = given.operands, given.get("f")
    if not 1 <= len(texts) <= 3:
        usage_error(process, f"extra operand {curly(texts[3])}" if texts else "missing operand")
    texts = [*("1", texts[0])[len(texts) > 1 :][:1], texts[1] if texts[2:] else "1", texts[-1]]
    first, step, last = (_seq_operand(process, text) for text in texts)
    if not step:
        usage_error(process, f"invalid Zero increment value: {curly(texts[1])}")
    if format is not None and "w" in given:
        usage_error(process, "format string may not be specified when printing equal width strings")
    places = max(0, *(-int(value.as_tuple().exponent) for value in (first, step)))
    start, stride = (int(Fraction(value) * 10**places) for value in (first, step))
    count = max(0, (Fraction(last) - Fraction(first)) // Fraction(step) + 1)
    separator = given.get("s") or "" if "s" in given else "\n"
    if format is not None:
        parts = _SEQ_FORMAT.fullmatch(format)
        if parts is None or parts[2] not in "eEfFgG":
            problem = f"unknown %{parts[2]} directive" if parts else "no % directive"
            several = not parts and format.replace("%%", "").count("%") > 1
            process.die(
                f"format {curly(format)} has {'too many % directives' if several else problem}"
            )
    width = 0
    if "w" in given:
        whole = (len(t.lstrip("+").partition(".")[0] or "0") for t in (texts[0], texts[2]))
        ends = (len(_decimal(start + stride * at, places)) for at in (0, max(0, count - 1)))
        width = max(max(whole) + places + bool(places), *ends)
    values = range(start, start + count * stride, stride)
    return _Sequence(values, places, format, width, separator)


class _Converter:
    def __init__(self, process: Process, given: Parsed) -> None:
        def choice(key: str, choices: list[str]) -> str:
            return choose(process, f"--{key}", given.get(key) or choices[0], choices)

        def unit(key: str) -> int:
            text = (given.get(key) or "1").upper()
            text = text[:-1] if text.endswith("I") else text + "B" * text[-1].isalpha()
            return number(process, text, "invalid unit size", least=1)

        self._source = choice("from", ["none", "auto", "si", "iec", "iec-i"])
        self._target = choice("to", ["none", "si", "iec", "iec-i"])
        self._round = _ROUNDING[
            choose(process, "--round", given.get("round") or "from-zero", [*_ROUNDING])
        ]
        self._scale, self._suffix = (
            Fraction(unit("from-unit"), unit("to-unit")),
            given.get("suffix") or "",
        )
        format = _NUMFMT_FORMAT.fullmatch(given.get("format") or "%f")
        if format is None or not re.fullmatch("-?[0-9]{1,3}", given.get("padding") or "0"):
            process.unsupported("this --format or --padding")
        self._before, self._zeros, width, self._places, self._after = format.groups("")
        self._zeros, self.width = self._zeros and width, int(given.get("padding") or 0)
        self.width = self.width if self._zeros else int(width or self.width)

    def _read(self, text: str) -> tuple[Fraction, int]:
        parts = re.fullmatch(
            r"(-?[0-9]{1,27}(?:\.([0-9]{1,27}))?)([^0-9].*)?", text.removesuffix(self._suffix)
        )
        if parts is None:
            raise ValueError(f"invalid number: {curly(text)}")
        suffix = parts[3] or ""
        if not suffix:
            return Fraction(parts[1]), len(parts[2] or "")
        if suffix[0] in _POWERS and self._source == "none":
            raise ValueError(f"rejecting suffix in input: {curly(text)} (consider using --from)")
        allowed = {"auto": ("", "i"), "iec-i": ("i",)}.get(self._source, ("",))
        if suffix[0] not in _POWERS or suffix[1:] not in allowed:
            raise ValueError(f"invalid suffix in input: {curly(text)}")
        base = 1024 if suffix[1:] or self._source == "iec" else 1000
        return Fraction(parts[1]) * base ** _POWERS.index(suffix[0]), 0

    def convert(self, text: str, width: int) -> str:
        """Raises ValueError with the message for a field that is not a number."""
        value, places = self._read(text)
        value, power, base = value * self._scale, 0, 1000 if self._target == "si" else 1024
        if self._target == "none":
            places = int(self._places or places)
            value = Fraction(self._round(value * 10**places), 10**places)
        else:
            while abs(value) >= base and power < len(_POWERS) - 2:
                value, power = value / base, power + 1
            kept = min(3 * power, int(self._places)) if self._places else int(abs(value) < 10)
            value = Fraction(self._round(value * 10**kept), 10**kept)
            if abs(value) >= base:
                value, power = value / base, power + 1
            places = int(self._places or (0 < abs(value) < 10 and power > 0))
        digits = f"{Decimal(value.numerator) / value.denominator:.{places}f}".zfill(
            int(self._zeros or 0)
        )
        shown = digits + _POWERS[power].strip() + "i" * (power > 0 and self._target == "iec-i")
        width, shown = self.width or width, shown + self._suffix
        return f"{self._before % ()}{shown.rjust(width).ljust(-width)}{self._after % ()}"


@command("/usr/bin/numfmt")
def numfmt(process: Process) -> int:
    given, status = _NUMFMT.parse(process), 0
    converter, delimiter = _Converter(process, given), given.get("d")
    on_invalid = choose(
        process, "--invalid", given.get("invalid") or "abort", ("abort", "fail", "warn", "ignore")
    )
    spans = [
        re.fullmatch("([0-9]{0,9})(-?)([0-9]{0,9})", s)
        for s in (given.get("field") or "1").split(",")
    ]
    if not all(spans):
        process.die(f"invalid field value {curly(given.get('field') or '')}")
    wanted = [
        range(int(m[1] or 1), int(m[3] or 2**30 if m[2] else m[1] or 0) + 1) for m in spans if m
    ]
    headers = number(process, given.get("header") or "1", "invalid header value") * (
        "header" in given
    )
    for row, line in enumerate(given.operands or text_lines(process.read_stdin())):
        fields = line.split(delimiter) if delimiter else re.split(r"(?<=[^ \t])[ \t]", line)
        process.machine.budget.spend(len(fields) * len(wanted))
        for index, field in enumerate(fields if row >= headers or given.operands else ()):
            if any(index + 1 in span for span in wanted):
                process.machine.budget.spend(30)
                aligned = not delimiter and (index > 0 or field[:1] in (" ", "\t"))
                try:
                    fields[index] = converter.convert(field.lstrip(" \t"), len(field) * aligned)
                except ValueError as error:
                    if on_invalid == "abort":
                        process.die(str(error), 2)
                    if on_invalid != "ignore":
                        process.warn(str(error))
                    status = 2 * (on_invalid == "fail")
        process.print((delimiter or " ").join(fields))
    return status
