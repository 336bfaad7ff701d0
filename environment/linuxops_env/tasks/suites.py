"""Frozen lists of instances, so that two people who name a suite mean the same episodes."""

import hmac
from collections.abc import Sequence
from functools import cache
from typing import Final, Literal, NamedTuple

from linuxops_env.models import Record

SuiteType = Literal["train", "validation", "test"]

# Raise it whenever a suite's instances change; tests/tasks/suite_fingerprints.json notices.
VERSION: Final = 5

# Written out, and not taken from the catalog, so that a new task does not change a suite.
_CLASSIC: Final = """
security_audit provisioning_repair log_audit incident_response certificate_exposure
"""
_SEEN: Final = f"""{_CLASSIC}
fault/account-expired fault/backup-closeout-pattern fault/backup-jobs-overlap
fault/backup-snapshot-links fault/cron-commented-out fault/cron-file-ignored fault/cron-path
fault/deleted-open-file fault/descriptor-leak fault/drop-in-override fault/exec-crlf
fault/exec-removed-release fault/forgotten-writer fault/job-account-expired
fault/job-working-directory fault/journal-not-forwarding fault/journal-volatile fault/ledger-deleted
fault/lock-holder-stuck fault/login-shell fault/login-taken-for-leaver fault/managed-setting
fault/memory-limit fault/missing-dependency fault/mode-set-nightly fault/nginx-syntax
fault/old-groups fault/old-release fault/old-settings fault/one-worker-in-five
fault/proxy-wrong-port fault/renewal-exposes-secret fault/returning-superuser
fault/rotation-config-ignored fault/rotation-wrong-pattern fault/runtime-directory
fault/share-closeout-pattern fault/share-setgid fault/share-snapshot-links fault/share-umask
fault/ssh-group-lost fault/ssh-key-wrapped fault/ssh-strict-modes fault/stale-hosts-entry
fault/stale-lock fault/start-limit fault/state-uid-retired fault/state-wrong-owner
fault/store-port-banned fault/sudo-file-ignored fault/sudo-group-lost fault/sudo-roster
fault/sudo-rule-syntax fault/syslog-discard-rule fault/timer-disabled fault/timer-left-paused
fault/timer-schedule fault/tls-expired fault/tls-key-mismatch fault/unit-disabled fault/unit-masked
fault/unit-sandboxed fault/unit-wrong-user fault/unsent-spool fault/volume-read-only
fault/volume-too-small fault/web-closeout-pattern fault/web-deny-rule fault/web-policy-link
fault/web-port-conflict fault/web-site-disabled fault/web-snapshot-links fault/web-traversal
fault/web-unreadable-pages mixed/easy mixed/medium mixed/hard log-error-count csv-recover-malformed
git-restore-deleted json-deep-merge access-log-ranking rotated-log-search bulk-rename
remove-duplicates config-edit release-archive prune-backups checksum-repair triage_easy
triage_medium triage_hard incident/feature_unit_change incident/expired_credential
incident/tokenizer_mismatch incident/gpu_out_of_memory incident/cpu_fallback incident/index_mismatch
incident/corrupt_shard incident/connection_leak incident/retry_storm incident/cache_node_loss
incident/poison_message incident/regex_backtracking incident/false_alarm
"""
_UNSEEN: Final = """
fault/acl-mask fault/cron-percent fault/import-table-owner fault/import-timer-target
fault/import-unsent-spool fault/inodes-exhausted fault/mode-set-at-boot
fault/rotation-insecure-directory fault/ssh-match-block fault/sudo-later-rule fault/timer-condition
fault/web-dangling-release mixed/unseen
"""
HELD_OUT_SUITE: Final = "test-unseen"
HELD_OUT_TASKS: Final = frozenset(_UNSEEN.split())
# Seeds below it are for training. Salted ones, and those of the generated test suites, are not.
FIRST_TEST_SEED: Final = 1_000_000
_PLANS: Final[dict[str, tuple[SuiteType, str, range]]] = {
    "classic": ("test", _CLASSIC, range(1)),
    "train": ("train", _SEEN, range(1, 101)),
    "validation": ("validation", _SEEN, range(1_000_000, 1_000_003)),
    "test": ("test", _SEEN, range(2_000_000, 2_000_005)),
    HELD_OUT_SUITE: ("test", _UNSEEN, range(3_000_000, 3_000_025)),
}
SUITE_NAMES: Final = tuple(_PLANS)
# Above every public seed, and exact as a JSON number in any language.
_FIRST_SALTED_SEED: Final = 2**52


class Instance(Record):
    """A valid reset request."""

    task_id: str
    seed: int


class Suite(NamedTuple):
    """Tasks take turns in `instances`, so that any stretch of them is a fair sample."""

    name: str
    version: int
    type: SuiteType
    instances: Sequence[Instance]


def load_suite(name: str, *, salt: str | None = None) -> Suite:
    """With a salt, the same tasks on seeds that cannot be known without it."""
    if name not in _PLANS:
        raise ValueError(f"unknown suite {name!r}; there are {', '.join(SUITE_NAMES)}")
    if salt == "":
        raise ValueError("the salt is empty")
    suite = _public(name)
    if salt is None:
        return suite
    return suite._replace(instances=tuple(_salted(each, salt) for each in suite.instances))


@cache
def _public(name: str) -> Suite:
    kind, task_ids, seeds = _PLANS[name]
    instances = (Instance(task_id=i, seed=seed) for seed in seeds for i in task_ids.split())
    return Suite(name, VERSION, kind, tuple(instances))


def _salted(instance: Instance, salt: str) -> Instance:
    key, message = salt.encode(errors="replace"), f"{instance.task_id} {instance.seed}".encode()
    drawn = int.from_bytes(hmac.digest(key, message, "sha256")[:8])
    return Instance(task_id=instance.task_id, seed=_FIRST_SALTED_SEED + drawn % _FIRST_SALTED_SEED)
