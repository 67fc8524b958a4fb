# SPDX-License-Identifier: GPL-2.0-only
"""Root's Linux is replaced, by kexec or after a crash, under a hypervisor that stays."""

import json
import re

import pytest

from machine.session import MachineLost

IMAGES = "/usr/lib/cloister/images"
HELLO = "/usr/share/cloister/configs/hello.dts"
# The next kernel says what the hypervisor has left.
REPORT = ("mount -t proc p /proc; mount -t sysfs s /sys; mount -t devtmpfs d /dev; "
          "insmod /cloister-link.ko; insmod /cloister.ko; echo left: $(cloister info --json); "
          "{then}; sleep 1; poweroff -f")
MAKE_INITRD = f"""
mkdir -p /tmp/next/usr/bin; cd /tmp/next; cp $(find /lib/modules/ -name 'cloister*.ko') .
cp /usr/bin/cloister usr/bin; cp {IMAGES}/hello .; dtc -q -o hello.dtb {HELLO}
{{ cat {IMAGES}/initrd; find . | cpio -o -H newc; }} >/tmp/next.cpio"""


def start_next_kernel(machine, when, then):
    """Returns what the next kernel's `cloister info` says, and all that it prints."""
    line = ("console=ttyS0 quiet no_timer_check cryptomgr.notests rdinit=/bin/sh -- "
            f'-c "{REPORT.format(then=then)}"')
    machine.check(MAKE_INITRD)
    machine.run_cell("ticks", 'nic { parent = "eth0"; };', image="timer-latency", memory="64M")
    machine.check("cloister pool set --cpu-count 1 --memory 32M")
    machine.put("line", line)
    load = f'next-kernel {when} {IMAGES}/vmlinuz /tmp/next.cpio "$(cat /share/line)"'
    with machine.log.open(errors="replace") as log:
        with pytest.raises(MachineLost):
            machine.check(f"{load}; echo c >/proc/sysrq-trigger")
        said = log.read()
    assert "left: {" in said, said
    return json.loads(re.search("left: (.*)", said)[1]), said


@pytest.mark.machine("--smp", "3")
@pytest.mark.long_only
def test_kexec_ends_the_cells_and_the_next_kernel_can_make_more(machine):
    left, said = start_next_kernel(machine, "now", then=(
        "cloister cell run /hello.dtb; cloister cell wait hello; cloister cell console hello"))
    assert (left["cells"], left["pool"]["memory"], left["free_cpus"]) == (1, 0, [1, 2])
    assert 'Hello from cell "hello"' in said


@pytest.mark.long_only
@pytest.mark.machine("--smp", "3", "--memory", "1G", "--append", "crashkernel=192M")
def test_kdump_finds_the_cells_gone_and_can_read_the_dump(machine):
    left, said = start_next_kernel(
        machine, "on-crash", then="echo dumped: $(dd if=/proc/vmcore of=/dev/null bs=1M 2>&1)")
    assert (left["cells"], left["pool"]["memory"]) == (1, 0)
    assert int(re.search(r"dumped: (\d+)\+", said)[1]) > 512
