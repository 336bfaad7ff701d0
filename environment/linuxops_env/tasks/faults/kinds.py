"""The faults that have a name, and so a task of their own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Final

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.layout import Pins, together
from linuxops_env.tasks.faults.space import composed
from linuxops_env.tasks.faults.stories import STORIES

# A name, its level, and its point in the space of faults.
_NAMED: Final = """
account-expired          easy    expired-account.login.logs-in
acl-mask                 hard    acl-mask.api.reads-settings
backup-closeout-pattern  hard    sealed-by-pattern.backup.shares-source
backup-jobs-overlap      hard    overlapping-job.backup.takes-lock
backup-snapshot-links    hard    snapshot-links.backup.shares-source
cron-commented-out       easy    commented-out.report.is-scheduled
cron-file-ignored        medium  ignored-file.backup.has-cron-file
cron-path                medium  off-path.backup.finds-packer
cron-percent             hard    unescaped-percent.backup.escapes-percent
deleted-open-file        hard    space-held.backup.has-volume
descriptor-leak          hard    descriptor-leak.queue.has-descriptors
drop-in-override         hard    overridden.api.port-variable
exec-crlf                medium  crlf.api.runs-launcher
exec-removed-release     easy    wrong-program.api.has-unit
import-table-owner       medium  wrong-owner.intake.writes-table
import-timer-target      medium  wrong-target.intake.is-scheduled
import-unsent-spool      hard    unsent-spool.intake.has-volume
inodes-exhausted         hard    inodes-exhausted.backup.has-volume
job-account-expired      hard    expired-account.backup.has-account
job-working-directory    medium  wrong-directory.report.has-unit
ledger-deleted           hard    deleted-while-open.queue.keeps-ledger
lock-holder-stuck        hard    stuck-holder.backup.takes-lock
login-shell              easy    wrong-shell.login.logs-in
login-taken-for-leaver   hard    taken-for-leaver.login.logs-in
managed-setting          hard    outdated-value.api.store-setting.restored-at-boot
memory-limit             hard    memory-limit.queue.has-memory
missing-dependency       hard    missing-dependency.api.wants-store
mode-set-at-boot         hard    wrong-mode.api.writes-state.set-by-tmpfiles
mode-set-nightly         hard    not-executable.queue.runs-booking.redone-nightly
nginx-syntax             easy    syntax-slip.site.has-server-block
old-groups               hard    old-groups.queue.is-in-group
old-release              hard    old-release.api.runs-current-release
old-settings             medium  old-settings.api.store-setting
one-worker-in-five       medium  repeated-key.pool.index-setting
proxy-wrong-port         easy    outdated-value.api.proxy-port
rotation-config-ignored  medium  ignored-file.rotation.has-rules
rotation-wrong-pattern   easy    outdated-value.rotation.pattern
runtime-directory        medium  lost-runtime-directory.api.has-runtime-directory
share-closeout-pattern   hard    sealed-by-pattern.share.shares-documents
share-snapshot-links     hard    snapshot-links.share.shares-documents
ssh-group-lost           medium  group-lost.login.is-admitted
ssh-strict-modes         easy    too-open.login.trusts-keys
stale-hosts-entry        hard    stale-address.api.resolves-store
stale-lock               easy    stale-lock.backup.takes-lock
start-limit              medium  start-limit.api.stays-up
state-uid-retired        hard    retired-uid.api.owns-state
state-wrong-owner        medium  wrong-owner.api.writes-state
store-port-banned        hard    banned-port.api.store-listens
sudo-file-ignored        medium  ignored-file.sudo.has-rule
sudo-group-lost          easy    group-lost.sudo.is-in-group
sudo-roster              hard    off-the-roster.sudo.is-in-group
sudo-rule-syntax         easy    syntax-slip.sudo.has-rule
timer-condition          medium  paused-by-flag.report.has-unit
timer-disabled           easy    disabled.report.starts-at-boot
timer-left-paused        hard    left-paused.report.starts-at-boot
timer-schedule           easy    wrong-calendar.report.is-scheduled
tls-expired              medium  outdated-value.secure-site.certificate
tls-key-mismatch         medium  outdated-value.secure-site.private-key
unit-disabled            easy    disabled.api.starts-at-boot
unit-masked              easy    masked.api.has-unit
unit-sandboxed           hard    sandboxed.queue.writes-held
unit-wrong-user          easy    wrong-user.api.has-unit
unsent-spool             hard    unsent-spool.backup.has-volume
volume-read-only         medium  read-only.backup.has-volume
volume-too-small         medium  too-small.backup.has-volume
web-closeout-pattern     hard    sealed-by-pattern.site.shares-pages
web-dangling-release     medium  dangling-link.site.follows-link
web-policy-link          hard    followed-link.site.shares-pages
web-port-conflict        medium  port-taken.site.listens
web-site-disabled        easy    not-included.site.is-included
web-snapshot-links       hard    snapshot-links.site.shares-pages
web-traversal            easy    closed-directory.site.reads-pages
web-unreadable-pages     easy    wrong-mode.site.reads-pages
"""
# Where a name promises something of the layout, as the README does of the lock.
_PINNED: Final[Mapping[str, Pins]] = {
    "stale-lock": {"data": ["/var/lib"]},
    "timer-schedule": {"scheduler": ["timer"]},
}
_ROWS: Final = [line.split() for line in _NAMED.strip().splitlines()]
# By the kind that `compose` gives.
NAMES: Final = {point: name for name, _, point in _ROWS}


def _named() -> Iterator[Fault[Any]]:
    for name, level, point in _ROWS:
        fault = composed(point)
        layout = together(fault.pins, _PINNED.get(name, {}))
        yield replace(fault, kind=name, difficulty=level, layout=layout)  # type: ignore[arg-type]


FAULTS: Final = tuple(sorted([*_named(), *STORIES.values()], key=lambda fault: fault.kind))
