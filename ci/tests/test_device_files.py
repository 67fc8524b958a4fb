# SPDX-License-Identifier: GPL-2.0-only
"""The device settings of cell files, through `cell check` on the host."""

import json
import subprocess

import pytest

from machine import BUILD


def check(tmp_path, body):
    path = tmp_path / "cell.dts"
    path.write_text(f'/dts-v1/; / {{ memory = "16M"; {body} }};')
    return subprocess.run([BUILD / "bin/cloister", "cell", "check", "--json", path],
                          capture_output=True, text=True)


def nic(setting):
    return f'nic {{ parent = "eth0"; {setting} }};'


@pytest.mark.parametrize("body, key, value", [
    ('devices = "3:0.0", " 0000:0A:1F.7 ";', "devices", ["0000:03:00.0", "0000:0a:1f.7"]),
    ('devices = "03:00.0, 03:00.1";', "devices", ["0000:03:00.0", "0000:03:00.1"]),
    ('io-ports = "0X2F8 - 0x2ff", "0x378";', "io_ports", ["0x2f8-0x2ff", "0x378-0x378"]),
    ('nic1 { parent = "1:0.0"; }; nic0 { parent = "a"; };', "nic1",
     {"parent": "0000:01:00.0", "slot": 2}),
    ("nic { };", "peer", "root"),
    ('nic0 { peer = "web"; }; nic1 { parent = "a"; };', "nic1", {"parent": "a", "slot": 1}),
    ('link { peer = "web"; size = "13 kb"; };', "link", {"peer": "web", "size": 16384}),
    ('share { path = "/srv"; read-only; };', "share", {"path": "/srv", "read_only": True}),
    ('storage { file = "/d.img"; };', "storage", {"file": "/d.img", "read_only": False}),
    (nic('mac = "02-AB-00-00-00-01";'), "mac", "02:ab:00:00:00:01"),
    (nic("mac = [02 ab 00 00 00 01];"), "mac", "02:ab:00:00:00:01"),
    (nic('rate = "2.5 Gbit/s";'), "rate_mbit", 2500),
    (nic('address = "10.0.0.1/8", "FD00:0::1/64";'), "address", "10.0.0.1/8,fd00::1/64"),
    (nic('address = "DHCP";'), "address", "dhcp"),
    (nic('port-cores = "080:1, 443:0", "53:2";'), "port_cores", "80:1,443:0,53:2"),
    (nic('poll-time = "0.5 MS";'), "poll_time", "500us"),
])
def test_spellings_give_the_clean_result(tmp_path, body, key, value):
    result = check(tmp_path, body)
    assert result.returncode == 0, result.stderr
    config = json.loads(result.stdout)
    assert config.get("nic", config)[key] == value


@pytest.mark.parametrize("body, message", [
    ('devices = "03:20.0";', "devices: \"03:20.0\" is not a PCI address"),
    ('devices = "03:00.0", "0000:03:00.0";', "listed twice"),
    ('io-ports = "378";', "io-ports: \"378\" is not a rising range"),
    ('io-ports = "0x10-0x20", "0x20";', "overlaps"),
    ("nic { vlan = <2>; };", "nic: vlan: only a nic with a parent has this"),
    ('nic { parent = "../x"; };', "nic: parent: "),
    (nic('peer = "web";'), "nic: peer: a nic is either"),
    ('link { size = "1M"; };', "link: this needs a line"),
    ('link { peer = "cell"; };', "link: peer: a cell cannot be its own peer"),
    ('link { peer = "a/b"; };', "is not a name"),
    ('link { peer = "web"; size = "65M"; };', "link: size: a link takes from 12 KiB to 64 MiB"),
    ('share { path = "/srv"; readonly; };', 'did you mean "read-only"'),
    ('storage { file = "d"; namespace = <1>; };', "storage: file: a disk is either"),
    ('storage { parent = "nvme0"; namespace = <1>; read-only; };', "storage: read-only: "),
    (nic('mac = "01:00:00:00:00:01";'), "multicast"),
    (nic("vlan = <4095>;"), "nic: vlan: 4095 is above"),
    (nic('rate = "100MB/s";'), "not a rate in bits"),
    (nic('address = "10.0.0.1";'), "prefix"),
    (nic('gateway = "10.0.0.1";'), "needs an address"),
    (nic('port-cores = "80";'), 'port-cores: "80" is not a port and one of the cell'),
    (nic('port-cores = "80:1,80:0";'), "port 80 is named twice"),
    (nic('poll-time = "5";'), "poll-time: \"5\" is not a time"),
    (nic('adress = "10.0.0.1/8";'), 'did you mean "address"'),
])
def test_a_mistake_is_named(tmp_path, body, message):
    result = check(tmp_path, body)
    assert result.returncode == 1 and message in result.stderr, result.stderr
