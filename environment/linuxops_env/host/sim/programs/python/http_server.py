"""`python3 -m http.server`: a directory's files, over HTTP."""

import html
import mimetypes
import posixpath
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Final
from urllib.parse import quote, unquote

from linuxops_env.host.sim.kernel.confined import files_of
from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.network import Connection, Listener, endpoint, parse_port
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.resolver import resolve_to_dial
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.network.http import Server
from linuxops_env.host.sim.programs.network.messages import Headers, Request, Response, http_date

_OPTIONS: Final = Options("b|bind= d|directory=", usage_status=2)
_BACKLOG: Final = 5
_EXPLANATIONS: Final = {
    400: "Bad request syntax or unsupported method",
    404: "Nothing matches the given URI",
    501: "Server does not support this operation",
}
ERROR_PAGE: Final = """<!DOCTYPE HTML>
<html lang="en">
    <head>
        <meta charset="utf-8">
        <title>Error response</title>
    </head>
    <body>
        <h1>Error response</h1>
        <p>Error code: {0}</p>
        <p>Message: {1}.</p>
        <p>Error code explanation: {0} - {2}.</p>
    </body>
</html>
"""
_LISTING: Final = """<!DOCTYPE HTML>
<html lang="en">
<head>
<meta charset="utf-8">
<title>Directory listing for {0}</title>
</head>
<body>
<h1>Directory listing for {0}</h1>
<hr>
<ul>
{1}</ul>
<hr>
</body>
</html>
"""


@cache
def _types() -> dict[str, str]:
    """Python's own table. Nothing is read from the real machine's mime.types."""
    table: dict[str, str] = vars(mimetypes)["_types_map_default"]
    return {**table, ".gz": "application/gzip", ".js": "text/javascript"}


def _response(status: int, reason: str, headers: Headers, body: bytes = b"") -> Response:
    return Response(
        status, reason, (*headers, ("Content-Length", str(len(body)))), body, "HTTP/1.0"
    )


def _error(status: int, message: str) -> Response:
    page = ERROR_PAGE.format(status, html.escape(message, quote=False), _EXPLANATIONS[status])
    headers = (("Connection", "close"), ("Content-Type", "text/html;charset=utf-8"))
    return _response(status, message, headers, encode(page))


def _listing(files: Files, path: str, shown: str) -> Response:
    try:
        entries = sorted(files.scandir(path), key=lambda entry: entry[0].lower())
    except OSError:
        return _error(404, "No permission to list directory")
    items = []
    for name, inode in entries:
        files.table.budget.spend(10)
        link = f"{name}/" if files.is_dir(f"{path}/{name}") else name
        label = html.escape(f"{name}@" if inode.is_link else link, quote=False)
        items.append(f'<li><a href="{quote(encode(link))}">{label}</a></li>\n')
    page = _LISTING.format(html.escape(unquote(shown), quote=False), "".join(items))
    return _response(200, "OK", (("Content-type", "text/html; charset=utf-8"),), encode(page))


@dataclass(frozen=True)
class FileServer(Server):
    directory: str

    def respond(
        self, client: Process, record: ProcessRecord, connection: Connection, request: Request
    ) -> Response:
        response = self._answer(files_of(connection.machine.table, record), request)
        when = datetime.fromtimestamp(int(client.now), UTC)
        lines = [f"code {response.status}, message {response.reason}"] * (response.status >= 400)
        for line in (*lines, f'"{request.line}" {response.status} -'):
            entry = f"{connection.client} - - [{when:%d/%b/%Y %H:%M:%S}] {line}\n"
            connection.machine.processes.write(record, 2, encode(entry))
        usual = (("Server", "SimpleHTTP/0.6 Python/3.11.2"), ("Date", http_date(client.now)))
        return response._replace(headers=usual + response.headers)

    def _answer(self, files: Files, request: Request) -> Response:
        if not request.method:
            return _error(400, f"Bad request syntax ({request.line!r})")
        if request.method not in ("GET", "HEAD"):
            return _error(501, f"Unsupported method ({request.method!r})")
        uri, mark, query = request.target.partition("?")
        parts = posixpath.normpath(unquote(uri, errors="surrogateescape")).split("/")
        path = "/".join([self.directory, *(p for p in parts if p not in ("", ".", ".."))])
        if files.is_dir(path):
            if not uri.endswith("/"):
                return _response(301, "Moved Permanently", (("Location", f"{uri}/{mark}{query}"),))
            pages = (f"{path}/{name}" for name in ("index.html", "index.htm"))
            index = next((p for p in pages if (found := files.find(p)) and found.is_file), None)
            if index is None:
                return _listing(files, path, request.target)
            path = index
        elif uri.endswith("/"):
            return _error(404, "File not found")
        try:
            body, modified = files.read(path), files.stat(path).mtime
        except OSError:
            return _error(404, "File not found")
        kind = _types().get(posixpath.splitext(path)[1].lower(), "application/octet-stream")
        response = _response(200, "OK", (("Content-type", kind),), body)
        return response._replace(
            headers=(*response.headers, ("Last-Modified", http_date(modified)))
        )


def serve(process: Process, args: list[str], unbuffered: bool = False) -> int:
    options, network = _OPTIONS.parse(process, args), process.machine.network
    port = parse_port(options.operands[0]) if options.operands else 8000
    hosts = resolve_to_dial(process.files, options.get("b") or "0.0.0.0")
    if port is None or not hosts or options.operands[1:]:
        process.unsupported("http.server on this address or port")
    listener = Listener(hosts[0], port, 0, _BACKLOG, dual_stack=hosts[0] == "::")
    try:
        network.check_bind(listener, process.cred.uid)
    except OSError as error:
        process.eprint("Traceback (most recent call last):")
        process.eprint('  File "/usr/lib/python3.11/socketserver.py", line 472, in server_bind')
        process.eprint("    self.socket.bind(self.server_address)")
        process.eprint(f"{type(error).__name__}: [Errno {error.errno}] {error.strerror}")
        return 1
    pid = process.become_daemon(FileServer(options.get("d") or process.cwd))
    process.machine.processes.update(pid, cred=process.cred, cwd=process.cwd)
    network.listen(listener._replace(pid=pid), process.cred.uid)
    # Python holds back what it prints to a file, and a server never ends to flush it.
    if unbuffered:
        url = f"http://{endpoint(hosts[0], port)}/"
        process.print(f"Serving HTTP on {hosts[0]} port {port} ({url}) ...")
    return process.stay()
