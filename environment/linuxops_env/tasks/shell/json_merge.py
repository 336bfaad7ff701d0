"""Merging two JSON objects at every depth."""

import json
from typing import Any, Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES, addresses, token
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    WrongAnswerError,
    cut,
    judged_by,
    laid_out,
    require,
)

_PROMPT: Final = """
Merge base.json and override.json into merged.json.

Where both hold an object under the same key, merge those objects by the same rule, at any depth.
Under any other key that both have, the value from override.json wins, whole: arrays are replaced,
not joined, and null, false and 0 are values like any other. A key that only one has is kept.
Formatting and the order of keys do not matter.
"""
_PYTHON: Final = """python3 - <<'END'
import json

def merge(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: merge(old.get(key), value) for key, value in new.items()}}

with open("merged.json", "w") as out:
    json.dump(merge(json.load(open("base.json")), json.load(open("override.json"))), out)
END"""


def _service(rng: TaskRandom) -> dict[str, Any]:
    return {
        "enabled": True,
        "replicas": rng.randint(1, 9),
        "hosts": addresses(rng, 3),
        "proxy": f"http://proxy-{rng.randrange(9)}.internal:3128",
        "cache": {"ttl": rng.randint(5, 600), "backend": "redis"},
        "tls": False,
        "database": {
            "name": f"db_{token(rng, 6)}",
            "pool": {"min": rng.randint(1, 5), "max": rng.randint(10, 50), "backoff": 1.5},
        },
    }


def _overrides(rng: TaskRandom) -> list[tuple[str, Any]]:
    """One of each kind, so that every instance tests every rule."""
    return [
        ("enabled", False),
        ("replicas", 0),
        ("hosts", addresses(rng, 1)),
        ("proxy", None),
        ("cache", "off"),
        ("tls", {"certificate": f"/etc/ssl/{token(rng, 8)}.pem"}),
        ("database", {"pool": {"max": rng.randint(60, 200), "idle": rng.randint(1, 90)}}),
    ]


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _shown(value: Any) -> str:
    try:
        return cut(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return "nested too deeply to show"


def _difference(found: Any, expected: Any, where: str) -> str | None:
    """Python holds false equal to 0, and JSON does not."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in sorted(found.keys() ^ expected.keys()):
            if key in expected:
                return f"{where}.{key} is missing, and should be {_shown(expected[key])}"
            return f"{where}.{cut(key)} should not be there, and is {_shown(found[key])}"
        inner = (_difference(found[key], expected[key], f"{where}.{key}") for key in expected)
        return next(filter(None, inner), None)
    same = found == expected and isinstance(found, bool) == isinstance(expected, bool)
    if same:
        return None
    return f"{where or 'the top level'} is {_shown(found)}, and should be {_shown(expected)}"


def _generate(rng: TaskRandom) -> Assignment:
    *names, added = rng.sample(SERVICES, rng.randint(4, 6))
    base = {
        "release": token(rng, 8),
        "owner": "Zoë Müller",
        "logging": {"level": "info", "outputs": ["stdout", "file"], "labels": {"team": "ops"}},
        "services": {name: _service(rng) for name in names},
    }
    changed: dict[str, Any] = {added: _service(rng)}
    for key, value in _overrides(rng):
        changed.setdefault(rng.choice(names[1:]), {})[key] = value
    override = {
        "services": changed,
        "logging": {"level": rng.choice(("debug", "warn")), "outputs": [], "labels": {}},
        "region": f"eu-{rng.randint(1, 9)}",
    }
    expected = _merged(base, override)

    def check(workspace: Workspace) -> None:
        wanted = _shown(expected)
        try:
            found = json.loads(workspace.read("merged.json", wanted))
        except (ValueError, RecursionError) as error:
            raise WrongAnswerError(
                f"merged.json is not one JSON value ({cut(str(error))}), and should be {wanted}"
            ) from None
        problem = _difference(found, expected, "")
        require(problem is None, f"in merged.json, {problem}")

    inputs = {"base.json": base, "override.json": override}
    return Assignment(
        _PROMPT,
        laid_out(
            {n: json.dumps(v, indent=2, ensure_ascii=False) + "\n" for n, v in inputs.items()}
        ),
        judged_by(check),
        oracle="jq -s '.[0] * .[1]' base.json override.json > merged.json",
        alternatives={
            "python": _PYTHON,
            "compact and sorted": "jq -cSn 'reduce inputs as $x ({}; . * $x)' base.json "
            "override.json > merged.json",
        },
        cheats={
            "one level only": "jq -s '.[0] + .[1]' base.json override.json > merged.json",
            "wrong way round": "jq -s '.[1] * .[0]' base.json override.json > merged.json",
            "the input": "cp override.json merged.json",
            "both inputs": "cat base.json override.json > merged.json",
            "false as 0": "jq -s '.[0] * .[1]' base.json override.json "
            "| sed s/false/0/ > merged.json",
            "emptied inputs": "echo '{}' | tee base.json override.json > merged.json",
        },
    )


TASK: Final = shell_task(
    "json-deep-merge", "medium", "Merge two JSON objects recursively.", _generate
)
