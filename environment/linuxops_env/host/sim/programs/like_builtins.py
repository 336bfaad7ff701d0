"""The programs that have builtins of the same names: echo, printf, pwd, true, false and test."""

from linuxops_env.host.formats.bash.escapes import quoted_if_needed
from linuxops_env.host.sim.bash.builtins.writing import echoed
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.formatting import FormatError, Formatter
from linuxops_env.host.sim.bash.testing import Tester
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options

_PWD = Options("L|logical P|physical", complete=True)


@command("/usr/bin/true")
def true(process: Process) -> int:
    return 0


@command("/usr/bin/false")
def false(process: Process) -> int:
    return 1


@command("/usr/bin/echo")
def echo(process: Process) -> None:
    process.machine.budget.spend(sum(arg.count("\\") for arg in process.args))
    process.write(echoed(process.args))


@command("/usr/bin/pwd")
def pwd(process: Process) -> None:
    files, told = process.files, process.env.get("PWD", "")
    if not files.is_dir("."):
        process.die("couldn't find directory entry in ‘..’ with matching i-node")
    is_logical = _PWD.parse(process).last_of("L", "P") == "L"
    is_right = told.startswith("/") and files.find(told) is files.find(".")
    process.print(told if is_logical and is_right else process.cwd)


@command("/usr/bin/printf")
def printf(process: Process) -> int:
    process.name, args = process.path, process.args[process.args[:1] == ["--"] :]
    if not args:
        _PWD.usage_error(process, "missing operand")

    def complain(text: str, began_well: bool) -> None:
        problem = "value not completely converted" if began_well else "expected a numeric value"
        process.warn(f"‘{text}’: {problem}")

    formatter = Formatter(process, complain, {"q": lambda text, _: quoted_if_needed(text)})
    try:
        formatter.run(args[0], args[1:])
    except FormatError as error:
        process.write(formatter.text)
        process.die(f"{error.args[0]}: invalid conversion specification")
    process.write(formatter.text)
    return formatter.status


class _ProgramTester(Tester):
    def refusal(self, word: str, problem: str) -> BuiltinError:
        if "integer" in problem:
            return BuiltinError(f"invalid integer ‘{word}’")
        return BuiltinError(f"‘{word}’: {problem}" if word else problem)


@command("/usr/bin/test", "/usr/bin/[")
def test(process: Process) -> int:
    args, is_bracket, process.name = process.args, process.name == "[", process.path
    if is_bracket and args[-1:] != ["]"]:
        process.die("missing ‘]’", 2)
    try:
        return int(not _ProgramTester(process).holds(args[:-1] if is_bracket else args))
    except BuiltinError as error:
        process.die(error.message, 2)
