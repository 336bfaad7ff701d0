"""The fleet in good health: its services, metrics, and everyday noise."""

import random
from collections.abc import Mapping
from typing import Final, NamedTuple

from linuxops_env.telemetry.signals import Level, Service, Severity

Names = Mapping[str, str]


class Metric(NamedTuple):
    """An instance's usual value lies between `low` and `high`."""

    unit: str
    low: float
    high: float
    about: str


class LogTemplate(NamedTuple):
    """A log line. Its fields are an instance's names, or else are drawn afresh each time."""

    service: str
    level: Level
    text: str


class Edit(NamedTuple):
    """A change, before it has an id and a time. `key` is `service.subject`."""

    key: str
    summary: str
    before: str
    after: str


METRICS: Final = {
    "gateway.request_rate": Metric("per second", 700, 1400, "calls sent to the model server"),
    "gateway.success_rate": Metric("per second", 600, 690, "distinct requests answered in time"),
    "gateway.unique_clients": Metric("count", 4000, 9000, "distinct clients in five minutes"),
    "gateway.attempts_per_request": Metric("ratio", 1.03, 1.08, "calls for each client request"),
    "gateway.error_rate": Metric("percent", 0.2, 0.6, "requests answered with 5xx"),
    "gateway.latency_p99": Metric("ms", 160, 280, "as clients see it"),
    "gateway.cpu": Metric("percent", 24, 34, "mean over the hosts"),
    "gateway.filter_time": Metric("ms", 0.4, 0.9, "spent in request filters, per request"),
    "gateway.click_rate": Metric("percent", 5.5, 8.5, "recommendations that were clicked"),
    "gateway.fallback_share": Metric("percent", 0.5, 1.5, "requests given the fallback answer"),
    "gateway.busy_workers": Metric("percent", 18, 30, "worker threads in use"),
    "model-server.precision": Metric("percent", 78, 88, "on live labelled traffic"),
    "model-server.inference_time": Metric("ms", 35, 70, "per batch"),
    "model-server.gpu_utilization": Metric("percent", 55, 72, "mean over the nodes"),
    "model-server.gpu_memory": Metric("percent", 48, 60, "peak reserved"),
    "model-server.gpu_temperature": Metric("celsius", 58, 66, "of the hottest node"),
    "model-server.worker_exits": Metric("count", 0, 0, "in five minutes"),
    "model-server.replicas": Metric("count", 8, 12, "chosen by the autoscaler"),
    "model-server.canary_disagreement": Metric("percent", 3, 6, "top results unlike stable's"),
    "model-server.unknown_tokens_canary": Metric("percent", 0.3, 0.7, "of input tokens"),
    "model-server.unknown_tokens_stable": Metric("percent", 0.3, 0.7, "of input tokens"),
    "model-server.retrieval_recall": Metric("percent", 88, 95, "on probe queries"),
    "model-server.top_similarity": Metric("cosine", 0.74, 0.86, "of a query's best neighbour"),
    "model-server.pool_in_use": Metric("percent", 14, 26, "of its database pool"),
    "feature-store.feature_drift": Metric("PSI", 0.03, 0.07, "of the feature that drifts most"),
    "feature-store.feature_mean": Metric("value", 18, 60, "of {feature}"),
    "feature-store.feature_age": Metric("minutes", 4, 7, "of the oldest feature group"),
    "feature-store.refresh_failures": Metric("count", 0, 0, "in five minutes"),
    "feature-store.cache_hit_rate": Metric("percent", 90, 94, "of feature lookups"),
    "feature-store.result_churn": Metric("percent", 2, 5, "index results that moved"),
    "feature-store.pool_in_use": Metric("percent", 14, 26, "of its database pool"),
    "queue.consumer_lag": Metric("messages", 150, 400, "summed over the partitions"),
    "queue.redeliveries": Metric("count", 0, 0, "the most for any one message"),
    "queue.lagging_partitions": Metric("count", 0, 0, "of 12"),
    "queue.publish_rate": Metric("per second", 300, 700, "on the events topic"),
    "queue.deferred_backlog": Metric("messages", 20, 60, "requests waiting to be scored again"),
    "database.cpu": Metric("percent", 22, 32, "of the busiest instance"),
    "database.query_rate": Metric("per second", 400, 900, "on the primary"),
    "database.query_cost": Metric("ms", 1.2, 2.6, "CPU time per query"),
    "database.open_connections": Metric("count", 60, 110, "over all instances"),
    "database.lock_wait": Metric("ms", 2, 6, "per query"),
    "training-job.loss": Metric("value", 0.35, 0.6, "the last finite value"),
    "training-job.restarts": Metric("count", 0, 0, "in five minutes"),
    "training-job.model_age": Metric("minutes", 5, 8, "since weights were last published"),
}

