"""The curl command line."""

import re
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.network.curl import requests
from linuxops_env.host.sim.programs.network.curl.transfer import Transfer
from linuxops_env.host.sim.programs.network.curl.urls import TransferError, expand_url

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
    "N|no-buffer q|disable basic"
)


def _pause_before_retry(
    transfer: Transfer, options: Parsed, error: TransferError | None, attempt: int
) -> bool:
    """Waits and says so, if the outcome is one to try again after."""
    left = int(float(options.get("retry") or 0)) - attempt
    if transfer.response.status in _TRANSIENT:
        kind = ": HTTP error"
    elif error and error.status == 7 and "retry-connrefused" in options:
        kind = ": connection refused"
    else:
        kind = "(retrying all errors)" if error and "retry-all-errors" in options else ""
    if left <= 0 or not kind:
        return False
    delay = int(float(options.get("retry-delay") or 0)) or min(
        2 ** min(attempt, 10), _LONGEST_BACKOFF
    )
    notice = f"Problem {kind}. Will retry in {delay} seconds. {left} retries left."
    requests.warn(transfer.process, options, notice)
    transfer.process.sleep(delay)
    return True


def _transfer(
    process: Process, options: Parsed, text: str, target: str | None, sent: requests.Payload
) -> int:
    attempt, started = 0, process.now
    patience = float(options.get("retry-max-time") or 0) or float("inf")
    while True:
        transfer, error = Transfer(process, options, text, target), None
        process.machine.budget.spend(100)
        try:
            transfer.run(sent)
        except TransferError as failure:
            error = failure
            transfer.trace(f"* {error}\n* Closing connection 0")
            _report(process, options, error)
        late = process.now - started >= patience
        if late or not _pause_before_retry(transfer, options, error, attempt):
            break
        attempt += 1
    template = options.get("w") or ""
    if template.startswith("@"):
        with process.reporting(f"Failed to read {template[1:]}", 26):
            template = decode(process.read_operand(template[1:])).replace("\n", "")
    process.write(transfer.write_out(template, error) if template else "")
    return error.status if error else 0


def _report(process: Process, options: Parsed, error: TransferError) -> None:
    if "s" not in options or "S" in options:
        process.warn(f"({error.status}) {error}")
        if error.status == 60:
            process.eprint(_UNTRUSTED)


@command("/usr/bin/curl")
def curl(process: Process) -> int:
    options = _OPTIONS.parse(process)
    for key, value in options.given:
        if key in _NUMERIC and not re.fullmatch(r"-1|[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", value):
            name = f"-{key}" if len(key) == 1 else f"--{key}"
            _OPTIONS.usage_error(process, f"option {name}: expected a proper numerical parameter")
    proxies = ("http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
    if any(map(process.env.get, proxies)) and options.get("noproxy") != "*":
        process.unsupported("going through a proxy")
    urls = options.operands + options.all("url")
    if not urls:
        _OPTIONS.usage_error(process, "no URL specified!")
    try:
        sent = requests.payload(process, options)
    except TransferError as error:
        _report(process, options, error)
        return error.status
    targets, status = iter([value for key, value in options.given if key in ("o", "O")]), 0
    for url in urls:
        target = next(targets, None)
        if re.search("#[0-9]", target or ""):
            process.unsupported("#N in the name of the output")
        for text in [url] if "g" in options else expand_url(process, url):
            status = _transfer(process, options, text, target, sent)
    return status
