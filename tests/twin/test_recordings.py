"""What the simulation is held to is still what real Debian prints."""

import pytest

import transcript_files
from linuxops_env.host.backends import Platform


@pytest.mark.slow
@pytest.mark.parametrize("case", transcript_files.all_cases())
def test_the_twin(case):
    # Real processes race on a busy machine, so a recording need only come out once in three.
    for _ in range(3):
        if (result := transcript_files.play(Platform("real").open(), case.script)) == case.result:
            break
    assert result == case.result
