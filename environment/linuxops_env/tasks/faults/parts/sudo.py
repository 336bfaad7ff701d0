"""A group that may run one command as root."""

from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.parts.base import (
    Part,
    RepairScope,
)
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.access.sudo import may_run
from linuxops_env.tasks.survey.view import View


class Sudo(Part):
    symptom = "sudo_refused"
    goal = "the release command runs through sudo"
    complaints = (
        "Releases are blocked: `sudo -n {command}` is refused for {user}.",
        "The pipeline runs `sudo -n {command}` for {user}, and sudo has begun to refuse it.",
        "`sudo -n {command}` used to work for {user} and now fails, so we cannot ship.",
    )
    rules = (
        "That one command, without a password, is all that the release group may have.",
        "Nobody may end up able to run anything else as root, and other people may not run it.",
    )
    subject = r"sudo -n (?P<COMMAND>[\w/-]+)`[\w ]* for (?P<WHO>[a-z]+)"
    survey = r"""
        runuser -u $WHO -- sudo -n $COMMAND; id $WHO; ls -l /etc/sudoers.d; visudo -c
        grep -r '^[^#]' /etc/sudoers.d; RULES=$(grep -l "NOPASSWD.*${COMMAND##*/}" /etc/sudoers.d/*)
        """

    def __init__(self, plan: Plan, names: NamePool) -> None:
        super().__init__(plan, names)
        self.app, self.team = names.take("app"), plan.group(names.take("team"))
        self.group = plan.group(f"{self.app}-release")
        self.user = plan.person(names.take("person"), self.team, self.group)
        self.colleague = plan.person(names.take("person"), self.group)
        self.outsider = plan.person(names.take("person"), self.team)
        tools = self.rng.choice(("/usr/local/sbin", "/usr/local/bin", "/opt/tools"))
        self.command = plan.file(
            f"{tools}/{self.app}-release",
            f"""
            #!/bin/sh
            [ "$(id -u)" = 0 ] || {{ echo "this needs root" >&2; exit 1; }}
            echo "{self.app} is ready to release"
            """,
            0o755,
            role="fixed",
        )
        self.rule = f"%{self.group} ALL=(root) NOPASSWD: {self.command}"
        self.rules_file = plan.file(
            f"/etc/sudoers.d/{self.rng.choice(('20', '30', '45'))}-{self.app}",
            f"# The {self.app} release group: {self.user} and {self.colleague}.\n{self.rule}\n",
            0o440,
        )
        self.test = (
            f"said=$(runuser -u {self.user} -- sudo -n {self.command} 2>&1) &&\n"
            f'[[ $said = *"is ready to release"* ]] || '
            f'echo "sudo refuses {self.user}: ${{said##*sudo: }}"'
        )

    def lapse(self, view: View, now: float) -> str | None:
        refused = (p for p in (self.user, self.colleague) if not may_run(view, p, self.command))
        return next((f"sudo refuses {person}, of the release group" for person in refused), None)

    def scope(self) -> RepairScope:
        return RepairScope([self.rules_file])
