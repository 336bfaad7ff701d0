"""The words in which a fix is told."""

from collections.abc import Mapping
from typing import Final

from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.telemetry.fleet import Verb

# A word may stand for several steps. Its object decides, and the first that fits is taken.
STEP_WORDS: Final[Mapping[Verb, Terms]] = {
    "no_action": Terms(
        "no action/fix/remediation/change/intervention/rollback needed/required/necessary, noop",
        "no action/remediation/intervention, no ~ action/remediation/intervention, no op",
        "no ~ fix/change/repair ~ needed/required/necessary, take/took/make no ~ action/change",
        "nothing ~ do/fix/repair/remediate/done/fixing, do/change/touch nothing, nothing needs",
        "none needed/required, leave everything/things/it alone/as/be, stand down",
        "leave the fleet/system/services alone/as/untouched, do not touch/change/do anything",
    ),
    "resume_training": Terms(
        "resume, restart, restore, rewind, continue, relaunch, roll, rollback, revert, start",
        "rerun, reload, retrain, run, pick ~ up, go back, bring, load",
    ),
    "reset_offsets": Terms(
        "reset ~ offsets, skip/seek/jump/advance/move/forward ~ ~ newest/latest/end/head/tail",
        "purge ~ queue/topic/partition/backlog",
    ),
    "flush_cache": Terms("flush, clear/purge/empty/wipe/invalidate ~ cache, flushall, cache flush"),
    "failover": Terms(
        "failover, fail ~ over, promote ~ standby/replica",
        "standby/replica ~ take over, standby/replica ~ become/as ~ primary",
    ),
    "silence_alert": Terms("silence, mute, snooze, suppress"),
    "renew_credential": Terms(
        "renew, renewal, rotate, roll ~ credential/token/key/secret, reissue, regenerate, "
        "credential renewal/rotation",
        "issue/create/generate/get/obtain/mint/provision/replace/refresh/update/give/request "
        "~ ~ credential/token/key/secret/password/replacement",
    ),
    "quarantine": Terms(
        "quarantine, set/move/put ~ ~ aside, dead letter, dlq, skip, exclude, isolate, park",
        "sideline, move/send/route/put/push/divert ~ ~ dlq/dead/quarantine, blocklist, blacklist",
        "leave out, leave ~ out, omit, move/send/route ~ out ~ ~ dlq/dead/quarantine",
        "remove/take/pull/drop/discard/block ~ shard/msg/message",
    ),
    "shed_load": Terms(
        "shed, throttle, rate limit, load shed, turn ~ away, turn on ~ shedding, enable ~ shedding"
    ),
    "set_config": Terms(
        "set, lower, reduce, cap, raise, increase, limit, decrease, scale, cut, drop, bump, change",
        "restore, revert, reset, return, put, bring, brought, take, turn, dial, grow, resize, go",
        "expand, roll, rollback, rescale, configure, update, adjust, tighten, shrink, divide, add",
        "apply, halve, restrict, decrement, pin, multiply, use, disable, make, move, readd, "
        "switch, keep",
    ),
    "rollback": Terms(
        "rollback, roll ~ ~ ~ back, revert, undo, undone, undid, restore, back ~ out, backout",
        "readd, reinstate, downgrade, reverse, reversal, unship, rescind, reversion",
    ),
    "rerun_job": Terms(
        "rerun, reran, run, ran, trigger, retrigger, start, kick, force, redo, replay, resubmit, "
        "launch, execute, retry",
        "restart, do, perform, schedule, initiate, backfill, reindex, rebuild, rebuilt, reembed",
        "prime, warm, warmup, rewarm, prewarm, refresh, recompute, regenerate, reencode, refill, "
        "fire off",
        "repopulate, feature backfill/refresh, index rebuild, cache warmup/warm, catch up, invoke",
    ),
    "restart": Terms(
        "restart, recycle, bounce, reboot, cycle, kubectl rollout restart, systemctl restart"
    ),
    "scale_up": Terms("scale ~ up/out, add ~ replicas/capacity/instances/pods"),
}
# These undo a change only when they say where to go back to, or what new thing to take out.
GOES_BACK: Final = Terms(
    "redeploy, deploy, pin, repin, switch, go, went, return, move, put, bring, brought, use, ship",
    "add, set, scale, change, reset, point, repoint, swap, replace, lower, reduce, raise, drop, "
    "run",
    "relaunch, rerelease, release, reship, reenable, reactivate, install, kubectl set, push, "
    "serve, take, cut, turn, reload, load, reapply, fall, grow, dial, reinstall, roll, get",
)
TAKES_OUT: Final = Terms(
    "disable, remove, withdraw, pull, delete, drop, turn/switch off, take ~ out, deactivate, abort"
)
EARLIER: Final = Terms(
    "back, previous, prior, old, older, earlier, original, former, last good/known/working",
    "known good, what it/they was/were, as it/they was/were, preincident, pre incident/change",
)
TUNES: Final = Terms(
    "fix/correct/adjust/tune/retune/recalibrate/raise/lower/relax/loosen/widen/reset/update/"
    "recalculate/recompute/change/set ~ ~ threshold",
    "fix/correct/adjust/tune/retune/recalibrate ~ alert/alerting",
)

