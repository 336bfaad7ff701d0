import pytest

from linuxops_env.host.sim.libc.patterns import glob_match


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        ("*.log", ".a/b.log", True),
        ("*.[[:digit:]]", "a.1", True),
        ("[^a]*", "abc", False),
        ("[!a]?", "bc", True),
        (r"a\*", "a*", True),
        (r"a\*", "ab", False),
        ("[", "[", True),
        ("*a" * 40 + "b", "a" * 200, False),
        ("*a" * 40 + r"\b", "a" * 200, False),
    ],
)
def test_globs(pattern, text, matches):
    assert glob_match(pattern, text) is matches


def test_a_backtracking_pattern_is_matched_in_linear_time(sh):
    assert (
        sh(f"touch {'a' * 200} ab; find . -regextype posix-extended -regex './(a+)+b'") == "./ab\n"
    )
