"""Every adapter chooses its tasks through `instances`."""

import pytest

from linuxops_env.adapters.rollout import instances
from linuxops_env.tasks.catalog import built_in, load_catalog


@pytest.mark.parametrize("suite", [None, "classic"])
@pytest.mark.parametrize(
    "tasks",
    [
        ["security_audit", "log_audit"],
        ("security_audit,log_audit",),
        "security_audit, log_audit",
        '["security_audit", "log_audit"]',
        ' [\n  "*_audit"\n]',
        "['security_audit','log_audit']",
        "[security_audit,log_audit]",
        "[ls]*_audit",
        "[ls]*_audi[t]",
    ],
)
def test_several_tasks_may_be_written_in_any_usual_way(suite, tasks):
    chosen = instances(built_in(), suite, tasks)
    assert [each.task_id for each in chosen] == ["security_audit", "log_audit"]


@pytest.mark.parametrize("tasks", [2024, [2024], "[2024]"])
def test_an_id_may_arrive_as_a_number(tasks):
    catalog = load_catalog(tasks=[{"id": "2024", "prompt": "Go.", "setup": ":", "verify": "false"}])
    assert [each.task_id for each in instances(catalog, None, tasks)] == ["2024"]


def test_a_salt_may_arrive_as_a_number():
    assert instances(built_in(), "test", salt=123) == instances(built_in(), "test", salt="123")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": {"log_audit": 2}}, "tasks must be ids"),
        ({"tasks": '[["log_audit"]]'}, "tasks must be ids"),
        ({"tasks": [None]}, "tasks must be ids"),
        ({"tasks": True}, "tasks must be ids"),
        ({"tasks": '["log_audit", "log_audi"]'}, "unknown task 'log_audi'; did you mean"),
        ({"tasks": '["log_audit"'}, "unknown task"),
        ({"seeds": [1, 2]}, "seeds must be how many"),
        ({"seeds": 0}, "seeds must be how many"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        instances(built_in(), None, **arguments)
