"""git merge."""

from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.formats.git.refs import HEADS, REMOTES, TAGS
from linuxops_env.host.sim.programs.git.changes import compare, with_renames
from linuxops_env.host.sim.programs.git.commit import (
    commit,
    given_message,
    print_changes,
    record,
    require_resolved,
    tidied,
)
from linuxops_env.host.sim.programs.git.history import Walk
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.pretty import Pretty
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.reset import move_head, undo_merge
from linuxops_env.host.sim.programs.git.revisions import Tip, find, ref_named
from linuxops_env.host.sim.programs.git.three_way import Merge, favoured_side
from linuxops_env.host.sim.programs.git.worktree import WorkTree

_OPTIONS: Final = """
m|message= F|file= ff no-ff ff-only squash no-commit no-edit q|quiet n|no-stat abort continue
X|strategy-option= allow-unrelated-histories no-verify
"""
_MADE: Final = "Merge made by the 'ort' strategy."


def _default_message(repo: Repository, name: str) -> str:
    ref = ref_named(repo, name) or ""
    kinds = {HEADS: "branch", TAGS: "tag", REMOTES: "remote-tracking branch"}
    kind = next((kind for prefix, kind in kinds.items() if ref.startswith(prefix)), "commit")
    into = "" if repo.branch in ("master", "main") else f" into {repo.branch or 'HEAD'}"
    oid = repo.refs.get(ref) if kind == "tag" else None
    note = f"\n\n{repo.store.tag(oid).message}" if oid and repo.store.kind(oid) == "tag" else ""
    return f"Merge {kind} '{name}'{into}{note}"


def _note_squash(repo: Repository, head: str, other: str) -> None:
    given = repo.parse("", [])
    commits = Walk(repo, given, Pathspec(repo)).commits([Tip(other, ""), Tip(head, "", True)])
    listed = "".join(f"\n{Pretty(repo, given).show(oid)}" for oid in commits)
    repo.files.write(repo.path("SQUASH_MSG"), f"Squashed commit of the following:\n{listed}")
    repo.process.print("Squash commit -- not updating HEAD")


def _fast_forward(repo: Repository, given: Arguments, name: str, other: str) -> None:
    head, loud = repo.head, bool(repo.head) and "q" not in given
    repo.process.write(f"Updating {repo.short(head or other)}..{repo.short(other)}\n" * loud)
    WorkTree(repo).move(repo.store.files(head), repo.store.files(other), "merge")
    said = "Fast-forward" + " (no commit created; -m option ignored)" * ("m" in given)
    repo.process.write(f"{said}\n" * loud)
    if "squash" in given and head:
        _note_squash(repo, head, other)
    else:
        repo.set_ref("HEAD", other, f"merge {name}: {said}")
    if loud and "n" not in given:
        print_changes(repo, head, other, "stat")


def _true_merge(repo: Repository, given: Arguments, name: str, head: str, other: str) -> int:
    store, bases = repo.store, repo.store.merge_bases(head, other)
    if len(bases) > 1:
        raise NotModelledError("a merge with several common ancestors")
    if not bases and "allow-unrelated-histories" not in given:
        raise fatal("refusing to merge unrelated histories")
    repo.identity("committer")
    merge = Merge(repo, ("HEAD", name), favoured_side(given.all("X")))
    try:
        if staged := with_renames(store, compare(store.files(head), repo.index.files)):
            problem = "Your local changes to the following files would be overwritten by merge"
            raise GitError(f"error: {problem}:\n  {' '.join(change.path for change in staged)}")
        merge.apply(store.files(next(iter(bases), None)), store.files(other))
    except GitError as error:
        raise GitError(f"{error.text}\nMerge with strategy ort failed.", 2) from None
    message = tidied(given_message(repo, given) or _default_message(repo, name))
    if not merge.conflicts and not given.any("squash", "no-commit"):
        oid = record(repo, merge.files, [head, other], message)
        repo.set_ref("HEAD", oid, f"merge {name}: {_MADE}")
        repo.process.write(f"{_MADE}\n" * ("q" not in given))
        if not given.any("q", "n"):
            print_changes(repo, head, oid, "stat")
        return 0
    if not merge.conflicts:
        repo.process.eprint("Automatic merge went well; stopped before committing as requested")
    if "squash" in given:
        _note_squash(repo, head, other)
    else:
        repo.set_ref("MERGE_HEAD", other)
        repo.files.write(repo.path("MERGE_MSG"), message + merge.conflict_note())
    if merge.conflicts:
        repo.process.print("Automatic merge failed; fix conflicts and then commit the result.")
    return int(bool(merge.conflicts))


def merge(repo: Repository, args: list[str]) -> int:
    given, head, merging = repo.parse(_OPTIONS, args), repo.head, repo.note("MERGE_HEAD")
    if given.any("abort", "continue") and not merging:
        state = "to abort" if "abort" in given else "in progress"
        raise fatal(f"There is no merge {state} (MERGE_HEAD missing).")
    if "continue" in given:
        return commit(repo, [])
    if "abort" in given:
        undo_merge(repo, head)
        move_head(repo, head, "HEAD")
        return 0
    require_resolved(repo, "Merging")
    for note, operation in (("MERGE_HEAD", "merge"), ("CHERRY_PICK_HEAD", "cherry-pick")):
        if repo.note(note):
            raise fatal(
                f"You have not concluded your {operation} ({note} exists).\n"
                "Please, commit your changes before you merge."
            )
    if len(given.words) != 1:
        raise NotModelledError("a merge of other than one named commit")
    name, policy = given.words[0], given.last_of("ff", "no-ff", "ff-only")
    policy = policy or {"false": "no-ff", "only": "ff-only"}.get(repo.config.get("merge.ff") or "")
    if (other := find(repo, name, "commit")) is None:
        raise GitError(f"merge: {name} - not something we can merge")
    if head:
        repo.set_ref("ORIG_HEAD", head)
    if head and other in repo.store.ancestors([head]):
        repo.process.write("Already up to date.\n" * ("q" not in given))
        return 0
    if head is None or (policy != "no-ff" and head in repo.store.ancestors([other])):
        _fast_forward(repo, given, name, other)
    elif policy == "ff-only":
        raise fatal("Not possible to fast-forward, aborting.")
    elif _true_merge(repo, given, name, head, other):
        return 1
    if repo.head != head:
        repo.run_hook("post-merge", "0")
    return 0
