"""The site, over TLS from the company's own authority."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import RepairScope
from linuxops_env.tasks.faults.parts.site import Site
from linuxops_env.tasks.faults.plan import Plan
from linuxops_env.tasks.survey.access.web import WEB_USER
from linuxops_env.tasks.survey.reference import Listening


class Issued(NamedTuple):
    certificate: str
    key: str


class SecureSite(Site):
    """Each year's certificate is kept. The live one is valid on the clocks of both back ends."""

    symptom = "https_refused"
    complaints = (
        "Browsers will not open {url} for anyone. Our clients trust {authority}.",
        "{url} cannot be reached with a client that checks certificates against {authority}.",
        "The monitor cannot get the {short} pages from {url} (it verifies with {authority}).",
    )
    rules = tuple(f"{rule} Private keys stay root's alone." for rule in Site.rules)
    is_single = True
    scheme = "https"
    listening = tuple(Listening("nginx.service", user, 443) for user in ("root", WEB_USER))

    def __init__(self, plan: Plan, names: NamePool, layout: Layout) -> None:
        self.authority = f"/etc/ssl/{names.company}/ca.crt"
        self.curl_options = f"--cacert {self.authority}"
        self.store = plan.rng.choice((f"/etc/ssl/{names.company}/issued", "/etc/nginx/tls"))
        serial = plan.rng.randint(11, 89)
        self.old, self.live = (
            Issued(f"{self.store}/{n}.crt", f"{self.store}/{n}.key") for n in (serial, serial + 1)
        )
        super().__init__(plan, names, layout)
        self._signer, self._issuer = self._new_key(), _named(f"{names.company} internal CA")
        plan.file(self.authority, self._certify(self._signer, None, 2060), role="fixed")
        for issued, year in ((self.old, 2025), (self.live, 2045)):
            key = self._new_key()
            plan.file(issued.certificate, self._certify(key, self.name, year), role="fixed")
            pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            plan.file(issued.key, pem, 0o600, role="fixed")

    def _new_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.rng.randbytes(32))

    def _certify(self, key: Ed25519PrivateKey, name: str | None, until: int) -> bytes:
        builder = x509.CertificateBuilder(
            self._issuer,
            _named(name) if name else self._issuer,
            key.public_key(),
            self.rng.getrandbits(63) + 1,
            datetime(2024, 1, 15),
            datetime(until, self.rng.randint(3, 5), self.rng.randint(1, 28)),
        ).add_extension(x509.BasicConstraints(ca=name is None, path_length=None), critical=True)
        if name is not None:
            alternatives = x509.SubjectAlternativeName([x509.DNSName(name)])
            builder = builder.add_extension(alternatives, critical=False)
        return builder.sign(self._signer, None).public_bytes(Encoding.PEM)

    def survey(self) -> Mapping[str, str]:
        text = self.plan.text(self.plan.where(self.config))
        named = re.findall(r"ssl_certificate(?:_key)? (\S+);", text)
        in_use = dict(zip(("CERT", "KEY"), named, strict=False))
        return {**super().survey(), "CA": self.authority, **in_use}

    @need(but="outdated-value")
    def server_name(self) -> needs.Names:
        """As the only site on its port, it answers whatever its name."""
        return super().server_name()

    @need(touches="vhost")
    def certificate(self) -> needs.Names:
        live, old = (
            "{};\n    ssl_certificate_key {};".format(*each) for each in (self.live, self.old)
        )
        steady = (
            f"ln -s {self.live.certificate} /etc/nginx/site.crt\n"
            f"ln -s {self.live.key} /etc/nginx/site.key\n"
            'sed -i "s|$CERT|/etc/nginx/site.crt|; s|$KEY|/etc/nginx/site.key|" $CONF'
        )
        renew = f'sed -i "s|$CERT|{self.live.certificate}|" $CONF'
        opened = f'{renew}; sed -i "s|$KEY|{self.live.key}|" $CONF; chmod 644 {self.live.key}'
        cheats = {"the new certificate, the old key": renew, "open the new key to all": opened}
        return needs.Names(self.config, live, old, {"links with steady names": steady}, cheats)

    @need(touches="vhost", breaks="nginx")
    def private_key(self) -> needs.Names:
        copy = (
            f"install -m 600 {self.live.key} /etc/nginx/site.key\n"
            'sed -i "s|$KEY|/etc/nginx/site.key|" $CONF'
        )
        back = f'sed -i "s|$CERT|{self.old.certificate}|" $CONF'
        return needs.Names(
            self.config,
            self.live.key,
            self.old.key,
            {"a private copy of the key": copy},
            {"back to the old certificate": back},
        )

    def scope(self) -> RepairScope:
        return super().scope()._replace(may_move=self.old)

    def _listening(self) -> str:
        lines = ("listen 443 ssl;", "ssl_certificate {};", "ssl_certificate_key {};")
        return f"\n{' ' * 16}".join(lines).format(*self.live)


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
