"""A run's directory: run.json, episodes.jsonl with each scored episode once, and errors.jsonl."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple, TypeVar

from pydantic import ValidationError

from linuxops_env.actions import explain
from linuxops_env.evaluation.outline import Outline, StoredAt
from linuxops_env.evaluation.records import FORMAT_VERSION, EncodedEpisode, Episode, Key, Run
from linuxops_env.tasks import versions

_RUN: Final = "run.json"
_EPISODES: Final = "episodes.jsonl"
_ERRORS: Final = "errors.jsonl"
_MAY_CHANGE: Final = {"hosts_version", "base_url", "repeats", "planned", "tasks"}
_LOCK_SECONDS: Final = 3
_Stored = TypeVar("_Stored", Run, Episode)


class Results(NamedTuple):
    """Every scored episode, and the last error of each that has no score yet, ordered by key."""

    directory: Path
    run: Run
    outlines: Sequence[Outline]


def load(directory: Path) -> Results:
    """Checks every record, and keeps no transcript. Safe while the run is being written."""
    run = _read_run(directory)
    found = {each.key: Outline.of(each, place) for each, place in _read(directory / _ERRORS)}
    scored: set[Key] = set()
    for episode, place in _read(directory / _EPISODES):
        outline = Outline.of(episode, place)
        if outline.key in scored:
            raise ValueError(f"{directory / _EPISODES} holds {name_of(outline.key)} twice")
        scored.add(outline.key)
        found[outline.key] = outline
    return Results(directory, run, [found[key] for key in sorted(found)])


def read(outline: Outline) -> Episode:
    """A run only appends, so a record stays where it was found."""
    path, offset = outline.place
    with path.open("rb") as file, suppress(ValidationError):
        file.seek(offset)
        episode = Episode.model_validate_json(file.readline())
        if episode.key == outline.key:
            return episode
    raise ValueError(f"{path} was rewritten while it was being read. Try again")


def name_of(key: Key) -> str:
    return f"{key.task_id}, seed {key.seed}, repeat {key.repeat}"


def _parse(kind: type[_Stored], text: bytes, where: str) -> _Stored:
    try:
        found = kind.model_validate_json(text)
        version, problem = found.version, None
    except ValidationError as error:
        version, problem = _version_in(text), explain(error)
    if version != FORMAT_VERSION:
        raise ValueError(f"{where} has format {version}, and this release reads {FORMAT_VERSION}")
    if problem is not None:
        raise ValueError(f"{where} is damaged: {problem}")
    return found


def _version_in(text: bytes) -> int:
    try:
        return int(json.loads(text)["version"])
    except (ValueError, TypeError, KeyError):
        return FORMAT_VERSION


def _read_run(directory: Path) -> Run:
    if not (directory / _RUN).is_file():
        raise ValueError(f"{directory} holds no run: it has no {_RUN}")
    run = _parse(Run, (directory / _RUN).read_bytes(), str(directory / _RUN))
    if "hosts_version" not in run.model_fields_set:
        return run.model_copy(update={"hosts_version": versions.UNRECORDED})
    return run


def _read(path: Path) -> Iterator[tuple[Episode, StoredAt]]:
    if not path.exists():
        return
    with path.open("rb") as lines:
        offset = 0
        for number, line in enumerate(lines, 1):
            if not _is_whole(line):
                # Its end may be written at any moment, and would look like a line of its own.
                return
            if line.strip():
                yield _parse(Episode, line, f"line {number} of {path}"), StoredAt(path, offset)
            offset += len(line)


def _is_whole(line: bytes) -> bool:
    """A kill can tear the last line, and an editor can take its line end."""
    if not line.endswith(b"\n"):
        try:
            json.loads(line)
        except ValueError:
            return False
    return True


def _open_to_append(path: Path) -> BinaryIO:
    file = path.open("a+b")
    file.seek(0)
    last = b""
    for line in file:
        last = line
    if not _is_whole(last):
        file.truncate(file.tell() - len(last))
    elif not last.endswith(b"\n"):
        file.write(b"\n")
    return file


class Writer:
    """`done` has each scored episode, and its `tools_refused`."""

    def __init__(self, directory: Path, files: ExitStack, done: dict[Key, str | None]) -> None:
        self.done = done
        self._directory, self._files = directory, files
        self._open: dict[str, BinaryIO] = {}
        self._synced = time.monotonic()

    def failed(self) -> set[Key]:
        return {episode.key for episode, _ in _read(self._directory / _ERRORS)}

    def add(self, line: EncodedEpisode) -> None:
        """It survives a kill at once. Syncing each one, against a power cut, would be slow."""
        name = _EPISODES if line.status == "scored" else _ERRORS
        if name not in self._open:
            self._open[name] = self._files.enter_context(_open_to_append(self._directory / name))
        self._open[name].write(line.text)
        self._open[name].flush()
        if time.monotonic() - self._synced > 1:
            self.sync()

    def sync(self) -> None:
        for file in self._open.values():
            os.fsync(file.fileno())
        self._synced = time.monotonic()


@contextmanager
def writing(directory: Path, run: Run, planned: Collection[Key] | None = None) -> Iterator[Writer]:
    """Start a run, or go on with the same one. Its scored episodes must all be in `planned`."""
    import filelock

    directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as files:
        try:
            files.enter_context(filelock.FileLock(directory / ".lock", timeout=_LOCK_SECONDS))
        except filelock.Timeout:
            raise ValueError(f"another process is writing to {directory}") from None
        done = {each.key: each.tools_refused for each, _ in _read(directory / _EPISODES)}
        if done:
            _require_same(directory, run, [] if planned is None else sorted(done.keys() - planned))
        elif (directory / _RUN).exists():
            # Nothing was scored, so a mistyped model can be put right in the same directory.
            _read_run(directory)
            (directory / _ERRORS).unlink(missing_ok=True)
        write_whole(directory / _RUN, [run.model_dump_json(indent=2), "\n"])
        writer = Writer(directory, files, done)
        try:
            yield writer
        finally:
            writer.sync()


def _require_same(directory: Path, run: Run, unplanned: list[Key]) -> None:
    old = _read_run(directory)
    if old.release != run.release:
        raise ValueError(
            f"{directory} holds a run whose release is {old.release!r}, not {run.release!r}, and "
            "scores of different releases must not be mixed. Choose another --out, or finish it "
            f"with release {old.release}"
        )
    then, now = old.hosts_version, run.hosts_version
    scored = (episode for episode, _ in _read(directory / _EPISODES))
    if then != now and any(versions.is_redrawn(e.task_id, e.family, then, now) for e in scored):
        raise ValueError(
            f"{directory} holds a run whose hosts are from {versions.other_version(then)}, and "
            "scores on different hosts must not be mixed. Choose another --out"
        )
    problems = [
        f"its {name} is {value!r}, not {getattr(run, name)!r}"
        for name, value in old
        if name not in _MAY_CHANGE and value != getattr(run, name)
    ]
    if unplanned and not problems:
        problems = [f"it has {name_of(unplanned[0])}, which these tasks, salt and counts leave out"]
    if problems:
        raise ValueError(
            f"{directory} holds another run: {'; '.join(problems)}. Choose another --out"
        )


def write_whole(path: Path, pieces: Iterable[str]) -> None:
    """Leave the old file or the new one, and never half of either."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
