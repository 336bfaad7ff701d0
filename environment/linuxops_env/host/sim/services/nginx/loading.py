"""Loading a configuration: reading it, then the checks that need all of it."""

from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.nginx_syntax import ConfigError, Directive, UnmodelledError
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.network import split_endpoint
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.services.nginx import addresses, variables
from linuxops_env.host.sim.services.nginx.config import (
    DEFAULT_ACCESS_LOG,
    Address,
    Block,
    Config,
    Port,
)
from linuxops_env.host.sim.services.nginx.reader import Reader

MAX_HELD: Final = 256
_NO_START_LINE: Final = "error:0480006C:PEM routines::no start line"


def load(files: Files, path: str, preamble: str, warn: Callable[[str], None]) -> Config:
    """`preamble` is the text of `-g`. Raises ConfigError or UnmodelledError."""
    reader = Reader(files, path, warn)
    reader.read(preamble)
    config = reader.config
    if len(config.ports) + len(config.log_paths) > MAX_HELD:
        raise UnmodelledError(f"more than {MAX_HELD} ports and log files")
    for directive in reader.passes:
        _find_upstream(config, files, directive)
    for server in config.servers:
        _load_certificate(config, files, server)
        _check_locations(server)
        if not server.all("access_log") and DEFAULT_ACCESS_LOG not in config.log_paths:
            config.log_paths.append(DEFAULT_ACCESS_LOG)
    for address, port in config.ports.items():
        _index_names(reader, address, port)
        if port.ssl_place and port.fallback not in config.chains:
            raise ConfigError(
                'no "ssl_certificate" is defined for the "listen ... ssl" directive '
                f"in {port.fallback.opener.place}"
            )
    for name in reader.used:
        if name in variables.UNMODELLED:
            raise UnmodelledError(f"the variable ${name}")
        if name not in reader.defined and not variables.is_built_in(name):
            raise ConfigError(f'unknown "{name}" variable')
    return config


def _find_upstream(config: Config, files: Files, directive: Directive) -> None:
    target = addresses.parse_target(directive.name, directive.args[0])
    if target is None or "$" in directive.args[0]:
        return
    name, port = split_endpoint(target.host)
    if port and name.lower() in config.upstreams:
        raise directive.error(f'upstream "{name}" may not have port {port}')
    key = addresses.upstream_key(config, target)
    if key not in config.upstreams:
        config.upstreams[key] = addresses.implicit_peers(files, directive, target)


def _check_locations(block: Block) -> None:
    seen = set()
    for location in block.locations:
        key = (location.modifier == "=", location.path)
        if location.pattern is None and location.modifier != "@":
            if key in seen:
                raise location.opener.error(f'duplicate location "{location.path}"')
            seen.add(key)
        _check_locations(location)


def _index_names(reader: Reader, address: Address, port: Port) -> None:
    for server in port.servers:
        names = [(d, name) for d in server.all("server_name") for name in d.args]
        reader.budget.spend(2 * len(names))
        for directive, name in names or [(server.opener, "")]:
            if name.startswith("~"):
                port.patterns.append((reader.pattern(directive, name[1:], True), server))
                continue
            name = name.lower()
            if "*" in (name[2:] if name.startswith("*.") else name.removesuffix(".*")):
                raise ConfigError(f'invalid server name or wildcard "{name}" on {address}')
            keys = [name[1:], f"*{name}"] if name.startswith(".") else [name]
            if any(key in port.names for key in keys):
                reader.warn(f'conflicting server name "{name}" on {address}, ignored')
            else:
                port.names.update(dict.fromkeys(keys, server))


def _read_pem(files: Files, path: str, failure: str) -> bytes:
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
            f"{error.strerror}:calling fopen({path}, r) error:{cause})"
        ) from None


def _load_certificate(config: Config, files: Files, server: Block) -> None:
    certificates, keys = server.words("ssl_certificate"), server.words("ssl_certificate_key")
    if len(keys) < len(certificates):
        raise ConfigError(
            f'no "ssl_certificate_key" is defined for certificate "{certificates[-1]}"'
        )
    for certificate, key in zip(certificates, keys, strict=False):
        if "$" in certificate + key:
            raise UnmodelledError("a certificate chosen by a variable")
        config.chains[server] = _load_pair(files, config.beside(certificate), config.beside(key))
    if certificates and (name := server.value("ssl_dhparam")):
        path = config.beside(name)
        if b"BEGIN DH PARAMETERS" not in _read_pem(files, path, f'BIO_new_file("{path}") failed'):
            raise ConfigError(
                f'PEM_read_bio_DHparams("{path}") failed '
                f"(SSL: {_NO_START_LINE}:Expecting: DH PARAMETERS)"
            )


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
