# SPDX-License-Identifier: GPL-2.0-only
"""Seeded random commands, well and badly formed, and the comparison of two servers' replies."""

import random
from collections.abc import Iterator
from typing import Any

from .wire import Command, Connection, Error

# In a template, a lower-case word stands for a random one of its kind, a/b for either, ?a:b for
# both or neither, and *a:b for both, one to four times.
TEMPLATES = """
GET str; SET str value; SET any value ?NX/XX ?GET ?KEEPTTL/PXAT:date/EXAT:date; GETSET str value
SET str integer; SETNX str value; GETDEL str; GETEX str ?PERSIST/PXAT:date; MGET *any
MSET *str:value; MSETNX *str:value; INCR str; DECR str; INCRBY str integer; DECRBY str integer
INCRBYFLOAT str score; APPEND str value; STRLEN str; GETRANGE str index index
SETRANGE str index value; SETBIT str index 0/1; GETBIT str index; SETEX str 0/-1 value
BITCOUNT str ?index:index/index:index:BIT/index:index:BYTE
DEL any; UNLINK any any; EXISTS *any; TOUCH any; TYPE any; RENAME any any; RENAMENX any any
COPY any any ?DB:database ?REPLACE; MOVE any database; SELECT database; DBSIZE; KEYS pattern
PEXPIREAT any date/5 ?NX/XX/GT/LT ?XX/GT; EXPIREAT any date; EXPIRE any -1; PERSIST any
PEXPIRETIME any; EXPIRETIME any; PING ?value; ECHO value
LPUSH list *member; RPUSH list *member; RPUSH list *member; LPUSHX list member; RPUSHX list member
LPOP list ?count; RPOP list ?count; LLEN list; LINDEX list index; LSET list index member
LRANGE list index index; LRANGE list 0 -1; LTRIM list count index; LREM list index member
LINSERT list BEFORE/AFTER member member; LPOS list member ?RANK:index ?COUNT:count ?MAXLEN:count
LMOVE list list LEFT/RIGHT LEFT/RIGHT; RPOPLPUSH list list
HSET hash *member:value; HMSET hash *member:integer; HSETNX hash member value; HGET hash member
HMGET hash *member; HDEL hash *member; HLEN hash; HEXISTS hash member; HSTRLEN hash member
HKEYS hash; HVALS hash; HGETALL hash; HINCRBY hash member integer; HINCRBYFLOAT hash member score
HSCAN hash 0 ?MATCH:pattern COUNT 999; HRANDFIELD hash 1000 ?WITHVALUES
SADD set *member; SADD set *member; SREM set *member; SCARD set; SISMEMBER set member
SMISMEMBER set *member; SMEMBERS set; SMOVE set set member; SRANDMEMBER set 0/1000
SUNION/SINTER/SDIFF *set; SUNIONSTORE/SINTERSTORE/SDIFFSTORE set *set
SINTERCARD 2 set set ?LIMIT:count
ZADD zset *score:member; ZADD zset ?NX/XX ?GT/LT ?CH ?INCR *score:member; ZADD lex *0:member
ZINCRBY zset score member; ZREM zset *member; ZCARD zset; ZSCORE zset member; ZMSCORE zset *member
ZRANK/ZREVRANK zset member; ZPOPMIN/ZPOPMAX zset ?count; ZCOUNT zset bound bound
ZRANGE zset index index ?REV ?WITHSCORES; ZREVRANGE zset index index ?WITHSCORES
ZRANGE zset bound bound BYSCORE ?REV ?LIMIT:index:index ?WITHSCORES
ZRANGEBYSCORE/ZREVRANGEBYSCORE zset bound bound ?WITHSCORES ?LIMIT:count:index
ZRANGESTORE zset zset index:index/bound:bound:BYSCORE ?REV
ZRANGEBYLEX/ZREVRANGEBYLEX lex name name ?LIMIT:count:index; ZRANGE lex name name BYLEX ?REV
ZLEXCOUNT/ZREMRANGEBYLEX lex name name; ZREMRANGEBYRANK zset index index
ZREMRANGEBYSCORE zset bound bound; ZSCAN zset 0 ?MATCH:pattern
ZUNION/ZINTER 2 zset zset/set ?WEIGHTS:weight:weight ?AGGREGATE:MIN/AGGREGATE:MAX ?WITHSCORES
ZUNIONSTORE/ZINTERSTORE zset 2 zset zset/set ?WEIGHTS:weight:weight
ZDIFF 2 zset zset/set ?WITHSCORES; ZDIFFSTORE zset 2 zset zset; ZINTERCARD 2 zset zset
MULTI; EXEC; EXEC; EXEC; DISCARD; WATCH any; UNWATCH
""".replace("\n", ";").strip(";").split(";")

