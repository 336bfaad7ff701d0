"""unset."""

from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import AssignmentError, BuiltinError
from linuxops_env.host.sim.bash.running.simple import has_bare_element
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.variables import Array, Variable
from linuxops_env.host.sim.bash.words import values

_PERMANENT = frozenset({"BASH_ARGC", "BASH_ARGV", "BASH_LINENO", "BASH_SOURCE"})


@builtin("unset")
def _unset(shell: Shell, args: list[str]) -> int:
    options, names = take_options(shell, args, "fnv", "unset [-f] [-v] [-n] [name ...]")
    if "f" in options and "v" in options and not shell.dash:
        raise BuiltinError("cannot simultaneously unset a function and a variable")
    status = 0
    for name in names:
        try:
            _unset_one(shell, name, options)
        except AssignmentError as error:
            if shell.dash:
                raise
            shell.complain(f"unset: {error.message}")
            status = 1
    return status


def _unset_one(shell: Shell, name: str, options: dict[str, str]) -> None:
    is_variable = bool(options) or shell.dash or name in shell.variables.visible
    if "f" in options or (not is_variable and name in shell.functions):
        _unset_function(shell, name)
    elif found := values.REFERENCE.fullmatch(name):
        _unset_variable(shell, found[1], found[2], follows="n" not in options)
    elif shell.dash:
        raise AssignmentError(f"{name}: bad variable name")
    elif options:
        raise AssignmentError(f"`{name}': not a valid identifier")


def _unset_function(shell: Shell, name: str) -> None:
    if name in shell.functions and "r" in shell.functions[name].flags:
        raise AssignmentError(f"{name}: cannot unset: readonly function")
    shell.spend(len(shell.functions) >> 3)
    shell.functions = {other: each for other, each in shell.functions.items() if other != name}


def _unset_variable(shell: Shell, name: str, subscript: str | None, *, follows: bool) -> None:
    variables = shell.variables
    if follows:
        name, inner = values.follow(shell, name)
        subscript = inner or subscript
    variable = variables.visible.get(name)
    if variable is None or not (follows or "n" in variable.flags):
        return
    if "r" in variable.flags:
        problem = "is read only" if shell.dash else "cannot unset: readonly variable"
        raise AssignmentError(f"{name}: {problem}")
    if name in _PERMANENT and "d" in variable.flags:
        raise AssignmentError(f"{name}: cannot unset")
    if subscript is not None and isinstance(variable.value, Array):
        _unset_element(shell, name, variable, subscript)
    elif subscript is not None and (subscript in "@*" or values.locate(shell, name, subscript).key):
        if variable.value is not None:
            raise AssignmentError(f"{name}: not an array variable")
    elif name in variables.visible:
        if _stays_local(shell, variable):
            variables.store(name, None, "o" * ("o" in variable.flags), variable.scope)
        else:
            variables.remove(name)
        values.changed(shell, name)


def _stays_local(shell: Shell, variable: Variable) -> bool:
    """Otherwise the variable of the same name further out shows again."""
    function = shell.variables.function_scope
    is_own = variable.scope == function or ("o" in variable.flags and variable.scope > function)
    return bool(variable.scope) and (is_own or shell.dash or "localvar_unset" in shell.options)


def _unset_element(shell: Shell, name: str, variable: Variable, subscript: str) -> None:
    if subscript in ("@", "*") and "A" not in variable.flags:
        shell.variables.store(name, Array(False), variable.flags, variable.scope)
        return
    # In `unset h["$key"]` the key is expanded once, but in `unset "h[$key]"`, twice.
    is_key = "A" in variable.flags and has_bare_element(shell, name)
    key = subscript if is_key else values.locate(shell, name, subscript).key
    if key == "":
        raise AssignmentError(f"[{subscript}]: bad array subscript")
    array = values.as_array(shell, values.content(shell, name), "A" in variable.flags)
    if isinstance(key, int) and key < 0:
        if key < -array.end:
            raise AssignmentError(f"[{subscript}]: bad array subscript")
        key += array.end
    shell.spend(array.remove(key or array.first_key))
    shell.variables.store(name, array, variable.flags, variable.scope)
