"""X.509 extensions: from `name = value` lines, and back into openssl's words."""

import ipaddress
from typing import TYPE_CHECKING, Any, Final

from linuxops_env.host.sim.programs.network.openssl.arguments import Call

if TYPE_CHECKING:
    from cryptography import x509

# In the order of their bits: the name in a file, the one in cryptography, and the one shown.
_USAGES: Final = (
    ("digitalSignature", "digital_signature", "Digital Signature"),
    ("nonRepudiation", "content_commitment", "Non Repudiation"),
    ("keyEncipherment", "key_encipherment", "Key Encipherment"),
    ("dataEncipherment", "data_encipherment", "Data Encipherment"),
    ("keyAgreement", "key_agreement", "Key Agreement"),
    ("keyCertSign", "key_cert_sign", "Certificate Sign"),
    ("cRLSign", "crl_sign", "CRL Sign"),
)
_PURPOSES: Final = {
    "serverAuth": ("1.3.6.1.5.5.7.3.1", "TLS Web Server Authentication"),
    "clientAuth": ("1.3.6.1.5.5.7.3.2", "TLS Web Client Authentication"),
}
# By object identifier: the short name, and the title.
NAMES: Final = {
    "2.5.29.14": ("subjectKeyIdentifier", "Subject Key Identifier"),
    "2.5.29.15": ("keyUsage", "Key Usage"),
    "2.5.29.17": ("subjectAltName", "Subject Alternative Name"),
    "2.5.29.19": ("basicConstraints", "Basic Constraints"),
    "2.5.29.35": ("authorityKeyIdentifier", "Authority Key Identifier"),
    "2.5.29.37": ("extendedKeyUsage", "Extended Key Usage"),
}

Extensions = list[tuple["x509.ExtensionType", bool]]


def _alternative_name(item: str) -> "x509.GeneralName":
    from cryptography import x509

    kind, _, value = item.partition(":")
    if kind == "IP":
        return x509.IPAddress(ipaddress.ip_address(value))
    return {"DNS": x509.DNSName, "email": x509.RFC822Name}[kind](value)


def _value(name: str, items: list[str]) -> "x509.ExtensionType":
    """Raises KeyError or ValueError for what it does not know."""
    from cryptography import x509

    if name == "subjectAltName":
        return x509.SubjectAlternativeName(map(_alternative_name, items))
    if name == "basicConstraints":
        fields = dict(item.upper().split(":") for item in items)
        depth = int(fields["PATHLEN"]) if "PATHLEN" in fields else None
        return x509.BasicConstraints(fields["CA"] == "TRUE", depth)
    if name == "extendedKeyUsage":
        return x509.ExtendedKeyUsage(x509.ObjectIdentifier(_PURPOSES[item][0]) for item in items)
    if name == "keyUsage" and set(items) <= {usage[0] for usage in _USAGES}:
        bits = {field: word in items for word, field, _ in _USAGES}
        return x509.KeyUsage(**bits, encipher_only=False, decipher_only=False)
    raise KeyError(name)


def parse(call: Call, lines: list[str]) -> Extensions:
    """The key identifiers are passed over: every certificate with extensions gets both."""
    found: Extensions = []
    for line in filter(None, (line.partition("#")[0].strip() for line in lines)):
        call.budget.spend(50 + 5 * len(line))
        name, _, text = (part.strip() for part in line.partition("="))
        items = [item.strip() for item in text.split(",")]
        if not name.endswith("KeyIdentifier"):
            try:
                found.append(
                    (_value(name, [i for i in items if i != "critical"]), "critical" in items)
                )
            except (KeyError, ValueError):
                call.process.unsupported(f"the extension {line}")
    return found


def _words(value: Any) -> list[str]:
    from cryptography import x509

    if isinstance(value, x509.SubjectAlternativeName):
        kinds = {"DNSName": "DNS", "IPAddress": "IP Address", "RFC822Name": "email"}
        return [f"{kinds.get(type(name).__name__, 'URI')}:{name.value}" for name in value]
    if isinstance(value, x509.BasicConstraints):
        depth = [] if value.path_length is None else [f"pathlen:{value.path_length}"]
        return [f"CA:{str(value.ca).upper()}", *depth]
    if isinstance(value, x509.KeyUsage):
        return [title for _, field, title in _USAGES if getattr(value, field)]
    if isinstance(value, x509.ExtendedKeyUsage):
        return [dict(_PURPOSES.values()).get(oid.dotted_string, oid.dotted_string) for oid in value]
    return [(value.key_identifier or b"").hex(":").upper()]


def describe(call: Call, extension: "x509.Extension[Any]") -> list[str]:
    if extension.oid.dotted_string not in NAMES:
        call.process.unsupported(f"showing the extension {extension.oid.dotted_string}")
    title = NAMES[extension.oid.dotted_string][1]
    return [
        f"X509v3 {title}: {'critical' if extension.critical else ''}",
        f"    {', '.join(_words(extension.value))}",
    ]
