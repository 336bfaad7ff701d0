"""`curl -w`."""

import json
import re
from typing import Final

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.network.curl.transfer import Transfer
from linuxops_env.host.sim.programs.network.curl.urls import TransferError
from linuxops_env.host.sim.programs.network.messages import header

_FIELD: Final = re.compile(r"(%\{\w++\}|%header\{[^}]*+\}|%%|\\[nrt])")
_ESCAPES: Final = {"%%": "%", r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_INSTANTS: Final = "namelookup connect appconnect pretransfer redirect"
_ZEROS: Final = "http_connect proxy_ssl_verify_result speed_download speed_upload urlnum"
_UNMODELLED: Final = ("certs", "num_certs", "ftp_entry_path", "onerror")


def _values(transfer: Transfer, error: TransferError | None, now: float) -> dict[str, object]:
    """Time passes in a transfer only while a server keeps it waiting."""
    response, request, url = transfer.response, transfer.request, transfer.url
    connected, elapsed = bool(transfer.ends[2]), float(now - transfer.started)
    values: dict[str, object] = {
        **dict.fromkeys(("http_code", "response_code"), response.status),
        **{f"time_{name}": 0.0 for name in _INSTANTS.split()},
        **dict.fromkeys(_ZEROS.split(), 0),
        **dict(
            zip(("local_ip", "local_port", "remote_ip", "remote_port"), transfer.ends, strict=True)
        ),
        "content_type": header(response.headers, "Content-Type"),
        "errormsg": error and str(error),
        "exitcode": error.status if error else 0,
        "filename_effective": transfer.target,
        "http_version": response.version[5:].removesuffix(".0"),
        "method": request.method,
        "num_connects": int(connected),
        "num_headers": len(response.headers),
        "num_redirects": transfer.redirects,
        "redirect_url": transfer.redirect_url or None,
        "referer": header(request.headers, "Referer"),
        "scheme": url.scheme.upper() if url and connected else None,
        "size_download": len(response.body),
        "size_header": len(transfer.heads),
        "size_request": len(request.head) + len(request.body) if connected else 0,
        "size_upload": len(request.body),
        "time_starttransfer": elapsed if response.status else 0.0,
        "time_total": elapsed,
        "url": transfer.text,
        "url_effective": str(url or transfer.text),
    }
    return values | ({} if request.secure else {"ssl_verify_result": 0})


def _text(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}"
    if name in ("http_code", "response_code", "http_connect"):
        return f"{value:03}"
    return "" if value is None else str(value)


def write_out(
    process: Process, template: str, transfer: Transfer, error: TransferError | None
) -> None:
    values, headers, fd = _values(transfer, error, process.now), transfer.response.headers, 1
    for at, part in enumerate(_FIELD.split(template)):
        process.machine.budget.spend(3)
        name = part.partition("{")[2][:-1]
        if at % 2 == 0 or part in _ESCAPES:
            process.write(_ESCAPES[part] if at % 2 else part, fd)
        elif part.startswith("%header"):
            process.write(header(headers, name) or "", fd)
        elif name in values:
            process.write(_text(name, values[name]), fd)
        elif name in ("stdout", "stderr"):
            fd = 1 if name == "stdout" else 2
        elif name == "json":
            process.machine.budget.spend(50)
            process.write(json.dumps(values, sort_keys=True, separators=(",", ":")), fd)
        elif name in (*_UNMODELLED, "header_json", "ssl_verify_result"):
            process.unsupported(f"--write-out {part}")
        else:
            process.warn(f"unknown --write-out variable: '{name}'")