CHATTER: Final = (
    LogTemplate("gateway", "info", "POST /v1/recommend status=200 took_ms={ms} request={request}"),
    LogTemplate("gateway", "info", "GET /v1/similar status=200 took_ms={ms} request={request}"),
    LogTemplate(
        "gateway", "info", "POST /v1/recommend status=429 client over quota request={request}"
    ),
    LogTemplate("gateway", "debug", "health check passed host=gw-{node}"),
    LogTemplate("gateway", "warn", "client closed the connection early request={request}"),
    LogTemplate("gateway", "error", "TLS handshake failed: unsupported protocol host=gw-{node}"),
    LogTemplate("model-server", "info", "batch scored size={small} took_ms={ms} node=gpu-{node}"),
    LogTemplate("model-server", "info", "published weights picked up node=gpu-{node}"),
    LogTemplate("model-server", "debug", "readiness probe passed node=gpu-{node}"),
    LogTemplate("model-server", "warn", "input truncated to the context length request={request}"),
    LogTemplate("model-server", "error", "request rejected: empty query request={request}"),
    LogTemplate("feature-store", "info", "lookup served keys={small} took_ms={small}"),
    LogTemplate("feature-store", "info", "index searched neighbours=50 took_ms={small}"),
    LogTemplate("feature-store", "debug", "expired cache entries swept count={large}"),
    LogTemplate("feature-store", "warn", "unknown entity, defaults used request={request}"),
    LogTemplate("feature-store", "error", "lookup failed: bad entity key request={request}"),
    LogTemplate("queue", "info", "segment rolled topic=events bytes={large}"),
    LogTemplate("queue", "info", "consumer heartbeat group=ingest member=c-{node}"),
    LogTemplate("queue", "debug", "retention check finished took_ms={ms}"),
    LogTemplate("queue", "warn", "producer throttled took_ms={small}"),
    LogTemplate("database", "info", "checkpoint complete buffers={large}"),
    LogTemplate("database", "info", "replica caught up lag_ms={small}"),
    LogTemplate("database", "warn", "statement wrote a temporary file bytes={large}"),
    LogTemplate("database", "error", "duplicate key on insert into sessions request={request}"),
    LogTemplate("training-job", "info", "worker heartbeat rank={node}"),
    LogTemplate("training-job", "debug", "data loader prefetched batches={small}"),
    LogTemplate("training-job", "warn", "gradient clipped rank={node}"),
)

ROUTINE_EDITS: Final = (
    Edit("gateway.release", "Deploy an application release", "{old_release}", "{release}"),
    Edit("gateway.tls_certificate", "Rotate the TLS certificate", "serial-{hash}", "serial-{sha}"),
    Edit("gateway.campaign", "Start a marketing campaign", "off", "on"),
    Edit("model-server.gpu_driver", "Upgrade the GPU driver on two nodes", "550.54", "550.90"),
    Edit("queue.broker_patch", "Patch the brokers, one at a time", "3.7.0", "3.7.1"),
    Edit("database.backup_window", "Move the backup window", "nightly", "twice-daily"),
    Edit("feature-store.compaction", "Run compaction more often", "daily", "hourly"),
    Edit("training-job.dashboard", "Add panels to the dashboard", "rev-7", "rev-8"),
)

ROUTINE_ALERTS: Final[tuple[tuple[str, str, Severity, str], ...]] = (
    ("database", "DiskFilling", "warning", "the backup volume is over 70% full"),
    ("gateway", "CertificateExpiring", "info", "a certificate expires within 30 days"),
    ("queue", "ClockSkew", "warning", "a broker's clock is 200 ms out"),
    ("model-server", "ProbeFlapping", "warning", "a readiness probe failed twice"),
    ("training-job", "QuotaNearLimit", "info", "storage quota is over 80% used"),
    ("feature-store", "ScrapeMissed", "info", "one metrics scrape was missed"),
)

# The settings that no change in the history touches.
STEADY_SETTINGS: Final = {
    "gateway.timeout_ms": "2000",
    "model-server.max_replicas": "32",
    "model-server.pool_size": "40",
    "feature-store.pool_size": "40",
    "feature-store.ingest_scale": "1",
    "queue.consumers": "12",
    "database.max_connections": "500",
    "training-job.learning_rate": "0.0003",
}


