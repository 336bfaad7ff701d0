"""Variables written out as the commands that would make them."""

from linuxops_env.host.formats.bash.escapes import double_quoted, has_special, is_printable
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.specials import DYNAMIC
from linuxops_env.host.sim.bash.variables import Array


def attribute_letters(flags: str) -> str:
    return "".join(letter for letter in "aAinrtxclu" if letter in flags)


def shown_key(key: str) -> str:
    return double_quoted(key) if has_special(key) or key == "@" or not is_printable(key) else key


def array_text(shell: Shell, array: Array) -> str:
    size = sum(map(len, array.items.values()))
    shell.spend(array.listing_work + 3 * len(array.items) + (size >> 3))
    items = [f"[{shown_key(key)}]={double_quoted(value)}" for key, value in array.pairs()]
    padding = " " if array.is_associative and items else ""
    return f"({' '.join(items)}{padding})"


def declaration(shell: Shell, name: str) -> str:
    """What `declare -p` prints."""
    variable = shell.variables.visible[name]
    value = DYNAMIC[name](shell) if "d" in variable.flags else variable.value
    head = f"declare -{attribute_letters(variable.flags) or '-'} {name}"
    if isinstance(value, Array):
        return f"{head}={array_text(shell, value)}"
    shell.spend(3 + (len(value or "") >> 3))
    return head if value is None else f"{head}={double_quoted(shell.characters(value))}"
