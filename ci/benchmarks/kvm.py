# SPDX-License-Identifier: GPL-2.0-only
"""
The peer KVM: plain Linux in the emulated machine, with Debian's QEMU inside it, set up for a fast
start and few exits. The guest is a microvm that boots its kernel directly. Each of its CPUs is
pinned to an isolated one, which it may halt without an exit. The host's first CPU runs the rest.
"""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from machine.session import Machine
from machine.systems import System

from .meter import Meter, metered_machine

KERNEL = "/tmp/vmlinuz"
# As a Linux cell's, and with no search for a keyboard.
LINUX_ARGUMENTS = "console=ttyS0 panic=-1 i8042.noaux i8042.nokbd i8042.nomux i8042.nopnp"
# The small build starts sooner, but has no VFIO.
SMALL_QEMU, FULL_QEMU = "qemu-system-x86_64-microvm", "qemu-system-x86_64"
HOST = System("kvm", [SMALL_QEMU, FULL_QEMU], ["/usr/share/qemu/qboot.rom"],
              ["kvm_amd", "macvtap", "vfio_pci", "vfio_iommu_type1"])
# Without an RTC, Linux would spend seconds on looking for one.
OPTIONS = ("-nodefaults -no-user-config -display none -no-reboot "
           "-machine microvm,x-option-roms=off,pit=off,pic=off,rtc=on,ioapic2=off "
           "-bios /usr/share/qemu/qboot.rom "
           "-accel kvm -cpu host -overcommit cpu-pm=on -name guest,debug-threads=on "
           "-serial file:/tmp/console -daemonize -pidfile /tmp/qemu.pid "
           "-S -monitor pipe:/tmp/monitor")
PIN_AND_START = """read -r pid </tmp/qemu.pid
for task in /proc/$pid/task/*; do
    read -r name <$task/comm || continue
    case $name in CPU*/KVM) cpu=${name#CPU }; taskset -p $((2 << ${cpu%/*})) ${task##*/};; esac
done >/dev/null
echo cont >/tmp/monitor.in"""


@dataclass
class Kvm:
    machine: Machine
    meter: Meter
    cpus: int

    def command(self, kernel: str, memory: str, arguments: str, options: str = "",
                qemu: str = SMALL_QEMU) -> str:
        """Starts a guest, and returns while it boots. Its files are in /tmp."""
        return HOST.inside(f"{qemu} {OPTIONS} -smp {self.cpus} -m {memory} -kernel {kernel} "
                           f"-append {shlex.quote(arguments)} {options}\n{PIN_AND_START}")

    def wait(self) -> str:
        """Waits for the guest's end, and returns what it wrote to its console."""
        return self.machine.check("while [ -e /tmp/qemu.pid ]; do sleep 1; done; cat /tmp/console",
                                  timeout=1800)


@contextmanager
def kvm_host(cpus: int, *options: str, append: str = "", tickless: bool = False) -> Iterator[Kvm]:
    """
    For guests with that many CPUs; `options` are ci/vm's. Stopping the host's tick on their CPUs
    makes each exit dearer, so it pays only for a guest that works for long.
    """
    isolated = f"1-{cpus}"
    append += f" mitigations=off tsc=reliable isolcpus={isolated} irqaffinity=0"
    append += f" nohz_full={isolated}" if tickless else ""
    with metered_machine("--no-hypervisor", "--smp", str(1 + cpus), "--append", append,
                         *options) as (machine, meter):
        HOST.install(machine)
        machine.check(f"cp /usr/lib/cloister/images/vmlinuz {KERNEL}; "
                      "mkfifo /tmp/monitor.in /tmp/monitor.out")
        # Otherwise KVM wakes early for a timer and spins, which would be counted against it.
        machine.check(HOST.inside("modprobe kvm lapic_timer_advance=0; modprobe kvm_amd"))
        yield Kvm(machine, meter, cpus)
