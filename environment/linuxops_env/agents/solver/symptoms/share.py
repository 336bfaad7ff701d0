"""Files that a colleague cannot edit: the group, the directory, the files, and the umask."""

import re

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work
from linuxops_env.agents.solver.checks.accounts import join_group
from linuxops_env.agents.solver.outputs import first


def unwritable(case: Case, path: str, author: str, editor: str) -> Work[None]:
    said = yield from case.run(
        f"I will look at {path}, at both people's groups, and at the umask that {author} gets.",
        f"ls -ld {path} {path}/*",
        f"id {author}; id {editor}",
        f"runuser -l {author} -c umask",
    )
    nodes = outputs.listing(said)
    if (top := nodes.pop(path, None)) is None or not {author, editor} <= {*case.identities}:
        raise NoLeadError("The directory or the people that the ticket names are not on this host.")
    case.relied |= {each: Use(each, editor, "w") for each in (path, *nodes)}
    case.shared.add(path)
    for user in (u for u in (author, editor) if top.group not in case.identities[u].groups):
        yield from join_group(case, user, top.group, f"The directory is shared through {top.group}")
    if top.bits[5] not in "sS":
        why = "The directory has lost its setgid bit, so new files get their author's own group."
        yield from case.set_access(why, "chmod g+s", [path])
    if strays := [node.path for node in nodes.values() if node.group != top.group]:
        why = f"Some files are not in the group {top.group}, so I will put them there."
        yield from case.set_access(why, f"chgrp {top.group}", strays)
    if closed := [node.path for node in nodes.values() if "rw" not in node.rights_of("g")]:
        why = "Some files do not let their group write. I will open those to the group alone."
        yield from case.set_access(why, "chmod g+rw", closed)
    if int(umask := first(r"^(0\d{3})$", said) or "0", 8) & 0o060:
        yield from _check_umask(case, author, umask)
    said = yield from case.run(
        f"I will check as {editor} that no file is left that they cannot change.",
        f"runuser -l {editor} -c 'find {path} -type f ! -writable'",
    )
    if said.strip():
        raise NoLeadError(f"{editor} still cannot change everything, and I cannot see why.")
    case.conclude(f"{editor} can edit every file, and new ones will be open to the group too.")


def _check_umask(case: Case, user: str, umask: str) -> Work[None]:
    said = yield from case.run(
        f"With the umask {umask}, each new file of {user} is closed to the group. Where is it set?",
        f"grep -rns umask /etc/profile.d ~{user}/.profile ~{user}/.bashrc",
    )
    for path, number in re.findall(rf"(?m)^(/\S+):(\d+):umask 0*{umask.lstrip('0')}$", said):
        why = f"Line {number} of {path} overrides the umask that the site gives people. It can go."
        yield from case.edit(why, path, f"{number}d", f"runuser -l {user} -c umask")
