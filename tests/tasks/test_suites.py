"""Run as a script, this records the fingerprints of a new version of the suites."""

import hashlib
import itertools
import json
from pathlib import Path

import pytest

from linuxops_env import LinuxOpsEnv, load_suite
from linuxops_env.tasks.catalog import built_in
from linuxops_env.tasks.suites import HELD_OUT_TASKS, SUITE_NAMES, VERSION

FINGERPRINTS = Path(__file__).with_name("suite_fingerprints.json")
# What a task put on the host. Logs and programs are left out: they follow the simulation's fixes.
SURVEY = """
find . /etc/nginx/sites-* /etc/cron.d /etc/sudoers.d /etc/shadow /etc/fstab /home /opt /srv \
    /usr/local ! -path '*/.git/*' -type f -printf '%p %m %u %s\\n' | sort
cat /etc/systemd/system/*.{service,timer} /etc/passwd /etc/group 2>/dev/null
"""


def fingerprint(name):
    """Of every instance's id and seed, and of how the first instance of each task begins."""
    instances = load_suite(name).instances
    digest = hashlib.sha256(repr([(each.task_id, each.seed) for each in instances]).encode())
    with LinuxOpsEnv() as env:
        for each in itertools.takewhile(lambda each: each.seed == instances[0].seed, instances):
            seen = env.reset(each.task_id, each.seed).observation
            digest.update(repr((seen.host, seen.message, seen.steps_remaining)).encode())
            on_host = "bash" in built_in().get(each.task_id).commands
            look = (
                {"command": "bash", "args": {"script": SURVEY}}
                if on_host
                else {"command": "list_alerts"}
            )
            digest.update(env.step(look).observation.stdout.encode())
    return digest.hexdigest()[:16]


@pytest.mark.slow
@pytest.mark.parametrize("name", SUITE_NAMES)
def test_a_suite_changes_only_with_its_version(name):
    recorded = json.loads(FINGERPRINTS.read_text())
    assert recorded[str(VERSION)][name] == fingerprint(name), (
        "raise suites.VERSION, then run this file"
    )


def test_no_instance_is_in_two_suites():
    instances = [each for name in SUITE_NAMES for each in load_suite(name).instances]
    assert len(set(instances)) == len(instances)


def test_unseen_kinds_are_in_no_other_suite():
    tasks = {name: {each.task_id for each in load_suite(name).instances} for name in SUITE_NAMES}
    unseen = tasks.pop("test-unseen")
    assert unseen == HELD_OUT_TASKS
    assert not any(unseen & others for others in tasks.values())


def test_a_salt_gives_the_same_tasks_on_other_seeds():
    public, mine, yours = (load_suite("test", salt=salt).instances for salt in (None, "a", "b"))
    assert mine == load_suite("test", salt="a").instances
    assert [each.task_id for each in mine] == [each.task_id for each in public]
    assert len({*public, *mine, *yours}) == 3 * len(public)
    with LinuxOpsEnv() as env:
        assert not env.reset(**mine[-1].model_dump()).done


@pytest.mark.parametrize(("name", "salt", "cause"), [("tset", None, "tset"), ("test", "", "empty")])
def test_bad_arguments(name, salt, cause):
    with pytest.raises(ValueError, match=cause):
        load_suite(name, salt=salt)


if __name__ == "__main__":
    known = json.loads(FINGERPRINTS.read_text())
    if str(VERSION) in known:
        raise SystemExit(f"version {VERSION} is frozen; raise suites.VERSION first")
    known[str(VERSION)] = {name: fingerprint(name) for name in SUITE_NAMES}
    FINGERPRINTS.write_text(json.dumps(known, indent=2) + "\n")
