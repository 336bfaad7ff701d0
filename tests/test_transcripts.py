"""The simulation prints what real Debian printed."""

import pytest

import transcript_files
from linuxops_env.host.sim.host import SimHost

LISTED = pytest.mark.xfail(reason="listed in docs/shell.md", raises=AssertionError)


@pytest.mark.parametrize("case", transcript_files.all_cases(LISTED))
def test_simulation(case):
    assert transcript_files.play(SimHost.open(), case.script) == case.result
