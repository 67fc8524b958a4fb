# SPDX-License-Identifier: GPL-2.0-only
"""Cell files as people write them, and the command's usage. These need no machine."""

import json
import re
import subprocess

import pytest

from machine import TOP

CLEAN = '// A cell\n/dts-v1/;\n/ {\nkind = "linux";\ncpu-count = <2>;\nmemory = "256M";\n};\n'


def cloister(*arguments):
    return subprocess.run([TOP / "build/bin/cloister", *arguments], capture_output=True, text=True)


def check(folder, text):
    (folder / "web.dts").write_bytes(text if isinstance(text, bytes) else text.encode())
    return cloister("cell", "check", folder / "web.dts", "--json")


@pytest.mark.parametrize("old, new", [
    ("\n", "\r\n"), ("\n", "\r"), ("//", "\ufeff//"), ("/dts-v1/;", ""), ("};\n", "};"),
    ("<2>", '"2"'), ("linux", "Linux"), ("256M", "256 MiB"), ("256M", "0.25g"), ("256M", "255mb"),
    ('memory = "256M";', '/include/ "size.dtsi"'),
])
def test_other_spellings_mean_the_same(tmp_path, old, new):
    (tmp_path / "size.dtsi").write_text('memory = "256M";')
    assert json.loads(check(tmp_path, CLEAN.replace(old, new)).stdout) == {
        "name": "web", "kind": "linux", "cpu_count": 2, "memory": 256 << 20,
        "share_cores": False, "sealed": False}


@pytest.mark.parametrize("old, new, cause", [
    ("memory", "memroy", ': memroy: .*did you mean "memory"'),
    ("kind", "name", ': name: .*did you mean "label"'),
    ('"256M"', "<256>", ": memory: .*no unit"),
    ("256M", "1,5G", ": memory: .*ambiguous"),
    ("<2>", "<0>", ": cpu-count: .*at least one"),
    ("<2>;", '<2>; cpu-list = "1";', ": cpu-count: .*keep one"),
    ("<2>;", "<2>; cache = <25>;", ': cache: .*"25%"'),
    ("<2>;", '<2>; memory-bandwidth = "2.5%";', ": memory-bandwidth: .*whole share"),
    ("<2>;", "<2>; sealed = <0>;", ": sealed: .*no value"),
    ("<2>;", '<2>; label = "\\x1b[2J";', r': label: "\\x1b\[2J" cannot name'),
    ("<2>;", "<2> // two\n", ":5: .*semicolon"),
    ("<2>", "2", ":5: .*<2>"),
    ("<2>;", "<2>; cpu-count = <3>;", ":5: cpu-count: Duplicate"),
    ('"linux"', "\u201clinux\u201d", ":4: .*curly"),
    ('"linux"', '"linux', ":4: .*closing straight quote"),
    ("};", "", r':\d: .*closing "};"'),
    ("};", "gadget {}; };", ": gadget: unknown node"),
    ("<2>;", '<2>; image = /incbin/("/dev/zero");', ": dtc"),
])
def test_a_slip_is_named(tmp_path, old, new, cause):
    result = check(tmp_path, CLEAN.replace(old, new))
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch(f"cloister: .*/web.dts{cause}.*\n", result.stderr)


def test_compiled_and_unreadable_files(tmp_path):
    tree = subprocess.check_output(["dtc", "-q"], input=CLEAN.encode())
    assert check(tmp_path, tree).stdout == check(tmp_path, CLEAN).stdout != ""
    assert "truncated" in check(tmp_path, tree[:-8]).stderr
    assert "UTF-16" in check(tmp_path, CLEAN.encode("utf-16")).stderr
    assert "too large" in check(tmp_path, CLEAN + " " * (1 << 20)).stderr


@pytest.mark.parametrize("file", sorted(TOP.glob("configs/*.dts")), ids=lambda file: file.stem)
def test_examples_are_valid(file):
    assert json.loads(cloister("cell", "check", file, "--json").stdout)["name"] == file.stem


@pytest.mark.parametrize("words", [
    "", "cell", "cell lsit", "cell show", "cell show a b", "info --follow", "info --bogus",
    "cell wait a --timeout", "cell wait a --timeout soon", "pool set", "pool set --memory 12",
])
def test_wrong_usage(words):
    result = cloister(*words.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch('cloister: .*; see "cloister.* --help"\n', result.stderr)


def test_every_listed_command_has_help():
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", cloister("--help").stdout, re.MULTILINE)
    assert "cell run" in commands
    for command in commands:
        assert cloister(*command.split(), "--help").stdout.startswith(f"Usage: cloister {command} ")
