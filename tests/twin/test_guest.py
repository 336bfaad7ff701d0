"""What a guest is given, what it is denied, and how its shell lasts."""

import os
import socket

import pytest

from linuxops_env import EpisodeError, LinuxOpsEnv


def test_the_shell_persists_whatever_a_step_does_to_it(real):
    real.bash("cd /etc; kept=yes; greet() { echo hello; }; umask 027; false")
    assert real.bash("echo $?").stdout == "1\n"
    for script in (
        "exit 3",
        "set -e; false",
        "exec >/dev/null",
        "continue 9",
        "break 9",
        "if then",
    ):
        real.bash(script)
        assert real.bash("echo $kept $PWD $(greet) $(umask)").stdout == "yes /etc hello 0027\n"
    for script in ("kill -9 $$", "exec true", "kill -STOP $$", "cat"):
        real.bash(script)
        assert real.bash("echo alive").stdout == "alive\n"


def test_the_guest_is_apart_from_this_machine(real, tmp_path, monkeypatch):
    (tmp_path / "secret").touch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        done = real.bash(
            f"ls {tmp_path}/secret 2>/dev/null; curl -s -m 2 127.0.0.1:{port}; echo curl $?;"
            "ip -o link | cut -d' ' -f2; awk '{print $1, $2}' /proc/self/uid_map; ps -o comm= -p 1"
        )
    curl, interface, mapping, init = done.stdout.splitlines()
    assert (curl, interface, init) == ("curl 7", "lo:", "systemd")
    assert mapping.split()[1] not in ("0", str(os.geteuid()))
    assert "PYTEST" not in real.bash("env; cat /proc/1/environ").stdout


def test_episodes_share_nothing():
    with LinuxOpsEnv("scratch", backend="real") as env:
        env.reset()
        env.step({"command": "bash", "args": {"script": "rm /etc/passwd; touch /new"}})
        env.reset()
        seen = env.step({"command": "bash", "args": {"script": "ls /etc/passwd /new"}}).observation
        assert seen.stdout == "/etc/passwd\n"
        with pytest.raises(EpisodeError, match="cannot be forked"):
            env.fork()


def test_a_reboot_keeps_the_disk_and_nothing_else(real):
    real.bash("touch /root/kept /run/lost; systemctl disable ssh; systemctl stop cron; sleep 99 &")
    real.bash("echo reboot > /root/script; sh /root/script")
    done = real.bash("ls /root/kept /run/lost; pgrep sleep; journalctl -q --list-boots | wc -l")
    assert done.stdout == "/root/kept\n2\n"
    assert (real.unit("cron"), real.unit("ssh")) == ((True, True), (False, False))


def test_a_host_that_no_longer_boots_says_so(real):
    real.bash("rm /lib/systemd/systemd; systemctl reboot --force")
    assert "does not boot" in real.bash("true").stderr
    assert not real.unit("ssh").active
    assert real.read("/etc/hostname") == b"host01\n"


DUE_JOBS = r"""
mkdir -m 1777 /srv/out; useradd -m ann
echo '0 3 * * * ann echo "$LOGNAME $PWD $PATH" > /srv/out/daily' > /etc/cron.d/daily
echo '0 3 * * * root touch /srv/out/dotted' > /etc/cron.d/dotted.cron
echo '0 3 * * * root touch /srv/out/writable' > /etc/cron.d/writable; chmod 666 /etc/cron.d/writable
echo '0 3 30 2 * root touch /srv/out/never' > /etc/cron.d/never
echo '0 3 * * * cat > /srv/out/personal%input' | crontab -u ann -
cd /etc/systemd/system
for pair in soon:2h late:3d; do
    printf '[Service]\nType=oneshot\nExecStart=touch /srv/out/%s\n' ${pair%:*} > ${pair%:*}.service
    printf '[Timer]\nOnActiveSec=%s\n' ${pair#*:} > ${pair%:*}.timer
done
systemctl daemon-reload; systemctl start soon.timer late.timer
"""


def test_elapsed_time_fires_the_same_jobs_as_in_the_simulation(real, host):
    for either in (real, host):
        assert either.bash(DUE_JOBS).stderr == ""
        either.elapse(86400)
        done = either.bash("cd /srv/out; ls; cat daily personal")
        assert done.stdout == "daily\npersonal\nsoon\nann /home/ann /usr/bin:/bin\ninput\n"


# They count as processes, and even an emulated machine starts enough of them within a step.
THREADS = "import _thread, time\nfor _ in range(512): _thread.start_new_thread(time.sleep, (60,))"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "sign"),
    [
        ("yes", "printed more than"),
        ("sleep 600", "took more than"),
        ("head -c 600M /dev/zero > /big; s=$?; rm /big; exit $s", "No space left on device"),
        ("python3 -c 'b\"x\" * 2**31'", "Killed"),
        ("python3 -c 'import os, time\nwhile os.fork(): pass\ntime.sleep(1)'; sleep 2", "Errno 11"),
        (f"python3 -c '{THREADS}'", "can't start new thread"),
    ],
    ids=["output", "time", "disk", "memory", "processes", "threads"],
)
def test_each_cap_ends_a_runaway_and_the_episode_goes_on(real, script, sign):
    assert sign in real.bash(script).stderr
    assert real.bash("systemctl is-active ssh").stdout == "active\n"
