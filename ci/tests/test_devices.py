# SPDX-License-Identifier: GPL-2.0-only
"""Root's side of giving cells NICs, whole PCI functions and ports."""

import hashlib
import http.client
import re
import socket

import pytest

pytestmark = pytest.mark.qemu

PCI = "/sys/bus/pci/devices"
PF = "0000:01:00.0"
LEGACY, LEGACY_TWIN, UNRESETTABLE = "0000:00:10.0", "0000:00:14.0", "0000:00:11.0"
DRIVE, OPEN_PF = "0000:03:00.0", "0000:04:00.0"
SWITCHED, SWITCHED_TWIN = "0000:07:00.0", "0000:08:00.0"
STATE = (f"cloister cell list --json; cloister device list --json; cat /proc/ioports; "
         f"cat {PCI}/*/driver_override {PCI}/*/sriov_numvfs /sys/devices/system/cpu/online; "
         f"stat -c '%n %a' {PCI}/*/remove /sys/bus/pci/drivers/igb/unbind")
ECHO_PORT = 0x2e0  # reads as 0xe9
TEXT = "".join(f"{number}\n" for number in range(1, 50001))
DIGEST = hashlib.md5(TEXT.encode()).hexdigest()


def drive(name, bus):
    return ["-drive", f"if=none,id={name},driver=null-co,read-zeroes=on,size=32M,snapshot=on",
            "-device", f"nvme,bus={bus},drive={name},serial={name},max_ioqpairs=4"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


OUTSIDE_PORT = free_port()
crowded = pytest.mark.machine(
    "--forward", f"{OUTSIDE_PORT}:10.0.2.21:80",
    "--", "-device", "e1000,addr=0x10,romfile=", "-device", "e1000,addr=0x14,romfile=",
    "-device", "edu,addr=0x11",
    "-device", "pcie-root-port,id=own,chassis=11,addr=0x18", *drive("whole", "own"),
    "-device", "pcie-root-port,id=open,chassis=12,addr=0x19,disable-acs=on",
    "-device", "igb,bus=open,romfile=",
    "-device", "pcie-root-port,id=far,chassis=13,addr=0x1a",
    "-device", "x3130-upstream,id=switch,bus=far",
    "-device", "xio3130-downstream,id=left,bus=switch,chassis=14", *drive("one", "left"),
    "-device", "xio3130-downstream,id=right,bus=switch,chassis=15", *drive("two", "right"),
    "-chardev", "null,id=echo", "-device", f"isa-debugcon,chardev=echo,iobase={ECHO_PORT:#x}")


def nic(name="nic", parent="eth0", extra="", **texts):
    lines = "".join(f'{key} = "{value}"; ' for key, value in texts.items())
    return f'{name} {{ parent = "{parent}"; {lines}{extra} }};'


def function(machine, address):
    return next(row for row in machine.json("device list") if row["address"] == address)


def disk_of(machine, address):
    machine.until(f"ls -d {PCI}/{address}/nvme/*/nvme*n1")
    path = machine.check(f"basename {PCI}/{address}/nvme/*/nvme*n1").strip()
    disk = "/dev/" + re.sub(r"c\d+", "", path)  # nvme0c1n1 is a path to nvme0n1
    machine.until(f"[ -b {disk} ]")
    return disk


def create(machine, name, body="", **properties):
    machine.check(f"cloister cell create {machine.cell_file(name, body, **properties)}")
    return machine.json(f"cell show {name}")


def assert_refused(machine, reason, body="", **properties):
    before = machine.check(STATE)
    result = machine.run(f"cloister cell create {machine.cell_file('no', body, **properties)}")
    assert result.status == 1 and reason in result.stderr, result.stderr
    assert result.stderr.count("\n") == 1
    assert machine.check(STATE) == before


def fetch(address):
    return f"for try in $(seq 60); do wget -qO got http://{address}/text && break; sleep 1; done"


def assert_fetches(cell, address):
    assert DIGEST in cell.shell(f"rm -f got; {fetch(address)}; md5sum got")


SERVE = "mkdir -p /tmp/www; seq 50000 >/tmp/www/text; httpd -h /tmp/www"


@crowded
@pytest.mark.long_only
def test_two_linux_cells_talk_over_their_vfs(machine):
    one, two = (machine.run_linux(name, nic(address=f"10.0.2.{host}/24", gateway="10.0.2.2"))
                for name, host in (("one", 21), ("two", 22)))
    machine.check(f"{SERVE} >/dev/null 2>&1")
    one.shell(SERVE)
    assert_fetches(two, "10.0.2.21")
    assert_fetches(two, "10.0.2.15")
    assert DIGEST in machine.check(f"{fetch('10.0.2.21')}; md5sum got")
    outside = http.client.HTTPConnection("127.0.0.1", OUTSIDE_PORT, timeout=120)
    outside.request("GET", "/text")
    assert outside.getresponse().read().decode() == TEXT
    machine.check("ping -c 1 -w 60 10.0.2.2")
    assert "PCI-MSI" in two.shell("grep eth0 /proc/interrupts")
    assert two.show()["nic"]["mac"] in two.shell("cat /sys/class/net/eth0/address")
    assert two.show()["nic"]["mac"] != one.show()["nic"]["mac"]
    assert machine.json("cell stats two")["dma_faults"] == 0


@crowded
@pytest.mark.long_only
def test_root_reads_what_a_cell_wrote_on_a_whole_drive(machine):
    disk_of(machine, DRIVE)
    cell = machine.run_linux("disk", devices=DRIVE, io_ports=hex(ECHO_PORT))
    assert function(machine, DRIVE)["owner"] == "disk"
    assert "e9" in cell.shell(f"dd if=/dev/port bs=1 count=1 skip={ECHO_PORT} 2>&- | od -tx1")
    wait = "until [ -b /dev/nvme0n1 ]; do sleep 1; done"
    cell.shell(f"{wait}; mke2fs /dev/nvme0n1")
    cell.type("reboot -f")
    machine.until("[ $(cloister cell console disk | grep -c 'Linux cell ready') = 2 ]")
    cell.shell(f"{wait}; mkdir /m; mount -t ext4 /dev/nvme0n1 /m; seq 50000 >/m/text; umount /m")
    cell.do("destroy")

    disk = disk_of(machine, DRIVE)
    assert DIGEST in machine.check(f"mkdir -p /m; mount -t ext4 {disk} /m; md5sum /m/text")
    assert_refused(machine, "is mounted", devices=DRIVE)
    machine.check("umount /m")


@crowded
@pytest.mark.parametrize("reason, body, properties", [
    (f"only a legacy interrupt, which it shares with {LEGACY}", "", {"devices": LEGACY_TWIN}),
    ("cannot be reset", "", {"devices": UNRESETTABLE}),
    (f"not isolated from {SWITCHED_TWIN}", "", {"devices": SWITCHED}),
    ("root has an address on its interface eth0", "", {"devices": PF}),
    ("it is a bridge", "", {"devices": "00:04.0"}),
    ("no such function", "", {"devices": "55:00.0"}),
    ("root has no such interface", nic(parent="eth9"), {}),
    ("it is down", nic(parent=OPEN_PF), {}),
    ("it has no VFs", nic(parent=DRIVE), {}),
    ("would not set the VF's rate", nic(rate="40Gbit"), {}),
    ("io-ports: ", "", {"io_ports": "0xcf8-0xcff"}),
    ("io-ports: ", "", {"io_ports": "0x3f8-0x3ff"}),
    ("controls the machine", "", {"io_ports": "0x92"}),
])
def test_a_refusal_says_why_and_changes_nothing(machine, reason, body, properties):
    assert_refused(machine, reason, body, **properties)


@crowded
def test_vfs_need_acs_above_them_and_ports_must_be_no_devices(machine):
    interface = function(machine, OPEN_PF)["interface"]
    machine.check(f"ip link set {interface} up")
    assert_refused(machine, "lacks ACS", nic(parent=interface))
    machine.check(f"ip link set {interface} down")
    bar = machine.check(f"sed -n 2p {PCI}/{LEGACY}/resource").split()[0]
    assert_refused(machine, "belongs to the machine, a driver", io_ports=hex(int(bar, 16)))


@crowded
def test_a_hot_plugged_group_behind_a_switch_works_in_root_and_in_a_cell(machine):
    machine.check(f"echo 1 >{PCI}/{SWITCHED}/remove; echo 1 >/sys/bus/pci/rescan")
    machine.check(f"seq 50000 | dd of={disk_of(machine, SWITCHED)} conv=fsync")
    cell = machine.run_linux("far", devices=f"{SWITCHED} {SWITCHED_TWIN}")
    assert DIGEST in cell.shell(
        "until [ -b /dev/nvme0n1 -a -b /dev/nvme1n1 ]; do sleep 1; done; "
        f"for d in /dev/nvme?n1; do head -c {len(TEXT)} $d | md5sum; done")
    cell.do("destroy")
    assert disk_of(machine, SWITCHED) != disk_of(machine, SWITCHED_TWIN)


@crowded
def test_root_cannot_pull_a_vf_from_under_a_cell(machine):
    before = machine.check(STATE)
    shown = create(machine, "holder", nic(rate="100M", extra="vlan = <7>;"))["nic"]
    vf = shown["function"]
    for attempt in (f"echo 0 >{PCI}/{PF}/sriov_numvfs", f"echo 1 >{PCI}/{vf}/remove",
                    f"echo 1 >{PCI}/{PF}/remove", f"echo 1 >{PCI}/{PF}/reset",
                    f"echo 1 >{PCI}/0000:00:04.0/remove", f"echo {vf} >{PCI}/{vf}/driver/unbind",
                    f"echo {PF} >{PCI}/{PF}/driver/unbind", "rmmod igb"):
        assert machine.run(attempt).status, attempt
    assert function(machine, vf)["owner"] == "holder"
    assert function(machine, PF)["free_vfs"] == 6
    assert_refused(machine, 'belongs to cell "holder"', devices=vf)
    assert_refused(machine, "already has that mac", nic(mac=shown["mac"], extra="vlan = <7>;"))
    assert_refused(machine, "no free VF", "".join(nic(f"nic{number}") for number in range(7)))
    machine.check("cloister cell destroy holder")
    assert machine.check(STATE) == before
    assert create(machine, "holder", nic())["nic"]["mac"] == shown["mac"]


@crowded
def test_a_killed_command_leaves_nothing_behind(machine):
    before = machine.check(STATE)
    path = machine.cell_file("doomed", nic(), image="hello")
    machine.run(f"cloister cell run {path} & until [ -e {PCI}/{PF}/virtfn0 ]; do :; done; "
                "kill -9 $!; wait; cloister cell destroy doomed")
    assert machine.check(STATE) == before


@crowded
def test_late_vfs_are_roots_and_go_back_to_its_driver(machine):
    machine.check(f"modprobe igbvf; echo 2 >{PCI}/{PF}/sriov_numvfs")
    used, spare = (row for row in machine.json("device list") if row.get("parent") == PF)
    machine.check(f"ip link set {used['interface']} up; "
                  f"ip address add 10.0.2.30/32 dev {used['interface']}")
    machine.until(f"arping -c 1 -w 1 -I {used['interface']} 10.0.2.2")
    assert create(machine, "late", nic())["nic"]["function"] == spare["address"]
    machine.check("cloister cell destroy late")
    assert function(machine, spare["address"])["driver"] == "igbvf"
    machine.check(f"echo 0 >{PCI}/{PF}/sriov_numvfs")


@pytest.mark.machine("--iommu", "none")
@pytest.mark.long_only
def test_without_an_iommu_only_cells_without_devices_run(machine):
    assert machine.json("info")["iommu"] == "none"
    assert_refused(machine, "no IOMMU", nic())
    assert_refused(machine, "no IOMMU", devices="02:00.0")
    assert machine.run_cell("plain", image="hello").wait() == 0


@pytest.mark.machine("--iommu", "amd", "--root-kernel", "6.1")
@pytest.mark.long_only
def test_a_vf_works_under_amd_vi(machine):
    assert machine.json("info")["iommu"] == "amd-vi"
    cell = machine.run_linux("amd", nic(address="10.0.2.21/24"))
    machine.check(f"{SERVE} >/dev/null 2>&1")
    assert_fetches(cell, "10.0.2.15")
    assert "PCI-MSI" in cell.shell("grep eth0 /proc/interrupts")
