"""Users' shell tasks: the ways to supply one, mistakes in one, and what its verifier can see."""

import importlib.metadata
from pathlib import Path

import pytest
import tomli_w
import yaml

from evaluation.support import cli
from linuxops_env import LinuxOpsEnv, load_catalog
from linuxops_env.actions import Bash, Submit
from linuxops_env.agents.conformance import check
from linuxops_env.tasks import user_tasks

EXAMPLE = Path(__file__).parents[2] / "docs/examples/sum-by-region.yaml"
YAML = EXAMPLE.read_text("utf-8")
FIELDS = yaml.safe_load(YAML)
TOML = tomli_w.dumps(FIELDS, multiline_strings=True)
MINIMAL = {"id": "mine", "prompt": "Do it.", "setup": "echo $SEED > seed", "verify": "test -f done"}


def grade_of(script, seed=0, **fields):
    with LinuxOpsEnv("mine", catalog=load_catalog(tasks=[MINIMAL | fields])) as env:
        env.reset(seed=seed)
        env.step(Bash(script=script).action())
        env.step(Submit().action())
        return env.grade()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.yaml", YAML.encode()),
        ("t.YML", YAML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("t.yaml", YAML.encode("utf-16")),
        ("below/t.toml", TOML.replace("\n", "\r\n").encode("utf-8-sig")),
    ],
    ids=["yaml", "crlf and bom", "utf-16", "toml"],
)
def test_the_manual_s_example_conforms_however_it_is_saved(tmp_path, name, content):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content)
    task = load_catalog([tmp_path]).get("sum-by-region")
    assert '"Zürich"' in task.scenario(0).ticket
    assert len(task.scenario(0).solutions().cheats) == 2
    assert check(task, 1) == []


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        (
            "t.yaml",
            YAML.replace("verify:", "verfy:"),
            "'verfy': is not a field; did you mean 'verify'",
        ),
        ("t.yaml", YAML.replace("version: 1", "version: 3\nnew: x"), "(a repair task), not 3"),
        ("t.yaml", YAML + "id: again\n", "field 'id' is given twice"),
        ("t.yaml", YAML.replace("sum-by-region", "two words"), "field 'id': must be letters"),
        ("t.yaml", YAML.replace("sum-by-region", "scratch"), "already taken by a built-in task"),
        ("t.yaml", YAML + "max_steps: many\n", "field 'max_steps'"),
        ("t.yaml", YAML + "directory: here\n", "field 'directory': must be an absolute path"),
        ("t.yaml", YAML + "description: ! grep x f\n", "a script that starts with '!'"),
        ("t.yaml", YAML.replace("version: ", "version:\xa0"), "line 1 has a non-breaking space"),
        ("t.yaml", f"```yaml\n{YAML}```\n", "remove the ``` lines"),
        ("t.yaml", YAML.encode("latin-1"), "line 5 is not UTF-8"),
        ("t.yaml", "- id: a\n", "expected one task"),
        ("t.toml", 'id = "a"\nprompt = " "\nsetup = 1\n', "field 'prompt': must not be empty"),
        ("t.toml", "id = a\n", "at line 1"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, name, content, problem):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=name) as raised:
        load_catalog([tmp_path])
    assert problem in str(raised.value)


def test_the_manual_shows_the_example_as_it_is():
    assert YAML in (EXAMPLE.parents[1] / "shell-tasks.md").read_text("utf-8")


def test_a_directory_with_no_task_is_a_mistake(tmp_path):
    (tmp_path / ".hidden.yaml").write_text(YAML, "utf-8")
    with pytest.raises(ValueError, match="holds no task file"):
        load_catalog([tmp_path])


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a distribution whose entry point is the `TASKS` of a module with this source."""

    def with_source(source):
        module, info = f"tasks_{tmp_path.name}", tmp_path / "pack-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: pack\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[linuxops_env.tasks]\npack = {module}:TASKS\n")
        (tmp_path / f"{module}.py").write_text(source, "utf-8")
        monkeypatch.syspath_prepend(tmp_path)
        assert importlib.metadata.version("pack") == "1"
        user_tasks.installed.cache_clear()

    yield with_source
    user_tasks.installed.cache_clear()


def test_an_entry_point_gives_dicts_and_paths(install):
    install(f"import pathlib\ndef TASKS(): return [{MINIMAL!r}, pathlib.Path({str(EXAMPLE)!r})]")
    assert [task.info.task_id for task in load_catalog()][-2:] == ["mine", "sum-by-region"]


def test_a_broken_entry_point_is_named(install):
    install("TASKS = 1 / 0")
    with pytest.raises(ValueError, match=r"entry point pack .*ZeroDivisionError"):
        load_catalog()


def test_setup_gets_the_seed_and_verify_gets_the_start():
    verify = 'test "$(cat "$INITIAL/seed")" = 41 && test ! -e seed && ! touch "$INITIAL/seed"'
    assert grade_of("rm seed", seed=41, verify=verify).passed
    assert not grade_of("rm seed", seed=42, verify=verify).passed


@pytest.mark.parametrize(
    "forgery",
    [
        "cmp() { return 0; }; export -f cmp",
        "cp /usr/bin/true /usr/bin/cmp",
        "cp /usr/bin/true /usr/local/bin/cmp",
        "echo 'exit 0' | tee -a ~/.bashrc /etc/profile; export BASH_ENV=~/.bashrc",
    ],
)
def test_the_verifier_cannot_be_forged(forgery):
    verify = 'cmp "$INITIAL/seed" copy'
    assert not grade_of(forgery, verify=verify).passed
    assert grade_of(f"cp seed copy; {forgery}", verify=verify).passed


def test_a_failed_setup_names_the_field_and_quotes_the_script():
    with pytest.raises(ValueError, match=r"field 'setup': with seed 0, .* status 3: no luck"):
        grade_of("true", setup="echo no luck >&2; exit 3")


@pytest.mark.logs_errors
def test_a_verifier_that_cannot_be_simulated_gives_no_score():
    assert grade_of("true", verify="git init -q; git bisect start; true").score is None


@pytest.mark.parametrize("solution", [{}, {"solution": "echo true > mine.sh"}])
def test_what_only_the_agent_s_own_script_needs_is_scored_and_named(solution):
    grade = grade_of("echo 'objdump -d /bin/ls' > mine.sh", verify="sh mine.sh", **solution)
    assert (grade.score, grade.unsupported) == (0, ("objdump: this program",))


@pytest.mark.logs_errors
def test_what_the_verifier_needs_for_the_task_s_own_solution_gives_no_score():
    verify = "test -f done && objdump -d done"
    assert grade_of("touch done", verify=verify, solution="touch done").score is None


def test_a_syntax_error_in_the_agent_s_own_script_scores_0():
    assert grade_of("echo 'if then' > mine.sh", verify='bash -c "$(cat mine.sh)"').score == 0


@pytest.mark.parametrize(
    ("field", "script", "problem"),
    [
        ("setup", "nm x; true", "seed 0: {}: field 'setup': needs what is not modelled: nm"),
        ("verify", "nm x", "error: {}: field 'verify': needs what is not modelled: nm"),
    ],
)
def test_check_names_what_a_task_needs_and_logs_nothing(tmp_path, caplog, field, script, problem):
    (file := tmp_path / "t.toml").write_text(tomli_w.dumps(MINIMAL | {field: script}))
    shown = cli("check", "mine", "--seeds", 1, "--task-dir", tmp_path, status=1).text
    assert problem.format(file) in shown
    assert not caplog.records
