"""Logs in Redis or Valkey, for several machines. Each call is one Lua script, and so atomic."""

from collections.abc import Sequence
from typing import Any, Final
from urllib.parse import urlsplit

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as ConnectionLost
from redis.exceptions import MasterDownError, ReadOnlyError, RedisError
from redis.exceptions import TimeoutError as NoAnswer

from linuxops_env.server.refusals import Crowded, Full, StoreDown, UnknownSession
from linuxops_env.server.stores.base import LAYOUT, Room, StoredLog, other_layout

TIMEOUT_SECONDS: Final = 5
CONNECTIONS: Final = 16
# Deadlines follow the store's clock, so replicas need not agree on the time.
_COMMON: Final = """
local idle, key = tonumber(ARGV[1]), ARGV[2]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local deadlines, ended, owners = 'linuxops:deadlines', 'linuxops:ended', 'linuxops:owners'
local function log(k) return 'linuxops:log:' .. k end
local function running(client) return 'linuxops:running:' .. client end
local function disown(k)
  local client = redis.call('HGET', owners, k)
  if client then
    redis.call('SREM', running(client), k)
    redis.call('HDEL', owners, k)
  end
end
local function drop(k)
  disown(k)
  redis.call('DEL', log(k))
  redis.call('ZREM', deadlines, k)
  redis.call('ZREM', ended, k)
end
local function touch(k)
  if redis.call('PEXPIRE', log(k), idle) == 1 then
    redis.call('ZADD', deadlines, now + idle, k)
    redis.call('ZADD', ended, 'XX', now, k)
  end
end
local function finish(k)
  disown(k)
  redis.call('ZADD', ended, now, k)
end
"""
_SCRIPTS: Final = {
    "put": """
local client, is_ended, new = ARGV[3], ARGV[4] == '1', ARGV[5] == '1'
for _, old in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now)) do drop(old) end
local exists = redis.call('EXISTS', log(key)) == 1
if not exists and not new then return 'gone' end
local counted = client ~= '' and not is_ended
if counted and redis.call('SISMEMBER', running(client), key) == 0
    and redis.call('SCARD', running(client)) >= tonumber(ARGV[7]) then return 'crowded' end
if not exists and redis.call('ZCARD', deadlines) >= tonumber(ARGV[6]) then
  local oldest = redis.call('ZRANGE', ended, 0, 0)[1]
  if not oldest then return 'full' end
  drop(oldest)
end
drop(key)
for i = 8, #ARGV do redis.call('RPUSH', log(key), ARGV[i]) end
if counted then
  redis.call('HSET', owners, key, client)
  redis.call('SADD', running(client), key)
end
if is_ended then finish(key) end
touch(key)
return 'ok'
""",
    "read": """
local first, start = redis.call('LINDEX', log(key), 0), tonumber(ARGV[4])
if not first then return false end
if first ~= ARGV[3] or redis.call('LLEN', log(key)) < start then start = 0 end
local lines = redis.call('LRANGE', log(key), start, -1)
touch(key)
return {start, lines, redis.call('ZSCORE', ended, key) and 1 or 0}
""",
    "append": """
if redis.call('LINDEX', log(key), 0) ~= ARGV[3]
    or redis.call('LLEN', log(key)) ~= tonumber(ARGV[4]) then return 0 end
if ARGV[5] == '0' then redis.call('DEL', log(key)) end
for i = 7, #ARGV do redis.call('RPUSH', log(key), ARGV[i]) end
if ARGV[6] == '1' then finish(key) end
touch(key)
return 1
""",
    "delete": "drop(key)",
    "touch": "for i = 2, #ARGV do touch(ARGV[i]) end",
    "missing": """
local gone = {}
for i = 2, #ARGV do
  if redis.call('EXISTS', log(ARGV[i])) == 0 then gone[#gone + 1] = ARGV[i] end
end
return gone
""",
}
# Either line declares a script that writes, which a replica refuses: its data may be stale. The
# first also makes Redis refuse it at its start when memory is full, never half way.
_GROWS, _NEEDS_NO_ROOM = "#!lua\n", "#!lua flags=allow-oom\n"
_MAY_GROW: Final = ("put", "append")
# A demoted primary keeps its connections, and only a new one finds where the address leads now.
_RECONNECT_ON: Final = (ConnectionLost, NoAnswer, ReadOnlyError, MasterDownError)


class RedisStore:
    """See `Store`."""

    def __init__(self, url: str, room: Room) -> None:
        self._room = room
        self._where = urlsplit(url).netloc.rpartition("@")[2] or urlsplit(url).path
        try:
            pool = BlockingConnectionPool.from_url(
                url.replace("valkey", "redis", 1) if url.startswith("valkey") else url,
                max_connections=CONNECTIONS,
                timeout=TIMEOUT_SECONDS,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                # For a connection that went stale in the pool. Every script is safe to repeat.
                retry=Retry(NoBackoff(), 1, _RECONNECT_ON),
                decode_responses=True,
            )
        except ValueError as error:
            raise ValueError(f"LINUXOPS_STORE: {error}") from None
        self._redis = Redis.from_pool(pool)
        self._scripts = {
            name: self._redis.register_script(
                (_GROWS if name in _MAY_GROW else _NEEDS_NO_ROOM) + _COMMON + body
            )
            for name, body in _SCRIPTS.items()
        }

    async def open(self) -> None:
        try:
            # This form of SET needs Redis 7, as the scripts do.
            layout = await self._redis.set("linuxops:layout", LAYOUT, nx=True, get=True)
        except (RedisError, OSError, TypeError) as error:
            await self.close()
            raise ValueError(
                f"LINUXOPS_STORE: cannot use {self._where} as Redis 7 or Valkey: {error}"
            ) from None
        if layout not in (None, str(LAYOUT)):
            await self.close()
            raise other_layout(self._where, layout)

    async def close(self) -> None:
        await self._redis.aclose()

    async def put(
        self, key: str, lines: Sequence[str], client: str | None, *, ended: bool, new: bool
    ) -> None:
        sessions, per_client, _ = self._room
        options = (client or "", int(ended), int(new), sessions, per_client)
        match await self._run("put", key, *options, *lines):
            case "gone":
                raise UnknownSession
            case "crowded":
                raise Crowded(per_client)
            case "full":
                raise Full(sessions)

    async def read(self, key: str, first: str, known: int) -> StoredLog | None:
        found = await self._run("read", key, first, known)
        return StoredLog(found[0], found[1], bool(found[2])) if found else None

    async def append(
        self, key: str, first: str, known: int, start: int, lines: Sequence[str], *, ended: bool
    ) -> bool:
        return bool(await self._run("append", key, first, known, start, int(ended), *lines))

    async def delete(self, key: str) -> None:
        await self._run("delete", key)

    async def touch(self, keys: Sequence[str]) -> None:
        await self._run("touch", *keys)

    async def missing(self, keys: Sequence[str]) -> list[str]:
        return list(await self._run("missing", *keys))

    async def _run(self, script: str, *arguments: str | int) -> Any:
        idle = max(1, round(self._room.idle_seconds * 1000))
        try:
            return await self._scripts[script](args=(idle, *arguments))
        except (RedisError, OSError) as error:
            raise StoreDown from error
