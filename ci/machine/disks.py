# SPDX-License-Identifier: GPL-2.0-only
"""Builds what is out of date, and makes one run's boot disk and NVMe namespaces from it."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import BUILD, TOP, bochs_acpi
from .children import run
from .options import KERNEL_SERIES, Options

MIB = 1 << 20
NAMESPACES = 4
NAMESPACE_SIZE = 1024 * MIB
BOOT_DISK_SLACK = 40 * MIB
DEFAULT_LOADER = "EFI/BOOT/BOOTX64.EFI"

# Nothing here is for Cloister's sake. The last two spare the emulator slow self-tests.
KERNEL_ARGUMENTS = "console=ttyS0 quiet panic=-1 no_timer_check cryptomgr.notests"
# Each of these saves Bochs seconds: checks of the page tables, workarounds, zeroing and probing.
BOCHS_ARGUMENTS = ("rodata=off mitigations=off init_on_alloc=0 nokaslr i8042.noaux i8042.nokbd "
                   "initcall_blacklist=jent_mod_init")


@dataclass
class Disks:
    volume: Path  # the boot disk's files
    boot: Path
    namespaces: list[Path]


@contextmanager
def build_lock() -> Iterator[None]:
    """Machines that start together take turns at building, and at reading the result."""
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "vm.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fetch_kernel(source: str) -> Path:
    name = source
    if source not in KERNEL_SERIES:
        name = "deb-" + hashlib.sha256(Path(source).read_bytes()).hexdigest()[:16]
    kernel = BUILD / "deps/linux" / name
    run([TOP / "ci/deps", "kernel", source, kernel])
    return kernel


def hypervisor_file(options: Options) -> str:
    return "build/cloister-checked.efi" if options.checked else "build/cloister.efi"


def make(*arguments: str) -> None:
    # A make that started us must not pass on its job server or its variables.
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    run(["make", "-s", "-C", TOP, f"-j{os.cpu_count()}", "KDIR=", *arguments], env=environment)


def build(kernel: Path, options: Options) -> None:
    make(f"VM_KERNEL={kernel.name}", "vm-files", hypervisor_file(options),
         *(["bochs-files"] if options.vendor == "intel" else []))


def bochs_settings(options: Options, channels: list[str], settings: Path) -> None:
    if options.share:
        channels = [*channels, "share"]
        (settings / "share").write_text(f"uname=root,aname={options.share.resolve()}")
    (settings / "channels").write_text(" ".join(channels))


def settings_archive(options: Options, script: bytes | None, channels: list[str],
                     folder: Path) -> bytes:
    """The part of the initramfs that differs from run to run; see ci/guest/root-init."""
    settings = folder / "vm"
    settings.mkdir()
    if script is not None:
        (settings / "script").write_bytes(script)
    if options.share:
        (settings / "share").touch()
    if options.vendor == "intel":
        bochs_settings(options, channels, settings)
    if script is None:
        size = shutil.get_terminal_size()
        (settings / "terminal").write_text(f"rows {size.lines} cols {size.columns}\n")
    names = "".join(f"{path.relative_to(folder)}\n" for path in (settings, *settings.iterdir()))
    archive = folder / "settings.cpio"
    run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive], cwd=folder,
        stdin=names.encode())
    return archive.read_bytes()


def kernel_arguments(options: Options) -> str:
    for_bochs = BOCHS_ARGUMENTS if options.vendor == "intel" else ""
    return " ".join(filter(None, (KERNEL_ARGUMENTS, for_bochs, options.append)))


def linux_options(options: Options) -> str:
    return f"initrd=\\initrd {kernel_arguments(options)}"


def add_first_loader(volume: Path, options: Options) -> None:
    """For Bochs; see ci/emulator/bochs/first-loader.c."""
    (volume / "acpi").write_bytes(bochs_acpi.tables(int(options.smp)))
    text = linux_options(options)
    if options.hypervisor:
        text = f"\\vmlinuz {text}"
    (volume / "options").write_text(f"{text}\0", encoding="utf-16-le")
    (volume / (DEFAULT_LOADER if options.hypervisor else "vmlinuz")).rename(volume / "next.efi")
    shutil.copyfile(BUILD / "vm/first-loader.efi", volume / DEFAULT_LOADER)


def fill_volume(volume: Path, options: Options, kernel: Path, settings: bytes) -> None:
    loader = volume / DEFAULT_LOADER
    loader.parent.mkdir(parents=True)
    shutil.copyfile(kernel / "vmlinuz", volume / "vmlinuz")
    initramfs = BUILD / "vm" / kernel.name / "root.cpio"
    (volume / "initrd").write_bytes(initramfs.read_bytes() + settings)
    if options.hypervisor:
        shutil.copyfile(TOP / hypervisor_file(options), loader)
        (loader.parent / "cloister.conf").write_text(f"\\vmlinuz {linux_options(options)}\n")
    if options.vendor == "intel":
        add_first_loader(volume, options)


def pack_volume(volume: Path, disk: Path) -> None:
    size = sum(path.stat().st_size for path in volume.rglob("*")) + BOOT_DISK_SLACK
    make_blank(disk, size // MIB * MIB)
    run(["mformat", "-i", disk, "::"])
    run(["mcopy", "-s", "-i", disk, *volume.iterdir(), "::"])


def make_disks(options: Options, script: bytes | None, channels: list[str], folder: Path) -> Disks:
    volume, boot = folder / "volume", folder / "boot.img"
    kernel = fetch_kernel(options.root_kernel)
    settings = settings_archive(options, script, channels, folder)
    with build_lock():
        build(kernel, options)
        fill_volume(volume, options, kernel, settings)
    pack_volume(volume, boot)
    return Disks(volume, boot, make_namespaces(options, folder))


def make_blank(path: Path, size: int) -> None:
    with open(path, "ab") as file:
        file.truncate(size)


def make_namespaces(options: Options, folder: Path) -> list[Path]:
    paths = [folder / f"namespace{number}.img" for number in range(1, NAMESPACES + 1)]
    if options.disk:
        paths[0] = options.disk.absolute()
    for path in paths:
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            make_blank(path, NAMESPACE_SIZE)
    return paths
