"""git fsck, gc, prune and count-objects."""

from collections.abc import Iterable
from contextlib import suppress

from linuxops_env.host.formats.git.errors import NotModelledError
from linuxops_env.host.formats.git.objects import NO_ID, loose_path, object_id
from linuxops_env.host.formats.git.packs import write_pack
from linuxops_env.host.sim.programs.git.reflog import cutoff, expire
from linuxops_env.host.sim.programs.git.repository import Repository


def _reachable(repo: Repository, *, reflogs: bool = True) -> set[str]:
    refs = repo.refs.all()
    pending = [
        *refs.values(),
        *filter(None, [repo.head]),
        *(row[2].id for row in repo.index.rows()),
    ]
    for name in ("HEAD", *refs) if reflogs else ():
        pending += [oid for move in repo.refs.log(name) for oid in move[:2] if oid != NO_ID]
    found = set()
    while pending:
        if (oid := pending.pop()) not in found:
            if repo.store.find(oid) is None:
                raise NotModelledError("checking or packing a repository that lacks objects")
            found.add(oid)
            pending += repo.store.links(oid)
    return found


def fsck(repo: Repository, args: list[str]) -> None:
    options = "full strict unreachable dangling no-dangling lost-found no-reflogs no-progress"
    given, store = repo.parse(options, args), repo.store
    if given.words or any(object_id(*store.read(oid)) != oid for oid in store.ids()):
        raise NotModelledError("checking named or altered objects")
    if repo.head is None:
        repo.process.eprint(f"notice: HEAD points to an unborn branch ({repo.branch})")
    if not repo.refs.all():
        repo.process.eprint("notice: No default references")
    reached = _reachable(repo, reflogs=not given.any("no-reflogs", "lost-found"))
    lost = [oid for oid in store.ids() if oid not in reached]
    used = {link for oid in lost for link in store.links(oid)}
    for oid in lost:
        kind, data = store.read(oid)
        if "unreachable" in given:
            repo.process.print(f"unreachable {kind} {oid}")
        elif oid not in used:
            repo.process.write(f"dangling {kind} {oid}\n" * ("no-dangling" not in given))
            if "lost-found" in given:
                path = repo.path(f"lost-found/{'commit' if kind == 'commit' else 'other'}/{oid}")
                repo.replace_file(path, data if kind == "blob" else f"{oid}\n")


def _remove_loose(repo: Repository, ids: Iterable[str], before: float = float("inf")) -> None:
    for path in map(loose_path, ids):
        if repo.files.stat(repo.path(path)).mtime < before:
            repo.discard(path)
            with suppress(OSError):
                repo.files.rmdir(repo.path(path.rpartition("/")[0]))


def prune(repo: Repository, args: list[str]) -> None:
    before = cutoff(repo, repo.parse("expire=", args).get("expire") or "now")
    _remove_loose(repo, sorted(set(repo.store.loose_ids()) - _reachable(repo)), before)


def gc(repo: Repository, args: list[str]) -> None:
    given, store = repo.parse("prune=? aggressive q|quiet auto force", args), repo.store
    if "auto" in given:
        return
    before = cutoff(repo, given.get("prune") or "2 weeks")
    expire(repo, ["--all"])
    direct = {name: oid for name, oid in repo.refs.all().items() if repo.refs.target(name) == name}
    repo.refs.packed.update(direct)
    repo.write_packed_refs()
    repo.discard(*direct)
    objects = {oid: store.read(oid) for oid in store.ids()}
    reached, old_packs = _reachable(repo), list(store.packs)
    repo.budget.spend(sum(30 + (len(data) >> 5) for _, data in objects.values()))
    pack, index = write_pack({oid: objects[oid] for oid in reached if oid in objects})
    stem = f"objects/pack/pack-{pack[-20:].hex()}"
    if reached and stem not in old_packs:
        repo.files.makedirs(repo.path("objects/pack"))
        repo.files.write(repo.path(f"{stem}.pack"), pack, mode=0o444)
        repo.files.write(repo.path(f"{stem}.idx"), index, mode=0o444)
    repo.discard(*(old + end for old in old_packs if old != stem for end in (".idx", ".pack")))
    store.packs.clear()
    for oid in sorted(objects.keys() - reached):
        repo.put(*objects[oid])
    loose = store.loose_ids()
    _remove_loose(repo, [oid for oid in loose if oid in reached])
    _remove_loose(repo, [oid for oid in loose if oid not in reached], before)


def count_objects(repo: Repository, args: list[str]) -> None:
    given, store, loose = repo.parse("v|verbose", args), repo.store, repo.store.loose_ids()
    size = sum(4 * repo.files.stat(repo.path(loose_path(oid))).blocks for oid in loose)
    if "v" not in given:
        repo.process.print(f"{len(loose)} objects, {size} kilobytes")
        return
    packed = [oid for pack in store.packs.values() for oid in pack.offsets]
    paths = [repo.path(stem + end) for stem in store.packs for end in (".idx", ".pack")]
    repo.process.print(
        f"count: {len(loose)}\nsize: {size}\nin-pack: {len(packed)}\npacks: {len(store.packs)}\n"
        f"size-pack: {sum(repo.files.stat(path).size for path in paths) // 1024}\n"
        f"prune-packable: {len(set(packed) & set(loose))}\ngarbage: 0\nsize-garbage: 0"
    )
