# SPDX-License-Identifier: GPL-2.0-only
"""The store gives Debian's Redis's replies, and stock clients work with it."""

import subprocess
import time

import pytest
import redis

from clients.stream import differences
from clients.wire import NULL_ARRAY, encode, wait_until


@pytest.mark.parametrize("seed", range(3))
def test_random_commands_and_what_a_restart_keeps_of_them(new_store, peer, seed):
    store = new_store("--open")
    ours, theirs = store.connect(), peer.connect()
    assert differences(ours, theirs, seed, 20000)[:5] == []
    store.kill()
    assert new_store("--open").connect().contents() == theirs.contents()


@pytest.mark.parametrize("text", [
    b"PING\r\n", b"ping\n", b"\r\n\r\n  echo   a  \r\n", b'ECHO "a\\x41\\n\\"b c"\r\n',
    b"ECHO 'it\\'s \\n'\r\n", b'ECHO ""\r\n', b'ECHO a"b c"\r\n', b'ECHO "a\r\n', b'ECHO "a"b\r\n',
    b"*0\r\n*-1\r\nPING\r\n", b"*x\r\n", b"*01\r\n", b"*1\r\n+PING\r\n", b"*1\r\n$-1\r\n",
    b"*1\r\n$4x\r\n", b"*1\r\n$99999999999\r\n", b"*99999999999999999999\r\n", b"x" * 70000,
    b"nosuch a b\r\n", encode([b"no\r\nsuch", b"a" * 200, b"b"]), b"get\r\n", b"QUIT\r\n",
    b"AUTH x\r\n", b"HELLO 4\r\n", b"CLIENT SETNAME 'a b'\r\n", b"RESET\r\n",
    b"BLPOP a -1\r\n", b"BLPOP a x\r\n", b"BLMOVE a b LEFT LEFT 0.01\r\n", b"BZPOPMIN a .01\r\n",
], ids=lambda text: repr(text[:20]))
def test_typed_and_malformed_requests(shared_store, shared_peer, text):
    replies = []
    for server in shared_store, shared_peer:
        client = server.connect()
        client.socket.sendall(text)
        replies.append(client.receive())
    assert replies[0] == replies[1]


def test_a_request_may_arrive_in_any_pieces(shared_store):
    client, other = shared_store.connect(), shared_store.connect()
    for byte in encode(["SET", "pieces", "a\r\nb" * 3]) + b"GET pieces\r\n":
        client.socket.sendall(bytes([byte]))
        assert other("PING") == "PONG"
    client.socket.shutdown(1)
    assert [client.receive(), client.receive(), client.input.read()] == ["OK", b"a\r\nb" * 3, b""]


def test_stock_clients(shared_store):
    port = ["-p", str(shared_store.port)]
    benchmark = subprocess.run(["redis-benchmark", *port, "-n", "200", "-P", "4", "--csv"],
                               capture_output=True, text=True, check=True)
    assert benchmark.stderr == "" and "MSET" in benchmark.stdout
    assert subprocess.check_output(["redis-cli", *port, "LLEN", "nothing"]) == b"0\n"
    piped = subprocess.check_output(["redis-cli", *port, "--pipe"], input=b"INCR piped\r\n" * 99)
    assert b"errors: 0, replies: 99" in piped

    client = redis.Redis("127.0.0.1", shared_store.port, db=3, client_name="tests")
    assert client.pipeline().set("a", 1, ex=100).incr("a").ttl("a").execute() == [True, 2, 100]
    assert client.info()["db3"]["expires"] == 1
    assert client.client_getname() == "tests"


def test_scan_gives_each_lasting_key_once_while_the_table_grows_and_shrinks(store):
    client = store.connect()
    lasting = [b"key%d" % n for n in range(500)]
    passing = [b"other%d" % n for n in range(8000)]
    client.pipeline(("SET", key, 1) for key in lasting)
    seen, cursor, step = [], b"0", 0
    while step == 0 or cursor != b"0":
        cursor, keys = client("SCAN", cursor, "MATCH", "key*", "COUNT", 40)
        seen += keys
        batch = passing[step % 8 * 1000:][:1000]
        client("DEL", *batch) if step // 8 % 2 else client("MSET", *sorted(batch * 2))
        step += 1
    assert sorted(seen) == sorted(lasting)


