"""What a boot would put back: modes from tmpfiles.d, and files from a master copy."""

import re
from posixpath import dirname

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Work, listed, sed, show, substitution, words


def review(case: Case) -> Work[None]:
    if case.reopened:
        yield from _check_tmpfiles(case, [*dict.fromkeys(case.reopened)])
    if settings := [path for path in case.changed if re.match("(/usr/local)?/etc/", path)]:
        yield from _check_master_copies(case, settings)
    if reload := case.reload_units():
        yield from case.run("systemd has yet to see my last edit of a unit.", reload)


def _check_tmpfiles(case: Case, paths: list[str]) -> Work[None]:
    said = yield from case.run(
        "A rule in tmpfiles.d could set the old modes or owners again at boot.",
        f"grep -rF {' '.join(f'-e {path}' for path in paths)} /etc/tmpfiles.d",
    )
    rules = re.findall(r"(?m)^(/\S+):[a-zA-Z]\S* (/\S+) (\d+ \S+ \S+)", said)
    if not rules:
        case.conclude("No rule there does.")
        return
    said = yield from case.run(
        "There is such a rule. I will compare it with the modes and owners that work.",
        f"stat -c '%n %04a %U %G' {words(path for _, path, _ in rules)}",
    )
    now = dict(re.findall(r"(?m)^(/\S+) (\d{4} \S+ \S+)$", said))
    if wrong := [(file, path, old) for file, path, old in rules if now.get(path, old) != old]:
        yield from case.mend(
            "The next boot would set the wrong ones again, so I will make the rule say what works.",
            *(sed(file, substitution(f"{p} {old}", f"{p} {now[p]}")) for file, p, old in wrong),
            changed=[file for file, _, _ in wrong],
        )


def _check_master_copies(case: Case, paths: list[str]) -> Work[None]:
    tests = " -o ".join(f"-path '*{path}'" for path in paths)
    said = yield from case.run(
        "Some sites install their settings from a master copy, which would undo my changes. I "
        "will look for other copies of what I changed.",
        f"find /srv /opt /var/lib {tests}",
    )
    copies = {
        copy: max((path for path in paths if copy.endswith(path)), key=len)
        for copy in outputs.path_lines(said)
        if copy.endswith(tuple(paths))
    }
    if not copies:
        case.conclude("There are none.")
        return
    tree = next(copy.removesuffix(path) for copy, path in copies.items())
    why = f"There are copies under {tree}. I will see what that is for."
    if "master" not in (yield from case.run(why, show(f"{dirname(tree)}/README"))):
        case.conclude("Nothing says that it is installed anywhere, so I will leave it.")
        return
    # A directory's own mode is not installed.
    files = {c: p for c, p in copies.items() if not any(o.startswith(f"{p}/") for o in case.relied)}
    if files:
        yield from case.mend(
            f"It is the master copy, installed at every boot, so it needs my changes to "
            f"{listed(files.values())} too.",
            *(
                f"cp -a {p} {copy}" if case.changed[p] else f"rm {copy}"
                for copy, p in files.items()
            ),
        )
