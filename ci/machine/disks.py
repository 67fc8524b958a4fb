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

from . import BUILD, TOP
from .children import run
from .options import KERNEL_SERIES, Options

MIB = 1 << 20
NAMESPACES = 4
NAMESPACE_SIZE = 1024 * MIB
BOOT_DISK_SLACK = 40 * MIB
DEFAULT_LOADER = "EFI/BOOT/BOOTX64.EFI"

# Nothing here is for Cloister's sake. The last two spare the emulator slow self-tests.
KERNEL_ARGUMENTS = "console=ttyS0 quiet panic=-1 no_timer_check cryptomgr.notests"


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


def build(kernel: Path) -> None:
    # A make that started us must not pass on its job server or its variables.
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    run(["make", "-s", "-C", TOP, f"-j{os.cpu_count()}", f"VM_KERNEL={kernel.name}", "KDIR=",
         "vm-files"],
        env=environment)


def settings_archive(options: Options, script: bytes | None, folder: Path) -> bytes:
    """The part of the initramfs that differs from run to run; see ci/guest/root-init."""
    settings = folder / "vm"
    settings.mkdir()
    if script is not None:
        (settings / "script").write_bytes(script)
    if options.share:
        (settings / "share").touch()
    if script is None:
        size = shutil.get_terminal_size()
        (settings / "terminal").write_text(f"rows {size.lines} cols {size.columns}\n")
    names = "".join(f"{path.relative_to(folder)}\n" for path in (settings, *settings.iterdir()))
    archive = folder / "settings.cpio"
    run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive], cwd=folder,
        stdin=names.encode())
    return archive.read_bytes()


def kernel_arguments(options: Options) -> str:
    return f"{KERNEL_ARGUMENTS} {options.append}".strip()


def fill_volume(volume: Path, options: Options, kernel: Path, settings: bytes) -> None:
    loader = volume / DEFAULT_LOADER
    loader.parent.mkdir(parents=True)
    shutil.copyfile(kernel / "vmlinuz", volume / "vmlinuz")
    initramfs = BUILD / "vm" / kernel.name / "root.cpio"
    (volume / "initrd").write_bytes(initramfs.read_bytes() + settings)
    if options.hypervisor:
        shutil.copyfile(BUILD / "cloister.efi", loader)
        line = f"\\vmlinuz initrd=\\initrd {kernel_arguments(options)}\n"
        (loader.parent / "cloister.conf").write_text(line)


def pack_volume(volume: Path, disk: Path) -> None:
    size = sum(path.stat().st_size for path in volume.rglob("*")) + BOOT_DISK_SLACK
    make_blank(disk, size // MIB * MIB)
    run(["mformat", "-i", disk, "::"])
    run(["mcopy", "-s", "-i", disk, *volume.iterdir(), "::"])


def make_disks(options: Options, script: bytes | None, folder: Path) -> Disks:
    volume, boot = folder / "volume", folder / "boot.img"
    kernel = fetch_kernel(options.root_kernel)
    settings = settings_archive(options, script, folder)
    with build_lock():
        build(kernel)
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
