"""git fetch, pull and push, between repositories on this host."""

import posixpath
import re
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal, hint
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, TAGS, is_valid_name, short_name
from linuxops_env.host.sim.programs.git.branches import track
from linuxops_env.host.sim.programs.git.invocation import Invocation
from linuxops_env.host.sim.programs.git.merge import merge
from linuxops_env.host.sim.programs.git.repository import (
    Repository,
    is_git_directory,
    require_trusted,
)
from linuxops_env.host.sim.programs.git.revisions import find

_SUMMARY_WIDTH: Final = 17
_DIVERGENT: Final = """You have divergent branches and need to specify how to reconcile them.
You can do so by running one of the following commands sometime before
your next pull:

  git config pull.rebase false  # merge
  git config pull.rebase true   # rebase
  git config pull.ff only       # fast-forward only

You can replace "git config" with "git config --global" to set a default
preference for all repositories. You can also pass --rebase, --no-rebase,
or --ff-only on the command line to override the configured default per
invocation."""


def open_local(run: Invocation, url: str, start: str = "") -> Repository | None:
    if re.match(r"[^/]*:", url):
        raise NotModelledError("a remote that is not a path on this host")
    for place in (posixpath.join(start, url + end) for end in ("/.git", "", ".git")):
        if is_git_directory(run.files, place):
            git_dir = run.files.realpath(place)
            require_trusted(run, git_dir)
            top = posixpath.dirname(git_dir) if git_dir.endswith("/.git") else None
            found = Repository(Invocation(run.process, ()), git_dir, top)
            found.require_modelled()
            return found
    return None


def copy_objects(source: Repository, target: Repository, tip: str) -> None:
    pending, seen = [tip], set()
    while pending:
        if (oid := pending.pop()) not in seen and not target.store.ids(oid):
            seen.add(oid)
            target.put(*source.store.read(oid))
            pending += source.store.links(oid)


class _Remote(NamedTuple):
    name: str
    url: str
    repo: Repository


def _remote(repo: Repository, words: list[str]) -> _Remote:
    name = words[0] if words else repo.config.get(f"branch.{repo.branch}.remote") or "origin"
    url = repo.config.get(f"remote.{name}.url")
    found = open_local(repo, url or name, repo.top or repo.git_dir)
    if (url is None and (found or not words)) or (
        url and not repo.config.get(f"remote.{name}.fetch")
    ):
        raise NotModelledError("an exchange with anything but a remote whose branches are tracked")
    if found is None or url is None:
        raise fatal(
            f"'{url or name}' does not appear to be a git repository\n"
            "fatal: Could not read from remote repository.\n\n"
            "Please make sure you have the correct access rights\nand the repository exists."
        )
    return _Remote(name, url, found)


def _line(repo: Repository, ref: str, old: str | None, new: str, names: str) -> str:
    """How one reference moved."""
    if old is None:
        flag, summary = "*", f"[new {'tag' if ref.startswith(TAGS) else 'branch'}]"
    elif _descends(repo, new, old):
        flag, summary = " ", f"{repo.short(old)}..{repo.short(new)}"
    else:
        flag, summary, names = (
            "+",
            f"{repo.short(old)}...{repo.short(new)}",
            f"{names} (forced update)",
        )
    return f" {flag} {summary:{_SUMMARY_WIDTH}} {names}\n"


def _descends(repo: Repository, new: str, old: str) -> bool:
    return repo.store.kind(new) == "commit" and old in repo.store.ancestors([new])


def _fetch(repo: Repository, remote: _Remote, branches: list[str], quiet: bool) -> None:
    theirs = remote.repo.refs.all()
    if missing := [name for name in branches if HEADS + name not in theirs]:
        if ":" in missing[0] or TAGS + missing[0] in theirs:
            raise NotModelledError("fetching anything but a branch by its name")
        raise fatal(f"couldn't find remote ref {missing[0]}")
    wanted = [HEADS + name for name in branches] or [*remote.repo.refs.all(HEADS)]
    for ref in wanted:
        copy_objects(remote.repo, repo, theirs[ref])
    for ref, oid in remote.repo.refs.all(TAGS).items() if not branches else ():
        if not repo.refs.get(ref) and repo.store.find(remote.repo.store.peel(oid) or oid):
            copy_objects(remote.repo, repo, oid)
            wanted.append(ref)
    merged = wanted if branches else [repo.config.get(f"branch.{repo.branch}.merge") or ""]
    wanted = sorted(wanted, key=lambda ref: ref not in merged)
    moves = [(ref, re.sub(f"^{HEADS}", f"{REMOTES}{remote.name}/", ref)) for ref in wanted]
    moves = [(ref, own) for ref, own in moves if repo.refs.get(own) != theirs[ref]]
    width = max(map(len, ["-" * 10, *branches, *(short_name(ref) for ref, _ in moves)]))
    text = "".join(f" * {'branch':{_SUMMARY_WIDTH}} {b:{width}} -> FETCH_HEAD\n" for b in branches)
    for ref, own in moves:
        old, names = repo.refs.get(own), f"{short_name(ref):{width}} -> {short_name(own)}"
        text += _line(repo, ref, old, theirs[ref], names).replace(" (forced", "  (forced")
        how = (
            "storing head"
            if old is None
            else "fast-forward"
            if _descends(repo, theirs[ref], old)
            else "forced-update"
        )
        repo.set_ref(own, theirs[ref], f"fetch: {how}")
    repo.replace_file(
        repo.path("FETCH_HEAD"),
        "".join(
            f"{theirs[ref]}\t{'not-for-merge' * (ref not in merged)}\t"
            f"{'tag' if ref.startswith(TAGS) else 'branch'} '{short_name(ref)}' "
            f"of {_shown(remote)}\n"
            for ref in wanted
        ),
    )
    repo.process.write(f"From {_shown(remote)}\n{text}" * bool(text and not quiet), 2)


