"""How each cause is told: its mechanism, the things in it, and what would contradict it."""

import re
from typing import Final, NamedTuple

from linuxops_env.tasks.triage.prose.phrases import Terms
from linuxops_env.telemetry.incident import FALSE_ALARM


class Cue(NamedTuple):
    """A phrase from each of the terms, within `reach` words. With none, anywhere in the text."""

    terms: tuple[Terms, ...]
    reach: int | None


class Story(NamedTuple):
    cues: tuple[Cue, ...]
    """Each states the mechanism. A noun or a symptom alone is never one."""
    marks: Terms
    """Things that belong to this cause, and so are out of place in an account of another."""
    core: Terms
    """The marks, and the other things that the cause can be pinned on."""
    cast: Terms
    """What else a true account may mention, though it belongs to another cause too."""
    signs: Terms
    """How it shows itself."""
    effects: Terms
    """What it leads to, which may in turn be blamed for what users see."""
    contrary: Terms
    """Other mechanisms for the same things, and statements that they are sound."""
    topic: Terms
    """What a postmortem's lessons would be about."""


def _terms(phrases: str) -> Terms:
    """In a mechanism, to fail to do something is as good as not to do it."""
    return Terms(
        re.sub(r"\bnot\b", "not/fail/forgot/forget/forgotten/neglect/unable/skip", phrases)
    )


def _says(*terms: str, reach: int = 9) -> Cue:
    return Cue(tuple(map(_terms, terms)), reach)


def _tells(*terms: str) -> Cue:
    return Cue(tuple(map(_terms, terms)), None)


def _story(
    *cues: Cue,
    marks: str,
    core: str,
    cast: str,
    signs: str,
    effects: str,
    contrary: str,
    topic: str,
) -> Story:
    return Story(
        cues, *map(Terms, (marks, f"{marks}, {core}", cast, signs, effects, contrary, topic))
    )


# `@rise`, `@fall` and `@hundredfold` stand for figures that say so: "10 -> 7", "100x".
_RAISED: Final = (
    "raise, increase, @rise, bump, bigger, larger, higher, too big/large/high, oversized, loosen, "
    "triple, quadruple, went up, lifted, upped, enlarged, grew, jumped, relaxed"
)
_MISMATCH: Final = (
    "mismatch, incompatible, incompatibility, skew, disagree, inconsistent, misaligned, unpaired, "
    "out of sync/step/line, at odds, not ~ match/agree/correspond/belong/pair/align/compatible, "
    "not ~ same/sync/comparable, not ~ line up, not the one, not ~ go together, mispaired, desynced"
)
_BROKEN: Final = (
    "corrupt, bad, malformed, damaged, broken, invalid, garbled, mangled, garbage, poison, faulty, "
    "unreadable, defective, toxic, junk, bogus, rotten"
)
_UNITS: Final = (
    "cents/dollars/euros/pence/pennies/pounds/metres/meters/kilometres/kilometers/km/miles/feet/"
    "milliseconds/microseconds/millis/ms/seconds/minutes/grams/kilograms/kg"
)
_FEATURE: Final = "feature, value, input, column, field, amount, price, distance, length, numbers"
_SOURCE: Final = "upstream, schema, feed, export, source, producer, v 4, @id"
_CREDENTIAL: Final = (
    "credential, creds, password, secret, token, api/access/its/the key, service account, login, "
    "auth, authentication, oauth, lease, grant, warehouse reader/svc/prod/robot/session/key"
)
_GPU: Final = "gpu/gpus/cuda/vram/card/accelerator/device/hbm"
_CUDA: Final = "gpu/gpus/cuda/cudnn/libcudnn/accelerator"
_BATCH: Final = "batch, token budget/cap/limit"
_CONNECTION: Final = "connection, conn, conns, session, handles, pool, cursor"
_RETRY: Final = "retry, resend, resent, reattempt, reissue, resubmit, try/sent/send ~ again"
_OVERLOAD: Final = "overload, saturate, load, swamp, flood, overwhelm, drown, traffic, request rate"
_CACHE: Final = "cache/redis/memcached/memcache"
_NODES: Final = "node/server/host/member/ring/cluster/tier/capacity/instance/machine/shard/fleet"
_MESSAGE: Final = "message, event, record, payload, msg, item"
_TOKENIZER: Final = "tokenizer, vocabulary, vocab, tok"
_INDEX: Final = (
    "index, indices, ann, faiss, vector store/database/db, corpus, "
    "stored/item/document/indexed/catalogue/catalog vectors/embeddings"
)
_ENCODER: Final = "encoder, enc, embedding model/version, query embedding/vectors/model/tower"
_RULE: Final = "regex, regexp, regexes, regular expression, waf, filter, pattern, rule, ruleset"
_ALERT: Final = "alert, alarm, page, pager, monitor, threshold"
_REAL: Final = "real/actual/genuine/underlying/true"
_SYMPTOM: Final = "errors/latency/rate/precision/clicks/ctr/responses/requests/predictions"

