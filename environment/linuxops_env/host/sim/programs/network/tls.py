"""Certificates and keys. They are real X.509 and PKCS #8; only the handshake is left out."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.resolver import parse_address

if TYPE_CHECKING:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.types import (
        PrivateKeyTypes,
        PublicKeyTypes,
    )

OPENSSL_VERSION: Final = "OpenSSL 3.0.22 25 Aug 2026"
CA_BUNDLE: Final = "/etc/ssl/certs/ca-certificates.crt"
MAX_PEM_BYTES: Final = 2**19
MAX_CHAIN: Final = 10
PARSE_WORK: Final = 200
VERIFY_WORK: Final = 300
_CERTIFICATE: Final = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]*+-----END CERTIFICATE-----")
_SHORT_NAMES: Final = {"1.2.840.113549.1.9.1": "emailAddress"}

Name = tuple[tuple[str, str], ...]


class Certificate(NamedTuple):
    parsed: "x509.Certificate"
    subject: Name
    issuer: Name
    not_before: float
    not_after: float
    # Pairs such as ("DNS", "example.org") and ("IP Address", "127.0.0.1").
    alternative_names: Name
    is_authority: bool
    public_key: bytes

    @property
    def common_name(self) -> str:
        return dict(self.subject).get("CN", "")

    def names_host(self, host: str) -> bool:
        if not self.alternative_names:
            return _name_matches(self.common_name, host)
        if parse_address(host):
            return ("IP Address", host) in self.alternative_names
        return any(k == "DNS" and _name_matches(name, host) for k, name in self.alternative_names)


def _name_matches(pattern: str, host: str) -> bool:
    pattern, host = pattern.lower(), host.lower()
    if pattern.startswith("*.") and pattern.count(".") > 1:
        return pattern[2:] == host.partition(".")[2]
    return pattern == host


def name_fields(name: "x509.Name") -> Name:
    return tuple(
        (_SHORT_NAMES.get(part.oid.dotted_string, part.rfc4514_attribute_name), str(part.value))
        for part in name
    )


def public_pem(key: "PublicKeyTypes") -> bytes:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


@file_cache(256)
def _certificate(pem: bytes) -> Certificate | None:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm

    try:
        parsed = x509.load_pem_x509_certificate(pem)
        values = [extension.value for extension in parsed.extensions]
        names = tuple(
            ("DNS" if isinstance(name, x509.DNSName) else "IP Address", str(name.value))
            for value in values
            if isinstance(value, x509.SubjectAlternativeName)
            for name in value
            if isinstance(name, x509.DNSName | x509.IPAddress)
        )
        return Certificate(
            parsed,
            name_fields(parsed.subject),
            name_fields(parsed.issuer),
            parsed.not_valid_before_utc.timestamp(),
            parsed.not_valid_after_utc.timestamp(),
            names,
            any(isinstance(value, x509.BasicConstraints) and value.ca for value in values),
            public_pem(parsed.public_key()),
        )
    except (ValueError, UnsupportedAlgorithm, x509.DuplicateExtension, x509.InvalidVersion):
        return None


def load_certificates(budget: Budget, content: bytes) -> tuple[Certificate, ...]:
    """The certificates in a PEM file, up to the first that is damaged."""
    found = []
    for block in _CERTIFICATE.findall(content[:MAX_PEM_BYTES]):
        budget.spend(PARSE_WORK)
        if (certificate := _certificate(block)) is None:
            break
        found.append(certificate)
    return tuple(found)


def read_certificates(files: Files, path: str) -> tuple[Certificate, ...]:
    """None at all if the file cannot be read."""
    try:
        return load_certificates(files.table.budget, files.read(path, 0, MAX_PEM_BYTES))
    except OSError:
        return ()


def date_text(seconds: float) -> str:
    when = datetime.fromtimestamp(seconds, UTC)
    return f"{when:%b} {when.day:2} {when:%H:%M:%S %Y} GMT"


def load_private_key(budget: Budget, content: bytes) -> "PrivateKeyTypes | None":
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    budget.spend(PARSE_WORK)
    try:
        # Validation tests the primes, which takes a tenth of a second.
        return load_pem_private_key(
            content[:MAX_PEM_BYTES], None, unsafe_skip_rsa_key_validation=True
        )
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


def _signed_by(budget: Budget, certificate: Certificate, issuer: Certificate) -> bool:
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    if certificate.issuer != issuer.subject:
        return False
    budget.spend(VERIFY_WORK)
    try:
        certificate.parsed.verify_directly_issued_by(issuer.parsed)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True


class Distrust(NamedTuple):
    """Why a chain is refused, by OpenSSL's number and words."""

    code: int
    reason: str
    depth: int
    certificate: Certificate


def verify(
    budget: Budget, chain: Sequence[Certificate], trusted: Sequence[Certificate], now: float
) -> Distrust | None:
    """Build a path from the first certificate to a trusted one, and check every date on it."""
    path = [chain[0]]
    while (last := path[-1]) not in trusted:
        depth = len(path) - 1
        if _signed_by(budget, last, last):
            if depth:
                return Distrust(19, "self-signed certificate in certificate chain", depth, last)
            return Distrust(18, "self-signed certificate", depth, last)
        issuer = next((c for c in (*trusted, *chain[1:]) if _signed_by(budget, last, c)), None)
        if issuer is None or depth >= MAX_CHAIN:
            return Distrust(20, "unable to get local issuer certificate", depth, last)
        if not issuer.is_authority and issuer.parsed.extensions:
            return Distrust(79, "invalid CA certificate", depth + 1, issuer)
        path.append(issuer)
    for depth, certificate in reversed(list(enumerate(path))):
        if now < certificate.not_before:
            return Distrust(9, "certificate is not yet valid", depth, certificate)
        if now > certificate.not_after:
            return Distrust(10, "certificate has expired", depth, certificate)
    return None
