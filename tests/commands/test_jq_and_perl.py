"""The limits of jq and perl, and what the transcripts cannot show: waiting and forks."""

import inspect
import shlex
import sys

import pytest

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.libc import footprint
from linuxops_env.host.sim.programs.perl import interpreter
from linuxops_env.host.sim.programs.text.jq import program


def jq(text):
    return f"jq -nc {shlex.quote(text)}"


def perl(text):
    return f"perl -le {shlex.quote(text)}"


@pytest.mark.parametrize(
    "script",
    [
        jq("def f: f; f"),
        jq("def f: 1 + f; f"),
        jq("[range(1e9)]"),
        jq('"x" * 1e9'),
        jq('"x" | until(false; . + .)'),
        jq(".[1e9] = 1"),
        jq('"abc" | gsub("b*"; "x")'),
        jq("reduce range(99) as $i (0; [., .]) | tojson"),
        jq("reduce range(99) as $i (0; [., .]) | . == ."),
        jq("reduce range(99) as $i (0; [., .]) | flatten"),
        perl("1 while 1"),
        perl("sub f { f() } f"),
        perl("$x = 1; $x .= $x while 1"),
        perl("@a = 1; push @a, @a while 1"),
        perl("@a = 1 .. 1e9"),
        perl("$a[1e9] = 1"),
        perl('printf "%999999999999d", 1'),
        perl('$_ = "a" x 40; /(a*)*b\\1/'),
    ],
)
def test_a_runaway_ends(host, small_budget, monkeypatch, script):
    monkeypatch.setattr(Budget.refill, "__defaults__", (20_000,))
    assert host.bash(script).exit_code == 137


@pytest.mark.parametrize(
    "script", [jq('[range(100) | "x" * 1e5]'), perl('push @a, "x" x 1e5 for 1 .. 100')]
)
def test_what_is_held_is_bounded(host, monkeypatch, script):
    monkeypatch.setattr(footprint, "MAX_HELD_BYTES", 2**21)
    for module in (program, interpreter):
        monkeypatch.setattr(module, "CENSUS_BYTES", 2**20)
    assert "held more than" in host.bash(script).stderr


def test_deep_values_need_no_stack(sh):
    deep = "reduce range(5000) as $i (0; [.])"
    assert sh(jq(f"{deep} | length, . == ., (tojson | length), flatten")) == "1\ntrue\n543\n[0]\n"
    assert sh(perl("sub d { $_[0] ? 1 + d($_[0] - 1) : 0 } print d(3000)")) == "3000\n"


@pytest.mark.parametrize(
    "script",
    [
        jq("(" * 500 + "1" + ")" * 500),
        jq("[" * 500 + "]" * 500),
        jq("{a:" * 500 + "1" + "}" * 500),
        jq('"\\(' * 500 + "1" + ')"' * 500),
        jq("1" + "+1" * 500),
        jq(".a?" * 500),
        jq("reduce range(500) as $i ({}; {a: .}) | . * ."),
        perl("(" * 500 + "1" + ")" * 500),
        perl("1" + "+1" * 500),
        perl("if (1) {" * 500 + "}" * 500),
        perl("map {" * 500 + "1" + "} 1" * 500),
        perl("sub f { map { f() } 1 } f"),
        perl('sub f { my $s = "a"; $s =~ s/a/f()/e } f'),
    ],
    ids=lambda script: script[:24],
)
def test_deep_nesting_is_refused_on_a_short_stack(host, script):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 430)
    try:
        assert host.bash(script).unsupported
    finally:
        sys.setrecursionlimit(limit)


@pytest.mark.parametrize(
    "rest", ["fork", "use Socket", 'eval "1"', "$SIG{INT} = 1", 'open F, "+<", "a"', "$x->frob"]
)
def test_perl_refuses_before_it_has_any_effect(host, sh, rest):
    assert host.bash(perl(f'mkdir "made"; {rest}')).unsupported
    assert sh("ls") == ""


def test_time_is_virtual(sh):
    times = sh(f"date +%s; {jq('now | floor')}; {perl('sleep 500; print time - 500')}").split()
    assert max(map(int, times)) - min(map(int, times)) <= 1


def test_endless_streams_end_with_their_reader(sh):
    assert sh("yes 1 | jq '. + 1' | perl -pe 's/2/3/' | head -1") == "3\n"
    assert sh(jq("repeat(1)") + " | head -1; " + perl("print 2 while 1") + " | head -1") == "1\n2\n"


@pytest.mark.parametrize(
    "reader",
    [
        jq("[limit(2; inputs)] | add"),
        perl("$x = [$x] for 1 .. 2000; sub get { scalar <STDIN> } push @a, get() for 1, 2;")
        + " -e 'print $a[0] + $a[1]'",
    ],
)
def test_a_fork_copies_a_waiting_program(host, reader):
    host.bash(f"{{ echo 1; sleep 60; cat second; }} | {reader} > sum &")
    fork = host.fork()
    for each, number in ((fork, 10), (host, 20)):
        done = each.bash(f"echo {number} > /tmp/w/second; sleep 100; cat /tmp/w/sum")
        assert done.stdout == f"{number + 1}\n"
    fork.close()
