"""A server's certificate, key and TLS settings, checked as OpenSSL checks them."""

import re
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, UnmodelledError, reason
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.services.nginx.config import Block, Config
from linuxops_env.host.sim.services.nginx.consistency import within

_NO_START_LINE: Final = "error:0480006C:PEM routines::no start line"
_STORE_FAILED: Final = " error:05880002:x509 certificate routines::system lib"
_CIPHER: Final = re.compile(
    "ALL|DEFAULT(@SECLEVEL=.)?|HIGH|COMPLEMENTOFDEFAULT|SSLv3|TLSv1(.[02])?|k?E?(EC)?DHE?|[ak]?RSA"
    "|a?ECDSA|a?DSS|k?PSK|SRP|AES(128|256|GCM|CCM8?)?|CHACHA20|CAMELLIA(128|256)?|ARIA(GCM)?"
    "|SHA(1|256|384)?|((EC)?DHE-(RSA|ECDSA|DSS|PSK)-)?"
    "((AES|CAMELLIA|ARIA)(128|256)(-GCM)?-(SHA(256|384)?|CCM8?)|CHACHA20-POLY1305)"
)
_CURVE: Final = re.compile(
    "[Xx](25519|448)|prime(192|256)v1|sec[pt][0-9]{3}[kr][12]|P-(192|224|256|384|521)"
    "|brainpoolP(256|384|512)r1|ffdhe[0-9]{4}"
)


def _read_pem(files: Files, path: str, failure: str, also: str = "") -> bytes:
    try:
        return files.read(path, 0, tls.MAX_PEM_BYTES)
    except IsADirectoryError:
        return b""
    except OSError as error:
        cause = "10000080:BIO routines::no such file"
        cause = (
            cause if isinstance(error, FileNotFoundError) else "10080002:BIO routines::system lib"
        )
        raise ConfigError(
            f"{failure} (SSL: error:{0x80000000 + (error.errno or 0):X}:system library::"
            f"{error.strerror}:calling fopen({path}, r) error:{cause}{also})"
        ) from None


def load_certificate(
    config: Config, files: Files, server: Block, warn: Callable[[str], None]
) -> None:
    certificates, keys = server.words("ssl_certificate"), server.words("ssl_certificate_key")
    rejects = server.flag("ssl_reject_handshake")
    place = (
        f' and the "ssl" directive in {server.all("ssl")[0].place}' if server.flag("ssl") else ""
    )
    if place and not certificates and not rejects:
        raise ConfigError(f'no "ssl_certificate" is defined for{place.removeprefix(" and")}')
    if len(keys) < len(certificates):
        raise ConfigError(
            f'no "ssl_certificate_key" is defined for certificate "{certificates[-1]}"{place}'
        )
    if not certificates and not rejects:
        return
    if not _has_cipher(ciphers := server.value("ssl_ciphers", "HIGH")):
        raise ConfigError(
            f'SSL_CTX_set_cipher_list("{ciphers}") failed '
            "(SSL: error:0A0000B9:SSL routines::no cipher match)"
        )
    for certificate, key in zip(certificates, keys, strict=False):
        if "$" in certificate + key:
            raise UnmodelledError("a certificate chosen by a variable")
        config.chains[server] = _load_pair(files, config.beside(certificate), config.beside(key))
    if server.value("ssl_verify_client", "off") in ("on", "optional") and not server.all(
        "ssl_client_certificate"
    ):
        raise ConfigError("no ssl_client_certificate for ssl_verify_client")
    names = server.words("ssl_client_certificate") + server.words("ssl_trusted_certificate")
    trusted = [each for name in names for each in _load_trusted(files, config.beside(name))]
    for path in map(config.beside, server.words("ssl_crl")):
        _read_pem(files, path, f'X509_LOOKUP_load_file("{path}") failed', _STORE_FAILED)
    if name := server.value("ssl_dhparam"):
        path = config.beside(name)
        if b"BEGIN DH PARAMETERS" not in _read_pem(files, path, f'BIO_new_file("{path}") failed'):
            raise ConfigError(
                f'PEM_read_bio_DHparams("{path}") failed '
                f"(SSL: {_NO_START_LINE}:Expecting: DH PARAMETERS)"
            )
    _check_options(config, server, trusted, warn)


