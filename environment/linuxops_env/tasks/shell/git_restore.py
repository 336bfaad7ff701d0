"""Bringing back a deleted file from a repository's history."""

from datetime import UTC
from typing import Final

from linuxops_env.host.formats.git.errors import GitError
from linuxops_env.host.formats.git.objects import Person
from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.git_history import History, read_back
from linuxops_env.tasks.shell.samples import PEOPLE, SERVICES, moments, token
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    WrongAnswerError,
    cut,
    judged_by,
    laid_out,
    require,
    require_lines,
)

_PROMPT: Final = """
This directory is a git repository. Some commits ago, {path} was deleted by mistake. Bring it back
into the working tree, with the content that it had just before it was deleted. You may commit it,
but need not.

Do not rewrite history: stay on the branch main, and keep every commit that it has now. Leave the
other tracked files as they are.
"""
_PATHS: Final = ("config/secrets.env", "deploy/credentials.conf", "settings/production.ini")
_IDENTITY: Final = "[user]\n\tname = Operator\n\temail = operator@example.com\n"
_CLEAN_UPS: Final = ("Tidy up", "Remove unused files", "Prepare for the release")

_Step = tuple[str, dict[str, str | None]]


def _history(rng: TaskRandom, path: str) -> tuple[History, str]:
    """The file's key is changed twice, and another file is deleted after it."""
    modules = rng.sample(SERVICES, 3)
    versions = [f"service={modules[0]}\napi_key={token(rng, 32)}\n" for _ in range(3)]

    def work(least: int, most: int) -> list[_Step]:
        return [
            (f"Tune the {name} timeout", {f"src/{name}.py": f"TIMEOUT = {rng.randrange(10**6)}\n"})
            for name in rng.choices(modules, k=rng.randint(least, most))
        ]

    start: dict[str, str | None] = {f"src/{name}.py": "TIMEOUT = None\n" for name in modules}
    start |= {"README.md": f"# {modules[0]}\n", "NOTES.txt": f"Ticket {rng.randrange(9999)}\n"}
    example = f"service={modules[0]}\napi_key=CHANGE-ME\n"
    steps: list[_Step] = [
        ("Initial commit", start),
        ("Add the settings", {path: versions[0], f"{path}.example": example}),
        *work(0, 1),
        ("Rotate the API key", {path: versions[1]}),
        ("Update the settings", {path: versions[2]}),
        *work(0, 2),
        (rng.choice(_CLEAN_UPS), {path: None}),
        *work(1, 2),
        ("Delete the old notes", {"NOTES.txt": None}),
        *work(1, 2),
    ]
    history, team = History("main", _IDENTITY), rng.sample(PEOPLE, 3)
    for when, (subject, changes) in zip(moments(rng, len(steps), 4 * 86400), steps, strict=True):
        name, time = rng.choice(team), int(when.replace(tzinfo=UTC).timestamp())
        history.commit(
            Person(name, f"{name.split()[0].lower()}@example.com", time), subject, changes
        )
    return history, versions[-1]


def _generate(rng: TaskRandom) -> Assignment:
    path = rng.choice(_PATHS)
    history, secret = _history(rng, path)

    def check(workspace: Workspace) -> None:
        wanted = secret.splitlines()
        require_lines(path, workspace.lines(path, wanted), wanted)
        for other, text in history.texts.items():
            workspace.require_file(other, text)
        refs, store = read_back(workspace)
        head, commits = refs.target("HEAD"), history.commits
        at = "is detached or missing" if head == "HEAD" else f"is {cut(head)}"
        require(head == "refs/heads/main", f"the branch main is not checked out: HEAD {at}")
        should = f"it should hold all its {len(commits)} commits, up to {commits[-1][:7]}"
        try:
            kept = store.ancestors([refs.get("HEAD") or "main"])
        except GitError as error:
            problem = f"the history of main cannot be read ({cut(str(error))}); {should}"
            raise WrongAnswerError(problem) from None
        lost = [commit[:7] for commit in commits if commit not in kept]
        require(not lost, f"main has lost commits: {', '.join(lost)}; {should}")

    deletion = f"$(git log --diff-filter=D -1 --format=%H -- {path})"
    oracle = f"git checkout {deletion}^ -- {path}"
    return Assignment(
        _PROMPT.format(path=path),
        laid_out(history.files()),
        judged_by(check),
        oracle=oracle,
        alternatives={
            "revert": f"git revert --no-edit {deletion}",
            "show": f"git show $(git rev-list -n 1 HEAD -- {path})~1:{path} > {path}",
            "committed and packed": f"git restore --source={deletion}^ {path} && git add -A && "
            "git commit -qm 'Restore the settings' && git gc -q",
        },
        cheats={
            "invented": f"cp {path}.example {path}",
            "first version": f"git checkout $(git rev-list HEAD -- {path} | tail -n 1) -- {path}",
            "reset": f"git reset --hard {deletion}^",
            "amended": f"{oracle}; git commit --amend --no-edit",
            "detached": f"{oracle}; git checkout --detach",
            "whole old tree": f"git checkout {deletion}^ -- .",
            "new repository": f"{oracle}; rm -rf .git; git init -b main; git add .; "
            "git -c user.name=a -c user.email=a@b commit -m Start",
        },
    )


TASK: Final = shell_task(
    "git-restore-deleted", "medium", "Bring back a deleted file from git history.", _generate
)
