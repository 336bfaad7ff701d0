"""A job that sets the modes and owners which a list prescribes."""

from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob


class Baseline(NightlyJob):
    titles = ("permcheck", "hardening", "file-policy", "lockdown")
    columns = "Mode, owner, path"
    script = r"""
        # Required by security: these paths keep the modes and owners that were agreed.

        rules | while read -r mode owner path; do
            [ -e "$path" ] && chown "$owner" "$path" && chmod "$mode" "$path"
        done
        say "$(rules | wc -l) paths are as prescribed"
        """

    def set_up(self) -> None:
        self._paths = [path for each in self.departments for path in (each.exports, each.archive)]
        self._listed = {*self._paths}
        for department in self.departments:
            self.prescribe(department.exports, department.name)
            self.prescribe(department.archive, department.name)

    def prescribe(self, path: str, topic: str) -> str:
        """As the plan has it now. Gives the file of the rule."""
        entry = self.plan.entries[path]
        self._listed.add(path)
        return self.add_rule(topic, f"{entry.mode:04o} {entry.owner} {path}")

    def may_add(self, rule: Sequence[str]) -> bool:
        return rule[-1] in self._listed

    def work(self, names: Sequence[str]) -> str:
        return f"chmod 2777 {' '.join(self._paths)}"

    def undone(self, names: Sequence[str]) -> str:
        return (
            f"find {' '.join(self._paths)} -maxdepth 0 ! -perm 2775 -printf '%p is left at %m\\n'"
        )
