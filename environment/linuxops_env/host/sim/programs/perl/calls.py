"""Compiles calls of builtins, methods and subs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from linuxops_env.host.sim.programs.perl import access, files, handles, opening, patterns, table
from linuxops_env.host.sim.programs.perl.code import Do, Expr, constant, fetched
from linuxops_env.host.sim.programs.perl.expressions import Expressions, emptied
from linuxops_env.host.sim.programs.perl.formats import template_fields
from linuxops_env.host.sim.programs.perl.interpreter import Interpreter
from linuxops_env.host.sim.programs.perl.json_pp import JSON_METHODS, json_method
from linuxops_env.host.sim.programs.perl.library import BLOCK_FUNCTIONS, FUNCTIONS
from linuxops_env.host.sim.programs.perl.places import sigil_of, unwrapped
from linuxops_env.host.sim.programs.perl.scanner import NOTHING, TOPIC, Node
from linuxops_env.host.sim.programs.perl.table import Function
from linuxops_env.host.sim.programs.perl.values import Box, Die, Sub, Thing, Unmodelled, Value


def _check_constants(name: str, args: list[Node]) -> None:
    """Refuse now, where it can be seen, what would otherwise be refused when it is reached."""
    texts = [str(arg[1]) if arg[0] in ("const", "bareword") else "" for arg in args] + ["", ""]
    if name in ("pack", "unpack"):
        template_fields(texts[0])
    elif name == "binmode":
        opening.is_utf8_layer(texts[1])
    elif name == "open":
        opening.open_mode(texts[1])
        if texts[0] in opening.STANDARD:
            raise Unmodelled(f"opening {texts[0]} anew")


class Calls(Expressions):
    def __init__(self, warnings: bool) -> None:
        super().__init__(warnings)
        self.called: dict[str, None] = {}
        # Inside BEGIN or END, where `shift` takes from @ARGV.
        self.in_phase = False

    # Subs

    def invocation(self, node: Node, wants: bool | None) -> Expr:
        kind, callee, args = node
        if kind == "call":
            self.called[callee] = None
        sub = self.scalar(callee) if kind == "call_ref" else constant(callee)
        boxes, slot = self.aliases(("var", "@_") if args is None else args), self.pad.add()

        def call(perl: Interpreter, target: Value, given: list[Box]) -> None:
            if type(target) is not Sub:
                if isinstance(target, Thing):
                    raise Die("Not a CODE reference")
                if target is None:
                    raise Die("Can't use an undefined value as a subroutine reference")
                name = perl.text(target)
                if (target := perl.globals.get(f"&{name}")) is None:
                    raise Die(f"Undefined subroutine &main::{name} called")
            perl.call(target, given, wants, slot)

        expr = self.op(call, sub, boxes)
        return fetched(slot, [*expr.before, Do(expr.run, expr.size)])

    def _call(self, node: Node, many: bool) -> Expr:
        return self.invocation(node, many)

    _call_ref = _call

    def _bareword(self, node: Node, many: bool) -> Expr:
        if node[1] in ("STDIN", "STDOUT", "STDERR"):
            return self._handle(node, many)
        if self.pragmas["strict"]:
            place = f"at {{script}} line {self.line}"
            self.errors.append(
                f'Bareword "{node[1]}" not allowed while "strict subs" in use {place}.\n'
            )
        return constant(node[1])

    def _method(self, node: Node, many: bool) -> Expr:
        _, target, name, args = node
        if name in JSON_METHODS and (target[0] != "bareword" or target[1] == "JSON::PP"):
            owner = constant(None) if target[0] == "bareword" else self.scalar(target)
            return self.op(partial(json_method, name), owner, self.items(("list", args)), work=6)
        if name in ("print", "printf", "say"):
            return self._print(("print", name, target, ("list", args)), False)
        if name in ("close", "flush", "autoflush", "eof"):
            return self.scalar(
                ("func", name if "flush" not in name else f"-{name}", [target, *args])
            )
        raise Unmodelled(f"the method `{name}`")

    # Handles

    def _handle(self, node: Node, many: bool) -> Expr:
        name = node[1].upper() if node[1] in ("stdin", "stdout", "stderr") else node[1]
        if name in ("ARGVOUT", "_"):
            raise Unmodelled(f"the handle {name}")
        self.globals[f"*{name}"] = None
        return Expr(lambda perl: perl.globals[f"*{name}"])

    def handle(self, node: Node, *, create: bool = False) -> Expr:
        node = unwrapped(node)
        if node[0] in ("bareword", "handle"):
            return self._handle(node, False)
        if not create:
            return self.op(handles.as_handle, self.scalar(node))
        name = node[-1] if node[0] in ("var", "declare") else "$fh"
        return self.op(partial(handles.handle_in, name), self.box(node))

    def _print(self, node: Node, many: bool) -> Expr:
        _, name, target, args = node
        handle = self.handle(target) if target else Expr(lambda perl: perl.selected)
        return self.op(FUNCTIONS[f"-{name}"].run, handle, self._warned(args[1], name), work=4)

    def _warned(self, args: list[Node], operation: str) -> Expr:
        """A list whose scalars are checked for undef."""
        if not self.pragmas["warnings"]:
            return self.items(("list", args))
        parts = [
            self.single(self.checked(arg, operation, alone=False), True)
            if sigil_of(arg) == "$"
            else self.items(arg)
            for arg in args
        ]
        return self.op(access.chained, *parts)

    def _file_test(self, node: Node, many: bool) -> Expr:
        _, letter, operand = node
        if operand == ("bareword", "_"):
            subject = Expr(lambda perl: perl.globals.get("last tested"))
        elif letter == "t" and operand == TOPIC:
            subject = constant("")
        elif operand[0] == "file_test":
            again = ("file_test", letter, ("bareword", "_"))
            return self.scalar(("logic", "&&", operand, again))
        else:
            subject = self.handle(operand) if operand[0] == "bareword" else self.scalar(operand)
        return self.op(partial(files.file_test, letter), subject, work=12)

    # Builtins

    def with_block(self, node: Node, many: bool, aliased: bool = False) -> Expr:
        _, name, body, args = node
        function, boxes = BLOCK_FUNCTIONS[name], self.aliases(args)
        block, depth = self.callback(body, name == "map") if body else (None, 1)
        expr = self.op(
            lambda perl, given: perl.nested(depth, lambda: function.run(perl, block, given)),
            boxes,
            work=6,
        )
        if function.in_scalar is None:
            return self.single(expr, many)
        if name == "grep" and not aliased:
            expr = self.op(access.values_of, expr)
        return expr if many else self.op(function.in_scalar, expr)

    def _func(self, node: Node, many: bool) -> Expr:
        _, name, args = node
        special: Callable[[list[Node]], Expr] | None = getattr(self, f"_builtin_{name}", None)
        if special:
            return self.single(special(args), many)
        if name == "Time::HiRes::sleep":
            return self.single(self._builtin_sleep(args, name), many)
        if name == "delete":
            return self._delete(unwrapped(args[0]) if args else NOTHING, many)
        if name == "split":
            fields = self.split(args)
            return fields if many else self.op(lambda perl, values: len(values), fields)
        if name in ("readline", "readpipe"):
            return self._read(name, args, many)
        if name == "substr" and len(args) == 4:
            name = "substr with replacement"
        _check_constants(name, args)
        function = FUNCTIONS[name]
        if not many and f"scalar {name}" in FUNCTIONS:
            function = FUNCTIONS[f"scalar {name}"]
        expr = self._applied(name, function, args)
        if name == "glob" and not many:
            return self.op(partial(files.next_of, self.unique("@")), expr)
        if function.in_scalar is None:
            return self.single(expr, many)
        return expr if many else self.op(function.in_scalar, expr)

    def _applied(self, name: str, function: Function, args: list[Node]) -> Expr:
        required, _, optional = function.shapes.partition(";")
        given: list[Expr] = []
        rest = list(args)
        for at, shape in enumerate(required + optional):
            if shape in "@L":
                nodes, rest = rest or [TOPIC] * (function.shapes == "L"), []
                label = "join or string" if name == "join" else name
                if shape == "@" and name in ("join", "sprintf"):
                    given.append(self._warned(nodes, label))
                else:
                    given.append((self.items if shape == "@" else self.aliases)(("list", nodes)))
            elif rest or shape == "_":
                given.append(self._argument(shape, rest.pop(0) if rest else TOPIC, name))
            elif at < len(required):
                raise Unmodelled(f"`{name}` with so few arguments")
        if rest:
            raise Unmodelled(f"`{name}` with so many arguments")
        return self.op(function.run, *given, work=4)

    def _argument(self, shape: str, node: Node, name: str) -> Expr:
        if shape in "AC":
            return self.container(node, "@" if shape == "A" else "@%", name)
        if shape in "*O":
            return self.handle(node, create=shape == "O")
        if shape == "B":
            return self.box(node)
        if name in ("lc", "uc", "substr", "index", "int", "abs", "ucfirst", "lcfirst"):
            return self.checked(node, name, numeric=name in ("int", "abs"))
        return self.scalar(node)

    def _read(self, name: str, args: list[Node], many: bool) -> Expr:
        read: Callable[..., Any] = handles.read_lines if many else handles.read_line
        if name == "readline":
            source = unwrapped(args[0]) if args else ("handle", "ARGV")
            if source[0] not in ("handle", "bareword"):
                return self.waiting(read, self.handle(source))
            code, line = self.kept(self.op(read, self.handle(source), work=4))
            return self.after(code, line)
        start = self.op(FUNCTIONS[name].run, self.scalar(args[0] if args else TOPIC))
        return self.waiting(partial(opening.read_output, many), start)

    def _builtin_system(self, args: list[Node]) -> Expr:
        return self.waiting(opening.reap, self._applied("system", FUNCTIONS["system"], args))

    def _builtin_sleep(self, args: list[Node], name: str = "sleep") -> Expr:
        return self.waiting(FUNCTIONS["-wake"].run, self._applied(name, FUNCTIONS[name], args))

    def _builtin_select(self, args: list[Node]) -> Expr:
        if len(args) == 4 and all(arg == ("func", "undef", []) for arg in args[:3]):
            return self._builtin_sleep(args[3:], "Time::HiRes::sleep")
        return self._applied("select", FUNCTIONS["select"], args)

    def _builtin_scalar(self, args: list[Node]) -> Expr:
        return self.scalar(("list", args))

    def _builtin_defined(self, args: list[Node]) -> Expr:
        node = args[0] if args else TOPIC
        if node[0] == "call" and node[2] is None:
            node = ("ref", node)
        return self.op(lambda perl, value: value is not None, self.scalar(node))

    def _builtin_undef(self, args: list[Node]) -> Expr:
        return self.op(emptied, self.place(args[0])) if args else constant(None)

    def _builtin_exists(self, args: list[Node]) -> Expr:
        node = unwrapped(args[0]) if args else NOTHING
        if node[0] != "entry":
            return self._builtin_defined(args)
        pairs, key = self.place(node[1]), self.key(node)
        return self.op(lambda perl, it, name: perl.text(name) in it.items, pairs, key)

    def _delete(self, node: Node, many: bool) -> Expr:
        if node[0] == "entries":
            values = self.several(access.delete_entry, node)
            return values if many else self.op(table.last, values)
        if node[0] != "entry":
            raise Unmodelled("`delete` of anything but the entries of a hash")
        return self.single(self.op(access.delete_entry, self.place(node[1]), self.key(node)), many)

    def _end_of(self, args: list[Node], at: int) -> Expr:
        default = ("var", "@ARGV" if self.pad is self.main or self.in_phase else "@_")

        def take(perl: Interpreter, array: Value) -> Value:
            perl.budget.spend(len(array.items) >> 12 if at == 0 else 0)
            return array.items.pop(at).value if array.items else None

        return self.op(take, self.container(args[0] if args else default, "@", "shift"))

    def _builtin_shift(self, args: list[Node]) -> Expr:
        return self._end_of(args, 0)

    def _builtin_pop(self, args: list[Node]) -> Expr:
        return self._end_of(args, -1)

    def _builtin_pos(self, args: list[Node]) -> Expr:
        return self.op(patterns.position, self.subject(args[0] if args else TOPIC))

    def _builtin_eof(self, args: list[Node]) -> Expr:
        if args == [NOTHING]:
            return self.waiting(handles.at_end_of_all)
        handle = self.handle(args[0]) if args else Expr(lambda perl: perl.last_read)
        return self.waiting(handles.at_end, handle)
