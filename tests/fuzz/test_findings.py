"""What parsers.py has found stays fixed, and it can still find."""

import json
from pathlib import Path

import pytest

from fuzz.parsers import SAMPLES, TARGETS, finding
from linuxops_env.host.sim.kernel.files import Files

FINDINGS = [
    json.loads(line) for line in Path(__file__).with_name("findings.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("target", TARGETS)
def test_each_sample_is_sound(target):
    assert finding(target, (SAMPLES / target).read_text()) is None


@pytest.mark.parametrize("found", FINDINGS, ids=lambda found: f"{found['target']}: {found['was']}")
def test_a_finding_stays_fixed(found):
    assert finding(found["target"], found["text"]) is None


@pytest.mark.logs_errors
def test_a_crash_inside_a_program_is_noticed(monkeypatch):
    monkeypatch.setattr(
        Files, "chmod", lambda self, path, mode, **_: 1 / 0 if mode == 0o123 else None
    )
    assert finding("modes", "123").startswith("ZeroDivisionError")
