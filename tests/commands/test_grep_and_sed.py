"""The limits of grep and sed. Their answers are in the transcripts."""

import pytest

from linuxops_env.host.sim.kernel.budget import STEP_WORK, Budget

LINE = b'10.1.22.133 - - [01/Jan/2024:10:00:01] "GET /api/v1/items/1234 HTTP/1.1" 200 51234\n'


@pytest.mark.parametrize("script", [":a;ba", "G;D", ":a;s/.*/&&/;ta", ":a;H;x;G;ba", ":a;r f\nba"])
def test_an_endless_script_ends_on_the_counted_budget(host, small_budget, script):
    done = host.bash(f"echo a > f; sed '{script}' f")
    assert done.exit_code == 137


@pytest.mark.parametrize(
    "command",
    [
        "grep -c GET",
        "grep 'GET.* 200 '",
        "grep -v POST",
        r"grep -oE '[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+'",
        "sed -n /GET/p",
        "sed s/GET/PUT/",
        "sed -n '$p'",
    ],
)
def test_a_log_of_50_mb_takes_half_a_step(host, sh, monkeypatch, command):
    host.machine.files.write("/tmp/w/log", LINE * (600_000 // 50))
    monkeypatch.setattr(Budget, "refill", lambda *_: None)
    left = [host.machine.budget.total]
    for program in ("true", command):
        sh(f"{program} log > out")
        left.append(host.machine.budget.total)
    shell, both = left[0] - left[1], left[1] - left[2]
    assert 0 < (both - shell) * 50 < STEP_WORK // 2


def test_gathering_a_whole_file_is_linear(host, sh):
    host.machine.files.write("/tmp/w/log", LINE * 12_000)
    assert sh(r"sed ':a;N;$!ba;s/\n/ /g' log > out; wc -l < out") == "1\n"


def test_grep_passes_over_the_zeros_of_a_huge_file(sh):
    assert sh("echo x > f; truncate -s 20G f; grep -c x f") == "1\n"


@pytest.mark.parametrize("command", ["sed --debug p", "grep -P '(a(?1))'"])
def test_what_is_left_out_fails_loudly(host, command):
    assert host.bash(f"{command} /etc/passwd").unsupported
