"""awk's limits, and what a fork does to it. What it prints is in tests/transcripts/awk.txt."""

import pytest

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.scheduler import RESERVE
from linuxops_env.host.sim.programs.text.awk import program, state
from linuxops_env.host.sim.programs.text.awk.tree import Source

BIG = 's = sprintf("%1000000s", "")'


@pytest.fixture
def small_limits(host, monkeypatch):
    refill = Budget.refill
    monkeypatch.setattr(Budget, "refill", lambda budget, *_: refill(budget, RESERVE + 50_000))
    monkeypatch.setattr(state, "MAX_MEMORY", 4 * 2**20)


@pytest.mark.parametrize(
    "text",
    [
        "BEGIN { while (1) {} }",
        "function f() { f() } BEGIN { f() }",
        'BEGIN { s = "x"; while (1) s = s s }',
        "BEGIN { while (1) a[i++] }",
        "BEGIN { while (1) a[i++][1] }",
        f'BEGIN {{ {BIG}; t = s ""; while (s == t) {{}} }}',
        f"BEGIN {{ {BIG}; gsub(/ /, s, s) }}",
        'BEGIN { while (1) "a" ~ i++ }',
        "BEGIN { NF = 1e9 }",
        'BEGIN { printf "%2000000000d", 1 }',
    ],
)
def test_a_runaway_is_ended(host, small_budget, small_limits, text):
    done = host.bash(f"awk '{text}' && echo finished")
    assert done.stdout == ""
    assert done.stderr


def test_memory_is_counted_over_all_variables(host, small_limits):
    assert "held more than" in host.bash(f"awk 'BEGIN {{ {BIG}; while (1) a[i++] = s i }}'").stderr


def test_a_log_costs_a_few_units_a_line(host, small_limits):
    line = '10.0.0.1 - - [12/Mar/2024:10:01:02 +0000] "GET /index.html HTTP/1.1" 500 512 "-"\n'
    host.write("/tmp/w/log", line * 15_000)
    assert host.bash("awk '{ c[$9]++ } END { print c[500] }' log").stdout == "15000\n"
    assert host.bash("awk '$9 >= 500 { print $1 }' log > /dev/null && echo ok").stdout == "ok\n"


@pytest.mark.parametrize(
    "text",
    [
        "BEGIN { print " + "(" * 500 + "1" + ")" * 500 + " }",
        "BEGIN " + "{" * 500 + "}" * 500,
        "BEGIN { print 1" + " / 2" * 500 + " }",
        "BEGIN { print " + "$" * 500 + "0 }",
        "function f(a) { a[1][1]; delete a[1][1]; f(a[1]) } BEGIN { f(x) }",
        'function f() { asort(a, b, "f") } BEGIN { a[1]; a[2]; f() }',
        'BEGIN { print 1 |& "cat" }',
    ],
    ids=range(7),
)
def test_what_is_left_out_is_refused(host, text):
    assert host.bash(f"awk '{text}'").unsupported


def test_long_chains_are_not_deep(sh):
    branches = " else ".join(f"if (x == {n}) print {n};" for n in range(120))
    assert sh(f"awk 'BEGIN {{ x = 0{' + 1' * 119}; {branches} }}'") == "119\n"


def test_none_of_the_program_is_in_the_python(monkeypatch):
    seen = []
    monkeypatch.setattr(
        program, "compile", lambda code, *rest: seen.append(code) or compile(code, *rest), False
    )
    text = 'function zq(zqa) { zqa["zq"] = $987 + 987 } /zq/ { zq(zqb); print zqc > "zq"; zqd() }'
    program.translate((Source("zq", text),), True, False, False)
    assert seen
    assert not any("zq" in code or "987" in code for code in seen)


def test_a_fork_copies_a_run_that_waits_inside_a_function(host):
    host.bash(
        """awk 'function slow(a) { a["n"]++; system("sleep 10"); return a["n"] }
        BEGIN { for (i = 0; i < 3; i++) s = s slow(seen); print s }' > out &"""
    )
    host.elapse(15)
    other = host.fork()
    for each in (host, other):
        assert each.read("/tmp/w/out") == b""
        each.elapse(20)
        assert each.read("/tmp/w/out") == b"123\n"
    other.close()
