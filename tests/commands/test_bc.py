"""bc's limits. Its answers are in the transcripts."""

import pytest


@pytest.mark.parametrize(
    "program", ["9^9^9", "x=2; while (1) x*=x", "define f(x) { return f(x) }; f(1)", "obase=60; 1"]
)
def test_what_is_too_large_fails_loudly(host, program):
    done = host.bash(f"echo '{program}' | bc")
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.unsupported


@pytest.mark.parametrize(
    "program", ["while (1) {}", "scale=200; while (1) x=s(199)", "while (1) x=1.1^3000"]
)
def test_an_endless_loop_ends_on_the_counted_budget(host, small_budget, program):
    done = host.bash(f"echo '{program}' | bc -l")
    assert done.exit_code == 137
