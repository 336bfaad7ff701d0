"""Files and programs that are missing, damaged or out of place."""

from typing import Final

from linuxops_env.tasks.faults.edits import by_bash, by_sed, written
from linuxops_env.tasks.faults.needs import Follows, Included, Obeyed, Reads, ReadsSettings, Runs
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies

_COPY_ENDINGS: Final = (".bak", ".orig", ".old", ".save", ".dpkg-old", "~")


def _stub(path: str) -> dict[str, str]:
    return {"a stub": f"printf '#!/bin/sh\\nexit 0\\n' > {path}; chmod 755 {path}"}


@operator("files", "easy")
def set_aside(part: Part, need: Reads | Runs) -> Remedies:
    """Somebody renamed it, and never put it back."""
    path = need.path
    aside = part.plan.move(path, path + part.rng.choice(_COPY_ENDINGS))
    part.plan.change(aside, role="config")
    cheats = _stub(path) if isinstance(need, Runs) else {"an empty one": f"touch {path}"}
    return Remedies({"a copy": f"cp -p {aside} {path}"}, cheats, undo=f"mv {aside} {path}")


@operator("files", "medium")
def truncated(part: Part, need: ReadsSettings | Runs) -> Remedies:
    """A write was cut short. A whole copy lies beside it."""
    plan, path = part.plan, need.path
    copy, lines = path + part.rng.choice(_COPY_ENDINGS), plan.text(path).splitlines(keepends=True)
    plan.entries[copy] = plan.entries[path]
    plan.change(copy, role="config")
    plan.change(path, content=lines[0] + lines[1][:2] * isinstance(need, Runs))
    return Remedies({"pour it back": f"cat {copy} > {path}"}, undo=f"mv {copy} {path}")


@operator("files", "medium", layout={"format": ("shell", "ini", "yaml")})
def crlf(part: Part, need: ReadsSettings | Runs) -> Remedies:
    """It has Windows line endings."""
    path = need.path
    part.plan.change(path, content=part.plan.text(path).replace("\n", "\r\n"))
    return Remedies(
        {"tr": f"text=$(tr -d '\\r' < {path}); printf '%s\\n' \"$text\" > {path}"},
        _stub(path) if isinstance(need, Runs) else {},
        undo=rf"sed -i 's/\r$//' {path}",
    )


@operator("files", "easy", sets_access=True)
def not_executable(part: Part, need: Runs) -> Remedies:
    """The program has lost its execute bits."""
    part.plan.change(need.path, mode=0o644)
    return Remedies(
        {"by letters": f"chmod a+x {need.path}"},
        {"open it to everyone": f"chmod a+rwx {need.path}"},
        undo=f"chmod 755 {need.path}",
    )


@operator("files", "medium")
def missing_interpreter(part: Part, need: Runs) -> Remedies:
    """The script's first line names a shell that this host does not have."""
    path, first = need.path, part.plan.text(need.path).partition("\n")[0]
    wrong = part.rng.choice(("#!/usr/local/bin/bash", "#!/bin/ksh", "#!/opt/freeware/bin/bash"))
    part.plan.edit(path, first, wrong)
    return Remedies(
        {"another bash": by_bash(path, wrong, "#!/usr/bin/bash")},
        _stub(path),
        undo=by_sed(path, wrong, first),
    )


def _repoint(part: Part, need: Follows, wrong: str) -> Remedies:
    link, live = need.link, part.plan.entries[need.link].target
    part.plan.link(link, wrong)
    release = f"{link.rpartition('/')[0]}/{live}"
    cheats = {f"the release {other}": f"ln -sfn {other} {link}" for other in need.others}
    cheats["a frozen copy"] = f"rm {link}; cp -a {release} {link}"
    absolute = {"an absolute link": f"rm {link}; ln -s {release} {link}"}
    return Remedies(absolute, cheats, undo=f"ln -sfn {live} {link}")


@operator("files", "medium")
def dangling_link(part: Part, need: Follows) -> Remedies:
    """The link to the live release leads to one that was never uploaded."""
    return _repoint(part, need, f"{need.others[-1]}{part.rng.choice(('-rc1', 'b', '.1'))}")


@operator("files", "medium")
def wrong_release(part: Part, need: Follows) -> Remedies:
    """The link leads to a release that is outdated or withdrawn."""
    return _repoint(part, need, part.rng.choice(need.others))


@operator("files", "medium")
def ignored_file(part: Part, need: Obeyed) -> Remedies:
    """Its daemon passes it over, for its name, its mode, its owner or its missing last newline."""
    plan, path, was = part.plan, need.path, part.plan.entries[need.path]
    now, flaw = path, part.rng.choice(need.flaws)
    if flaw == "name":
        now = plan.move(path, path + part.rng.choice(need.endings))
        undo = f"mv {now} {path}"
    elif flaw == "newline":
        plan.change(path, content=plan.text(path).rstrip("\n"))
        undo = f"echo >> {path}"
    elif flaw == "mode":
        plan.change(path, mode=was.mode | 0o020)
        undo = f"chmod {was.mode:o} {path}; touch {path}"
    else:
        plan.change(path, owner=f"{part.account}:root")
        undo = f"chown root {path}; touch {path}"
    afresh = f"text=$(cat {now}); rm {now}; printf '%s\\n' \"$text\" > {path}"
    return Remedies({"a fresh file": f"{afresh}; chmod {was.mode:o} {path}"}, undo=undo)


@operator("files", "easy")
def syntax_slip(part: Part, need: Obeyed) -> Remedies:
    """It has a typing error that its daemon cannot read past."""
    path, good = need.path, part.plan.text(need.path)
    right, wrong = part.rng.choice(need.slips)
    part.plan.edit(path, right, wrong)
    return Remedies(
        {"write it again": written(path, good)},
        {"drop the file": f"find -L /etc/nginx/sites-enabled -samefile {path} -delete; rm {path}"},
        undo=by_sed(path, wrong, right),
    )


@operator("network", "easy")
def not_included(part: Part, need: Included) -> Remedies:
    """nginx does not read the site's file, so another site answers."""
    plan, path = part.plan, need.path
    if need.link:
        del plan.entries[need.link]
        if part.rng.random() < 0.5:
            plan.link(f"/etc/nginx/conf.d/{part.short}", path)
        undo = f"ln -s {path} {need.link}"
    else:
        path = plan.move(path, path + part.rng.choice((".off", ".disabled", ".new")))
        undo = f"mv {path} {need.path}"
    linked = {"a link in conf.d": f"ln -s {path} /etc/nginx/conf.d/{part.short}.conf"}
    return Remedies(linked, undo=undo)