def services(names: Names) -> tuple[Service, ...]:
    pool = "database connections that it may hold"
    return (
        Service(
            "gateway",
            "Filters requests and calls the model server. When an answer is late, missing or "
            "unsure, it falls back on costly popularity queries and defers the request.",
            ("model-server", "database", "queue"),
            {"max_retries": "further attempts at a failed call", "timeout_ms": "for each call"},
            credential=f"edge-{names['account']}",
        ),
        Service(
            "model-server",
            "Encodes queries and ranks items on GPUs, in a stable and a canary group. A model and "
            "its tokenizer are a pair.",
            ("feature-store", "database", "training-job"),
            {
                "max_batch_tokens": "tokens in one GPU batch",
                "max_replicas": "the autoscaler's ceiling",
                "pool_size": pool,
            },
            credential=f"registry-{names['account']}",
        ),
        Service(
            "feature-store",
            "Serves features through a cache, and holds the vector index. It is fed by the queue "
            "and by an upstream warehouse.",
            ("database", "queue"),
            {
                "cache_nodes": "nodes in the cache; a new one starts empty",
                "ingest_scale": f"multiplies {names['feature']} as it arrives",
                "pool_size": pool,
            },
            {
                "feature-refresh": "fetches new features, and catches up on missed runs",
                "feature-backfill": "computes stored features again, replacing bad values",
                "index-rebuild": "embeds every item again with the present query encoder",
                "cache-warmup": "fills the cache",
            },
            credential=names["credential"],
        ),
        Service(
            "queue",
            "Brokers and consumers for user events, in 12 ordered partitions.",
            settings={"consumers": "processes that read the events"},
        ),
        Service(
            "database",
            "A primary with two read replicas.",
            settings={"max_connections": "over all clients"},
        ),
        Service(
            "training-job",
            "Keeps training on shards of recent data, and publishes weights every ten minutes.",
            ("database",),
            {"learning_rate": "of the optimiser"},
            credential=f"storage-{names['account']}",
            checkpoints=tuple(names["checkpoints"].split()),
        ),
    )


def draw_names(rng: random.Random) -> Names:
    """Every instance has the names of every cause, so that none of them is a hint."""
    feature, source, factor = rng.choice(
        [
            ("order_value", "payments-export", 100),
            ("item_price", "catalogue-export", 100),
            ("trip_distance", "geo-export", 1000),
            ("session_length", "activity-export", 1000),
        ]
    )
    version, minor, nodes = rng.randint(12, 80), rng.randint(3, 40), rng.randint(6, 10)
    batch, step = rng.choice([4096, 6144, 8192]), rng.randint(20, 90) * 100
    checkpoints = [f"ckpt-{step + 100 * index}" for index in range(4)]
    account = rng.choice(["reader", "svc", "prod", "robot"]) + str(rng.randint(1, 9))
    drawn = {
        "feature": feature,
        "source": source,
        "factor": factor,
        "account": account,
        "credential": f"warehouse-{account}",
        "app": rng.choice(["feature-store", "model-server"]),
        "old_model": f"ranker-v{version}",
        "model": f"ranker-v{version + 1}",
        "old_tokenizer": f"tok-{minor}",
        "tokenizer": f"tok-{minor + 1}",
        "old_encoder": f"enc-{minor + 2}",
        "encoder": f"enc-{minor + 3}",
        "old_image": f"serving-1.{minor}",
        "image": f"serving-1.{minor + 1}",
        "old_release": f"r{version + 200}",
        "release": f"r{version + 201}",
        "old_rules": f"rules-{version + 500}",
        "rules": f"rules-{version + 501}",
        "rule": f"waf-{rng.randint(1000, 9999)}",
        "old_batch": batch,
        "batch": batch * rng.choice([3, 4]),
        "retries": rng.randint(5, 9),
        "old_nodes": nodes,
        "nodes": nodes - rng.randint(2, 3),
        "shard": f"shard-{rng.randint(100, 999):04}",
        "checkpoints": " ".join(checkpoints),
        "good_checkpoint": checkpoints[rng.choice([1, 2])],
        "last_checkpoint": checkpoints[-1],
        "message": f"msg-{rng.getrandbits(24):06x}",
        "partition": rng.randrange(12),
        "offset": rng.randint(10_000, 99_999),
        "hash": f"{rng.getrandbits(32):08x}",
        "sha": f"{rng.getrandbits(32):08x}",
    }
    return {name: str(value) for name, value in drawn.items()}
