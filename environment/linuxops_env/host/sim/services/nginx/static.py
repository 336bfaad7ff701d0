"""Serving files, with the worker's own permissions: `try_files`, `index` and `autoindex`."""

import errno
import html
from datetime import UTC, datetime
from typing import Final
from urllib.parse import quote

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.formats.nginx_syntax import reason
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.programs.network.messages import Headers
from linuxops_env.host.sim.services.nginx.variables import document_root, expand, file_path
from linuxops_env.host.sim.services.nginx.visit import Jump, Outcome, Refusal, Reply, Visit

_ABSENT: Final = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)
_FORBIDDEN: Final = (errno.EACCES, errno.ELOOP)
_USUAL_TYPES: Final = {"html": "text/html", "gif": "image/gif", "jpg": "image/jpeg"}
_NAME_WIDTH: Final = 50


def escape_uri(uri: str) -> str:
    return quote(encode(uri), safe="/!$&'()*+,:;=@[]")


def content_type(visit: Visit) -> str:
    holder = visit.block.holder("types")
    types = holder.types or {} if holder else _USUAL_TYPES
    stem, _, extension = visit.uri.rpartition("/")[2].rpartition(".")
    return types.get(extension.lower() if stem else "") or visit.block.value(
        "default_type", "text/plain"
    )


def try_files(visit: Visit) -> Outcome | None:
    """None if a file was found, which is then the request's URI."""
    if "try_files" not in visit.block.own:
        return None
    *choices, fallback = visit.block.words("try_files")
    holder = visit.block.holder("root", "alias")
    alias = holder if holder and "alias" in holder.own else None
    for choice in choices:
        name = expand(visit, choice.removesuffix("/"))
        if alias and not alias.pattern and "$" in choice:
            name = name.removeprefix(alias.path)
        path = document_root(visit) + name if alias else file_path(visit, name)
        try:
            if visit.files.stat(path).is_dir != choice.endswith("/"):
                continue
        except OSError as error:
            if error.errno not in _ABSENT:
                visit.log("crit", f'stat() "{path}" failed {reason(error)}')
            continue
        if alias is None or not alias.pattern:
            visit.uri = (alias.path if alias else "") + name
        elif not choice.endswith("/"):
            visit.uri = visit.alias_suffix = name
        return None
    if fallback.startswith("="):
        return Refusal(int(fallback[1:]))
    uri, _, args = expand(visit, fallback).partition("?")
    return Jump(uri, None if uri.startswith("@") else args)


def serve(visit: Visit) -> Outcome:
    if visit.method not in ("GET", "HEAD", "POST"):
        return Refusal(405)
    path = file_path(visit, visit.uri)
    if visit.uri.endswith("/"):
        return _index(visit, path)
    packed: Headers = ()
    mode = visit.block.value("gzip_static", "off")
    if mode != "off" and visit.files.find(f"{path}.gz"):
        visit.varies = mode == "on"
        if mode == "always" or visit.accepts_gzip:
            path, packed = f"{path}.gz", (("Content-Encoding", "gzip"),)
    try:
        inode = visit.files.stat(path)
        if not visit.files.allows(inode, READ):
            raise fail(errno.EACCES)
    except OSError as error:
        return _failed(visit, error, f'open() "{path}" failed')
    if inode.is_dir:
        return Refusal(301, f"{escape_uri(visit.uri)}/{'?' if visit.args else ''}{visit.args}")
    if not inode.is_file:
        visit.log("crit", f'"{path}" is not a regular file')
        return Refusal(404)
    if visit.method == "POST":
        return Refusal(405)
    tag = (("ETag", f'"{int(inode.mtime):x}-{inode.size:x}"'),)
    return Reply(
        200,
        b"" if visit.request.method == "HEAD" else visit.files.read(path),
        content_type(visit),
        inode.size,
        inode.mtime,
        headers=(tag if visit.block.flag("etag", True) else ()) + packed,
        allows_ranges=not packed,
    )


def _failed(visit: Visit, error: OSError, what: str) -> Refusal:
    status = 404 if error.errno in _ABSENT else 403 if error.errno in _FORBIDDEN else 500
    if status != 404 or visit.block.flag("log_not_found", True):
        visit.log("crit" if status == 500 else "error", f"{what} {reason(error)}")
    return Refusal(status)


def _index(visit: Visit, directory: str) -> Outcome:
    for template in visit.block.words("index") or ["index.html"]:
        name = expand(visit, template)
        if name.startswith("/"):
            return Jump(name)
        try:
            visit.files.stat(directory + name)
        except OSError as error:
            if error.errno == errno.ENOENT and visit.files.is_dir(directory):
                continue
            verdict = "is forbidden" if error.errno in _FORBIDDEN else "is not found"
            return _failed(visit, error, f'"{directory}{name}" {verdict}')
        return Jump(visit.uri + name)
    if not visit.block.flag("autoindex") or visit.method == "POST":
        visit.log("error", f'directory index of "{directory}" is forbidden')
        return Refusal(403)
    try:
        entries = visit.files.scandir(directory)
    except OSError as error:
        return _failed(visit, error, f'opendir() "{directory.removesuffix("/")}" failed')
    visit.machine.budget.spend(15 * len(entries))
    shown = [(n, visit.files.find(directory + n) or i) for n, i in entries if n[0] != "."]
    shown.sort(key=lambda entry: (not entry[1].is_dir, entry[0]))
    title = f"Index of {html.escape(visit.uri)}"
    lines = [
        "<html>",
        f"<head><title>{title}</title></head>",
        "<body>",
        f'<h1>{title}</h1><hr><pre><a href="../">../</a>',
        *(_listing_line(name, inode) for name, inode in shown),
        "</pre><hr></body>",
        "</html>\r\n",
    ]
    return Reply(200, encode("\r\n".join(lines)), "text/html")


def _listing_line(name: str, inode: Inode) -> str:
    slash = "/" if inode.is_dir else ""
    label = name + slash if len(name) < _NAME_WIDTH else name
    label = label if len(label) <= _NAME_WIDTH else f"{label[: _NAME_WIDTH - 3]}..>"
    return (
        f'<a href="{quote(encode(name), safe="")}{slash}">{html.escape(label)}</a>'
        f"{' ' * (_NAME_WIDTH - len(label))} "
        f"{datetime.fromtimestamp(int(inode.mtime), UTC):%d-%b-%Y %H:%M} "
        f"{'-' if inode.is_dir else inode.size:>19}"
    )
