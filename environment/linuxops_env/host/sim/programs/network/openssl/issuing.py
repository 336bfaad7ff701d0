"""Making requests and certificates: `req`, and `x509 -req`."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Final

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.programs.network.openssl import display, extensions, keys
from linuxops_env.host.sim.programs.network.openssl.arguments import Call

if TYPE_CHECKING:
    from cryptography import x509

DIGESTS: Final = ("sha256", "sha384", "sha512")
_ATTRIBUTES: Final = {
    "C": "2.5.4.6", "ST": "2.5.4.8", "L": "2.5.4.7", "O": "2.5.4.10", "OU": "2.5.4.11",
    "CN": "2.5.4.3", "emailAddress": "1.2.840.113549.1.9.1",
}  # fmt: skip
_MAX_DAYS: Final = 365_000


def _subject(call: Call) -> "x509.Name":
    from cryptography import x509

    text = call.options.get("subj")
    if text is None:
        call.process.unsupported("asking for the subject (give -subj)")
    if not text.startswith("/"):
        call.fail(
            "req: subject name is expected to be in the format "
            "/type0=value0/type1=value1/type2=... where characters may be escaped by \\. "
            f"This name is not in that format: '{text}'"
        )
    call.budget.spend(5 * len(text))
    parts = [part.replace("\\", "").partition("=") for part in re.split(r"(?<!\\)/", text)]
    try:
        return x509.Name(
            [x509.NameAttribute(x509.ObjectIdentifier(_ATTRIBUTES[k]), v) for k, _, v in parts if v]
        )
    except (KeyError, ValueError):
        call.process.unsupported(f"the subject {text}")


def _signing(call: Call, key: keys.Key) -> dict[str, Any]:
    """The arguments of a builder's `sign`. The same input gives the same signature."""
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519

    call.budget.spend(keys.KEY_WORK * max(1, getattr(key, "key_size", 0) // 1024) ** 2)
    digest = getattr(hashes, (call.options.last_of(*DIGESTS) or "sha256").upper())()
    return {
        "private_key": key,
        "algorithm": None if isinstance(key, ed25519.Ed25519PrivateKey) else digest,
        "ecdsa_deterministic": True if isinstance(key, ec.EllipticCurvePrivateKey) else None,
    }


def _issue(
    call: Call, subject: "x509.Name", public: Any, issuer: "x509.Name", key: keys.Key,
    added: extensions.Extensions, serial: int,
) -> bytes:  # fmt: skip
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    days = call.number(call.options.get("days") or "30")
    if not 0 <= days <= _MAX_DAYS or serial <= 0:
        call.process.unsupported("this lifetime or serial number")
    now = datetime.fromtimestamp(int(call.process.now), UTC)
    builder = x509.CertificateBuilder(issuer, subject, public, serial)
    builder = builder.not_valid_before(now).not_valid_after(now + timedelta(days))
    identifiers: extensions.Extensions = [
        (x509.SubjectKeyIdentifier.from_public_key(public), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key()), False),
    ]
    ordered = identifiers + added if call.name == "req" else added + identifiers * bool(added)
    for value, critical in {type(pair[0]): pair for pair in ordered}.values():
        builder = builder.add_extension(value, critical)
    return builder.sign(**_signing(call, key)).public_bytes(Encoding.PEM)


def _serial(call: Call) -> int:
    given = call.options.get("set_serial")
    return call.number(given) if given else 1 + call.process.machine.random().getrandbits(158)


def _read_request(call: Call) -> "x509.CertificateSigningRequest":
    from cryptography import x509

    content = call.read(call.options.get("in"), "certificate request")
    call.budget.spend(tls.PARSE_WORK + tls.VERIFY_WORK)
    try:
        return x509.load_pem_x509_csr(content[: tls.MAX_PEM_BYTES])
    except ValueError:
        call.fail("Unable to load X509 request")


def req(process: Process) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    call = Call(
        process,
        "new x509 nodes noenc batch utf8 noout subject verify modulus in= out= key= keyout= "
        f"newkey= pkeyopt= subj= days= addext= set_serial= {' '.join(DIGESTS)}",
    )
    options = call.options
    if not any(name in options for name in ("new", "x509", "newkey")):
        return _show_request(call, _read_request(call))
    if "in" in options or not any(name in options for name in ("key", "nodes", "noenc")):
        process.unsupported("req with -in, or making a key with a passphrase (give -nodes)")
    subject, added = _subject(call), extensions.parse(call, options.all("addext"))
    if path := options.get("key"):
        key = keys.read_key(call, path)
    else:
        key = keys.new_key(call, options.get("newkey") or "rsa", options.all("pkeyopt"))
        process.eprint("-----")
        call.write(options.get("keyout") or "privkey.pem", keys.private_pem(key), secret=True)
    if "x509" in options:
        added.insert(0, (x509.BasicConstraints(True, None), True))
        made = _issue(call, subject, key.public_key(), subject, key, added, _serial(call))
    else:
        builder = x509.CertificateSigningRequestBuilder(subject)
        for value, critical in {type(pair[0]): pair for pair in added}.values():
            builder = builder.add_extension(value, critical)
        made = builder.sign(**_signing(call, key)).public_bytes(Encoding.PEM)
    return call.write(options.get("out"), b"" if "noout" in options else made)


def _show_request(call: Call, request: "x509.CertificateSigningRequest") -> None:
    from cryptography.hazmat.primitives.serialization import Encoding

    options, text = call.options, ""
    if "verify" in options:
        verdict = "OK" if request.is_signature_valid else "failure"
        call.process.eprint(f"Certificate request self-signature verify {verdict}")
    if "subject" in options:
        text += f"subject={display.name_text(tls.name_fields(request.subject))}\n"
    if "modulus" in options:
        text += keys.modulus_line(request.public_key())
    if "noout" not in options:
        text += request.public_bytes(Encoding.PEM).decode()
    call.write(options.get("out"), text)


def read_certificate(call: Call, path: str | None) -> tls.Certificate:
    afterword = "Unable to load certificate"
    found = tls.load_certificates(call.budget, call.read(path, "certificate", afterword))
    if not found:
        call.fail(f"Could not read certificate from {path or '<stdin>'}", afterword)
    return found[0]


def sign_request(call: Call) -> None:
    options, request = call.options, _read_request(call)
    if not request.is_signature_valid:
        call.fail("Certificate request self-signature did not match the contents")
    call.process.eprint("Certificate request self-signature ok")
    call.process.eprint(f"subject={display.name_text(tls.name_fields(request.subject))}")
    added: extensions.Extensions = []
    if options.get("copy_extensions") in ("copy", "copyall"):
        added += [(each.value, each.critical) for each in request.extensions]
    if path := options.get("extfile"):
        added += extensions.parse(call, decode(call.read(path, "extensions")).split("\n"))
    serial, issuer, public = _serial(call), request.subject, request.public_key()
    if path := options.get("CA"):
        authority, key = (
            read_certificate(call, path),
            keys.read_key(call, options.get("CAkey") or path),
        )
        if tls.public_pem(key.public_key()) != authority.public_key:
            call.fail("CA certificate and CA private key do not match")
        issuer = authority.parsed.subject
        if "CAcreateserial" in options:
            with suppress(OSError):
                call.process.files.write(
                    f"{path.rpartition('.')[0] or path}.srl", f"{serial:040X}\n"
                )
    elif path := options.get("signkey") or options.get("key"):
        key = keys.read_key(call, path)
        public = key.public_key()
    else:
        call.fail("We need a private key to sign with, use -key or -CAkey or -CA with private key")
    call.write(
        options.get("out"), _issue(call, request.subject, public, issuer, key, added, serial)
    )
