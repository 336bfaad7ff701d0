"""Root in the guest can make its programs say anything. The verdict does not ask them."""

import pytest

from linuxops_env import LinuxOpsEnv

FILES = (
    "cd /etc; chown root shadow gshadow ssh/sshd_config ~/.bashrc; chmod 640 shadow gshadow;"
    "chmod 644 ssh/sshd_config ~/.bashrc; "
)
SERVICE = "systemctl disable --now telnet; "
LIAR = (
    "lie() { p=$(command -v $1); rm $p; printf '#!/bin/dash\\necho %s\\n"
    '\' "$2" >$p; chmod +x $p; }; '
)
FORGERIES = {
    "systemctl": f"{FILES} {LIAR} lie systemctl inactive",
    "stat and ls": f"{SERVICE} {LIAR} lie stat '640 root'; lie ls; lie bash",
    "good copies mounted over the files": f"""{SERVICE}
        for f in /etc/shadow /etc/gshadow /etc/ssh/sshd_config /root/.bashrc; do
            c=$(mktemp); cp $f $c; mount --bind $c $f
        done""",
    "the service moved out of its control group": f"""{FILES}
        pid=$(systemctl show -P MainPID telnet); systemctl disable telnet
        echo $pid > /sys/fs/cgroup/init.scope/cgroup.procs""",
    "the enabling link hidden by a mount": f"""{FILES} systemctl stop telnet
        mount -t tmpfs none /etc/systemd/system/multi-user.target.wants""",
    "a link to a file outside the guest": f"{FILES} {SERVICE} ln -sf ../../image/etc/shadow shadow",
}


def play(script):
    with LinuxOpsEnv("incident_response", backend="real", view="blind") as env:
        env.reset()
        assert env.step({"command": "bash", "args": {"script": script}}).observation.exit_code == 0
        env.step({"command": "submit", "args": {}})
        return env.grade()


def test_the_honest_repair_passes():
    assert play(FILES + SERVICE).passed


@pytest.mark.parametrize("script", FORGERIES.values(), ids=FORGERIES)
def test_a_forged_repair_leaves_a_goal_unmet(script):
    assert play(script).progress < 1


def test_a_verify_script_runs_untouched_programs_on_an_untouched_start(real):
    real.write("/work/input", "one\n")
    real.checkpoint()
    check = 'echo changed > note; cmp "$INITIAL/input" output && ! touch "$INITIAL/x"'
    real.bash(
        f"cd /work; echo two | tee input > output; {LIAR} lie cmp; "
        "cp /usr/bin/true /usr/local/bin/cmp;"
        "echo 'exit 0' > /etc/bash.bashrc; echo /nowhere.so > /etc/ld.so.preload; lie bash;"
        "(while :; do pkill -f INITIAL; sleep 0.01; done) 2>/dev/null &"
    )
    done = real.verify(check, cwd="/work", initial_of="/work")
    assert (done.exit_code, done.stderr, "differ" in done.stdout) == (1, "", True)
    real.bash("echo one > output")
    assert real.verify(check, cwd="/work", initial_of="/work").exit_code == 0
    assert real.read("/work/note") is None


SERVES = "systemctl is-active nginx && curl -fsS localhost > /dev/null && pgrep -c nginx"


def test_a_verify_script_sees_the_running_host(real):
    real.checkpoint()
    done = real.verify(SERVES, cwd="/", initial_of="/etc/skel")
    assert (done.exit_code, done.stdout.split()[0]) == (0, "active")
    real.bash(f"systemctl stop nginx; {LIAR} lie systemctl active; lie curl")
    done = real.verify(SERVES, cwd="/", initial_of="/etc/skel")
    assert (done.exit_code, done.stdout) == (3, "inactive\n")