STORIES: Final = {
    "feature_unit_change": _story(
        _says(
            "unit, denomination",
            "change, switch, different, mismatch, wrong, new, conversion, convert, shift, swap, "
            "alter, another, other, mix, flip, incorrect, error, bug, inconsistent, smaller, "
            "differ",
        ),
        _says(f"{_UNITS} to/not/vs/versus/became {_UNITS}, {_UNITS} instead/rather ~ {_UNITS}"),
        _says(
            f"in/as/sends/emits/reports {_UNITS}",
            f"not/instead/rather/from/be/expects/was/were ~ {_UNITS}",
        ),
        _says(
            "cents, pence, metres, meters, milliseconds",
            "dollars, euros, pounds, km, kilometres, kilometers, seconds",
            reach=14,
        ),
        _says("minor ~ units", _FEATURE),
        _tells("cents, pence, pennies", "dollars, euros, pounds"),
        _tells("metres, meters", "km, kilometres, kilometers, miles"),
        _tells("milliseconds, ms, millis", "in/as/to/from/expects seconds", "session length"),
        _says("cents, pence, pennies", _FEATURE),
        _says(f"now ~ in/as/sends/emits/reports {_UNITS}", _FEATURE),
        _says(
            f"{_FEATURE}, feed, export, upstream",
            "rescaled, misscaled, wrong/different/new/another scale/magnitude, "
            "measured differently, scale/scaling ~ changed/jumped/shifted/error/mismatch, "
            "changed ~ scale, scaled up/by",
            reach=14,
        ),
        _tells(_FEATURE, "@hundredfold, hundredfold, thousandfold, orders of magnitude", _SOURCE),
        marks="unit change, units, source schema, schema change, upstream feed, featuredrift, "
        "ingest scale, cents, dollars, order value, item price, trip distance, session length",
        core="unit, schema, feed, export, upstream, scale, rescale, v 4, feature mean, conversion",
        cast="drift, stable ~ canary, canary ~ stable, training, backfill, payments, catalogue, "
        "geo, currency, minor, major, magnitude, denominate, numeric, unconverted, unscaled, "
        "outlier, monetary, feature refresh, ranker, inflate",
        signs="drift, range, mean, feature, value, input",
        effects="inflated, outliers, numbers, distribution, garbage, wrong scores",
        contrary="null, nulls, renamed, missing column/field/values, dropped ~ column/field, "
        "column/field ~ dropped/missing/removed, same units, units ~ same, inflation, "
        "swapped columns, duplicate rows, string, stale, exchange rate, "
        "really/genuinely ~ spend/rose/grew/higher",
        topic="unit, range, distribution, schema, upstream, scale, data contract",
    ),
    "expired_credential": _story(
        _says(
            _CREDENTIAL,
            "expired, expiry, lapsed, not ~ valid/renewed/rotated, out of date, outdated, "
            "aged out, end of ~ life/lifetime/validity, past ~ validity/lifetime/date, "
            "not after, timed out, ran/run out, lifetime/validity/ttl ~ ended/elapsed/over",
            reach=12,
        ),
        _tells(_CREDENTIAL, "it/which ~ expired/lapsed, not after reached/passed", "401, refresh"),
        marks="credential, creds, password, 401, invalid grant, featuresstale, expired ~ token",
        core=f"{_CREDENTIAL}, expiry, not after, refresh, renewal, rotation",
        cast="drift, featuredrift, session, snapshot, authenticate, unauthorized, unauthorised, "
        "ttl, validity, lifetime, renew, rotate, sign, deny, retry, reauthenticate, authorization",
        signs="401, stale, feature age, refresh, snapshot",
        effects="old/outdated ~ features/data, freshness, locked out, warehouse",
        contrary="revoked, deleted, leaked, stolen, typo, mistyped, "
        "wrong password/secret/credential, still valid, credential/token/secret is valid, "
        "warehouse ~ down/offline/outage/unreachable, "
        "edge/registry/storage reader/svc/prod/robot, rate limit, throttle, refresh ~ succeeds, "
        "database/db/user password/credential/session/login",
        topic="credential, expiry, expire, rotation, renewal, secret, freshness, stale, refresh",
    ),
    "tokenizer_mismatch": _story(
        _says(_TOKENIZER, _MISMATCH, reach=14),
        _says(
            "wrong/incorrect/different/another/other/old/older/outdated/stale/foreign ~ "
            "tokenizer/vocabulary/vocab, tokenizer/vocabulary/vocab/hash/hashes ~ differ, "
            "last/earlier/prior/previous release/version/model tokenizer/vocabulary/vocab"
        ),
        _says(
            _TOKENIZER,
            "not ~ trained/updated/built/made/meant/expect, different/another/other ~ "
            "version/release/model/hash, different from/to/than, other than, differs from",
            reach=12,
        ),
        _tells(
            "trained vocab, trained on/with/against ~ vocab/vocabulary",
            "tokenizer, tok",
            "but/while/whereas/vs/versus/yet",
            "unknown, unk, oov",
        ),
        _says(
            _TOKENIZER,
            "trained/built/expects",
            "but/while/whereas/yet ~ served/loaded/runs/uses/gets/got/has/given/paired/shipped",
            reach=18,
        ),
        _says(
            "unknown/unk tokens",
            "new/changed ~ tokenizer/vocabulary/vocab, tokenizer/vocab ~ changed/swapped",
            reach=25,
        ),
        _says(_TOKENIZER, "expects/trained/needs ~ one/different/another", reach=14),
        _says(
            "not the tokenizer/vocabulary/vocab that/which/it/ranker/model/the",
            _TOKENIZER + ", model, ranker",
        ),
        _says(_TOKENIZER, "different/separate/two versions/builds/releases/hashes/vocabularies"),
        _says("model ~ updated/upgraded/changed/new", "tokenizer ~ not, without ~ tokenizer"),
        _says(
            _TOKENIZER, "not share/fit/suit/work/speak, clash, conflict, drifted apart", reach=12
        ),
        _says(
            "else/model/release/version tokenizer/vocabulary",
            "someone, another, different, wrong",
            reach=3,
        ),
        marks=f"{_TOKENIZER}, unknown tokens, canarydiverges, new model, model rollout, canary",
        core="hash, pair, ranker, model, mismatch, rollout",
        cast="token, unk, oov, sha, checksum, training, unknown, piece, subword, map, fingerprint, "
        "gibberish, disagreement, embedding, digest, group",
        signs="canary, unknown tokens, disagreement, divergence",
        effects="token, gibberish, garbage, ids, text",
        contrary="hashes/vocab/vocabularies/tokenizer/they/both match/agree, hashes ~ identical, "
        "tokenizer ~ slow/crashes/leaks/hangs, language, slang",
        topic="tokenizer, vocabulary, vocab, unknown token, canary, hash",
    ),
    "gpu_out_of_memory": _story(
        _says("oom, ooms, ooming, oomed, oomkilled, outofmemoryerror, out of ~ memory/vram"),
        _says(
            "memory, vram, hbm",
            "exhaust, not ~ enough/fit/hold, insufficient, exceed, overflow, blow, blew, "
            "too much/little, hit/reach/at ~ limit/ceiling/capacity, run/ran out, more ~ than, "
            "fills, overrun, allocation fails, maxed, outgrow, past, beyond",
        ),
        _says(_BATCH, f"too big/large for/to ~ {_GPU}, not ~ fit, more than ~ {_GPU} ~ hold"),
        _says(f"{_GPU} ~ allocation ~ fail/failure, not allocate ~ memory"),
        _tells(_BATCH, _RAISED, "memory, vram, cuda", "crash, die, exit, killed"),
        _says(f"{_GPU} ~ memory ~ full/saturated/depleted, {_GPU} ~ not ~ hold/fit"),
        marks="oom, out of memory, vram, batch limit/size/tokens, gpumemoryhigh, gpu memory",
        core="batch, memory, token budget/cap/limit, long inputs, allocation",
        cast="load test, gpu, gpus, cuda, card, device, accelerator, hbm, token, activation, "
        "tensor, sequence, attention, padding, crashloop, ceiling, graphics, physical",
        signs="memory, oom, exit, crash, long, limit",
        effects="worker, die, restart, killed, gpu, cuda, capacity",
        contrary="leak, host/system/cpu memory/ram, ram, model ~ bigger/larger/grew, cgroup, "
        "bigger/larger model, plenty of, lowered/reduced/decreased ~ batch, "
        "batch/tokens/limit/size ~ lowered/reduced/decreased/@fall, too low, heap",
        topic="batch, memory, oom, vram, long input",
    ),
    "cpu_fallback": _story(
        _says(
            "cpu ~ fallback, fallback/fall/fell/fallen/drop/revert/default/switch/move ~ to/onto ~ "
            "cpu/host/processor, fall/fell back on ~ cpu, cpuexecutionprovider, "
            "cpu instead/rather, cpu only/execution/inference/provider/build/mode/backend, "
            "device host"
        ),
        _says(
            "model, inference, image, runtime, serving, scoring, container, batch, forward pass, "
            "modelserver, run, execute, compute, ranking",
            "on ~ cpu/cpus/processor, using/uses the/only cpu/cpus, on ~ host not/instead/rather, "
            "cpu/cpus/processors do/does/doing",
        ),
        _says(
            f"not ~ use/see/detect/find/load/touch/initialize/initialise/reach ~ {_CUDA}, "
            "lost/lacks/missing/without/dropped/omits ~ cuda/cudnn/libcudnn, "
            "lost/lacks/missing/without/no/dropped gpu support/acceleration, "
            "cuda/cudnn/libcudnn ~ missing/unavailable/absent, "
            "cuda/cudnn ~ not ~ load/found/initialize, gpu/gpus ~ not ~ used, "
            "stopped using ~ gpu/gpus, bypass ~ gpu/gpus, without/off the/a/any/its gpu/gpus, "
            "not ~ on ~ gpu/gpus"
        ),
        _says("lacks/missing/without ~ gpu library/runtime, scored/run/computed on the host"),
        _says(
            "broke/breaks/disabled/removed/killed ~ gpu/cuda support/acceleration/inference/runtime"
        ),
        _says("cuda/cudnn/libcudnn ~ broken/failed/gone, not gpu accelerated"),
        _tells(
            "gpu/gpus ~ idle/unused",
            "cpu/cpus ~ work/inference/scoring, on/to the cpu/cpus",
            "image",
        ),
        marks="image, cudnn, libcudnn, cpu fallback, cuda provider, autoscalerbusy",
        core="container, cuda, provider, library, serving, fallback, fall/fell back, on ~ cpu",
        cast="gpu, gpus, device, accelerator, acceleration, autoscaler, autoscale, onnx, "
        "onnxruntime, lib, libs, shared object, dependency, processor, package, docker, omit, "
        "bundle, forward pass",
        signs="replicas, autoscaler, gpu, inference time, cuda",
        effects="cpu, inference, batch, scoring, device, worker",
        contrary="still ~ on/using ~ gpu/gpus, gpus/gpu ~ busy/saturated/overloaded/broke/died, "
        "gpus/gpu failed, debug logging, bigger/larger/heavier model, "
        "inference runs/is on ~ gpu/gpus",
        topic="gpu, cpu, cuda, provider, image, cudnn",
    ),
    "index_mismatch": _story(
        _says(f"{_INDEX}, embeddings, vectors", _ENCODER, _MISMATCH, reach=22),
        _says(
            f"{_INDEX}, items, documents, docs, embeddings, vectors",
            "old/older/previous/prior/earlier/different/another ~ encoder/enc, predates, "
            "old/older/previous/newer/different embedding model, still ~ enc/built/embedded/holds",
            reach=12,
        ),
        _says(
            _ENCODER,
            "old/stale/outdated ~ index, index ~ stale/outdated, index ~ out of date",
            reach=25,
        ),
        _tells(
            "embedded/encoded/built/indexed/made/created/holds/contains ~ enc, index ~ enc",
            "query, queries",
            "but/while/whereas/against/vs/versus/yet/now/still",
        ),
        _says("not ~ reindex/reembed/reembedded/reencode, missing/missed ~ reindex/rebuild"),
        _says(_INDEX, "not ~ rebuilt/rebuild/regenerated/recomputed"),
        _says(
            _ENCODER,
            "index did/was/has/is not, without ~ index, index ~ left/stayed/remained",
            reach=16,
        ),
        _says(
            "index ~ mismatch, embedding/encoder ~ mismatch/skew, "
            "different/incompatible/separate/two ~ embedding/vector/latent space"
        ),
        _says(_INDEX, _ENCODER, "different/two/separate versions/models/generations", reach=16),
        _says(f"{_INDEX}, vectors, embeddings", "different/another/other/old ~ space", reach=12),
        _says("reindex/rebuild ~ not ~ happen/run/done/performed"),
        _says(_ENCODER, _INDEX, "with/by/for/from the old/previous/earlier one/version", reach=20),
        marks="encoder, enc, reindex, indexchurn, vector index, embedding",
        core=f"{_INDEX}, vectors, mismatch, rebuild",
        cast="neighbour, neighbor, nearest, recall, retrieval, retrieve, similarity, document, "
        "catalogue, catalog, knn, embed, geometry, coordinate, dimension, new ~ model, candidate",
        signs="churn, recall, similarity, query",
        effects="retrieval, neighbour, neighbor, search, candidates, lookup",
        contrary="index ~ corrupt/deleted/truncated/damaged/lost, corrupt index, "
        "index was/is rebuilt, same encoder/version, encoder ~ slow/buggy/crashes, "
        "missing ~ items/products, database/sql/btree index, index/they/both matches",
        topic="index, encoder, embedding, recall, reindex",
    ),
    "corrupt_shard": _story(
        _says(
            "shard, training data/file/set/batch/input/example/sample, data file", _BROKEN, reach=7
        ),
        _says("shard", f"is/are/was/contains/holds/has ~ {_BROKEN.replace(', ', '/')}", reach=16),
        _says(
            "dataset, chunk, tfrecord, parquet, data, file",
            _BROKEN,
            "training, trainingjob, loss, nan, trainer",
            reach=16,
        ),
        _says("shard", "nan, nans, inf, non finite, diverge, blows up, explode", reach=14),
        marks="shard, nan, nans, trainingrestarts, training data, ckpt",
        core="data, dataset, file, corruption, records, rows",
        cast="broken/bad ~ model, "
        "nccl, peer, checkpoint, finite, gradient, taint, checksum, loader, epoch, example, "
        "inf, crashloop, rank, contaminate, numerical, retrain, new/fresh model, poison, record, "
        "retry, integrity, infinite",
        signs="restarts, loss, nan, nccl, weights, model age",
        effects="training, checkpoint, stale/old/bad ~ model, publish, crash",
        contrary="shard ~ missing/deleted/absent/slow, missing shard, too large/big, optimizer, "
        "optimiser, precision overflow, fp, mixed precision, checksum ~ passes, "
        "any/every/all shard, database shard",
        topic="shard, nan, checkpoint, checksum, loss, training data",
    ),
    "connection_leak": _story(
        _says(_CONNECTION, "leak, leakage, leaky"),
        _says(
            _CONNECTION,
            "not ~ released/return/close/free/relinquish, "
            "not ~ give/hand/put/given/go/come ~ back, left/leaves/stay/remain/keeps ~ open, "
            "unclosed, unreleased, unreturned, abandoned, stranded, orphaned, "
            "held/holds/keeps ~ forever/indefinitely, not ~ clean up, dangling, "
            "left/stay/remain/keeps ~ checked out, not ~ check ~ in, hoard, hangs on to, "
            "bypass ~ ~ return/close/release/cleanup, loses a/one/its/the, pile up ~ ~ idle",
            reach=14,
        ),
        _says("bleed/loses/drops/eats/burns ~ connection/session per/on/with/for"),
        _says(
            _CONNECTION,
            "accumulate, pile up, build up, only ~ grows",
            "error/exception/keyerror",
            reach=18,
        ),
        _says("missing/no ~ close/cleanup/finally", _CONNECTION, reach=14),
        marks="connection leak/pool, pool, keyerror, manyconnections, leak",
        core=f"{_CONNECTION}, release, deploy, r, error path, exception, handler, bug, code",
        cast="transaction, finally, context manager, checkout, orm, happy, teardown, socket",
        signs="connections, pool, idle in transaction, raise, throw",
        effects="wait, timeout, time out, starve, exhaust",
        contrary="memory/thread/descriptor/goroutine/data/credential leak, "
        "leak memory/threads/file, connections/sessions/they are/get ~ returned/released/"
        "closed properly/correctly/normally, "
        "all/every connections/sessions are/is returned/released/closed, max connections ~ low, "
        "slow query, http/tcp/websocket/client connections",
        topic="connection, pool, leak, session, error path",
    ),
    "retry_storm": _story(
        _says(
            _RETRY,
            "storm, amplify, amplification, multiply, sustain, feed, feedback, snowball, spiral, "
            "metastable, avalanche, flood, herd, aggressive, runaway, excessive, unbounded, swamp, "
            "over and over, too many, not ~ backoff/jitter, not ~ back off, hammer, overwhelm, "
            "vicious, pile, perpetuate, self inflicted, compound, drown, ourselves, itself",
            reach=14,
        ),
        _says("retry ~ overload/saturate, retry ~ keep ~ ~ down/overloaded/alive/saturated"),
        _says("overloaded/saturated by/with ~ retries"),
        _says(f"{_OVERLOAD}, requests", "is/are/comes ~ ~ retries, retries ~ make/account ~ most"),
        _tells("max retries, retry policy/limit/count/budget", _RAISED, _OVERLOAD),
        _tells("extra/repeated/more attempts, attempts per request", _RAISED, _OVERLOAD, _RETRY),
        _says(
            _RETRY,
            "keeps ~ down/overloaded/saturated/busy, prevent ~ recover, not ~ recover",
            reach=14,
        ),
        _says(_RETRY, "cause/create/add/generate/drive ~ ~ load/overload/traffic/timeouts"),
        _says(f"{_OVERLOAD}", "from/by/of ~ retries", reach=5),
        _says("retry loop/cascade/cycle/wave/thundering"),
        marks="retry storm/policy/amplification, max retries, trafficsurge",
        core=f"{_RETRY}, attempts, storm, backoff, amplification, loop, pause, blip, hiccup",
        cast="jitter, weights, circuit breaker, self inflicted ~ ddos/dos/attack/denial, hiccup, "
        "ddos/dos/dosing/attack ~ ourselves/itself, self ddos/dos, possible attack, congestion, "
        "traffic surge/spike, reinforce, multiplier, positive, stall, equilibrium, fan",
        signs="traffic, request rate, flood, surge, timeout, time out, call, overload",
        effects="load, admission queue, saturate, backlog",
        contrary="too few/low, not enough retries, never retried, "
        "retries ~ disabled/lowered/reduced/@fall, "
        "lowered/reduced/disabled ~ retries, mobile, browser, sdk, external/outside clients, "
        "clients/users/customers ~ retry/refresh/hammer, client side, timeout ~ short",
        topic="retry, backoff, back off, jitter, attempts, circuit breaker, shed",
    ),
    "cache_node_loss": _story(
        _says(
            f"{_CACHE} ~ {_NODES}, {_NODES} ~ of/from/in ~ {_CACHE}, part/third of ~ {_CACHE}",
            "remove, removal, lost, loss, lose, decommission, taken/took/take ~ out/away/offline, "
            "fewer, few, retire, pulled, drained, went away/down/offline, terminated, gone, @fall, "
            "reduce, cut, dropped, lowered, decrease, out of",
            reach=7,
        ),
        _says(
            _CACHE.replace("/", ","),
            "scaled ~ down/in, shrank, shrunk, shrink, downsize, downscale, smaller, resized, "
            "lost ~ nodes/capacity/members, cut/reduced ~ nodes, removed/removing ~ nodes, "
            "nodes ~ removed, node loss/removal",
            reach=7,
        ),
        _says(_CACHE.replace("/", ","), "@fall ~ nodes"),
        marks=f"{_CACHE}, databasecpuhigh",
        core="node, ring, hit rate/ratio, misses, removal, scale down/in, resize, rehash",
        cast="key, cold, stampede, thundering herd, hash, remap, reshuffle, reshard, redistribute, "
        "working set, rebalance, invalidate, eviction, primary, uncached, membership, bypass",
        signs="database/db cpu/load, hit, keys, reads, query rate",
        effects="database, db, lookup, load, overload, saturate",
        contrary="flush, wiped, purged, cleared, ttl, expire, nodes ~ added/crashed/@rise, "
        "added/adding ~ nodes, bug, slow query, missing index, poison",
        topic="cache, hit rate, warm, ring, stampede",
    ),
    "poison_message": _story(
        _says("poison pill/message/event/record/msg"),
        _says(
            _MESSAGE,
            f"{_BROKEN}, unparseable, unparsable, undecodable, unprocessable, undeserializable, "
            "not ~ decode/parse/deserialize/deserialise/read, can not ~ process/handle/consume, "
            "chokes, decode/parse error/failure",
        ),
        _says(
            "one/single/same ~ message/event/record/offset/payload/item",
            "block, wedge, jam, stall, crash, fail, again, forever, redeliver, repeatedly, stuck, "
            "holds/held up, not ~ process/handle/past",
            reach=12,
        ),
        _tells(
            "msg",
            "block, wedge, jam, stall, stuck, holds/held up",
            "redeliver, retry, again, fail, crash",
        ),
        _says(
            "one/single/same ~ message/event/record, msg",
            "not ~ skip/consume/commit/ack, trips, throws, loop",
            reach=12,
        ),
        marks="poison message/pill, partition, consumerlag, offset, redelivery",
        core=f"{_MESSAGE}, poison, decode, head of line",
        cast="dead letter, dlq, topic, retry, broker, deserialize, deserialization, featuresstale, "
        "drift, ack, handler, group, redeliver, infinite",
        signs="lag, consumer, redeliveries, order",
        effects="stale, backlog, block, stuck, update, features, handler",
        contrary="too few/many/slow, not enough consumers, "
        "all/every partitions/messages ~ fail/bad/blocked/malformed, offsets are advancing, "
        "consumer ~ down/offline/undersized, publish rate ~ rose/spiked",
        topic="message, partition, dead letter, dlq, offset, poison, redelivery, consumer",
    ),
    "regex_backtracking": _story(
        _says("backtrack, redos, nested quantifier"),
        _says(
            _RULE,
            "expensive, exponential, pathological, catastrophic, costly, quadratic, superlinear, "
            "blow up, blew up, explode, runaway, hangs, spins, inefficient, "
            "burn/eat/hog/peg/pin/saturate/consume/chew/max/spin ~ ~ cpu/processor/core, "
            "takes/spends ~ ~ seconds/second/s/ms/forever/long, stall/block ~ event loop",
            reach=14,
        ),
        _says(
            "slow ~ regex/regexp/waf/rule/pattern, "
            "regex/regexp/waf/rule/pattern/expression ~ is ~ slow"
        ),
        _says(_RULE, "cpu ~ consumed/eaten/burned/burnt/pegged/pinned/spent/saturated", reach=6),
        _says(
            _RULE,
            "too slow/long, very/extremely slow, slow to ~ evaluate/match, "
            "cpu heavy/intensive/hungry",
        ),
        _says(
            "evil/greedy/heavy/vulnerable regex/regexp/pattern, hang/freeze/stall ~ ~ event loop",
            _RULE,
            reach=12,
        ),
        _says("evil regex/regexp"),
        marks="regex, regexp, regexes, regular expression, waf, backtrack, filter rule, "
        "gatewaycpuhigh",
        core="rule, filter, pattern, ruleset, redos, match",
        cast="firewall, event loop, engine, quantifier, url, string, evaluate, evaluation, "
        "processor, complexity, polynomial, greedy, payload, web, linear, synchronous, r, craft, "
        "anchor",
        signs="gateway cpu, filter time, input, request",
        effects="cpu, event loop, stall, block, evaluation",
        contrary="legitimate/valid/good/real users/requests/traffic/clients ~ blocked/rejected, "
        "403, block/reject/deny/drop ~ legitimate/valid/good/real/innocent, "
        "too broad/strict/many, syntax, remote/external ~ lookup/call/service, "
        "regex/rule/pattern is fast/linear/cheap",
        topic="regex, regular expression, rule, waf, filter, backtracking",
    ),
    FALSE_ALARM: _story(
        _says(
            "false alarm/positive/alert/page, nothing ~ wrong/broken/broke/amiss, no fault, "
            f"non issue, no {_REAL} ~ incident/problem/issue/fault/outage/degradation/regression, "
            "no incident, not any incident/outage/fault, no outage, "
            f"not ~ {_REAL} incident/problem/outage, "
            "monitoring/alerting error/mistake/problem/bug/issue, no degradation/regression, "
            "monitoring/alerting artefact/artifact/glitch, not an incident, non incident"
        ),
        _says(
            _ALERT,
            "spurious, bogus, too sensitive/tight/low/strict/high/close, oversensitive, not real, "
            "misconfigured, miscalibrated, misfire, erroneous, in error, by mistake, mistuned, "
            "flaky, for no reason, can be ignored, should not ~ fired, misset, phantom, "
            "unwarranted",
        ),
        _says(
            "bad/wrong/incorrect/faulty ~ threshold, threshold ~ wrong/bad/incorrect, "
            "noisy alert/page"
        ),
        _says(
            "threshold, alert rule",
            "inside/within/below/above/at/on/into ~ normal/usual/ordinary/baseline/healthy",
            reach=14,
        ),
        _tells(
            "threshold, alert rules, its rule",
            "recalculate, change, lower, tighten, edit, move, new, auto 2, recompute, raise",
            "flat, steady, unchanged, normal, usual, baseline, healthy, "
            "not ~ move/change/drop/rise, same",
        ),
        _says(
            _ALERT,
            "overly/over tight/sensitive/strict, too aggressive/narrow, mis set, cried/crying wolf",
        ),
        _says("bad/broken/faulty/wrong alert/alarm/page"),
        _says(_ALERT, "triggered/caused/fired by/from/after/on ~ threshold"),
        marks="alert rules/thresholds, recalculate",
        core="threshold, rule, auto, false alarm/positive",
        cast="recompute, sensitive, calibration, hover, fluctuate, wobble, variance, band, jitter, "
        "artificial, cry wolf, usual, spurious, nuisance",
        signs="baseline, normal, usual, flat, steady, unchanged, metric",
        effects="alert, page, alarm, monitor",
        contrary=f"is/are/was {_REAL}, "
        f"{_REAL} incident/outage/problem/degradation/regression/impact, "
        "users/customers ~ ~ bad/errors/worse/slow/wrong/irrelevant/failures/timeouts, "
        "users/customers ~ affected/hurt/suffering/complaining/impacted, "
        f"something ~ broken/wrong, {_SYMPTOM} ~ spiked/soared/collapsed/doubled/halved/tripled/"
        f"degraded/failing/plunged, {_SYMPTOM} really/did/genuinely, "
        "really ~ slow/down/failing/broken/dropped/rose/fell, "
        "threshold/alert/page is/was ~ correct/right/accurate/valid, recovered, transient, blip, "
        "resolved itself, hid/hides/masks/conceals, exporter, scrape",
        topic="threshold, alert rule, false alarm/positive/page, noisy, baseline",
    ),
}

