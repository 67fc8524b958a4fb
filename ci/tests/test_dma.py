# SPDX-License-Identifier: GPL-2.0-only
"""A device reaches the memory and the CPUs of its owner, and nobody else's."""

import re

import pytest

from machine.session import repeats

pytestmark = pytest.mark.qemu

NIC = 'nic { parent = "eth0"; address = "10.0.2.30/24"; gateway = "10.0.2.2"; };'
PF = "/sys/class/net/eth0/device"
NVME = "/sys/bus/pci/devices/0000:02:00.0"
LAST_FRAME = (1 << 21) - (1 << 12)
LIVES = repeats(10, 100)


@pytest.fixture(autouse=True)
def standing_vf(machine):
    """Enabling VFs takes the link down for seconds, so these tests do it once each."""
    machine.check(f"echo 0 >{PF}/sriov_drivers_autoprobe; echo 1 >{PF}/sriov_numvfs")
    machine.until("grep -q 1 /sys/class/net/eth0/carrier")
    yield
    machine.destroy_cells()
    machine.check(f"echo 0 >{PF}/sriov_numvfs; echo 1 >{PF}/sriov_drivers_autoprobe")
    machine.until("grep -q 1 /sys/class/net/eth0/carrier")


def stray(machine, arguments):
    """Runs a cell with a NIC to its end, and returns its figures and what was logged meanwhile."""
    log = machine.check("cloister log")
    cell = machine.run_cell("stray", NIC, image="stray-dma", memory="2M", arguments=arguments)
    status, console, stats = cell.wait(), cell.console(), machine.json("cell stats stray")
    cell.do("destroy")
    assert status == 0, console
    return stats, machine.check("cloister log").removeprefix(log)


def test_the_example_drives_its_nic_with_no_exit_per_packet(machine):
    def exits(count):
        machine.check(f"cloister cell load arping --arguments count={count}; "
                      "cloister cell restart arping; cloister cell wait arping --timeout 240")
        counted = machine.json("cell stats arping")["exits"]
        return counted["total"] - counted["management"]

    machine.check("cloister cell create /usr/share/cloister/configs/arping.dts")
    few = exits(1)
    assert exits(200) - few == few
    assert machine.check("cloister cell console arping").count("is at 52:55:0a:00:02:02") == 201


def test_a_cells_device_changes_nothing_outside_the_cell(machine, bystander, probe):
    assert probe("blind")
    others = [page + LAST_FRAME for page in probe("hidden")]  # the bystander's; the hypervisor's
    for address in (probe("scratch"), *others):
        stats, log = stray(machine, f"write={address:#x}")
        assert stats["dma_faults"] >= 1
        assert re.search(rf"blocked DMA write to {address:#x} by 0000:01:1", log)
    assert not probe("touched")

    stats, log = stray(machine, f"read={probe('scratch'):#x}")
    assert f"blocked DMA read of {probe('scratch'):#x}" in log


@pytest.fixture
def two_spare_cpus(machine):
    machine.check("cloister pool set --cpu-count 3")


def test_floods_of_faults_and_text_disturb_no_cell_and_fill_nothing(machine, two_spare_cpus,
                                                                    bystander):
    earlier = machine.check("cloister log")
    machine.run_cell("stray", NIC, image="stray-dma", memory="2M", arguments="storm=0x40000000")
    machine.run_cell("talker", image="crasher", memory="4M", arguments="flood")
    machine.until("cloister cell stats stray --json | jq -e '.dma_faults > 100' >/dev/null")
    machine.until("[ $(cloister top --json | jq '.[3].console // 0') -gt 5000000 ]")
    log = machine.check("cloister log").removeprefix(earlier)
    seconds = [float(stamp) for stamp in re.findall(r"\[(.*)\] cell \d+: blocked", log)]
    assert 10 <= len(seconds) <= 11 + seconds[-1] - seconds[0]
    assert int(machine.check("cat /run/cloister/cells/*/console* | wc -c")) < 4.1 * (1 << 20)
    assert "\033" not in machine.check("cloister cell console talker | tail -c 10000")


def test_a_cells_device_interrupts_no_cpu_but_its_own(machine, bystander):
    stats, log = stray(machine, "interrupts")
    assert stats["interrupt_faults"] >= 1 and "blocked interrupt" in log


@pytest.fixture
def nvme_writes_to(machine):
    """Root drives the drive by hand: it completes one command, into a queue at that address."""
    def write_to(address, commands):
        machine.check(f"""devmem {base + 0x14} 32 0
            devmem {base + 0x24} 32 0x10001
            devmem {base + 0x28} 64 {commands}
            devmem {base + 0x30} 64 {address}
            devmem {base + 0x14} 32 0x460001
            devmem {base + 0x1000} 32 1""")

    base = int(machine.check(f"head -n 1 {NVME}/resource").split()[0], 16)
    machine.check(f"echo 0000:02:00.0 >{NVME}/driver/unbind; "
                  f"printf '\\6' | dd of={NVME}/config bs=1 seek=4 conv=notrunc")
    yield write_to
    machine.check(f"devmem {base + 0x14} 32 0; echo 0000:02:00.0 >/sys/bus/pci/drivers/nvme/bind")
    machine.until("grep -qs live /sys/class/nvme/nvme0/state")


def test_roots_device_changes_nothing_in_a_cell_or_the_hypervisor(machine, bystander, probe,
                                                                  nvme_writes_to):
    assert probe("blind")
    for page in probe("hidden"):
        faults = machine.json("cell stats root")["dma_faults"]
        nvme_writes_to(page + LAST_FRAME, probe("scratch"))
        machine.until(f"cloister cell stats root --json | jq -e '.dma_faults > {faults}'")
    assert re.search(r"cell 0: blocked DMA write to 0x\w+ff000 by 0000:02:00.0",
                     machine.check("cloister log"))

    assert not probe("touched")
    nvme_writes_to(probe("scratch"), probe("scratch"))
    machine.until("grep -q 1 /sys/module/memory_probe/parameters/touched")


@pytest.mark.long
def test_destroying_a_cell_in_the_middle_of_dma_corrupts_nothing(machine, bystander):
    """Broadcasts keep coming as each is destroyed, and its pages go to a cell that checks them."""
    flooder = machine.cell_file("flooder", NIC, image="stray-dma", memory="2M", arguments="flood")
    heir = machine.cell_file("heir", image="bystander", memory="2M")
    machine.check("cloister pool set --cpu-count 1 --memory 4M")
    machine.check(f"""timeout 900 ping -q -i 0.02 -s 1400 10.0.2.255 >/dev/null 2>&1 &
        trap "kill $!" EXIT
        for life in $(seq {LIVES}); do
            cloister cell run {flooder}
            cloister cell wait flooder --for flooding --timeout 240
            cloister cell destroy flooder
            cloister cell run {heir}
            cloister cell wait heir --for 'tick 1.' --timeout 240
            cloister cell destroy heir
        done""", timeout=900)
    machine.check("cloister pool set --cpu-count 0 --memory 0")
