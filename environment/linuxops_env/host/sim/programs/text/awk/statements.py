"""Translates statements and rules."""

from collections.abc import Sequence

from linuxops_env.host.sim.programs.text.awk.calls import Calls
from linuxops_env.host.sim.programs.text.awk.expressions import ANY, TEXT
from linuxops_env.host.sim.programs.text.awk.tree import NOTHING, Node


class Statements(Calls):
    # Labels. The last three are those of the rules' own unit.
    on_break = on_continue = on_next = on_exit = on_last_exit = 0

    def rules(self) -> None:
        out, rules = self.out, self.symbols.tree.rules
        self.on_next, self.on_exit, self.on_last_exit = out.label(), out.label(), out.label()
        self.all(rules.get("BEGIN", ()))
        if rules.keys() - {"BEGIN"} or self.symbols.tree.in_place:
            out.where = ""
            out.emit("R.begun=True")
            out.head(self.on_next)
            out.emit(f"pc=@{self.on_next}@")
            out.cost += 3
            out.jump(self.on_exit, "not R.next_record()")
            self.all(rules.get("", ()))
            out.jump(self.on_next)
        else:
            out.place(self.on_next)
        out.place(self.on_exit)
        out.emit("R.start_ending()")
        self.all(rules.get("END", ()))
        out.place(self.on_last_exit)
        out.where = ""
        out.retry_here()
        out.emit("R.finish()")

    def body(self, node: Node) -> None:
        self.statement(node)
        self.out.emit("R.result=UNSET")

    def all(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.statement(node)

    def statement(self, node: Node) -> None:
        if node is NOTHING:
            return
        free = self.out.free
        self.out.where = node.where
        self.out.restart_names()
        if node.kind in ("assign", "step"):
            self.assignment(node, wanted=False)
        elif translate := getattr(self, f"_run_{node.kind}", None):
            translate(node)
        else:
            self.out.emit(self.code(node).text)
        self.out.free = free

    def _run_block(self, node: Node) -> None:
        self.all(node.kids)

    def _run_if(self, node: Node) -> None:
        out, kids = self.out, node.kids
        if len(kids) > 3 or any(kid.pauses for kid in kids[1:]):
            self._branches(kids)
            return
        with out.under(f"if {self.truth(kids[0])}"):
            self.statement(kids[1])
        if len(kids) == 3:
            with out.under("else"):
                self.statement(kids[2])

    def _branches(self, kids: Sequence[Node]) -> None:
        out, done = self.out, self.out.label()
        for test, branch in zip(kids[::2], kids[1::2], strict=False):
            otherwise, out.where = out.label(), test.where
            out.jump(otherwise, f"not {self.truth(test)}")
            self.statement(branch)
            out.jump(done)
            out.place(otherwise)
        self.all(kids[len(kids) & ~1 :])
        out.place(done)

    def _loop_body(self, body: Node, done: int) -> None:
        outer = self.on_break, self.on_continue
        self.on_break, self.on_continue = done, self.out.label()
        self.statement(body)
        self.out.place(self.on_continue)
        self.on_break, self.on_continue = outer

    def _run_for(self, node: Node) -> None:
        first, test, step, body = node.kids
        head, done = self.out.label(), self.out.label()
        self.statement(first)
        self.out.head(head)
        if test is not NOTHING:
            self.out.where = test.where
            self.out.jump(done, f"not {self.truth(test)}")
        self._loop_body(body, done)
        self.statement(step)
        self.out.jump(head)
        self.out.place(done)

    def _run_do(self, node: Node) -> None:
        head, done = self.out.label(), self.out.label()
        self.out.head(head)
        self._loop_body(node.kids[0], done)
        self.out.where = node.kids[1].where
        self.out.jump(head, self.truth(node.kids[1]))
        self.out.place(done)

    def _run_each(self, node: Node) -> None:
        variable, array, body = node.kids
        head, done = self.out.label(), self.out.label()
        keys = self.out.keep(f"loop_keys(R,{self.array(array)})")
        self.out.head(head)
        self.out.jump(done, f"not {keys}")
        self.assign(variable, self.priced(2, f"R.text({keys}.pop())", TEXT))
        self._loop_body(body, done)
        self.out.jump(head)
        self.out.place(done)

    def _run_switch(self, node: Node) -> None:
        out = self.out
        subject = Node("given", node.where, text=out.keep(self.value(node.kids[0])), number=ANY)
        labels = [out.label() for _ in node.kids[1::2]]
        outer, self.on_break = self.on_break, out.label()
        default = self.on_break
        for case, label in zip(node.kids[1::2], labels, strict=True):
            if case is NOTHING:
                default = label
                continue
            kind, sign = ("matches", "~") if case.kind in ("regex", "typed") else ("compare", "==")
            out.jump(label, self.truth(Node(kind, node.where, (subject, case), sign)))
        out.jump(default)
        for body, label in zip(node.kids[2::2], labels, strict=True):
            out.place(label)
            self.statement(body)
        out.place(self.on_break)
        self.on_break = outer

    def _run_break(self, node: Node) -> None:
        self.out.jump(self.on_break)

    def _run_continue(self, node: Node) -> None:
        self.out.jump(self.on_continue)

    def _run_next(self, node: Node) -> None:
        if self.on_next:
            self.out.jump(self.on_next)
        else:
            self._leave("R.next()")

    def _run_nextfile(self, node: Node) -> None:
        self._leave("R.next_file()")

    def _run_exit(self, node: Node) -> None:
        self._leave(f"R.exit({self.number(node.kids[0]) if node.kids else ''})")

    def _run_return(self, node: Node) -> None:
        self._leave(f"R.result={self.value(node.kids[0]) if node.kids else 'UNSET'}; return")

    def _leave(self, code: str) -> None:
        self.out.settle()
        self.out.emit(code)

    def _run_delete(self, node: Node) -> None:
        (target,) = node.kids
        self.out.cost += 4
        if target.kind == "variable":
            self.out.emit(f"{self.array(target)}.empty()")
        else:
            self.out.emit(
                "R.delete({},{})".format(*self.in_order(target.kids, self.array, self.text))
            )

    def _run_print(self, node: Node) -> None:
        *values, destination = node.kids
        ways = [self.value if node.kind == "printf" else self.shown] * len(values)
        if destination is NOTHING:
            codes, sink = self.in_order(values, *ways), "R.stdout"
        else:
            *codes, name = self.in_order(node.kids, *ways, self.text)
            sink = f"R.sink({self.constant(node.text)},{name})"
            self.out.cost += 3
        self.out.cost += 3 + len(values)
        if node.kind == "printf" and not values:
            self.out.emit(self.fatal("printf: no arguments").text)
        else:
            method = "printf" if node.kind == "printf" else "print"
            self.out.emit(f"R.{method}(({','.join(codes) or 'R.field(0)'},),{sink})")

    _run_printf = _run_print
