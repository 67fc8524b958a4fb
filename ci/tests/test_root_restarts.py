# SPDX-License-Identifier: GPL-2.0-only
"""Root's Linux is replaced, by kexec or after a crash, under a hypervisor that stays."""

import re

import pytest

from machine import BUILD
from machine.session import MachineLost

IMAGES = "/usr/lib/cloister/images"
# The next kernel says what the hypervisor has left, and runs a cell on what was another's.
REPORT = ("mount -t proc p /proc; mount -t sysfs s /sys; mount -t devtmpfs d /dev; "
          "modprobe cloister; echo left: $(cloister info --json | "
          "jq -c '[.cells, .pool.memory]') $(nproc); {then}; sleep 1; poweroff -f")


def start_next_kernel(machine, when, then):
    """Returns what the next kernel prints."""
    initrd = machine.put("next.cpio", BUILD / "vm/6.12/root.cpio")
    line = f'console=ttyS0 quiet cryptomgr.notests rdinit=/bin/sh -- -c "{REPORT.format(then=then)}"'
    machine.run_cell("ticks", 'nic { parent = "eth0"; };', image="timer-latency", memory="64M")
    machine.check("cloister pool set --cpu-count 1 --memory 32M")
    load = f'next-kernel {when} {IMAGES}/vmlinuz {initrd} "$(cat {machine.put("line", line)})"'
    with machine.log.open(errors="replace") as log:
        with pytest.raises(MachineLost):
            machine.check(f"{load}; echo c >/proc/sysrq-trigger")
        return log.read()


@pytest.mark.machine("--smp", "3")
def test_kexec_ends_the_cells_and_the_next_kernel_can_make_more(machine):
    said = start_next_kernel(machine, "now", then=(
        "cloister cell run /usr/share/cloister/configs/hello.dts; cloister cell wait hello; "
        "cloister cell console hello"))
    assert "left: [1,0] 3" in said, said
    assert 'Hello from cell "hello"' in said


@pytest.mark.long_only
@pytest.mark.machine("--smp", "3", "--memory", "1G", "--append", "crashkernel=320M")
def test_kdump_finds_the_cells_gone_and_can_read_the_dump(machine):
    said = start_next_kernel(machine, "on-crash",
                             then="echo dumped: $(dd if=/proc/vmcore of=/dev/null bs=1M 2>&1)")
    assert "left: [1,0]" in said, said
    assert int(re.search(r"dumped: (\d+)\+", said)[1]) > 512
