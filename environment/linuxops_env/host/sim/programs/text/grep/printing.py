"""How grep shows lines: names, numbers, colours and context."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, chain, compress, count
from typing import Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.libc.regexes import Regex
from linuxops_env.host.sim.programs.text.grep.settings import Settings

_STRAY_BYTE: Final = re.compile("[\udc80-\udcff]")
# A line's number, the offset of its first byte, and its text.
_Line = tuple[int, int, str]


class Printer:
    """Collects text in `parts`. `withheld` says that a line was left out for not being text."""

    def __init__(self, settings: Settings, regex: Regex) -> None:
        flags = settings.flags
        self._settings, self._regex, self._colours = settings, regex, settings.colours or {}
        self.end = "\0" if "z" in flags else "\n"
        self.parts: list[str] = []
        self._has_context = max(settings.before, settings.after) >= 0
        self._plain = not (self._has_context or self._colours or "b" in flags or "T" in flags)
        # Then `show_matches` needs no test of each line first.
        self.lists_matches = self._plain and "o" in flags and not settings.invert
        self._checks_text = settings.utf8 and settings.binary_files != "text"
        self.has_shown = False
        self.start_file(None, 0)

    def start_file(self, name: str | None, number_width: int) -> None:
        self._name, self._width, self.withheld = name, number_width, False
        self._earlier: deque[_Line] = deque(maxlen=max(0, self._settings.before))
        self._last_shown, self.context_due, self._held_size = -1, 0, 0

    def _painted(self, text: str, colour: str) -> str:
        return f"{self._sgr(colour)}{text}{self._sgr('')}" if colour else text

    def _sgr(self, colour: str) -> str:
        return f"\x1b[{colour}m" + ("" if "ne" in self._colours else "\x1b[K")

    def _field(self, text: str, kind: str) -> str:
        return self._painted(text, self._colours.get(kind, ""))

    def name_prefix(self, sign: str) -> str:
        if self._name is None:
            return ""
        after = "\0" if "Z" in self._settings.flags else self._field(sign, "se")
        return self._field(self._name, "fn") + after

    def list_name(self, name: str) -> None:
        self.parts.append(self._field(name, "fn") + ("\0" if "Z" in self._settings.flags else "\n"))

    def _is_withheld(self, text: str) -> bool:
        withheld = self._checks_text and not text.isascii() and bool(_STRAY_BYTE.search(text))
        self.withheld |= withheld
        return withheld

    def show_matches(self, budget: Budget, texts: list[list[str]], number: int) -> None:
        numbers = (n for n, found in enumerate(texts, number) for text in found if text)
        flat = list(filter(None, chain.from_iterable(texts)))
        self._show_plain(budget, flat, list(numbers) if "n" in self._settings.flags else [])

    def _show_plain(self, budget: Budget, texts: list[str], numbers: list[int]) -> None:
        prefix, end = self.name_prefix(":"), self.end
        budget.spend((len(texts) >> 3) + (len(numbers) >> 1))
        budget.check_size(len(prefix) * len(texts))
        if numbers:
            texts = [f"{number}:{text}" for number, text in zip(numbers, texts, strict=True)]
        if not all(map(str.isascii, texts)):
            budget.spend(len(texts))
            texts = [text for text in texts if not self._is_withheld(text)]
        if texts:
            self.parts += (prefix, (end + prefix).join(texts), end)

    def show(
        self, budget: Budget, lines: list[str], chosen: Sequence[object], number: int, offset: int
    ) -> None:
        """Lines past the end of `chosen` can only be context."""
        settings = self._settings
        if self._plain and "o" not in settings.flags:
            numbers = list(compress(count(number), chosen)) if "n" in settings.flags else []
            self._show_plain(budget, list(compress(lines, chosen)), numbers)
            return
        offsets = [0] * len(lines)
        if "b" in settings.flags:
            budget.spend(len(lines) >> 1)
            offsets = list(accumulate((len(encode(line)) + 1 for line in lines), initial=offset))
        at = 0
        for index in [*compress(count(), chosen), len(lines)]:
            trailing = min(index, at + self.context_due)
            for each in range(at, trailing):
                self._show_line(budget, (number + each, offsets[each], lines[each]), "-")
            self.context_due -= trailing - at
            for each in range(max(trailing, index - max(0, settings.before)), index):
                self._remember(budget, (number + each, offsets[each], lines[each]))
            if index < len(lines):
                self._show_group(budget, (number + index, offsets[index], lines[index]))
            at = index + 1

    def _remember(self, budget: Budget, line: _Line) -> None:
        earlier = self._earlier
        dropped = len(earlier[0][2]) + 64 if len(earlier) == earlier.maxlen else 0
        self._held_size += len(line[2]) + 64 - dropped
        budget.spend(1)
        budget.check_size(self._held_size)
        earlier.append(line)

    def _show_group(self, budget: Budget, line: _Line) -> None:
        first, separator = (self._earlier or [line])[0][0], self._settings.group_separator
        apart = self._has_context and self.has_shown and first != self._last_shown + 1
        if apart and separator is not None:
            self.parts.append(self._field(separator, "se") + "\n")
        while self._earlier:
            self._show_line(budget, self._earlier.popleft(), "-")
        self._show_line(budget, line, ":")
        self.has_shown, self.context_due, self._held_size = True, max(0, self._settings.after), 0

    def _head(self, budget: Budget, number: int, offset: int, sign: str, text: str) -> str:
        head, flags = self.name_prefix(sign), self._settings.flags
        for flag, value, kind in (("n", number, "ln"), ("b", offset, "bn")):
            if flag in flags:
                head += self._field(f"{value:{self._width}}", kind) + self._field(sign, "se")
        budget.spend(2 + (len(head) >> 4))
        return head + "\t" if head and text and "T" in flags else head

    def _show_line(self, budget: Budget, line: _Line, sign: str) -> None:
        (number, offset, text), settings = line, self._settings
        matching = (sign == ":") != settings.invert
        colour = self._colours.get("ms" if sign == ":" else "mc", "")
        if "o" in settings.flags:
            at = 0
            for found in self._regex.finditer(budget, text) if matching else ():
                if part := found.group():
                    if self._is_withheld(part):
                        break
                    offset, at = offset + len(encode(text[at : found.start()])), found.start()
                    head = self._head(budget, number, offset, sign, part)
                    self.parts += (head, self._painted(part, colour), self.end)
        elif self._is_withheld(text):
            return
        else:
            head = self._head(budget, number, offset, sign, text)
            if self._colours:
                text = self._highlighted(budget, text, sign, colour if matching else "")
            self.parts += (head, text, self.end)
        self._last_shown = number

    def _highlighted(self, budget: Budget, text: str, sign: str, colour: str) -> str:
        swapped = self._settings.invert and "rv" in self._colours
        ground = self._colours.get("sl" if (sign == ":") != swapped else "cx", "")
        parts, at = list[str](), 0
        for found in self._regex.finditer(budget, text) if colour else ():
            if part := found.group():
                budget.spend(2 + (len(colour) + len(ground) >> 4))
                opening = self._sgr(ground) if ground else ""
                parts += (opening, text[at : found.start()], self._painted(part, colour))
                at = found.end()
        tail = text[at:].removesuffix("\r")
        return "".join([*parts, tail and self._painted(tail, ground), text[at + len(tail) :]])
