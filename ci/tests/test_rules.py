# SPDX-License-Identifier: GPL-2.0-only
"""What a nic may send and receive, and how fast it and a storage may be."""

import json
import subprocess

import pytest

from clients import flood
from machine import TOP
from machine.session import repeats

ROOT, CELL = flood.ROOT, flood.CELL
NAMESPACE = 'parent = "nvme0"; namespace = <3>;'
DISK = 'file = "/tmp/limited.img";'


def nic(rules):
    return f'nic {{ address = "{CELL}/24"; {rules} }};'


def check(folder, body, node="nic", kind="linux"):
    (folder / "a.dts").write_text(f'/ {{ kind = "{kind}"; memory = "64M"; {node} {{ {body} }}; }};')
    return subprocess.run([TOP / "build/bin/cloister", "cell", "check", folder / "a.dts", "--json"],
                          capture_output=True, text=True)


def test_rules_are_read_as_people_write_them(tmp_path):
    result = check(tmp_path, 'receive = " TCP  80-90 From 10.0.0.0/8", "icmp"; '
                             'send = "udp 53 to fd00::1", "any to 10.1.2.3";')
    shown = json.loads(result.stdout)["nic"]
    assert shown["receive"] == ["tcp 80-90 from 10.0.0.0/8", "icmp"]
    assert shown["send"] == ["udp 53 to fd00::1/128", "any to 10.1.2.3/32"]
    assert shown["enforced_by"] == {"send": "root", "receive": "root"}


@pytest.mark.parametrize("body, cause", [
    ('send = "http";', "starts with tcp"), ('send = "tcp 80, udp 53";', "tcp 80, udp 53"),
    ('send = "tcp 80 from 10.0.0.1";', "80-90 to 10"), ('receive = "tcp 90-80";', "lower port"),
    ('receive = "tcp from 10.0.0.1/33";', "33"), ("receive = <80>;", "list of rules"),
    ("send = " + ", ".join(['"tcp"'] * 33) + ";", "at most 32"),
    ('parent = "eth0"; receive = "tcp 80";', "receive: nothing outside the cell"),
    ('parent = "eth0"; receive = "tcp 80"; self-enforced;', "only a dataplane cell"),
    ('peer = "other"; rate = "1Mbit";', "rate: nothing outside the cell"),
])
def test_a_rule_that_is_wrong_or_that_nobody_would_enforce_is_refused(tmp_path, body, cause):
    result = check(tmp_path, body)
    assert result.returncode == 1 and cause in result.stderr


@pytest.mark.parametrize("node, body, enforcers", [
    ("nic", 'parent = "eth0"; rate = "1Gbit"; receive-rate = "1Gbit"; self-enforced;',
     {"rate": "device", "receive_rate": "cell"}),
    ("nic", 'peer = "other"; rate = "1Gbit"; self-enforced;', {"rate": "cell"}),
    ("nic", 'rate = "1Gbit"; self-enforced;', {"rate": "root"}),
    ("storage", 'file = "d"; rate = "1M"; iops = <9>;', {"rate": "root", "iops": "root"}),
    ("storage", f'{NAMESPACE} iops = <9>; self-enforced;', {"iops": "cell"}),
])
def test_each_rule_has_its_enforcer(tmp_path, node, body, enforcers):
    shown = json.loads(check(tmp_path, body, node, "dataplane").stdout)
    assert shown[node]["enforced_by"] == enforcers


@pytest.mark.parametrize("text, rate", [
    ("50M", 50 << 20), (" 50 MiB/s", 50 << 20), ("0.5 GB/S", 1 << 29), ("400Mbit", 50_000_000),
    ("400 Mb/s", 50_000_000), ("50M/h", None), ("50", None), ("1K", None), ("fast", None)])
def test_a_storages_rate_is_read_in_bytes_or_bits(tmp_path, text, rate):
    result = check(tmp_path, f'file = "d"; rate = "{text}";', "storage")
    if rate:
        assert json.loads(result.stdout)["storage"]["rate_per_second"] == rate
    else:
        assert result.returncode == 1 and "storage: rate: " in result.stderr


