# SPDX-License-Identifier: GPL-2.0-only
"""
Real work in a Linux cell and in root, against plain Linux and beside KVM

Each side has two CPUs, the same kernel and programs, and a whole NVMe drive. A figure is the
difference between a long job and a short one, on all CPUs of the machine. Totals hold timer ticks
and spinning, which follow the host's load. So the target is judged on the hypervisor's own
instructions, as a share of the least that plain Linux needed.
"""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from machine import TOP
from machine.session import Cell
from machine.systems import JOB_DONE, RUN_JOB, System, built, unpacked

from . import Row, at_most, number, spread
from .bench_devices import DRIVE, DRIVE_OPTIONS
from .kvm import FULL_QEMU, HOST, KERNEL, LINUX_ARGUMENTS, kvm_host
from .meter import Counts, Meter, metered_machine

ROUNDS = 7 if os.environ.get("BENCH_FULL") else 3
TARGET_PERCENT = 0.5
MILLION = 1e6
TIMEOUT = 1800
MEMORY = "512M"
# As on a real CPU. The emulated one does not say that its TSC is invariant.
CLOCK = "tsc=reliable clocksource=tsc"
GUEST_ARGUMENTS = f"quiet cryptomgr.notests {CLOCK} {RUN_JOB}"
SOURCES = sorted((TOP / "inmates/lib/text").glob("str*.c"))


@dataclass
class Workload:
    name: str
    command: str  # with a place for the job's size
    short: int
    long: int
    needs_drive: bool = False


WORKLOADS = (
    Workload("gcc -O2", "sh -c 'ls /src/*.i | head -n {} | xargs -r -n 1 -P 2 gcc -O2 -c'",
             0, len(SOURCES)),
    Workload("stress-ng --switch", "stress-ng -q --switch 1 --switch-ops {}", 1, 2001),
    Workload("stress-ng --mmap",
             "stress-ng -q --no-rand-seed --mmap 1 --mmap-bytes 2M --mmap-ops {}", 1, 5),
    Workload("fio", "fio --name=read --filename=$(ls /dev/nvme?n1) --direct=1 --rw=randread "
             "--ioengine=libaio --iodepth=16 --number_ios={}", 16, 4016, needs_drive=True),
    Workload("iperf3", "iperf3 --client 127.0.0.1 --affinity 0,1 --bytes {}M", 1, 257),
    Workload("cyclictest", "cyclictest --quiet --smp --priority 80 --mlockall --loops {}", 1, 1001),
)

Results = list[list[Counts]]  # of each workload, in each round


def job() -> str:
    """Each round leaves two spans for each workload. A short job first warms the caches."""
    def lines(prefix: str, sizes: Callable[[Workload], list[int]]) -> str:
        return "\n".join(f"{prefix}{work.command.format(size)} >/dev/null"
                         for work in WORKLOADS for size in sizes(work))

    return f"""[ $$ != 1 ] || {{ mount_file_systems; ip link set lo up; modprobe nvme; }}
        until [ -b /dev/nvme?n1 ]; do sleep 1; done
        cd /tmp; iperf3 --server --bind 127.0.0.1 --daemon
        {lines("", lambda work: [work.short])}
        for round in $(seq {ROUNDS}); do
            {lines("bracket run ", lambda work: [work.short, work.long])}
        done"""


def system(folder: Path) -> System:
    for source in SOURCES:
        subprocess.run(["gcc", "-E", "-ffreestanding", "-I", TOP / "inmates/lib/include", source,
                        "-o", folder / f"{source.stem}.i"], check=True)
    compiler = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return System("work", [built("vm/bin/bracket"), "gcc", "as", "stress-ng", "fio", "cyclictest",
                           unpacked("iperf3") / "usr/bin/iperf3"],
                  [compiler, f"{folder}:/src"], ["nvme"], job())


