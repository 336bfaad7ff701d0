"""A host's past on real Debian."""

import pytest

from linuxops_env.host.backends import Platform
from linuxops_env.tasks.survey.guards import DESTROYED, Survey
from tasks.test_past import bring_up, planned, run_every_chore


@pytest.fixture
def off():
    host = Platform("real").open(off=True)
    yield host
    host.close()


def test_every_chore_works_and_troubles_no_guard(off):
    run_every_chore(off)


def test_old_logs_are_sound_and_only_their_rotation_may_drop_them(off):
    start = bring_up(planned(1), off)
    rotate = "logger hello; curl -so /dev/null localhost; logrotate -f /etc/logrotate.conf"
    done = off.script(f"set -e; gzip -t /var/log/*.gz /var/log/nginx/*.gz; {rotate}; {rotate}")
    assert (done.exit_code, done.stderr) == (0, "")
    assert off.script("systemctl --failed --no-legend").stdout == ""
    assert Survey(off, start).problems() == {}
    off.script("rm /var/log/nginx/access.log.9.gz")
    assert DESTROYED in Survey(off, start).problems()