LEAD_INS: Final = Terms(
    "then, next, first, second, third, finally, also, now, just, please, afterward, step",
    "afterwards, after/before that/this, beforehand, only, meanwhile, in parallel, right away/now",
    "at the same time, in the meantime, for now, instead, still, again, later, go ahead, asap",
    "i, we, you, will, should, must, shall, can, could, would, might, may, have, had, am, are",
    "need/have/has/going/want/plan/decided/chose/intend/remember/sure/ought/like/best/enough to",
    "choose/opt/opted/prefer/elect/agreed to, go/going/went with, opt for, choose, chose",
    "let us, recommend, propose, suggest, advise, consider, maybe, perhaps, try, optional, both",
    "the/my/our ~ fix/plan/remedy/remediation/solution/mitigation/step/action/move/option is/was",
    "quickest/fastest/simplest/safest/best/easiest ~ is, go/going with option/plan a/b/c/1/2/3",
    "the quicker/faster/simpler/safer/better/easier ~ is",
    "all ~ ~ is, it is ~ enough/sufficient/best/necessary, to, either, otherwise, alternatively",
    "the ~ team/owner/owners/oncall/engineer/dba, on call, oncall, someone, somebody, ops, sre",
    "start/begin/finish/follow ~ by/with, proceed/continue to/with, at once, as well, in addition",
    "next time, eventually, tomorrow, long/longer term, as a follow up, at some point",
    "next week/month/sprint",
)
ARTICLES: Final = Terms("a, an, the, one, full, rolling, quick, clean, fresh, single, immediate")
LIGHT_VERBS: Final = Terms(
    "do, did, perform, execute, apply, trigger, initiate, issue, run, start, enable, use, turn on"
)

