# SPDX-License-Identifier: GPL-2.0-only
"""Each limit holds, and far beyond it a request is refused in little time and memory."""

import os
import re
import subprocess

import pytest

from machine import BUILD

CAPS = "ulimit -v 400000; ulimit -t 30"  # of CPU time, which a busy host does not stretch


def check(path):
    return subprocess.run(["sh", "-c", f'{CAPS}; exec "$0" cell check "$1"', BUILD / "bin/cloister",
                           path], capture_output=True, text=True)


def check_body(folder, body):
    (folder / "cell.dts").write_text(f'/ {{ memory = "1G"; {body} }};')
    return check(folder / "cell.dts")


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch(f"cloister: [^:]*:.*({cause}).*\n", result.stderr), result.stderr[:3000]


def nodes(text):
    return lambda count: "".join(text.replace("#", str(number)) for number in range(count))


@pytest.mark.parametrize("body, limit, far, cause", [
    (lambda size: f'label = "{"a" * size}";', 63, 900_000, "up to 63"),
    (lambda size: f'arguments = "{"a" * size}";', 8191, 900_000, "limit of 8191"),
    (lambda count: f"cpu-count = <{count}>;", 8192, 2**32 - 1, "8192"),
    (lambda count: f'kind = "core"; node-count = <{count}>;', 128, 2**32 - 1, "128"),
    (lambda count: f"children = <{count}>;", 16, 2**32 - 1, "16"),
    (lambda seconds: f'watchdog = "{seconds}s";', 86400, 10**9, "a day|limit"),
    (nodes('link# { peer = "p#"; };'), 32, 4000, "32"),
    (nodes('nic# { peer = "p#"; };'), 16, 4000, "16"),
    (lambda count: "devices = " + ",".join(f'"{n // 32:02x}:{n % 32:02x}.0"' for n in range(count))
     + ";", 31, 8000, "31"),
    (nodes('storage# { file = "/d#"; };'), 4, 4000, "4"),
    (nodes('share# { path = "/s#"; };'), 8, 4000, "8"),
    (lambda size: f'link {{ peer = "p"; group = "{"g" * size}"; }};', 31, 900_000, "31"),
    (lambda size: f'share {{ path = "/{"p/" * size}"; }};'.replace('/";', '";'), 511, 400_000,
     "1023"),
], ids=["name", "arguments", "cpus", "nodes", "children", "watchdog", "links", "nics", "devices",
        "storages", "shares", "group", "path"])
def test_a_cell_file_may_reach_a_limit_and_not_pass_it(tmp_path, body, limit, far, cause):
    assert check_body(tmp_path, body(limit)).stderr == ""
    for amount in limit + 1, far:
        assert_refused(check_body(tmp_path, body(amount)), cause)


def test_check_shows_how_a_cell_may_grow(tmp_path):
    shown = check_body(tmp_path, 'kind = "core"; node-count = <3>; boot-memory = "512M"; '
                                 "balance { max-cpu-count = <2>; };").stdout
    assert re.search(r"boot.memory\W+512 MiB.*node.count\W+3.*max.cpu.count\W+2", shown, re.DOTALL)


def test_size_and_nesting_of_a_cell_file(tmp_path):
    assert_refused(check_body(tmp_path, "nic { a { }; };"), "nic")
    assert_refused(check_body(tmp_path, "a {" * 9000 + "};" * 9000), "nested")
    assert_refused(check_body(tmp_path, nodes("a#;")(100_000)), "10000 statements")
    assert_refused(check_body(tmp_path, f"cpu-count = <{'(' * 100_000}1{')' * 100_000}>;"), "nest")
    (tmp_path / "loop.dtsi").write_text('/include/ "loop.dtsi"')
    assert_refused(check_body(tmp_path, '/include/ "loop.dtsi"'), "nest")
    os.truncate(tmp_path / "cell.dts", 1 << 40)
    assert_refused(check(tmp_path / "cell.dts"), "too large")
    assert_refused(check("/dev/zero"), "too large")


def test_what_only_a_machine_can_refuse(machine):
    def refusal(command):
        result = machine.run(f"{CAPS}; cloister {command}")
        assert result.status == 1 and len(result.stderr.splitlines()) == 1, result
        return result.stderr

    machine.check(f"truncate -s {1 << 40} /run/huge")
    for properties, cause in [(dict(image="/run/huge"), "3 GiB"),
                              (dict(image="hello", initrd="/run/huge"), "3 GiB"),
                              (dict(image="hello", memory="200T"), "spare"),
                              (dict(image="hello", cpu_count=8192), "free")]:
        assert cause in refusal(f"cell run {machine.cell_file('huge', **properties)}")
    machine.check("rm /run/huge")
    assert "limit of 63" in refusal("cell show $(printf %0100000d 0)")

    machine.check(f"cloister cell create {machine.cell_file('hub')}; "
                  "for peer in $(seq 64); do cloister link add hub p$peer --size 64K; done")
    assert "64" in refusal("link add hub last")
    assert [cell["name"] for cell in machine.json("cell list")] == ["root", "hub"]
