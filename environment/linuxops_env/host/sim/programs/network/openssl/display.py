"""A certificate in openssl's words."""

from typing import Final

from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.programs.network.openssl import extensions
from linuxops_env.host.sim.programs.network.openssl.arguments import Call

_SIGNATURES: Final = {
    "1.2.840.113549.1.1.11": "sha256WithRSAEncryption",
    "1.2.840.113549.1.1.12": "sha384WithRSAEncryption",
    "1.2.840.113549.1.1.13": "sha512WithRSAEncryption",
    "1.2.840.10045.4.3.2": "ecdsa-with-SHA256",
    "1.2.840.10045.4.3.3": "ecdsa-with-SHA384",
    "1.2.840.10045.4.3.4": "ecdsa-with-SHA512",
    "1.3.101.112": "ED25519",
}


def name_text(name: tls.Name) -> str:
    return ", ".join(
        f'{key} = "{value}"' if "," in value else f"{key} = {value}" for key, value in name
    )


def pem(certificate: tls.Certificate) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding

    return certificate.parsed.public_bytes(Encoding.PEM).decode()


def serial_bytes(certificate: tls.Certificate) -> bytes:
    serial = abs(certificate.parsed.serial_number)
    return serial.to_bytes(-(-serial.bit_length() // 8) or 1)


def _indented(depth: int, lines: list[str]) -> list[str]:
    return [" " * depth + line for line in lines]


def _hex_block(data: bytes, width: int) -> list[str]:
    text = data.hex(":")
    return _indented(4, [text[at : at + 3 * width] for at in range(0, len(text), 3 * width)])


def _key_lines(call: Call, certificate: tls.Certificate) -> tuple[str, list[str]]:
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = certificate.parsed.public_key()
    if isinstance(key, rsa.RSAPublicKey):
        numbers = key.public_numbers()
        return "rsaEncryption", [
            f"Public-Key: ({key.key_size} bit)",
            "Modulus:",
            *_hex_block(numbers.n.to_bytes(key.key_size // 8 + 1), 15),
            f"Exponent: {numbers.e} ({numbers.e:#x})",
        ]
    if isinstance(key, ec.EllipticCurvePublicKey):
        return "id-ecPublicKey", [
            f"Public-Key: ({key.key_size} bit)",
            "pub:",
            *_hex_block(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint), 15),
            f"ASN1 OID: {key.curve.name.replace('secp256r1', 'prime256v1')}",
            f"NIST CURVE: P-{key.key_size}",
        ]
    if not isinstance(key, ed25519.Ed25519PublicKey):
        call.process.unsupported("showing this kind of key")
    return "ED25519", ["ED25519 Public-Key:", "pub:", *_hex_block(key.public_bytes_raw(), 15)]


def full_text(call: Call, certificate: tls.Certificate) -> str:
    parsed, (kind, key_lines) = certificate.parsed, _key_lines(call, certificate)
    oid, serial = parsed.signature_algorithm_oid.dotted_string, parsed.serial_number
    signature = f"Signature Algorithm: {_SIGNATURES.get(oid, oid)}"
    added = [line for each in parsed.extensions for line in extensions.describe(call, each)]
    data = [
        f"Version: {parsed.version.value + 1} ({parsed.version.value:#x})",
        *(
            [f"Serial Number: {serial} ({serial:#x})"]
            if serial < 2**63
            else ["Serial Number:", *_hex_block(serial_bytes(certificate), 64)]
        ),
        signature,
        f"Issuer: {name_text(certificate.issuer)}",
        "Validity",
        f"    Not Before: {tls.date_text(certificate.not_before)}",
        f"    Not After : {tls.date_text(certificate.not_after)}",
        f"Subject: {name_text(certificate.subject)}",
        "Subject Public Key Info:",
        f"    Public Key Algorithm: {kind}",
        *_indented(8, key_lines),
        *(["X509v3 extensions:", *_indented(4, added)] if added else []),
    ]
    lines = [
        "Data:",
        *_indented(4, data),
        signature,
        "Signature Value:",
        *_hex_block(parsed.signature, 18),
    ]
    return "\n".join(["Certificate:", *_indented(4, lines), ""])
