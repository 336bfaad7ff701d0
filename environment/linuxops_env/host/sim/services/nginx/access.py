"""Who may have a location: `allow` and `deny`, `auth_basic`, `auth_request` and `satisfy`."""

import base64
import hashlib
from collections.abc import Callable

from linuxops_env.host.formats.nginx_syntax import reason
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.programs.accounts import hashes
from linuxops_env.host.sim.programs.network.md5_crypt import md5_crypt
from linuxops_env.host.sim.services.nginx.addresses import is_within
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import Refusal, Visit


def check_access(visit: Visit, by_request: Callable[[Visit], Refusal | None]) -> Refusal | None:
    """`by_request` gives the verdict of `auth_request`."""
    block = visit.block
    allowed, either = _by_address(visit), block.value("satisfy") == "any"
    if visit.subrequest or (either and allowed):
        return None
    checks: list[Callable[[Visit], Refusal | None]] = []
    if block.value("auth_basic", "off") != "off" and block.all("auth_basic_user_file"):
        checks.append(_by_password)
    if block.value("auth_request", "off") != "off":
        checks.append(by_request)
    if allowed is False and not (either and checks):
        visit.log("error", "access forbidden by rule")
        return Refusal(403)
    worst = None
    for check in checks:
        refusal = check(visit)
        if (refusal is None) == either or (refusal and refusal.status not in (401, 403)):
            return refusal
        worst = worst if worst and worst.status == 401 else refusal
    return worst


def _by_address(visit: Visit) -> bool | None:
    """None if no rule speaks of this client."""
    for name, (network, *_), _ in visit.block.all("allow"):
        visit.machine.budget.spend(15)
        if is_within(visit.address, network):
            return name == "allow"
    return None


def _by_password(visit: Visit) -> Refusal | None:
    realm = expand(visit, visit.block.value("auth_basic"))
    challenge = Refusal(401, headers=(("WWW-Authenticate", f'Basic realm="{realm}"'),))
    user, password = visit.request.login
    if not user:
        return challenge
    path = visit.config.beside(expand(visit, visit.block.value("auth_basic_user_file")))
    try:
        lines = visit.files.read_text(path).splitlines()
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        visit.log("error" if missing else "crit", f'open() "{path}" failed {reason(error)}')
        return Refusal(403 if missing else 500)
    visit.machine.budget.spend(len(lines))
    stored = next((line.split(":")[1] for line in lines if line.startswith(f"{user}:")), None)
    if stored is None:
        visit.log("error", f'user "{user}" was not found in "{path}"')
    elif _is_right(visit, password, stored):
        return None
    else:
        visit.log("error", f'user "{user}": password mismatch')
    return challenge


def _is_right(visit: Visit, password: str, stored: str) -> bool:
    machine = visit.machine
    if stored.startswith(("$apr1$", "$1$")):
        return md5_crypt(machine.budget, password, stored) == stored
    if stored.startswith("{PLAIN}"):
        return stored[7:] == password
    if stored.startswith("{SHA}"):
        return encode(stored[5:]) == base64.b64encode(hashlib.sha1(encode(password)).digest())
    if stored.startswith(("$2", "{SSHA}")):
        visit.client.unsupported("this kind of hash in nginx's password file")
    return hashes.matches(machine, password, stored)
