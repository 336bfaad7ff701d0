"""Looking at certificates: x509, verify and s_client."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.kernel.network import Connection, parse_port, split_endpoint
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.resolver import resolve_to_dial
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.programs.network.http import tls_offer
from linuxops_env.host.sim.programs.network.openssl import display, extensions, issuing, keys
from linuxops_env.host.sim.programs.network.openssl.arguments import Call

_X509: Final = (
    "in= out= noout text subject issuer serial dates startdate enddate fingerprint pubkey modulus "
    "ext= checkend= checkhost= req days= CA= CAkey= CAcreateserial signkey= key= set_serial= "
    "extfile= copy_extensions= md5 sha1 sha256 sha384 sha512"
)


def _field(call: Call, certificate: tls.Certificate, name: str, value: str) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding

    parsed = certificate.parsed
    if name == "text":
        return display.full_text(call, certificate)
    if name == "fingerprint":
        digest = call.options.last_of("md5", "sha1", *issuing.DIGESTS) or "SHA1"
        mark = hashlib.new(digest.lower(), parsed.public_bytes(Encoding.DER)).digest()
        return f"{digest} Fingerprint={mark.hex(':').upper()}\n"
    if name == "ext":
        wanted = [oid for oid, names in extensions.NAMES.items() if names[0] in value.split(",")]
        found = [each for each in parsed.extensions if each.oid.dotted_string in wanted]
        if not found:
            call.process.eprint("No extensions in certificate")
        return "".join(f"{line}\n" for each in found for line in extensions.describe(call, each))
    start = f"notBefore={tls.date_text(certificate.not_before)}\n"
    end = f"notAfter={tls.date_text(certificate.not_after)}\n"
    verdict = "does" if certificate.names_host(value) else "does NOT"
    return {
        "subject": f"subject={display.name_text(certificate.subject)}\n",
        "issuer": f"issuer={display.name_text(certificate.issuer)}\n",
        "serial": f"serial={display.serial_bytes(certificate).hex().upper()}\n",
        "startdate": start,
        "enddate": end,
        "dates": start + end,
        "pubkey": certificate.public_key.decode(),
        "modulus": keys.modulus_line(parsed.public_key()),
        "checkhost": f"Hostname {value} {verdict} match certificate\n",
    }.get(name, "")


def x509(process: Process) -> int:
    call = Call(process, _X509)
    options = call.options
    if "req" in options:
        issuing.sign_request(call)
        return 0
    if any(name in options for name in ("CA", "signkey", "key", "days")):
        process.unsupported("signing a certificate anew (use -req)")
    certificate = issuing.read_certificate(call, options.get("in"))
    text = "".join(_field(call, certificate, *option) for option in dict(options.given).items())
    expires = False
    if (seconds := options.get("checkend")) is not None:
        expires = certificate.not_after <= process.now + call.number(seconds)
        text += f"Certificate will {'expire' if expires else 'not expire'}\n"
    elif "noout" not in options:
        text += display.pem(certificate)
    call.write(options.get("out"), text)
    return int(expires)


def _trusted(call: Call) -> tuple[tls.Certificate, ...]:
    files, path = call.process.files, call.options.get("CAfile")
    given = tls.read_certificates(files, path) if path else ()
    if path and not given:
        call.fail(f"Error loading file {path}")
    return given + tls.read_certificates(files, tls.CA_BUNDLE)


def verify(process: Process) -> int:
    call, status = Call(process, "CAfile= untrusted= verbose"), 0
    trusted = _trusted(call)
    links = [
        c
        for path in call.options.all("untrusted")
        for c in tls.read_certificates(process.files, path)
    ]
    for path in call.options.operands or ["-"]:
        chain, label = (
            [issuing.read_certificate(call, path), *links],
            "stdin" if path == "-" else path,
        )
        distrust = tls.verify(call.budget, chain, trusted, process.now)
        if distrust is None:
            process.print(f"{label}: OK")
        else:
            process.eprint(display.name_text(distrust.certificate.subject))
            process.eprint(
                f"error {distrust.code} at {distrust.depth} depth lookup: {distrust.reason}"
            )
            process.eprint(f"error {label}: verification failed")
            status = 2
    return status


def _connect(call: Call, host: str, port: int) -> Connection:
    addresses = resolve_to_dial(call.process.files, host)
    for address in addresses:
        with suppress(OSError):
            return call.process.machine.network.connect(address, port)
    if addresses:
        call.fail(
            "error:8000006F:system library:BIO_connect:Connection refused", "connect:errno=111"
        )
    return call.fail("error:10080002:BIO routines:BIO_lookup_ex:system lib", "connect:errno=11")


def _chain_text(chain: Sequence[tls.Certificate], whole: bool) -> str:
    text = "Certificate chain\n"
    for depth, each in enumerate(chain):
        text += (
            f"{depth:2} s:{display.name_text(each.subject)}\n"
            f"   i:{display.name_text(each.issuer)}\n"
            f"   v:NotBefore: {tls.date_text(each.not_before)}; "
            f"NotAfter: {tls.date_text(each.not_after)}\n{display.pem(each) if whole else ''}"
        )
    return (
        f"{text}---\nServer certificate\n{'' if whole else display.pem(chain[0])}"
        f"subject={display.name_text(chain[0].subject)}\nissuer={display.name_text(chain[0].issuer)}"
    )


def s_client(process: Process) -> int:
    """The certificates and the verdict on them. There is no session to describe."""
    call = Call(process, "connect= servername= showcerts CAfile= verify_return_error tls1_2 tls1_3")
    options = call.options
    host, port_text = split_endpoint(
        options.get("connect") or "".join(options.operands) or "localhost"
    )
    if process.read_stdin().strip() not in (b"", b"Q"):
        process.unsupported("sending data through s_client")
    trusted, connection = _trusted(call), _connect(call, host, parse_port(port_text) or 4433)
    name = options.get("servername") or host
    offer = tls_offer(connection, name)
    process.print("CONNECTED(00000003)\n---")
    asked = {int(key[-1]) for key in ("tls1_2", "tls1_3") if key in options} or {2, 3}
    if offer is None or not asked & offer.versions:
        process.print("no peer certificate available\n---")
        cause = "0A00042E:SSL routines::tlsv1 alert protocol version"
        call.fail(f"error:{cause if offer else '0A00010B:SSL routines::wrong version number'}")
    distrust = tls.verify(call.budget, offer.chain, trusted, process.now)
    if distrust:
        process.eprint(f"depth={distrust.depth} {display.name_text(distrust.certificate.subject)}")
        process.eprint(f"verify error:num={distrust.code}:{distrust.reason}")
    process.print(_chain_text(offer.chain, "showcerts" in options))
    process.print(
        f"---\nVerification error: {distrust.reason}" if distrust else "---\nVerification: OK"
    )
    process.print(f"---\nNew, TLSv1.{max(asked & offer.versions)}")
    verdict = f"{distrust.code} ({distrust.reason})" if distrust else "0 (ok)"
    process.print(f"Verify return code: {verdict}\n---")
    process.eprint("DONE")
    return int(distrust is not None and "verify_return_error" in options)
