"""declare and its kin, and unset."""

import re
from typing import Final

from linuxops_env.host.formats.bash.escapes import (
    ansi_quoted,
    has_special,
    is_printable,
    quoted_if_needed,
    single_quoted,
)
from linuxops_env.host.formats.bash.parser import parse_assignment
from linuxops_env.host.formats.bash.printing import function_text
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.formats.bash.syntax import ParseError
from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import AssignmentError, BuiltinError, ShellError
from linuxops_env.host.sim.bash.listing import array_text, attribute_letters, declaration
from linuxops_env.host.sim.bash.running.functions import FunctionCall
from linuxops_env.host.sim.bash.running.simple import ArrayArgument
from linuxops_env.host.sim.bash.running.tracing import trace
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.variables import Array, Variable
from linuxops_env.host.sim.bash.words import assigning, values

_OPERAND: Final = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?:\[(.+?)\])?(?:(\+?)=(.*))?", re.DOTALL)
_DECLARE: Final = "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]"
_ATTRIBUTES: Final = "aAcilnrtux"


def variable_names(shell: Shell) -> list[str]:
    shell.spend(len(shell.variables.visible))
    return sorted(filter(NAME.fullmatch, shell.variables.visible))


def _dash_quoted(text: str) -> str:
    return "'" + text.replace("'", "'\"'\"'") + "'"


def list_variables(shell: Shell, names: list[str] | None = None) -> None:
    """As `set` does."""
    for name in variable_names(shell) if names is None else names:
        value = values.content(shell, name)
        if isinstance(value, Array):
            shell.process.print(f"{name}={array_text(shell, value)}")
        elif value is not None:
            text = single_quoted(value) if has_special(value) else value
            text = text if is_printable(value) else ansi_quoted(value)
            shell.process.print(f"{name}={_dash_quoted(value) if shell.dash else text}")
    if names is None and not shell.dash and "posix" not in shell.options:
        for name in sorted(shell.functions):
            print_function(shell, name)


def print_function(shell: Shell, name: str) -> None:
    text = function_text(name, shell.functions[name].body)
    shell.spend(len(text) >> 1)
    shell.process.print(text)


def _list_declarations(shell: Shell, wanted: str, command: str = "") -> None:
    for name in variable_names(shell):
        variable = shell.variables.visible[name]
        if wanted and set(wanted).isdisjoint(variable.flags):
            continue
        if shell.dash:
            value = "" if variable.value is None else f"={_dash_quoted(str(variable.value))}"
            shell.process.print(f"{command} {name}{value}")
        else:
            shell.process.print(declaration(shell, name))


def _functions(shell: Shell, options: dict[str, str], names: list[str]) -> int:
    adding = "".join(letter for letter in "rtx" if letter in options)
    removing, status = [letter for letter in "tx" if f"+{letter}" in options], 0
    for name in names or sorted(shell.functions):
        function = shell.functions.get(name)
        if function is None:
            status = 1
        elif names and (adding or removing) and "p" not in options:
            flags = "".join(sorted({*function.flags, *adding}.difference(removing)))
            shell.functions = {**shell.functions, name: function._replace(flags=flags)}
        elif names or set(adding) <= set(function.flags):
            attributes = f"declare -f{function.flags} {name}"
            if "F" not in options:
                print_function(shell, name)
            if "F" in options and names and "p" not in options:
                where = f" {function.line} {function.source}" * ("extdebug" in shell.options)
                shell.process.print(name + where)
            elif "F" in options or (function.flags and (not names or "p" in options)):
                shell.process.print(attributes)
    return status


