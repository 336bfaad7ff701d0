"""A user's script with a syntax error is refused at load, and valid bash is not."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import transcript_files
from linuxops_env import load_catalog
from linuxops_env.tasks.shell.syntax import syntax_error

TESTS = Path(__file__).parents[1]
MINIMAL = {"id": "mine", "prompt": "Do it.", "setup": "true", "verify": "test -f done"}
BROKEN = "true\n\nif true; fi\ntrue\n"
VALID = [
    "x=$(cat <<EOF\na\nEOF)",
    "[[ -s <(echo a) ]]",
    "\\fi",
    "for x in a b; { echo $x; }",
    "cat <<A <<B\na\nA\nb\nB",
    "exec 3<>x; if (true) then (false) fi",
    "shopt -s extglob\ncase a in !(b|c)) :;; +([0-9])) ;; esac",
    "cat <<EOF\nnever closed",
    "echo done fi } ]] # it's",
    "echo a \\",
    "exec 3<>x; if { true; } then { true; } 2>x; fi; case a in a) if :; then :; fi esac",
    "exec 3<>x; echo {a,b} c; echo then fi ${a} b \\>",
    "cat <<A <<B\na\nA\nif a; then b; fi echo\nB",
    "a=(1 # )\n 2)",
    "if true; then\n" * 150 + ":\n" + "fi\n" * 150,
    "true\n" * 39_000,
]
INVALID = [
    (BROKEN, 3),
    ("true\nfi\ntrue", 2),
    ("true\nfor x in a b; echo $x; done", 2),
    ("if true; then\n  true\n", 2),
    ('true\n[ "$(cat f) = 1 ]\n', 2),
    ("true\ntrue &&\n", 2),
    ("cat <<EOF\na\nEOF\ntrue ||\n", 4),
    ("true\ncat f |", 2),
    ("true\n| cat\ntrue", 2),
    ("true\ntrue\n[[ a b ]]", 3),
    ("true\na=(1 2\n", 2),
    ("true\necho ${a\n", 2),
    ("true\ndiff <(sort a\n", 2),
    ("true\n{ true }", 2),
    ("if true; then\n  # Later.\nfi", 3),
    ("for x in a b; do\ndone", 2),
    ("true\necho (a)\ntrue", 2),
    ("true\ntrue;; true", 2),
    ("true\ntest -f a || {echo no; exit 1;}", 2),
    ("true\nwhile read x; do true; done <", 2),
    ("true\ntest -f a || { exit 1; } echo ok\ntrue", 2),
    ("if true; then\n  true\nfi echo ok", 3),
]


@pytest.mark.parametrize("script", VALID, ids=range(len(VALID)))
def test_valid_bash_is_accepted(script):
    assert syntax_error(script) is None


@pytest.mark.parametrize(("script", "line"), INVALID)
def test_an_error_is_found_on_its_line(script, line):
    assert syntax_error(script).line == line


@pytest.mark.skipif(not shutil.which("bash"), reason="needs a real bash")
def test_real_bash_judges_those_scripts_alike():
    def parses(script):
        argv = ["bash", "-O", "extglob", "-n"]
        done = subprocess.run(argv, input=f"{script}\n", text=True, capture_output=True)
        # For a bad `[[ ]]` it complains, and still exits 0.
        return done.returncode == 0 and "conditional" not in done.stderr

    assert [script for script in VALID if not parses(script)] == []
    assert [script for script, _ in INVALID if parses(script)] == []


def test_scripts_that_ran_on_real_debian_are_accepted():
    lines = (TESTS / "shell/admin_scripts.jsonl").read_text("utf-8").splitlines()
    scripts = [json.loads(line)["script"] for line in lines]
    scripts += [case.script for case in transcript_files.load(TESTS / "tasks/shell_solutions.txt")]
    assert len(scripts) > 80
    assert [script for script in scripts if syntax_error(script)] == []


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"setup": BROKEN}, "setup"),
        ({"verify": BROKEN}, "verify"),
        ({"solution": BROKEN}, "solution"),
        ({"alternatives": ["true", BROKEN]}, "alternatives.2"),
        ({"cheats": {"lazy": BROKEN}}, "cheats.lazy"),
    ],
)
def test_every_script_of_a_task_is_checked(fields, name):
    with pytest.raises(ValueError) as raised:
        load_catalog(tasks=[MINIMAL | fields])
    assert str(raised.value) == (
        f"tasks[0]: field {name!r}: syntax error near unexpected token `fi', "
        "in line 3 of the script: if true; fi"
    )


YAML = "# It's mine.\nid: mine\nprompt: if true; fi\nsetup: 'true'\n"
TOML = "# It's mine.\nid = 'mine'\nprompt = \"a \\\" # b\"\nsetup = 'true'\n"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("t.yaml", YAML + "verify: |\n  true\n\n  if true; fi\n  true\n", 8),
        ("t.yaml", YAML + "verify: |- # Why.\r\n\r\n  true\r\n  fi\r\n", 8),
        ("t.yaml", YAML + "verify: test -f a &&\n", 5),
        ("t.yaml", YAML + 'verify: "true\\ntrue\\nfi"\n', 5),
        ("t.yaml", YAML + "verify: >\n  if true\n  then true\n  fi\n", 5),
        ("t.yaml", YAML + "verify: a\ncheats:\n  - b\n  - |\n    c\n    done\n", 10),
        ("t.toml", TOML + f"verify = '''\n{BROKEN}'''\n", 8),
        ("t.toml", TOML + 'verify = """true\necho "a"\nfi "b""""\n', 7),
        ("t.toml", TOML + 'verify = "true\\ntrue\\nfi"\n', 5),
        ("t.toml", TOML + "verify = 'a'\n[cheats]\n'a b' = 'b'\nc = 'done'\n", 8),
    ],
)
def test_the_message_gives_the_line_of_the_file(tmp_path, name, text, line):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(ValueError, match=rf"{name}: line {line}: field .*syntax error"):
        load_catalog([tmp_path])
