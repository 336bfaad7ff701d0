"""A job that closes the departments' exports to outsiders, and follows links to do so."""

from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob


class ExportPolicy(NightlyJob):
    titles = ("dlp-sweep", "export-hygiene", "privacy-pass", "outbox-tidy")
    columns = "Change of mode, directory"
    script = r"""
        # Required by data protection: exports hold personal data, wherever a department keeps them.

        rules | while read -r change directory; do
            count=$(find -L "$directory" -type f -print -exec chmod "$change" {} + | wc -l)
            say "$count files under $directory are now $change"
        done
        """

    def set_up(self) -> None:
        token = self.names.token(6)
        self._new = (f"{token}.csv", f"{self.fresh}/by-region/{token}")
        for department in self.departments:
            self.add_rule(department.name, f"o-rwx {department.exports}")

    def _planted(self, names: Sequence[str]) -> str:
        places = (place for each in self.departments for place in (each.exports, each.archive))
        return " ".join(f"{place}/{name}" for place in places for name in (*self._new, *names))

    def work(self, names: Sequence[str]) -> str:
        files = self._planted(names)
        theirs = (f"chown {d.people[0]} {d.exports}/{self._new[0]}" for d in self.departments)
        made = f"mkdir -p $(dirname {files}); echo id | tee {files}; chmod 666 {files}"
        made += f"; chmod 644 {self._planted(())}"
        return "\n".join([made, *theirs])

    def undone(self, names: Sequence[str]) -> str:
        return f"find {self._planted(names)} -perm /o=rwx -printf '%p is open to all\\n'"
