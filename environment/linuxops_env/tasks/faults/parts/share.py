"""A directory in which a team edits each other's files."""

from collections.abc import Mapping

from linuxops_env.host.formats.acl import WRITE
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import (
    Guard,
    Part,
    RepairScope,
    guard,
    probe,
)
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.comparison import Start
from linuxops_env.tasks.survey.config import startup
from linuxops_env.tasks.survey.view import View


class Share(Part):
    symptom = "share_unwritable"
    goal = "the team can edit each other's files"
    complaints = (
        "In {path}, files made by {author} cannot be edited by {editor}. Both work in {team}.",
        "The {team} team shares {path}, "
        "but what is written by {author} cannot be changed by {editor}.",
        "Work saved in {path} by {author} gives 'Permission denied' when opened for "
        "editing by {editor}.",
    )
    rules = (
        "That goes for the present files and for new ones. People outside the team must stay out.",
        "New files must work too, not only today's, "
        "and the directory stays closed to everyone else.",
    )

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        super().__init__(plan, names, layout)
        team = self.team = plan.group(names.take("team"))
        self.author, self.editor = (plan.person(names.take("person"), team) for _ in range(2))
        self.outsider = plan.person(names.take("person"))
        self.path = f"{self.rng.choice(('/srv', '/data', '/var/local'))}/teams/{team}"
        self.title, self.short = f"the shared folder of {team}", team
        self.data_directory = plan.directory(self.path, 0o2770, f"root:{team}", "data")
        titles = self.rng.sample(("plan", "budget", "minutes", "roadmap", "contacts", "todo"), 4)
        self.documents = [
            plan.file(
                f"{self.path}/{title}.md",
                f"# {title}\n{names.token()}\n",
                0o664,
                f"{self.author}:{team}",
                "data",
            )
            for title in titles
        ]
        self.profile = plan.file(
            f"/etc/profile.d/{names.company}-umask.sh",
            '# For people, not for root.\nif [ "$(id -u)" -ge 1000 ]; then umask 002; fi\n',
        )
        self.test, self.watched = self._try(self.author, self.editor), self.documents

    def _try(self, author: str, editor: str, folder: str = "") -> str:
        new = f"{self.path}/{folder}new-{self.fresh}"
        made = f"mkdir {self.path}/{folder}; " * bool(folder)
        return (
            f"runuser -l {author} -c '{made}echo one > {new}'\n"
            f"runuser -l {editor} -c 'for f in {new} {' '.join(self.documents)}; do "
            f"""test -r $f -a -w $f || echo "{editor} cannot edit $f"; done' | head -n 1\n"""
            f"rm -f {new}"
        )

    def survey(self) -> Mapping[str, str]:
        return {
            "SHARE": self.path,
            "AUTHOR": self.author,
            "EDITOR_": self.editor,
            "TEAM": self.team,
        }

    @need(touches="mode", but="acl-mask sandboxed")
    def writes_documents(self) -> needs.Writes:
        return needs.Writes(self.documents, self.editor)

    @need(touches="mode", but="followed-link")
    def shares_documents(self) -> needs.Shares:
        return needs.Shares(self.path, f"chmod g+rw {self.path}/*")

    @need()
    def is_in_team(self) -> needs.InGroup:
        return needs.InGroup(self.editor, self.team)

    def lapse(self, view: View, now: float) -> str | None:
        for path in self.documents:
            if shut_out := {self.author, self.editor} - view.who_may(path, WRITE):
                return f"{min(shut_out)} cannot edit {path}"
        return None

    def problem_later(self, host: Host, start: Start) -> str | None:
        in_a_new_folder = self._try(self.editor, self.author, f"{self.fresh}/")
        return self.problem(host) or probe(host, in_a_new_folder).strip() or None

    def scope(self) -> RepairScope:
        return RepairScope([self.profile, startup.UMASK])

    def guards(self) -> list[Guard]:
        team = f"for user in {self.author} {self.editor}; do"
        return [
            guard(
                "umasks are as they were",
                f"{team} case $(runuser -l $user -c umask) in\n"
                "*[0145]) echo new files of $user are open to all;; esac; done\n"
                f"for user in {self.outsider} root; do case $user:$(runuser -l $user -c umask) in\n"
                f"*:0022|{self.outsider}:0002) ;; *) echo $user has a new umask;; esac\n"
                "done",
            )
        ]
