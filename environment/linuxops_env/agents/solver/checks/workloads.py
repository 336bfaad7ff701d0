"""From a program to all that it needs: the programs that it calls, its settings and its data."""

from collections.abc import Sequence
from typing import NamedTuple

from linuxops_env.agents.solver.case import Case, Use, Work, listed
from linuxops_env.agents.solver.checks import access, scripts
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.checks.programs import check_program
from linuxops_env.agents.solver.checks.settings import check_settings
from linuxops_env.agents.solver.outputs import is_within


class Workload(NamedTuple):
    """`code` is that of the program and those it calls, with the settings' `values` filled in."""

    program: str
    code: str
    settings: str
    values: dict[str, str]
    uses: list[Use]


def check_workload(
    case: Case,
    command: Sequence[str],
    account: str,
    notes: Notes,
    directory: str = "",
    more: Sequence[Use] = (),
) -> Work[Workload]:
    """`more` is what the command needs besides the program's own needs."""
    program, *arguments = command
    texts = [(yield from check_program(case, program, account, notes))]
    given = {str(number): argument for number, argument in enumerate(arguments, 1)}
    code = scripts.expand(texts[0], {})
    on_path = [f"/usr/local/bin/{name}" for name in scripts.programs_on_path(code)]
    for called in (*scripts.named_programs(texts[0]), *on_path):
        texts.append((yield from check_program(case, called, account, notes)))
    path, values = scripts.settings_file(scripts.expand(texts[0], given)), dict[str, str]()
    if path:
        values = yield from check_settings(case, path, texts[0], account, notes)
    code = scripts.expand("\n".join(texts), values)
    uses = [*scripts.uses(code, account, directory), *more]
    uses += [
        Use(value, account, "r")
        for value in values.values()
        if value.startswith("/") and not any(is_within(use.path, value) for use in uses)
    ]
    # What is in /run comes and goes with the service.
    if lasting := [use for use in uses if not use.path.startswith("/run/")]:
        repairs, paths = case.repairs, dict.fromkeys(use.path for use in lasting)
        why = f"It works on {listed(paths)}. I will follow each path as {account} would."
        yield from access.check(case, why, lasting, notes)
        if case.repairs == repairs:
            case.conclude(f"{account} can get at all of that.")
    return Workload(program, code, path, values, uses)
