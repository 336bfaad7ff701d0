"""Regular expressions for a script.

Monty's engine runs those that it can match in linear time. Ours runs the rest, on the budget.
"""

import importlib
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc.regexes import Dialect, RegexError, compile_regex
from linuxops_env.host.sim.programs.python.script import Unsupported

# CPython's own parser, for its messages and its tree. It matches nothing.
_PARSER: Final = importlib.import_module("re._parser")
_MAX_GROUPS: Final = 100
_MAX_NATIVE_SIZE: Final = 300
_CLASS_WORK: Final = 300
_REPEATS: Final = ("MAX_REPEAT", "MIN_REPEAT")
_LINEAR: Final = frozenset({
    "ANY", "AT", "BRANCH", "IN", "LITERAL", "NOT_LITERAL", "SUBPATTERN", *_REPEATS
})  # fmt: skip
_TOKEN: Final = re.compile(r"\\.|\[\^?+\]?+(?:\\.|[^\]\\])*+\]|.", re.DOTALL)
_OUR_FLAGS: Final = {
    re.IGNORECASE: "i",
    re.MULTILINE: "m",
    re.DOTALL: "s",
    re.VERBOSE: "x",
    re.ASCII: "a",
}
_LEADING_FLAGS: Final = re.compile(r"\A(?:\(\?[aimsux]++\))*+")


def _walk(
    tree: Any, times: int = 1, optional: bool = False
) -> Iterator[tuple[str, Any, int, bool]]:
    """Each node's kind and fields, its number of copies, and whether a match may go without it."""
    for code, fields in tree:
        kind = str(code)
        yield kind, fields, times, optional
        if kind in _REPEATS:
            least, most, inner = fields
            copies = max(1, least if most == _PARSER.MAXREPEAT else most)
            yield from _walk(inner, times * copies, optional or least != most)
        elif kind == "SUBPATTERN":
            yield from _walk(fields[3], times, optional)
        elif kind == "BRANCH":
            for branch in fields[1]:
                yield from _walk(branch, times, True)


def _respelt(pattern: str, spellings: dict[str, str]) -> str:
    return "".join(spellings.get(token, token) for token in _TOKEN.findall(pattern))


class Patterns:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.calls: dict[str, Callable[..., Any]] = {"plan": self._plan, "find": self._find}

    def _plan(self, pattern: str | bytes, flags: int) -> tuple[Any, ...] | str:
        """What `Pattern.__init__` in `guest/re.monty` unpacks, or the message of an error."""
        text = pattern.decode("latin-1") if isinstance(pattern, bytes) else pattern + ""
        self._budget.spend(100 + 10 * len(text) + (len(text) ** 2 >> 8))
        if text.count("(") > _MAX_GROUPS:
            raise Unsupported("a regular expression with this many groups")
        warnings.filterwarnings("ignore", "Possible (nested )?set", FutureWarning)
        try:
            tree = _PARSER.parse(pattern, flags)
        except re.error as error:
            return str(error)
        nodes, flags = list(_walk(tree)), int(tree.state.flags)
        size = sum(times for _, _, times, _ in nodes)
        # Monty takes long to compile \w and the like, and does so for each copy.
        classes = sum(n[2] for n in nodes if n[0] == "IN" and "CATEGORY" in str(n[1]))
        is_native = (
            isinstance(pattern, str)
            and size + 8 * classes <= _MAX_NATIVE_SIZE
            and not flags & (re.VERBOSE | re.ASCII)
            and all(kind in _LINEAR for kind, *_ in nodes)
        )
        native, last_line = None, None
        if is_native:
            self._budget.spend(_CLASS_WORK * classes)
            # Monty's $ does not match before a final newline.
            native = _respelt(text, {"\\Z": "\\z"})
            last_line = native if flags & re.MULTILINE else _respelt(native, {"$": "(?m:$)"})
        # Each search may then read to the end of the text, however short its match.
        overshoots = any(
            kind in _REPEATS and fields[1] == _PARSER.MAXREPEAT and optional
            for kind, fields, _, optional in nodes
        )
        groups = (tree.state.groups - 1, dict(tree.state.groupdict))
        return flags, *groups, native, last_line, size, tree.getwidth()[0] == 0, overshoots

    def _find(
        self, pattern: str | bytes, flags: int, text: str | bytes, how: str, start: int, most: int
    ) -> list[list[tuple[int, int]]]:
        """The spans of each match and of its groups. `how` is search, match or fullmatch."""
        budget = self._budget
        source, text = (t.decode("latin-1") if isinstance(t, bytes) else t for t in (pattern, text))
        flags |= re.ASCII if isinstance(pattern, bytes) else 0
        budget.spend((len(source) >> 1) + (len(text) >> 7))
        letters = "".join(letter for flag, letter in _OUR_FLAGS.items() if flags & flag)
        source = _respelt(_LEADING_FLAGS.sub("", source), {"\\Z": "\\z"})
        ending = "\n" * ("x" in letters) + (")\\z" if how == "fullmatch" else ")")
        spans = []
        try:
            regex = compile_regex(f"(?{letters}:{source}{ending}", Dialect.PERL)
            matches = (
                regex.finditer(budget, text, start)
                if how == "search"
                else filter(None, [regex.match(budget, text, start)])
            )
            for found in matches:
                budget.spend(4 + 2 * regex.groups)
                spans.append([found.span(group) for group in range(regex.groups + 1)])
                if len(spans) == most:
                    break
        except RegexError as error:
            raise Unsupported(f"this regular expression: {error}") from None
        return spans
