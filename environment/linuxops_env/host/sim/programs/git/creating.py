"""git init, and clone and remote for repositories on this host."""

import posixpath
import re
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal, hint, usage
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, TAGS, is_valid_name
from linuxops_env.host.formats.git.template import new_repository_files
from linuxops_env.host.sim.programs.git.branches import track
from linuxops_env.host.sim.programs.git.invocation import Invocation
from linuxops_env.host.sim.programs.git.repository import Repository, is_git_directory
from linuxops_env.host.sim.programs.git.transfer import open_local
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_FOLDERS: Final = "branches hooks info objects/info objects/pack refs/heads refs/tags"
_NAMING: Final = """Using 'master' as the name for the initial branch. This default branch name
is subject to change. To configure the initial branch name to use in all
of your new repositories, which will suppress this warning, call:

\tgit config --global init.defaultBranch <name>

Names commonly chosen instead of 'master' are 'main', 'trunk' and
'development'. The just-created branch can be renamed via this command:

\tgit branch -m <name>"""


def _create(run: Invocation, place: str, branch: str, bare: bool) -> Repository:
    try:
        run.files.makedirs(place)
    except OSError as error:
        raise fatal(f"cannot mkdir {place}: {error.strerror}") from None
    top = run.files.realpath(place)
    git_dir = top if bare else posixpath.join(top, ".git")
    try:
        for folder in _FOLDERS.split():
            run.files.makedirs(f"{git_dir}/{folder}")
    except OSError as error:
        raise GitError(f"{git_dir}: {error.strerror}") from None
    for name, text in new_repository_files(branch, bare=bare).items():
        if not run.files.find(f"{git_dir}/{name}"):
            run.files.write(f"{git_dir}/{name}", text)
    return Repository(run, git_dir, None if bare else top)


def init(run: Invocation, args: list[str]) -> None:
    given = run.parse("q|quiet bare b|initial-branch=", args)
    if len(given.words) > 1:
        raise usage("init [-q | --quiet] [--bare] [-b <branch-name>] [<directory>]")
    if "GIT_DIR" in run.process.env:
        raise NotModelledError("init with GIT_DIR")
    place, branch = [*given.words, "."][0], given.get("b") or run.config.get("init.defaultbranch")
    if branch and not is_valid_name(branch):
        raise fatal(f"invalid initial branch name: '{branch}'")
    existed = is_git_directory(run.files, place if "bare" in given else f"{place}/.git")
    repo = _create(run, place, branch or "master", "bare" in given)
    if "q" not in given:
        if not (branch or existed):
            run.process.eprint(hint(_NAMING))
        how = "Reinitialized existing" if existed else "Initialized empty"
        run.process.print(f"{how} Git repository in {repo.git_dir}/")


def _add_remote(repo: Repository, name: str, url: str) -> None:
    repo.set_config(f"remote.{name}.url", url)
    if repo.top:
        repo.set_config(f"remote.{name}.fetch", f"+{HEADS}*:{REMOTES}{name}/*")


def clone(run: Invocation, args: list[str]) -> None:
    given, files = run.parse("q|quiet bare b|branch= n|no-checkout no-hardlinks", args), run.files
    if len(given.words) not in (1, 2):
        raise usage("clone [<options>] [--] <repo> [<dir>]")
    source, bare, url = (
        open_local(run, given.words[0]),
        "bare" in given,
        files.absolute(given.words[0]),
    )
    if source is None:
        raise fatal(f"repository '{given.words[0]}' does not exist")
    name = posixpath.basename(source.git_dir.removesuffix("/.git")).removesuffix(".git")
    place, branch = [*given.words, name + ".git" * bare][1], given.get("b") or source.branch
    if files.find(place) and (not files.is_dir(place) or files.listdir(place)):
        raise fatal(f"destination path '{place}' already exists and is not an empty directory.")
    head = source.refs.get(f"{HEADS}{branch}")
    if branch is None or (head is None and "b" in given):
        raise NotModelledError("cloning anything but a branch")
    said = f"Cloning into {'bare repository ' * bare}'{place}'...\n"
    run.process.write(said * ("q" not in given), 2)
    repo = _create(run, place, branch, bare)
    for oid in source.store.ids():
        repo.put(*source.store.read(oid))
    _add_remote(repo, "origin", url)
    for ref, oid in (source.refs.all(HEADS) | source.refs.all(TAGS)).items():
        repo.refs.packed[ref if bare else re.sub(f"^{HEADS}", f"{REMOTES}origin/", ref)] = oid
    repo.write_packed_refs()
    if not bare:
        track(repo, branch, f"{REMOTES}origin/{branch}")
    if head is None:
        run.process.eprint("warning: You appear to have cloned an empty repository.")
    elif not bare:
        repo.replace_file(
            repo.path(f"{REMOTES}origin/HEAD"), f"ref: {REMOTES}origin/{source.branch}\n"
        )
        repo.set_ref("HEAD", head, f"clone: from {url}")
        if "n" not in given:
            WorkTree(repo).force(repo.store.files(head))
    run.process.write("done.\n" * ("q" not in given), 2)


def remote(repo: Repository, args: list[str]) -> None:
    given = repo.parse("v|verbose", args)
    urls = {
        setting.key[7:-4]: setting.value
        for setting in repo.config.settings
        if re.fullmatch(r"remote\..+\.url", setting.key)
    }
    match given.words:
        case []:
            for name, url in sorted(urls.items()):
                both = f"{name}\t{url} (fetch)\n{name}\t{url} (push)"
                repo.process.print(both if "v" in given else name)
        case ["add", name, url]:
            if name in urls:
                raise GitError(f"error: remote {name} already exists.", 3)
            _add_remote(repo, name, url)
        case ["get-url" | "set-url" | "remove" | "rm" as action, name, *_] if name not in urls:
            raise GitError(f"error: No such remote{':' * (action[0] == 'r')} '{name}'", 2)
        case ["get-url", name]:
            repo.process.print(urls[name] or "")
        case ["set-url", name, url]:
            repo.set_config(f"remote.{name}.url", url)
        case ["remove" | "rm", name]:
            for ref in repo.refs.all(HEADS):
                if repo.config.get(f"branch.{ref.removeprefix(HEADS)}.remote") == name:
                    track(repo, ref.removeprefix(HEADS), None)
            for ref in repo.refs.all(f"{REMOTES}{name}/"):
                repo.delete_ref(ref)
            repo.set_config(f"remote.{name}.url", None)
            repo.set_config(f"remote.{name}.fetch", None)
        case _:
            raise NotModelledError(f"remote {given.words[0]}")
