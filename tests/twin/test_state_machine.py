"""Random operations, as several users, must have the same results on both back ends."""

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from linuxops_env.host.backends import Platform

# The kernel's fs.protected_* settings are the host's, so the tree has no sticky directory that
# anyone may write, and only root makes hard links. Restarts have no limit, since a simulated step
# takes a second and a real one does not.
START = r"""
useradd -m ann; useradd -m bob; groupadd team; usermod -aG team ann
mkdir -p /srv/w/a/d /srv/w/b; cd /srv/w; echo one > f; echo two > a/f; ln -s a/f link
chown -R ann:team a; chmod 2775 a; chmod 1775 b; chgrp team b; chmod 777 .
cd /etc/systemd/system
unit() {
    printf '[Unit]\nStartLimitIntervalSec=0\n%b\n[Service]\n%b\n' "$2" "$3" > $1.service
    printf '[Install]\nWantedBy=multi-user.target\n' >> $1.service
}
unit db '' 'Type=exec\nUser=bob\nExecStart=/bin/sleep 1d'
unit app 'Requires=db.service\nAfter=db.service' 'Type=exec\nExecStart=/bin/sleep 1d'
unit job 'Wants=app.service\nAfter=app.service' \
    'Type=oneshot\nUser=ann\nExecStart=/bin/cat /srv/w/a/f'
systemctl daemon-reload
"""
SURVEY = r"""
find /srv/w ! -type d -printf '%p %y %m %U %G %n %s %l\n' -o -printf '%p %m %U %G\n' | sort
grep -E '^(ann|bob|cyd|team|crew):' /etc/passwd /etc/group
systemctl show -p Id,ActiveState,SubState,Result db app job | sort; systemctl is-enabled db app job
"""

users = st.sampled_from(["root", "root", "ann", "ann", "bob", "nobody"])
accounts = st.sampled_from(["ann", "bob", "cyd"])
groups = st.sampled_from(["team", "crew", "ann"])
paths = st.sampled_from(
    [
        "f",
        "g",
        "a",
        "b",
        "a/f",
        "a/d",
        "a/d/g",
        "b/f",
        "b/d",
        "link",
        "link/",
        "a/",
        "a/../g",
        "f/x",
    ]
)
modes = st.sampled_from(
    ["000", "444", "600", "644", "700", "711", "755", "777", "2770", "4755", "6711", "1770"]
) | st.sampled_from(["g+s", "u-w", "go=", "a+X", "g=u", "u+s,o-r", "+x", "00755"])
owners = st.sampled_from(["root", "ann", "bob:", "ann:team", ":team", ":bob", "4242:4242", "cyd"])


def words(*parts):
    return st.tuples(*(st.sampled_from(p.split("|")) if isinstance(p, str) else p for p in parts))


class BothBackEnds(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.hosts = [Platform(backend).open() for backend in ("sim", "real")]
        self.agree(START)

    def agree(self, script, user="root"):
        argv = ["runuser", "-u", user, "--", "bash", "-c", script]
        for host in self.hosts:
            host.start_in("/" if script is START else "/srv/w")
        sim, real = (host.run(argv[4:] if user == "root" else argv) for host in self.hosts)
        assert sim == real, f"{user}: {script}\n{sim}\n{real}"

    def teardown(self):
        try:
            self.agree(SURVEY)
        finally:
            for host in self.hosts:
                host.close()

    @rule(
        user=users,
        line=words("touch|mkdir|mkdir -p|rmdir|rm -f|truncate -s 2|tee -a <<<x", paths)
        | words("cp|cp -p|cp -T|mv -f|mv -fT|ln -s|ln -sfn|install -m 640", paths, paths),
    )
    def change_files(self, user, line):
        self.agree(" ".join(line), user)

    @rule(source=paths, copy=paths)
    def hard_link(self, source, copy):
        self.agree(f"ln {source} {copy}")

    @rule(user=users, line=words("chmod", modes, paths) | words("chown|chown -h", owners, paths))
    def change_access(self, user, line):
        self.agree(" ".join(line), user)

    @rule(
        user=users, line=words("cat|ls|readlink -e|test -r|test -w|test -x|stat -c %A%U%G", paths)
    )
    def look(self, user, line):
        self.agree(" ".join(line), user)

    @rule(
        line=words("useradd|useradd -m -G team|id|usermod -L|usermod -s /bin/false", accounts)
        | words("userdel|userdel -r", "cyd")
        | words("groupadd|groupdel|getent group", groups)
        | words("usermod -aG|usermod -G", groups, accounts)
        | words("gpasswd -a|gpasswd -d", accounts, groups)
    )
    def change_accounts(self, line):
        self.agree(" ".join(line))

    @rule(
        line=words(
            "systemctl",
            "start|stop|restart|try-restart|reload|enable|disable|enable --now|disable --now"
            "|mask|unmask|reset-failed|is-active|is-enabled|is-failed",
            "db|app|job|nosuch",
        )
    )
    def change_units(self, line):
        # Stopping a unit does not wait for those that it takes along.
        self.agree(
            f"{' '.join(line)}; echo $?; while systemctl -q list-jobs | grep -q ice; do :; done"
        )


@pytest.mark.parametrize("examples", [3, pytest.param(40, marks=pytest.mark.slow)])
def test_both_back_ends_agree(examples):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=60,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(BothBackEnds, settings=chosen)