def measure(meter: Meter, run: Callable[[], str]) -> Results:
    with meter.measure() as reading:
        output = run()
    assert JOB_DONE in output and len(reading.spans) == 2 * ROUNDS * len(WORKLOADS), output
    added = [Counts(long.exits - short.exits, long.hypervisor - short.hypervisor,
                    long.total - short.total)
             for short, long in zip(reading.spans[0::2], reading.spans[1::2])]
    return [added[index::len(WORKLOADS)] for index in range(len(WORKLOADS))]


def on_plain_linux(work: System) -> Results:
    # A spare CPU would spin in the firmware, and be counted.
    with metered_machine("--no-hypervisor", "--iommu", "none", "--smp", "2", "--append", CLOCK,
                         "--", *DRIVE_OPTIONS) as (machine, meter):
        work.install(machine)
        return measure(meter, lambda: machine.check(work.inside("sh /job"), TIMEOUT))


def in_cell_and_root(work: System) -> tuple[Results, Results]:
    with metered_machine("--smp", "3", "--append", CLOCK, "--", *DRIVE_OPTIONS) as (machine, meter):
        machine.check("cloister pool set --cpu-count 1")
        work.install(machine)
        root = measure(meter, lambda: machine.check(work.inside("sh /job"), TIMEOUT))
        file = machine.cell_file("work", kind="linux", image="vmlinuz", initrd=work.initrd(machine),
                                 cpu_count=2, memory=MEMORY, devices=DRIVE,
                                 arguments=GUEST_ARGUMENTS)

        def run() -> str:
            machine.run(f"cloister cell run {file} && cloister cell wait work", TIMEOUT)
            return Cell(machine, "work").console()

        return measure(meter, run), root


def under_kvm(work: System) -> Results:
    with kvm_host(2, "--", *DRIVE_OPTIONS, append="intel_iommu=on", tickless=True) as kvm:
        kvm.machine.check(HOST.inside(f"""modprobe -a vfio_pci vfio_iommu_type1
            cd /sys/bus/pci/devices/{DRIVE}; echo vfio-pci >driver_override
            echo {DRIVE} >driver/unbind; echo {DRIVE} >/sys/bus/pci/drivers_probe"""))
        command = kvm.command(KERNEL, MEMORY, f"{LINUX_ARGUMENTS} {GUEST_ARGUMENTS}",
                              f"-initrd {work.initrd(kvm.machine)} -machine pcie=on "
                              f"-device vfio-pci,host={DRIVE}", FULL_QEMU)
        return measure(kvm.meter, lambda: kvm.machine.check(command) + kvm.wait())


def workload_rows(name: str, plain: list[Counts], cell: list[Counts], root: list[Counts],
                  kvm: list[Counts]) -> Iterator[Row]:
    least = min(counts.total for counts in plain)

    def shares(rounds: list[Counts]) -> list[float]:
        return [100 * counts.hypervisor / least for counts in rounds]

    def totals(rounds: list[Counts]) -> str:
        return spread([counts.total / MILLION for counts in rounds])

    def exits(rounds: list[Counts]) -> str:
        return number(statistics.median(counts.exits for counts in rounds))

    for place, rounds in ("a cell", cell), ("root", root):
        yield at_most(f"{name} in {place}: the hypervisor's, in percent",
                      statistics.median(shares(rounds)), TARGET_PERCENT,
                      f"KVM {spread(shares(kvm))}", spread(shares(rounds)))
        yield Row("  all instructions, in millions", totals(rounds),
                  peer=f"plain Linux {totals(plain)}; KVM {totals(kvm)}")
        yield Row("  exits", exits(rounds), peer=f"KVM {exits(kvm)}")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="cloister-workloads-") as folder:
        work = system(Path(folder))
        sides = on_plain_linux(work), *in_cell_and_root(work), under_kvm(work)
    for workload, *results in zip(WORKLOADS, *sides):
        yield from workload_rows(workload.name, *results)
