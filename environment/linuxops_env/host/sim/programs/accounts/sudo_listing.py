"""The text of `sudo -l`, unwrapped as sudo leaves it for a pipe."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Final

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.formats.sudoers import Default, Grant, Members, Rule
from linuxops_env.host.sim.programs.accounts.sudo_policy import Policy

# In the order shown, each with the setting that it stands for.
_TAGS: Final = {
    "SETENV": "setenv",
    "EXEC": "!noexec",
    "PASSWD": "authenticate",
    "LOG_INPUT": "log_input",
    "LOG_OUTPUT": "log_output",
    "MAIL": "mail_all_cmnds",
    "FOLLOW": "sudoedit_follow",
}


def listing(policy: Policy, user: User, host: str, *, long: bool) -> Iterator[str]:
    rules = policy.rules_for(user)
    if not rules:
        yield f"User {user.name} is not allowed to run sudo on {host}."
        return
    if defaults := policy.defaults_for(user):
        yield f"Matching Defaults entries for {user.name} on {host}:"
        yield f"    {', '.join(map(_setting, defaults))}\n"
    if bound := [default for default in policy.defaults if default.scope in (">", "!")]:
        yield f"Runas and Command-specific defaults for {user.name}:"
        for (scope, binding), same in groupby(bound, lambda d: (d.scope, d.binding)):
            names = ", ".join(_items(policy, "Cmnd" if scope == "!" else "Runas", binding))
            yield f"    Defaults{scope}{names} {', '.join(map(_setting, same))}"
        yield ""
    yield f"User {user.name} may run the following commands on {host}:"
    for rule in rules:
        yield from (_long if long else _short)(policy, user, rule)


def _setting(default: Default) -> str:
    if not default.operator.endswith("="):
        return default.operator + default.name
    value = default.value
    value = f'"{value}"' if " " in value else re.sub('([:,=#"])', r"\\\1", value)
    return default.name + default.operator + value


def _arguments(text: str | None) -> str:
    return " " + re.sub(r"(?<!\\)=", r"\\=", text) if text else ""


def _items(policy: Policy, kind: str, members: Members) -> list[str]:
    return [
        "!" * member.negated + member.name + _arguments(member.arguments)
        for member in policy.expand(kind, members)
    ]


def _runas(policy: Policy, user: User, grant: Grant) -> tuple[str, str]:
    if grant.runas is None:
        return policy.settings(user).get("runas_default", "root"), ""
    users, groups = (", ".join(_items(policy, "Runas", members)) for members in grant.runas)
    return users or user.name, groups


def _short(policy: Policy, user: User, rule: Rule) -> Iterator[str]:
    for (users, groups), grants in groupby(rule.grants, lambda grant: _runas(policy, user, grant)):
        parts, shown = [], dict[str, str]()
        for grant in grants:
            changed = [tag for tag in _TAGS if grant.tags.get(tag) != shown.get(tag)]
            tags, shown = "".join(f"{grant.tags[tag]}{tag}: " for tag in changed), grant.tags
            parts.append(tags + ", ".join(_items(policy, "Cmnd", (grant.command,))))
        yield f"    ({users}{groups and f' : {groups}'}) {', '.join(parts)}"


def _long(policy: Policy, user: User, rule: Rule) -> Iterator[str]:
    for ((users, groups), tags), grants in groupby(
        rule.grants, lambda grant: (_runas(policy, user, grant), grant.tags)
    ):
        yield f"\nSudoers entry:\n    RunAsUsers: {users}"
        if groups:
            yield f"    RunAsGroups: {groups}"
        options = [("!" * bool(tags[tag]) + _TAGS[tag]) for tag in _TAGS if tag in tags]
        if options:
            yield f"    Options: {', '.join(options).replace('!!', '')}"
        yield "    Commands:"
        for item in _items(policy, "Cmnd", tuple(grant.command for grant in grants)):
            yield f"\t{item}"
