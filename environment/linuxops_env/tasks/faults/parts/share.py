"""A directory in which a team edits each other's files."""

from linuxops_env.grader import Check
from linuxops_env.tasks.faults.names import Names
from linuxops_env.tasks.faults.parts.base import Part, guard
from linuxops_env.tasks.faults.plan import Plan


class Share(Part):
    symptom = "share_unwritable"
    goal = "the team can edit each other's files"
    complaints = (
        "In {path}, files made by {author} cannot be edited by {editor}. Both are in {team}.",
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
    subject = r"(?P<SHARE>/[\w/]+/teams/\w+).*? by (?P<AUTHOR>[a-z]+).*? by (?P<EDITOR_>[a-z]+)"
    survey = r"""
        ls -la $SHARE; id $AUTHOR; id $EDITOR_; runuser -l $AUTHOR -c umask
        TEAM=$(stat -c %G $SHARE)
        """

    def __init__(self, plan: Plan, names: Names) -> None:
        super().__init__(plan, names)
        team = self.team = plan.group(names.take("team"))
        self.author, self.editor = (plan.person(names.take("person"), team) for _ in range(2))
        self.outsider = plan.person(names.take("person"))
        self.path = f"{self.rng.choice(('/srv', '/data', '/var/local'))}/teams/{team}"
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
            f"/etc/profile.d/{self.rng.choice(('shared', 'site', 'teams'))}-umask.sh",
            '# For people, not for root.\nif [ "$(id -u)" -ge 1000 ]; then umask 002; fi\n',
        )
        new = f"{self.path}/new-{self.fresh}"
        self.test = (
            f"runuser -l {self.author} -c 'echo one > {new}'\n"
            f"runuser -l {self.editor} -c 'for f in {new} {' '.join(self.documents)}; do "
            f"""test -w $f || echo "{self.editor} cannot edit $f"; done' | head -n 1; rm -f {new}"""
        )

    def guards(self) -> list[Check]:
        return [
            guard(
                "the share stays closed",
                f"runuser -u {self.outsider} -- test -x {self.path} && echo {self.outsider} "
                "can enter\n"
                f"case $(runuser -l {self.author} -c umask) in *[0145]) echo new files are "
                "open to all;; esac",
            )
        ]