def _shown(remote: _Remote) -> str:
    return remote.url.rstrip("/").removesuffix(".git")


def fetch(repo: Repository, args: list[str]) -> None:
    given = repo.parse("q|quiet all", args)
    names = [s.key[7:-4] for s in repo.config.settings if re.fullmatch(r"remote\..+\.url", s.key)]
    if "all" in given and len(names) > 1:
        raise NotModelledError("fetching from several remotes")
    if names or given.words:
        words = names if "all" in given else given.words
        _fetch(repo, _remote(repo, words), words[1:], "q" in given)


def pull(repo: Repository, args: list[str]) -> int:
    given, config = repo.parse("q|quiet ff ff-only no-ff no-rebase no-edit", args), repo.config
    name = given.words[1] if given.words[1:] else config.get(f"branch.{repo.branch}.merge")
    if name is None or given.words[2:] or ("no-rebase" not in given and config.flag("pull.rebase")):
        raise NotModelledError("a pull that rebases, or that has not exactly one branch to merge")
    remote, name = _remote(repo, given.words), name.removeprefix(HEADS)
    _fetch(repo, remote, given.words[1:], "q" in given)
    if (other := remote.repo.refs.get(HEADS + name)) is None:
        raise fatal(f"couldn't find remote ref {HEADS}{name}")
    policy = given.last_of("ff", "ff-only", "no-ff")
    policy = policy or {"only": "ff-only", "false": "no-ff"}.get(config.get("pull.ff") or "")
    head, options = repo.head, [f"--{name}" for name in (policy, "quiet" * ("q" in given)) if name]
    if head and not (_descends(repo, other, head) or _descends(repo, head, other)):
        if not (policy or "no-rebase" in given or config.get("pull.rebase")):
            problem = "Need to specify how to reconcile divergent branches."
            raise GitError(f"{hint(_DIVERGENT)}\nfatal: {problem}", 128)
        into = "" if repo.branch in ("main", "master") else f" into {repo.branch}"
        options += ["-m", f"Merge branch '{name}' of {_shown(remote)}{into}"]
    return merge(repo, [*options, other])


def _refusal(repo: Repository, remote: _Remote, ref: str, new: str, force: bool) -> str | None:
    old, target = remote.repo.refs.get(ref), remote.repo
    if any(map(target.hook, ("pre-receive", "update", "post-receive"))) or repo.hook("pre-push"):
        raise NotModelledError("the hooks of a push")
    if target.top and ref == target.refs.target("HEAD"):
        raise NotModelledError("a push to a branch that is checked out")
    if old is None or force:
        return None
    if ref.startswith(TAGS):
        return "already exists"
    if not repo.store.find(old):
        return "fetch first"
    return None if _descends(repo, new, old) else "non-fast-forward"


def _push_one(repo: Repository, remote: _Remote, spec: str, force: bool) -> tuple[str, str]:
    """The reference that was written to, and the line that says how it went."""
    source, _, name = spec.removeprefix("+").partition(":")
    own = repo.refs.target(found) if (found := repo.refs.expand(source)) else ""
    if not source or not own.startswith((HEADS, TAGS)) or not is_valid_name(name or source):
        if source and not find(repo, source):
            problem = f"error: src refspec {source} does not match any"
            raise GitError(f"{problem}\nerror: failed to push some refs to '{remote.url}'")
        raise NotModelledError("a push of anything but a branch or a tag")
    kind = TAGS if own.startswith(TAGS) else HEADS
    ref = name if name.startswith("refs/") else kind + name if name else own
    old, new = remote.repo.refs.get(ref), repo.refs.get(own) or ""
    names = f"{source} -> {short_name(ref)}"
    if old != new and (why := _refusal(repo, remote, ref, new, force or spec[0] == "+")):
        return ref, f" ! {'[rejected]':{_SUMMARY_WIDTH}} {names} ({why})\n"
    if old != new:
        copy_objects(repo, remote.repo, new)
        remote.repo.set_ref(ref, new, "push")
    if ref.startswith(HEADS):
        repo.set_ref(f"{REMOTES}{remote.name}/{short_name(ref)}", new, "update by push")
    return ref, "" if old == new else _line(repo, ref, old, new, names)


def push(repo: Repository, args: list[str]) -> None:
    given = repo.parse("q|quiet f|force u|set-upstream tags", args)
    remote, specs = _remote(repo, given.words), given.words[1:]
    specs += [short_name(ref) for ref in repo.refs.all(TAGS) if "tags" in given]
    if not specs and "tags" not in given:
        if repo.upstream(repo.branch) != f"{REMOTES}{remote.name}/{repo.branch}":
            raise fatal(
                f"The current branch {repo.branch} has no upstream branch.\n"
                "To push the current branch and set the remote as upstream, use\n\n"
                f"    git push --set-upstream {remote.name} {repo.branch}\n"
            )
        specs = [repo.branch or "HEAD"]
    results = [_push_one(repo, remote, spec, "f" in given) for spec in specs]
    text = "".join(line for _, line in results)
    report = f"To {remote.url}\n{text}" if text else "Everything up-to-date\n"
    if " ! " in text:
        raise GitError(f"{report}error: failed to push some refs to '{remote.url}'")
    repo.process.write(report * ("q" not in given), 2)
    for spec, (ref, _) in zip(specs, results, strict=True):
        own = repo.refs.target(repo.refs.expand(spec.lstrip("+").partition(":")[0]) or "HEAD")
        if "u" in given and ref.startswith(HEADS):
            said = track(repo, short_name(own), f"{REMOTES}{remote.name}/{short_name(ref)}")
            repo.process.write(said * ("q" not in given))
