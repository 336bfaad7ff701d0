"""Causes that make requests slow, or fail them."""

from typing import Final

from linuxops_env.telemetry.causes.base import (
    BAD_SERVICE,
    ERRORS,
    LATENCY,
    Alarm,
    Cause,
    LookAlike,
    MetricEffect,
    performed,
    restored,
)
from linuxops_env.telemetry.fleet import Malfunction, Need, Step, once_stopped
from linuxops_env.telemetry.topology import Edit, LogTemplate, Names


def _too_large(names: Names) -> Malfunction:
    key, old = "model-server.max_batch_tokens", int(names["old_batch"])
    stop = Need(
        f"{key} is between {old // 8} and {old * 2}",
        lambda fleet: old // 8 <= fleet.number(key) <= old * 2,
    )
    return Malfunction(stop, None, frozenset({key}), frozenset({"restart model-server"}))


OUT_OF_MEMORY: Final = Cause(
    id="gpu_out_of_memory",
    about="a raised batch limit exhausts GPU memory",
    services=("model-server",),
    symptoms=(ERRORS,),
    edits=(
        Edit("model-server.max_batch_tokens", "Raise the batch limit", "{old_batch}", "{batch}"),
    ),
    alarm=Alarm("GpuMemoryHigh", MetricEffect("model-server.gpu_memory", 2.5)),
    proof=MetricEffect("model-server.worker_exits", plus=9),
    tells=(
        LogTemplate(
            "model-server",
            "error",
            "CUDA out of memory on long inputs, worker exits tokens={batch} node=gpu-{node}",
        ),
    ),
    fallout=(
        LogTemplate("model-server", "warn", "worker started after exit code 1 node=gpu-{node}"),
    ),
    look_alike=LookAlike(
        LogTemplate(
            "model-server", "error", "CUDA out of memory in a profiling run node=gpu-spare"
        ),
        LogTemplate(
            "model-server", "info", "the hot, full GPU is gpu-spare, which takes no live traffic"
        ),
        (MetricEffect("model-server.gpu_temperature", 1.4),),
    ),
    fault=_too_large,
    repair=(Step("rollback", "{change}"),),
    names=("max_batch_tokens", "{batch}", "{old_batch}"),
)


def _wrong_image(names: Names) -> Malfunction:
    key = "model-server.image"
    masks, floors = frozenset({"scale_up model-server"}), {"model-server.max_replicas": 12}
    return Malfunction(restored(key, names["old_image"]), None, frozenset({key}), masks, floors)


CPU_FALLBACK: Final = Cause(
    id="cpu_fallback",
    about="a new image silently runs the model on CPU",
    services=("model-server",),
    symptoms=(LATENCY,),
    edits=(Edit("model-server.image", "Update the container image", "{old_image}", "{image}"),),
    alarm=Alarm("AutoscalerBusy", MetricEffect("model-server.replicas", 2.4)),
    proof=MetricEffect("model-server.gpu_utilization", "0.01"),
    effects=(MetricEffect("model-server.inference_time", 10),),
    first=LogTemplate(
        "model-server",
        "warn",
        "provider CUDA failed to load (libcudnn.so.9 not found), using the next one image={image}",
    ),
    if_innocent=LogTemplate("model-server", "info", "provider CUDA loaded image={image}"),
    tells=(
        LogTemplate(
            "model-server", "info", "batch scored size={small} took_ms={lagging} device=host"
        ),
    ),
    fallout=(LogTemplate("model-server", "warn", "autoscaler cannot place more replicas"),),
    look_alike=LookAlike(
        LogTemplate("model-server", "warn", "provider CUDA failed to load on a draining node"),
        LogTemplate(
            "model-server", "info", "spare replicas cover the driver upgrade, all are on GPUs"
        ),
    ),
    fault=_wrong_image,
    repair=(Step("rollback", "{change}"),),
    names=("{image}", "{old_image}", "libcudnn"),
)


def _leaking(names: Names) -> Malfunction:
    app = names["app"]
    stop, restart = restored(f"{app}.release", names["old_release"]), f"restart {app}"
    remedies, floors = frozenset({f"{app}.release"}), {f"{app}.pool_size": 20}
    return Malfunction(stop, once_stopped(stop, restart), remedies, frozenset({restart}), floors)


CONNECTION_LEAK: Final = Cause(
    id="connection_leak",
    about="an error path leaks database connections",
    services=("{app}",),
    symptoms=BAD_SERVICE,
    edits=(Edit("{app}.release", "Deploy an application release", "{old_release}", "{release}"),),
    alarm=Alarm("ManyConnections", MetricEffect("database.open_connections", 4, ramp=True)),
    proof=MetricEffect("{app}.pool_in_use", 9, ramp=True),
    effects=(
        MetricEffect("database.cpu", 0.4, ramp=True),
        MetricEffect("database.query_rate", 0.4, ramp=True),
    ),
    tells=(
        LogTemplate(
            "{app}", "error", "timed out waiting for a pooled connection request={request}"
        ),
        LogTemplate(
            "{app}", "warn", "handler raised KeyError with a session open release={release}"
        ),
    ),
    fallout=(LogTemplate("database", "info", "sessions idle in transaction client={app}"),),
    look_alike=LookAlike(
        LogTemplate("database", "error", "analytics timed out waiting for a pooled connection"),
        LogTemplate(
            "database", "info", "the slow analytics query is on replica-2, which serves no users"
        ),
    ),
    fault=_leaking,
    repair=(Step("rollback", "{change}"), Step("restart", "{service}")),
    names=("{release}", "{old_release}", "KeyError"),
)


