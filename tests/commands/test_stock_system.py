"""What the stock files and the package tools refuse, and how a boot uses them."""

import pytest

from linuxops_env.host.sim.host import SimHost


@pytest.mark.parametrize(
    "script",
    [
        "sed -i '1i auth required pam_wheel.so' /etc/pam.d/su; su -s /bin/sh nobody -c true",
        "echo 'account required pam_access.so' >> /etc/pam.d/common-account; sudo true",
        "echo '@include sudo' > /etc/pam.d/sudo; sudo true",
        "echo 'password required pam_pwquality.so' > /etc/pam.d/chpasswd; echo bin:x | chpasswd",
        "echo 'session required pam_exec.so /bin/true' >> /etc/pam.d/cron; sleep 3600",
        "echo 'sshd: ALL' > /etc/hosts.deny; ssh -o StrictHostKeyChecking=no localhost true",
        "echo DefaultLimitNOFILE=9 >> /etc/systemd/system.conf; systemctl daemon-reload",
        "sed -i 's/ok installed/ok half-configured/' /var/lib/dpkg/status; dpkg --configure -a",
        "echo 'deb http://localhost/debian bookworm main' > /etc/apt/sources.list; apt-get update",
        "dpkg -r tree",
    ],
)
def test_a_setting_that_is_not_modelled_is_loud(script):
    assert SimHost.open().bash(script).unsupported


def test_the_usual_addition_to_pam_is_modelled():
    script = "echo 'session required pam_limits.so' >> /etc/pam.d/common-session; su -c true"
    done = SimHost.open().bash(script)
    assert (done.exit_code, list(done.unsupported)) == (0, [])


def test_a_boot_runs_rc_local_and_is_recorded():
    host = SimHost.open()
    host.bash(r"printf '#!/bin/sh\necho ran > /run/mark\n' > /etc/rc.local; chmod +x /etc/rc.local")
    host.reboot()
    done = host.bash("cat /run/mark; last -x | cut -d' ' -f1 | head -5")
    assert done.stdout.split() == ["ran", "runlevel", "reboot", "shutdown", "runlevel", "reboot"]
