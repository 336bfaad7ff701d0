"""Nothing that a script does may harm the process that runs it, or depend on that process."""

import os
import subprocess
import sys

import pytest

from shell import hazards

# Far above what any takes. It only stops a hang from holding up the run.
SECONDS = 300
FROM_OUTSIDE = """
from linuxops_env.host.sim.host import SimHost
print(SimHost.open().bash('''
export B=1 A=2 C=3; env; declare -A m=([x]=1 [y]=2 [z]=3); echo ${!m[@]}
f='%(%F %T %Z)T\\\\n'; printf "$f" -1
P='BEGIN { srand(); print systime(), strftime("%c %Z"), rand() }'; awk "$P"
J='now | ., localtime, todate'; jq -nc "$J"
echo 'echo $RANDOM $SRANDOM $SECONDS $EPOCHREALTIME $$; date; mktemp -u; shuf -i 1-9' > f; . ./f
'''))
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", hazards.HAZARDS)
def test_a_hazard_does_no_harm(name):
    done = subprocess.run(
        [sys.executable, hazards.__file__, name], capture_output=True, text=True, timeout=SECONDS
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_no_clock_zone_randomness_or_hash_order_of_the_real_process_gets_in():
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", FROM_OUTSIDE],
            env={**os.environ, "TZ": zone, "PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
            text=True,
        )
        for zone, seed in (("Asia/Tokyo", "1"), ("America/Lima", "2"))
    ]
    first, second = (run.communicate(timeout=SECONDS)[0] for run in runs)
    assert first == second
    assert "exit_code=0" in first
    assert "stderr=''" in first
    assert first.count("2025") >= 4
