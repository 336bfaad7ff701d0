"""Findings that come back, each of which has a job or a process behind it."""

import re
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work, listed, sed, show
from linuxops_env.agents.solver.checks import neighbours
from linuxops_env.agents.solver.outputs import first

_SUPERUSERS: Final = "awk -F: '$3 == 0' /etc/passwd"


def _scripts_naming(case: Case, why: str, text: str, *commands: str) -> Work[dict[str, str]]:
    said = yield from case.run(why, *commands, neighbours.search_for(text))
    if not (programs := neighbours.programs_in(said)):
        raise NoLeadError(f"No local script names {text}, so I cannot tell what is behind this.")
    return outputs.files((yield from case.run(f"I will read {listed(programs)}.", show(*programs))))


def second_superuser(case: Case) -> Work[None]:
    said = yield from case.run("I will list the accounts that have UID 0.", _SUPERUSERS)
    for name in re.findall(r"(?m)^(?!root:)([\w-]+):", said):
        why = f"{name} is a second superuser. Since it comes back, some script must be making it."
        for path, text in (yield from _scripts_naming(case, why, name)).items():
            if "useradd" in text:
                why = (
                    f"Beside its real work, it makes {name} again. I will remove only those lines."
                )
                yield from case.edit(why, path, f"/{name}/d", f"cat {path}")
        yield from case.mend(
            "Now the account can go. It shares root's UID, so that takes -f, and its files stay.",
            f"userdel -f {name}",
            _SUPERUSERS,
        )


def exposed_secret(case: Case, path: str) -> Work[None]:
    why = f"{path} opens up again after each repair, so I will find what writes it."
    for script, text in (yield from _scripts_naming(case, why, path, f"ls -l {path}")).items():
        if (umask := first(r"^umask (\d+)", text)) and not umask.endswith("7"):
            why = f"It writes the new file under umask {umask}, which lets anyone read it."
            yield from case.replace(why, script, f"umask {umask}", f"umask {umask[:-1]}7")
        if opening := first(r"^(chmod [ao]\+r)", text):
            why = f"Its '{opening}' opens each new file to everyone. I will remove that line."
            yield from case.mend(why, sed(script, f"/^{opening}/d"), changed=[script])
    why = "The next renewal will be private. Today's file must be closed to others as well."
    yield from case.mend(why, f"chmod o-rwx {path}", f"ls -l {path}", changed=[path])


def flooded_log(case: Case, log: str, application: str) -> Work[None]:
    why = f"I will see what is being written to {log}, and who has it open."
    said = yield from case.run(why, f"tail -n 3 {log}", f"lsof {log}")
    if not (pids := dict.fromkeys(pid for pid, _ in outputs.holders(said, log))):
        raise NoLeadError(f"Nothing has {log} open, so I cannot tell what writes to it.")
    why = "Which units do those processes belong to?"
    said = yield from case.run(why, f"ps -o pid,unit:40,args -p {','.join(pids)}")
    units = dict.fromkeys(re.findall(r"(?m)^ *\d+ +(\S+)\.service", said))
    for name in (name for name in units if name != f"{application}-worker"):
        said = yield from case.run(
            f"{name} is not the worker, and writes there too. Does anyone still need it?",
            f"systemctl cat {name}",
            case.search_documents(name),
        )
        finding = f"{name} is what floods the log."
        yield from neighbours.retire(case, name, said, finding, f"lsof {log}")
