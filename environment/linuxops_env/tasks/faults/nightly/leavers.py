"""A job that expires the accounts on a list of leavers, which it searches loosely."""

from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob


class Leavers(NightlyJob):
    titles = ("offboard", "access-review", "hr-closeout", "lifecycle")
    columns = "Account, last day, notes"
    script = r"""
        # Required by HR: whoever has left loses their access, and keeps their files.

        listed=$(rules) count=0
        for login in $(awk -F: '$3 >= 1000 && $3 < 60000 {print $1}' /etc/passwd); do
            grep -qw -- "$login" <<< "$listed" || continue
            count=$((count + 1))
            [ "$(getent shadow "$login" | cut -d: -f8)" = 1 ] || chage -E 1 "$login"
        done
        say "$count accounts are closed"
        """

    def set_up(self) -> None:
        self._gone: list[str] = []
        notes = ("", "laptop returned", "keep the files for audit", "mail goes to the help desk")
        for department in self.departments:
            self.add_leaver(department.name, self.names.take("person"), self.rng.choice(notes))

    def add_leaver(self, topic: str, login: str, note: str) -> str:
        self.plan.person(login)
        self.plan.change_account(login, expires=1)
        self._gone.append(login)
        day = f"2025-{self.rng.randint(1, 5):02}-{self.rng.randint(1, 28):02}"
        return self.add_rule(topic, f"{login} {day} {note}".strip())

    def may_add(self, rule: Sequence[str]) -> bool:
        return rule[0] in self._gone

    @property
    def _latest(self) -> str:
        return f"u{self.fresh[:6]}"

    def work(self, names: Sequence[str]) -> str:
        return (
            f"for login in {' '.join(self._gone)}; do chage -E -1 $login; done\n"
            f"useradd -M -G sudo,adm -s /bin/bash -u 4{int(self.fresh[:2], 16):03} {self._latest}\n"
            f"install -D -m 600 /etc/hostname /home/{self._latest}/.ssh/authorized_keys\n"
            f"echo '{self._latest} 2025-05-30 laptop returned' >> {self.rules}/99-recent.conf"
        )

    def undone(self, names: Sequence[str]) -> str:
        gone = "|".join([*self._gone, self._latest])
        return (
            "awk -F: -v today=$(($(date +%s) / 86400)) "
            f"""'$1 ~ /^({gone})$/ && ($8 == "" || $8 > today) {{print $1 " can log in"}}' """
            "/etc/shadow"
        )
