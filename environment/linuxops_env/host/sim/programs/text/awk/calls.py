"""Translates calls of functions, built in or the user's, and getline."""

from typing import Final

from linuxops_env.host.sim.programs.text.awk.expressions import (
    ANY,
    NUMBER,
    TEXT,
    Code,
    Expressions,
    Translation,
)
from linuxops_env.host.sim.programs.text.awk.symbols import ARRAY_ARGUMENTS
from linuxops_env.host.sim.programs.text.awk.tree import NOTHING, PLACES, Node, Unsupported

# How each takes its arguments, the last letter serving for the rest; its result; and its cost.
_SIGNATURES: Final = {
    "and": ("n", NUMBER, 15), "asort": ("aat", NUMBER, 30), "asorti": ("aat", NUMBER, 30),
    "atan2": ("n", NUMBER, 3), "compl": ("n", NUMBER, 8), "cos": ("n", NUMBER, 3),
    "exp": ("n", NUMBER, 3), "fflush": ("t", NUMBER, 10), "gensub": ("rtvt", TEXT, 25),
    "index": ("t", NUMBER, 3), "int": ("n", NUMBER, 2), "isarray": ("u", NUMBER, 2),
    "length": ("u", NUMBER, 3), "log": ("n", NUMBER, 3), "lshift": ("n", NUMBER, 10),
    "match": ("tra", NUMBER, 10), "mktime": ("tn", NUMBER, 80), "or": ("n", NUMBER, 15),
    "patsplit": ("tara", NUMBER, 20), "rand": ("n", NUMBER, 20), "rshift": ("n", NUMBER, 10),
    "sin": ("n", NUMBER, 3), "split": ("tasa", NUMBER, 15), "sprintf": ("tv", TEXT, 8),
    "sqrt": ("n", NUMBER, 3), "srand": ("n", NUMBER, 5), "strftime": ("tnv", TEXT, 40),
    "strtonum": ("v", NUMBER, 8), "substr": ("sn", TEXT, 6), "systime": ("n", NUMBER, 3),
    "tolower": ("t", TEXT, 3), "toupper": ("t", TEXT, 3), "typeof": ("u", TEXT, 6),
    "xor": ("n", NUMBER, 15),
}  # fmt: skip
_ORDINALS: Final = ("first", "second", "third", "fourth")


class Calls(Expressions):
    def fatal(self, message: str) -> Code:
        return Code(f"fail({self.constant(message)})", ANY)

    def _builtin(self, node: Node) -> Code:
        name, kids = node.text, node.kids
        if name in ("sub", "gsub"):
            return self._substitution(node)
        if name not in _SIGNATURES or (name == "typeof" and len(kids) > 1):
            raise Unsupported(f"the function {name}")
        if name == "index" and kids[1].kind == "regex":
            return self.fatal("index: regexp constant as second argument is not allowed")
        if name == "typeof" and kids[0].kind == "field":
            return self.priced(8, f"R.type_of_field({self._field_number(kids[0])})", TEXT)
        letters, type, cost = _SIGNATURES[name]
        known: dict[str, Translation] = {
            "n": self.number, "t": self.text, "v": self.value, "r": self.regex, "a": self.array,
            "u": self._unchecked, "s": self._separator if name == "split" else self.shown,
        }  # fmt: skip
        ways = [known[letter] for letter in letters]
        for at in ARRAY_ARGUMENTS.get(name, ()):
            problem = f"{name}: {_ORDINALS[at]} argument is not an array"
            if at < len(kids) and kids[at].kind not in ("variable", "element"):
                return self.fatal(problem)
            ways[at] = self._array_or(problem)
        arguments = ",".join(["R", *self.in_order(kids, *ways)])
        # The name is one of our table's.
        return self.priced(cost + len(kids) // 2, f"builtin_{name}({arguments})", type)

    def _array_or(self, problem: str) -> Translation:
        return lambda node: f"R.array({self.address(node)},{self.constant(problem)})"

    def _unchecked(self, node: Node) -> str:
        """A value that may be an array."""
        return f"R.peek({self.address(node)})" if self.is_open(node) else self.value(node)

    def _separator(self, node: Node) -> str:
        return self._typed(node).text if node.kind == "regex" else self.value(node)

    def _substitution(self, node: Node) -> Code:
        target, count = node.kids[2], self.out.name()
        while target.kind == "group":
            target = target.kids[0]
        codes = self.in_order(node.kids[:2], self.regex, self.text)
        pattern, replacement = map(self.out.keep, codes) if target.pauses else codes
        call = f"substitute(R,{pattern},{replacement},{{}},{node.text == 'gsub'})"
        if target.kind not in PLACES:
            return self.priced(15, call.format(self.text(target)), NUMBER)
        place = self.place(target)
        steps = [
            *place.steps,
            f"({count}:={call.format(self.as_text(place.read))})",
            f"{count} and {place.write.format('R.result')}",
        ]
        return self.priced(15, f"({','.join(steps)},{count})[-1]", NUMBER)

    def _argument(self, node: Node) -> str:
        return f"R.argument({self.address(node)})" if self.is_open(node) else self.value(node)

    def _call(self, node: Node) -> Code:
        functions = self.symbols.tree.functions
        if node.text not in functions:
            return self.fatal(f"function `{node.text}' not defined")
        arguments = self.in_order(node.kids, self._argument)
        count = len(functions[node.text].parameters)
        if len(arguments) > count:
            self.symbols.tree.messages.append(
                f"{node.where}: warning: function `{node.text}' called with more arguments than"
                " declared"
            )
        frame = f"[0,{self.symbols.units[node.text]},{','.join(arguments)}]"
        self.out.cost += len(arguments)
        self.out.call(frame + f"[:{2 + count}]" * (len(arguments) > count))
        return Code(self.out.keep("R.result"), ANY)

    def _indirect(self, node: Node) -> Code:
        self.out.cost += 5 + len(node.kids)
        self.out.call(
            f"R.frame_for({','.join(self.in_order(node.kids, self.text, self._argument))})"
        )
        return Code(self.out.keep("R.result"), ANY)

    def _waiting(self, method: str, *nodes: Node) -> str:
        arguments = [self.out.keep(self.text(node)) for node in nodes]
        self.out.retry_here()
        self.out.cost += 8
        return self.out.keep(f"R.{method}({','.join(arguments)})")

    def _system(self, node: Node) -> Code:
        return Code(self._waiting("system", node.kids[0]), NUMBER)

    def _close(self, node: Node) -> Code:
        return Code(self._waiting("close", node.kids[0]), NUMBER)

    def _getline(self, node: Node) -> Code:
        target, source = node.kids
        if target.kind in ("element", "field"):
            # Which one is meant is settled before anything is read.
            code = self.code(target.kids[-1])
            index = Node("given", target.where, text=self.out.keep(code.text), number=code.type)
            target = Node(target.kind, target.where, (*target.kids[:-1], index))
        if source is NOTHING:
            status = self._waiting("get_line")
        else:
            status = self._waiting("get_from_file" if node.text == "<" else "get_from_pipe", source)
        done = self.out.label()
        self.out.jump(done, f"{status}<1")
        if target is NOTHING:
            self.out.emit("R.set_field(0,R.result)")
            self.out.cost += 5
        else:
            self.assign(target, Code("R.result", ANY))
        self.out.place(done)
        return Code(status, NUMBER)

    def assign(self, target: Node, value: Code) -> None:
        given = Node("given", target.where, text=value.text, number=value.type)
        self.assignment(Node("assign", target.where, (target, given)), wanted=False)
