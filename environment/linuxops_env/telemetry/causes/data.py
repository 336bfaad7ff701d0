"""Causes that spoil the answers while every request succeeds."""

from typing import Final

from linuxops_env.telemetry.causes.base import (
    BAD_ANSWERS,
    Alarm,
    Cause,
    LookAlike,
    MetricEffect,
    performed,
)
from linuxops_env.telemetry.fleet import Fleet, Malfunction, Need, Step, once_stopped
from linuxops_env.telemetry.topology import Edit, LogTemplate, Names


def _wrong_units(names: Names) -> Malfunction:
    schema, scale = "feature-store.source_schema", "feature-store.ingest_scale"

    def in_old_units(fleet: Fleet) -> bool:
        upstream = int(names["factor"]) if fleet.values[schema] == "v4" else 1
        return 0.9 <= upstream * fleet.number(scale) <= 1.1

    stop = Need(f"{names['feature']} is stored in its old units", in_old_units)
    backfill = "rerun_job feature-backfill"
    remedies = {schema, scale, backfill, "rerun_job feature-refresh"}
    return Malfunction(stop, once_stopped(stop, backfill), frozenset(remedies))


UNIT_CHANGE: Final = Cause(
    id="feature_unit_change",
    about="an upstream feature changed its units",
    services=("feature-store",),
    symptoms=BAD_ANSWERS,
    edits=(Edit("feature-store.source_schema", "Take the new {source} upstream feed", "v3", "v4"),),
    alarm=Alarm("FeatureDrift", MetricEffect("feature-store.feature_drift", 14)),
    proof=MetricEffect("feature-store.feature_mean", "factor"),
    tells=(
        LogTemplate(
            "feature-store",
            "warn",
            "schema check passed, but 99% of rows are outside the training range feature={feature}",
        ),
    ),
    fallout=(
        LogTemplate("model-server", "info", "stable and canary scores moved by the same amount"),
    ),
    look_alike=LookAlike(
        LogTemplate(
            "feature-store",
            "warn",
            "schema check passed, but 2% of rows are outside the training range feature={feature}",
        ),
        LogTemplate(
            "feature-store", "info", "drift is confined to locale, which no live model reads"
        ),
    ),
    fault=_wrong_units,
    repair=(Step("rollback", "{change}"), Step("rerun_job", "feature-backfill")),
    names=("{feature}", "{source}", "ingest_scale", "feature-backfill"),
)


def _locked_out(names: Names) -> Malfunction:
    renew, refresh = f"renew_credential {names['credential']}", "rerun_job feature-refresh"
    stop = performed(renew)
    remedies = {renew, refresh, "rerun_job feature-backfill"}
    return Malfunction(stop, once_stopped(stop, refresh), frozenset(remedies))


EXPIRED_CREDENTIAL: Final = Cause(
    id="expired_credential",
    about="the feature refresh stopped on an expired credential",
    services=("feature-store",),
    symptoms=BAD_ANSWERS,
    alarm=Alarm("FeaturesStale", MetricEffect("feature-store.feature_age", plus=60, ramp=True)),
    proof=MetricEffect("feature-store.refresh_failures", plus=5),
    effects=(MetricEffect("feature-store.feature_drift", 8, ramp=True, delay_minutes=5),),
    tells=(
        LogTemplate(
            "feature-store",
            "error",
            "feature-refresh: warehouse answered 401 invalid_grant credential={credential}",
        ),
    ),
    fallout=(LogTemplate("feature-store", "warn", "serving features from the last good snapshot"),),
    first=LogTemplate(
        "feature-store", "info", "session ended, not_after reached credential={credential}"
    ),
    look_alike=LookAlike(
        LogTemplate(
            "feature-store",
            "error",
            "feature-refresh: warehouse answered 401 clock_skew credential={credential}",
        ),
        LogTemplate(
            "feature-store",
            "info",
            "feature-refresh succeeded on its next attempt, skipping the retired group legacy_geo",
        ),
    ),
    fault=_locked_out,
    repair=(
        Step("renew_credential", "{credential}"),
        Step("rerun_job", "feature-refresh"),
    ),
    names=("{credential}", "feature-refresh"),
)


def _unpaired(names: Names) -> Malfunction:
    pair = {
        "model-server.canary_model": names["old_model"],
        "model-server.canary_tokenizer": names["old_tokenizer"],
    }
    stop = Need(
        "the model and its tokenizer are both rolled back",
        lambda fleet: all(fleet.values[key] == old for key, old in pair.items()),
    )
    return Malfunction(stop, None, frozenset(pair))


_LOADED: Final = "canary loaded model={model} trained_vocab={hash} tokenizer={tokenizer} vocab="
TOKENIZER_MISMATCH: Final = Cause(
    id="tokenizer_mismatch",
    about="the tokenizer's and the model's versions disagree",
    services=("model-server",),
    symptoms=BAD_ANSWERS,
    edits=(
        Edit("model-server.canary_model", "Roll out a new model", "{old_model}", "{model}"),
        Edit("model-server.canary_tokenizer", "Ship a tokenizer", "{old_tokenizer}", "{tokenizer}"),
    ),
    alarm=Alarm("CanaryDiverges", MetricEffect("model-server.canary_disagreement", 9)),
    proof=MetricEffect("model-server.unknown_tokens_canary", plus=31),
    tells=(
        LogTemplate("model-server", "warn", "many unknown tokens group=canary request={request}"),
    ),
    first=LogTemplate("model-server", "info", _LOADED + "{sha}"),
    if_innocent=LogTemplate("model-server", "info", _LOADED + "{hash}"),
    look_alike=LookAlike(
        LogTemplate(
            "model-server", "warn", "many unknown tokens group=canary client=emoji-load-test"
        ),
        LogTemplate(
            "model-server", "info", "canary ranks differently, with the precision of stable"
        ),
    ),
    fault=_unpaired,
    repair=(Step("rollback", "{change}"), Step("rollback", "{second_change}")),
    names=("{model}", "{tokenizer}", "{old_model}", "{old_tokenizer}"),
)


