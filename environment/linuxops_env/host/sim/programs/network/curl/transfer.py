"""One URL: its requests and redirects, and where the answers are written."""

import math
import zlib
from functools import partial
from typing import Final
from urllib.parse import unquote

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES
from linuxops_env.host.sim.kernel.connecting import open_stream, send
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.streams import STREAM_PATHS
from linuxops_env.host.sim.kernel.waiting import Wait
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.network.curl import connecting, requests
from linuxops_env.host.sim.programs.network.curl.cookies import Jar
from linuxops_env.host.sim.programs.network.curl.urls import (
    TransferError,
    Url,
    check_allowed,
    parse_url,
    resolve_reference,
)
from linuxops_env.host.sim.programs.network.http import Exchange
from linuxops_env.host.sim.programs.network.messages import (
    Request,
    Response,
    content_length,
    header,
)

_METER: Final = (
    "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current\n"
    "                                 Dload  Upload   Total   Spent    Left  Speed\n"
)
_KEEPALIVE_SECONDS: Final = 75
_NO_RESPONSE: Final = Response(0, "", (), version="HTTP/0")


def _meter_line(size: int) -> str:
    amount = str(size) if size < 100_000 else f"{size >> 10}k" if size < 10**7 else f"{size >> 20}M"
    done = f"{100 if size else 0:3} {amount:>5}"
    return f"\r{done}  {done}    0     0      0      0 --:--:-- --:--:-- --:--:--     0"


