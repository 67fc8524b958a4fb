# SPDX-License-Identifier: GPL-2.0-only
"""Debian's kernels, unmodified, in cells."""

import lzma
import struct

import pytest

from machine import BUILD
from machine.session import Cell

READY = "Linux cell ready"
OLD_KERNEL = BUILD / "deps/linux/6.1"
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"

# Linux's Documentation/arch/x86/boot.rst
SECTOR = 512
SETUP_SECTS, PAYLOAD_OFFSET = 0x1f1, 0x248


def unpack_vmlinux(bzimage):
    offset, length = struct.unpack_from("<II", bzimage, PAYLOAD_OFFSET)
    start = (bzimage[SETUP_SECTS] + 1) * SECTOR + offset
    return lzma.LZMADecompressor().decompress(bzimage[start:start + length])


def reboot(cell):
    cell.type("echo going''-down; reboot")
    cell.machine.until(f"cloister cell console {cell.name} | sed -n '/going-down/,$p' | "
                       f"sed -n '/{READY}/,$p' | grep -q '{Cell.PROMPT}'")


def power_off(cell):
    cell.type("poweroff")
    assert cell.wait() == 0
    assert cell.show()["state"] == "stopped"


@pytest.mark.parametrize("cpus", [2, pytest.param(1, marks=pytest.mark.long_only),
                                  pytest.param(3, marks=pytest.mark.long_only)])
def test_it_reaches_a_shell_reboots_alone_and_powers_off(machine, cpus):
    root_boot = machine.check(BOOT_ID)
    cell = machine.run_linux("guest", cpu_count=cpus)
    assert cell.shell("nproc") == f"{cpus}\n"
    assert cell.shell("dmesg | grep -cE 'Call Trace|unchecked MSR'") == "0\n"
    first_boot = cell.shell(BOOT_ID)

    reboot(cell)
    assert cell.shell("nproc") == f"{cpus}\n"
    assert cell.shell(BOOT_ID) != first_boot

    power_off(cell)
    assert machine.check(BOOT_ID) == root_boot


@pytest.mark.long_only
def test_a_foreign_pvh_elf_boots(machine):
    elf = unpack_vmlinux((OLD_KERNEL / "vmlinuz").read_bytes())
    assert elf.startswith(b"\x7fELF")
    # The command maps an image, and /share would serve that one small page at a time.
    machine.check(f"dd bs=1M if={machine.put('vmlinux', elf)} of=/tmp/vmlinux")
    cell = machine.run_linux("pvh", image="/tmp/vmlinux", cpu_count=2)
    machine.check("rm /tmp/vmlinux")
    assert cell.shell("uname -r; nproc") == (OLD_KERNEL / "release").read_text() + "2\n"
    power_off(cell)


@pytest.mark.qemu
def test_the_example_has_five_level_paging_cached_memory_and_the_time(machine):
    machine.check("cloister cell run /usr/share/cloister/configs/linux.dts")
    cell = Cell(machine, "linux")
    cell.wait_for(Cell.PROMPT)

    # Linux drops this flag unless it uses the feature.
    five_levels = "grep -m 1 -ow la57 /proc/cpuinfo"
    assert machine.check(five_levels) == cell.shell(five_levels) == "la57\n"
    assert cell.shell("dmesg | grep -c 'x86/PAT: Configuration .*: WB  WC '") == "1\n"
    assert cell.shell("date +%Y") == machine.check("date +%Y")


def test_a_cells_own_nmis_reach_it(machine):
    cell = machine.run_linux("guest", cpu_count=2)
    shown = cell.shell("echo l >/proc/sysrq-trigger; dmesg | grep 'NMI backtrace'")
    assert "for cpu 0" in shown and "for cpu 1" in shown
    assert cell.exits()["nmi"] > 0
