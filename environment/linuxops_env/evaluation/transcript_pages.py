"""The report's transcripts: in the page itself if they fit, and otherwise in pages beside it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from linuxops_env.evaluation import store, transcripts
from linuxops_env.evaluation.markup import TEMPLATES
from linuxops_env.evaluation.outline import Outline
from linuxops_env.evaluation.records import Key
from linuxops_env.evaluation.summary import Summary

PAGE_BYTES: Final = 2_000_000
_CONTENTS: Final = "index.html"
_PAGE: Final = re.compile(r"page-(\d+)\.html")


class TranscriptEntry(NamedTuple):
    """One transcript. `run` is the index of its run."""

    run: int
    outline: Outline
    html: str

    @property
    def task(self) -> tuple[int, str]:
        return self.run, self.outline.key.task_id

    @property
    def anchor(self) -> str:
        """Of its task. An id may hold any character."""
        return f"run{self.run}-{self.outline.key.task_id.encode().hex()}"


class Layout(NamedTuple):
    """Either the `entries` for the report itself, or each run's links to where its tasks start."""

    entries: Sequence[TranscriptEntry]
    starts: Sequence[dict[str, str]]
    page_count: int


class _Contents(NamedTuple):
    first: tuple[int, Key]
    last: tuple[int, Key]
    passed: int
    failed: int
    errors: int


def lay_out(runs: Sequence[Summary], folder: Path) -> Layout:
    """Writes the pages, if there are to be any. One page at a time is in memory."""
    starts: list[dict[str, str]] = [{} for _ in runs]
    contents: list[_Contents] = []
    common = {"runs": runs, "page_name": _page_name}
    for number, (entries, is_last) in enumerate(_pages(runs), 1):
        if number == 1 and is_last and sum(map(_size, entries)) <= PAGE_BYTES:
            return Layout(entries, [], 0)
        folder.mkdir(exist_ok=True)
        page = TEMPLATES.get_template("transcripts.html.j2")
        pieces = page.generate(common, entries=entries, number=number, is_last=is_last)
        store.write_whole(folder / _page_name(number), pieces)
        contents.append(_contents_of(entries))
        for entry in entries:
            link = f"{_page_name(number)}#{entry.anchor}"
            starts[entry.run].setdefault(entry.outline.key.task_id, link)
    pieces = TEMPLATES.get_template("contents.html.j2").generate(common, pages=contents)
    store.write_whole(folder / _CONTENTS, pieces)
    return Layout([], starts, len(contents))


def remove_after(page_count: int, folder: Path) -> None:
    """Remove what is left of an earlier, longer report, and nothing else."""
    for path in folder.glob("page-*.html"):
        if (found := _PAGE.fullmatch(path.name)) and int(found[1]) > page_count:
            path.unlink()
    if page_count == 0 and folder.is_dir():
        (folder / _CONTENTS).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()


def _page_name(number: int) -> str:
    return f"page-{number}.html"


def _pages(runs: Sequence[Summary]) -> Iterator[tuple[list[TranscriptEntry], bool]]:
    """Each page, and whether it is the last. A transcript that overfills one has it to itself."""
    template = TEMPLATES.get_template("transcript.html.j2")
    entries, size = list[TranscriptEntry](), 0
    for index, run in enumerate(runs):
        for outline in run.results.outlines:
            html = template.render(
                episode=store.read(outline),
                outline=outline,
                transcripts=transcripts,
                command=_command,
            )
            entry = TranscriptEntry(index, outline, html)
            if entries and size + _size(entry) > PAGE_BYTES:
                yield entries, False
                entries, size = [], 0
            entries.append(entry)
            size += _size(entry)
    yield entries, True


def _size(entry: TranscriptEntry) -> int:
    return len(entry.html.encode())


def _contents_of(entries: Sequence[TranscriptEntry]) -> _Contents:
    passed = sum(entry.outline.passed for entry in entries)
    errors = sum(entry.outline.score is None for entry in entries)
    first, last = ((entry.run, entry.outline.key) for entry in (entries[0], entries[-1]))
    return _Contents(first, last, passed, len(entries) - passed - errors, errors)


def _command(function: Mapping[str, str]) -> str:
    name, text = function["name"], function["arguments"]
    try:
        arguments = json.loads(text)
    except ValueError:
        # A reply that was cut off can end in the middle of a call.
        return f"{name} {text}"
    if name == "bash" and isinstance(arguments, dict) and list(arguments) == ["script"]:
        return f"$ {arguments['script']}"
    return f"{name} {json.dumps(arguments, ensure_ascii=False)}"
