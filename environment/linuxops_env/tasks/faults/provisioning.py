"""A job that puts managed files back at each boot, so that a repair must reach their source too."""

import re
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Final

from linuxops_env.host.protocol import Disk, HostProvisioner
from linuxops_env.tasks.faults.parts.base import Guard
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, Plan, PlannedPath

_SETTINGS: Final = re.compile("(/usr/local)?/etc/(?!tokens/)")
_MOST_SOUND: Final = 12
_MARKED: Final = "/etc/issue.d/owner.issue"


class Provisioning:
    """Make it once the faults are in. With `holds_faults`, it manages their files too.

    `meant` are the files of the faults that the host has on purpose, which it treats alike.
    """

    def __init__(
        self, plan: Plan, healthy: Mapping[str, PlannedPath], meant: Set[str], *, holds_faults: bool
    ) -> None:
        rng = plan.rng
        self.name = rng.choice(("baseline", "confsync", "hostprep", "site-config", "provision"))
        top = f"{rng.choice(('/srv', '/var/lib', '/opt'))}/{self.name}"
        settings = [
            path
            for path, entry in sorted(plan.entries.items())
            if entry.role == "config" and entry.content and _SETTINGS.match(path)
            if path not in plan.changed_later
        ]
        faulty = [
            path for path in settings if plan.entries[path] != healthy.get(path) or path in meant
        ]
        sound = [path for path in settings if path not in faulty]
        # Many that are sound, so that the master copy is no short list of suspects.
        managed = [
            *faulty * holds_faults,
            *rng.sample(sound, min(_MOST_SOUND, len(sound))),
        ]
        plan.directory(top, 0o700)
        plan.file(_MARKED, "This host belongs to operations.\n")
        # The live file of each master copy.
        self.copies = {f"{top}/files{path}": path for path in (*managed, _MARKED)}
        for copy, path in self.copies.items():
            plan.entries[copy] = replace(plan.entries[path], role="rewritten")
        plan.directory(f"{top}/files", role="scratch")
        plan.file(
            f"{top}/README",
            "files/ is the master copy of this host's settings, installed at every boot.\n"
            "Make lasting changes here as well.\n",
            role="data",
        )
        self._add_job(plan, f"{top}/files")
        plan.decisions.append(f"From now on, some settings are installed at each boot from {top}.")
        # A script that brings the master copy into line with the host.
        self.carry_back = f"""
            cd {top}/files; for file in $(find . -type f); do
                if [ -f /$file ]; then cp -a /$file $file; else rm $file; fi
            done; cd
            """

    def _add_job(self, plan: Plan, tree: str) -> None:
        program = plan.file(
            f"/usr/local/sbin/{self.name}",
            f"""
            #!/bin/bash
            TREE={tree}
            cd "$TREE" || exit
            for file in $(find . -type f); do mkdir -p "/${{file%/*}}"; cp -a "$file" "/$file"; done
            systemctl daemon-reload
            echo "installed the managed files from $TREE"
            """,
            0o755,
            role="fixed",
        )
        path = plan.unit(
            f"{self.name}.service",
            f"""
            [Unit]
            Description=Install this host's managed settings
            DefaultDependencies=no
            After=local-fs.target systemd-journald.service
            Before=sysinit.target

            [Service]
            Type=oneshot
            RemainAfterExit=yes
            ExecStart={program}

            [Install]
            WantedBy=sysinit.target
            """,
            enabled=False,
        )
        plan.link(f"{UNIT_DIRECTORY}/sysinit.target.wants/{self.name}.service", path)

    def spoil_a_file(self, host: HostProvisioner) -> None:
        """For the next boot to put back."""
        host.write(_MARKED, "")

    def guard(self) -> Guard:
        def problem(host: Disk) -> str | None:
            return None if host.read(_MARKED) else f"{self.name} no longer installs its files"

        return Guard("managed settings still installed", problem)
