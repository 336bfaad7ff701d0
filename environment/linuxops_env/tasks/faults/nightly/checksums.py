"""A job that pauses the report timers while it takes checksums."""

import hashlib
from collections.abc import Sequence

from linuxops_env.tasks.faults.nightly.job import NightlyJob
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.survey.comparison import Comparison


class Checksums(NightlyJob):
    titles = ("integrity", "seal", "manifests", "audit-prep")
    columns = "Directory"
    script = r"""
        # The auditors need each night's checksums of these directories.

        set -e
        # The reports can wait, and would slow this down.
        paused=$(systemctl list-units --plain --no-legend --state=active '*-summary.timer' |
            cut -d' ' -f1)
        [ -z "$paused" ] || systemctl stop $paused
        say "taking checksums"
        for directory in $(rules); do
            cd "$directory"
            find . -type f | sort | xargs -r sha256sum > "$STATE/$(pwd | tr / _).sums"
        done
        [ -z "$paused" ] || systemctl start $paused
        say "finished"
        """

    def set_up(self) -> None:
        self.plan.directory(self.state, 0o700, role="scratch")
        self._directories = []
        for department in self.departments:
            for directory in department.exports, department.archive:
                self.add_rule(department.name, directory)
                self._directories.append(directory)

    def outputs(self, at_fault: Sequence[Part]) -> list[str]:
        return [f"{self.state}/*.sums"]

    def is_spoiled(self, comparison: Comparison, path: str) -> bool:
        if not path.startswith(self.state) or not path.endswith(".sums"):
            return False
        was, now = ({*view.text(path).split("\n")} for view in comparison.views[1:])
        return not was <= now

    def work(self, names: Sequence[str]) -> str:
        files = " ".join(f"{self.fresh}-sums/{name}" for name in names)
        return "\n".join(
            f"cd {each} && mkdir {self.fresh}-sums && echo {self.fresh} | tee {files}"
            for each in self._directories
        )

    def undone(self, names: Sequence[str]) -> str:
        digest = hashlib.sha256(f"{self.fresh}\n".encode()).hexdigest()
        return "\n".join(
            f"[ 0$(grep -sc {digest} {self.state}/{directory.replace('/', '_')}.sums) -ge "
            f"{len(names)} ] || echo a new file in {directory} has no checksum"
            for directory in self._directories
        )
