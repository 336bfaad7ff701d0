"""One URL: its requests and redirects, and where the answers are written."""

import re
import zlib
from typing import Final
from urllib.parse import unquote

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.network import Connection
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.network.curl import connecting, requests
from linuxops_env.host.sim.programs.network.curl.urls import (
    TransferError,
    Url,
    parse_url,
    resolve_reference,
)
from linuxops_env.host.sim.programs.network.http import Exchange
from linuxops_env.host.sim.programs.network.messages import Response, header

_METER: Final = (
    "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current\n"
    "                                 Dload  Upload   Total   Spent    Left  Speed\n"
)
_FIELD: Final = re.compile(r"%\{(\w+)\}|%header\{([^}]*+)\}|%%|\\[nrt]")
_ESCAPES: Final = {"%%": "%", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_TIMES: Final = "total namelookup connect appconnect pretransfer starttransfer redirect"
_KEEPALIVE_SECONDS: Final = 75
_NO_RESPONSE: Final = Response(0, "", (), version="HTTP/0")


def _meter_line(size: int) -> str:
    amount = str(size) if size < 100_000 else f"{size >> 10}k" if size < 10**7 else f"{size >> 20}M"
    done = f"{100 if size else 0:3} {amount:>5}"
    return f"\r{done}  {done}    0     0      0      0 --:--:-- --:--:-- --:--:--     0"


class Transfer:
    """`target` is the file to write: None for standard output, and empty for the URL's own name."""

    def __init__(self, process: Process, options: Parsed, text: str, target: str | None) -> None:
        self.process, self.options, self.text, self.target = process, options, text, target
        self.url: Url | None = None
        self.connection: Connection | None = None
        self.response, self.method = _NO_RESPONSE, "GET"
        self.heads, self.redirects, self.redirect_url, self.sent = b"", 0, "", 0

    def trace(self, line: str) -> None:
        if "v" in self.options:
            self.process.eprint(line)

    def run(self, sent: requests.Payload) -> None:
        process, options = self.process, self.options
        url, sent = requests.place(
            options, parse_url(process, self.text, "path-as-is" in options), sent
        )
        if self.target == "":
            self.target = url.path.rpartition("/")[2]
            if not self.target:
                if "s" not in options:
                    process.warn("Remote file name has no length!")
                raise TransferError(23, "Failed writing received data to disk/application")
        metered = not any(key in options for key in ("s", "no-progress-meter", "#"))
        if metered:
            process.write(_METER + _meter_line(0), 2)
        try:
            body = self._read_file(url) if url.scheme == "file" else self._fetch(url, sent)
        finally:
            if metered:
                process.write(_meter_line(len(self.response.body)) + "\n", 2)
        self._deliver(body)

    def _read_file(self, url: Url) -> bytes:
        self.url = url
        if "T" in self.options:
            self.process.unsupported("uploading to a file")
        try:
            return self.process.files.read(unquote(url.path))
        except OSError:
            raise TransferError(37, f"Couldn't open file {url.path}") from None

    def _fetch(self, first: Url, sent: requests.Payload) -> bytes:
        url, most = first, int(float(self.options.get("max-redirs") or 50))
        while True:
            response = self._ask(url, sent, (url.host, url.port) == (first.host, first.port))
            location = header(response.headers, "Location") if response.status // 100 == 3 else None
            self.redirect_url = resolve_reference(url, location) if location else ""
            if not location or "L" not in self.options:
                break
            if self.redirects == most:
                raise TransferError(47, f"Maximum ({most}) redirects followed")
            self.redirects += 1
            url = parse_url(self.process, self.redirect_url)
            if url.scheme == "file":
                raise TransferError(1, 'Protocol "file" not supported or disabled in libcurl')
            self.trace(f"* Issue another request to this URL: '{url}'")
            if response.status in (301, 302, 303) and sent.method == "POST":
                sent = requests.Payload("GET")
        if "compressed" in self.options and header(response.headers, "Content-Encoding") == "gzip":
            try:
                return zlib.decompressobj(31).decompress(response.body, MAX_BUFFER_BYTES + 1)
            except zlib.error:
                raise TransferError(61, "Error while processing content unencoding") from None
        return response.body

    def _ask(self, url: Url, sent: requests.Payload, trusted: bool) -> Response:
        process, options, self.url = self.process, self.options, url
        request = requests.build(process, options, url, sent, trusted)
        self.method, self.sent = request.method, len(request.body)
        connection = self.connection = connecting.connect(process, options, url, self.trace)
        if request.secure:
            offer = connecting.handshake(process, options, url, connection, self.trace)
            if offer.http2 and "http1.1" not in options and "0" not in options:
                request = request._replace(version="HTTP/2.0")
        self._trace_head(">", request.head)
        exchange = Exchange(process, connection, request)
        exchange.wait(process, process.now + (float(options.get("m") or 0) or float("inf")))
        if (response := exchange.response) is None:
            if exchange.heard:
                raise TransferError(1, "Received HTTP/0.9 when not allowed")
            raise TransferError(52, "Empty reply from server")
        self.response = response
        self.heads += response.head
        self._trace_head("<", response.head)
        if request.method == "HEAD" and "I" not in options:
            self._await_body(response)
        if response.body:
            self.trace(f"{{ [{len(response.body)} bytes data]")
        stays = (header(response.headers, "Connection") or response.version) not in (
            "close",
            "HTTP/1.0",
        )
        self.trace(
            f"* Connection #0 to host {url.host} left intact" if stays else "* Closing connection 0"
        )
        return response

    def _await_body(self, response: Response) -> None:
        """`-X HEAD` expects the body that the headers describe, until one side gives up."""
        size = header(response.headers, "Content-Length") or "0"
        if size == "0":
            return
        kept = _KEEPALIVE_SECONDS if header(response.headers, "Connection") == "keep-alive" else 0
        limit = float(self.options.get("m") or 0)
        self.process.sleep(limit if 0 < limit < kept else kept)
        if 0 < limit < kept:
            waited = f"Operation timed out after {limit * 1000:.0f} milliseconds"
            raise TransferError(28, f"{waited} with 0 out of {size} bytes received")
        raise TransferError(18, f"transfer closed with {size} bytes remaining to read")

    def _trace_head(self, mark: str, head: bytes) -> None:
        if "v" in self.options:
            for line in decode(head).split("\n")[:-1]:
                self.trace(f"{mark} {line}")

    def _deliver(self, body: bytes) -> None:
        options, status = self.options, self.response.status
        failed = status >= 400 and options.last_of("f", "fail-with-body")
        shown = self.heads if "i" in options or "I" in options else b""
        if (path := options.get("D")) is not None:
            self._write(path, self.heads)
        if failed != "f" or shown:
            self._write(self._output_path(), shown if failed == "f" else shown + body)
        if failed:
            raise TransferError(22, f"The requested URL returned error: {status}")

    def _output_path(self) -> str:
        if self.target in (None, "-"):
            return "-"
        path = "/".join(filter(None, [self.options.get("output-dir"), self.target]))
        if "create-dirs" in self.options and (parent := path.rpartition("/")[0]):
            with self.process.reporting(f"Error creating directory {parent}", 23):
                self.process.files.makedirs(parent, 0o750)
        return path

    def _write(self, path: str, data: bytes) -> None:
        path = "/dev/stdout" if path == "-" else path
        try:
            if path not in STREAM_PATHS:
                self.process.files.open(path)
        except OSError as error:
            problem = f"Failed to open the file {path}: {error.strerror}"
            requests.warn(self.process, self.options, problem)
            raise TransferError(23, "Failure writing output to destination") from None
        try:
            self.process.write_operand(path, data)
        except OSError:
            raise TransferError(23, "Failed writing body") from None

    def write_out(self, template: str, error: TransferError | None) -> str:
        """`-w`. No virtual time passes in a transfer, so its times and speeds are zero."""
        response, connection = self.response, self.connection
        values: dict[str, object] = {
            **dict.fromkeys(("http_code", "response_code"), f"{response.status:03}"),
            **{f"time_{name}": "0.000000" for name in _TIMES.split()},
            "content_type": header(response.headers, "Content-Type") or "",
            "errormsg": error or "",
            "exitcode": error.status if error else 0,
            "filename_effective": self.target or "",
            "http_version": response.version[5:].removesuffix(".0"),
            "local_ip": connection.client if connection else "",
            "local_port": connection.client_port if connection else 0,
            "method": self.method,
            "num_connects": int(connection is not None),
            "num_redirects": self.redirects,
            "redirect_url": self.redirect_url,
            "remote_ip": connection.address if connection else "",
            "remote_port": connection.port if connection else 0,
            "scheme": self.url.scheme.upper() if self.url and connection else "",
            "size_download": len(response.body),
            "size_header": len(self.heads),
            "size_upload": self.sent,
            "speed_download": 0,
            "url": self.text,
            "url_effective": self.url or self.text,
        }

        def field(match: re.Match[str]) -> str:
            if match[1] and match[1] not in values:
                self.process.unsupported(f"--write-out {match[0]}")
            found = str(values[match[1]]) if match[1] else header(response.headers, match[2] or "")
            self.process.machine.budget.spend(2 + (len(found or "") >> 4))
            return _ESCAPES.get(match[0], found or "")

        return _FIELD.sub(field, template)
