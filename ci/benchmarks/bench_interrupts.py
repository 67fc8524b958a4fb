# SPDX-License-Identifier: GPL-2.0-only
"""The same inmates in a cell, under KVM and Xen, and with no hypervisor"""

import gzip
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from machine import TOP
from machine.qemu import environment
from machine.systems import built, from_top, unpacked

from . import Row, at_most, number
from .kvm import kvm_host
from .meter import Counts, Meter, meter_plugin, metered_machine

ROUNDS = {"timer-path": 101, "exit-cost": 1000}
MEMORY = "16M"
TIMEOUT = 300
XEN_PACKAGE = "xen-hypervisor-4.17-amd64"
# Each virtual CPU has a real one, and there are no mitigations. Debian leaves `sched=null` out.
XEN_ARGUMENTS = ("dom0=pvh dom0_mem=32M dom0_vcpus_pin spec-ctrl=no bootscrub=0 "
                 "console=none")
# The spans of exit-cost, in its order
OPERATIONS = ("CPUID", "a null hypercall", "sending an IPI", "a timer, EOI and re-arm")


@dataclass
class Figures:
    timer_paths: list[Counts]
    operations: list[Counts]


def in_a_cell() -> Figures:
    spans = []
    with metered_machine("--smp", "3") as (machine, meter):
        for name, rounds in ROUNDS.items():
            with meter.measure() as reading:
                cell = machine.run_cell(name, image=machine.put(name, built(f"bench/{name}")),
                                        cpu_count=2, memory=MEMORY, arguments=f"rounds={rounds}")
                assert cell.wait() == 0, cell.console()
            cell.do("destroy")
            spans.append(reading.spans)
    return Figures(*spans)


def under_kvm() -> Figures:
    spans = []
    with kvm_host(2) as kvm:
        for name, rounds in ROUNDS.items():
            kvm.machine.check(f"cp {kvm.machine.put(name, built(f'bench/{name}'))} /tmp")
            with kvm.meter.measure() as reading:
                kvm.machine.check(kvm.command(f"/tmp/{name}", MEMORY, f"rounds={rounds}"))
                kvm.wait()
            spans.append(reading.spans)
    return Figures(*spans)


def spans_on_qemu(*arguments: str | Path) -> list[Counts]:
    """The emulator itself loads the image, and ends with it."""
    with meter_plugin() as (plugin, path):
        subprocess.run(["qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
                        "-accel", "tcg,thread=multi", "-cpu", "max,phys-bits=39", *plugin,
                        *arguments], cwd=TOP, env=environment(), check=True, timeout=TIMEOUT)
        return Meter(path).spans_since(0)


def under_xen() -> Figures:
    """The inmate is Xen's first domain, which has to have an IOMMU."""
    packed = next(unpacked(XEN_PACKAGE).glob("boot/xen-*.gz"))
    with tempfile.NamedTemporaryFile(prefix="cloister-xen-") as xen:
        Path(xen.name).write_bytes(gzip.decompress(packed.read_bytes()))
        return Figures(*(
            spans_on_qemu("-machine", "q35", "-smp", "2", "-m", "256M",
                          "-device", "intel-iommu,intremap=on,eim=on",
                          "-kernel", xen.name, "-append", XEN_ARGUMENTS,
                          "-initrd", f"{from_top(built(f'bench/{name}'))} rounds={rounds}")
            for name, rounds in ROUNDS.items()))


def timer_paths_with_no_hypervisor() -> list[Counts]:
    return spans_on_qemu("-machine", "microvm", "-bios", "qboot.rom",
                         "-kernel", built("bench/timer-path"),
                         "-append", f"rounds={ROUNDS['timer-path']}")


def least(paths: list[Counts]) -> int:
    """The others may hold a tick of the host's, which is no part of the way."""
    assert len(paths) == ROUNDS["timer-path"], f"the inmate ended after {len(paths)} interrupts"
    return min(path.total for path in paths)


def cost(span: Counts) -> str:
    rounds = ROUNDS["exit-cost"]
    return f"{number(span.hypervisor / rounds)} in {span.exits / rounds:.1f} exits"


def rows() -> Iterator[Row]:
    ours, kvm, xen = in_a_cell(), under_kvm(), under_xen()
    bare = least(timer_paths_with_no_hypervisor())
    yield at_most("Instructions from a timer firing to its handler", least(ours.timer_paths), bare,
                  f"no hypervisor {number(bare)}; KVM {number(least(kvm.timer_paths))}; "
                  f"Xen, with the halt's exit, {number(least(xen.timer_paths))}")
    for name, our, kvms, xens in zip(OPERATIONS, ours.operations, kvm.operations, xen.operations,
                                     strict=True):
        yield Row(f"Hypervisor instructions for {name}", cost(our),
                  peer=f"KVM {cost(kvms)}; Xen {cost(xens)}")
