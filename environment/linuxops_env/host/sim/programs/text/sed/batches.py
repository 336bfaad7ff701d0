"""Scripts that treat each line alone, run a command at a time over many lines."""

import operator
from itertools import compress

from linuxops_env.host.sim.kernel.budget import Budget
from linuxops_env.host.sim.programs.text.sed.script import Command, Script
from linuxops_env.host.sim.programs.text.sed.substitution import substitute


def _prints(command: Command) -> bool:
    return command.name == "p" or bool(command.substitution and command.substitution.prints)


def suits_batches(script: Script, quiet: bool) -> bool:
    """Only s and d under patterns; and with -n, the last command may print."""
    for command in script.commands:
        edit = command.substitution
        if command.name not in ("s", "d", "p") or command.last or command.text:
            return False
        if (command.first and not command.first.regex) or (
            edit and (edit.executes or not edit.regex)
        ):
            return False
        if _prints(command) and not (quiet and command is script.commands[-1]):
            return False
    return True


def run_batch(budget: Budget, script: Script, quiet: bool, lines: list[str]) -> list[str]:
    """The lines to print."""
    for command in script.commands:
        budget.spend(1 + (len(lines) >> 2))
        chosen: list[object] = [True] * len(lines)
        if command.first and command.first.regex:
            chosen = command.first.regex.test_lines(budget, lines)
        if command.negated != (command.name == "d"):
            chosen = list(map(operator.not_, chosen))
        if (edit := command.substitution) and (regex := edit.regex):
            required, size = regex.required, sum(map(len, lines))
            budget.spend(size >> 9)
            for index in compress(range(len(lines)), chosen):
                line = lines[index]
                new = substitute(budget, edit, regex, line) if required in line else None
                if new is None:
                    chosen[index] = False
                else:
                    lines[index], size = new, size + len(new) - len(line)
                    budget.check_size(size)
        if command.name == "d" or _prints(command):
            lines = list(compress(lines, chosen))
    return lines if not quiet or any(map(_prints, script.commands[-1:])) else []
