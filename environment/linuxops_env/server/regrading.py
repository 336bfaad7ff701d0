"""The logs of release 0.1.0, which graded repair and triage by other rules.

Their actions are replayed as ever, and graded by today's rules. This says which of their digests
can no longer match.
"""

import re
from typing import Final

from linuxops_env.tasks.base import Task
from linuxops_env.tasks.catalog import built_in

RELEASE: Final = "0.1.0"
# How each of its triage tickets ended.
_DUTIES: Final = """\
Investigate the logs, metrics, alerts and changes; every signal has an id. Then use \
submit_diagnosis, submit_fix and submit_postmortem, once each. You get no feedback on them. \
The episode ends after the third, or on submit, whose verdict is not graded. Not every alert \
is a cause, and not every page is real.

Runbook, for submit_fix:
  rollback CHANGE_ID: undo one change. It restarts nothing and repairs no data.
  set_config SERVICE.SETTING VALUE: change a setting that list_services shows.
  restart SERVICE: recycle its workers, which frees whatever they hold.
  scale_up SERVICE: add replicas.
  shed_load SERVICE: turn requests away until an overload has drained.
  renew_credential CREDENTIAL: issue a new one. Jobs that failed are not run again.
  rerun_job JOB: run a job that list_services shows, with the settings then in force.
  quarantine ITEM: set one data shard or queue message aside, by its id.
  resume_training CHECKPOINT: start the training job again from that checkpoint.
  flush_cache SERVICE: empty its cache. Every read then misses.
  reset_offsets SERVICE: skip to the newest message. All unread ones are lost.
  failover SERVICE: promote its standby. Writes in flight are lost.
  silence_alert ALERT_ID: stop its notifications. Nobody is told if things get worse.
  no_action: the whole plan when users are not affected. Tuning alerts can wait."""


def is_regraded(task: Task, release: str) -> bool:
    """If so, the episode may now end sooner or later than its log does."""
    return release == RELEASE and task.info.family in ("repair", "triage")


def is_trusted(task: Task, release: str) -> bool:
    """Nobody can have edited a built-in task, so whatever differs is down to the new rules."""
    return is_regraded(task, release) and any(task is ours for ours in built_in())


def step_may_differ(task: Task, release: str, command: str, *, done: bool) -> bool:
    """A user's task may have been edited, so only its submissions and its verdict are let off."""
    is_graded = done or command.startswith("submit")
    return is_trusted(task, release) or (is_regraded(task, release) and is_graded)


def former_tickets(task: Task, release: str, ticket: str) -> list[str]:
    """What a user's incident may have said then. Its own text ends at one of the blank lines."""
    if release != RELEASE or task.info.family != "triage":
        return []
    return [ticket[: blank.end()] + _DUTIES for blank in re.finditer("\n\n", ticket)]
