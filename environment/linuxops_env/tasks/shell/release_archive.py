"""Packing a directory into an archive, leaving some of it out."""

import gzip
import io
import posixpath
import tarfile
import zlib
from typing import Final

from linuxops_env.tasks.base import TaskRandom
from linuxops_env.tasks.shell.assignment import Assignment, shell_task
from linuxops_env.tasks.shell.samples import SERVICES, token
from linuxops_env.tasks.shell.workspace import (
    Workspace,
    WrongAnswerError,
    cut,
    judged_by,
    laid_out,
    require,
    require_content,
)

_PROMPT: Final = """
Pack the directory app into release.tar.gz, a gzip-compressed tar archive, so that unpacking it
gives one directory, {name}-{version}, with the contents of app in it. Keep the files' modes, and
leave app as it is.

Leave out, at any depth, directories named exactly `{cache}` with all that they hold, files whose
names end in `.log`, and files named exactly `.env`. Every other file goes in, hidden ones too.
"""
_MAX_UNPACKED: Final = 4 * 2**20
_UNREADABLE: Final = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    RecursionError,
    zlib.error,
    tarfile.TarError,
)


def _members(archive: bytes) -> dict[str, tuple[int, bytes | None]]:
    """Mode and content by path. A directory has no content."""
    members: dict[str, tuple[int, bytes | None]] = {}
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(_MAX_UNPACKED + 1)
        require(
            len(plain) <= _MAX_UNPACKED,
            f"release.tar.gz holds far more than app: over {_MAX_UNPACKED:,} bytes",
        )
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as tar:
            for member in tar:
                # A file that is named twice is stored the second time as a link to itself.
                is_plain = member.isdir() or member.isfile() or member.islnk()
                kind = f"has {member.size} bytes" if is_plain else "is a link or a special file"
                require(
                    is_plain and member.size <= _MAX_UNPACKED,
                    f"the archive's {cut(member.name)} {kind}, and should be a copy from app",
                )
                stream = tar.extractfile(member)
                content = stream.read() if stream else None
                members[posixpath.normpath(member.name)] = (member.mode, content)
    except _UNREADABLE as error:
        raise WrongAnswerError(
            f"release.tar.gz is not a gzip-compressed tar archive: {cut(str(error))}"
        ) from None
    return members


def _generate(rng: TaskRandom) -> Assignment:
    name, *modules = rng.sample(SERVICES, 4)
    version = f"{rng.randint(1, 4)}.{rng.randrange(20)}.{rng.randrange(10)}"
    top, cache = f"{name}-{version}", rng.choice(("cache", "tmp", "build"))
    shipped = ["README.md", ".env.example", ".version", "bin/start", "conf/signing.key"]
    shipped += [f"src/{module}/{file}" for module in modules for file in ("main.py", f"{cache}.py")]
    shipped += [
        "docs/Release Notes.txt",
        "docs/catalog",
        "conf/app.log.conf",
        f"{cache}d/index.txt",
    ]
    left_out = [".env", "debug.log", f"{cache}/index.bin", f"src/{modules[0]}/.env"]
    left_out += [f"src/{modules[1]}/{cache}/a/b.bin", f"src/{modules[2]}/trace.log"]
    tree = {f"app/{path}": f"# {path}\n{token(rng, 32)}\n" for path in shipped + left_out}
    modes = {"app/bin/start": 0o755, "app/conf/signing.key": 0o600}
    expected = {
        f"{top}/{path}": (modes.get(f"app/{path}", 0o644), tree[f"app/{path}"].encode())
        for path in shipped
    }

    def check(workspace: Workspace) -> None:
        members = _members(workspace.read("release.tar.gz", f"{len(expected)} files below {top}"))
        for path, (mode, content) in expected.items():
            has_mode, has = members.get(path, (0, None))
            if has is None:
                files = sorted(name for name, (_, held) in members.items() if held is not None)
                listed = cut(", ".join(files)) or "none"
                raise WrongAnswerError(f"the archive lacks the file {path}; its files: {listed}")
            require_content(f"the archive's {path}", has, content)
            require(
                has_mode & 0o7777 == mode,
                f"the archive's {path} has mode {has_mode & 0o7777:o}, and should have {mode:o}",
            )
        for path in sorted(members.keys() - expected.keys() - {"."}):
            leads_on = any(wanted.startswith(f"{path}/") for wanted in expected)
            require(
                leads_on and members[path][1] is None,
                f"the archive holds {cut(path)}, which should be left out",
            )
        workspace.require_tree("app", tree, tree)

    excludes = f"--exclude={cache} --exclude='*.log' --exclude=.env"
    renamed = f"--transform 's/^app/{top}/'"
    prune = f"\\( -name {cache} -o -name '*.log' -o -name .env \\) -prune -exec rm -r {{}} +"
    return Assignment(
        _PROMPT.format(name=name, version=version, cache=cache),
        laid_out(tree, modes),
        judged_by(check),
        oracle=f"tar czf release.tar.gz {excludes} {renamed} app",
        alternatives={
            "a pruned copy": f"cp -a app {top}; find {top} {prune}; tar c ./{top} | gzip "
            "> release.tar.gz",
        },
        cheats={
            "everything": f"tar czf release.tar.gz {renamed} app",
            "wrong top directory": f"tar czf release.tar.gz {excludes} app",
            "not compressed": f"tar cf release.tar.gz {excludes} {renamed} app",
            "hidden files missed": f"tar czf release.tar.gz {excludes} {renamed} app/*",
            "too loose": f"tar czf release.tar.gz {excludes} --exclude='*{cache}*' {renamed} app",
            "pruned in place": f"find app {prune}; tar czf release.tar.gz {renamed} app",
        },
    )


TASK: Final = shell_task(
    "release-archive", "medium", "Pack a release tarball without its caches and secrets.", _generate
)