def test_a_rate_for_a_cells_own_queues_needs_its_say_so(tmp_path):
    result = check(tmp_path, f'{NAMESPACE} rate = "1M";', "storage", "dataplane")
    assert result.returncode == 1 and "rate: nothing outside the cell" in result.stderr


def change_rules(cell, body, **properties):
    file = cell.machine.cell_file("new", body, **properties)
    return cell.machine.run(f"cloister cell rules {cell.name} {file}")


def seconds_for(machine, command):
    """Never less than it took. A limit can only make that longer, however slow the machine is."""
    times = machine.check(f"cat /proc/uptime; {command} >/dev/null; cat /proc/uptime").split()
    return float(times[2]) - float(times[0]) + 0.01


@pytest.mark.long
def test_root_enforces_rules_and_takes_new_ones(machine):
    cell = machine.run_linux("guest", nic('receive = "tcp 80";'))

    def inside(command):
        return machine.run(f"cloister cell exec guest -- sh -c '{command}'")

    def change(rules):
        assert change_rules(cell, nic(rules)).status == 0

    def pings_heard():
        """InEchos. Root also hears ICMP errors of its own, about cells that have gone."""
        return machine.check("awk '/^Icmp: [0-9]/ { print $10 }' /proc/net/snmp")

    inside("for port in 80 81; do setsid setsid nc -ll -p $port -e echo hi >/dev/null 2>&1; done")
    machine.until(f"nc -w 1 {CELL} 80 </dev/null | grep -q hi")
    assert "hi" not in machine.run(f"nc -w 1 {CELL} 81 </dev/null").stdout
    assert inside(f"ping -c 1 -W 1 {ROOT}").status != 0

    change('send = "icmp"; receive = "tcp 81";')
    assert cell.show()["nic"]["send"] == ["icmp"]
    machine.until(f"nc -w 1 {CELL} 81 </dev/null | grep -q hi")
    assert inside(f"ping -c 1 -W 60 {ROOT}").status == 0

    change('rate = "100Mbit";')
    for way in list(flood.WAYS)[:repeats(1, len(flood.WAYS))]:
        assert flood.measure(cell, way, mebibytes=24) < 105e6, way
    change('rate = "5Mbit";')  # which even a slow host could exceed
    # So little fits in the socket, and drains after the cell has its usual MTU back.
    assert flood.measure(cell, list(flood.WAYS)[0], mebibytes=2) < 6e6

    # With a neighbour entry that stays, so that the forged pings themselves are sent.
    root_mac = machine.check(f"cat /sys/class/net/{flood.INTERFACE}/address").strip()
    ping, heard = f"arp -s {ROOT} {root_mac}; ping -c 1 -W 1", pings_heard()
    inside(f"ip address add 10.9.0.3/24 dev eth0; {ping} -I 10.9.0.3 {ROOT}")
    inside(f"ip link set eth0 address 02:00:00:00:00:99; {ping} {ROOT}")
    assert pings_heard() == heard
    inside(f"ip link set eth0 address {cell.show()['nic']['mac']}; {ping} -W 60 {ROOT}")
    assert pings_heard() != heard


@pytest.mark.long_only
def test_root_limits_a_served_disk_across_changes_and_its_own_restart(machine):
    machine.check("truncate -s 64M /tmp/limited.img")
    cell = machine.run_linux("guest", f'storage {{ {DISK} rate = "1M"; }};')
    machine.until("cloister cell exec guest -- test -e /dev/cld0")

    def transfer(operands):
        return seconds_for(machine, f"cloister cell exec guest -- dd {operands}")

    assert transfer("if=/dev/zero of=/dev/cld0 bs=64k count=64 oflag=direct") > 3.9
    assert change_rules(cell, f"storage {{ {DISK} iops = <20>; }};").status == 0
    machine.restart_daemon()
    assert cell.show()["storage"]["enforced_by"] == {"iops": "root"}
    assert transfer("if=/dev/cld0 of=/dev/null bs=4k count=81 iflag=direct") > 3.9
    # At the old limit this would outlast the command's time-out.
    assert change_rules(cell, f"storage {{ {DISK} }};").status == 0
    transfer("if=/dev/cld0 of=/dev/null bs=4k count=8192 iflag=direct")