def _check_options(
    config: Config, server: Block, trusted: list[tls.Certificate], warn: Callable[[str], None]
) -> None:
    certificates, curves = server.words("ssl_certificate"), server.value("ssl_ecdh_curve", "auto")
    for curve in curves.split(":") if curves != "auto" else ():
        if not _CURVE.fullmatch(curve):
            raise ConfigError(
                f'SSL_CTX_set1_curves_list("{curves}") failed (SSL: error:0A080106:SSL routines::'
                f"passed invalid argument:group '{curve}' cannot be set)"
            )
    if certificates and server.flag("ssl_stapling") and not server.all("ssl_stapling_file"):
        leaf, *others = config.chains[server]
        subject = f'certificate "{config.beside(certificates[-1])}"'
        if all(other.subject != leaf.issuer for other in others + trusted):
            warn(f'"ssl_stapling" ignored, issuer certificate not found for {subject}')
        elif not server.all("ssl_stapling_responder"):
            warn(f'"ssl_stapling" ignored, no OCSP responder URL in the {subject}')


def check_other_files(config: Config, files: Files, server: Block, end: str) -> None:
    """Keys for session tickets, and what a proxy trusts. `end` is the place of the last brace."""
    names = server.words("ssl_session_ticket_key") if server in config.chains else []
    for path in map(config.beside, names):
        try:
            size = len(files.read(path, 0, 81))
        except OSError as error:
            raise ConfigError(f'open() "{path}" failed {reason(error)} in {end}') from None
        if size not in (48, 80):
            raise ConfigError(f'"{path}" must be 48 or 80 bytes in {end}')
    for block in within(server) if "proxy_ssl_verify" in config.unmodelled else ():
        secure = "proxy_pass" in block.own and block.value("proxy_pass").startswith("https:")
        if secure and block.flag("proxy_ssl_verify"):
            if not (name := block.value("proxy_ssl_trusted_certificate")):
                raise ConfigError("no proxy_ssl_trusted_certificate for proxy_ssl_verify")
            _load_trusted(files, config.beside(name))


def _has_cipher(text: str) -> bool:
    """OpenSSL passes over names that it does not know, and fails only if none is left."""
    words = re.split("[:, ]", text)
    return any(all(map(_CIPHER.fullmatch, word.split("+"))) for word in words)


def _load_trusted(files: Files, path: str) -> tuple[tls.Certificate, ...]:
    failure = f'SSL_CTX_load_verify_locations("{path}") failed'
    content = _read_pem(files, path, failure, _STORE_FAILED)
    found = tls.load_certificates(files.table.budget, content)
    if not found:
        raise ConfigError(
            f"{failure} (SSL: error:05800088:x509 certificate routines::"
            "no certificate or crl found)"
        )
    return found


def _load_pair(files: Files, path: str, key_path: str) -> tuple[tls.Certificate, ...]:
    budget, failure = files.table.budget, f'cannot load certificate "{path}"'
    chain = tls.load_certificates(
        budget, _read_pem(files, path, f"{failure}: BIO_new_file() failed")
    )
    if not chain:
        raise ConfigError(
            f"{failure}: PEM_read_bio_X509_AUX() failed "
            f"(SSL: {_NO_START_LINE}:Expecting: TRUSTED CERTIFICATE)"
        )
    failure = f'cannot load certificate key "{key_path}"'
    key = tls.load_private_key(
        budget, _read_pem(files, key_path, f"{failure}: BIO_new_file() failed")
    )
    if key is None:
        raise ConfigError(
            f"{failure}: PEM_read_bio_PrivateKey() failed (SSL: error:1E08010C:DECODER routines::"
            "unsupported:No supported data to decode. Input type: PEM)"
        )
    if tls.public_pem(key.public_key()) != chain[0].public_key:
        raise ConfigError(
            f'SSL_CTX_use_PrivateKey("{key_path}") failed '
            "(SSL: error:05800074:x509 certificate routines::key values mismatch)"
        )
    return chain
