"""A key that sshd turns away: the account, who is admitted, and the file of keys."""

import re
from fnmatch import fnmatchcase
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work, listed, show
from linuxops_env.agents.solver.checks import access, accounts
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.outputs import first

_CONFIG: Final = "/etc/ssh/sshd_config /etc/ssh/sshd_config.d"


def refused(case: Case, user: str) -> Work[None]:
    said = yield from case.run(
        f"I will see what sshd has logged about {user}, the account, and the rules that apply.",
        f"grep sshd /var/log/auth.log | grep -w {user} | tail -n 4",
        f"getent passwd {user}; {accounts.look_at(user)}",
        f"sshd -T -C user={user} | grep -E '^(allowgroups|authorizedkeysfile) '",
        "cat /etc/shells",
    )
    if user not in case.identities:
        raise NoLeadError(f"There is no account {user}.")
    case.logins.add(user)
    *_, home, shell = first(rf"^({user}:x:.*)", said).split(":")
    yield from accounts.check_expiry(case, user, said)
    if shell not in outputs.path_lines(said):
        why = f"The account's shell, {shell}, is no login shell of this host. I will set bash."
        yield from case.mend(why, f"usermod -s /bin/bash {user}")
    allowed = re.findall(r"(?m)^allowgroups (\S+)", said)
    if allowed and case.identities[user].groups.isdisjoint(allowed):
        yield from _admit(case, user, allowed)
    case.memberships |= {(user, group) for group in case.identities[user].groups & {*allowed}}
    if (place := first(r"^authorizedkeysfile (\S+)", said)).startswith("/"):
        yield from _narrow_match(case, user, place)
    yield from _check_keys(case, user, home)


def _admit(case: Case, user: str, allowed: list[str]) -> Work[None]:
    said = yield from case.run(
        f"sshd admits only {listed(dict.fromkeys(allowed))}, and {user} is in none of them. I will "
        "see whom each is meant for.",
        f"grep -rh -B 1 ^AllowGroups {_CONFIG}",
    )
    for comment, groups in re.findall(r"(?m)^(#.*)\nAllowGroups (.*)", said):
        if teams := case.identities[user].groups & {*re.findall(r"[\w-]+", comment)}:
            group = groups.split()[-1]
            yield from accounts.join_group(case, user, group, f"{group} is for all of {min(teams)}")
            return
    raise NoLeadError(f"Nothing says which of those groups {user} belongs in.")


def _narrow_match(case: Case, user: str, place: str) -> Work[None]:
    said = yield from case.run(
        f"sshd looks for the keys of {user} in {place}, and not at home. What sets that?",
        f"grep -r -A 1 '^Match User' {_CONFIG}",
        f"ls -l {place.replace('%u', '*')}",
    )
    if place.replace("%u", user) in outputs.listing(said):
        return
    for path, names in re.findall(r"(?m)^(/\S+):Match User (\S+)", said):
        kept = [name for name in names.split(",") if not fnmatchcase(user, name)]
        if kept and ",".join(kept) != names:
            yield from case.replace(
                f"A block that is meant for {listed(kept)} has a pattern that catches {user} too. "
                "I will take out the pattern.",
                path,
                names,
                ",".join(kept),
                "sshd -t && systemctl reload ssh",
            )


def _check_keys(case: Case, user: str, home: str) -> Work[None]:
    path = f"{home}/.ssh/authorized_keys"
    why = f"sshd reads the keys as {user}, so I will follow the path to them."
    yield from access.check(case, why, [Use(path, user, "r")], Notes())
    said = yield from case.run(
        "sshd also distrusts keys that others could change, and skips a line that is no whole key.",
        f"ls -ld {home} {home}/.ssh {path}",
        f"ssh-keygen -lf {path}",
        show(path),
    )
    for node in (node for node in outputs.listing(said).values() if node.mode & 0o022):
        mode = {home: "750", path: "600"}.get(node.path, "700")
        why = f"Others may write to {node}, so sshd refuses the keys. I will close it."
        yield from case.set_access(why, f"chmod {mode}", [node.path])
    lines = outputs.files(said).get(path, "").splitlines()
    if "SHA256:" not in said and len(lines) == 2:
        why = "The key is broken over two lines. I will join them."
        said = yield from case.edit(why, path, r"N; s/\n//", f"ssh-keygen -lf {path}")
    if "SHA256:" not in said:
        raise NoLeadError(f"{path} holds no valid key, and I cannot make one up.")
    case.conclude(
        f"I cannot log in without the private key, but all that {user} needs is in place."
    )