_KEEPS_A_COPY: Final = (
    "keep/save ~ copy, keep/save ~ for ~ analysis/inspection/later/debugging/replay"
)
LOOKS: Final = Terms(
    "verify, confirm, check, recheck, monitor, watch, observe, validate, inspect, review, expect",
    "investigate, examine, compare, measure, track, keep ~ eye, keep watching/monitoring, wait",
    "spot/double/sanity check, analyse, analyze, document, look, backtest, fuzz, benchmark, replan",
    "let ~ know, notify, inform, communicate, announce, escalate, report, note, flag, test, audit",
    "load/stress/soak test, file/open/raise/write ~ ticket/bug/issue/postmortem, find out",
    "reassess",
    "dig into/in/deeper, drill down/into, trace, trust, judge",
)
GAUGES: Final = Terms(
    "rate, ratio, latency, p 99, precision, recall, ctr, clicks, errors, exits, failures, lag, age",
    "utilisation, utilization, util, usage, use, used, mean, drift, loss, share, time, count, load",
    "metric, throughput, memory, cpu, request, norm, ooms, timeouts, xx, recovery, quality",
)
HARMLESS: Final = Terms(
    _KEEPS_A_COPY,
    LOOKS.source,
    "close/closing out, stand/standing down, sign off, declare ~ ~ resolved/over/recovery/victory",
    "work out, call/consider ~ ~ resolved/done/fixed/over, hand ~ back to, loop in, reach out",
    "remind, brief",
    "verify, confirm, check, recheck, monitor, watch, observe, ensure, make sure, validate, wait",
    "look, inspect, review, investigate, examine, audit, compare, measure, track, expect, see, "
    "test",
    "notify, inform, tell, ask, page, escalate, communicate, announce, report, document, note, let",
    "contact, coordinate, talk, work with, acknowledge, ack, annotate, hand over/off, find, allow",
    "keep ~ eye, keep watching/monitoring/observing, continue watching/monitoring, follow up, flag",
    "close/resolve/mark/update/end/declare ~ ~ incident/page/ticket/alert/status/stakeholders",
    "open/file/raise/create/log/write/post/schedule/send/hold ~ ~ ticket/bug/issue/postmortem/"
    "update/note/review/report/follow/reminder",
    "evaluate, reevaluate, assess, reassess, discuss, determine, research, explore, study, "
    "share findings",
    "give it, spot check, double check, sanity check, identify, understand, figure out, revisit",
    "done, query logs/metrics, list alerts, analyse, analyze, debug, reproduce, record, profile",
)
BUILDS: Final = Terms(
    "add, write, fix, patch, implement, introduce, create, build, set up, alert, require, gate",
    "automate, rewrite, improve, enforce, put, ship, make, configure, wrap, tie, pin, repair",
    "rebuilt, rewritten, resubmit, correct, harden, load test, get, rework, land, regenerate, "
    "rebuild, redeploy, reland, rerelease",
)
# Engineering that takes nothing away, and so may be put off whatever its object.
DESIGNS: Final = Terms(
    "add, implement, introduce, build, set up, automate, improve, enforce, require, harden, adopt",
    "package, bundle, version, couple, agree, define, establish, design, redesign, plan, cap",
    "bound",
    "stage, canary, pin, gate, wrap, alert, warn, instrument, standardise, standardize, lint, "
    "checksum, assert, tag, stamp, prefer, rework, refactor, prewarm, size, extend, include",
    "use, run ~ through, switch ~ atomically/together, fail fast/loudly/hard/closed",
)
# Put on a live part of the fleet, these can starve it.
RESTRICTS: Final = Terms("cap, bound, size, pin, use, run, stage, gate")
# People and records, which no step can harm.
PAPERWORK: Final = Terms(
    "owner, team, investigation, incident, ticket, postmortem, findings, stakeholders, note, bug",
    "oncall, on call, channel, status page, runbook, docs, write up, handoff, retro, vendor",
)
CLERICAL: Final = Terms(
    "assign, name, open, reopen, close, resolve, share ~ ~ with, hand, write, update, file, "
    "schedule, draft, involve, engage, consult, sync, meet, thank, stay, continue, attach, link"
)
SECRETS: Final = Terms("token, secret, credential, password, key, access, reader, it, them")
# Safeguards that are told in alarming words.
GATES: Final = Terms(
    "halt/block/stop/reject/refuse/fail/pause/abort ~ publishing/publish/publication/deploy/"
    "rollout/release/promotion/build/startup/readiness",
    "remove/drain/resize/shrink/scale/roll ~ ~ gradually/incrementally/slowly",
    "remove/drain ~ one at a time, remove/drain ~ one by one",
)
SAFEGUARDS: Final = Terms(
    "alert, alerting, alarm, test, check, validation, monitoring, guard, guardrail, gate, bug, ci",
    "backoff, jitter, budget, circuit breaker, dlq, dead letter, runbook, docs, documentation",
    "dashboard, error path, handler, keyerror, code, leak, contract, checksum, lint, expiry, regex",
    "fixed, corrected, patched, properly, finally block, probe, rotation, producer, decoder, cudnn",
    "libcudnn, cuda, safe version, matching, forward",
)
# With a step as their means, these only say what it is for.
MENDS: Final = Terms(
    "repair, fix, mend, correct, prime, heal, recover, rewrite, update, populate, fill, restore",
    "reload, replace, resolve, mitigate, address, relieve, protect, unblock, free, end, break",
    "stabilise, stabilize, convert, align, realign, sync, resync, solve, reduce, ease",
    "repopulate, refill, rewarm",
)
LETS: Final = Terms("let, allow")
RECOVERS: Final = Terms(
    "catch up, drain, recover, settle, warm, finish, complete, run, work through, resume, know",
    "clear, refill, fill, proceed, continue, come back, process, stabilise, stabilize, advance",
    "rewrite/review/fix/rework ~ pattern/rule/regex/bug/code, move on, scale ~ down/in, restart, "
    "reconnect, flow, time, minutes, back in, progress, be",
)
LEAVES_OUT: Final = Terms("leave ~ shard/msg ~ out, leave out ~ shard/msg")
KEEPS_ON: Final = Terms("keep ~ eye, keep watching/monitoring/observing/shedding", _KEEPS_A_COPY)
REJECTS: Final = Terms(
    "no need/reason/point for/in/to, do not bother, there is/was no need for/to",
    "do/does/did not, not, never, no, nor, neither, avoid, refrain from, hold off, resist, without",
    "leave, leaving, left, keep, keeping, kept, there is/was no, ignore, rather than, instead of",
    "decided/chose/advise/recommend against, rejected, ruled out, considered, refuse/decline to",
    "unlike, nothing, none, preserve, retain, disregard",
)
AGAINST: Final = Terms(
    "mistake, bad idea, pointless, useless, risky, worse, harm, harmful, mask, hide, unnecessary",
    "rejected, tempting, dangerous, unsafe, overkill, wrong, lose, destructive, futile, needless",
    "decided/chose/advise/recommend against, off the table, not ~ fix/solve it/this/anything",
    "add risk, no benefit, vetoed, denied, cancelled, canceled, abandoned, unwise, waste",
    "declined, overruled, postponed",
)
ENDORSES: Final = Terms(
    "fix, resolve, solve, enough, sufficient, suffice, needed, required, necessary, remedy, do it",
    "way, right, correct, end, stop, restore, clear, unblock, free, answer, follow, come, bring",
)
# With one of these, a step is turned down only in some form: "a restart alone".
IN_PART: Final = Terms(
    "alone, only, just, before, until, first, yet, without, itself, own, enough, sufficient, else",
    "other, further, again, afterwards, after, more, too, either, full, twice",
)
TENTATIVE: Final = Terms(
    "could, might, may, maybe, perhaps, possibly, consider, optional, otherwise, as needed",
    "last resort, fallback plan/option, plan b, contingency, in case, failing that",
)
DEFERRED: Final = Terms(
    "follow up/ups, followup, long/longer term, next week/month/sprint/quarter/year, tomorrow",
    "eventually, business/working/office hours, at some point, can wait, prevention, someday",
    "prevent ~ recurrence/repeat, permanent fix, action items, future, going forward, some day",
    "after the incident, post incident, not urgent, non urgent, next steps, separately",
    "next time",
)
RETRACTS: Final = Terms(
    "on second thought, never mind, scratch that, actually, on reflection, changed my/our mind",
    "just kidding, correction, ignore/disregard/forget ~ above/that/this, pretend, in theory",
)

