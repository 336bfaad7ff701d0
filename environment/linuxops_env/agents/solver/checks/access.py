"""Can an account use a path? If not, which part of the path stops it, and why?"""

import re
from collections.abc import Sequence
from posixpath import dirname
from typing import Final, NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work, words
from linuxops_env.agents.solver.checks.accounts import join_group
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.outputs import Identity, Node, Trail, first

_MOST_ROUNDS: Final = 5
_VERBS: Final = {"r": "read", "w": "write to", "x": "enter", "rx": "run", "wx": "write in"}


class _Obstacle(NamedTuple):
    use: Use
    node: Node
    parent: Node
    rights: str


def look_at(case: Case, uses: Sequence[Use]) -> list[str]:
    """The commands whose output `settle` needs."""
    paths = dict.fromkeys(use.path for use in uses)
    return [case.ask_for_identity(uses[0].account), f"namei -l {words(paths)}"]


def check(case: Case, why: str, uses: Sequence[Use], notes: Notes) -> Work[None]:
    """The `uses` are of one account."""
    said = yield from case.run(why, *look_at(case, uses))
    while (yield from settle(case, said, uses, notes)):
        said = yield from case.run("Now I will follow the path again.", *look_at(case, uses))


def settle(case: Case, said: str, uses: Sequence[Use], notes: Notes) -> Work[bool]:
    """Gives whether a file has been brought back, which calls for another look."""
    account, trails = uses[0].account, outputs.trails(said)
    if account not in case.identities:
        raise NoLeadError(f"There is no account {account}, and I cannot tell which was meant.")
    for use in uses:
        trail = trails.get(use.path, Trail([], use.path))
        case.relied |= {node.path: use for node in trail.nodes}
        if use.kind in ("data", "page") and trail.nodes and trail.nodes[-1].owner != account:
            case.shared.update(node.path for node in trail.nodes)
        is_new_file = use.creates == "afresh" and trail.absent == use.path
        if trail.absent and not is_new_file and (yield from _bring_back(case, use, trail)):
            return True
    cleared = set[str]()
    for _ in range(_MOST_ROUNDS):
        found = [
            obstacle
            for use in uses
            for obstacle in _obstacles(use, trails[use.path], case.identities[account])
            if obstacle.node.path not in cleared
        ]
        if not found:
            break
        # The widest need of one node, so that a directory is mended once.
        worst = max((o for o in found if o.node == found[0].node), key=lambda o: len(o.rights))
        alike = [
            o.node.path for o in found if (o.node[1:], o.rights) == (worst.node[1:], worst.rights)
        ]
        below = yield from _clear(case, worst, [*dict.fromkeys(alike)], notes)
        cleared.update(alike)
        cleared.update(
            o.node.path for o in found if below and outputs.is_within(o.node.path, below)
        )
    return False


def _class_of(node: Node, account: str, identity: Identity) -> str:
    return "u" if node.owner == account else "g" if node.group in identity.groups else "o"


def _obstacles(use: Use, trail: Trail, identity: Identity) -> list[_Obstacle]:
    found = []
    for parent, node in zip(trail.nodes, trail.nodes[1:], strict=False):
        rights = use.rights if node is trail.nodes[-1] else "x"
        if node.type == "d" and rights == "w":
            rights = "wx"
        has = node.rights_of(_class_of(node, use.account, identity))
        if identity.uid == 0:
            has = "rw" + "x" * bool(node.mode & 0o111 or node.type == "d")
        if not {*rights} <= {*has}:
            found.append(_Obstacle(use, node, parent, rights))
    return found


