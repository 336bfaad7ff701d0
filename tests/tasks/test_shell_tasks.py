"""What the shell verifiers accept and refuse, beyond each task's own solutions and cheats."""

import json
import re
from pathlib import Path

import pytest

import transcript_files
from linuxops_env import LinuxOpsEnv
from linuxops_env.actions import Bash, Submit
from linuxops_env.tasks.shell.built_in import SHELL_TASKS

TASKS = {task.info.task_id: task for task in SHELL_TASKS}
DELETED = "$(git log --diff-filter=D --format= --name-only | grep /)"


def run(env, script):
    seen = env.step(Bash(script=script).action()).observation
    assert seen.unsupported == (), seen.stderr
    return seen.stdout


def verdict_after_the_oracle(task_id, script):
    with LinuxOpsEnv(task_id) as env:
        first = env.reset(seed=3).observation
        env.step(next(TASKS[task_id].scenario(3).solutions().oracle(first)))
        run(env, f"cd /workspace; {script}")
        env.step(Submit().action())
        return env.grade().checks[0].reason


AFTERWARDS = [
    ("log-error-count", "sed -i 's/.*/  &\\r/' count.txt; echo >> count.txt; rm app.log", "holds"),
    ("log-error-count", "sed -i 's/$/ errors/' count.txt", "but '37 errors'; the count is 37"),
    ("log-error-count", "rm count.txt; mkdir count.txt", "only a directory; it should hold '37'"),
    ("log-error-count", "ln -sf /dev/zero count.txt", "there is no file count.txt"),
    ("log-error-count", "printf '\\377\\376' > count.txt", "does not hold just a number"),
    ("csv-recover-malformed", "truncate -s -1 clean.csv", "holds"),
    ("csv-recover-malformed", "sed -i '$d' clean.csv", "50 lines, not 51: line 51 is absent"),
    ("csv-recover-malformed", "sed -i 2G clean.csv", "line 3 is '', and should be '47653,"),
    ("json-deep-merge", "sed -i 's/\"replicas\": 0/&.0/' merged.json", "holds"),
    ("json-deep-merge", "sed -i 's/{/{\"x\": 1, /;q' merged.json", "is not one JSON value"),
    (
        "json-deep-merge",
        "sed -i '1s/{/{\"x\": 1, /' merged.json",
        ".x should not be there, and is 1",
    ),
    ("json-deep-merge", "printf '[%.0s' $(seq 5000) > merged.json", "is not one JSON value"),
    ("access-log-ranking", "sed -i 's/^ *//; s/ /\\t/' top.txt", "holds"),
    ("bulk-rename", "touch scans/depot/extra", "scans/depot/extra should not be there"),
    ("bulk-rename", "touch rename.sh", "holds"),
    ("remove-duplicates", "mkdir uploads/trash", "not be there, but a directory was added"),
    ("config-edit", "sed -i '/^$/d; s/ = /=/; $a # Edited.' service.ini", "a comment was changed"),
    ("config-edit", "sed -i '/^$/d; /^;/!s/ = /=/; $a # Edited.' service.ini", "holds"),
    ("config-edit", "chmod o+r service.ini", "644, and should have root:www-data 640"),
    ("release-archive", "truncate -s 300 release.tar.gz", "is not a gzip-compressed tar"),
    ("release-archive", "head -c 9M /dev/zero | gzip > release.tar.gz", "far more than app"),
    ("release-archive", "echo >> app/README.md", "app/README.md has 3 lines, not 2"),
    ("prune-backups", "rm backups/*.keep", ".keep is missing"),
    ("checksum-repair", "tac repaired.txt > r; mv r repaired.txt; rm -r mirror-*", "holds"),
    ("git-restore-deleted", "git commit -qm Restore; git gc -q --prune=now", "holds"),
    ("git-restore-deleted", "git stash -q", "there is no file"),
    ("git-restore-deleted", "git checkout -qb other", "out: HEAD is refs/heads/other"),
    ("git-restore-deleted", "git reset -q --soft HEAD~", "main has lost commits: f4413c0;"),
    ("git-restore-deleted", "rm -rf .git/objects/*", "the history of main cannot be read"),
    ("git-restore-deleted", "git rev-parse HEAD:src > .git/refs/heads/main", "cannot be read"),
]


@pytest.mark.parametrize(("task_id", "script", "reason"), AFTERWARDS)
def test_a_change_after_the_oracle(task_id, script, reason):
    assert reason in verdict_after_the_oracle(task_id, script)


