# SPDX-License-Identifier: GPL-2.0-only
"""What a nic may send and receive, and how fast."""

import json
import re
import subprocess

import pytest

from machine import TOP

ROOT, CELL = "10.9.0.1", "10.9.0.2"


def nic(rules):
    return f'nic {{ address = "{CELL}/24"; {rules} }};'


def check(folder, body):
    (folder / "a.dts").write_text(f'/ {{ kind = "linux"; memory = "64M"; nic {{ {body} }}; }};')
    return subprocess.run([TOP / "build/bin/cloister", "cell", "check", folder / "a.dts", "--json"],
                          capture_output=True, text=True)


def test_rules_are_read_as_people_write_them(tmp_path):
    result = check(tmp_path, 'receive = " TCP  80-90 From 10.0.0.0/8", "icmp"; '
                             'send = "udp 53 to fd00::1", "any to 10.1.2.3";')
    shown = json.loads(result.stdout)["nic"]
    assert shown["receive"] == ["tcp 80-90 from 10.0.0.0/8", "icmp"]
    assert shown["send"] == ["udp 53 to fd00::1/128", "any to 10.1.2.3/32"]
    assert shown["enforced_by"] == "root"


@pytest.mark.parametrize("body, cause", [
    ('send = "http";', "starts with tcp"), ('send = "tcp 80, udp 53";', "tcp 80, udp 53"),
    ('send = "tcp 80 from 10.0.0.1";', "80-90 to 10"), ('receive = "tcp 90-80";', "lower port"),
    ('receive = "tcp from 10.0.0.1/33";', "33"), ("receive = <80>;", "list of rules"),
    ("send = " + ", ".join(['"tcp"'] * 33) + ";", "at most 32"),
    ('parent = "eth0"; receive = "tcp 80";', "receive: nothing outside the cell"),
    ('peer = "other"; rate = "1Mbit";', "rate: nothing outside the cell"),
])
def test_a_rule_that_is_wrong_or_that_nobody_would_enforce_is_refused(tmp_path, body, cause):
    result = check(tmp_path, body)
    assert result.returncode == 1 and cause in result.stderr


def test_root_enforces_rules_and_takes_new_ones(machine):
    cell = machine.run_linux("guest", nic('receive = "tcp 80";'))

    def inside(command):
        return machine.run(f"cloister cell exec guest -- sh -c '{command}'")

    def change(rules):
        machine.check(f"cloister cell rules guest {machine.cell_file('new', nic(rules))}")

    def received():
        """By root's end so far: bytes, dropped frames, and the time in seconds."""
        text = machine.check("cd /sys/class/net/cloister0/statistics; "
                             "cat rx_bytes rx_dropped /proc/uptime")
        return [float(number) for number in re.findall(r"[\d.]+", text)[:3]]

    inside("for port in 80 81; do setsid setsid nc -ll -p $port -e echo hi >/dev/null 2>&1; done")
    machine.until(f"nc -w 1 {CELL} 80 </dev/null | grep -q hi")
    assert "hi" not in machine.run(f"nc -w 1 {CELL} 81 </dev/null").stdout
    assert inside(f"ping -c 1 -W 1 {ROOT}").status != 0

    change('send = "icmp"; receive = "tcp 81";')
    assert cell.show()["nic"]["send"] == ["icmp"]
    machine.until(f"nc -w 1 {CELL} 81 </dev/null | grep -q hi")
    assert inside(f"ping -c 1 -W 60 {ROOT}").status == 0

    change('rate = "1Mbit";')
    dropped = received()[1]
    inside(f"ip address add 10.9.0.3/24 dev eth0; ping -c 1 -W 1 -I 10.9.0.3 {ROOT}")
    assert received()[1] > dropped

    machine.check("setsid setsid sh -c 'nc -l -p 5000 -e dd of=/dev/null' >/dev/null 2>&1")
    before = received()
    machine.until(f"cloister cell exec guest -- sh -c 'head -c 250000 /dev/zero | nc {ROOT} 5000'")
    size, _, seconds = (now - was for now, was in zip(received(), before))
    assert size > 250000 and size * 8 / seconds < 1.05e6
