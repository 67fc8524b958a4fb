# SPDX-License-Identifier: GPL-2.0-only
"""
Resizing from the pool, in instructions on all CPUs, against Linux's own hotplug in the same run

Of the peer, only the write to sysfs is counted, and so of ours only the driver's requests are
judged. They cover root, the hypervisor and the cell. The pool's memory is zeroed beforehand. Each
first round, which has cold caches and a first hot-add through ACPI, is left out.
"""

import statistics
from collections.abc import Callable, Iterator

from machine.probes import build_probe
from machine.session import Machine

from . import Row, at_most, spread
from .meter import Meter, metered_machine

ROUNDS = 11
MIB = 1 << 20
BOOT_MIB, ADDED_MIB, BLOCK_MIB = 256, 512, 128
SPARE_CPU = 1
ONLINE = "/sys/devices/system/cpu/cpu1/online"
PROBE = "/sys/module/hotplug_probe/parameters"


def count(meter: Meter, run: Callable[[str], str], forth: str, back: str) -> list[int]:
    with meter.measure() as reading:
        run(f"for round in $(seq 0 {ROUNDS}); do bracket {forth}; {back}; done")
    assert len(reading.spans) == ROUNDS + 1
    return [span.total for span in reading.spans[1:]]


def compare(what: str, ours: list[int], peer: list[int], target: float) -> Iterator[Row]:
    ratio = statistics.median(ours) / statistics.median(peer)
    yield at_most(what, ratio, target, shown=f"{ratio:.4g} times")
    yield Row("  the driver's requests", spread(ours))
    yield Row("  Linux's own", spread(peer))


def core_rows(machine: Machine, meter: Meter) -> Iterator[Row]:
    machine.run_cell("core", kind="core", image="core-sleeper", cpu_list="2",
                     node_count=2, memory="20M").wait_for("node 1 sleeps")
    machine.check(f"echo 0 >{ONLINE}")
    peer = count(meter, machine.check, f"write {ONLINE} 1", f"echo 0 >{ONLINE}")
    machine.check("cloister pool set --cpu-count 1 --memory 0")
    back = "cloister cell resize core --cpu-count 1"
    ours = count(meter, machine.check, f"cpu core {SPARE_CPU}", back)
    yield from compare("A CPU into a core cell, until its node runs there", ours, peer, 0.01)
    whole = count(meter, machine.check, "run cloister cell resize core --cpu-count 2", back)
    yield Row("  the whole command, from the start of its process", spread(whole))


def linux_rows(machine: Machine, meter: Meter) -> Iterator[Row]:
    probe = build_probe("hotplug_probe", machine.check("uname -r").strip(), machine.share)
    machine.check(f"""mkdir -p extra/usr/bin; cp {machine.put(probe.name, probe)} extra
        cp $(which bracket) extra/usr/bin
        (cat /usr/lib/cloister/images/initrd; cd extra; find . -type f | cpio -o -H newc) >initrd
        cloister pool set --cpu-count 2 --memory {BOOT_MIB + ADDED_MIB + 8}M""")
    cell = machine.run_linux("guest", cpu_list="2", memory=f"{BOOT_MIB}M", initrd="/root/initrd")
    resize = "cloister cell resize guest --timeout 120"

    ours = count(meter, machine.check, f"cpu guest {SPARE_CPU}", f"{resize} --cpu-count 1")
    machine.check(f"{resize} --cpu-count 2")
    cell.shell(f"echo 0 >{ONLINE}")
    peer = count(meter, cell.shell, f"write {ONLINE} 1", f"echo 0 >{ONLINE}")
    yield from compare("A CPU into a Linux cell", ours, peer, 1.1)

    machine.check(f"{resize} --cpu-count 1")
    grown, blocks = BOOT_MIB + ADDED_MIB, f"'{BOOT_MIB * MIB} {ADDED_MIB * MIB}'"
    ours = count(meter, machine.check, f"memory guest {grown}", f"{resize} --memory {BOOT_MIB}M")
    machine.check(f"{resize} --memory {grown}M")
    cell.shell(f"insmod /{probe.name}")
    for start in range(BOOT_MIB, grown, BLOCK_MIB):  # one by one, as they were added
        cell.shell(f"echo {start * MIB} {BLOCK_MIB * MIB} >{PROBE}/remove")
    peer = count(meter, cell.shell, f"write {PROBE}/add {blocks}", f"echo {blocks} >{PROBE}/remove")
    yield from compare(f"{ADDED_MIB} MiB into a Linux cell", ours, peer, 1.1)


def rows() -> Iterator[Row]:
    with metered_machine("--smp", "3") as (machine, meter):
        yield from core_rows(machine, meter)
        machine.destroy_cells()
        yield from linux_rows(machine, meter)