def _other_space(names: Names) -> Malfunction:
    encoder, rebuild = "model-server.query_encoder", "rerun_job index-rebuild"

    def matched(fleet: Fleet) -> bool:
        built = fleet.done[rebuild].values[encoder] if rebuild in fleet.done else None
        return fleet.values[encoder] == (built or names["old_encoder"])

    stop = Need("the index and the queries use one encoder", matched)
    return Malfunction(stop, None, frozenset({encoder, rebuild}))


_OPENED: Final = "index opened for queries from encoder={encoder} built_with="
INDEX_MISMATCH: Final = Cause(
    id="index_mismatch",
    about="the query encoder changed and the index was not rebuilt",
    services=("model-server", "feature-store"),
    symptoms=BAD_ANSWERS,
    edits=(
        Edit("model-server.query_encoder", "Upgrade the encoder", "{old_encoder}", "{encoder}"),
    ),
    alarm=Alarm("IndexChurn", MetricEffect("feature-store.result_churn", 15)),
    proof=MetricEffect("model-server.retrieval_recall", 0.3),
    effects=(MetricEffect("model-server.top_similarity", 0.35),),
    tells=(
        LogTemplate("model-server", "info", "no neighbour above the cut-off request={request}"),
    ),
    first=LogTemplate("feature-store", "info", _OPENED + "{old_encoder}"),
    if_innocent=LogTemplate("feature-store", "info", _OPENED + "{encoder}"),
    look_alike=LookAlike(
        LogTemplate(
            "feature-store", "warn", "index compaction is rewriting segments count={small}"
        ),
        LogTemplate(
            "feature-store", "info", "compaction only reorders ties, as on each of the last 7 days"
        ),
    ),
    fault=_other_space,
    repair=(Step("rerun_job", "index-rebuild"),),
    names=("{encoder}", "{old_encoder}", "index-rebuild", "query_encoder"),
)


def _bad_shard(names: Names) -> Malfunction:
    checkpoints, quarantine = names["checkpoints"].split(), f"quarantine {names['shard']}"
    good = checkpoints[: checkpoints.index(names["good_checkpoint"]) + 1]
    stop = performed(quarantine)

    def resumed(fleet: Fleet) -> bool:
        start = fleet.last("resume_training")
        return start in good and stop.holds(fleet.done[f"resume_training {start}"])

    return Malfunction(
        stop,
        Need(f"training then resumes from {good[-1]} or earlier", resumed),
        frozenset({quarantine, *(f"resume_training {name}" for name in good)}),
    )


CORRUPT_SHARD: Final = Cause(
    id="corrupt_shard",
    about="a corrupt training shard makes the loss NaN",
    services=("training-job",),
    symptoms=BAD_ANSWERS,
    alarm=Alarm("TrainingRestarts", MetricEffect("training-job.restarts", plus=3)),
    proof=MetricEffect("training-job.loss", 400),
    effects=(MetricEffect("training-job.model_age", plus=60, ramp=True),),
    tells=(
        LogTemplate(
            "training-job",
            "error",
            "loss is nan, aborting reading={shard} last_finite_checkpoint={good_checkpoint}",
        ),
    ),
    fallout=(
        LogTemplate("training-job", "error", "NCCL timeout: a peer has already exited rank={node}"),
        LogTemplate(
            "training-job", "info", "resuming from the latest checkpoint={last_checkpoint}"
        ),
    ),
    look_alike=LookAlike(
        LogTemplate("training-job", "error", "NCCL timeout: a peer is unreachable rank={node}"),
        LogTemplate(
            "training-job", "info", "spot workers replaced, loss finite, weights published on time"
        ),
    ),
    fault=_bad_shard,
    repair=(
        Step("quarantine", "{reading}"),
        Step("resume_training", "{last_finite_checkpoint}"),
    ),
    names=("{shard}", "{good_checkpoint}"),
)


def _blocked(names: Names) -> Malfunction:
    quarantine = f"quarantine {names['message']}"
    masks = frozenset({"reset_offsets queue"})
    return Malfunction(performed(quarantine), None, frozenset({quarantine}), masks)


POISON_MESSAGE: Final = Cause(
    id="poison_message",
    about="one bad message blocks a partition",
    services=("queue",),
    symptoms=BAD_ANSWERS,
    alarm=Alarm("ConsumerLag", MetricEffect("queue.consumer_lag", 300, ramp=True)),
    proof=MetricEffect("queue.redeliveries", plus=700, ramp=True),
    effects=(
        MetricEffect("queue.lagging_partitions", plus=1),
        MetricEffect("feature-store.feature_age", plus=55, ramp=True),
    ),
    tells=(
        LogTemplate(
            "queue",
            "error",
            "handler failed: cannot decode partition={partition} offset={offset} item={message}",
        ),
    ),
    fallout=(LogTemplate("feature-store", "warn", "no events received for some users"),),
    look_alike=LookAlike(
        LogTemplate(
            "queue", "error", "handler failed: not the leader partition={node} offset={large}"
        ),
        LogTemplate(
            "queue", "info", "broker election over, live offsets advance, only replay is behind"
        ),
    ),
    fault=_blocked,
    repair=(Step("quarantine", "{item}"),),
    names=("{message}", "{offset}", "partition {partition}"),
)
