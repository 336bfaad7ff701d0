"""Running a bc program."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.text.bc import arithmetic
from linuxops_env.host.sim.programs.text.bc.arithmetic import BcError, Number, TooLargeError
from linuxops_env.host.sim.programs.text.bc.syntax import BadSyntaxError, Node, Parser, TooDeepError

_OPTIONS: Final = Options("l|mathlib q|quiet")
_LINE_LENGTH: Final = 70
_MAX_NESTING: Final = 200
_ESCAPES: Final = {"n": "\n", "t": "\t", "q": '"', "\\": "\\", "r": "\r"}
_LIMITS: Final = {"scale": (0, arithmetic.MAX_DIGITS), "ibase": (2, 16), "obase": (2, 16)}
_ZERO: Final = Number(0)


class _Calculator:
    def __init__(self, process: Process, library: bool) -> None:
        self._process, self._budget, self._library = process, process.machine.budget, library
        self._values = {"scale": Number(20 * library), "ibase": Number(10), "obase": Number(10)}
        self._functions: dict[str, tuple[Node, ...]] = {}
        self._result, self._column, self._nesting = _ZERO, 0, 0
        length = process.env.get("BC_LINE_LENGTH", "")
        self._width = (
            int(length) if re.fullmatch(r"0|[3-9]|[1-9][0-9]{1,5}", length) else _LINE_LENGTH
        )

    def _write(self, text: str) -> None:
        self._budget.spend(len(text))
        shown = []
        for char in text:
            self._column = 0 if char == "\n" else self._column + 1
            if self._column == self._width - 1:
                shown.append("\\\n")
                self._column = 1
            shown.append(char)
        self._process.write("".join(shown))

    def _key(self, place: Node) -> str:
        return place.text + "".join(f"[{self._value(index).whole}]" for index in place.parts)

    def _calculate(self, operator: str, a: Number, b: Number) -> Number:
        if operator == "^" and b.scale:
            self._process.eprint("Runtime warning (func=(main)): non-zero scale in exponent")
        result = arithmetic.calculate(operator, a, b, self._values["scale"].units)
        size = max(n.units.bit_length() + 3 * n.scale for n in (a, b, result)) >> 6
        self._budget.spend(
            4 + size * (1 + (size >> 6)) + (operator == "^") * min(abs(b.whole), 3000)
        )
        return result

    def _assign(self, node: Node) -> Number:
        key, new = self._key(node.parts[0]), self._value(node.parts[1])
        old = self._values.get(key, _ZERO)
        new = self._calculate(node.text, old, new) if node.text else new
        if key in _LIMITS:
            new = new.at(0)
            if not _LIMITS[key][0] <= new.units <= _LIMITS[key][1]:
                self._process.unsupported(f"this value of {key}")
        self._values[key] = new
        return old if node.kind == "step" else new

    def _chain(self, node: Node) -> Number:
        value = self._value(node.parts[0])
        for _, operator, (operand,) in node.parts[1:]:
            if operator not in ("&&", "||"):
                value = self._calculate(operator, value, self._value(operand))
            else:
                decided = bool(value.units) == (operator == "||")
                value = Number(int(bool((value if decided else self._value(operand)).units)))
        return value

    def _call(self, name: str, arguments: list[Number]) -> Number:
        scale = self._values["scale"].units
        if name in self._functions:
            *parameters, body = self._functions[name]
            if len(parameters) != len(arguments):
                raise BcError("Parameter number mismatch")
            own = [*parameters, *(n for s in body.parts if s.kind == "auto" for n in s.parts)]
            outer = {place.text: self._values.get(place.text, _ZERO) for place in own}
            self._values |= dict.fromkeys(outer, _ZERO) | dict(zip(outer, arguments, strict=False))
            result = self._result if self.run(body) == "return" else _ZERO
            self._values |= outer
            return result
        match name, arguments:
            case "sqrt", [number]:
                self._budget.spend(scale + number.scale)
                return arithmetic.square_root(number, scale)
            case "scale", [number]:
                return Number(number.scale)
            case "length", [number]:
                return Number(max(len(str(abs(number.units))), number.scale))
            case (("s" | "c" | "a" | "l" | "e"), [number]) if self._library:
                self._budget.spend(400 + 80 * scale)
                return arithmetic.library_function(name, number, scale)
            case (("j" | "read"), _):
                self._process.unsupported(f"the function {name}")
        raise BcError(f"Function {name} not defined.")

    def _enter(self) -> None:
        self._budget.spend(3)
        self._nesting += 1
        if self._nesting > _MAX_NESTING:
            raise TooDeepError

    def _value(self, node: Node) -> Number:
        self._enter()
        if node.kind == "number":
            self._budget.spend(3 + len(node.text))
            value = arithmetic.read_number(node.text, self._values["ibase"].units)
        elif node.kind == "variable":
            value = self._values.get(self._key(node), _ZERO)
        elif node.kind == "call":
            value = self._call(node.text, [*map(self._value, node.parts)])
        elif node.kind in ("chain", "assign", "step"):
            value = self._chain(node) if node.kind == "chain" else self._assign(node)
        else:
            value = self._value(node.parts[0])
            value = {"negate": value.negated(), "not": Number(int(not value.units))}.get(
                node.kind, value
            )
        self._nesting -= 1
        return value

    def _print(self, node: Node) -> None:
        for item in node.parts:
            if item.kind == "string":
                plain = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], ""), item.text)
                self._write(plain if node.kind == "print" else item.text)
            elif item.kind == "assign" and node.kind == "show":
                self._value(item)
            else:
                self._values["last"] = value = self._value(item)
                text = arithmetic.show_number(value, self._values["obase"].units)
                self._write(text + "\n" * (node.kind == "show"))

    def _loop(self, node: Node) -> str:
        *head, body = node.parts
        start, test, step = (
            head if node.kind == "for" else (Node("number", "0"), *head, Node("number", "0"))
        )
        self._value(start)
        while self._value(test).units:
            if (jump := self.run(body)) in ("break", "return"):
                return jump.removeprefix("break")
            self._value(step)
        return ""

    def run(self, node: Node) -> str:
        """Gives `break`, `continue` or `return` if the statement ended in one."""
        self._enter()
        jump = node.kind if node.kind in ("break", "continue", "return") else ""
        if node.kind == "block":
            for statement in node.parts:
                if jump := self.run(statement):
                    break
        elif node.kind == "if":
            for branch in node.parts[1 if self._value(node.parts[0]).units else 2 :][:1]:
                jump = self.run(branch)
        elif node.kind in ("for", "while"):
            jump = self._loop(node)
        elif node.kind in ("show", "print"):
            self._print(node)
        elif node.kind == "define":
            self._functions[node.text] = node.parts
        elif node.kind == "return":
            self._result = self._value(node.parts[0]) if node.parts else _ZERO
        elif node.kind in ("quit", "halt"):
            raise ProgramExit(0)
        self._nesting -= 1
        return jump

    def feed(self, source: str, name: str) -> None:
        self._budget.spend(5 * len(source))
        if re.search(r"\[\s*\]", source):
            self._process.unsupported("arrays as parameters")
        parser = Parser(source)
        while parser.ahead:
            try:
                self._nesting = 0
                self.run(parser.statements())
            except BadSyntaxError:
                odd = re.fullmatch(r"[^-+*/%^<>=!.,;()\[\]{}\nA-Za-z0-9]", parser.ahead)
                problem = f"illegal character: {odd[0]}" if odd else "syntax error"
                self._process.eprint(f"{name} {parser.line}: {problem}")
                parser.abandon_line()
            except BcError as error:
                self._process.eprint(f"Runtime error (func=(main)): {error}")


@command("/usr/bin/bc")
def bc(process: Process) -> int:
    given = _OPTIONS.parse(process)
    calculator = _Calculator(process, "l" in given)
    try:
        for path in given.operands:
            try:
                source = decode(process.read_operand(path))
            except OSError:
                process.eprint(f"File {path} is unavailable.")
                return 1
            calculator.feed(source, path)
        calculator.feed(decode(process.read_stdin()), "(standard_in)")
    except TooLargeError:
        process.unsupported("a number of this many digits")
    except (TooDeepError, RecursionError):
        process.unsupported("nesting or recursion this deep")
    return 0
