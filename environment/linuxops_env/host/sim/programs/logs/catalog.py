"""What `journalctl -x` adds to systemd's messages. The subjects are Debian's, and the rest ours."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.journal_entries import Entry

_BEGUN: Final = "systemd is now working on it.\n\nThe job identifier is {job}."
_ENDED: Final = "\n\nThe job identifier is {job} and the job result is "
_FAILED: Final = "A start job for unit {unit} has failed"
# How a message begins, after the unit's name if it has that; its subject; and its explanation.
_TOPICS: Final = (
    ("Starting (?!requested|of )", "A start job for unit {unit} has begun execution", _BEGUN),
    ("Stopping (?!timed)", "A stop job for unit {unit} has begun execution", _BEGUN),
    ("Reloading ", "A reload job for unit {unit} has begun execution", _BEGUN),
    (
        "Started |Finished |Reached |Listening on |Created |.* (was|being) skipped",
        "A start job for unit {unit} has finished successfully",
        "The start of {unit} is complete.\n\nThe job identifier is {job}.",
    ),
    (
        "Failed to (start|listen on) (?!sockets)",
        _FAILED,
        f"The earlier messages of {{unit}} give the cause.{_ENDED}failed.",
    ),
    ("Dependency failed", _FAILED, f"A unit that it requires did not start.{_ENDED}dependency."),
    ("Assertion failed", _FAILED, f"One of its Assert settings does not hold.{_ENDED}assert."),
    (
        "Stopped |Closed |Removed ",
        "A stop job for unit {unit} has finished",
        f"{{unit}} is down.{_ENDED}done.",
    ),
    (
        "Reloaded ",
        "A reload job for unit {unit} has finished",
        f"Its reload commands succeeded.{_ENDED}done.",
    ),
    (
        "Reload failed",
        "A reload job for unit {unit} has finished",
        f"One of its reload commands failed.{_ENDED}failed.",
    ),
    ("Deactivated", "Unit succeeded", "{unit} ended cleanly, and is now 'dead'."),
    (
        "Failed with result (?P<result>.*)\\.",
        "Unit failed",
        "{unit} is now 'failed', with result {result}.",
    ),
    (
        r"(Main|Control) process exited, code=(?P<code>\w+), status=(?P<status>\d+)",
        "Unit process exited",
        "A command of {unit} has ended.\n\nIts exit code is '{code}', with status {status}.",
    ),
    (
        "Scheduled restart",
        "Automatic restarting of a unit has been scheduled",
        "{unit} will be started again,\nas its Restart= setting asks.",
    ),
    (
        r"Failed at step \w+ spawning (?P<path>.*):",
        "Process {path} could not be executed",
        "systemd could not set up or run {path}.\n\nThe message above names the step that failed.",
    ),
)


def explanation(entry: Entry) -> str:
    """Whole lines, or nothing."""
    if entry.unit is None or entry.transport != "journal":
        return ""
    message = entry.message.removeprefix(f"{entry.unit}: ")[:500]
    for start, subject, text in _TOPICS:
        if found := re.match(start, message):
            head = (
                f"Subject: {subject}\nDefined-By: systemd\nSupport: https://www.debian.org/support"
            )
            whole = f"{head}\n\n{text}".format(unit=entry.unit, job=entry.job, **found.groupdict())
            return "".join(f"░░ {line}\n" for line in whole.split("\n"))
    return ""