def test_random_members_come_from_all_over_the_set(shared_store):
    client, members = shared_store.connect(), {b"%d" % n for n in range(200)}
    client("SADD", "random", *members)
    assert set(client("SRANDMEMBER", "random", -20000)) == members
    assert len(set(client("SRANDMEMBER", "random", 20))) == 20
    popped = [client("SPOP", "random"), *client("SPOP", "random", 99)]
    popped += client("SPOP", "random", 500)
    assert sorted(popped) == sorted(members)


def test_keys_expire_unread_and_across_a_restart(new_store):
    store = new_store("--open")
    client = store.connect()
    client.pipeline(("SET", n, n, "PX", 1 + n % 50) for n in range(1000))
    wait_until(lambda: client("DBSIZE") == 0)

    client.pipeline([("RPUSH", "reborn", "old"), ("PEXPIRE", "reborn", 1)])
    wait_until(lambda: not client("EXISTS", "reborn"))
    client.pipeline([("RPUSH", "reborn", "new"), ("SET", "later", 1, "EX", 1000),
                     ("MULTI",), ("SET", "saved", 1, "PX", 50), ("PERSIST", "saved"), ("EXEC",),
                     ("SET", "brief", 1, "PX", 50)])
    expected = client.contents()
    due = expected.pop((0, b"brief"), (0, 0, 0))[2]
    store.kill()
    wait_until(lambda: time.time() * 1000 > due + 1)
    assert new_store("--open").connect().contents() == expected


def test_watch_notices_other_clients_and_expiry(shared_store):
    client, other = shared_store.connect(), shared_store.connect()

    def runs_after(*command):
        client.pipeline([("SET", "watched", 1), ("WATCH", "watched")])
        other(*command)
        return client.pipeline([("MULTI",), ("PING",), ("EXEC",)])[2] != NULL_ARRAY

    assert runs_after("GET", "watched") and runs_after("SET", "unwatched", 1)
    assert not runs_after("SET", "watched", 1) and not runs_after("FLUSHDB")
    client.pipeline([("SET", "watched", 1, "PX", 200), ("WATCH", "watched")])
    wait_until(lambda: not other("EXISTS", "watched"))
    assert client.pipeline([("MULTI",), ("EXEC",)])[1] == NULL_ARRAY


def test_blocked_clients_are_served_in_order_and_one_that_left_takes_nothing(store):
    producer, *consumers = (store.connect() for _ in range(4))
    for count, consumer in enumerate(consumers, 1):
        consumer.socket.sendall(b"BRPOP other jobs 0\r\nPING\r\n")
        wait_until(lambda: producer.info("blocked_clients") == count)
    consumers.pop(0).close()
    wait_until(lambda: producer.info("blocked_clients") == 2)
    producer("LPUSH", "jobs", 0, 1, 2)
    for number, consumer in enumerate(consumers):
        assert [consumer.receive(), consumer.receive()] == [[b"jobs", b"%d" % number], "PONG"]
    assert producer("LRANGE", "jobs", 0, -1) == [b"2"]


def test_a_write_runs_only_the_blocked_requests_that_it_can_serve(store):
    producer, *consumers = (store.connect() for _ in range(21))
    for count, consumer in enumerate(consumers, 1):
        consumer.send("BLPOP", "jobs", "jobs", 0 if count % 2 else 10000)
        wait_until(lambda: producer.info("blocked_clients") == count)
    assert producer("BLPOP", "jobs", 0.02) == "(null array)"
    before = producer.info("total_commands_processed")
    producer("RPUSH", "jobs", 0, 1)
    assert [consumer.receive()[1] for consumer in consumers[:2]] == [b"0", b"1"]
    assert producer.info("total_commands_processed") == before + 4