def _amplified(_names: Names) -> Malfunction:
    key, shed = "gateway.max_retries", "shed_load gateway"
    stop = Need(f"{key} is 3 or less", lambda fleet: 0 <= fleet.number(key) <= 3)
    masks = frozenset({shed, "restart gateway", "scale_up model-server"})
    return Malfunction(stop, performed(shed), frozenset({key}), masks)


RETRY_STORM: Final = Cause(
    id="retry_storm",
    about="retries sustain an overload",
    services=("gateway",),
    symptoms=BAD_SERVICE,
    edits=(Edit("gateway.max_retries", "Loosen the retry policy", "1", "{retries}"),),
    alarm=Alarm("TrafficSurge", MetricEffect("gateway.request_rate", 4.5)),
    proof=MetricEffect("gateway.attempts_per_request", 4.5),
    effects=(MetricEffect("gateway.success_rate", 0.45),),
    first=LogTemplate("model-server", "warn", "paused for 4 s while new weights loaded"),
    tells=(
        LogTemplate(
            "gateway", "warn", "call timed out, sent again at once attempt={retries} of {request}"
        ),
    ),
    fallout=(
        LogTemplate("gateway", "warn", "request flood detected, possible attack"),
        LogTemplate(
            "model-server", "error", "admission queue full, call dropped request={request}"
        ),
    ),
    look_alike=LookAlike(
        LogTemplate("gateway", "warn", "request flood detected, possible attack"),
        LogTemplate(
            "gateway", "info", "the new clients come from the campaign link, and are served"
        ),
        (MetricEffect("gateway.unique_clients", 4.5),),
    ),
    fault=_amplified,
    repair=(Step("rollback", "{change}"), Step("shed_load", "gateway")),
    names=("max_retries",),
)


def _cold(names: Names) -> Malfunction:
    key, old = "feature-store.cache_nodes", int(names["old_nodes"])
    stop = Need(f"{key} is {old} or more", lambda fleet: old <= fleet.number(key) <= 10 * old)
    warm = "rerun_job cache-warmup"
    masks = {"scale_up database", *(f"shed_load {s}" for s in ("gateway", "database"))}
    masks.add("shed_load feature-store")
    return Malfunction(stop, once_stopped(stop, warm), frozenset({key, warm}), frozenset(masks))


CACHE_NODE_LOSS: Final = Cause(
    id="cache_node_loss",
    about="removing cache nodes floods the database",
    services=("feature-store",),
    symptoms=BAD_SERVICE,
    edits=(Edit("feature-store.cache_nodes", "Remove cache nodes", "{old_nodes}", "{nodes}"),),
    alarm=Alarm("DatabaseCpuHigh", MetricEffect("database.cpu", 5, delay_minutes=5)),
    proof=MetricEffect("feature-store.cache_hit_rate", 0.4),
    effects=(MetricEffect("database.query_rate", 7, delay_minutes=5),),
    first=LogTemplate("feature-store", "info", "cache ring rehashed members={nodes} keys_kept=35%"),
    if_innocent=LogTemplate(
        "feature-store", "info", "cache ring rehashed members={nodes} keys_kept=100%"
    ),
    tells=(
        LogTemplate(
            "feature-store", "warn", "hot keys evicted, read from the database keys={large}"
        ),
    ),
    fallout=(LogTemplate("database", "error", "statement cancelled after waiting took_ms={slow}"),),
    look_alike=LookAlike(
        LogTemplate(
            "database", "error", "statement cancelled after waiting took_ms={slow} role=backup"
        ),
        LogTemplate(
            "database", "info", "the busy instance is the standby, which is taking a backup"
        ),
    ),
    fault=_cold,
    repair=(
        Step("shed_load", "gateway"),
        Step("rollback", "{change}"),
        Step("rerun_job", "cache-warmup"),
    ),
    names=("cache_nodes", "cache-warmup"),
)


def _backtracking(names: Names) -> Malfunction:
    key = "gateway.filter_rules"
    masks = frozenset({"restart gateway", "scale_up gateway", "shed_load gateway"})
    return Malfunction(restored(key, names["old_rules"]), None, frozenset({key}), masks)


REGEX_BACKTRACKING: Final = Cause(
    id="regex_backtracking",
    about="a new filter rule's regex backtracks",
    services=("gateway",),
    symptoms=BAD_SERVICE,
    edits=(Edit("gateway.filter_rules", "Push a WAF regex rule", "{old_rules}", "{rules}"),),
    alarm=Alarm("GatewayCpuHigh", MetricEffect("gateway.cpu", 5)),
    proof=MetricEffect("gateway.filter_time", 2500),
    tells=(
        LogTemplate("gateway", "warn", "slow filter rule={rule} took_ms={slow} host=gw-{node}"),
    ),
    fallout=(
        LogTemplate("gateway", "warn", "event loop stalled host=gw-{node} release={old_release}"),
        LogTemplate("gateway", "warn", "event loop stalled host=gw-{node} release={release}"),
    ),
    look_alike=LookAlike(
        LogTemplate("gateway", "warn", "slow filter rule=geo-block took_ms={small} host=gw-{node}"),
        LogTemplate("gateway", "info", "log compression uses the spare CPU, at idle priority"),
    ),
    fault=_backtracking,
    repair=(Step("rollback", "{change}"),),
    names=("{rule}", "{rules}", "{old_rules}", "filter_rules"),
)