class _Declaration:
    """`scope` is where the variables are made, or None for wherever they already are."""

    def __init__(
        self, shell: Shell, command: str, options: dict[str, str], scope: int | None
    ) -> None:
        self._shell, self._command, self._scope = shell, command, scope
        self._removing = "".join(letter for letter in _ATTRIBUTES if f"+{letter}" in options)
        self._adding = "".join(c for c in _ATTRIBUTES if c in options and c not in self._removing)
        self._inherits = "I" in options or "localvar_inherit" in shell.options or shell.dash

    def run(self, operands: list[str]) -> int:
        shell, status = self._shell, 0
        for operand in operands:
            try:
                self._declare(operand)
            except AssignmentError as error:
                if shell.dash:
                    raise
                is_bare = self._command in ("export", "readonly") and "readonly" in error.message
                if isinstance(operand, ArrayArgument) and not self._scope:
                    raise ShellError(error.message) from None
                shell.complain(error.message if is_bare else f"{self._command}: {error.message}")
                status = 1
        return status

    def _declare(self, operand: str) -> None:
        shell, found = self._shell, _OPERAND.fullmatch(operand)
        is_marking = self._command in ("export", "readonly")
        if found is None or (found[2] is not None and (is_marking or shell.dash)):
            name = operand.partition("=")[0]
            if shell.dash:
                raise AssignmentError(f"{name}: bad variable name")
            raise AssignmentError(f"`{name if found else operand}': not a valid identifier")
        name, subscript, plus, text = found.groups()
        own = shell.variables.find(name, self._scope)
        is_new_local = bool(self._scope) and (own is None or own.scope != self._scope)
        if "n" not in self._adding + self._removing and not is_new_local:
            target, inner = values.follow(shell, name)
            scope = self._scope if target == name else None
            name, subscript = target, inner or subscript
        else:
            scope = self._scope
        if "n" in self._adding:
            self._check_reference(name, subscript, text, own)
        adding = self._adding
        variable = self._prepare(name, scope, text is not None)
        if isinstance(operand, ArrayArgument) or (subscript is not None and "n" not in adding):
            adding += "a" * ("A" not in adding + variable.flags)
        self._mark(name, variable, adding.replace("r", ""))
        if text is not None:
            self._assign(
                operand, values.Place(name, None, variable.scope), subscript, bool(plus), text
            )
        if "r" in adding and (marked := shell.variables.find(name, variable.scope)):
            shell.variables.store(
                name, marked.value, marked.flags.replace("r", "") + "r", marked.scope
            )

    def _check_reference(
        self, name: str, subscript: str | None, text: str | None, own: Variable | None
    ) -> None:
        target = own.value if text is None and own and not self._scope else text
        if subscript is not None or isinstance(target, Array):
            raise AssignmentError(f"{name}: reference variable cannot be an array")
        if target is not None and not values.REFERENCE.fullmatch(target):
            raise AssignmentError(f"`{target}': invalid variable name for name reference")
        if target == name and not self._scope:
            raise AssignmentError(f"{name}: nameref variable self references not allowed")

    def _prepare(self, name: str, scope: int | None, is_assigned: bool) -> Variable:
        """The variable as it stands, or as it would be made."""
        shell = self._shell
        outer = shell.variables.find(name, scope)
        if outer is not None and (not scope or outer.scope == scope):
            if is_assigned or "r" in self._removing:
                values.writable(shell, name, scope)
            return outer
        if outer is None:
            return Variable(None, "", scope or 0)
        if not outer.scope:
            values.writable(shell, name, scope)
        is_temporary = outer.scope and not shell.variables.scopes[outer.scope].is_function
        if self._inherits or is_temporary:
            return Variable(outer.value, outer.flags.replace("d", ""), scope or 0)
        return Variable(None, "x" * ("x" in outer.flags), scope or 0)

    def _mark(self, name: str, variable: Variable, adding: str) -> None:
        shell, (value, flags, scope, _) = self._shell, variable
        for wanted, other, problem in (
            ("a", "A", "associative to indexed"),
            ("A", "a", "indexed to associative"),
        ):
            if wanted in adding and other in flags:
                raise AssignmentError(f"{name}: cannot convert {problem} array")
            if wanted in self._removing and wanted in flags:
                raise AssignmentError(f"{name}: cannot destroy array variables in this way")
        adding = adding.replace("a", "") if "A" in adding else adding
        if isinstance(value, str) and "a" in adding.lower():
            value = values.as_array(shell, value, "A" in adding)
        removing = self._removing + "clu" * any(letter in adding for letter in "clu")
        flags = "".join(c for c in flags if c not in removing and c not in adding) + adding
        if scope and not shell.variables.scopes[scope].is_function and self._scope is None:
            # `x=1 export x` outlasts its command.
            scope = variable.hidden.scope if variable.hidden else 0
            shell.variables.remove(name)
        shell.variables.store(name, value, flags, scope)
        if name == "PATH":
            values.changed(shell, name)

    def _assign(
        self, operand: str, place: values.Place, subscript: str | None, appends: bool, text: str
    ) -> None:
        shell, name, scope = self._shell, place.name, place.scope
        flags = (shell.variables.find(name, scope) or Variable(None)).flags
        if isinstance(operand, ArrayArgument):
            return assigning.assign_elements(shell, name, operand.elements, appends, scope)
        is_listed = text.startswith("(") and text.endswith(")") and subscript is None
        if is_listed and "a" in flags.lower() and (self._adding or "declare" in self._command):
            shell.spend(len(text))
            try:
                assignment = parse_assignment(f"{name}={text}", shell.dialect)
            except ParseError as error:
                raise ShellError(error.message) from None
            if assignment is not None and assignment.value is None:
                elements = assigning.expand_elements(shell, assignment, "A" in flags)
                return assigning.assign_elements(shell, name, elements, appends, scope)
        if "xtrace" in shell.options and self._command in ("export", "readonly") and not shell.dash:
            trace(shell, f"{name}={text and quoted_if_needed(text)}")
        return values.assign(
            shell, values.locate(shell, name, subscript, scope), text, appends=appends
        )


