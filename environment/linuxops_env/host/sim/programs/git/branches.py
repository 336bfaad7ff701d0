"""git branch."""

from typing import Final

from linuxops_env.host.formats.git.errors import GitError, fatal, usage
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, is_valid_name, short_name
from linuxops_env.host.sim.programs.git import ref_listing
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import ref_named, require
from linuxops_env.host.sim.programs.git.status import detachment, divergence, in_brief

_OPTIONS: Final = f"""{ref_listing.LISTING_OPTIONS} a|all r|remotes v|verbose l|list d|delete D
m|move M f|force q|quiet show-current u|set-upstream-to= unset-upstream t|track no-track no-color
"""


def track(repo: Repository, name: str, upstream: str | None) -> str:
    """Set or, with None, forget a branch's upstream. Gives the line that says so."""
    remote, merge = ".", upstream
    if upstream and upstream.startswith(REMOTES):
        remote, _, merge = upstream.removeprefix(REMOTES).partition("/")
        merge = HEADS + merge
    if upstream or repo.upstream(name):
        repo.set_config(f"branch.{name}.remote", upstream and remote)
        repo.set_config(f"branch.{name}.merge", merge)
    return f"branch '{name}' set up to track '{short_name(upstream or '')}'.\n"


def _require_free(repo: Repository, name: str, force: bool) -> None:
    if not is_valid_name(name) or name == "HEAD" or name.startswith("-"):
        raise fatal(f"'{name}' is not a valid branch name")
    if repo.refs.get(HEADS + name) and not force:
        raise fatal(f"a branch named '{name}' already exists")


def create_branch(repo: Repository, name: str, start: str, given: Arguments) -> str:
    """Gives what there is to say about its upstream."""
    _require_free(repo, name, given.any("f", "B"))
    oid = require(repo, start, "commit", "not a valid object name: '{}'")
    how = "Reset to" if repo.refs.get(HEADS + name) else "Created from"
    repo.set_ref(HEADS + name, oid, f"branch: {how} {start}")
    ref = repo.refs.target(ref_named(repo, start) or "HEAD")
    tracks = "no-track" not in given and ("t" in given or ref.startswith(REMOTES))
    return track(repo, name, ref) if tracks else ""


def _delete(repo: Repository, given: Arguments, name: str) -> None:
    remote = "r" in given
    ref, kind = (REMOTES if remote else HEADS) + name, "remote-tracking " * remote + "branch"
    if name == repo.branch and not remote and repo.top:
        raise GitError(f"error: Cannot delete branch '{name}' checked out at '{repo.top}'")
    if not is_valid_name(name) or (oid := repo.refs.get(ref)) is None:
        raise GitError(f"error: {kind} '{name}' not found.")
    into = repo.refs.get(repo.upstream(name) or "HEAD") or repo.head
    if not given.any("D", "f", "r") and oid not in repo.store.ancestors(filter(None, [into])):
        raise GitError(
            f"error: The branch '{name}' is not fully merged.\n"
            f"If you are sure you want to delete it, run 'git branch -D {name}'."
        )
    repo.delete_ref(ref)
    track(repo, name, None)
    repo.process.write(f"Deleted {kind} {name} (was {repo.short(oid)}).\n" * ("q" not in given))


def _rename(repo: Repository, given: Arguments) -> None:
    if len(given.words) not in (1, 2):
        raise fatal(
            "too many arguments for a rename operation" if given.words else "branch name required"
        )
    old, new = [repo.branch, *given.words][-2:]
    if old is None or new is None:
        raise fatal("cannot rename the current branch while not on any.")
    oid, current = repo.refs.get(HEADS + old) if is_valid_name(old) else None, old == repo.branch
    if oid is None and not current:
        raise fatal(f"No branch named '{old}'.")
    _require_free(repo, new, given.any("M", "f") or old == new)
    said, upstream = f"Branch: renamed {HEADS}{old} to {HEADS}{new}", repo.upstream(old)
    if oid:
        moves = repo.refs.log(HEADS + old)
        repo.delete_ref(HEADS + old)
        repo.replace_file(repo.path(HEADS + new), f"{oid}\n")
        repo.write_log(HEADS + new, moves)
        repo.log_move(HEADS + new, oid, oid, said)
    if current:
        repo.replace_file(repo.path("HEAD"), f"ref: {HEADS}{new}\n")
    if current and oid:
        repo.log_move("HEAD", oid, "0" * 40, said)
        repo.log_move("HEAD", None, oid, said)
    track(repo, old, None)
    track(repo, new, upstream)


def _list(repo: Repository, given: Arguments) -> None:
    refs = {} if "r" in given and "a" not in given else repo.refs.all(HEADS)
    if refs and repo.head and repo.branch is None:
        refs = {"HEAD": repo.head} | refs
    refs |= repo.refs.all(REMOTES) if given.any("a", "r") else {}
    rows = ref_listing.chosen(repo, given, ref_listing.matching(refs, given.words))
    labels = {
        n: "remotes/" * ("a" in given and n.startswith(REMOTES)) + short_name(n) for n, _ in rows
    }
    if "HEAD" in labels:
        labels["HEAD"] = f"({detachment(repo) or 'no branch'})"
    width, current = max(map(len, labels.values()), default=0), repo.refs.target("HEAD")
    for name, oid in rows:
        text = labels[name].ljust(width * ("v" in given))
        if (target := repo.refs.target(name)) != name:
            text += f" -> {short_name(target)}"
        elif "v" in given:
            found = divergence(repo, name.removeprefix(HEADS))
            parts = [found[0] * (len(given.all("v")) > 1), in_brief(*found[1:])] if found else []
            state = f"[{': '.join(filter(None, parts))}] " * any(parts)
            text += f" {repo.short(oid)} {state}{repo.store.commit(oid).subject}"
        text = f"{'*' if name == current else ' '} {text}"
        template = given.get("format")
        repo.process.print(ref_listing.formatted(repo, template, name, oid) if template else text)


def branch(repo: Repository, args: list[str]) -> int:
    given, status = repo.parse(_OPTIONS, ref_listing.with_default_commit(args)), 0
    words = given.words
    if "show-current" in given:
        repo.process.write(f"{repo.branch}\n" if repo.branch else "")
    elif given.any("d", "D"):
        if not words:
            raise fatal("branch name required")
        for name in words:
            try:
                _delete(repo, given, name)
            except GitError as error:
                repo.process.eprint(error.text)
                status = 1
    elif given.any("m", "M"):
        _rename(repo, given)
    elif given.any("u", "unset-upstream"):
        wanted, name = given.get("u"), words[0] if words else repo.branch or "HEAD"
        if wanted and not ref_named(repo, wanted):
            raise fatal(f"the requested upstream branch '{wanted}' does not exist")
        said = track(repo, name, wanted and ref_named(repo, wanted))
        repo.process.write(said * bool(wanted and "q" not in given))
    elif not words or given.any("l", *ref_listing.FILTERS):
        _list(repo, given)
    elif len(words) > 2 or given.any("a", "r"):
        raise usage("branch [<options>] [-f] <branch-name> [<start-point>]")
    elif words[0] == repo.branch and "f" in given:
        raise fatal(f"cannot force update the branch '{words[0]}' checked out at '{repo.top}'")
    else:
        said = create_branch(repo, words[0], [*words, repo.branch or "HEAD"][1], given)
        repo.process.write(said * ("q" not in given))
    return status
