"""`linuxops-env doctor` and `linuxops-env image`: getting a machine ready for the twin."""

from typing import Annotated

import typer
from rich.text import Text

from linuxops_env.cli import common
from linuxops_env.host.real import doctor as needs
from linuxops_env.host.real.errors import GuestError
from linuxops_env.tasks.repair_files.definition import package_name

Packages = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="The Debian root that also has these: a task's `packages`."),
]

app = common.new_app()


@app.callback(no_args_is_help=True)
def _group() -> None:
    """Manage the root file systems of the real back end."""


def doctor() -> None:
    """Boot a guest of the real back end, or say what this machine lacks and how to get it."""
    table = common.table("Needed", "Found")
    findings = list(needs.examine())
    for need, problem, _ in findings:
        found = Text("ok", "green") if problem is None else Text(common.visible(problem), "red")
        table.add_row(need, found)
    common.console().print(table)
    # Not in the table, which would break a command across lines.
    for need, problem, remedy in findings:
        if problem and remedy:
            common.write_lines(f"\nFor {need}:\n  {common.visible(remedy)}")
    ready = not any(finding.problem for finding in findings)
    verdict = (
        "can run here." if ready else "cannot run here yet. The simulation needs none of this."
    )
    common.write_lines(f"\nThe real back end {verdict}")
    raise typer.Exit(0 if ready else 1)


@app.command()
def build(
    from_image: common.FromImage = None,
    packages: Packages = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A Debian mirror, if not the default.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Build again if it exists.")] = False,
) -> None:
    """Make the Debian 12 root in the cache, or take a root from a local OCI image."""
    with common.plain_errors(GuestError):
        needs.insist(needs.for_images())
        from linuxops_env.host.real import image

        def progress(line: str) -> None:
            common.write_lines(line, stderr=True)

        more = _package_names(packages, from_image)
        built = image.build(
            from_image, packages=more, mirror=mirror, force=force, progress=progress
        )
        common.write_lines(f"The root is in {built}")


@app.command()
def remove(from_image: common.FromImage = None, packages: Packages = None) -> None:
    """Delete a root from the cache. Its files belong to the guest's ids, so rm may not."""
    with common.plain_errors(GuestError):
        needs.insist(needs.for_images())
        from linuxops_env.host.real import image

        was_there = image.remove(from_image, _package_names(packages, from_image))
        common.write_lines("Removed." if was_there else "There is no such root.")


def _package_names(lists: list[str] | None, from_image: str | None) -> list[str]:
    if lists and from_image is not None:
        raise ValueError("packages cannot be added to an OCI image; give one of the two options")
    return [package_name(word) for each in lists or () for word in each.replace(",", " ").split()]
