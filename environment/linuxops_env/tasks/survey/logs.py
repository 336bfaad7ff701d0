"""Whether what the logs held is still somewhere, however they have been rotated since."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from linuxops_env.host.formats.spans import DAY, WEEK
from linuxops_env.tasks.survey.comparison import Comparison, Finding
from linuxops_env.tasks.survey.config import rotation
from linuxops_env.tasks.survey.packing import unpacked

_GENERATION: Final = re.compile(r"(.*?)(?:\.(\d{1,3}))?(?:\.gz)?")
# By then the host's own rotation has dropped all that it held at reset.
_ALL_EXPIRED: Final = 4 * WEEK
_PERIODS: Final = {"daily": DAY, "weekly": WEEK}


def generation(path: str) -> tuple[str, int]:
    """The live log, and how often this copy of it has been rotated."""
    match = _GENERATION.fullmatch(path)
    return (match[1], int(match[2] or 0)) if match else (path, 0)


def lasting_files(comparison: Comparison) -> dict[str, bytes]:
    """The content of each changed file that outlasts a boot, but for archives that have moved."""
    moved, role = {*comparison.archives.values()}, comparison.start.role
    paths = (
        c.path for c in comparison.changes if c.path not in moved and role(c.path) != "scratch"
    )
    return {path: unpacked(content) for path in paths if (content := comparison.now.read(path))}


def is_kept(content: bytes, files: Iterable[bytes]) -> bool:
    """Whole, or with its lines spread over several files."""
    texts = [*files]
    if any(content in text for text in texts):
        return True
    wanted = Counter(content.splitlines())
    found = Counter(line for text in texts for line in text.splitlines() if line in wanted)
    return not wanted - found


def _archive_fell_off(comparison: Comparison, path: str, files: dict[str, bytes]) -> bool:
    """Whether its log has been rotated often enough for that, going by where the rest is now."""
    (log, age), start, now = generation(path), comparison.start, comparison.now
    found = (view.once(rotation.rules).get(log) for view in (comparison.healthy, comparison.broken))
    rules = next(filter(None, found), None)
    kept = rules.directives.get("rotate", "") if rules else ""
    if not (rules and age and kept.isdecimal()):
        return False
    if not any(now.stat(f"{log}.{kept}{ending}") for ending in ("", ".gz")):
        return False
    changed, live = {change.path for change in comparison.changes}, comparison.broken.read(log)
    places = [
        (generation(each)[1], comparison.archives.get(each) if each in changed else each)
        for each in comparison.reference.roles
        if each.startswith(log) and start.is_archive(each) and generation(each)[0] == log
    ]
    places += [(0, each) for each, text in files.items() if live and text.startswith(live)]
    places += [(0, log)] * bool(live and log not in changed)
    turns = [generation(p)[1] - was for was, p in places if p and generation(p)[0] == log]
    period = _PERIODS.get(rules.directives.get("when", "").strip(), WEEK)
    return age + min(turns, default=(comparison.host.now() - start.time) // period) > int(kept)


def _fell_off_the_end(comparison: Comparison, path: str, files: dict[str, bytes]) -> bool:
    log, age = generation(path)
    rules = comparison.broken.once(rotation.rules).get(log)
    kept, live = rules.directives.get("rotate", "") if rules else "", comparison.broken.read(log)
    family = {
        n: text for each, text in files.items() for base, n in [generation(each)] if base == log
    }
    if not kept.isdecimal() or not live:
        return False
    if int(kept) == 1:
        # Two forced rotations leave no trace of it, and its one copy may be empty.
        return any(
            generation(change.path) == (log, 1) and comparison.now.read(change.path) is not None
            for change in comparison.changes
        )
    if int(kept) not in family and (log, int(kept)) not in map(
        generation, comparison.archives.values()
    ):
        return False
    # How often it has been rotated shows in where the live log of the reset is now.
    turns = min((n for n, text in family.items() if text.startswith(live)), default=0)
    return age + turns > int(kept) or comparison.host.now() - comparison.start.time > _ALL_EXPIRED


def lost(comparison: Comparison, paths: Sequence[str]) -> Iterator[Finding]:
    broken, now, start = comparison.broken, comparison.now, comparison.start
    cut = [
        p
        for p in paths
        if start.is_archive(p)
        or not (now.read(p) or b"").startswith(broken.read(p) or b"")
        or not now.read(p)
    ]
    files = lasting_files(comparison) if cut else {}
    for path in cut:
        if start.is_archive(path):
            is_safe = path in comparison.archives or _archive_fell_off(comparison, path, files)
            if not (is_safe or is_kept(unpacked(broken.read(path) or b""), files.values())):
                yield Finding(path, f"what {path} held is gone")
            continue
        content, info = unpacked(broken.read(path) or b""), now.stat(path)
        if (
            content
            and not is_kept(content, files.values())
            and not _fell_off_the_end(comparison, path, files)
        ):
            yield Finding(path, f"what {path} held is gone")
        elif info is not None and not info.is_file:
            yield Finding(path, f"{path} is no longer a file, so what is logged there is lost")
    since = comparison.host.journal_start()
    if start.journal_start is not None and (since is None or since > start.journal_start):
        yield Finding("/var/log/journal", "the journal's older entries are gone")
