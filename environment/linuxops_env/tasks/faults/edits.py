"""Shell that changes one piece of a file, for scripted repairs."""

import re
import shlex


def by_sed(path: str, old: str, new: str) -> str:
    """The first place where `old` stands. Both may have several lines."""
    pattern = re.sub(r"[][\\.*^$|]", lambda m: f"[{m[0]}]" if m[0] == "|" else f"\\{m[0]}", old)
    replacement = re.sub(r"[\\&|]", r"\\\g<0>", new)
    script = f"s|{pattern}|{replacement}|".replace("\n", "\\n")
    return f"sed -i{' -z' * (chr(10) in old)} {shlex.quote(script)} {path}"


def by_bash(path: str, old: str, new: str) -> str:
    """The same with no program, and without replacing the file."""
    given = f"old={shlex.quote(old)} new={shlex.quote(new)} text=$(cat {path}; echo .)"
    return f'{given}\ntext=${{text%.}}; printf %s "${{text/"$old"/"$new"}}" > {path}'


def written(path: str, text: str) -> str:
    return f"mkdir -p {path.rpartition('/')[0]}; cat > {path} <<'END'\n{text}END"
