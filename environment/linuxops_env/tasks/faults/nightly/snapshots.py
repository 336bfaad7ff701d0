"""A job that keeps private snapshots, as copies or as hard links."""

from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.survey.comparison import Comparison


class Snapshots(NightlyJob):
    titles = ("lastnight", "undo-points", "safekeep", "rollback-set")
    columns = "Method (full or fast), directory"
    script = r"""
        # The help desk restores last night's version of a file from these snapshots.

        rules | while read -r method directory; do
            case $method in
                fast) options=-al ;;
                *) options=-a ;;
            esac
            snapshot=$STORE/$(echo "$directory" | tr / _)
            rm -rf "$snapshot"
            cp $options "$directory" "$snapshot" && chmod -R go-rwx "$snapshot"
        done
        say "$(ls "$STORE" | wc -l) snapshots, $(du -sk "$STORE" | cut -f1) kB"
        """

    def set_up(self) -> None:
        self._store = self.plan.directory(f"/var/backups/{self.name}", 0o700, role="scratch")
        self.plan.edit(self.program, "\nrules()", f"\nSTORE={self._store}\nrules()")
        self._rules_by_directory: dict[str, str] = {}
        for name, people, _, _ in self.departments:
            # Private already, so that links to them do no harm.
            scans, owner = f"/srv/scans/{name}", f"{people[0]}:{name}"
            self.plan.directory(scans, 0o700, owner, "data")
            self.plan.file(f"{scans}/contract.txt", f"{self.names.token()}\n", 0o600, owner, "data")
            self._rules_by_directory[scans] = self.add_rule(name, f"fast {scans}")
        for directory in filter(None, (part.data_directory for part in self.parts)):
            self._rules_by_directory[directory] = self.add_rule("services", f"full {directory}")

    def link(self, part: Part, patch: str) -> Remedies:
        """The snapshot then shares the part's inodes, so closing it closes the part's files."""
        directory = part.data_directory
        rules = self._rules_by_directory[directory]
        self.plan.edit(rules, f"full {directory}\n", f"fast {directory}\n")
        undo = f"sed -i 's|^fast {directory}$|full {directory}|' {rules}"
        others = {"close only the top": f"sed -i 's/chmod -R go-rwx/chmod go-rwx/' {self.program}"}
        too_much = {"no snapshot of it": f"sed -i '\\| {directory}$|d' {rules}"}
        return self.remedies(part, patch, undo, others, too_much)

    @property
    def workplaces(self) -> list[str]:
        return [self._store]

    def _snapshot(self, directory: str) -> str:
        return f"{self._store}/{directory.replace('/', '_')}"

    def outputs(self, at_fault: Sequence[Part]) -> list[str]:
        # A repair may have to drop the snapshot that shares the part's files.
        spared = self._rules_by_directory.keys() - {part.data_directory for part in at_fault}
        return [f"{self._snapshot(directory)}/*" for directory in sorted(spared)]

    def is_spoiled(self, comparison: Comparison, path: str) -> bool:
        kept = comparison.now.read(path) or b""
        return kept != comparison.broken.read(path) and any(
            kept not in (view.read(directory + path.removeprefix(top)) for view in comparison.views)
            for directory in self._rules_by_directory
            if path.startswith(f"{(top := self._snapshot(directory))}/")
        )

    def work(self, names: Sequence[str]) -> str:
        folders = [f"{directory}/{self.fresh}-new" for directory in self._rules_by_directory]
        files = " ".join(f"{folder}/{name}" for folder in folders for name in names)
        return f"umask 077; mkdir {' '.join(folders)}; echo {self.fresh} | tee {files}"

    def undone(self, names: Sequence[str]) -> str:
        """`find` follows no link, so one to the live directory is no snapshot."""
        return "\n".join(
            f"[ $(find {self._snapshot(directory)} -path '*/{self.fresh}-new/*' -type f -size +16c "
            f"2>/dev/null | wc -l) -ge {len(names)} ] || "
            f"echo a new file in {directory} is in no snapshot"
            for directory in self._rules_by_directory
        )
