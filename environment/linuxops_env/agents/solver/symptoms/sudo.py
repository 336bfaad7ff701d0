"""A command that sudo refuses: the rule, the group that it names, and the command itself."""

import re
from posixpath import basename

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work, show
from linuxops_env.agents.solver.checks.accounts import join_group
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.checks.programs import check_program
from linuxops_env.agents.solver.checks.schedules import check_trusted, check_undotted
from linuxops_env.agents.solver.outputs import first


def refused(case: Case, command: str, user: str) -> Work[None]:
    said = yield from case.run(
        f"I will ask sudo what {user} may run, and find the rules that name the command.",
        f"id {user}; sudo -l -U {user}",
        f"grep -rlF {basename(command)} /etc/sudoers /etc/sudoers.d",
    )
    paths = sorted(outputs.path_lines(said))
    if not paths or user not in case.identities:
        raise NoLeadError(f"No rule gives {user} the command, and I will not make one up.")
    why = "sudo is strict about a file's name, owner and syntax, so I will look at all three."
    said = yield from case.run(why, f"ls -l {' '.join(paths)}", show(*paths))
    texts = outputs.files(said)
    path = next((each for each in paths if "NOPASSWD" in texts[each]), paths[0])
    for later in (each for each in paths if each > path and len(texts[each].splitlines()) == 1):
        why = f"The last rule that fits wins, and {later} repeats ours but asks for a password."
        yield from case.mend(f"{why} I will remove it.", f"rm {later}", gone=[later])
    text = texts[path]
    yield from check_trusted(case, outputs.listing(said)[path], "sudo")
    path = yield from check_undotted(case, path, "sudo")
    yield from _check_rule(case, path, text, command, user)
    yield from check_program(case, command, "root", Notes())
    why = "I will not run a release to test this, but sudo can say whether it would allow one."
    if f"NOPASSWD: {command}" not in (yield from case.run(why, f"sudo -l -U {user}")):
        raise NoLeadError(f"sudo still refuses {user}, and I cannot see why.")
    case.conclude(f"{user} may run the command without a password.")


def _check_rule(case: Case, path: str, text: str, command: str, user: str) -> Work[None]:
    rule = first(rf"^(%.*/{re.escape(basename(command))})$", text)
    if not rule:
        return
    group, named = rule.split()[0][1:], rule.split()[-1]
    if named != command:
        why = f"The rule allows {named}, but the command is {command}. I will correct the path."
        yield from case.replace(why, path, named, command, f"visudo -cf {path}")
    elif not re.fullmatch(r"\S+ \w+ ?= ?\([\w:]+\) (NOPASSWD: ?)?\S+", rule):
        why = "The rule has a syntax error. I will write the same grant correctly."
        right = f"%{group} ALL=(root) NOPASSWD: {command}"
        yield from case.replace(why, path, rule, right, f"visudo -cf {path}")
    if group not in case.identities[user].groups:
        stem = basename(command).partition("-")[0]
        why = f"The rule is for the group {group}, which {user} is not in. Is there such a group?"
        said = yield from case.run(why, f"getent group | grep {stem}")
        groups = re.findall(r"(?m)^([\w-]+):x:", said)
        if group not in groups:
            if len(groups) != 1:
                raise NoLeadError(f"There is no group {group}, and I cannot tell which is meant.")
            why = f"There is none. The group is called {groups[0]}, so I will correct the rule."
            yield from case.replace(why, path, f"%{group} ", f"%{groups[0]} ", f"visudo -cf {path}")
            group = groups[0]
    if group not in case.identities[user].groups:
        if not re.search(rf"#.*\b{user}\b", text):
            raise NoLeadError(f"Nothing says that {user} belongs in {group}.")
        yield from join_group(case, user, group, f"The file's comment lists {user} as a member")
    case.memberships.add((user, group))
