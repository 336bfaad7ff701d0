"""git itself: the options before the command, aliases, and the table of commands."""

import difflib
import shlex
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.git.errors import (
    FATAL_STATUS,
    GitError,
    NotModelledError,
    fatal,
    usage,
)
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.git import (
    applying,
    archive,
    blame,
    branches,
    checkout,
    commit,
    configure,
    creating,
    diff,
    grep,
    listings,
    log,
    merge,
    picking,
    plumbing,
    ref_listing,
    reflog,
    reset,
    staging,
    stash,
    status,
    tags,
    transfer,
    upkeep,
)
from linuxops_env.host.sim.programs.git.invocation import Invocation
from linuxops_env.host.sim.programs.git.repository import Repository, open_repository
from linuxops_env.host.sim.programs.git.settings import Setting, canonical

VERSION: Final = "git version 2.39.5"
START_WORK: Final = 300
ANYWHERE: Final[dict[str, Callable[[Invocation, list[str]], int | None]]] = {
    "clone": creating.clone,
    "config": configure.config,
    "hash-object": plumbing.hash_object,
    "init": creating.init,
    "version": lambda run, _args: run.process.print(VERSION),
}
IN_REPOSITORY: Final[dict[str, Callable[[Repository, list[str]], int | None]]] = {
    "add": staging.add,
    "apply": applying.apply,
    "archive": archive.archive,
    "blame": blame.blame,
    "branch": branches.branch,
    "cat-file": listings.cat_file,
    "check-ignore": listings.check_ignore,
    "checkout": checkout.checkout,
    "cherry-pick": picking.cherry_pick,
    "clean": staging.clean,
    "commit": commit.commit,
    "commit-tree": plumbing.commit_tree,
    "count-objects": upkeep.count_objects,
    "describe": tags.describe,
    "diff": diff.diff,
    "diff-files": diff.diff_index,
    "diff-index": diff.diff_index,
    "diff-tree": diff.diff_tree,
    "fetch": transfer.fetch,
    "for-each-ref": ref_listing.for_each_ref,
    "fsck": upkeep.fsck,
    "gc": upkeep.gc,
    "grep": grep.grep,
    "log": log.log,
    "ls-files": listings.ls_files,
    "ls-tree": listings.ls_tree,
    "merge": merge.merge,
    "merge-base": plumbing.merge_base,
    "mv": staging.mv,
    "prune": upkeep.prune,
    "pull": transfer.pull,
    "push": transfer.push,
    "reflog": reflog.reflog,
    "remote": creating.remote,
    "reset": reset.reset,
    "restore": checkout.restore,
    "rev-list": log.rev_list,
    "rev-parse": plumbing.rev_parse,
    "revert": picking.revert,
    "rm": staging.rm,
    "shortlog": log.shortlog,
    "show": log.show,
    "show-ref": ref_listing.show_ref,
    "stash": stash.stash,
    "status": status.status,
    "switch": checkout.switch,
    "symbolic-ref": plumbing.symbolic_ref,
    "tag": tags.tag,
    "update-ref": plumbing.update_ref,
    "whatchanged": log.whatchanged,
    "write-tree": plumbing.write_tree,
}
_NOT_MODELLED: Final = """
am annotate bisect bugreport bundle check-attr check-mailmap check-ref-format
checkout-index cherry column commit-graph credential daemon diagnose difftool fast-export
fast-import fetch-pack filter-branch fmt-merge-msg for-each-repo format-patch fsck-objects
help hook index-pack init-db instaweb interpret-trailers ls-remote mailinfo mailsplit maintenance
merge-file merge-tree mergetool mktag mktree multi-pack-index name-rev notes pack-objects pack-refs
patch-id prune-packed range-diff read-tree rebase receive-pack repack replace request-pull
rerere send-pack show-branch show-index sparse-checkout stage stripspace submodule subtree
unpack-file unpack-objects update-index update-server-info upload-archive upload-pack var
verify-commit verify-pack verify-tag worktree
"""
_OPTIONS: Final = Options(
    "C= c= git-dir= work-tree= P|no-pager p|paginate v|version "
    "no-optional-locks no-replace-objects",
    permute=False,
    usage_status=129,
)
_UNMODELLED_VARIABLES: Final = ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG_COUNT")
_MAX_ALIASES: Final = 10


def _invocation(process: Process) -> tuple[Invocation, list[str]]:
    given, env, overrides = _OPTIONS.parse(process), dict(process.env), []
    for key, value in given.given:
        if key == "C" and value:
            try:
                process.files.stat(f"{value}/.")
            except OSError as error:
                raise fatal(f"cannot change to '{value}': {error.strerror}") from None
            process.change(cwd=process.files.realpath(value))
        elif key == "c":
            name, equals, text = value.partition("=")
            overrides.append(Setting(canonical(name), text if equals else None))
        elif key in ("git-dir", "work-tree"):
            env["GIT_DIR" if key == "git-dir" else "GIT_WORK_TREE"] = value
    if unknown := [name for name in _UNMODELLED_VARIABLES if name in env]:
        raise NotModelledError(unknown[0])
    process.env = env
    return Invocation(process, overrides), ["version"] if "v" in given else given.operands


def _dispatch(run: Invocation, words: list[str]) -> int | None:
    for _ in range(_MAX_ALIASES):
        if not words:
            raise usage("[-v | --version] [-C <path>] [-c <name>=<value>] <command> [<args>]")
        name, *args = words
        if name in ANYWHERE:
            return ANYWHERE[name](run, args)
        if (
            name == "diff"
            and ("--no-index" in args or configure.within_repository(run) is run)
            and len([arg for arg in args if not arg.startswith("-")]) == 2
        ):
            raise NotModelledError("a diff of files outside a repository")
        if name in IN_REPOSITORY:
            repo = open_repository(run)
            repo.require_modelled()
            return IN_REPOSITORY[name](repo, args)
        if name in _NOT_MODELLED.split():
            raise NotModelledError(f"the command {name}")
        inner = configure.within_repository(run)
        alias = inner.config.get(f"alias.{name.lower()}")
        if alias is None:
            close = difflib.get_close_matches(name[:40], [*ANYWHERE, *IN_REPOSITORY], 1, 0.7)
            advice = f"\n\nThe most similar command is\n\t{close[0]}" if close else ""
            raise GitError(f"git: '{name}' is not a git command. See 'git --help'.{advice}")
        if alias.startswith("!"):
            script = alias[1:] + ' "$@"' * bool(args)
            top = inner.top if isinstance(inner, Repository) else None
            return run.process.run(["sh", "-c", script, alias[1:], *args], cwd=top)
        try:
            words = shlex.split(alias) + args
        except ValueError:
            raise fatal(f"bad alias.{name} string: unclosed quote") from None
    raise fatal(f"alias loop detected: expansion of '{words[0]}' does not terminate")


@command("/usr/bin/git")
def git(process: Process) -> int | None:
    process.machine.budget.spend(START_WORK)
    try:
        return _dispatch(*_invocation(process))
    except GitError as error:
        process.write(f"{error.text}\n" * bool(error.text), 2)
        return error.status
    except NotModelledError as error:
        process.unsupported(str(error))
    except OSError as error:
        process.eprint(f"fatal: unable to access '{error.filename or '.'}': {error.strerror}")
        return FATAL_STATUS
