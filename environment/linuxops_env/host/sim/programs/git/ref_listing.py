"""Choosing, sorting and formatting references, for branch, tag and for-each-ref."""

import re
from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.host.formats.git.errors import GitError, NotModelledError, fatal
from linuxops_env.host.formats.git.objects import Person, body_of, subject_of
from linuxops_env.host.formats.git.refs import HEADS, short_name
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.libc.patterns import glob_match
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import find
from linuxops_env.host.sim.programs.git.times import show_date

FILTERS: Final = ("contains", "no-contains", "merged", "no-merged", "points-at")
LISTING_OPTIONS: Final = " ".join(f"{name}=" for name in (*FILTERS, "sort", "format"))
_ROLE: Final = re.compile(r"(author|committer|tagger|creator)(name|email|date)")


def with_default_commit(args: list[str]) -> list[str]:
    """A filter that comes last means HEAD."""
    return [*args, "HEAD"] if args and args[-1] in [f"--{name}" for name in FILTERS] else args


def message_of(repo: Repository, oid: str) -> str:
    kind = repo.store.kind(oid)
    if kind == "tag":
        return repo.store.tag(oid).message
    return repo.store.commit(oid).message if kind == "commit" else ""


def _people(repo: Repository, oid: str) -> dict[str, Person]:
    if repo.store.kind(oid) == "tag":
        return dict.fromkeys(("tagger", "creator"), repo.store.tag(oid).tagger)
    if repo.store.kind(oid) != "commit":
        return {}
    commit = repo.store.commit(oid)
    return {"author": commit.author, "committer": commit.committer, "creator": commit.committer}


def _field(repo: Repository, name: str, oid: str, atom: str) -> str:
    if atom.startswith("*"):
        is_tag = repo.store.kind(oid) == "tag"
        return _field(repo, name, repo.store.tag(oid).target, atom[1:]) if is_tag else ""
    key, _, style = atom.partition(":")
    if role := _ROLE.fullmatch(key):
        who = _people(repo, oid).get(role[1])
        if who and role[2] == "date":
            return show_date(who, style or "default", repo.process.now)
        return "" if who is None else who.name if role[2] == "name" else f"<{who.email}>"
    message, upstream = message_of(repo, oid), repo.upstream(name.removeprefix(HEADS)) or ""
    fields: dict[str, Callable[[], str]] = {
        "refname": lambda: name,
        "refname:short": lambda: short_name(name),
        "objectname": lambda: oid,
        "objectname:short": lambda: repo.short(oid),
        "objecttype": lambda: repo.store.kind(oid),
        "upstream": lambda: upstream,
        "upstream:short": lambda: short_name(upstream),
        "HEAD": lambda: "*" if name == repo.refs.target("HEAD") else " ",
        "contents": lambda: message,
        "subject": lambda: subject_of(message),
        "body": lambda: body_of(message),
    }
    if (atom := atom.removeprefix("contents:")) not in fields:
        raise NotModelledError(f"the field %({atom})")
    return fields[atom]()


def formatted(repo: Repository, template: str, name: str, oid: str) -> str:
    def value(found: re.Match[str]) -> str:
        repo.budget.spend(30)
        if found[1] is not None:
            return _field(repo, name, oid, found[1])
        return decode(bytes.fromhex(found[2])) if found[2] else "%"

    return re.sub(r"%(?:\(([^)]*)\)|([0-9a-fA-F]{2})|%)", value, template)


def _passes(repo: Repository, test: str, name: str, oid: str) -> bool:
    other, own = find(repo, name, "commit"), repo.store.peel(oid, "commit")
    if other is None:
        raise GitError(f"error: malformed object name {name}", 129)
    if own is None or test == "points-at":
        return own == other
    inner, outer = (other, own) if test.endswith("contains") else (own, other)
    return (inner in repo.store.ancestors([outer])) != test.startswith("no-")


def chosen(repo: Repository, given: Arguments, refs: Mapping[str, str]) -> list[tuple[str, str]]:
    tests = [(test, name) for test, name in given.given if test in FILTERS]
    names = [name for name in refs if all(_passes(repo, *test, refs[name]) for test in tests)]
    for order in given.all("sort"):
        key = order.lstrip("-")
        atom = re.sub(r"^v(ersion)?:", "", key) + ":unix" * key.endswith("date")
        texts = {name: _field(repo, name, refs[name], atom) for name in names}
        if atom != key:
            texts = {n: re.sub(r"\d+", lambda d: d[0].zfill(20), text) for n, text in texts.items()}
        names.sort(key=texts.__getitem__, reverse=order.startswith("-"))
    return [(name, refs[name]) for name in names]


def matching(refs: Mapping[str, str], patterns: list[str]) -> dict[str, str]:
    return {
        name: oid
        for name, oid in refs.items()
        if not patterns or any(glob_match(pattern, short_name(name)) for pattern in patterns)
    }


def for_each_ref(repo: Repository, args: list[str]) -> None:
    given = repo.parse(f"{LISTING_OPTIONS} count=", with_default_commit(args))
    refs = {
        name: oid
        for name, oid in repo.refs.all().items()
        if any(
            f"{name}/".startswith(word.rstrip("/") + "/")
            or (glob_match(word, name) and word.count("/") == name.count("/"))
            for word in given.words or ["refs"]
        )
    }
    template = given.get("format") or "%(objectname) %(objecttype)\t%(refname)"
    for name, oid in chosen(repo, given, refs)[: given.number("count", 0) or None]:
        repo.process.print(formatted(repo, template, name, oid))


def show_ref(repo: Repository, args: list[str]) -> int:
    given, lines = repo.parse("heads tags head verify q|quiet s|hash d|dereference", args), []
    refs = {"HEAD": repo.head} if repo.head and given.any("head", "verify") else {}
    refs |= repo.refs.all()
    if "verify" in given:
        if missing := [word for word in given.words if word not in refs]:
            raise GitError("") if "q" in given else fatal(f"'{missing[0]}' - not a valid ref")
        refs = {word: refs[word] for word in given.words}
    prefixes = tuple(f"refs/{kind}/" for kind in ("heads", "tags") if kind in given) or ("",)
    for name, oid in refs.items():
        named = not given.words or any(f"/{name}".endswith(f"/{word}") for word in given.words)
        if name == "HEAD" or (named and name.startswith(prefixes)):
            lines.append(oid if "s" in given else f"{oid} {name}")
            if "d" in given and repo.store.kind(oid) == "tag":
                lines.append(f"{repo.store.peel(oid)} {name}^{{}}")
    repo.process.write("".join(f"{line}\n" for line in lines if "q" not in given))
    return int(not lines)