class Transfer:
    """`target` is the file to write: None for standard output, and empty for the URL's own name."""

    def __init__(
        self,
        options: Parsed,
        text: str,
        target: str | None,
        sent: requests.Payload,
        now: float,
        jar: Jar,
    ) -> None:
        self.options, self.text, self.target, self.payload = options, text, target, sent
        self.started, self.deadline = now, now + (float(options.get("m") or 0) or math.inf)
        self.url: Url | None = None
        self.jar, self.offset, self._telnet = jar, 0, -1
        self.origin = ("", 0)
        # The client's address and port, and then the server's.
        self.ends = ("", 0, "", 0)
        self.request, self.response = Request("GET", "", ()), _NO_RESPONSE
        self.heads, self.redirects, self.redirect_url = b"", 0, ""
        self._exchange: Exchange | None = None
        self._is_metered = False
        # When a server that has no body to send will give up on a client that expects one.
        self._closes_at: float | None = None

    def trace(self, process: Process, line: str) -> None:
        if "v" in self.options:
            process.eprint(line)

    def advance(self, process: Process) -> Wait | None:
        """None once it is done. Raises TransferError."""
        try:
            url = self.url or self._begin(process)
            body = self._obtain(process, url)
        except TransferError:
            self._end_meter(process)
            if self.response.body and not self.redirect_url:
                self._deliver(process, self.response.body)
            raise
        if isinstance(body, Wait):
            return body
        self._end_meter(process)
        self._deliver(process, body)
        return None

    def _begin(self, process: Process) -> Url:
        options = self.options
        url = parse_url(process, self.text, "path-as-is" in options)
        url, self.payload = requests.place(options, url, self.payload)
        if self.target == "":
            self.target = url.path.rpartition("/")[2]
            if not self.target:
                if "s" not in options:
                    process.warn("Remote file name has no length!")
                raise TransferError(23, "Failed writing received data to disk/application")
        if (start := options.get("C")) is not None:
            old = process.files.find(self._output_path(process))
            self.offset = int(float(start)) if start != "-" else old.size if old else 0
            if self.offset and "s" not in options:
                process.eprint(f"** Resuming transfer from byte position {self.offset}")
        self._is_metered = not any(key in options for key in ("s", "no-progress-meter", "#"))
        if self._is_metered:
            process.write(_METER + _meter_line(0), 2)
        self.url, self.origin = url, (url.host, url.port)
        return url

    def _end_meter(self, process: Process) -> None:
        if self._is_metered:
            process.write(_meter_line(len(self.response.body)) + "\n", 2)

    def _obtain(self, process: Process, url: Url) -> bytes | Wait:
        if url.scheme == "file":
            return self._read_file(process, url)
        return self._converse(process, url) if url.scheme == "telnet" else self._fetch(process)

    def _converse(self, process: Process, url: Url) -> bytes | Wait:
        """`telnet://`, which is mostly a way to see whether a port is open."""
        if self.target is not None and self.target != "/dev/null":
            process.unsupported("telnet into a file")
        if self._telnet < 0:
            connection = connecting.connect(
                process, self.options, url, partial(self.trace, process)
            )
            self._telnet = process.adopt(open_stream(process, connection))
        while data := process.read_some(0):
            send(process, self._telnet, data)
        while data := process.read_some(self._telnet):
            process.write(b"" if self.target else data)
        if data is None and process.now < self.deadline:
            return Wait(self.deadline)
        process.close(self._telnet)
        if data is None:
            raise TransferError(28, "Time-out")
        self.trace(process, "* Closing connection 0")
        return b""

    def _read_file(self, process: Process, url: Url) -> bytes:
        if "T" in self.options:
            process.unsupported("uploading to a file")
        try:
            return process.files.read(unquote(url.path))
        except OSError:
            raise TransferError(37, f"Couldn't open file {url.path}") from None

    def _fetch(self, process: Process) -> bytes | Wait:
        while self.url is not None and self._closes_at is None:
            exchange = self._exchange = self._exchange or self._ask(process, self.url)
            if not exchange.advance(process) and process.now < self.deadline:
                return Wait(self.deadline, patient=True)
            exchange.abandon(process)
            self._exchange = None
            self._take(process, self.url, exchange)
            if not self._follows(process, self.url):
                break
        if self._closes_at is not None:
            if process.now < (until := min(self._closes_at, self.deadline)):
                return Wait(until)
            raise self._cut_short(process)
        response = self.response
        if "compressed" in self.options and header(response.headers, "Content-Encoding") == "gzip":
            try:
                return zlib.decompressobj(31).decompress(response.body, MAX_BUFFER_BYTES + 1)
            except zlib.error:
                self.response = response._replace(body=b"")
                raise TransferError(61, "Error while processing content unencoding") from None
        return response.body

    def _follows(self, process: Process, url: Url) -> bool:
        status, most = self.response.status, int(float(self.options.get("max-redirs") or 50))
        location = header(self.response.headers, "Location") if status // 100 == 3 else None
        self.redirect_url = resolve_reference(url, location) if location else ""
        if not location or not self.options.last_of("L", "location-trusted"):
            return False
        if self.redirects == most:
            raise TransferError(47, f"Maximum ({most}) redirects followed")
        self.redirects += 1
        url = parse_url(process, self.redirect_url)
        check_allowed(url, "=http,https")
        self.url = url
        self.trace(process, f"* Issue another request to this URL: '{url}'")
        if status in (301, 302, 303) and self.payload.method == "POST":
            self.payload = requests.Payload("GET")
        return True

    def _ask(self, process: Process, url: Url) -> Exchange:
        options, trace = self.options, partial(self.trace, process)
        check_allowed(url, options.get("proto") or "all")
        trusted = (url.host, url.port) == self.origin or "location-trusted" in options
        request = self.request = requests.build(
            process, options, url, self.payload, trusted, self.jar.offer(process, url), self.offset
        )
        proxy = connecting.proxy(process, options, url, trace)
        role = "proxy" if proxy else "host"
        connection = connecting.connect(process, options, proxy or url, trace, role)
        self.ends = (connection.client, connection.client_port, connection.address, connection.port)
        if proxy and request.secure:
            process.unsupported("a tunnel through a proxy")
        if proxy:
            headers = (*request.headers, ("Proxy-Connection", "Keep-Alive"))
            request = request._replace(target=str(url), headers=headers)
        if request.secure:
            offer = connecting.handshake(process, options, url, connection, trace)
            if offer.http2 and "http1.1" not in options and "0" not in options:
                request = request._replace(version="HTTP/2.0")
        self._trace_head(process, ">", request.head)
        return Exchange(process, connection, request._replace(deadline=self.deadline))

    def _take(self, process: Process, url: Url, exchange: Exchange) -> None:
        response = exchange.response
        if response is None or (exchange.is_whole and process.now > self.deadline):
            if process.now >= self.deadline:
                self.response = _NO_RESPONSE
                raise self._cut_short(process)
            if exchange.heard:
                raise TransferError(1, "Received HTTP/0.9 when not allowed")
            raise TransferError(52, "Empty reply from server")
        self.response, self.redirect_url = response, ""
        self.heads += response.head
        self._trace_head(process, "<", response.head)
        self.jar.learn(process, url, response.headers)
        if self.offset and response.status in (200, 416):
            self.response = response._replace(body=b"")
            if response.status == 200 and len(response.body) != self.offset:
                problem = "HTTP server doesn't seem to support byte ranges. Cannot resume."
                raise TransferError(33, problem)
        is_kept = header(response.headers, "Connection") == "keep-alive"
        # `-X HEAD` expects the body that the headers describe.
        is_misled = self.request.method == "HEAD" and "I" not in self.options
        if is_misled and content_length(response.headers):
            self._closes_at = process.now + _KEEPALIVE_SECONDS * is_kept
            return
        if response.body:
            self.trace(process, f"{{ [{len(response.body)} bytes data]")
        if not exchange.is_whole:
            raise self._cut_short(process)
        if (header(response.headers, "Connection") or response.version) in ("close", "HTTP/1.0"):
            self.trace(process, "* Closing connection 0")
        else:
            self.trace(process, f"* Connection #0 to host {url.host} left intact")

    def _cut_short(self, process: Process) -> TransferError:
        size, got = content_length(self.response.headers), len(self.response.body)
        if process.now >= self.deadline:
            waited = f"Operation timed out after {(self.deadline - self.started) * 1000:.0f}"
            share = f"{got} out of {size}" if size else str(got)
            return TransferError(28, f"{waited} milliseconds with {share} bytes received")
        if size is None:
            return TransferError(18, "transfer closed with outstanding read data remaining")
        return TransferError(18, f"transfer closed with {size - got} bytes remaining to read")

    def _trace_head(self, process: Process, mark: str, head: bytes) -> None:
        if "v" in self.options:
            for line in decode(head).split("\n")[:-1]:
                self.trace(process, f"{mark} {line}")

    def _deliver(self, process: Process, body: bytes) -> None:
        options, status = self.options, self.response.status
        is_complete = self.offset and status == 416
        failed = status >= 400 and not is_complete and options.last_of("f", "fail-with-body")
        shown = self.heads if "i" in options or "I" in options else b""
        if (path := options.get("D")) is not None:
            self._write(process, path, self.heads)
        if failed != "f" or shown:
            data = shown if failed == "f" else shown + body
            self._write(process, self._output_path(process), data, append=self.offset > 0)
        if failed:
            raise TransferError(22, f"The requested URL returned error: {status}")

    def _output_path(self, process: Process) -> str:
        if self.target in (None, "-"):
            return "-"
        path = "/".join(filter(None, [self.options.get("output-dir"), self.target]))
        if "create-dirs" in self.options and (parent := path.rpartition("/")[0]):
            with process.reporting(f"Error creating directory {parent}", 23):
                process.files.makedirs(parent, 0o750)
        return path

    def _write(self, process: Process, path: str, data: bytes, append: bool = False) -> None:
        path = "/dev/stdout" if path == "-" else path
        try:
            if path not in STREAM_PATHS:
                process.files.open(path)
        except OSError as error:
            problem = f"Failed to open the file {path}: {error.strerror}"
            requests.warn(process, self.options, problem)
            raise TransferError(23, "Failure writing output to destination") from None
        try:
            process.write_operand(path, data, append=append)
        except OSError:
            raise TransferError(23, "Failed writing body") from None