KEYS = {kind: [f"{kind}{n}" for n in range(3)] for kind in ("str", "list", "hash", "set", "zset")}
MEMBERS = ["", "a", "ab", "b", "c", "d", "e", "f", "g", "1", "2", "-7", "x\r\ny", "\xff"]
SCORES = "0 1 2 3 -1 1.5 -2.25 0.1 1e3 1e100 3.0e-5 123456789012345678 inf -inf".split()
WORDS: dict[str, list[str]] = {
    **KEYS,
    "any": sum(KEYS.values(), []),
    "lex": ["lex"],
    "member": MEMBERS,
    "value": [*MEMBERS, "10", "3.5", " 1", "007", "v" * 300, "w" * 5000],
    "integer": "0 1 -1 17 9223372036854775807 -9223372036854775808 9223372036854775808".split(),
    "index": [str(n) for n in (*range(-6, 7), -1, -1, 0, 0, 40, -40)],
    "count": "0 1 1 2 3 -1".split(),
    "score": SCORES,
    "weight": "1 2 3 0.5".split(),  # Redis keeps or drops the sign of a zero by the set's size
    "bound": [*SCORES, *("(" + score for score in SCORES), *["-inf", "+inf"] * 4],
    "name": [*(mark + member for mark in "[(" for member in MEMBERS), *"-+" * 6],
    "date": [str(4102444800000 + n * 700) for n in range(4)],
    "database": "0 0 0 0 1 16".split(),
    "pattern": ["*", "*1", "s*", "?", "[a-c]*", "[^s]*t?", "\\a", "*s*[02]", "a[", "[c-a]"],
}
STRANGE = ["x", "", "-1", "1.5", "nan", "1 ", "str0", "list0", "zset0", "99999999999999999999"]
# Their order is left open. The number is how many elements belong together.
UNORDERED = dict.fromkeys("KEYS HKEYS HVALS SMEMBERS SRANDMEMBER SUNION SINTER SDIFF".split(), 1)
UNORDERED.update(HGETALL=2, HSCAN=2, ZSCAN=2)
# A strange word would make their replies depend on chance, the time, or how Redis holds a value.
NEVER_SPOILED = {"SRANDMEMBER", "HRANDFIELD", "HSCAN", "ZSCAN", "SETEX", "EXEC"}


def expand(chance: random.Random, part: str) -> Iterator[str]:
    times = {"?": chance.randrange(2), "*": chance.randint(1, 4)}.get(part[0], 1)
    for _ in range(times):
        for word in chance.choice(part.lstrip("?*").split("/")).split(":"):
            yield chance.choice(WORDS.get(word, [word]))


def commands(seed: int, count: int) -> Iterator[Command]:
    chance = random.Random(seed)
    for _ in range(count):
        words = [word for part in chance.choice(TEMPLATES).split() for word in expand(chance, part)]
        if chance.random() < 0.1 and words[0] not in NEVER_SPOILED and "lex" not in words:
            place = chance.randint(1, len(words))
            words[place:place + chance.randrange(2)] = chance.sample(STRANGE, chance.randrange(2))
        yield words
    yield ("DISCARD",)


def comparable(command: Command, reply: Any) -> Any:
    name = str(command[0])
    if not isinstance(reply, list):
        return type(reply), reply
    group = len(command) - 2 if name == "HRANDFIELD" else UNORDERED.get(name)
    if not group:
        return reply
    cursor, items = reply if name.endswith("SCAN") else (None, reply)
    if name == "ZSCAN":  # Redis spells these scores as it happens to hold them
        items = [float(item) if i % 2 else item for i, item in enumerate(items)]
    return cursor, sorted(items[i:i + group] for i in range(0, len(items), group))


def differences(ours: Connection, theirs: Connection, seed: int, count: int) -> list[str]:
    stream = list(commands(seed, count))
    found: list[str] = []
    queued: list[Command] = []
    for command, *replies in zip(stream, ours.pipeline(stream), theirs.pipeline(stream)):
        pairs = [(command, *replies)]
        if command[0] == "EXEC" and all(isinstance(reply, list) for reply in replies):
            pairs = list(zip(queued, *replies, strict=True))
        if replies[1] == "QUEUED":
            queued.append(command)
        elif command[0] == "MULTI" and not isinstance(replies[1], Error):
            queued = []
        found += [f"{each!r:.200}: {a!r:.200}, but Redis gives {b!r:.200}" for each, a, b in pairs
                  if comparable(each, a) != comparable(each, b)]
    return found
