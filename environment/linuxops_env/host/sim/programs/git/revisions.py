"""The names that git accepts for an object, and for a range of commits."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.formats.git.objects import FULL_ID, KINDS
from linuxops_env.host.sim.libc.patterns import compile_regex
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import from_top, has_wildcard
from linuxops_env.host.sim.programs.git.repository import Repository

_BASE: Final = re.compile(r"((?:[^~^:@]|@(?!\{))*+)(?:@\{([^}]*)\})?")
_STEP: Final = re.compile(r"\^\{([^}]*)\}|([~^])([0-9]{0,9})")
_SEPARATE: Final = (
    "Use '--' to separate paths from revisions, like this:\n"
    "'git <command> [<revision>...] -- [<file>...]'"
)


class Tip(NamedTuple):
    id: str
    name: str
    excluded: bool = False


def previous_checkout(repo: Repository, count: int) -> str | None:
    moves = (re.match(r"checkout: moving from (\S+) to ", m.message) for m in repo.refs.log("HEAD"))
    names = [found[1] for found in moves if found]
    return names[count - 1] if 0 < count <= len(names) else None


def ref_named(repo: Repository, name: str) -> str | None:
    """The whole name of the reference that a revision is, if it is just that."""
    base, _, selector = name.removesuffix("}").partition("@{")
    if selector.lower() in ("u", "upstream", "push"):
        branch = repo.branch if base in ("", "HEAD", "@") else base
        if (upstream := repo.upstream(branch)) is None:
            raise fatal(f"no upstream configured for branch '{branch}'")
        return upstream
    if not base and re.fullmatch(r"-[0-9]{1,9}", selector):
        name = previous_checkout(repo, int(selector[1:])) or ""
    return repo.refs.expand("HEAD" if name == "@" else name)


def _from_log(repo: Repository, base: str, selector: str) -> str | None:
    if not re.fullmatch(r"[0-9]{1,8}", selector):
        raise NotModelledError("a reflog entry by date")
    ref = ref_named(repo, base) if base else repo.refs.target("HEAD")
    moves = repo.refs.log(ref) if ref else []
    if moves and int(selector) >= len(moves):
        raise fatal(f"log for '{base or repo.branch}' only has {len(moves)} entries")
    return moves[int(selector)].new if moves else None


def _start(repo: Repository, name: str, selector: str | None) -> str | None:
    if selector is not None:
        if selector.lower() not in ("u", "upstream", "push") and not selector.startswith("-"):
            return _from_log(repo, name, selector)
        name = f"{name}@{{{selector}}}"
    if FULL_ID.fullmatch(name.lower()):
        return name.lower()
    if ref := ref_named(repo, name):
        return repo.refs.get(ref)
    digits = re.fullmatch(r"(?:.*-g)?([0-9a-f]{4,39})", name.lower())
    found = repo.store.ids(digits[1]) if digits else []
    if len(found) > 1:
        repo.process.eprint(f"error: short object ID {name} is ambiguous")
    return found[0] if len(found) == 1 else None


def _by_message(repo: Repository, tips: list[str], pattern: str) -> str | None:
    regex, store = compile_regex(repo.process, pattern, extended=True), repo.store
    commits = store.ancestors(filter(None, (store.peel(tip, "commit") for tip in tips)))
    found = [oid for oid in sorted(commits) if regex.search(store.commit(oid).message)]
    return max(found, key=lambda oid: store.commit(oid).committer.time, default=None)


def _step(repo: Repository, oid: str, step: re.Match[str]) -> str | None:
    store, (inside, operator, digits) = repo.store, step.groups()
    if store.find(oid) is None:
        return None
    if inside is not None:
        if inside.startswith("/"):
            return _by_message(repo, [oid], inside[1:])
        return store.peel(oid, inside) if inside in (*KINDS, "") else oid * (inside == "object")
    commit, count = store.peel(oid, "commit"), int(digits or 1)
    for parent in range(count) if operator == "~" else [count - 1] * bool(count):
        if commit is None:
            break
        place = parent if operator == "^" else 0
        commit = next(iter(store.commit(commit).parents[place:]), None)
    return commit


def _in_tree(repo: Repository, oid: str | None, name: str, path: str) -> str | None:
    whole = from_top(repo, path) if re.match(r"\.\.?(/|$)", path) else path
    if oid is None or repo.store.peel(oid, "tree") is None:
        raise fatal(f"invalid object name '{name}'.")
    if entry := repo.store.entry_at(oid, whole):
        return entry.id
    if repo.files.find(path, follow=False):
        raise fatal(f"path '{path}' exists on disk, but not in '{name}'")
    if repo.prefix and repo.store.entry_at(oid, repo.prefix + path):
        raise fatal(
            f"path '{repo.prefix}{path}' exists, but not '{path}'\n"
            f"hint: Did you mean '{name}:{repo.prefix}{path}' aka '{name}:./{path}'?"
        )
    raise fatal(f"path '{path}' does not exist in '{name}'")


def _in_index(repo: Repository, text: str) -> str:
    stage, path = (int(text[0]), text[2:]) if re.match("[0-3]:", text) else (0, text)
    whole, index = from_top(repo, path) if path.startswith(("./", "../")) else path, repo.index
    if entry := index.conflicts.get(whole, {}).get(stage) if stage else index.files.get(whole):
        return entry.id
    if whole in index:
        raise fatal(f"path '{path}' is in the index, but not at stage {stage}")
    if repo.files.find(path, follow=False):
        raise fatal(f"path '{path}' exists on disk, but not in the index")
    raise fatal(f"path '{path}' does not exist (neither on disk nor in the index)")


def lookup(repo: Repository, name: str) -> str | None:
    """None if the name means nothing. Where git can say why, this raises."""
    if name.startswith(":/") and len(name) > 2:
        return _by_message(repo, [*repo.refs.all().values(), *filter(None, [repo.head])], name[2:])
    if name.startswith(":"):
        return _in_index(repo, name[1:])
    base = _BASE.match(name)
    assert base is not None
    oid, at = _start(repo, base[1], base[2]), base.end()
    while step := _STEP.match(name, at):
        oid, at = oid and _step(repo, oid, step), step.end()
    if name[at : at + 1] == ":":
        return _in_tree(repo, oid or None, name[:at], name[at + 1 :])
    return (oid or None) if at == len(name) else None


def find(repo: Repository, name: str, kind: str | None = None) -> str | None:
    try:
        oid = lookup(repo, name)
        return oid and kind and repo.store.peel(oid, kind) if kind else oid
    except GitError:
        return None


def unknown(name: str) -> GitError:
    problem = "unknown revision or path not in the working tree."
    return fatal(f"ambiguous argument '{name}': {problem}\n{_SEPARATE}")


def require(repo: Repository, name: str, kind: str | None, complaint: str) -> str:
    """`complaint` has `{}` for the name."""
    oid = find(repo, name, kind)
    if oid is None:
        raise fatal(complaint.format(name))
    return oid


def tips_of(repo: Repository, word: str) -> list[Tip] | None:
    """What one argument adds to a walk: a revision, `^A`, `A..B`, `A...B`, `A^!` or `A^@`."""
    store = repo.store
    if ends := re.fullmatch(r"([^:]*?)\.\.(\.?)(.*)", word):
        names = [ends[1] or "HEAD", ends[3] or "HEAD"]
        left, right = (find(repo, name, "commit") for name in names)
        if left and right and word != "..":
            bases = store.merge_bases(left, right) if ends[2] else []
            tips = [Tip(left, names[0], not ends[2]), Tip(right, names[1])]
            return tips + [Tip(base, "...", True) for base in bases]
    if word.endswith(("^!", "^@")) and (oid := find(repo, word[:-2], "commit")):
        alone = word.endswith("!")
        parents = [Tip(parent, parent, alone) for parent in store.commit(oid).parents]
        return parents + [Tip(oid, word[:-2])] * alone
    name = word.removeprefix("^")
    oid = find(repo, name)
    return None if oid is None else [Tip(oid, name, name != word)]


def split_arguments(
    repo: Repository,
    given: Arguments,
    resolve: Callable[[Repository, str], list[Tip] | None] = tips_of,
) -> tuple[list[Tip], list[str]]:
    """The revisions and the paths. Without `--`, a path has to exist."""
    tips: list[Tip] = []
    for place, word in enumerate(given.operands):
        found = resolve(repo, word)
        if found is not None:
            if given.paths is None and repo.top and repo.files.find(word, follow=False):
                raise fatal(f"ambiguous argument '{word}': both revision and filename\n{_SEPARATE}")
            tips += found
            continue
        if given.paths is not None:
            raise fatal(f"bad revision '{word}'")
        for path in given.operands[place:]:
            magic = re.match(r":[(/!^]", path)
            if not (magic or has_wildcard(path) or repo.files.find(path, follow=False)):
                if path != word:
                    raise fatal(
                        f"{path}: no such path in the working tree.\nUse 'git <command> -- "
                        "<path>...' to specify paths that do not exist locally."
                    )
                lookup(repo, path)
                raise unknown(path)
        return tips, given.operands[place:]
    return tips, given.paths or []
