"""Jobs that are due close together overlap on the twin, as they do in the simulation."""

import time

import pytest

from linuxops_env.host.protocol import OverloadedError

pytestmark = pytest.mark.slow

SETUP = r"""
rm -f /etc/crontab /etc/cron.d/*; systemctl stop '*.timer'
timer() {
    printf '[Service]\nType=oneshot\nExecStart=sh -c "%s"\n' "$3" > /etc/systemd/system/$1.service
    printf '[Timer]\nOnCalendar=%s\nAccuracySec=1s\n' "$2" > /etc/systemd/system/$1.timer
    systemctl daemon-reload; systemctl start $1.timer
}
cron() { echo "$2 root $3" > /etc/cron.d/$1; }
hold='flock /run/shared sleep'
try() { echo "flock -n /run/shared true && touch /srv/$1-ran || touch /srv/$1-collided"; }
"""


def schedule(host, script):
    """HOUR and MINUTE are half an hour ahead, so that the real clock starts nothing."""
    ahead = time.gmtime(host.now() + 1800)
    before = time.gmtime(host.now() + 1740)
    times = f"HOUR={ahead.tm_hour} MINUTE={ahead.tm_min} BEFORE={before.tm_hour}:{before.tm_min}"
    assert host.bash(f"{SETUP}{times}\n{script}").stderr == ""


def test_a_job_collides_only_with_one_that_is_still_running(real, host):
    for either in (real, host):
        schedule(
            either,
            """
            timer holder $BEFORE:59 "$hold 3"
            cron cron "$MINUTE * * * *" "$(try cron)"
            timer timer $HOUR:$MINUTE:00 "$(try timer)"
            timer after $HOUR:$MINUTE:03 "$(try after)"
            cron later "$(((MINUTE + 10) % 60)) * * * *" "$(try later)"
            """,
        )
        either.elapse(3000)
        outcomes = either.bash("ls /srv").stdout.split()
        assert outcomes == ["after-ran", "cron-collided", "later-ran", "timer-collided"]


def test_a_frequent_job_is_run_again_when_it_meets_another(real):
    schedule(real, 'timer holder $BEFORE:59 "$hold 2"; cron often "* * * * *" "$(try often)"')
    real.elapse(3000)
    assert real.bash("ls /srv").stdout.split() == ["often-collided", "often-ran"]


def test_a_runaway_is_found_among_jobs_that_run_together(real):
    schedule(real, 'cron calm "$MINUTE * * * *" true; cron loud "$MINUTE * * * *" yes')
    with pytest.raises(OverloadedError, match="printed more than"):
        real.elapse(3000)
