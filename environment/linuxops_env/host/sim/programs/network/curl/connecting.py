"""Reaching a server: its address, and whether its certificate is trusted."""

from collections.abc import Callable

from linuxops_env.host.sim.kernel.network import Connection, endpoint, parse_port
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.resolver import parse_address, resolve_to_dial
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.network import tls
from linuxops_env.host.sim.programs.network.curl.urls import (
    TransferError,
    Url,
    parse_url,
    proxy_for,
)
from linuxops_env.host.sim.programs.network.http import TlsOffer, tls_offer

Trace = Callable[[str], None]
_USUAL_PROXY_PORT = 1080
_LIBRARY = "/".join(tls.OPENSSL_VERSION.split()[:2])


def _addresses(process: Process, options: Parsed, url: Url) -> list[str]:
    name = url.host.lower()
    for entry in reversed(options.all("resolve")):
        host, port, listed, *_ = [*entry.split(":", 2), "", ""]
        addresses = [parse_address(text.strip("[]")) or "" for text in listed.split(",")]
        if not all(addresses):
            raise TransferError(49, f"Couldn't parse CURLOPT_RESOLVE entry '{entry}'")
        if host.lower() in (name, "*") and port == str(url.port):
            return addresses
    # curl knows this name itself, whatever /etc/hosts says.
    if name == "localhost" or name.endswith(".localhost"):
        return ["127.0.0.1", "::1"]
    return resolve_to_dial(process.files, name)


def proxy(process: Process, options: Parsed, url: Url, trace: Trace) -> Url | None:
    given, exceptions = options.get("x"), options.get("noproxy")
    env = dict(process.env) | ({} if given is None else {f"{url.scheme}_proxy": given})
    if exceptions is not None:
        env["no_proxy"] = env["NO_PROXY"] = exceptions
    text = "" if given == "" or "unix-socket" in options else proxy_for(env, url)
    if not text:
        return None
    if given is None:
        name = next(name for name in env if name.lower().endswith("_proxy") and env[name] == text)
        trace(f"* Uses proxy env variable {name} == '{text}'")
    if "://" in text and not text.startswith("http://"):
        process.unsupported("a proxy that is not plain HTTP")
    place = parse_url(process, text)
    return place if f":{place.port}" in text else place._replace(port=_USUAL_PROXY_PORT)


def connect(
    process: Process, options: Parsed, url: Url, trace: Trace, role: str = "host"
) -> Connection:
    network = process.machine.network
    for rule in options.all("connect-to"):
        host, port, new_host, new_port, *_ = [*rule.split(":"), "", "", ""]
        if "[" in rule:
            process.unsupported("--connect-to with an address in brackets")
        if host in ("", url.host) and port in ("", str(url.port)):
            url = url._replace(host=new_host or url.host, port=parse_port(new_port) or url.port)
            break
    refused = TransferError(
        7, f"Failed to connect to {url.host} port {url.port} after 0 ms: Couldn't connect to server"
    )
    if path := options.get("unix-socket"):
        try:
            return network.connect_unix(process.files, path)
        except OSError:
            raise refused from None
    family = options.last_of("4", "6")
    addresses = [a for a in _addresses(process, options, url) if family in (None, "46"[":" in a])]
    if not addresses:
        raise TransferError(6, f"Could not resolve {role}: {url.host}")
    for address in addresses:
        trace(f"*   Trying {endpoint(address, url.port)}...")
        try:
            connection = network.connect(address, url.port)
        except ConnectionRefusedError:
            trace(f"* connect to {address} port {url.port} failed: Connection refused")
        except OSError as error:
            trace(f"* Immediate connect fail for {address}: {error.strerror}")
        else:
            trace(f"* Connected to {url.host} ({address}) port {url.port} (#0)")
            return connection
    raise refused


def handshake(
    process: Process, options: Parsed, url: Url, connection: Connection, trace: Trace
) -> TlsOffer:
    budget, trusted = process.machine.budget, None if "k" in options else _trusted(process, options)
    name = "" if parse_address(url.host) else url.host
    offer = tls_offer(connection, name)
    if offer is None:
        raise TransferError(35, f"{_LIBRARY}: error:0A00010B:SSL routines::wrong version number")
    if not offer.chain:
        raise TransferError(35, f"{_LIBRARY}: error:0A000458:SSL routines::tlsv1 unrecognized name")
    most = 2 if options.get("tls-max") == "1.2" else 3
    if options.get("tls-max") not in (None, "1.2", "1.3"):
        process.unsupported("TLS before 1.2")
    common = [v for v in offer.versions if (3 if "tlsv1.3" in options else 2) <= v <= most]
    if not common:
        raise TransferError(
            35, f"{_LIBRARY}: error:0A00042E:SSL routines::tlsv1 alert protocol version"
        )
    leaf = offer.chain[0]
    if trusted is not None and (distrust := tls.verify(budget, offer.chain, trusted, process.now)):
        raise TransferError(60, f"SSL certificate problem: {distrust.reason}")
    trace(f"* SSL connection using TLSv1.{max(common)}")
    trace("* Server certificate:")
    trace(f"*  subject: {'; '.join(map('='.join, leaf.subject))}")
    trace(f"*  start date: {tls.date_text(leaf.not_before)}")
    trace(f"*  expire date: {tls.date_text(leaf.not_after)}")
    trace(f"*  issuer: {'; '.join(map('='.join, leaf.issuer))}")
    if trusted is not None:
        if not leaf.names_host(url.host):
            problem = (
                "no alternative certificate subject name matches"
                if leaf.alternative_names
                else f"certificate subject name '{leaf.common_name}' does not match"
            )
            raise TransferError(60, f"SSL: {problem} target host name '{url.host}'")
        trace("*  SSL certificate verify ok.")
    return offer


def _trusted(process: Process, options: Parsed) -> tuple[tls.Certificate, ...]:
    chosen = options.get("cacert") or process.env.get("CURL_CA_BUNDLE")
    found = tls.read_certificates(process.files, chosen) if chosen else ()
    if chosen and not found:
        raise TransferError(77, f"error setting certificate file: {chosen}")
    # Debian's curl also looks in /etc/ssl/certs, whichever file it is given.
    return found + tls.read_certificates(process.files, tls.CA_BUNDLE)