# What goes on in the fleet and does no harm. An account may explain these away.
DECOYS: Final = Terms(
    "driver, campaign, marketing, analytics, compaction, election, rebalance, backup, standby",
    "spot, preempt, nccl, spare, profiling, clock, skew ~ 401, locale, emoji, geo block, replay",
    "load test, log compression, broker, tls, certificate, cert, autoscaler, draining node, "
    "legacy geo",
    "traffic surge/spike/growth, new clients, temperature, disk, leader, dashboard panels",
    "diskfilling, certificateexpiring, clockskew, probeflapping, quotanearlimit, scrapemissed",
    "gateway release/deploy, app/application release/deploy",
)
# Usual suspects that have no part in this fleet. Unlike other unknown words, one is enough.
OUTSIDERS: Final = Terms(
    "dns, network, router, packet, cable, fibre, fiber, power, hardware, ssd, kernel, firmware, "
    "bgp",
    "attack, attacker, ddos, bot, botnet, hacker, hacked, malicious, malware, intruder, ransomware",
    "compromised, sabotage, injection, scraper, crawler, miner, mining, abuse, abusive, adversary",
    "cloud, aws, gcp, azure, region, zone, datacenter, datacentre, data center/centre, cdn, isp",
    "load balancer, firewall, ssl, ntp, nfs, vpn, mesh, sidecar, hypervisor, "
    "noisy neighbour/neighbor",
    "deadlock, race condition, garbage collection/collector, gc, fragmentation, vacuum, autovacuum",
    "overheating, thermal, cosmic, ecc, bit flip, billing, invoice, licence, license, maintenance",
    "permission, iam, acl, seasonal, seasonality, holiday, black friday, organic, viral, weather",
    "overfit, undertrained, underfit, learning rate, concept drift, user behaviour/behavior/taste",
    "undersized, underprovisioned, pool/instance/cluster/database ~ too small, third party, "
    "migration",
    "something else, somewhere else, elsewhere, another/different cause/reason/problem/issue/fault",
    "second/separate/independent/additional root/cause/fault",
)
