"""git cat-file, ls-tree, ls-files and check-ignore."""

from linuxops_env.host.formats.git.errors import GitError, fatal, usage
from linuxops_env.host.formats.git.objects import DIRECTORY, KINDS, Entry
from linuxops_env.host.sim.kernel.process import text_lines
from linuxops_env.host.sim.programs.git.invocation import Arguments
from linuxops_env.host.sim.programs.git.pathspec import Pathspec, from_top, quoted
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import find, lookup, require
from linuxops_env.host.sim.programs.git.worktree import WorkTree, collapsed

_BATCH_FORMAT = "%(objectname) %(objecttype) %(objectsize)"


def _row(entry: Entry) -> str:
    return f"{entry.mode:06o} {entry.kind} {entry.id}"


def _batch(repo: Repository, given: Arguments) -> None:
    template = given.get("batch") or given.get("batch-check") or _BATCH_FORMAT
    everything = "batch-all-objects" in given
    for line in repo.store.ids() if everything else text_lines(repo.process.read_stdin()):
        name, _, rest = line.partition(" ") if "%(rest)" in template else (line, "", "")
        oid = find(repo, name)
        if oid is None or (found := repo.store.find(oid)) is None:
            repo.process.print(f"{name} missing")
            continue
        text = template
        fields = {
            "objectname": oid,
            "objecttype": found[0],
            "objectsize": len(found[1]),
            "rest": rest,
        }
        for field, value in fields.items():
            text = text.replace(f"%({field})", str(value))
        if "%(" in text.replace(rest, ""):
            repo.process.unsupported(f"the format {template}")
        repo.process.print(text)
        repo.process.write(found[1] + b"\n" if "batch" in given else b"")


def cat_file(repo: Repository, args: list[str]) -> int:
    given, store = repo.parse("p t s e batch=? batch-check=? batch-all-objects", args), repo.store
    if given.any("batch", "batch-check"):
        _batch(repo, given)
        return 0
    mode = given.last_of("p", "t", "s", "e")
    if len(given.words) != (1 if mode else 2):
        raise usage("cat-file <type> <object>\n   or: git cat-file (-e | -p | -t | -s) <object>")
    name = given.words[-1]
    oid = lookup(repo, name)
    if oid and mode == "e":
        return int(store.find(oid) is None)
    if oid is None or store.find(oid) is None:
        raise fatal(f"Not a valid object name {name}")
    if mode is None and given.words[0] not in KINDS:
        raise fatal(f'invalid object type "{given.words[0]}"')
    if mode is None and (oid := store.peel(oid, given.words[0])) is None:
        raise fatal(f"git cat-file {name}: bad file")
    kind, data = store.read(oid)
    if mode in ("t", "s"):
        repo.process.print(kind if mode == "t" else str(len(data)))
    elif mode and kind == "tree":
        for path, entry in store.tree(oid).items():
            repo.process.print(f"{_row(entry)}\t{quoted(repo, path)}")
    else:
        repo.process.write(data)
    return 0


def _print_path(repo: Repository, given: Arguments, lead: str, path: str) -> None:
    path = path if given.any("full-name", "full-tree") else repo.shown(path)
    repo.process.write(lead + (f"{path}\0" if "z" in given else f"{quoted(repo, path)}\n"))


def ls_tree(repo: Repository, args: list[str]) -> None:
    given = repo.parse("r t d l|long z name-only|name-status full-name full-tree abbrev=?", args)
    if not given.words:
        raise usage("ls-tree [<options>] <tree-ish> [<path>...]")
    top = repo.store.peel(require(repo, given.words[0], None, "Not a valid object name {}"), "tree")
    if top is None:
        raise fatal("not a tree object")
    prefix = "" if "full-tree" in given else repo.prefix
    # A trailing slash asks for what is in a directory, and not for the directory.
    wanted = [
        (from_top(repo, word, prefix) + "/" * word.endswith(("/", "."))).lstrip("/")
        for word in given.words[1:] or ["."]
    ]
    pending = list(reversed(list(repo.store.tree(top).items())))
    while pending:
        path, entry = pending.pop()
        is_tree = entry.mode == DIRECTORY
        leads_on = is_tree and any(other.startswith(f"{path}/") for other in wanted)
        inside = any(
            f"{path}/".startswith(other.rstrip("/") + "/") or not other for other in wanted
        )
        enters = leads_on or (is_tree and inside and "r" in given)
        if enters:
            pending += [(f"{path}/{n}", e) for n, e in repo.store.tree(entry.id).items()][::-1]
        shows_trees = "t" in given or ("d" in given and "r" in given)
        if shows_trees if enters else inside and (is_tree or "d" not in given):
            oid = repo.short(entry.id, given.number("abbrev", 0)) if "abbrev" in given else entry.id
            lead = _row(entry._replace(id=oid))
            if "l" in given:
                lead += f" {'-' if is_tree else len(repo.store.blob(entry.id)):>7}"
            _print_path(repo, given, "" if "name-only" in given else f"{lead}\t", path)


def ls_files(repo: Repository, args: list[str]) -> None:
    given = repo.parse(
        "c|cached d|deleted m|modified o|others i|ignored s|stage u|unmerged z exclude-standard "
        "directory error-unmatch full-name",
        args,
    )
    spec, listed = Pathspec(repo, given.words or ["."]), []
    tree = WorkTree(repo) if given.any("o", "i", "d", "m") else None
    if "i" in given and not given.any("o", "c"):
        raise fatal("ls-files -i must be used with either -o or -c")
    if "i" in given and "exclude-standard" not in given:
        raise fatal("ls-files --ignored needs some exclude pattern")
    if tree and "o" in given:
        found, others = tree.untracked(), repo.index.paths()
        paths = found.files + found.ignored * ("exclude-standard" not in given)
        paths, others = (found.ignored, others + found.files) if "i" in given else (paths, others)
        if "directory" in given:
            paths = collapsed(spec.select(paths + found.empty * ("i" not in given)), others, spec)
        listed += [("", path) for path in spec.select(paths)]
    for path, stage, entry in repo.index.rows():
        if path not in spec or (tree and "i" in given and not tree.ignores.ignores(path)):
            continue
        times = int(
            bool(stage) if "u" in given else given.any("c", "s") or not given.any("o", "d", "m")
        )
        if tree and given.any("d", "m"):
            current = tree.entry(path)
            times += ("d" in given and current is None) + ("m" in given and current != entry)
        listed += [(f"{entry.mode:o} {entry.id} {stage}\t" * given.any("s", "u"), path)] * times
    for lead, path in listed:
        _print_path(repo, given, lead, path)
    if "error-unmatch" in given and given.words:
        try:
            spec.require_known(path for _, path in listed)
        except GitError as error:
            raise GitError(f"{error.text}\nDid you forget to 'git add'?") from None


def check_ignore(repo: Repository, args: list[str]) -> int:
    given, tree, status = repo.parse("v|verbose q|quiet no-index", args), WorkTree(repo), 1
    if not given.words:
        raise fatal("no path specified")
    for word in given.words:
        path = from_top(repo, word)
        rule = tree.ignores.rule_for(path, word.endswith("/") or repo.files.is_dir(word))
        if (
            rule
            and (rule.ignores or "v" in given)
            and (path not in repo.index or "no-index" in given)
        ):
            source, status = f"{rule.source}:{rule.line}:{rule.text}\t" * ("v" in given), 0
            repo.process.write(f"{source}{quoted(repo, word)}\n" * ("q" not in given))
    return status
