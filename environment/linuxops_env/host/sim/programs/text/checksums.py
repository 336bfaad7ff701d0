"""md5sum and its kin, and sum."""

import hashlib
import re
from collections import Counter
from typing import Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import Failures, quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import Inputs, read_all, records

_DIGEST: Final = Options(
    "b|binary t|text c|check tag z|zero ignore-missing quiet status strict w|warn", complete=True
)
_SUM: Final = Options("r s|sysv", complete=True)
_ALGORITHMS: Final = {
    "md5sum": "MD5", "sha1sum": "SHA1", "sha224sum": "SHA224", "sha256sum": "SHA256",
    "sha384sum": "SHA384", "sha512sum": "SHA512",
}  # fmt: skip
_WARNINGS: Final = {
    "format": ("line is", "lines are", "improperly formatted"),
    "unread": ("listed file", "listed files", "could not be read"),
    "FAILED": ("computed checksum", "computed checksums", "did NOT match"),
}


def _digest(process: Process, data: bytes) -> str:
    algorithm = _ALGORITHMS[process.name].lower()
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


@command(*(f"/usr/bin/{name}" for name in _ALGORITHMS), binary=True)
def digest(process: Process) -> int:
    given = _DIGEST.parse(process)
    inputs = Inputs(process, given.operands)
    if "c" in given:
        passed = [_check(process, given, path, listing) for path, listing in inputs]
        return inputs.status or int(not all(passed))
    for option in ("ignore-missing", "quiet", "status", "strict"):
        if option in given:
            _DIGEST.usage_error(
                process, f"the --{option} option is meaningful only when verifying checksums"
            )
    marker = "*" if given.last_of("b", "t") == "b" else " "
    for path, data in inputs:
        name = path if "z" in given else path.replace("\\", "\\\\").replace("\n", "\\n")
        value = _digest(process, data)
        tagged = f"{_ALGORITHMS[process.name]} ({name}) = {value}"
        line = "\\" * (name != path) + (tagged if "tag" in given else f"{value} {marker}{name}")
        process.write(line + ("\0" if "z" in given else "\n"))
    return inputs.status


def _check(process: Process, given: Parsed, source: str, listing: bytes) -> bool:
    tag, digits = _ALGORITHMS[process.name], f"(?P<sum>[0-9a-fA-F]{{{len(_digest(process, b''))}}})"
    forms = (
        rf"\s*+(\\?){digits}[ \t][ *]?(?P<name>.+)",
        rf"(\\?){tag} ?\((?P<name>.+)\) ?= ?{digits}",
    )
    source = quoted_if_needed("standard input" if source == "-" else source)
    seen: Counter[str] = Counter()
    for row, line in enumerate(records(process, listing, work=5), 1):
        text = decode(line).removesuffix("\r")
        match = re.fullmatch(forms[0], text) or re.fullmatch(forms[1], text)
        if match is not None:
            name = match["name"]
            if match[1]:
                name = re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], name)
            seen[_verify(process, given, name, match["sum"].lower())] += 1
        elif text and text[0] != "#":
            seen["format"] += 1
            if "w" in given:
                process.warn(f"{source}: {row}: improperly formatted {tag} checksum line")
    if seen.total() == seen["format"]:
        process.warn(f"{source}: no properly formatted checksum lines found")
        return False
    if "status" not in given:
        for kind, (one, many, problem) in _WARNINGS.items():
            if seen[kind]:
                process.warn(f"WARNING: {seen[kind]} {one if seen[kind] == 1 else many} {problem}")
        if "ignore-missing" in given and not seen["OK"]:
            process.warn(f"{source}: no file was verified")
    strict = "strict" in given and seen["format"]
    return bool(seen["OK"]) and not (seen["unread"] or seen["FAILED"] or strict)


def _verify(process: Process, given: Parsed, name: str, expected: str) -> str:
    try:
        outcome = "OK" if _digest(process, read_all(process, name)) == expected else "FAILED"
    except OSError as error:
        if "ignore-missing" in given and isinstance(error, FileNotFoundError):
            return "missing"
        Failures(process).add(quoted_if_needed(name), error)
        outcome = "unread"
    if "status" not in given and not (outcome == "OK" and "quiet" in given):
        process.print(f"{name}: {outcome.replace('unread', 'FAILED open or read')}")
    return outcome


@command("/usr/bin/sum", binary=True)
def sum_(process: Process) -> int:
    given = _SUM.parse(process)
    inputs = Inputs(process, given.operands)
    for path, data in inputs:
        process.machine.budget.spend(len(data) >> 2)
        name, total = f" {path}" if given.operands else "", 0
        if given.last_of("r", "s") == "s":
            total = sum(divmod(sum(data) % 2**32, 2**16))
            process.print(f"{sum(divmod(total, 2**16))} {-(-len(data) // 512)}{name}")
        else:
            for byte in data:
                total = ((total >> 1 | (total & 1) << 15) + byte) & 0xFFFF
            process.print(f"{total:05} {-(-len(data) // 1024):5}{name}")
    return inputs.status
