"""ssh-keygen."""

import hashlib
from contextlib import suppress
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.accounts.login import ask
from linuxops_env.host.sim.services.ssh import key_files, known_hosts
from linuxops_env.host.sim.services.ssh import key_formats as ssh_keys

_OPTIONS: Final = Options("A l o q y C= F= N= P= R= a= b= f= t=")
_ART_SYMBOLS: Final = " .o+=*BOX@%&#/^"
_ART_WIDTH, _ART_HEIGHT = 17, 9
_MAX_RSA_BITS: Final = 16384


def _fatal(process: Process, message: str) -> NoReturn:
    process.write(f"{message}\r\n", 2)
    raise ProgramExit(255)


def _home(process: Process) -> str:
    user = process.machine.accounts.user_by_id.get(process.cred.uid)
    if user is None:
        _fatal(process, f"No user exists for uid {process.cred.uid}")
    return user.home


def _randomart(key: ssh_keys.PublicKey) -> str:
    """A walk from the centre, in which each two bits of the fingerprint are a diagonal step."""
    start = x, y = _ART_WIDTH // 2, _ART_HEIGHT // 2
    visits: dict[tuple[int, int], int] = {}
    for byte in hashlib.sha256(key.blob).digest():
        for shift in (0, 2, 4, 6):
            x = min(max(x + (1 if byte >> shift & 1 else -1), 0), _ART_WIDTH - 1)
            y = min(max(y + (1 if byte >> shift & 2 else -1), 0), _ART_HEIGHT - 1)
            visits[x, y] = visits.get((x, y), 0) + 1
    marks = {at: _ART_SYMBOLS[min(n, len(_ART_SYMBOLS) - 1)] for at, n in visits.items()}
    marks |= {start: "S", (x, y): "E"}
    rows = ("".join(marks.get((c, r), " ") for c in range(_ART_WIDTH)) for r in range(_ART_HEIGHT))
    top, bottom = (
        f"+{f'[{text}]':-^{_ART_WIDTH}}+" for text in (f"{key.label} {key.bits}", "SHA256")
    )
    return "\n".join([top, *(f"|{row}|" for row in rows), bottom])


