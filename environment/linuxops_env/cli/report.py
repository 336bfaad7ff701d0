"""`linuxops-env report`: the figures of one run or several."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from linuxops_env.cli import common
from linuxops_env.evaluation import spreadsheet, store, tables
from linuxops_env.evaluation.summary import GROUPINGS, summarise, warnings


def report(
    directories: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Runs. The others are compared with the first."),
    ],
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write one row for each episode.")
    ] = None,
) -> None:
    """Print the figures of runs, and write report.html into the first DIR."""
    from linuxops_env.evaluation import page

    with common.plain_errors():
        if csv is not None and not csv.parent.is_dir():
            raise ValueError(f"there is no directory {csv.parent}")
        runs = summarise([store.load(directory) for directory in directories])
        path, pages = page.write(runs, directories[0])
        if csv is not None:
            store.write_whole(csv, spreadsheet.csv_lines(runs))
        print_tables([tables.overview(runs), *tables.of_endpoint(runs)])
        print_tables(tables.breakdown(runs, grouping) for grouping in GROUPINGS)
        print_tables([tables.pass_at_k(runs), *tables.counts(runs), *tables.comparisons(runs)])
        common.write_lines("\n".join(warnings(runs)))
        common.write_lines(f"Wrote {path}" + (f" and {csv}" if csv else ""))
        if pages is not None:
            common.write_lines(f"The page links to the transcripts, which are in {pages}")


def print_tables(shown: Iterable[tables.Table]) -> None:
    console = common.console()
    for title, headings, rows, labels, note in shown:
        if rows:
            names = [common.visible(heading) for heading in headings]
            table = common.table(*names, numeric=tuple(names[labels:]))
            for row in rows:
                table.add_row(*map(common.visible, row))
            console.print(common.visible(title), style="bold")
            console.print(table)
            if note:
                console.print(note, style="dim")
            console.print()
