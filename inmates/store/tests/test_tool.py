# SPDX-License-Identifier: GPL-2.0-only
"""cloister-store: backups, restores and imports while the store serves."""

import subprocess

import pytest

from clients.stream import commands
from machine import BUILD

TOOL = BUILD / "tests/store/tool"


def tool(*arguments):
    return subprocess.run([TOOL, *arguments], capture_output=True, text=True, timeout=120)


def fill(client):
    client.pipeline(commands(seed=7, count=3000))
    numbers = range(20000)
    client.pipeline([
        ("SELECT", 0), ("SET", "large", b"\0v" * 2000000), ("RPUSH", "long", *numbers),
        ("HSET", "wide", *numbers), ("SADD", "many", *numbers), ("ZADD", "ranked", *numbers),
        ("PEXPIREAT", "wide", 4102444800000), *(("SET", n, n) for n in range(3000))])


def test_a_backup_is_restored_over_other_data_and_lasts(new_store, tmp_path):
    store, file = new_store("--open"), tmp_path / "backup"
    client = store.connect()
    fill(client)
    expected = client.contents()
    assert tool("backup", store.address, file).returncode == 0
    assert file.stat().st_mode & 0o077 == 0
    client.pipeline(commands(seed=8, count=1000))
    assert "give --replace" in tool("restore", store.address, file).stderr
    restored = tool("restore", "--replace", store.address, file)
    assert (restored.stdout, restored.stderr) == (f"restored {len(expected)} keys\n", "")
    store.kill()
    assert new_store("--open").connect().contents() == expected


def test_a_backup_is_the_data_of_one_moment_and_a_restore_shows_nothing_early(new_store):
    store = new_store("--open")
    taker, client = store.connect(), store.connect()
    fill(client)
    version, parts = taker("BACKUP", "TAKE"), []
    assert client("BACKUP", "TAKE").startswith("BUSY")
    moments = []
    while not parts or parts[-1]:
        step = len(parts)
        client.pipeline([*commands(seed=step, count=100), ("SELECT", 0), ("SET", "step", step),
                         ("LPOP", "long", 7), ("RPUSH", "long", step), ("SPOP", "many", 7),
                         ("RENAME", step, f"renamed{step}"), ("BGREWRITEAOF",)])
        moments = [*moments[-1:], client.contents()]
        parts.append(taker("BACKUP", "READ"))
    assert len(parts) > 4

    stream = b"".join(parts)
    assert taker("BACKUP", "RESTORE", version) == "OK"
    for at in range(0, len(stream), 100001):
        assert taker("BACKUP", "WRITE", stream[at:at + 100001]) == "OK"
    assert client.contents() == moments[1]
    taker("BACKUP", "COMMIT")
    assert client.contents() == moments[0]


@pytest.mark.parametrize("harm, message", [
    (lambda data: data[:-1], "damaged or cut short"),
    (lambda data: data.replace(b"value", b"valve"), "damaged or cut short"),
    (lambda data: b"REDIS0010" * 9, "not a backup"),
])
def test_a_damaged_backup_changes_nothing(shared_store, tmp_path, harm, message):
    client, file = shared_store.connect(), tmp_path / "backup"
    client("SET", "key", "value")
    tool("backup", shared_store.address, file)
    client("SET", "key", "newer")
    file.write_bytes(harm(file.read_bytes()))
    assert message in tool("restore", "--replace", shared_store.address, file).stderr
    assert client("GET", "key") == b"newer"


def test_a_failed_backup_leaves_the_older_one(shared_peer, tmp_path):
    (tmp_path / "backup").write_text("older")
    assert tool("backup", shared_peer.address, tmp_path / "backup").returncode == 1
    assert [file.read_text() for file in tmp_path.iterdir()] == ["older"]


def test_import(store, peer, tmp_path):
    source = peer.connect()
    fill(source)
    expected = source.contents()
    source("XADD", "stream", "*", "a", 1)
    assert "not a Cloister store" in tool("import", peer.address, store.address).stderr
    source("CONFIG", "SET", "requirepass", "secret")
    (tmp_path / "password").write_text("secret\n")
    assert "NOAUTH" in tool("import", store.address, peer.address).stderr

    result = tool("import", store.address, peer.address, "--redis-password-file",
                  tmp_path / "password")
    assert result.returncode == 1 and "left out 1 keys" in result.stderr
    copied = store.connect().contents()
    assert copied.keys() == expected.keys()
    for key, (kind, value, expiry) in expected.items():
        assert copied[key] == (kind, value, pytest.approx(expiry, abs=120000))
