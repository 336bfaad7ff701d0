"""The scripts that a shell runs at login."""

import re
from collections.abc import Iterable
from typing import Final

from linuxops_env.tasks.survey.code.statements import simple_statements
from linuxops_env.tasks.survey.config.setting import Setting, Settings, meaningful_lines
from linuxops_env.tasks.survey.view import View

UMASK: Final = "the umask of a login"
FILES: Final = re.compile(
    r"/etc/(profile|profile\.d/[^/]+\.sh|bash\.bashrc|login\.defs)$"
    r"|(?!/etc/skel/).*/\.(profile|bashrc|bash_(profile|login|logout|aliases))$"
)
# What is needed to choose a umask, and has no other effect.
_CHOOSING: Final = re.compile(
    r"(?!umask (0*[0-7]{0,2}[0145]\b|.*[ao][=+]r?w|.*\$))"
    r"(umask|id|groups|grep|test|true|:|\[\[?)(\s[^>]*)?(\d?> ?/dev/null.*)?$"
)


def settings(view: View, paths: Iterable[str]) -> Settings:
    found, umasks = Settings(), {}
    for path in sorted(filter(FILES.match, paths)):
        lines = meaningful_lines(view.settings(path))
        if path == "/etc/login.defs":
            effects = [line for line in lines if not re.fullmatch(r"UMASK 0?0[0-7][2367]", line)]
        else:
            effects = [
                text for text in simple_statements(view.text(path)) if not _CHOOSING.match(text)
            ]
        if effects:
            found[f"what {path} does at login"] = Setting(effects)
        if lines:
            umasks[path] = lines
    return found | {UMASK: Setting(umasks)}
