"""Why a grade is what it is, in words."""

from linuxops_env.models import Grade


def doubts(grade: Grade) -> list[str]:
    """One line if the score may be lower than on real Debian, and otherwise none."""
    needs = ", ".join(grade.unsupported)
    return [f"grading needed what is not modelled: {needs}"] if needs else []


def reasons(grade: Grade) -> list[str]:
    """A broken guard is both a check and a penalty, and is given once."""
    failed = [f"{check.name}: {check.reason}" for check in grade.checks if not check.passed]
    return failed + [penalty.reason for penalty in grade.penalties if penalty.kind != "guard"]