def _clear(case: Case, obstacle: _Obstacle, paths: list[str], notes: Notes) -> Work[str]:
    """`paths` are all closed in this same way. Gives a directory that was mended to its depths."""
    use, node, parent, rights = obstacle
    account, identity = use.account, case.identities[use.account]
    said = yield from case.run(
        f"By its mode, {account} cannot {_VERBS[rights]} {node}. I will see whether it has an ACL "
        "before I change that.",
        f"getfacl -p {node.path}",
    )
    granted = first(rf"^user:{re.escape(account)}:(\S+)", said).replace("-", "")
    if {*rights} <= {*granted}:
        if not {*rights} <= {*first(r"^mask::(\S+)", said)}:
            why = (
                f"An ACL gives {account} {granted}, but the mask cancels it. I will mend the mask."
            )
            yield from case.mend(why, f"setfacl -m m::{granted} {words(paths)}", changed=paths)
        return ""
    who, is_directory = _class_of(node, account, identity), node.type == "d"
    is_secret = use.kind == "settings" and not is_directory and "secret" in notes.text
    is_stray = node.owner.isdecimal() or (node.owner, node.group) == ("root", "root")
    if use.kind == "program" and node.owner == "root":
        why, command = (
            "There is no ACL. Like the other programs, it should be mode 755.",
            "chmod 755",
        )
    elif who != "o":
        whose = "owns it" if who == "u" else "is in its group"
        letters = "rx" if is_directory and who == "g" and rights == "x" else rights
        why = f"There is no ACL. {account} {whose}, so only that class needs {letters} again."
        command = f"chmod {who}+{letters}"
    elif is_secret:
        owner = "root" if "r" in node.rights_of("g") else account
        why = "The README says that it holds a secret, so I will mend its owner and not its mode."
        command = f"chown {owner}:{identity.group}"
    elif use.kind != "data":
        why = "There is no ACL, and nothing says that it is private. I will make it readable again."
        command = "chmod go+rx" if is_directory else "chmod go+r"
    elif is_stray and parent.group != "root":
        why = "Its owner does not match the directory that it is in, so I will give it that one's."
        command = f"chown {'-R ' * is_directory}{parent.owner}:{parent.group}"
    elif is_stray:
        why = f"This is the data of {account}, and has lost its owner. I will give it back."
        command = f"chown {'-R ' * is_directory}{account}:{identity.group}"
    elif {*rights} <= {*node.rights_of("g")} and node.group in notes.text:
        yield from join_group(
            case, account, node.group, "The README says that the group may read it"
        )
        return ""
    else:
        raise NoLeadError(f"Nothing tells me that {account} should be let into {node.path}.")
    yield from case.set_access(why, command, paths)
    return node.path if "-R" in command else ""


def copies_of(path: str, said: str) -> list[Node]:
    """Those beside it, in the output of `ls -ld PATH*`, the largest first."""
    nodes = outputs.listing(said).values()
    found = (n for n in nodes if re.fullmatch(rf"{re.escape(path)}(~|\.[\w-]+)", n.path))
    return sorted(found, key=lambda node: -node.size)


def _bring_back(case: Case, use: Use, trail: Trail) -> Work[bool]:
    path = trail.absent
    said = yield from case.run(
        f"{path} is not there. It may have been renamed, or deleted while a process has it open, "
        "so I will look before anything is restarted.",
        f"ls -ld {path}*",
        "lsof +L1",
    )
    if held := outputs.holders(said, path):
        pid, descriptor = held[0]
        after = yield from case.mend(
            f"Process {pid} still has the deleted file open, and that is the only copy. I will "
            "copy it back, with its owner and mode.",
            f"cp --preserve=mode,ownership /proc/{pid}/fd/{descriptor} {path}",
            f"ls -l {path}",
            changed=[path],
        )
        if path in outputs.listing(after):
            return True
    elif (copies := copies_of(path, said)) and path not in case.changed:
        why = f"It has been set aside as {copies[0].path}, so I will give it its name back."
        yield from case.move(why, copies[0].path, path)
        return True
    elif use.creates and dirname(path) == dirname(use.path):
        return False
    raise NoLeadError(f"I can find no copy of {path}.")
