"""git rev-parse, and the small commands that scripts use on objects and references."""

import re
from collections.abc import Callable

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal, usage
from linuxops_env.host.formats.git.objects import NO_ID, Commit, object_id
from linuxops_env.host.formats.git.refs import HEADS, TAGS, is_valid_name, short_name
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.programs.git.commit import given_message
from linuxops_env.host.sim.programs.git.invocation import Invocation
from linuxops_env.host.sim.programs.git.repository import Repository, open_repository
from linuxops_env.host.sim.programs.git.revisions import (
    Tip,
    find,
    lookup,
    ref_named,
    require,
    tips_of,
    unknown,
)


def _facts(repo: Repository) -> dict[str, Callable[[], object]]:
    here = repo.files.realpath(".")
    in_git_dir = f"{here}/".startswith(f"{repo.git_dir}/")
    near = {here: ".", f"{here}/.git": ".git"}.get(repo.git_dir, repo.git_dir)
    return {
        "--show-toplevel": lambda: repo.work_tree,
        "--git-dir": lambda: repo.process.env.get("GIT_DIR", near),
        "--absolute-git-dir": lambda: repo.git_dir,
        "--show-prefix": lambda: repo.prefix,
        "--show-cdup": lambda: "../" * repo.prefix.count("/"),
        "--is-inside-work-tree": lambda: str(repo.top is not None).lower(),
        "--is-inside-git-dir": lambda: str(in_git_dir).lower(),
        "--is-bare-repository": lambda: str(repo.config.flag("core.bare")).lower(),
        "--is-shallow-repository": lambda: "false",
    }


def _print_tip(repo: Repository, tip: Tip, style: str) -> None:
    text = tip.id
    if style.startswith("--short"):
        text = repo.short(tip.id, int(style.partition("=")[2] or 0))
    elif style:
        if (ref := ref_named(repo, tip.name) if tip.name != "..." else None) is None:
            return
        ref = repo.refs.target(ref)
        text = short_name(ref) if style == "--abbrev-ref" else ref
    repo.process.print("^" * tip.excluded + text)


def rev_parse(repo: Repository, args: list[str]) -> int:
    facts, groups = _facts(repo), {"--all": "refs/", "--branches": HEADS, "--tags": TAGS}
    style, verifies, verified = "", False, []
    for arg in args:
        if arg in facts:
            repo.process.print(str(facts[arg]()))
        elif re.fullmatch(r"--short(=[0-9]{1,3})?|--abbrev-ref|--symbolic-full-name", arg):
            style, verifies = arg, verifies or arg.startswith("--short")
        elif arg in ("--verify", "-q", "--quiet"):
            verifies = verifies or arg == "--verify"
        elif arg in groups:
            for name, oid in repo.refs.all(groups[arg]).items():
                _print_tip(repo, Tip(oid, name), style)
        elif arg.startswith("-"):
            raise NotModelledError(f"option {arg}")
        elif verifies:
            verified.append(arg)
        elif tips := tips_of(repo, arg):
            for tip in [*tips[1::-1], *tips[2:]] if ".." in arg else tips:
                _print_tip(repo, tip, style)
        else:
            repo.process.print(arg)
            if not repo.files.find(arg, follow=False):
                lookup(repo, arg)
                raise unknown(arg)
    if verifies:
        if len(verified) != 1 or (found := find(repo, verified[0])) is None:
            raise GitError("") if {"-q", "--quiet"} & {*args} else fatal("Needed a single revision")
        _print_tip(repo, Tip(found, verified[0]), style)
    return 0


def merge_base(repo: Repository, args: list[str]) -> int:
    given = repo.parse("is-ancestor a|all", args)
    if len(given.words) != 2:
        raise NotModelledError("a merge base of other than two commits")
    one, other = (require(repo, w, "commit", "Not a valid object name {}") for w in given.words)
    if "is-ancestor" in given:
        return int(one not in repo.store.ancestors([other]))
    bases = repo.store.merge_bases(one, other)
    repo.process.write("".join(f"{oid}\n" for oid in bases[: None if "a" in given else 1]))
    return int(not bases)


def symbolic_ref(repo: Repository, args: list[str]) -> None:
    given = repo.parse("short q|quiet", args)
    if len(given.words) not in (1, 2) or not all(map(is_valid_name, given.words)):
        raise usage("symbolic-ref [<options>] <name> [<ref>]")
    name, target = given.words[0], repo.refs.target(given.words[0])
    if given.words[1:]:
        if not given.words[1].startswith("refs/"):
            raise fatal(f"Refusing to point {name} outside of refs/")
        repo.replace_file(repo.path(name), f"ref: {given.words[1]}\n")
    elif target == name:
        raise GitError("") if "q" in given else fatal(f"ref {name} is not a symbolic ref")
    else:
        repo.process.print(short_name(target) if "short" in given else target)


def update_ref(repo: Repository, args: list[str]) -> None:
    given = repo.parse("d m=", args)
    name, *values = given.words or [""]
    if not is_valid_name(name) or len(values) + ("d" in given) not in (1, 2):
        raise usage("update-ref [<options>] <refname> <new-val> [<old-val>]")
    ids = [NO_ID] * ("d" in given) + [
        require(repo, v, None, "{}: not a valid SHA1") for v in values
    ]
    if ids[1:] and ids[1] != (now := repo.refs.get(name) or NO_ID):
        problem = f"cannot lock ref '{name}': is at {now} but expected {ids[1]}"
        raise fatal(f"update_ref failed for ref '{name}': {problem}")
    if ids[0] == NO_ID:
        repo.delete_ref(repo.refs.target(name))
    else:
        repo.store.read(ids[0])
        repo.set_ref(name, ids[0], given.get("m") or "")


def hash_object(run: Invocation, args: list[str]) -> None:
    given = run.parse("w stdin no-filters", args)
    put = open_repository(run).put if "w" in given else object_id
    for path in ["-"] * ("stdin" in given) + given.words:
        try:
            run.process.print(put("blob", run.process.read_operand(path)))
        except OSError as error:
            raise fatal(f"could not open '{path}' for reading: {error.strerror}") from None


def write_tree(repo: Repository, args: list[str]) -> None:
    repo.parse("", args)
    if repo.index.conflicts:
        raise fatal("git-write-tree: error building trees")
    repo.process.print(repo.put_tree(repo.index.files))


def commit_tree(repo: Repository, args: list[str]) -> None:
    given, complaint = repo.parse("p= m= F=", args), "not a valid object name {}"
    if len(given.words) != 1:
        raise fatal("must give exactly one tree")
    tree = require(repo, given.words[0], "tree", complaint)
    parents = tuple(require(repo, name, "commit", complaint) for name in given.all("p"))
    message = given_message(repo, given) or decode(repo.process.read_stdin())
    message += "\n" * ("m" in given and not message.endswith("\n"))
    made = Commit(tree, parents, repo.identity("author"), repo.identity("committer"), message)
    repo.process.print(repo.put("commit", made.serialised()))