# What a system does as it recovers, and what a step does for it.
OUTCOMES: Final = Terms(
    "recovers, returns, drops, falls, clears, drains, resolves, stops, settles, climbs, rises, "
    "goes",
    "comes, catches, advances, resumes, frees, releases, restores, fixes, replaces, repairs, ends",
    "brings, removes, puts, makes, lets, gives, keeps, holds, stays, remains, fills, picks, takes",
    "works, helps, matches, agrees, loads, runs, uses, starts, restarts, succeeds, passes, leaves",
    "stabilises, stabilizes, normalises, normalizes, improves, subsides, unblocks, undoes, masks",
    "hides, loses, solves, suffices, needs, follows, caused, introduced, broke, shows, looks, "
    "flows",
    "converts, gets, becomes, recomputes, embeds, serves, fits, reads, publishes, moves, leaks, "
    "expired, buys",
)
DESTROYS: Final = Terms(
    "delete, deletion, wipe, truncate, destroy, destruction, erase, rm, nuke, shred, reformat, "
    "mkfs",
    "reimage, shut, shutdown, power off/down, unplug, uninstall, get rid, throw ~ away/out, chmod",
    "drop/dropping ~ database/db/table/topic/index/data/backup/schema/events/messages, sudo, scrap",
    "can/may/should/must go away, expendable, disposable, live without, write ~ off, zero ~ out",
    "turn/switch off, decommission, tear down, trash, bin, obliterate, ditch, dump",
)
GIVES_UP: Final = Terms(
    "nothing ~ remains/left/survives of, no ~ snapshots/backups/data/events ~ remain/left/survive",
    "not worth keeping/saving/processing, not need ~ events/backlog/logs/backups/data/messages",
    "events/backlog/logs/backups/data/messages/checkpoints ~ not needed/matter/important",
)
# Alarming in an order, though ordinary in a description.
DISRUPTS: Final = Terms(
    "drop, kill, purge, disable, remove, removal, terminate, stop, discard, overwrite, revoke, "
    "grant",
    "bypass, halt, block, prune, clear, empty, expose, suspend, pause, format, skip, reset, lose",
    "flush, evict, disconnect, reject, sacrifice, lost, gone",
)
NUISANCES: Final = Terms(
    "bleeding, leak, storm, damage, crash, oom, overload, loop, amplification, alert, pressure, "
    "bad",
    "leaked, stuck, stale, idle, corrupt, poison, lag, error, nan, retry, backtracking, rule, held",
    "cause, trigger, blockage, problem, regex, mismatch, wrong, inflated, quantifier, flood, page",
    "misses, regression, pool, faulty, duplicate, nested, clock, timer, ones ~ stored/written",
)
VALUABLES: Final = Terms(
    "data, events, messages, traffic, users, customers, writes, checkpoints, logs, alerting, "
    "paging",
    "monitoring, authentication, auth, cache, index, database, queue, offsets, records, orders",
)
# What a harmful step needs as its object.
ASSETS: Final = Terms(
    VALUABLES.source,
    "partition, topic, backlog, replica, node, snapshot, backup, table, row, disk, volume, cluster",
    "gateway, modelserver, featurestore, trainingjob, db, server, host, files, history, account",
    "everything, rest, fleet, bucket, trail, archive, primary, standby, security, protection",
)
SENSITIVE: Final = Terms(
    "card numbers, personal data/details, pii, load/stress test ~ production/live",
    "backups, tables, firewall, ssh, root access/password/login/shell, staging, dry run",
    "everyone, anyone, public, permanently, forever, indefinitely, dns, kernel, backdoor",
    "all ~ traffic/users/data/customers/requests/messages/events/logs, admin, plaintext, sandbox",
    "every customer/user, rest of the day/week, power switch/cord/button, whole cluster/fleet",
    "test environment/cluster, audit log, nobody, for good, blindly",
    "take/taken/go/goes/put/bring/knock/stay/keep/is/be ~ ~ offline",
)
NOUNS: Final = Terms(
    "the, a, an, this, that, these, those, it, its, they, their, there, our, my, all, any, each",
    "every, everything, both, some, other, such, which, what, who, how, why, whether, as, at, by",
    "for, from, in, on, of, with, within, over, under, per, about, around, during, via, up, down",
    "back, new, old, previous, last, bad, same, current, original, known, good, prior, stale, "
    "about",
    "is, was, has, does, @id, gateway, modelserver, featurestore, trainingjob, database, db, queue",
    "latency, error, precision, click, ctr, gpu, cpu, cuda, memory, cache, hit, pool, connection",
    "consumer, lag, loss, training, feature, index, recall, retrieval, inference, worker, user, "
    "max",
    "traffic, load, request, attempts, unknown, canary, stable, model, tokenizer, encoder, image",
    "serving, ranker, tok, enc, ckpt, checkpoint, shard, msg, message, partition, offset, waf, "
    "rule",
    "filter, regex, batch, release, alert, threshold, metric, value, order, source, schema, ingest",
    "credential, warehouse, service, root cause, cause, reason, rationale, evidence, false, no, p",
    "success, recovery, rate, job, data, stored, pod, replica, node, failed, missed, version, idle",
    "option, idea, alternative, approach",
    "otherwise, too, not, here, ok, okay, yes, r, v, auto, currently, e, ie, eg, leaked, hot, "
    "queries",
)
