"""Writes the Python function for one unit: the rules, a function, BEGINFILE or ENDFILE.

The function is a chain of blocks in one loop, and `pc` says which is next. All else that must last
is in the frame `F` or the globals `G`, so it can return at any block and be called again later,
perhaps on a copy. `R` is the interpreter, and `w` counts work in tenths of a budget unit.

No text of the user's reaches the source: names are slots, and constants are `k0`, `k1` and so on.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

# How much work is done between looks at the budget and at other processes.
SLICE: Final = 4000
_FAN: Final = 6
_LABEL: Final = re.compile(r"@(\d+)@")
Line = tuple[str, str]


class Writer:
    def __init__(self, first_free: int) -> None:
        self.where = ""
        self.cost = 0
        self.free = self.frame_size = first_free
        self.block_of: dict[int, int] = {}
        self._blocks: list[list[Line]] = [[]]
        self._indent = self._labels = self._names = 0

    def emit(self, code: str) -> None:
        self._blocks[-1].append((" " * self._indent + code, self.where))

    def settle(self) -> None:
        if self.cost:
            self.emit(f"w+={self.cost}")
            self.cost = 0

    @contextmanager
    def under(self, header: str) -> Iterator[None]:
        """What is written inside must not start a block."""
        self.settle()
        self.emit(header + ":")
        self._indent += 1
        self.emit("pass")
        yield
        self.settle()
        self._indent -= 1

    def label(self) -> int:
        self._labels += 1
        return self._labels

    def place(self, label: int) -> None:
        assert not self._indent
        self.settle()
        if self._blocks[-1]:
            self._blocks.append([])
        self.block_of[label] = len(self._blocks) - 1

    def jump(self, label: int, condition: str = "") -> None:
        self.cost += 2
        self.settle()
        self.emit(f"if {condition}: " * bool(condition) + f"pc=@{label}@; continue")

    def head(self, label: int) -> None:
        """Place the start of a loop, where the run may be put aside."""
        self.place(label)
        self.emit(f"if w>{SLICE}: pc=@{label}@; return F")
        self.cost += 1

    def retry_here(self) -> None:
        """The next line may raise in order to wait, and is then run again."""
        label = self.label()
        self.place(label)
        self.emit(f"pc=@{label}@")

    def call(self, frame: str) -> None:
        label = self.label()
        self.settle()
        self.emit(f"pc=@{label}@; return {frame}")
        self.place(label)

    def slot(self) -> str:
        """A place in the frame, until the statement ends."""
        self.free += 1
        self.frame_size = max(self.frame_size, self.free)
        return f"F[{self.free - 1}]"

    def keep(self, code: str) -> str:
        slot = self.slot()
        self.emit(f"{slot}={code}")
        return slot

    def name(self) -> str:
        """A Python local, which lasts to the end of the block."""
        self._names += 1
        return f"t{self._names}"

    def restart_names(self) -> None:
        self._names = 0

    def finish(self) -> list[Line]:
        self.settle()
        self.emit("return")
        lines = [(code, "") for code in ("def run(R,G,F):", " pc=F[0]; w=0", " try:", "  while 1:")]
        self._dispatch(lines, 0, len(self._blocks), 3)
        lines += [(" finally:", ""), ("  F[0]=pc; R.work+=w", "")]
        return [
            (_LABEL.sub(lambda match: str(self.block_of[int(match[1])]), code), where)
            for code, where in lines
        ]

    def _dispatch(self, lines: list[Line], first: int, end: int, indent: int) -> None:
        """A tree of tests finds the block. Each block runs on into the next."""
        if end - first == 1:
            lines += [(" " * indent + code, where) for code, where in self._blocks[first]]
            return
        stride = -((first - end) // _FAN)
        for start in range(first, end, stride):
            stop = min(start + stride, end)
            lines.append((" " * indent + f"if pc<{stop}:", ""))
            self._dispatch(lines, start, stop, indent + 1)
