"""git archive, as tar."""

import gzip

from linuxops_env.host.formats.git.errors import NotModelledError, fatal, usage
from linuxops_env.host.formats.git.objects import EXECUTABLE, LINK
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.programs.archives import tar_format
from linuxops_env.host.sim.programs.git.pathspec import Pathspec
from linuxops_env.host.sim.programs.git.repository import Repository
from linuxops_env.host.sim.programs.git.revisions import require
from linuxops_env.host.sim.programs.git.worktree import folders_of


def archive(repo: Repository, args: list[str]) -> None:
    given, store = repo.parse("o|output= format= prefix=", args), repo.store
    if not given.words:
        raise usage("archive [<options>] <tree-ish> [<path>...]")
    output, prefix = given.get("o") or "/dev/stdout", given.get("prefix") or ""
    implied = next((end for end in ("tgz", "tar.gz", "zip") if output.endswith(f".{end}")), "tar")
    if (kind := given.get("format") or implied) not in ("tar", "tgz", "tar.gz"):
        raise NotModelledError(f"the archive format {kind}")
    oid = require(repo, given.words[0], None, "not a valid object name: {}")
    files, spec = store.files(oid), Pathspec(repo, given.words[1:] or ["."])
    if any(p.endswith(".gitattributes") and b"export-" in store.blob(files[p].id) for p in files):
        raise NotModelledError("the export attributes")
    if given.words[1:] and (missing := spec.unmatched(files)):
        raise fatal(f"pathspec '{missing[0].given}' did not match any files")
    commit = store.peel(oid, "commit")
    time = store.commit(commit).committer.time if commit else int(repo.process.now)
    folder = tar_format.Member("", "5", 0o775, 0, 0, "root", "root", time)
    members = {prefix: folder} if prefix.endswith("/") else {}
    for path in spec.select(path for path in files if path.startswith(repo.prefix)):
        name, mode, data = path[len(repo.prefix) :], files[path].mode, store.blob(files[path].id)
        members |= dict.fromkeys((prefix + above for above in folders_of(name)), folder)
        file = folder._replace(kind="0", mode=0o775 if mode == EXECUTABLE else 0o664, data=data)
        link = folder._replace(kind="2", mode=0o777, link=decode(data))
        members[prefix + name] = link if mode == LINK else file
    repo.budget.spend(tar_format.HEADER_WORK * len(members))
    repo.budget.spend_bytes(sum(len(member.data) for member in members.values()))
    parts = [
        tar_format.pack(member._replace(name=name), "posix") for name, member in members.items()
    ]
    packed = tar_format.finish(b"".join(parts))
    repo.budget.spend(len(packed) >> 5)
    repo.process.write_operand(output, packed if kind == "tar" else gzip.compress(packed, mtime=0))
