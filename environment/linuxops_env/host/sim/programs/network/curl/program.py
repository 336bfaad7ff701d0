"""The curl command line."""

import re
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine
from linuxops_env.host.sim.kernel.waiting import Wait
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.network.curl import requests
from linuxops_env.host.sim.programs.network.curl.cookies import Jar
from linuxops_env.host.sim.programs.network.curl.transfer import Transfer
from linuxops_env.host.sim.programs.network.curl.urls import TransferError, expand_url
from linuxops_env.host.sim.programs.network.curl.write_out import write_out

_NUMERIC: Final = ("m", "connect-timeout", "max-redirs", "retry", "retry-delay", "retry-max-time")
_TRANSIENT: Final = (408, 429, 500, 502, 503, 504)
_LONGEST_BACKOFF: Final = 600
_UNTRUSTED: Final = """More details here: https://curl.se/docs/sslcerts.html

curl failed to verify the legitimacy of the server and therefore could not
establish a secure connection to it. To learn more about this situation and
how to fix it, please visit the web page mentioned above."""


class _CurlOptions(Options):
    def usage_error(self, process: Process, message: str) -> NoReturn:
        if "requires an argument" in message:
            name = message.split("'")[1]
            message = f"option {name if len(name) > 1 else '-' + name}: requires parameter"
        process.warn(message)
        process.warn("try 'curl --help' or 'curl --manual' for more information")
        raise ProgramExit(2)


_OPTIONS: Final = _CurlOptions(
    "s|silent S|show-error v|verbose f|fail fail-with-body i|include I|head L|location k|insecure "
    "o|output= O|remote-name output-dir= create-dirs D|dump-header= w|write-out= X|request= "
    "H|header= d|data|data-ascii= data-raw= data-binary= data-urlencode= json= G|get "
    "T|upload-file= u|user= A|user-agent= e|referer= b|cookie= r|range= m|max-time= "
    "connect-timeout= max-redirs= retry= retry-delay= retry-max-time= retry-connrefused "
    "retry-all-errors resolve= unix-socket= cacert= compressed path-as-is g|globoff url= 4|ipv4 "
    "6|ipv6 0|http1.0 http1.1 tlsv1.2 tlsv1.3 tls-max= noproxy= no-progress-meter #|progress-bar "
    "N|no-buffer q|disable basic F|form= form-string= x|proxy= connect-to= "
    "oauth2-bearer= location-trusted fail-early no-keepalive tcp-nodelay http2 1|tlsv1 tlsv1.0 "
    "tlsv1.1 remote-name-all stderr= c|cookie-jar= C|continue-at= proto="
)


class _Curl(Routine):
    """`wanted` has each URL still to fetch and where it goes, the next one last."""

    def __init__(
        self,
        options: Parsed,
        sent: requests.Payload,
        wanted: list[tuple[str, str | None]],
        jar: Jar,
    ) -> None:
        self.options, self.sent, self.wanted, self.template = options, sent, wanted, ""
        self.jar = jar
        self.transfer: Transfer | None = None
        self.status = self.attempt = 0
        self.first_tried = self.rests_until = 0.0

    def resume(self, process: Process) -> int | Wait:
        options = self.options
        while self.wanted and not (self.status and "fail-early" in options):
            if self.transfer is None:
                if process.now < self.rests_until or process.should_yield():
                    return Wait(self.rests_until)
                process.machine.budget.spend(100)
                self.first_tried = self.first_tried if self.attempt else process.now
                self.transfer = Transfer(
                    options, *self.wanted[-1], self.sent, process.now, self.jar
                )
            transfer, error = self.transfer, None
            try:
                if wait := transfer.advance(process):
                    return wait
            except TransferError as failure:
                error = failure
                transfer.trace(process, f"* {error}\n* Closing connection 0")
                _report(process, options, error)
            self.transfer = None
            if not self._will_retry(process, transfer, error):
                if self.template:
                    write_out(process, self.template, transfer, error)
                self.status, self.attempt = error.status if error else 0, 0
                self.wanted.pop()
        if (path := options.get("c")) is not None:
            self.jar.save(process, path)
        return self.status

    def _will_retry(
        self, process: Process, transfer: Transfer, error: TransferError | None
    ) -> bool:
        options = self.options
        left = int(float(options.get("retry") or 0)) - self.attempt
        if error and error.status in (6, 28):
            kind = ": timeout"
        elif transfer.response.status in _TRANSIENT:
            kind = ": HTTP error"
        elif error and error.status == 7 and "retry-connrefused" in options:
            kind = ": connection refused"
        else:
            kind = "(retrying all errors)" if error and "retry-all-errors" in options else ""
        patience = float(options.get("retry-max-time") or 0) or float("inf")
        if left <= 0 or not kind or process.now - self.first_tried >= patience:
            return False
        backoff = min(2 ** min(self.attempt, 10), _LONGEST_BACKOFF)
        delay = int(float(options.get("retry-delay") or 0)) or backoff
        notice = f"Problem {kind}. Will retry in {delay} seconds. {left} retries left."
        requests.warn(process, options, notice)
        self.rests_until, self.attempt = process.now + delay, self.attempt + 1
        return True


def _report(process: Process, options: Parsed, error: TransferError) -> None:
    if "s" not in options or "S" in options:
        process.warn(f"({error.status}) {error}")
        if error.status == 60:
            process.eprint(_UNTRUSTED)


@command("/usr/bin/curl")
def curl(process: Process) -> int | Routine:
    options = _OPTIONS.parse(process)
    for key, value in options.given:
        is_number = key in _NUMERIC or (key == "C" and value != "-")
        if is_number and not re.fullmatch(r"-1|[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", value):
            name = f"-{key}" if len(key) == 1 else f"--{key}"
            _OPTIONS.usage_error(process, f"option {name}: expected a proper numerical parameter")
    urls = options.operands + options.all("url")
    if not urls:
        _OPTIONS.usage_error(process, "no URL specified!")
    options, template = requests.with_headers_read(process, options), options.get("w") or ""
    if template.startswith("@"):
        with process.reporting(f"Failed to read {template[1:]}", 26):
            template = decode(process.read_operand(template[1:])).replace("\n", "")
    try:
        sent = requests.payload(process, options)
    except TransferError as error:
        _report(process, options, error)
        return error.status
    if (path := options.get("stderr")) is not None:
        errors = process.description(1) if path == "-" else process.open_description(path, "w")
        process.table.set_descriptors(process.pid, {2: errors})
    targets, wanted = iter([value for key, value in options.given if key in ("o", "O")]), []
    for url in urls:
        target = next(targets, "" if "remote-name-all" in options else None)
        if re.search("#[0-9]", target or ""):
            process.unsupported("#N in the name of the output")
        wanted += [
            (text, target) for text in ([url] if "g" in options else expand_url(process, url))
        ]
    routine = _Curl(options, sent, wanted[::-1], Jar(process, options))
    routine.template = template
    return routine
