"""The openssl command line, and its small subcommands."""

import base64
import hashlib
import hmac
from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.accounts import hashes
from linuxops_env.host.sim.programs.network.md5_crypt import ALPHABET, md5_crypt
from linuxops_env.host.sim.programs.network.openssl import certificates, issuing, keys
from linuxops_env.host.sim.programs.network.openssl.arguments import Call
from linuxops_env.host.sim.programs.network.tls import OPENSSL_VERSION

_DIGESTS: Final = {
    "md5": "MD5", "sha1": "SHA1", "sha256": "SHA2-256", "sha384": "SHA2-384", "sha512": "SHA2-512"
}  # fmt: skip
_UNMODELLED: Final = """
asn1parse ca ciphers cmp cms crl crl2pkcs7 dhparam dsa dsaparam enc engine errstr fipsinstall gendsa
help info kdf list mac nseq ocsp pkcs12 pkcs7 pkcs8 pkeyparam pkeyutl prime rehash rsautl s_server
s_time sess_id smime speed spkac srp storeutl ts
"""


def _base64_lines(data: bytes) -> str:
    text = base64.b64encode(data).decode()
    return "".join(f"{text[at : at + 64]}\n" for at in range(0, len(text), 64))


def _version(process: Process) -> None:
    Call(process, "v")
    process.print(f"{OPENSSL_VERSION} (Library: {OPENSSL_VERSION})")


def _rand(process: Process) -> None:
    call = Call(process, "hex base64 out=")
    if len(call.options.operands) != 1 or (count := call.number(call.options.operands[0])) <= 0:
        call.fail("rand: Use -help for summary.")
    call.budget.spend_bytes(3 * count)
    data, form = process.machine.random().randbytes(count), call.options.last_of("hex", "base64")
    text = f"{data.hex()}\n" if form == "hex" else _base64_lines(data) if form else data
    call.write(call.options.get("out"), text)


def _base64(process: Process) -> None:
    call = Call(process, "d e A in= out=")
    data = call.read(call.options.get("in"), "data")
    call.budget.spend(len(data) >> 5)
    if "d" in call.options:
        try:
            return call.write(call.options.get("out"), base64.b64decode(data))
        except ValueError:
            process.unsupported("decoding damaged base64")
    return call.write(
        call.options.get("out"),
        base64.b64encode(data) if "A" in call.options else _base64_lines(data),
    )


def _digest(process: Process) -> int:
    call, status = Call(process, f"r hex binary hmac= {' '.join(_DIGESTS)}"), 0
    options = call.options
    name = options.last_of(*_DIGESTS) or (call.name if call.name in _DIGESTS else "sha256")
    for path in options.operands or ["-"]:
        try:
            data = process.read_operand(path)
        except OSError as error:
            process.eprint(f"{path}: {error.strerror}")
            status = 1
            continue
        secret, source = options.get("hmac"), "stdin" if path == "-" else path
        mark = (
            hashlib.new(name, data).digest()
            if secret is None
            else hmac.digest(encode(secret), data, name)
        )
        title = f"{'HMAC-' if secret is not None and path != '-' else ''}{_DIGESTS[name]}"
        line = (
            f"{mark.hex()} *{source}\n" if "r" in options else f"{title}({source})= {mark.hex()}\n"
        )
        process.write(mark if "binary" in options else line)
    return status


def _passwd(process: Process) -> None:
    call = Call(process, "1 5 6 apr1 salt= stdin")
    scheme, machine = call.options.last_of("1", "5", "6", "apr1") or "1", process.machine
    passwords = (
        decode(process.read_stdin()).splitlines()
        if "stdin" in call.options
        else call.options.operands
    )
    if not passwords and "stdin" not in call.options:
        process.unsupported("asking for a password")
    for password in passwords:
        salt = call.options.get("salt") or "".join(machine.random().choices(ALPHABET, k=16))
        if scheme in ("5", "6"):
            process.print(hashes.crypt(machine, password, f"${scheme}${salt}") or "<NULL>")
        else:
            process.print(md5_crypt(call.budget, password, f"${scheme}${salt}"))


_SUBCOMMANDS: Final[Mapping[str, Callable[[Process], int | None]]] = {
    **dict.fromkeys(("dgst", *_DIGESTS), _digest),
    **dict.fromkeys(("ec", "pkey", "rsa"), keys.show_key),
    "base64": _base64,
    "ecparam": keys.ecparam,
    "genpkey": keys.genpkey,
    "genrsa": keys.genrsa,
    "passwd": _passwd,
    "rand": _rand,
    "req": issuing.req,
    "s_client": certificates.s_client,
    "verify": certificates.verify,
    "version": _version,
    "x509": certificates.x509,
}


@command("/usr/bin/openssl")
def openssl(process: Process) -> int | None:
    name = process.args[0] if process.args else "help"
    if name in _SUBCOMMANDS:
        return _SUBCOMMANDS[name](process)
    if name in _UNMODELLED.split() or name.startswith(("-", "aes", "sha", "des", "blake")):
        process.unsupported(name)
    process.eprint(f"Invalid command '{name}'; type \"help\" for a list.")
    return 1