def _declare(shell: Shell, command: str, args: list[str]) -> int:
    usage = "local [option] name[=value] ..." if command == "local" else f"{command} {_DECLARE}"
    options, operands = (
        ({}, args)
        if shell.dash
        else take_options(shell, args, f"{_ATTRIBUTES}fFgIp", usage, plus=True)
    )
    scope = shell.variables.function_scope
    if "f" in options or "F" in options:
        return _functions(shell, options, operands)
    if not operands and command == "local":
        for name in sorted(shell.variables.scopes[scope].names):
            if name in shell.variables.visible:
                shell.process.print(declaration(shell, name))
    elif not operands and options.keys() - {"g"}:
        _list_declarations(shell, attribute_letters("".join(options)))
    elif not operands:
        list_variables(shell)
    elif "p" in options:
        missing = [name for name in operands if name not in shell.variables.visible]
        for name in operands:
            if name in missing:
                shell.complain(f"{command}: {name}: not found")
            else:
                shell.process.print(declaration(shell, name))
        return int(bool(missing))
    if "-" in operands and command == "local":
        for frame in [each for each in shell.frames if isinstance(each, FunctionCall)][-1:]:
            frame.outer_options = frame.outer_options or shell.options
        operands = [operand for operand in operands if operand != "-"]
    return _Declaration(shell, command, options, 0 if "g" in options else scope or None).run(
        operands
    )


@builtin("declare", dash=False)
def _declare_builtin(shell: Shell, args: list[str]) -> int:
    return _declare(shell, "declare", args)


@builtin("typeset", dash=False)
def _typeset(shell: Shell, args: list[str]) -> int:
    return _declare(shell, "typeset", args)


@builtin("local")
def _local(shell: Shell, args: list[str]) -> int:
    if not shell.variables.function_scope:
        raise BuiltinError("not in a function" if shell.dash else "can only be used in a function")
    return _declare(shell, "local", args)


def _mark(shell: Shell, command: str, letter: str, args: list[str]) -> int:
    shown = "-fn" if letter == "x" else "-aAf"
    usage = f"{command} [{shown}] [name[=value] ...] or {command} -p"
    given, operands = take_options(shell, args, "p" if shell.dash else "aAfnp", usage)
    options = {key: "" for key in given if key in "aA"} | {
        f"+{letter}" if "n" in given else letter: ""
    }
    if "f" in given:
        for name in operands:
            if name not in shell.functions:
                shell.complain(f"{command}: {name}: not a function")
        return _functions(shell, options, operands)
    if not operands:
        _list_declarations(shell, letter, command)
    return _Declaration(shell, command, options, None).run(operands)


@builtin("export")
def _export(shell: Shell, args: list[str]) -> int:
    return _mark(shell, "export", "x", args)


@builtin("readonly")
def _readonly(shell: Shell, args: list[str]) -> int:
    return _mark(shell, "readonly", "r", args)


@builtin("unset")
def _unset(shell: Shell, args: list[str]) -> int:
    options, names = take_options(shell, args, "fnv", "unset [-f] [-v] [-n] [name ...]")
    status = 0
    for name in names:
        try:
            is_function = "f" in options or not (
                options or shell.dash or name in shell.variables.visible
            )
            if is_function and ("f" in options or name in shell.functions):
                _unset_function(shell, name)
            elif found := values.REFERENCE.fullmatch(name):
                _unset_variable(shell, found[1], found[2], follows="n" not in options)
            elif options or shell.dash:
                problem = (
                    f"{name}: bad variable name"
                    if shell.dash
                    else f"`{name}': not a valid identifier"
                )
                raise AssignmentError(problem)
        except AssignmentError as error:
            if shell.dash:
                raise
            shell.complain(f"unset: {error.message}")
            status = 1
    return status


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
    if subscript is not None and isinstance(variable.value, Array):
        array = values.as_array(shell, variable.value, False)
        if subscript in ("@", "*") and not array.is_associative:
            array.items.clear()
        elif (key := values.locate(shell, name, subscript).key) is not None:
            if isinstance(key, int) and key < -array.end:
                raise AssignmentError(f"[{subscript}]: bad array subscript")
            array.items.pop(key + array.end if isinstance(key, int) and key < 0 else key, None)
        variables.store(name, array, variable.flags, variable.scope)
        return
    if subscript is not None and (subscript in "@*" or values.locate(shell, name, subscript).key):
        if variable.value is None:
            return
        raise AssignmentError(f"{name}: not an array variable")
    keeps_local = (
        variable.scope == variables.function_scope
        or shell.dash
        or "localvar_unset" in shell.options
    )
    if variable.scope and keeps_local:
        variables.store(name, None, "", variable.scope)
    else:
        variables.remove(name)
    values.changed(shell, name)