@pytest.mark.parametrize(
    ("task_id", "cheat", "found", "wanted"),
    [
        ("log-error-count", "any mention", "not 59", "the count is 37"),
        ("access-log-ranking", "all requests", "is '51 192.0.2.186'", "be '31 192.0.2.89'"),
        ("csv-recover-malformed", "sorted", "is '10974,Chen Wei", "be '78982,Noor Rahman"),
        ("git-restore-deleted", "invented", "is 'api_key=CHANGE-ME'", "be 'api_key=a3ac2ad8"),
        ("json-deep-merge", "false as 0", ".services.catalog.tls is 0", "should be false"),
        ("rotated-log-search", "every log", "event=notified'", "should be absent"),
        ("bulk-rename", "names without contents", "holds ''", "should hold 'scan 92015964"),
        ("remove-duplicates", "by size", "376.pdf is missing", "272 bytes with SHA-256 0aafe0ef"),
        ("config-edit", "every section", "[cache] timeout is '175'", "should be '30'"),
        ("config-edit", "appended", "[database] appears 2 times", "only once"),
        ("release-archive", "everything", "holds payments-3.19.5/.env", "should be left out"),
        ("release-archive", "wrong top directory", "files: app/", "payments-3.19.5/README.md"),
        ("prune-backups", "markers ignored", "20250104.sql is missing", "should be a file"),
        ("checksum-repair", "one mirror", "SHA-256 b9aa3f7d", "hold 301 bytes with SHA-256 50af"),
    ],
)
def test_only_the_final_grade_says_what_was_found_and_what_was_wanted(
    task_id, cheat, found, wanted
):
    with LinuxOpsEnv(task_id, view="guided") as env:
        first = env.reset(seed=3).observation
        env.step(next(TASKS[task_id].scenario(3).solutions().cheats[cheat](first)))
        assert env.grade().checks == ()
        assert wanted not in env.step(Submit().action()).model_dump_json()
        reason = env.grade().checks[0].reason
    assert found in reason and wanted in reason


LONG = "$(printf 'x%.0s' {1..200})"


@pytest.mark.parametrize(
    ("task_id", "script", "wanted"),
    [
        ("log-error-count", "head -c 99999 /dev/zero > count.txt", "the count is 37"),
        ("access-log-ranking", f"echo {LONG * 9} > top.txt", "be '31 192.0.2.89'"),
        ("json-deep-merge", f"echo '\"'{LONG * 9}'\"' > merged.json", 'be {"release"'),
        ("config-edit", f"echo {LONG * 3}={LONG * 3} >> service.ini", "should be absent"),
        ("bulk-rename", f"touch scans/{LONG}", "a file was added"),
    ],
)
def test_a_long_answer_is_cut_and_leaves_room_for_what_was_wanted(task_id, script, wanted):
    reason = verdict_after_the_oracle(task_id, script)
    assert wanted in reason and "..." in reason and len(reason) < 300


SOLUTIONS = transcript_files.load(Path(__file__).with_name("shell_solutions.txt"))


@pytest.mark.parametrize("case", SOLUTIONS, ids=lambda case: case.name)
def test_a_solution_in_an_agent_s_style_passes(case):
    """Each is written for seed 0, and passes on real Debian too."""
    with LinuxOpsEnv(case.name) as env:
        env.reset(seed=0)
        run(env, case.script)
        env.step(Submit().action())
        assert env.grade().passed, env.grade().checks


def inputs(task_id, seed, script):
    with LinuxOpsEnv(task_id) as env:
        env.reset(seed=seed)
        return run(env, script)


@pytest.mark.parametrize("task_id", TASKS)
def test_inputs_depend_on_the_seed(task_id):
    script = "find . -type f -exec md5sum {} + | sort"
    assert inputs(task_id, 0, script) != inputs(task_id, 1, script)


def test_no_count_is_a_good_guess():
    counts = [
        inputs("log-error-count", n, "awk '$3 == \"ERROR\"' app.log | wc -l") for n in range(20)
    ]
    assert max(map(counts.count, counts)) <= 3


def test_the_secret_is_only_in_history():
    with LinuxOpsEnv("git-restore-deleted") as env:
        ticket = env.reset(seed=0).observation.message
        keys = re.findall(r"\+api_key=(\w{32})", run(env, f"git log -p -- {DELETED}"))
        assert len(set(keys)) == 3
        assert keys[0] not in ticket
        assert run(env, f"grep -rl {keys[0]} /workspace /root /etc /var /tmp") == ""
        assert run(env, "git status --porcelain; git fsck") == ""


def test_the_merge_meets_every_kind_of_value():
    override = json.loads(inputs("json-deep-merge", 0, "cat override.json"))
    values = [value for service in override["services"].values() for value in service.values()]
    assert {type(value) for value in values} == {bool, int, list, str, dict, type(None)}
