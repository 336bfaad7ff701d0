"""`set -x`."""

from collections.abc import Iterable
from contextlib import suppress

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.bash.escapes import quoted_if_needed
from linuxops_env.host.sim.bash.errors import ShellError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words.editing import prompt


def traced_words(shell: Shell, words: Iterable[str]) -> str:
    return " ".join(words if shell.dash else map(quoted_if_needed, words))


def trace(shell: Shell, text: str) -> None:
    """Call it only if the option is on."""
    progress = shell.progress
    shell.spend(5 + (len(text) >> 2))
    if progress is not None and progress.is_repeating:
        return
    saved = shell.options, shell.status, shell.substitution_status, progress
    shell.options, shell.progress = shell.options - {"xtrace"}, None
    prefix = shell.variables.text("PS4") or ""
    try:
        prefix = prompt(shell, prefix)
    except ShellError as error:
        shell.complain(error.message)
    finally:
        shell.options, shell.status, shell.substitution_status, shell.progress = saved
    depth = 1 if shell.dash else min(99, shell.indirection)
    fd = parse_id(shell.variables.text("BASH_XTRACEFD") or "2")
    with suppress(OSError):
        line = f"{prefix[:1] * (depth - 1)}{prefix}{text}\n"
        shell.process.write(line, fd if fd and fd in shell.process.record.fds else 2)
