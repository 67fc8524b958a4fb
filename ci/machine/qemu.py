# SPDX-License-Identifier: GPL-2.0-only
"""The machine's hardware, as QEMU's command line."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .children import child, preloading
from .disks import Disks, kernel_arguments
from .options import Options

# As a ROM: writing variables to emulated flash would add a second to each boot.
FIRMWARE = "/usr/share/ovmf/OVMF.fd"


def quoted(path: Path) -> str:
    return str(path.absolute()).replace(",", ",,")


def board(options: Options) -> list[str]:
    kvm = options.accel == "kvm"
    return [
        "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
        "-machine", "q35,sata=off,smbus=off,i8042=off,vmport=off,smm=off",
        "-accel", "kvm,kernel-irqchip=split" if kvm else "tcg,thread=multi",
        "-smp", options.smp, "-m", options.memory,
        # These two keep BARs below 4 GiB; above, those of QEMU's virtual functions read as zero.
        "-cpu", "host,host-phys-bits-limit=39" if kvm else "max,phys-bits=39",
        "-fw_cfg", "name=opt/ovmf/X-PciMmio64Mb,string=0",
    ]


def firmware(boot_disk: Path) -> list[str]:
    return [
        "-bios", FIRMWARE,
        "-boot", "menu=on,splash-time=0,strict=on",
        "-drive", f"if=none,id=boot,format=raw,cache=unsafe,file={quoted(boot_disk)}",
        "-device", "virtio-blk-pci,drive=boot,addr=8,num-queues=1,bootindex=1",
    ]


def plain_linux(options: Options, volume: Path) -> list[str]:
    """With no cloister.efi to start Linux, the firmware does."""
    if options.hypervisor:
        return []
    return ["-kernel", str(volume / "vmlinuz"), "-initrd", str(volume / "initrd"),
            "-append", kernel_arguments(options)]


def iommu(options: Options) -> list[str]:
    devices: dict[str, list[str]] = {
        "intel": ["-device", "intel-iommu,intremap=on,eim=on"],
        "amd": ["-device", "amd-iommu,intremap=on,xtsup=on,pt=off",
                "-global", "q35-pcihost.x-pci-hole64-fix=off"],
        "none": [],
    }
    return devices[options.iommu]


def nic(options: Options) -> list[str]:
    forwards = "".join(f",hostfwd={f.protocol}:127.0.0.1:{f.host_port}-{f.address}:{f.port}"
                       for f in options.forward)
    # QEMU's AMD IOMMU looks every device up on bus 0.
    place = "addr=6" if options.iommu == "amd" else "bus=rp1"
    return [
        "-netdev", f"user,id=n0,restrict=on,ipv6=off,dhcpstart=10.0.2.100{forwards}",
        "-device", "pcie-root-port,id=rp1,chassis=1,addr=4",
        "-device", f"igb,{place},netdev=n0,romfile=",
    ]


def nvme(namespaces: list[Path]) -> list[str]:
    arguments = [
        "-device", "pcie-root-port,id=rp2,chassis=2,addr=5",
        "-device", "nvme-subsys,id=ss0",
        "-device", "nvme,id=nv0,bus=rp2,serial=cloister,subsys=ss0,sriov_max_vfs=4,"
        "sriov_vq_flexible=14,sriov_max_vq_per_vf=5,sriov_vi_flexible=12,"
        "max_ioqpairs=18,msix_qsize=17",
    ]
    for number, path in enumerate(namespaces, 1):
        arguments += [
            "-drive", f"if=none,id=d{number},format=raw,file.filename={quoted(path)}",
            "-device", f"nvme-ns,id=ns{number},bus=nv0,drive=d{number},nsid={number},"
            "shared=off,detached=on",
        ]
    return arguments


def share(options: Options) -> list[str]:
    if not options.share:
        return []
    return [
        "-fsdev", "local,id=share,security_model=none,multidevs=remap,"
        f"path={quoted(options.share)}",
        "-device", "virtio-9p-pci,fsdev=share,mount_tag=share,addr=0xa",
    ]


def channels(log: Path, sockets: dict[str, int]) -> list[str]:
    arguments = [
        "-chardev", f"file,id=log,path={quoted(log)}", "-serial", "chardev:log",
        "-device", f"virtio-serial-pci,addr=9,max_ports={len(sockets) + 1},vectors=2",
    ]
    for number, (name, descriptor) in enumerate(sockets.items(), 1):
        kind = "virtconsole" if name == "terminal" else "virtserialport"
        arguments += ["-chardev", f"socket,id={name},fd={descriptor}",
                      "-device", f"{kind},chardev={name},nr={number},name={name}"]
    return arguments


def command(options: Options, disks: Disks, log: Path, sockets: dict[str, int]) -> list[str]:
    return ["qemu-system-x86_64", *board(options), *iommu(options), *firmware(disks.boot),
            *nic(options), *nvme(disks.namespaces), *share(options), *channels(log, sockets),
            *plain_linux(options, disks.volume), *options.emulator_arguments]


def environment() -> dict[str, str]:
    return preloading("dirty-ram.so", "own-flags.so", "single-store.so")


@contextmanager
def emulator(options: Options, disks: Disks, folder: Path, log: Path,
             sockets: dict[str, int]) -> Iterator[None]:
    with open(folder / "emulator.log", "wb") as messages, \
         child(command(options, disks, log, sockets), env=environment(),
               pass_fds=sockets.values(), stdin=subprocess.DEVNULL, stdout=messages,
               stderr=messages, start_new_session=True):
        yield