@pytest.mark.long_only
@pytest.mark.qemu
@pytest.mark.machine("--smp", "2")
@pytest.mark.parametrize("image, arguments, ready, namespace", [
    ("store", "--open", "store: ready", 2),
    ("/usr/bin/redis-server",
     "--protected-mode no --dir /storage --appendonly yes --appendfsync always", "Ready to", 3),
], ids=["store", "redis"])
def test_a_cell_on_its_own_devices_enforces_its_rules_and_takes_new_ones(
        machine, image, arguments, ready, namespace):
    def devices(nic_rules, limits=""):
        return (f'nic {{ parent = "eth0"; address = "10.0.2.20/24"; {nic_rules} self-enforced; }}; '
                f'storage {{ parent = "nvme0"; namespace = <{namespace}>; {limits} '
                "self-enforced; };")

    def change(*rules):
        return change_rules(cell, devices(*rules), kind="dataplane")

    client, ping = "timeout 120 redis-cli -h 10.0.2.20", "ping -c 1 -W 2 10.0.2.20"
    cell = machine.run_cell("own", devices('receive = "tcp 6379";', "iops = <100000>;"),
                            kind="dataplane", memory="192M", image=image, arguments=arguments)
    cell.wait_for(ready)
    machine.until(f"ip neigh flush dev eth0; {client} ping | grep -q PONG")
    assert machine.run(ping).status != 0

    assert change('receive = "icmp"; rate = "100Mbit";').status == 0
    machine.until(ping)
    assert machine.run("timeout 3 redis-cli -h 10.0.2.20 ping").status != 0
    assert cell.show()["nic"]["enforced_by"] == {"rate": "device", "send": "cell",
                                                 "receive": "cell"}

    refused = change('rate = "40Gbit";', "iops = <5>;")
    assert refused.status == 1 and "would not set the VF's rate" in refused.stderr
    shown = cell.show()
    assert shown["nic"]["rate_mbit"] == 100 and "iops" not in shown["storage"]

    assert change("", "iops = <10>;").status == 0
    assert seconds_for(machine, f"{client} -r 21 incr count") > 3.9  # a write and a flush each
    assert machine.check(f"{client} get count") == "21\n"
    cell.do("restart")
    assert cell.show()["storage"]["iops"] == 10


@pytest.mark.long_only
def test_a_cell_limits_what_it_sends_to_a_peer_and_may_not_be_given_more_trust(machine):
    machine.check("truncate -s 64M /tmp/limited.img")
    link = 'nic {{ peer = "{}"; address = "{}/24"; {} }};'.format
    peer = machine.run_linux("peer", link("own", ROOT, ""))
    machine.run_cell("own", link("peer", CELL, 'rate = "1Mbit"; self-enforced;'), kind="dataplane",
                     memory="128M", image="/bin/busybox",
                     arguments="nc -ll -p 80 -e /bin/busybox head -c 500000 /dev/zero")
    machine.until(f"cloister cell exec peer -- ping -c 1 -W 1 {CELL}")
    fetch = f"sh -c '[ $(nc {CELL} 80 -e sh -c \"wc -c >&2\" 2>&1) = 500000 ]'"
    assert seconds_for(machine, f"cloister cell exec peer -- {fetch}") > 3.9

    refused = change_rules(peer, link("own", ROOT, 'rate = "1Mbit"; self-enforced;'),
                           kind="dataplane")
    assert refused.status == 1 and "nothing outside the cell" in refused.stderr
