import pytest

from linuxops_env.host.sim import host as host_module


@pytest.fixture
def no_backstop(monkeypatch):
    """Counted budgets alone must do, however busy the machine that runs the tests."""
    monkeypatch.setattr(host_module, "BACKSTOP_SECONDS", 600)


@pytest.mark.parametrize(
    "script",
    [
        "while :; do :; done",
        "while :; do echo x >> f; done",
        "i=0; while :; do touch f$((i++)); done",
        "while :; do sleep 1; done",
        "while :; do bash -c true; done",
        "while :; do :; done &",
        "f() { f; }; f",
        "f() { f | f & }; f; wait",
        "echo 'sudo ./s' > s; chmod +x s; ./s",
        "echo './s & ./s &' > s; chmod +x s; ./s",
        "while :; do sleep 99 & done",
        "echo x > f; while :; do cat f f > g; mv g f; done",
        "cat /dev/zero",
        "sleep infinity",
        "sleep infinity & wait",
    ],
)
def test_a_runaway_ends_at_the_same_point_every_time(host, no_backstop, script):
    twin = host.fork()
    host.bash("kept=1")
    twin.bash("kept=1")
    done = host.bash(f"echo before; {script}")
    assert (done.exit_code, done.timed_out) == (137, False)
    assert done.stdout.startswith("before\n")
    assert "killed" in done.stderr
    assert twin.bash(f"echo before; {script}") == done
    after = "echo $kept; ls | wc -l; cat f | wc -c; date"
    assert host.bash(after) == twin.bash(after)
    assert host.bash("echo $kept").stdout == "1\n"


def test_a_disk_filler_runs_out_of_space_and_not_of_real_memory(host, no_backstop):
    host.bash("head -c 8M /dev/urandom > f")
    errors = [host.bash(f"cp f f{n}").stderr for n in range(9)]
    assert "No space left on device" in errors[-1]
    assert host.bash("rm f?; cp f again").exit_code == 0


@pytest.mark.parametrize("ending", ["", " &"])
def test_the_wall_clock_backstop_undoes_the_step(host, monkeypatch, ending):
    host.bash("x=1; echo kept > f")
    with monkeypatch.context() as patch:
        patch.setattr(host_module, "BACKSTOP_SECONDS", 0.02)
        slow = "while :; do bash -c 'for ((i = 0; i < 40000; i++)); do :; done'; done"
        done = host.bash(f"x=2; cd /; rm /tmp/w/f; {slow}{ending}")
    assert (done.timed_out, done.exit_code) == (True, 137)
    assert host.bash("echo $x $PWD; cat f; jobs").stdout == "1 /tmp/w\nkept\n"
