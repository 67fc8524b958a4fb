# SPDX-License-Identifier: GPL-2.0-only
"""cloister-store: recording a trace while the store serves, and replaying it to either server."""

import json
import signal
import struct
import subprocess
import threading
import time
import zlib

import pytest

from clients.stream import commands
from clients.wire import encode, wait_until
from machine import BUILD

TOOL = BUILD / "tests/store/tool"
NESTED, JOINED, FAILED, STATE = 1, 2, 4, 8
SECOND = 1000000
HOUR_MS = 3600000


def tool(*arguments):
    return subprocess.run([TOOL, *arguments], capture_output=True, text=True, timeout=120)


def replay(server, file, *options):
    result = tool("replay", server.address, file, "--json", "--speed", "max", *options)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


class Recorder(subprocess.Popen):
    def __init__(self, store, file, *options):
        super().__init__([TOOL, "record", store.address, file, *options], text=True,
                         stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert "recording every key and value" in self.stderr.readline()

    def end(self):
        output, errors = self.communicate(timeout=120)
        return self.returncode, output + errors

    def stop(self):
        self.send_signal(signal.SIGINT)
        status, output = self.end()
        assert status == 0, output
        return output


def event(*command, time_us=0, client=1, database=0, flags=0):
    text = encode(command)
    return struct.pack("<QIIBB", time_us, client, len(text), database, flags) + text


def trace(*events, version=1, began_us=None):
    """By the manual's definition of the format."""
    data = b"cloister trace\n\0" + struct.pack("<Iq", version, began_us or time.time_ns() // 1000)
    data += b"".join(events)
    return data + struct.pack("<I", zlib.crc32(data))


def undated(contents):
    return {key: (kind, value, expiry > 0) for key, (kind, value, expiry) in contents.items()}


@pytest.fixture(scope="module")
def recorded(shared_store, tmp_path_factory):
    """Five clients' random commands on the same few keys, and the data that they left."""
    file = tmp_path_factory.mktemp("trace") / "trace"
    first, numbers = shared_store.connect(), range(1500)
    first.pipeline([*commands(seed=1, count=2000), ("SELECT", 0), ("SET", "large", b"\0v" * 400000),
                    ("RPUSH", "long", *numbers), ("HSET", "wide", *numbers),
                    ("SADD", "many", *numbers), ("ZADD", "ranked", *numbers),
                    ("PEXPIRE", "wide", HOUR_MS)])
    recorder = Recorder(shared_store, file)
    clients = [shared_store.connect() for _ in range(5)]
    for seed in range(150):
        # A date that is compared with another would show by how much each has been moved.
        clients[seed % 5].pipeline(
            command for command in commands(seed, count=20)
            if not ("EXPIREAT" in command[0] and {"GT", "LT"} & set(command)))
    recorder.stop()
    contents = first.contents()
    first("FLUSHALL")
    return file, undated(contents)


@pytest.mark.parametrize("server", ["shared_store", "shared_peer"])
@pytest.mark.parametrize("options", [(), ("--clients", "1"), ("--clients", "40")])
def test_a_replay_ends_with_the_recorded_data(recorded, request, server, options):
    (file, expected), server = recorded, request.getfixturevalue(server)
    report = replay(server, file, "--replace", *options)
    assert undated(server.connect().contents()) == expected
    assert report["connections"] == (int(options[1]) if options else 5)
    assert report["requests"] == report["read_us"]["count"] + report["write_us"]["count"] > 1500
    assert 0 < report["write_us"]["p50"] <= report["write_us"]["p99"] <= report["write_us"]["max"]


def test_each_copy_has_keys_of_its_own(recorded, shared_peer):
    file, one = recorded
    replay(shared_peer, file, "--replace", "--copies", "3")
    assert undated(shared_peer.connect().contents()) == {
        (database, prefix + key): value for (database, key), value in one.items()
        for prefix in (b"", b"copy2:", b"copy3:")}


def test_the_keys_of_every_command_are_those_that_redis_names(shared_peer, tmp_path):
    client, file = shared_peer.connect(), tmp_path / "trace"
    stream = [command for command in commands(seed=3, count=4000)
              if command[0] not in "PING ECHO SELECT MULTI EXEC DISCARD WATCH UNWATCH".split()]
    stream += [("BLPOP", "a", "b", 1), ("BRPOP", "a", 1), ("BZPOPMIN", "c", "d", 1), ("SPOP", "e"),
               ("BZPOPMAX", "c", 1), ("BLMOVE", "a", "b", "LEFT", "LEFT", 1),
               ("BRPOPLPUSH", "a", "b", 1)]
    keys = client.pipeline(("COMMAND", "GETKEYS", *command) for command in stream)
    known = {command[0]: (command, names) for command, names in zip(stream, keys)
             if isinstance(names, list)}
    file.write_bytes(trace(*(event(*command, flags=FAILED) for command, _ in known.values())))
    client.pipeline([("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 9999)])
    replay(shared_peer, file, "--replace", "--copies", "2")
    renamed = {}
    for *_, words, _, _ in client("SLOWLOG", "GET", -1):
        names = [word.removeprefix(b"copy2:") for word in words if word.startswith(b"copy2:")]
        renamed |= {words[0].decode(): sorted(names)} if names else {}
    assert len(known) > 100
    assert renamed == {name: sorted(names) for name, (_, names) in known.items()}


def test_the_starting_state_is_that_of_the_moment_when_the_requests_begin(store, peer, tmp_path):
    client, done = store.connect(), threading.Event()
    client.pipeline(("SET", number, "v" * 1000) for number in range(3000))

    def count():
        while not done.is_set():
            client.pipeline([("INCR", "count"), ("RPUSH", "list", "x")] * 5)

    writer = threading.Thread(target=count)
    writer.start()
    try:
        recorder = Recorder(store, tmp_path / "trace")
    finally:
        done.set()
        writer.join()
    recorder.stop()
    replay(peer, tmp_path / "trace")
    assert peer.connect().contents() == client.contents()


def test_no_password_is_recorded_and_the_file_is_private(new_store, tmp_path):
    (tmp_path / "password").write_text("sesame\n")
    option, file = ("--password-file", tmp_path / "password"), tmp_path / "trace"
    store = new_store(*option)
    assert "NOAUTH" in tool("record", store.address, file).stderr
    recorder, client = Recorder(store, file, *option), store.connect()
    client.pipeline([("SET", "sesame", 1), ("AUTH", "sesame"), ("MULTI",), ("AUTH", "sesame"),
                     ("HELLO", 2, "AUTH", "default", "sesame"), ("SET", "k", "plain"), ("EXEC",)])
    assert "recorded 1 requests" in recorder.stop()
    assert b"sesame" not in file.read_bytes() and b"plain" in file.read_bytes()
    assert file.stat().st_mode & 0o077 == 0
    assert replay(store, file, "--replace", "--clients", "3", *option)["requests"] == 1


def test_a_blocked_request_counts_when_it_is_served_and_never_blocks_again(store, peer, tmp_path):
    recorder = Recorder(store, tmp_path / "trace")
    producer, consumer = store.connect(), store.connect()
    consumer("BLPOP", "jobs", 0.01)
    consumer.send("BLMOVE", "jobs", "taken", "LEFT", "LEFT", 0)
    wait_until(lambda: producer.info("blocked_clients"))
    producer("RPUSH", "jobs", "a", "b")
    assert consumer.receive() == b"a"
    assert "recorded 3 requests" in recorder.stop()
    replay(peer, tmp_path / "trace", "--clients", "1")
    assert peer.connect().contents() == producer.contents()
    (tmp_path / "trace").write_bytes(trace(event("BLPOP", "never", 0)))
    assert replay(peer, tmp_path / "trace", "--replace")["requests"] == 1


def test_a_slow_reader_ends_its_trace_and_harms_no_client(new_store, tmp_path):
    store = new_store("--open", "--memory", "32M")
    recorder, client = Recorder(store, tmp_path / "trace"), store.connect()
    assert "BUSY" in tool("record", store.address, tmp_path / "second").stderr
    recorder.send_signal(signal.SIGSTOP)
    while client.info("tracing"):
        replies = client.pipeline([("MULTI",), ("INCR", "a"), ("SET", "v", "x" * 100000),
                                   ("INCR", "b"), ("EXEC",)])
        assert replies[-1][1] == "OK"
    recorder.send_signal(signal.SIGCONT)
    status, output = recorder.end()
    assert status == 1 and "usable, but ends early" in output and "faster than" in output
    wait_until(lambda: client.info("mem_clients_normal") < 500000)
    count = replay(store, tmp_path / "trace", "--replace")["requests"]
    assert client("MGET", "a", "b") == [b"%d" % count] * 2


def test_a_trace_ends_at_its_time_or_size_or_with_the_store(store, peer, tmp_path):
    file, client = tmp_path / "trace", store.connect()
    assert Recorder(store, file, "--seconds", "0.01").end()[0] == 0
    assert replay(peer, file)["requests"] == 0
    recorder = Recorder(store, file, "--max-size", "1K")
    client.pipeline([("INCR", "a")] * 100)
    status, output = recorder.end()
    assert status == 0 and "--max-size" in output
    assert replay(peer, file)["requests"] == 1024 // len(event("INCR", "a"))
    tool("backup", store.address, tmp_path / "backup")
    recorder = Recorder(store, file)
    tool("restore", "--replace", store.address, tmp_path / "backup")
    assert "a restore has replaced the data" in recorder.end()[1]
    recorder = Recorder(store, file)
    store.kill()
    assert "usable, but ends early" in recorder.end()[1]
    replay(peer, file, "--replace")
    assert peer.connect()("GET", "a") == b"100"


def test_speed_divides_the_pauses_and_dates_move_with_the_replay(shared_peer, tmp_path):
    file, then_ms = tmp_path / "trace", 1500000000000
    due_ms = then_ms + HOUR_MS
    file.write_bytes(trace(
        event("SET", "a", 1, "PXAT", due_ms), event("SET", "b", due_ms, "exat", due_ms // 1000),
        event("SET", "c", 1), event("EXPIREAT", "c", due_ms // 1000, time_us=3000 * SECOND),
        event("SET", "d", 1, flags=STATE), event("PEXPIREAT", "d", due_ms, flags=STATE),
        began_us=then_ms * 1000))
    report = replay(shared_peer, file, "--replace", "--speed", "10000")
    assert report["recorded_seconds"] == 3000 and report["seconds"] >= 0.3
    assert report["lag_us"]["count"] == 4
    for ttl in shared_peer.connect().pipeline(("PTTL", key) for key in "abcd"):
        assert ttl == pytest.approx(HOUR_MS, abs=130000)


def test_clients_that_came_one_after_another_share_a_connection(shared_peer, tmp_path):
    file = tmp_path / "trace"
    file.write_bytes(trace(*(event("INCR", "a", client=n // 4 * 2 + n % 2, time_us=n * SECOND)
                             for n in range(400))))
    ordered = replay(shared_peer, file, "--replace")
    assert ordered["connections"] == 2 and ordered["held_for_order"] > 0
    assert replay(shared_peer, file, "--replace", "--unordered")["held_for_order"] == 0


def test_clients_that_came_together_do_not(shared_peer, tmp_path):
    file = tmp_path / "trace"
    file.write_bytes(trace(*(event("SET", n, 1, client=n, time_us=n) for n in range(50))))
    assert replay(shared_peer, file, "--replace")["connections"] == 50
    assert replay(shared_peer, file, "--replace", "--copies", "100")["connections"] == 1000


def test_a_recording_under_nohup_outlives_its_terminal(store, tmp_path):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    recorder = Recorder(store, tmp_path / "trace")
    signal.signal(signal.SIGHUP, before)
    recorder.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        recorder.wait(0.3)
    recorder.stop()


def test_a_trace_longer_than_the_window_is_played_whole(shared_peer, tmp_path):
    (tmp_path / "trace").write_bytes(trace(*[event("INCR", "a")] * 7000))
    assert replay(shared_peer, tmp_path / "trace", "--replace", "--copies", "10")["errors"] == 0
    assert shared_peer.connect()("MGET", "a", "copy10:a") == [b"7000"] * 2


def test_only_new_errors_fail_a_replay(shared_peer, tmp_path):
    (tmp_path / "trace").write_bytes(trace(
        event("SET", "a", "x"), event("LPOP", "a", flags=FAILED), event("GET", "a", flags=NESTED),
        event("INCR", "a", flags=NESTED | JOINED)))
    result = tool("replay", shared_peer.address, tmp_path / "trace", "--replace")
    assert result.returncode == 1 and "1 requests got an error" in result.stderr
    assert ["errors", "1"] in [line.split() for line in result.stdout.splitlines()]


GOOD = event("SET", "key", "value")


@pytest.mark.parametrize("data, options, message", [
    (trace(GOOD), (), "has keys; give --replace"),
    (b"", None, "not a trace"),
    (b"cloister backup\n" * 9, None, "not a trace"),
    (trace(GOOD)[:20], None, "cut short"),
    (trace(GOOD)[:-1], None, "cut short"),
    (trace(GOOD).replace(b"value", b"valve"), None, "damaged"),
    (trace(GOOD, version=2), None, "has format 2"),
    (trace(GOOD, GOOD[:12] + b"\xff" * 4 + GOOD[16:]), None, "event 2 makes no sense"),
    (trace(event("GET", "a", time_us=1 << 62)), None, "makes no sense"),
    (trace(event("GET", "a", time_us=1), GOOD), None, "makes no sense"),
    (trace(event("GET", "a", database=16)), None, "makes no sense"),
    (trace(GOOD, event("GET", "a", flags=NESTED | JOINED)), None, "makes no sense"),
    (trace(event("GET", "a", flags=STATE), GOOD), None, "makes no sense"),
    (trace(GOOD.replace(b"*3", b"*9")), None, "commands on data"),
    (trace(event("CONFIG", "SET", "maxclients", 9)), None, "commands on data"),
    (trace(event("SAVE")), None, "commands on data"),
    (trace(event("RENAME", "a")), None, "commands on data"),
    (trace(GOOD), ("--replace", "--speed", "nan"), "--speed takes"),
    (trace(GOOD), ("--replace", "--clients", "0"), "--clients takes"),
    (trace(GOOD), ("--replace", "--clients", "101", "--copies", "100"), "over 10000 connections"),
    (trace(event("FLUSHDB", flags=NESTED)), ("--replace", "--copies", "2"), "inside an EXEC"),
    (trace(GOOD), ("--replace", "--seconds", "1"), "replay takes no --seconds"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_refused_replay_changes_nothing(shared_peer, tmp_path, data, options, message):
    client = shared_peer.connect()
    client("SET", "key", "kept")
    (tmp_path / "trace").write_bytes(data)
    result = tool("replay", shared_peer.address, tmp_path / "trace",
                  *(("--replace",) if options is None else options))
    assert result.returncode in (1, 2) and message in result.stderr
    assert client("GET", "key") == b"kept"


def test_a_server_with_too_few_connections_keeps_its_data(new_store, tmp_path):
    store = new_store("--open", "--max-clients", "3")
    client = store.connect()
    client("SET", "key", "kept")
    (tmp_path / "trace").write_bytes(trace(GOOD))
    result = tool("replay", store.address, tmp_path / "trace", "--replace", "--clients", "5")
    assert result.returncode == 1 and client("GET", "key") == b"kept"
