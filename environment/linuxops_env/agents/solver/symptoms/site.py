"""A server block that serves files: its root, the live release, and nginx's access to the pages."""

import re
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work
from linuxops_env.agents.solver.checks import access
from linuxops_env.agents.solver.checks.notes import Notes, check_release, read_notes
from linuxops_env.agents.solver.outputs import first

_WEB_USER: Final = "www-data"
_MOST_PAGES: Final = 20


def check(case: Case, host: str, file: str, config: str) -> Work[None]:
    root, notes = first(r"^\s*root (\S+);", config), Notes()
    if not root:
        raise NoLeadError(f"{file} neither serves files nor passes requests on.")
    said = yield from case.run(
        f"{host} is served from {root}. I will see whether that exists, and look for its notes.",
        f"ls -ld {root}",
        f"grep -rlsF --include=README {host} /srv /var/www /opt",
    )
    if found := outputs.path_lines(said):
        notes = yield from read_notes(case, found[0])
    if notes.live_link:
        yield from check_release(case, notes)
        if root not in outputs.listing(said):
            why = f"The block's root, {root}, does not exist. It should be {notes.live_link}."
            apply = "nginx -t && systemctl reload nginx; sleep 1"
            yield from case.replace(why, file, f"root {root};", f"root {notes.live_link};", apply)
            root = notes.live_link
    said = yield from case.run("Which pages are there?", f"find {root}/ -name '*.html*'")
    denied = tuple(root + each for each in re.findall(r"location (\S+) \{\s*deny all;", config))
    found = [path for path in outputs.path_lines(said) if not path.startswith(denied)]
    pages = dict.fromkeys(f"{path.partition('.html')[0]}.html" for path in found[:_MOST_PAGES])
    if not pages:
        raise NoLeadError(f"There are no pages in {root}.")
    why = f"nginx reads as {_WEB_USER}, so I will follow the path to each public page."
    yield from access.check(case, why, [Use(page, _WEB_USER, "r", "page") for page in pages], notes)
