"""git tag and describe."""

from linuxops_env.host.formats.git.errors import fatal
from linuxops_env.host.formats.git.objects import Tag
from linuxops_env.host.formats.git.refs import TAGS, is_valid_name, short_name
from linuxops_env.host.sim.programs.git import ref_listing
from linuxops_env.host.sim.programs.git.commit import edit_message, given_message, tidied
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import require
from linuxops_env.host.sim.programs.git.worktree import WorkTree


def _list(repo: Repository, given: Arguments) -> None:
    refs = ref_listing.matching(repo.refs.all(TAGS), given.words)
    for name, oid in ref_listing.chosen(repo, given, refs):
        text = ref_listing.formatted(repo, given.get("format") or "%(refname:short)", name, oid)
        if "n" in given:
            lines = ref_listing.message_of(repo, oid).rstrip("\n").split("\n")
            text = f"{text:15} " + "\n    ".join(lines[: given.number("n", 1)])
        repo.process.print(text)


def _create(repo: Repository, given: Arguments) -> None:
    if len(given.words) > 2:
        raise fatal("too many arguments")
    name, start = [*given.words, "HEAD"][:2]
    oid = require(repo, start, None, "Failed to resolve '{}' as a valid ref.")
    if not is_valid_name(name):
        raise fatal(f"'{name}' is not a valid tag name.")
    old, message, kind = (
        repo.refs.get(TAGS + name),
        given_message(repo, given),
        repo.store.kind(oid),
    )
    if old and "f" not in given:
        raise fatal(f"tag '{name}' already exists")
    if message is not None or "a" in given:
        tagger = repo.identity("committer")
        message = edit_message(repo, "") if message is None else tidied(message, comments=True)
        oid = repo.put("tag", Tag(oid, kind, name, tagger, message).serialised())
    repo.set_ref(TAGS + name, oid)
    if old and old != oid:
        repo.process.print(f"Updated tag '{name}' (was {repo.short(old)})")


def tag(repo: Repository, args: list[str]) -> int:
    options = (
        f"{ref_listing.LISTING_OPTIONS} l|list n=? a|annotate m|message= F|file= d|delete f|force"
    )
    given, status = repo.parse(options, ref_listing.with_default_commit(args)), 0
    if "d" in given:
        for name in given.words:
            if is_valid_name(name) and (oid := repo.refs.get(TAGS + name)):
                repo.delete_ref(TAGS + name)
                repo.process.print(f"Deleted tag '{name}' (was {repo.short(oid)})")
            else:
                repo.process.eprint(f"error: tag '{name}' not found.")
                status = 1
    elif not given.words or given.any("l", "n", *ref_listing.FILTERS):
        _list(repo, given)
    else:
        _create(repo, given)
    return status


def _described(repo: Repository, given: Arguments, oid: str) -> str:
    store, history = repo.store, repo.store.ancestors([oid])
    tags = ref_listing.matching(repo.refs.all(TAGS), given.all("match"))
    reached = {name: at for name, tip in tags.items() if (at := store.peel(tip)) in history and at}
    candidates = [
        (len(history - store.ancestors([at])), not annotated, -age, short_name(name))
        for name, at in reached.items()
        if (annotated := store.kind(tags[name]) == "tag") or "tags" in given
        for age in [store.tag(tags[name]).tagger.time if annotated else 0]
    ]
    distance, *_, name = min(candidates, default=(-1, True, 0, ""))
    length = given.number("abbrev", -1)
    if distance and "exact-match" in given and tags:
        raise fatal(f"no tag exactly matches '{oid}'")
    if candidates:
        plain = not length or not (distance or "long" in given)
        return name if plain else f"{name}-{distance}-g{repo.short(oid, max(0, length))}"
    if "always" in given:
        return repo.short(oid, max(0, length))
    if reached:
        advice = "However, there were unannotated tags: try --tags."
        raise fatal(f"No annotated tags can describe '{oid}'.\n{advice}")
    if tags:
        raise fatal(f"No tags can describe '{oid}'.\nTry --always, or create some tags.")
    raise fatal("No names found, cannot describe anything.")


def describe(repo: Repository, args: list[str]) -> None:
    given, mark = repo.parse("tags always long abbrev= dirty=? exact-match match=", args), ""
    if "dirty" in given and WorkTree(repo).snapshot(repo.index.paths()) != repo.store.files(
        repo.head
    ):
        mark = given.get("dirty") or "-dirty"
    for word in given.words or ["HEAD"]:
        oid = require(repo, word, "commit", "Not a valid object name {}")
        repo.process.print(_described(repo, given, oid) + mark)
