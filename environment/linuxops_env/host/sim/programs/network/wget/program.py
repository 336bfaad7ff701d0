"""The wget command line."""

import re
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.kernel.waiting import YIELD, Wait
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.network.curl.urls import (
    TransferError,
    Url,
    parse_url,
    proxy_for,
)
from linuxops_env.host.sim.programs.network.wget.download import Download
from linuxops_env.host.sim.programs.network.wget.reporting import SPEED, Log, amount, quoted, stamp

_USAGE: Final = "Usage: wget [OPTION]... [URL]...\n\nTry `wget --help' for more options."
_PERIODS: Final = ("T", "connect-timeout", "read-timeout", "dns-timeout", "waitretry")
_LONG_NAMES: Final = {"T": "timeout", "t": "tries"}


class _WgetOptions(Options):
    def usage_error(self, process: Process, message: str, status: int = 2) -> NoReturn:
        process.warn(message)
        process.eprint(_USAGE)
        raise ProgramExit(status)


_OPTIONS: Final = _WgetOptions(
    "q|quiet v|verbose nv|no-verbose nc|no-clobber n= O|output-document= o|output-file= "
    "a|append-output= P|directory-prefix= i|input-file= S|server-response spider T|timeout= "
    "connect-timeout= read-timeout= dns-timeout= t|tries= waitretry= retry-connrefused "
    "retry-on-http-error= c|continue N|timestamping header= U|user-agent= referer= user|http-user= "
    "password|http-password= auth-no-challenge post-data|body-data= post-file|body-file= method= "
    "max-redirect= no-check-certificate ca-certificate= content-on-error no-proxy no-cache "
    "show-progress no-cookies no-hsts no-use-server-timestamps 4|inet4-only 6|inet6-only"
)


class _Wget(Routine):
    def __init__(self, options: Parsed, log: Log, urls: list[str], body: bytes | None) -> None:
        self.options, self.log, self.urls, self.body = options, log, urls[::-1], body
        self.output: int | None = None
        self.download: Download | None = None
        self.kept: tuple[str, int, str] | None = None
        self.has_several, self.status = len(urls) > 1 or "i" in options, 0
        self.sizes: list[int] = []

    def resume(self, process: Process) -> int | Wait:
        while self.download or self.urls:
            if self.download is None:
                if process.should_yield():
                    return YIELD
                self._begin(process, self.urls.pop())
                continue
            outcome = self.download.advance(process)
            if isinstance(outcome, Wait):
                return outcome
            self._note(outcome)
            self.sizes += [self.download.saved] * (self.download.saved >= 0)
            self.kept, self.download = self.download.kept, None
        if self.has_several and any(self.sizes):
            total = f"{len(self.sizes)} files, {amount(sum(self.sizes))} in 0s ({SPEED})"
            ending = f"FINISHED --{stamp(process)}--\nTotal wall clock time: 0s"
            self.log.notice(process, f"{ending}\nDownloaded: {total}\n")
        return self.status

    def _note(self, status: int) -> None:
        """The lowest status wins, except that 1 comes last."""
        self.status = min(self.status, status, key=lambda each: (not each, each == 1, each))

    def _begin(self, process: Process, text: str) -> None:
        url = self._parse(process, text)
        if url is None:
            return self._note(1)
        if "no-proxy" not in self.options and proxy_for(process.env, url):
            process.unsupported("going through a proxy")
        download = Download(self.options, self.log, url, self.body, self.output)
        if "nc" in self.options and self.output is None and process.files.find(download.name):
            name = quoted(process, download.name)
            return self.log.detail(process, f"File {name} already there; not retrieving.\n\n")
        self.download, download.kept = download, self.kept
        return None

    def _parse(self, process: Process, text: str) -> Url | None:
        scheme = text.partition("://")[0] if "://" in text else "http"
        problem = f"Unsupported scheme {quoted(process, scheme)}"
        try:
            if scheme.lower() in ("http", "https", "ftp", "ftps"):
                return parse_url(process, text.replace(" ", "%20"))
        except TransferError:
            problem = "Bad port number" if ":" in text.rpartition("://")[2] else "Invalid host name"
        self.log.notice(process, f"{text}: {problem}.\n")
        return None


def _parse_options(process: Process) -> Parsed:
    parsed, given = _OPTIONS.parse(process), []
    for key, value in parsed.given:
        name = _LONG_NAMES.get(key, key)
        if key in _PERIODS and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", value):
            if re.fullmatch(r"[0-9.]+[smhdw]", value):
                process.unsupported("a time period with a unit")
            process.die(f"--{name}: Invalid time period {quoted(process, value)}", 2)
        is_count = key == "max-redirect" or (key == "t" and value != "inf")
        if is_count and not re.fullmatch("[0-9]{1,9}", value):
            process.die(f"--{name}: Invalid number {quoted(process, value)}.", 2)
        if key == "n" and set(value) - set("vcdHp"):
            _OPTIONS.usage_error(process, f"illegal option -- `-n{value[0]}'", 1)
        given += [(f"n{letter}", "") for letter in value] if key == "n" else [(key, value)]
    return Parsed(given, parsed.operands)


def _open(process: Process, path: str, access: str) -> int:
    try:
        return 1 if path == "-" else process.open(path, access)
    except OSError as error:
        process.eprint(f"{path}: {error.strerror}")
        raise ProgramExit(1) from None


@command("/usr/bin/wget")
def wget(process: Process) -> Routine:
    options = _parse_options(process)
    urls, data = list(options.operands), options.get("post-data")
    if not urls and "i" not in options:
        _OPTIONS.usage_error(process, "missing URL", 1)
    body = None if data is None else encode(data)
    if (path := options.get("i")) is not None:
        with process.reporting(path):
            urls += filter(None, map(str.strip, text_lines(process.read_operand(path))))
    if (path := options.get("post-file")) is not None:
        with process.reporting(path, 3):
            body = process.files.read(path)
    key = options.last_of("o", "a")
    fd = _open(process, options.get(key) or "", "w" if key == "o" else "a") if key else 2
    routine = _Wget(options, Log(options, fd), urls, body)
    if (path := options.get("O")) is not None:
        if "nc" in options and process.files.find(path):
            routine.log.detail(
                process, f"File {quoted(process, path)} already there; not retrieving.\n"
            )
            raise ProgramExit(1)
        routine.output = _open(process, path, "a" if "c" in options else "w")
    return routine
