"""One URL, through its redirections and retries."""

import base64
import math
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Final
from urllib.parse import unquote

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.network import Connection, endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.resolver import parse_address, resolve_to_dial
from linuxops_env.host.sim.kernel.waiting import Wait
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.programs.network.curl.urls import (
    TransferError,
    Url,
    parse_url,
    resolve_reference,
)
from linuxops_env.host.sim.programs.network.http import Exchange, tls_offer
from linuxops_env.host.sim.programs.network.messages import (
    Request,
    Response,
    content_length,
    header,
    http_date,
)
from linuxops_env.host.sim.programs.network.wget.reporting import (
    SPEED,
    Log,
    amount,
    progress,
    quoted,
    stamp,
)

FILE_ERROR, NETWORK_FAILURE, UNTRUSTED, NOT_AUTHORISED, SERVER_ERROR = 3, 4, 5, 6, 8
_REDIRECTS: Final = (301, 302, 303, 307, 308)
_DISTRUST: Final = {9: "is not yet activated", 10: "has expired"}


class FailedError(Exception):
    """It has been reported."""

    def __init__(self, status: int, may_retry: bool = False) -> None:
        self.status, self.may_retry = status, may_retry


class Download:
    """`output` is the descriptor for `-O`, and `kept` the server of a connection still open."""

    def __init__(
        self, options: Parsed, log: Log, url: Url, body: bytes | None, output: int | None
    ) -> None:
        self.options, self.log, self.url, self.body, self.output = options, log, url, body, output
        self.name = unquote(url.path.rpartition("/")[2], errors="surrogateescape")
        self.name = (self.name.replace("/", "%2F") or "index.html") + url.query.replace("/", "%2F")
        if prefix := options.get("P"):
            self.name = f"{prefix.rstrip('/')}/{self.name}"
        self.exchange: Exchange | None = None
        self.kept: tuple[str, int, str] | None = None
        self.attempt, self.redirects, self.saved = 1, 0, -1
        self.until, self.is_challenged, self.is_repeating = 0.0, False, False

    def advance(self, process: Process) -> int | Wait:
        while True:
            if self.exchange is None and process.now < self.until:
                return Wait(self.until)
            try:
                exchange = self.exchange = self.exchange or self._ask(process)
                if not exchange.advance(process) and process.now < self.until:
                    return Wait(self.until, patient=True)
                exchange.abandon(process)
                self.exchange, is_late, self.until = None, process.now >= self.until, 0.0
                if self._conclude(process, exchange, is_late):
                    return 0
            except FailedError as failure:
                self.kept, self.until = self.kept if not failure.may_retry else None, 0.0
                if not (failure.may_retry and self._retries(process)):
                    return failure.status

    def _retries(self, process: Process) -> bool:
        tries = self.options.get("t") or "20"
        if tries.isdigit() and 0 < int(tries) <= self.attempt:
            self.log.detail(process, "Giving up.\n\n")
            return False
        self.log.detail(process, "Retrying.\n\n")
        self.until = process.now + min(self.attempt, float(self.options.get("waitretry") or 10))
        self.attempt += 1
        return True

    # Asking

    def _ask(self, process: Process) -> Exchange:
        options, log = self.options, self.log
        process.machine.budget.spend(100)
        if not self.is_repeating:
            if "spider" in options:
                log.detail(process, "Spider mode enabled. Check if remote file exists.\n")
            again = f"(try:{self.attempt:2})  " * (self.attempt > 1)
            log.detail(process, f"--{stamp(process)}--  {again}{self.url}\n")
        self.is_repeating, connection = False, self._connect(process)
        log.detail(process, "HTTP request sent, awaiting response... ")
        limit = options.get(options.last_of("T", "read-timeout") or "") or "900"
        self.until = process.now + (float(limit) or math.inf)
        return Exchange(process, connection, self._request(process))

    def _connect(self, process: Process) -> Connection:
        url, log, network = self.url, self.log, process.machine.network
        if self.kept and self.kept[:2] == (url.host, url.port):
            with suppress(OSError):
                connection = network.connect(self.kept[2], url.port)
                host = f"[{url.host}]" if ":" in self.kept[2] else url.host
                log.detail(process, f"Reusing existing connection to {host}:{url.port}.\n")
                return connection
        family, is_named = self.options.last_of("4", "6"), not parse_address(url.host)
        found = resolve_to_dial(process.files, url.host)
        addresses = [each for each in found if family in (None, "46"[":" in each])]
        if is_named:
            outcome = ", ".join(addresses) or "failed: Temporary failure in name resolution."
            log.detail(process, f"Resolving {url.host} ({url.host})... {outcome}\n")
        if not addresses:
            log.notice(
                process, f"wget: unable to resolve host address {quoted(process, url.host)}\n"
            )
        was_refused = False
        for address in addresses:
            named = f"{url.host} ({url.host})|{address}|:{url.port}"
            log.detail(
                process, f"Connecting to {named if is_named else endpoint(address, url.port)}... "
            )
            try:
                connection = network.connect(address, url.port)
            except OSError as error:
                log.notice(process, f"failed: {error.strerror}.\n")
                was_refused = isinstance(error, ConnectionRefusedError)
                continue
            log.detail(process, "connected.\n")
            if url.scheme == "https":
                self._shake_hands(process, connection)
            self.kept = (url.host, url.port, address)
            return connection
        raise FailedError(NETWORK_FAILURE, was_refused and "retry-connrefused" in self.options)

    def _shake_hands(self, process: Process, connection: Connection) -> None:
        host, options = self.url.host, self.options
        offer = tls_offer(connection, "" if parse_address(host) else host)
        if offer is None or not offer.chain:
            cause = "A TLS fatal alert has been" if offer else "An unexpected TLS packet was"
            self.log.notice(
                process, f"GnuTLS: {cause} received.\nUnable to establish SSL connection.\n"
            )
            raise FailedError(NETWORK_FAILURE)
        paths = (tls.CA_BUNDLE, *options.all("ca-certificate"))
        trusted = [each for path in paths for each in tls.read_certificates(process.files, path)]
        distrust = tls.verify(process.machine.budget, offer.chain, trusted, process.now)
        is_strict, name, lines = "no-check-certificate" not in options, quoted(process, host), []
        if distrust is not None:
            lead = f"{'ERROR' if is_strict else 'WARNING'}: The certificate of {name}"
            fault = _DISTRUST.get(distrust.code, "doesn't have a known issuer")
            lines += [f"{lead} is not trusted.", f"{lead} {fault}."]
            lines += ["The certificate has expired"] * (offer.chain[0].not_after < process.now)
        if not offer.chain[0].names_host(host):
            lines.append(f"The certificate's owner does not match hostname {name}")
        self.log.notice(process, "".join(f"{line}\n" for line in lines))
        if lines and is_strict:
            raise FailedError(UNTRUSTED)

    @property
    def _login(self) -> str:
        user, password = self.options.get("user"), self.options.get("password") or ""
        return unquote(self.url.login) or (f"{user}:{password}" if user else "")

    def _request(self, process: Process) -> Request:
        options, url, body = self.options, self.url, self.body
        old = process.files.find(options.get("O") or self.name)
        offers = self._login and (self.is_challenged or "auth-no-challenge" in options)
        agent = options.get("U")
        own = {
            "Host": url.authority,
            "Referer": options.get("referer"),
            "If-Modified-Since": old and "N" in options and http_date(old.mtime),
            "Range": old and old.size and "c" in options and f"bytes={old.size}-",
            "User-Agent": "Wget/1.21.3" if agent is None else agent,
            "Accept": "*/*",
            "Accept-Encoding": "identity",
            "Authorization": offers and f"Basic {base64.b64encode(encode(self._login)).decode()}",
            "Connection": "Keep-Alive",
            "Content-Type": body is not None and "application/x-www-form-urlencoded",
            "Content-Length": body is not None and str(len(body)),
        }
        headers = {name.lower(): (name, str(value)) for name, value in own.items() if value}
        for name, _, value in (text.partition(":") for text in options.all("header") if text):
            headers[name.lower()] = (name, value.strip())
        usual = "HEAD" if "spider" in options else "GET" if body is None else "POST"
        return Request(
            (options.get("method") or usual).upper(), url.path + url.query, tuple(headers.values()),
            body or b"", secure=url.scheme == "https", deadline=self.until,
        )  # fmt: skip

    # The answer

    def _conclude(self, process: Process, exchange: Exchange, is_late: bool) -> bool:
        """False if there is more to ask."""
        response, log, options = exchange.response, self.log, self.options
        if response is None:
            if exchange.heard:
                process.unsupported("a reply that is not HTTP")
            late = "Read error (Connection timed out) in headers.\n"
            log.notice(process, late if is_late else "No data received.\n")
            raise FailedError(NETWORK_FAILURE, may_retry=True)
        status = response.status
        if "S" in options:
            log.detail(process, "\n")
            lines = decode(response.head).replace("\r", "").strip().split("\n")
            process.write("".join(f"  {line}\n" for line in lines), log.fd)
        else:
            log.detail(process, f"{status} {response.reason}\n")
        if (header(response.headers, "Connection") or response.version) in ("close", "HTTP/1.0"):
            self.kept = None
        if status in _REDIRECTS and (location := header(response.headers, "Location")):
            self._follow(process, status, location)
            return False
        if status == 401:
            self._answer_challenge(process, response)
            return False
        if status == 304 and "N" in options:
            name = quoted(process, self.name)
            log.detail(process, f"File {name} not modified on server. Omitting download.\n\n")
        elif status == 416 and "c" in options:
            log.detail(process, "\n    The file is already fully retrieved; nothing to do.\n\n")
        elif status >= 300:
            self._refuse(process, response)
        elif "spider" in options:
            self._describe(process, response)
            is_page = "html" in (header(response.headers, "Content-Type") or "html")
            more = " and could contain further links,\nbut recursion is disabled -- not retrieving"
            log.detail(process, f"Remote file exists{more * is_page}.\n\n")
            log.brief(process, f"{stamp(process)} URL: {self.url} {status} {response.reason}\n")
        elif not exchange.is_whole:
            process.unsupported("resuming a reply that was cut short")
        else:
            self._save(process, response)
        return True

    def _follow(self, process: Process, status: int, location: str) -> None:
        self.log.detail(process, f"Location: {location} [following]\n")
        most = int(self.options.get("max-redirect") or 20)
        if self.redirects >= most:
            self.log.notice(process, f"{most} redirections exceeded.\n")
            raise FailedError(SERVER_ERROR)
        try:
            self.url = parse_url(process, resolve_reference(self.url, location))
        except TransferError:
            process.unsupported(f"a redirection to {location}")
        if self.url.scheme not in ("http", "https"):
            process.unsupported(f"a redirection to {location}")
        self.redirects, self.attempt = self.redirects + 1, 1
        self.body = self.body if status in (307, 308) else None

    def _answer_challenge(self, process: Process, response: Response) -> None:
        if self.is_challenged or not self._login or "auth-no-challenge" in self.options:
            self.log.notice(process, "\nUsername/Password Authentication Failed.\n")
            raise FailedError(NOT_AUTHORISED)
        challenge = header(response.headers, "WWW-Authenticate")
        self.log.notice(process, f"Authentication selected: {challenge}\n")
        self.is_challenged = self.is_repeating = True

    def _refuse(self, process: Process, response: Response) -> None:
        if "content-on-error" in self.options and "spider" not in self.options:
            self._save(process, response, is_error=True)
        self.log.brief(process, f"{self.url}:\n")
        may_retry = str(response.status) in (self.options.get("retry-on-http-error") or "").split(
            ","
        )
        if "spider" in self.options:
            self.log.notice(process, "Remote file does not exist -- broken link!!!\n")
        elif not may_retry:
            self.log.notice(
                process, f"{stamp(process)} ERROR {response.status}: {response.reason}.\n"
            )
        self.log.detail(process, "" if may_retry else "\n")
        raise FailedError(SERVER_ERROR, may_retry)

    def _describe(self, process: Process, response: Response, before: int = 0) -> None:
        def sized(size: int) -> str:
            return f"{size} ({amount(size)})" if size >= 1024 else str(size)

        length = content_length(response.headers)
        text = "unspecified" if length is None else sized(before + length)
        text += f", {sized(length)} remaining" if before and length else ""
        kind = (header(response.headers, "Content-Type") or "").partition(";")[0].strip()
        self.log.detail(process, f"Length: {text}{f' [{kind}]' * bool(kind)}\n")

    def _save(self, process: Process, response: Response, is_error: bool = False) -> None:
        log, size, files = self.log, len(response.body), process.files
        name = self.options.get("O") or self._free_name(process)
        before = old.size if response.status == 206 and (old := files.find(name)) else 0
        is_known = content_length(response.headers) is not None
        if not is_error:
            self._describe(process, response, before)
        try:
            if self.output is None and (prefix := self.options.get("P")):
                files.makedirs(prefix)
            fd = process.open(name, "a" if before else "w") if self.output is None else self.output
        except OSError as error:
            log.notice(process, f"{name}: {error.strerror}\n")
            raise self._unwritable(process, name, error) from None
        log.detail(process, f"Saving to: {quoted(process, 'STDOUT' if name == '-' else name)}\n")
        try:
            process.write(response.body, fd)
        except OSError as error:
            raise self._unwritable(process, name, error) from None
        finally:
            if self.output is None:
                process.close(fd)
        if self.output is None and "no-use-server-timestamps" not in self.options:
            with suppress(OSError, ValueError, OverflowError):
                modified = parsedate_to_datetime(header(response.headers, "Last-Modified") or "")
                files.utime(name, process.now, modified.replace(tzinfo=UTC).timestamp())
        process.machine.budget.spend(size >> 13)
        dots = f"\n{progress(size, is_known)}"
        log.detail(process, f"{dots}\n")
        if "show-progress" in self.options and log.level < 2:
            process.write(f"{dots}\n", 2)
        if is_error:
            return
        self.saved, total = size, before + size
        count = f"[{total}/{total}]" if is_known else f"[{total}]"
        place = "written to stdout" if name == "-" else f"{quoted(process, name)} saved"
        log.detail(
            process, f"{stamp(process)} ({SPEED if size else '0.00 B/s'}) - {place} {count}\n\n"
        )
        log.brief(
            process, f'{stamp(process)} URL:{self.url} {count} -> "{name}" [{self.attempt}]\n'
        )

    def _free_name(self, process: Process) -> str:
        name, number = self.name, 0
        while process.files.find(name, follow=False) and not self.options.last_of("N", "c"):
            process.machine.budget.spend(5)
            number += 1
            name = f"{self.name}.{number}"
        return name

    def _unwritable(self, process: Process, name: str, error: OSError) -> FailedError:
        self.log.detail(process, "\n")
        self.log.notice(process, f"Cannot write to {quoted(process, name)} ({error.strerror}).\n")
        return FailedError(FILE_ERROR)
