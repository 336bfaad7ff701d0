"""What the simulation is held to is still what real Debian prints."""

import pytest

import transcript_files
from linuxops_env.host.backends import Platform


@pytest.mark.slow
@pytest.mark.parametrize("case", transcript_files.all_cases())
def test_the_twin(case):
    assert transcript_files.play(Platform("real").open(), case.script) == case.result
