"""A job that sets groups' members from a list of staff that another system delivers."""

import shlex
from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob


class Roster(NightlyJob):
    titles = ("dirsync", "people-feed", "org-import", "entitlements")
    columns = "Group, then its cost centres; @account admits one more person"
    script = r"""
        # Required by HR, whose system replaces staff.csv each evening: access follows one's post.

        rules | while read -r group centres; do
            members=$(for centre in $centres; do
                case $centre in
                    @*) echo "${centre#@}" ;;
                    *) awk -F, -v centre="$centre" '$2 == centre {print $1}' "$STATE/staff.csv" ;;
                esac
            done | sort -u | paste -sd,)
            now=$(getent group "$group" | cut -d: -f4 | tr , '\n' | sort | paste -sd,)
            [ "$now" = "$members" ] || gpasswd -M "$members" "$group"
        done
        say "compared $(rules | wc -l) groups"
        """

    def set_up(self) -> None:
        self.plan.directory(self.state, 0o700)
        self.export = self.plan.file(f"{self.state}/staff.csv", "account,cost_centre\n", 0o600)
        self._centre_of: dict[str, str] = {}
        self._centres = self.rng.sample(range(100, 1000), 20)
        for department in self.departments:
            self.govern(department.name, self.employ(*department.people), department.name)

    def employ(self, *people: str) -> str:
        """In a new cost centre, which it gives."""
        centre = f"CC{self._centres.pop()}"
        rows = "".join(f"{person},{centre}\n" for person in people)
        head, *earlier = self.plan.text(self.export).splitlines(keepends=True)
        listed = sorted([*earlier, *rows.splitlines(keepends=True)])
        self.plan.change(self.export, content="".join([head, *listed]), days=0.2)
        return centre

    def govern(self, group: str, centre: str, topic: str) -> str:
        self._centre_of[group] = centre
        return self.add_rule(topic, f"{group} {centre}")

    def may_add(self, rule: Sequence[str]) -> bool:
        return rule[0] in self._centre_of

    @property
    def _stranger(self) -> str:
        return f"s{self.fresh[:6]}"

    def work(self, names: Sequence[str]) -> str:
        """One of Debian's idle accounts stands in for a newcomer."""
        newcomer = "".join(f"news,{centre}\n" for centre in self._centre_of.values())
        return (
            f"printf %s {shlex.quote(self.plan.text(self.export) + newcomer)} > {self.export}\n"
            f"useradd -m -s /bin/bash -u 4{int(self.fresh[2:4], 16) + 300} {self._stranger}\n"
            f"for group in {' '.join(self._centre_of)}; do gpasswd -a {self._stranger} $group; done"
        )

    def undone(self, names: Sequence[str]) -> str:
        return f"""
            for group in {" ".join(self._centre_of)}; do
                members=,$(getent group $group | cut -d: -f4),
                case $members in
                    *,{self._stranger},*) echo a stranger stays in the group $group ;;
                    *,news,*) ;;
                    *) echo a newcomer is not in the group $group ;;
                esac
            done
            """
