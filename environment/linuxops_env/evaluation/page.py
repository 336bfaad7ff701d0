"""The report as an HTML page, with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from linuxops_env.evaluation import store, tables, transcript_pages
from linuxops_env.evaluation.markup import TEMPLATES
from linuxops_env.evaluation.summary import GROUPINGS, Figures, Summary, warnings

_BINS: Final = 10


def _histogram(figures: Figures) -> list[float]:
    """The share of episodes in each tenth of the score, and last the share that scored 1."""
    counts = [0] * (_BINS + 1)
    for episode in figures.scored:
        counts[int(round((episode.score or 0) * _BINS, 9))] += 1
    return [count / max(len(figures.scored), 1) for count in counts]


def write(runs: Sequence[Summary], directory: Path) -> tuple[Path, Path | None]:
    """Gives the page, and the folder of the transcripts if they did not fit in it."""
    path, folder = directory / "report.html", directory / "report-transcripts"
    entries, starts, page_count = transcript_pages.lay_out(runs, folder)
    pieces = TEMPLATES.get_template("report.html.j2").generate(
        runs=runs,
        warnings=warnings(runs),
        groupings=GROUPINGS,
        tables=tables,
        histogram=_histogram,
        entries=entries,
        starts=starts,
        folder=folder.name,
    )
    store.write_whole(path, pieces)
    transcript_pages.remove_after(page_count, folder)
    return path, folder if page_count else None
