"""The engines agree with each other, and none does work that the budget does not see."""

import random

import pytest

from linuxops_env.host.sim.kernel.budget import Budget, Runaway
from linuxops_env.host.sim.libc.regexes import (
    Dialect,
    RegexError,
    UnsupportedRegexError,
    compile_regex,
)

BASIC, EXTENDED, AWK, PERL = Dialect.BASIC, Dialect.EXTENDED, Dialect.AWK, Dialect.PERL


def small_budget():
    budget = Budget()
    budget.left = 50_000
    return budget


@pytest.mark.parametrize(
    ("dialect", "pattern", "text", "found"),
    [
        (EXTENDED, "a|ab|abc", "abcd", ["abc"]),
        (PERL, "a|ab|abc", "abcd", ["a"]),
        (EXTENDED, "a?(ab)?", "ab", ["ab", ""]),
        (BASIC, r"\(a*\)b\1", "aabaaa", ["aabaa"]),
        (BASIC, r"*a^$b", "*a^$b", ["*a^$b"]),
        (BASIC, r"\<.", "été où", ["é", "o"]),
        (BASIC, ".", b"\xc3\xa9\xff", [b"\xc3\xa9"]),
        (BASIC, "x*", "é".encode(), [b"", b""]),
        (AWK, r"[\]\t]\y", "]a\tb", ["]", "\t"]),
        (PERL, r"(?<key>\w+)=\K\d+", "a=1 b=22", ["1", "22"]),
        (PERL, r"(?<=ab|c)(?i)X(?!y)", "abx cXy cX", ["x", "X"]),
        (PERL, r"(?:a+)++a|\p{Greek}+?", "aaλδ", ["λ", "δ"]),
    ],
)
def test_matches(dialect, pattern, text, found):
    matches = compile_regex(pattern, dialect).finditer(Budget(), text)
    assert [match.group() for match in matches] == found


@pytest.mark.parametrize(
    ("dialect", "pattern", "message"),
    [
        (BASIC, r"\(a", "Unmatched ( or \\("),
        (EXTENDED, "*a", "Invalid preceding regular expression"),
        (EXTENDED, "(" * 5000, "Regular expression too big"),
        (EXTENDED, "a" + "*" * 5000, "Regular expression too big"),
        (EXTENDED, "((a{999}){999}){999}", "Regular expression too big"),
        (PERL, "(?<=a*)", "lookbehind assertion is not fixed length"),
    ],
    ids=range(6),
)
def test_faults(dialect, pattern, message):
    with pytest.raises(RegexError) as caught:
        compile_regex(pattern, dialect)
    assert caught.value.message == message


def test_recursion_is_refused():
    with pytest.raises(UnsupportedRegexError):
        compile_regex(r"\((?R)*\)", PERL)


@pytest.mark.parametrize("pattern", ["(a*)*b", "a*a*a*a*a*a*[bc]", "(a|aa)+$b", ".*.*.*=.*"])
@pytest.mark.parametrize("dialect", [EXTENDED, PERL])
def test_what_would_backtrack_for_ever_is_linear(dialect, pattern):
    assert compile_regex(pattern, dialect).search(small_budget(), "a" * 50_000) is None


@pytest.mark.parametrize("pattern", [r"(a|aa)+\1b", r"(?=a)(a+)+b"])
def test_the_budget_ends_what_cannot_be_linear(pattern):
    with pytest.raises(Runaway):
        compile_regex(pattern, PERL).search(small_budget(), "a" * 5000)


def test_a_cached_pattern_costs_the_same():
    budgets = [Budget(), Budget()]
    for budget in budgets:
        compile_regex("(só|lo)+ here", EXTENDED).search(budget, "só here")
    assert budgets[0].left == budgets[1].left


def test_the_engines_agree():
    draw = random.Random(1)

    def pattern(depth):
        atoms = ["a", "b", ".", "[ab]", "[^a]", r"\w"]
        if not depth:
            atoms += [f"({pattern(1)})", f"({pattern(1)}|{pattern(1)})"]
        repeats = ["", "", "*", "+", "?", "{1,2}"]
        return "".join(draw.choice(atoms) + draw.choice(repeats) for _ in range(draw.randint(1, 3)))

    for _ in range(150):
        source, text = pattern(0), "".join(draw.choices("aab é", k=8))
        # A back-reference to nothing leaves the pattern as it is, but only for our own matcher.
        spans = [
            (found := compile_regex(each, EXTENDED).search(Budget(), text)) and found.span()
            for each in (source, rf"()\1(x{{0}})*{source}")
        ]
        assert spans[0] == spans[1], (source, text)
