import pytest


@pytest.mark.parametrize(
    "script",
    [
        "while :; do :; done",
        "while :; do echo x >> f; done",
        "i=0; while :; do touch f$((i++)); done",
        "while :; do sleep 1; done",
        "while :; do bash -c true; done",
        "while :; do :; done & wait",
        "f() { f; }; f",
        "f() { echo $(f); }; f",
        "echo 'sudo ./s' > s; chmod +x s; ./s",
        "echo 'find . -name s -exec ./s \\;' > s; chmod +x s; ./s",
        "while :; do sleep 99 & done",
        "x=x; while :; do x=$x$x; done",
        "echo {1..9999}{1..9999}",
        "shopt -s extglob\n[[ $(printf 'a%.0s' {1..3000}) == +(+(!(b)))c ]]",
        "cat /dev/zero",
        "yes | cat > /dev/null",
        "mkfifo p; cat p",
        "tail -f /dev/null",
        "sleep infinity",
        "sleep infinity & wait",
    ],
)
def test_a_runaway_ends_at_the_same_point_every_time(host, small_budget, script):
    copy = host.fork()
    host.bash("kept=1")
    copy.bash("kept=1")
    done = host.bash(f"kept=2; echo before; {script}")
    assert done.exit_code == 137
    assert done.stdout.startswith("before\n")
    assert "killed" in done.stderr
    assert copy.bash(f"kept=2; echo before; {script}") == done
    after = "echo $kept; ls | wc -l; cat f | wc -c; date"
    assert host.bash(after) == copy.bash(after)
    assert host.bash("echo $kept").stdout == "1\n"


@pytest.mark.parametrize(
    "script", ["f() { f | f & }; f", "echo './s & ./s &' > s; chmod +x s; ./s"]
)
def test_a_fork_bomb_is_killed_whole_and_loudly(host, script):
    assert "processes" in " ".join(host.bash(f"{script}; sleep 60").unsupported)
    assert host.bash("sleep 60; pgrep -c 'bash|^s$'").stdout == "1\n"


@pytest.mark.parametrize(
    "command", ["sh -c 'while :; do :; done'", "yes", "awk 'BEGIN{while(1){}}'"]
)
def test_timeout_ends_a_busy_loop(host, small_budget, command):
    assert host.bash(f"timeout 0.1 {command} > /dev/null; echo $?").stdout == "124\n"


def test_a_disk_filler_runs_out_of_space_and_not_of_real_memory(host):
    host.bash("head -c 8M /dev/urandom > f")
    errors = [host.bash(f"cp f f{n}").stderr for n in range(9)]
    assert "No space left on device" in errors[-1]
    assert host.bash("rm f?; cp f again").exit_code == 0


def test_variables_cannot_grow_from_step_to_step_without_end(host):
    grow = "a+=(\"$(head -c 30M /dev/zero | tr '\\0' x)\")"
    errors = [host.bash(grow).stderr for _ in range(6)]
    assert errors[0] == ""
    assert "shell variables hold more than" in errors[-1]


@pytest.mark.parametrize(
    "script",
    [
        "(" * 200 + "true" + " )" * 200,
        "echo " + "$(" * 200 + ")" * 200,
        "echo " + "${x:-" * 200 + "}" * 200,
        "echo " + "$((" * 40 + "1) )" * 40,
        "[[ " + "! " * 500 + "a ]]",
        "x='${x@P}'; echo ${x@P}",
    ],
)
def test_nesting_past_what_we_follow_is_refused_loudly(host, script):
    done = host.bash(script)
    assert done.exit_code != 0
    assert "nested" in done.unsupported[0]


@pytest.mark.parametrize(
    "script", ["x=x; echo $((x))", "x='a[x]'; echo $((x))", "let " + "-" * 999 + "1"]
)
def test_endless_arithmetic_is_an_error(host, script):
    assert "recursion level exceeded" in host.bash(script).stderr


@pytest.mark.parametrize(
    "script",
    [
        'x=$(printf "%4000000s" ""); a=({1..99}); : "${a[@]/#/$x}"',
        'x=$(printf "%4000000s" ""); : {1..99}"$x"',
        'x=$(printf "%4000000s" ""); while :; do alias "a$((i++))=$x"; done',
    ],
)
def test_many_large_values_are_refused_as_one_would_be(host, script):
    done = host.bash(script)
    assert (done.exit_code, "MiB" in done.stderr) == (137, True)


@pytest.mark.parametrize(
    "script", ["builtin -- " * 3000 + ":", "echo " + '"$(echo ' * 39 + ')"' * 39]
)
def test_nothing_nests_as_deep_as_pythons_stack(host, script):
    assert host.bash(script).unsupported