def _save(
    process: Process, path: str, kind: str, bits: int, comment: str | None, passphrase: str
) -> ssh_keys.PublicKey:
    machine = process.machine
    machine.budget.spend(200 + bits // 8)
    own = f"{machine.accounts.user_name(process.cred.uid)}@{machine.hostname}"
    private, public = ssh_keys.generate(
        machine.table.draw_entropy(), kind, bits, own if comment is None else comment, passphrase
    )
    process.files.write(path, private, mode=0o600)
    process.files.write(f"{path}.pub", public.line, mode=0o644)
    return public


def _kind_and_bits(process: Process, options: Parsed) -> tuple[str, int]:
    kind = (options.get("t") or "rsa").lower().removeprefix("ssh-")
    if kind == "dsa" or kind.endswith("-sk"):
        process.unsupported(f"keys of type {kind}")
    if kind not in ssh_keys.DEFAULT_BITS:
        _fatal(process, f"unknown key type {kind}")
    bits = parse_id(options.get("b") or str(ssh_keys.DEFAULT_BITS[kind]))
    if bits is None:
        _fatal(process, f"Bits has bad value {options.get('b')} (invalid)")
    if kind == "rsa" and not 1024 <= bits <= _MAX_RSA_BITS:
        limit = "minimum is 1024" if bits < 1024 else f"maximum is {_MAX_RSA_BITS}"
        _fatal(process, f"Invalid RSA key length: {limit} bits")
    if kind == "ecdsa" and bits not in (256, 384, 521):
        _fatal(process, "Invalid ECDSA key length: valid lengths are 256, 384 or 521 bits")
    return kind, 256 if kind == "ed25519" else bits


def _key_path(process: Process, options: Parsed, purpose: str, kind: str = "rsa") -> str:
    if path := options.get("f"):
        return path
    usual = f"{_home(process)}/.ssh/id_{kind}"
    answer = ask(process, f"Enter file in which {purpose} ({usual}): ", 1)
    if answer is None:
        raise ProgramExit(1)
    return answer or usual


def _new_passphrase(process: Process, options: Parsed) -> str:
    passphrase = options.get("N") if "N" in options else options.get("P")
    while passphrase is None:
        first = ask(process, "Enter passphrase (empty for no passphrase): ") or ""
        if first == (ask(process, "Enter same passphrase again: ") or ""):
            return first
        process.print("Passphrases do not match.  Try again.")
    return passphrase


def _generate(process: Process, options: Parsed) -> int:
    (kind, bits), loud = _kind_and_bits(process, options), "q" not in options
    if loud:
        process.print(f"Generating public/private {kind} key pair.")
    path, directory = _key_path(process, options, "to save the key", kind), f"{_home(process)}/.ssh"
    if path.startswith(directory):
        with suppress(OSError):
            process.files.mkdir(directory, 0o700)
            process.write(f"Created directory '{directory}'.\r\n" if loud else "", 2)
    if process.files.find(path):
        answer = ask(process, f"{path} already exists.\nOverwrite (y/n)? ", 1) or ""
        if not answer.lower().startswith("y"):
            return 1
    try:
        key = _save(process, path, kind, bits, options.get("C"), _new_passphrase(process, options))
    except OSError as error:
        process.write(f'Saving key "{path}" failed: {error.strerror}\r\n', 2)
        return 1
    if loud:
        process.print(f"Your identification has been saved in {path}")
        process.print(f"Your public key has been saved in {path}.pub")
        process.print(f"The key fingerprint is:\n{key.fingerprint} {key.comment}")
        process.print(f"The key's randomart image is:\n{_randomart(key)}")
    return 0


def _host_keys(process: Process, options: Parsed) -> int:
    made = []
    for kind, bits in ssh_keys.DEFAULT_BITS.items():
        path = f"{options.get('f') or ''}/etc/ssh/ssh_host_{kind}_key"
        if not ((old := process.files.find(path)) and old.size):
            with process.reporting(f"Could not save your private key in {path}"):
                made.append(_save(process, path, kind, bits, None, "").label)
    if made:
        process.print(f"ssh-keygen: generating new host keys: {' '.join(made)} ")
    return 0


def _fingerprints(process: Process, options: Parsed) -> int:
    path = _key_path(process, options, "the key is")
    try:
        text = process.read_operand(path).decode(errors="replace")
    except OSError as error:
        _fatal(process, f"ssh-keygen: {path}: {error.strerror}")
    process.machine.budget.spend(20 * text.count("\n"))
    keys = []
    if private := ssh_keys.parse_private(text):
        keys.append(key_files.read_public(process.files, path) or private.public)
    for line in (line for line in text.split("\n") if not line.startswith("#")):
        prefix, _, rest = line.partition(" ")
        key = ssh_keys.parse_public(line)
        if key is None and (key := ssh_keys.parse_public(rest)):
            key = key._replace(comment=key.comment or prefix)
        keys += [key] if key else []
    if not keys:
        _fatal(process, f"{path} is not a public key file.")
    for key in keys:
        process.print(f"{key.bits} {key.fingerprint} {key.comment or 'no comment'} ({key.label})")
    return 0


def _public_half(process: Process, options: Parsed) -> int:
    path = _key_path(process, options, "the key is")
    try:
        process.files.stat(path)
        key = key_files.read_private(
            process.files,
            path,
            lambda line: process.write(f"{line}\r\n", 2),
            options.get("P") or "",
        )
        if key.locked:
            raise key_files.BadKeyError("incorrect passphrase supplied to decrypt private key")
    except OSError as error:
        _fatal(process, f"{path}: {error.strerror}")
    except key_files.BadKeyError as error:
        _fatal(process, f'Load key "{path}": {error}')
    process.write(key.public.line)
    return 0


def _known_host(process: Process, options: Parsed) -> int:
    host, files = options.get("F") or options.get("R") or "", process.files
    path = options.get("f") or f"{_home(process)}/.ssh/known_hosts"
    try:
        text = files.read_text(path)
    except OSError as error:
        _fatal(process, f"Cannot stat {path}: {error.strerror}")
    found = known_hosts.keys_of(files, path, host)
    for entry in found:
        if "q" not in options:
            process.print(
                f"# Host {host} found: line {entry.number}{' ' if 'F' in options else ''}"
            )
        if "F" in options:
            process.print(entry.line)
    if "F" in options:
        return 0 if found else 1
    if not found:
        process.write(f"Host {host} not found in {path}\n", 2)
        return 0
    gone, mode = {entry.number for entry in found}, files.stat(path).permissions
    files.rename(path, f"{path}.old")
    kept = (line for number, line in enumerate(text.split("\n"), 1) if number not in gone)
    files.write(path, "\n".join(kept), mode=mode)
    process.print(f"{path} updated.\nOriginal contents retained as {path}.old")
    return 0


@command("/usr/bin/ssh-keygen")
def ssh_keygen(process: Process) -> int:
    options = _OPTIONS.parse(process)
    if options.operands:
        process.eprint("Too many arguments.")
        return 1
    modes = {
        "F": _known_host,
        "R": _known_host,
        "l": _fingerprints,
        "y": _public_half,
        "A": _host_keys,
    }
    return next((act for key, act in modes.items() if key in options), _generate)(process, options)
