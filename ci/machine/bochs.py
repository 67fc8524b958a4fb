# SPDX-License-Identifier: GPL-2.0-only
"""The machine with Intel's VMX, which QEMU lacks, as Bochs's configuration."""

import os
import pwd
import re
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BUILD, Failure, Resources
from .children import child, preloading
from .options import Options

PROGRAM = BUILD / "deps/bochs/bochs"
FIRMWARE = "/usr/share/ovmf/OVMF.fd"
MAX_CPUS = 16
MEMORY_MIB = range(512, 2048 + 1)
# Bochs's clock. At this rate a second has room for Linux's ticks, and a delay loop costs little.
INSTRUCTIONS_PER_SECOND = 25_000_000
FAST_STRINGS = "0x1a0 0 0 1 0 0 0 0\n"  # in MISC_ENABLE, or Linux would copy in loops


def memory_mib(text: str) -> int:
    match = re.fullmatch(r"(\d+)([MG]?)", text.upper())
    return int(match[1]) * (1024 if match[2] == "G" else 1) if match else 0


def check(options: Options) -> None:
    for asked, option, lack in ((options.accel == "kvm", "--accel kvm", "acceleration"),
                                (options.iommu != "none", f"--iommu {options.iommu}", "IOMMU"),
                                (options.forward, "--forward", "NIC with virtual functions"),
                                (options.disk, "--disk", "NVMe drive")):
        if asked:
            raise Failure(f"{option}: --vendor intel runs under Bochs, which has no {lack}")
    if not options.smp.isdecimal() or not 1 <= int(options.smp) <= MAX_CPUS:
        raise Failure(f"--smp: with --vendor intel it is a plain number from 1 to {MAX_CPUS}")
    if memory_mib(options.memory) not in MEMORY_MIB:
        raise Failure(f"--memory: with --vendor intel it is from {MEMORY_MIB[0]}M to "
                      f"{MEMORY_MIB[-1]}M")


def configuration(options: Options) -> list[str]:
    """Its files are in the current folder, since a path here cannot hold every character."""
    return [
        # One CPU's MONITOR would wake every other's MWAIT, and slow the firmware a hundredfold.
        f"cpu: model=corei7_haswell_4770, count=1:{options.smp}:1, ips={INSTRUCTIONS_PER_SECOND}, "
        "quantum=32, reset_on_triple_fault=0, exclude_features=mwait, msrs=msrs",
        f"megs: {memory_mib(options.memory)}",
        f"romimage: file={FIRMWARE}, address=0xffe00000",
        "vgaromimage: file=/usr/share/seabios/vgabios-stdvga.bin",
        "pci: enabled=1, chipset=i440fx",
        "clock: sync=none, time0=utc",
        "ata0-master: type=disk, mode=flat, path=boot.img",
        "ata1: enabled=1",  # the firmware would wait a minute for a channel that is not there
        "boot: disk",
        "com1: enabled=1, mode=file, dev=serial",
        "display_library: nogui",
        "speaker: enabled=0",
        "log: -",
        "panic: action=fatal",
        "error: action=ignore",
        "info: action=ignore",
        *options.emulator_arguments,
    ]


def serve_share(resources: Resources, folder: Path) -> int:
    """Starts a 9P server, and returns the socket that leads to it."""
    ours, theirs = (resources.enter_context(end) for end in socket.socketpair())
    number = str(theirs.fileno())
    resources.enter_context(child(
        ["/usr/sbin/diod", "--foreground", "--rfdno", number, "--wfdno", number, "--no-auth",
         "--allsquash", "--squashuser", pwd.getpwuid(os.getuid()).pw_name,
         "--config-file", os.devnull,
         "--logdest", os.devnull, "--export", folder],
        pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
        start_new_session=True))
    return ours.fileno()


@contextmanager
def emulator(options: Options, folder: Path, log: Path,
             sockets: dict[str, int]) -> Iterator[None]:
    """The share's channel comes after the others, as in disks.bochs_settings()."""
    (folder / "serial").symlink_to(log.absolute())
    (folder / "msrs").write_text(FAST_STRINGS)
    (folder / "bochsrc").write_text("".join(f"{line}\n" for line in configuration(options)))
    with Resources() as resources:
        channels = list(sockets.values())
        if options.share:
            channels.append(serve_share(resources, options.share.resolve()))
        messages = resources.enter_context(open(folder / "emulator.log", "wb"))
        environment = preloading("bochs-meter.so", "bochs-ports.so")
        environment["BOCHS_CHANNELS"] = " ".join(map(str, channels))
        resources.enter_context(child(
            [PROGRAM, "-q", "-f", "bochsrc"], cwd=folder, env=environment, pass_fds=channels,
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=messages,
            start_new_session=True))
        yield
