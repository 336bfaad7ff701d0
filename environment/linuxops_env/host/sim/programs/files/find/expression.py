"""find's operators and options: from the words of an expression to one `Test`."""

import re
from typing import Final

from linuxops_env.host.sim.programs.files.find.actions import ACTIONS, STEERING
from linuxops_env.host.sim.programs.files.find.criteria import CRITERIA, REGEX_TYPES
from linuxops_env.host.sim.programs.files.find.search import DAY, Search, Test
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.files.walk import Node

MAX_NESTING: Final = 50
_BUILDERS: Final = {**CRITERIA, **ACTIONS, **STEERING}
_AND: Final = ("-a", "-and")
_OR: Final = ("-o", "-or")
_COMMA: Final = (",", "-,")
_NOT: Final = ("!", "-not", "-!")
_OPEN: Final = ("(", "-(")
_CLOSE: Final = (")", "-)")
_OPERATORS: Final = frozenset((*_AND, *_OR, *_COMMA, *_NOT, *_OPEN, *_CLOSE))
_UNMODELLED: Final = ("-context", "-help", "--help", "-version", "--version")

# An operator's word, or a test or action.
_Token = str | Test


def compile_expression(search: Search) -> Test:
    tokens = _read_tokens(search)[::-1]
    if search.runs_commands:
        tokens = [t if isinstance(t, str) else search.once_for_each_file(t) for t in tokens]
    test = _sequence(search, tokens, "", 0) if tokens else _always
    if tokens:
        search.process.die("you have too many ')'")
    used = search.words_used
    if {"-delete", "-prune"} <= used and not used & {"-depth", "-d"}:
        search.process.die(
            "The -delete action automatically turns on -depth, but -prune does nothing when -depth "
            "is in effect.  If you want to carry on anyway, just explicitly use the -depth option."
        )
    return test if used & ACTIONS.keys() else _all([test, ACTIONS["-print"](search, "-print")])


def _always(node: Node) -> bool:
    return True


def _read_tokens(search: Search) -> list[_Token]:
    tokens: list[_Token] = []
    process, previous = search.process, ""
    while search.pending:
        word = search.pending.pop()
        if word in _OPERATORS:
            tokens.append(word)
        elif word in _BUILDERS:
            tokens.append(_BUILDERS[word](search, word))
        elif _take_option(search, word):
            tokens.append(_always)
        elif word in _UNMODELLED:
            process.unsupported(word)
        elif word.startswith("-") and word != "-":
            problem = "invalid" if re.fullmatch("-newer..", word) else "unknown"
            process.die(f"{problem} predicate `{word}'")
        else:
            hint = f"\nfind: possible unquoted pattern after predicate `{previous}'?"
            exists = process.files.find(word) is not None
            process.die(f"paths must precede expression: `{word}'{hint * exists}")
        search.words_used.add(word)
        previous = word
    return tokens


def _take_option(search: Search, word: str) -> bool:
    process = search.process
    match word:
        case "-maxdepth" | "-mindepth":
            text = search.argument(word)
            if not re.fullmatch("[0-9]{1,10}", text):
                process.die(
                    f"Expected a positive decimal integer argument to {word}, but got {curly(text)}"
                )
            setattr(search, f"{word[1:4]}_depth", int(text))
        case "-depth" | "-d":
            search.depth_first = True
        case "-xdev" | "-mount":
            search.one_volume = True
        case "-follow":
            search.links = "L"
        case "-daystart":
            search.origin = search.progress.began // DAY * DAY + DAY
        case "-ignore_readdir_race" | "-noignore_readdir_race":
            search.ignore_races = word.startswith("-i")
        case "-files0-from":
            search.starts_from = search.argument(word)
        case "-regextype":
            name = search.argument(word)
            if name not in REGEX_TYPES:
                valid = ", ".join(map(curly, REGEX_TYPES))
                process.die(
                    f"Unknown regular expression type {curly(name)}; valid types are {valid}."
                )
            search.regex_type = REGEX_TYPES[name]
        case _:
            return word in ("-noleaf", "-warn", "-nowarn")
    return True


def _all(tests: list[Test]) -> Test:
    def test(node: Node) -> bool:
        for part in tests:  # noqa: SIM110 - a generator for every file costs half as much again
            if not part(node):
                return False
        return True

    return test if len(tests) > 1 else tests[0]


def _any(tests: list[Test]) -> Test:
    return tests[0] if len(tests) == 1 else lambda node: any(part(node) for part in tests)


def _sequence(search: Search, tokens: list[_Token], after: str, depth: int) -> Test:
    """Up to a closing parenthesis or the end. `after` is the operator that came just before."""
    if depth > MAX_NESTING:
        search.process.unsupported(f"an expression nested more than {MAX_NESTING} deep")
    # Parts between commas, of alternatives, of terms that must all hold.
    parts = [[[_term(search, tokens, after, depth)]]]
    while tokens and tokens[-1] not in _CLOSE:
        after = str(tokens.pop()) if tokens[-1] in (*_AND, *_OR, *_COMMA) else ""
        if after in _COMMA:
            parts.append([[]])
        elif after in _OR:
            parts[-1].append([])
        parts[-1][-1].append(_term(search, tokens, after, depth))
    tests = [_any([_all(terms) for terms in part]) for part in parts]
    return tests[0] if len(tests) == 1 else lambda node: [part(node) for part in tests][-1]


def _term(search: Search, tokens: list[_Token], after: str, depth: int) -> Test:
    process, negated = search.process, False
    while tokens and tokens[-1] in _NOT:
        after, negated = str(tokens.pop()), not negated
    if not tokens:
        process.die(f"expected an expression after '{after}'")
    token = tokens.pop()
    if not isinstance(token, str):
        test = token
    elif token in _OPEN:
        test = _sequence(search, tokens, token, depth + 1) if tokens else _always
        if not tokens:
            process.die(
                "invalid expression; I was expecting to find a ')' somewhere but did not see one."
            )
        tokens.pop()
    elif token not in _CLOSE:
        process.die(
            f"invalid expression; you have used a binary operator '{token}' with nothing before it."
        )
    elif after in _OPEN:
        process.die("invalid expression; empty parentheses are not allowed.")
    else:
        process.die(f"expected an expression between '{after}' and ')'")
    return (lambda node: not test(node)) if negated else test
