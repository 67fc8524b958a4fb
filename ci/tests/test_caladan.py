# SPDX-License-Identifier: GPL-2.0-only
"""Caladan on a file of the build machine's: its command, its frozen format, and being killed."""

import json
import os
import struct
import subprocess

import pytest

from machine import TOP

COMMAND = TOP / "build/bin/caladan"
EXERCISE = TOP / "build/test-images/caladan-exercise"
BLOCK = 4096
LABEL = 32768
RING = LABEL + BLOCK


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, timeout=300)


@pytest.fixture
def area(tmp_path):
    """Three commits of eight entries."""
    path = tmp_path / "area"
    assert run(EXERCISE, "24", path).returncode == 0
    return path


def crc32c(data):
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82f63b78 if crc & 1 else 0)
    return crc ^ 0xffffffff


def twin(data, magic):
    assert struct.unpack_from("<8sII", data) == (magic, crc32c(data[12:]), 1)
    return data[24:]


def test_the_format_is_the_one_in_the_manual(area):
    data = area.read_bytes()
    assert data[:LABEL] == data[-LABEL:]
    label = twin(data[:LABEL], b"CALADAN\n")
    total, features, count, name, offset, size, salt, kind = struct.unpack_from(
        "<QII88x96sQQQI", label)
    assert (total, features, count, name.rstrip(b"\0"), kind) == (len(data), 0, 1, b"numbers", 0)
    assert data[offset:][:72] == data[offset + size - BLOCK:][:72]
    same_salt, position, settled, *_ = struct.unpack("<6Q", twin(data[offset:][:72], b"CALANCH\n"))
    assert same_salt == salt

    ring, entries, checksums = data[offset + BLOCK:], [], b""
    while position < settled:
        checksum, word = struct.unpack_from("<II", ring, position)
        payload = ring[position + 8:position + 8 + word % (1 << 30)]
        assert checksum == crc32c(struct.pack("<QI", salt ^ position, word) + payload)
        unit = 8
        if word >> 30 == 1:
            assert struct.unpack("<QQQ", payload) == (salt, position, 1)
            checksums = b""
        elif word >> 30 == 2:
            entries.append(int(payload.partition(b";")[0]))
        else:
            assert struct.unpack("<II", payload) == (crc32c(checksums), 0)
            unit = BLOCK
        checksums += struct.pack("<I", checksum)
        position = -(-(position + 8 + len(payload)) // unit) * unit
    assert entries == list(range(24))


def test_the_command_lists_checks_and_dumps_without_writing(area):
    before = area.read_bytes()
    assert json.loads(run(COMMAND, "list", area, "--json").stdout)[0]["name"] == "numbers"
    assert "numbers: whole, 24 entries" in run(COMMAND, "check", area).stdout
    assert run(COMMAND, "dump", area, "numbers").stdout.startswith("32\t32\t0;aaaaab")
    last = json.loads(run(COMMAND, "dump", area, "numbers", "--json").stdout.splitlines()[-1])
    assert bytes.fromhex(last["hex"]).startswith(b"23;")
    assert 'no log "other"' in run(COMMAND, "dump", area, "other").stderr
    assert run(COMMAND, "dump", area).returncode == 2
    assert area.read_bytes() == before


def test_damage_is_named_and_the_rest_is_read(area):
    with area.open("r+b") as file:
        file.seek(RING + 45)
        file.write(b"!")
    result = run(COMMAND, "check", area, "--json")
    assert result.returncode == 1 and "damaged at position 32" in result.stderr
    assert json.loads(result.stdout)[0]["entries"] == 16
    assert "damaged at position 32" in run(EXERCISE, "1", area).stdout


def test_what_is_no_area_is_left_alone(tmp_path):
    path = tmp_path / "notes"
    for text, reason in (("notes\n", "at least"), ("notes\n" * 50000, "neither Caladan's nor")):
        path.write_text(text)
        assert reason in run(EXERCISE, "1", path).stdout
        assert path.read_text() == text
    assert "needs the path" in run(EXERCISE, "1").stdout


def test_a_killed_program_loses_nothing_through_many_laps(area):
    durable = 24
    for lines in range(40, 240, 20):
        with subprocess.Popen([EXERCISE, "1000000", area], stdout=subprocess.PIPE) as program:
            try:
                assert int(program.stdout.readline().split()[1]) >= durable
                assert "open in another program" in run(COMMAND, "list", area).stderr
                for _ in range(lines):
                    program.stdout.readline()
            finally:
                program.kill()
            durable = max([durable + 8 * lines, *(int(line.split()[1]) for line in program.stdout)])
    assert run(COMMAND, "check", area).returncode == 0


def test_the_manuals_example_builds_against_the_installed_library(tmp_path):
    subprocess.run(["make", "-C", TOP, "install-caladan", f"PREFIX={tmp_path}", "DESTDIR="],
                   check=True)
    example = (TOP / "Documentation/caladan.md").read_text().split("```")[1]
    _, include, body = example.split("\n", 2)
    (tmp_path / "example.c").write_text(f"""{include}
        #include <err.h>
        #include <stdio.h>
        #include <string.h>
        static void on_durable(void *context, int error) {{ puts(error ? "lost" : context); }}
        int main(void) {{
            char path[] = "area", context[] = "durable";
            {body}
            return caladan_close(area);
        }}""")
    result = subprocess.run(
        "cc -Wall -Werror example.c $(pkg-config --cflags --libs caladan) && ./a.out && "
        "bin/caladan dump area events", shell=True, cwd=tmp_path, check=True, text=True,
        stdout=subprocess.PIPE, env=os.environ | {"PKG_CONFIG_PATH": f"{tmp_path}/lib/pkgconfig"})
    assert result.stdout == "durable\n32\t5\thello\n"
