"""Typing errors in a file of nginx's that has one directive to a line."""

from difflib import get_close_matches
from typing import Final

from linuxops_env.agents.solver.case import Case, Work, substitution

_DIRECTIVES: Final = """
    access_log alias allow deny error_log include index listen location proxy_next_upstream
    proxy_pass proxy_set_header return rewrite root server server_name ssl_certificate
    ssl_certificate_key try_files upstream zone
    """.split()  # noqa: SIM905


def check(case: Case, path: str, text: str) -> Work[str]:
    """Gives the text as it is afterwards."""
    lines, depth = text.split("\n"), 0
    has_spare_brace = text.count("}") > text.count("{")
    for index, line in enumerate(lines):
        code, number = line.partition("#")[0].strip(), index + 1
        if not code:
            continue
        word, depth = code.split()[0], depth + code.count("{") - code.count("}")
        if has_spare_brace and code == "}" and depth == 0 and line != code:
            why = f"The brace on line {number} closes the block too early. I will remove it."
            yield from case.edit(why, path, f"{number}d")
            del lines[index]
            break
        if code[-1] not in ";{}":
            lines[index] += ";"
            why = f"Line {number} lacks its semicolon, so it runs on into the next. I will add it."
            yield from case.edit(why, path, f"{number}s/$/;/")
        elif word not in _DIRECTIVES and (close := get_close_matches(word, _DIRECTIVES, 1, 0.9)):
            lines[index] = line.replace(word, close[0], 1)
            why = f"nginx has no directive {word}. It is a slip for {close[0]}."
            yield from case.edit(why, path, substitution(word, close[0], number))
    return "\n".join(lines)
