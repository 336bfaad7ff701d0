"""Every program answers `--help` and `--version`, so that a new one cannot forget to."""

import shlex

from linuxops_env.host.sim.kernel.manuals import manuals
from linuxops_env.host.sim.kernel.registry import programs


def test_every_program_has_a_line_in_the_table():
    assert [name for name in programs() if name not in manuals()] == []


def test_every_program_answers_as_the_table_says(host):
    wrong = []
    for name, program in programs().items():
        for answer in manuals()[name][:2]:
            first = answer.text.replace("{}", name).strip().partition("\n")[0]
            for flag in answer.flags:
                done = host.bash(f"{shlex.quote(program.path)} '{flag}'")
                said = done.stdout if answer.fd == 1 else done.stderr
                if done.exit_code != answer.status or done.unsupported or first not in said:
                    wrong.append(f"{name} {flag}")
    assert wrong == []


def test_help_lists_the_options_of_the_spec(sh):
    assert "  -m, --mode=VALUE\n" in sh("mkdir -p --help")
