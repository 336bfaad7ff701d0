"""What the generated scripts show with no twin. `tests/twin/test_language.py` compares them."""

import pytest

from fuzz import language


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_a_host_that_is_forked_at_every_sleep_runs_a_script_as_if_it_were_not(host, shell):
    for seed in range(25):
        straight = host.fork()
        straight.write("/tmp/script", language.script(seed, shell).replace("sleep 0.01", "sleep 3"))
        forked = straight.fork()
        expected = straight.bash(f"{shell} /tmp/script > /tmp/out 2>&1; echo $?; cat /tmp/out")
        forked.bash(f"{shell} /tmp/script > /tmp/out 2>&1 &")
        while forked.bash("kill -0 $!").exit_code == 0:
            forked = forked.fork()
        assert forked.bash("wait $!; echo $?; cat /tmp/out") == expected, seed


def test_a_function_does_the_same_after_it_is_printed_and_read_again(host):
    for seed in range(25):
        host.write("/tmp/first", f"main() {{\n{language.script(seed)}}}\n")
        host.bash(". /tmp/first; declare -f main > /tmp/second")
        first, second = (
            host.fork().bash(f"bash -c '. /tmp/{name}; main'")[:2] for name in ("first", "second")
        )
        assert first == second, seed
