# SPDX-License-Identifier: GPL-2.0-only
"""
A Debian disk with the packages of `make deb` on it, and no checkout. Compiling is very slow in the
emulator, so apt, dpkg and DKMS run in a chroot of the disk's tree, before it is packed.
"""

import subprocess

import pytest

from machine import BUILD, TOP
from machine.debian import SHELL_UNIT

# But for the first line, these are for the emulator, which may be very slow.
KERNEL_ARGUMENTS = ("root=LABEL=root console=ttyS0 quiet panic=-1 net.ifnames=0 "
                    "no_timer_check cryptomgr.notests mitigations=off")
PATIENCE = "[Manager]\nDefaultTimeoutStartSec=900\nDefaultDeviceTimeoutSec=900\n"

# What grub-install and update-grub would write, had they a disk to look at. At the first boot,
# shim's fallback program makes the entry "debian".
BOOT_LOADER = f"""
    cd /boot/efi; mkdir -p EFI/BOOT EFI/debian
    cp /usr/lib/shim/shimx64.efi.signed EFI/BOOT/BOOTX64.EFI
    cp /usr/lib/shim/fbx64.efi.signed EFI/BOOT/fbx64.efi
    cp /usr/lib/shim/shimx64.efi.signed EFI/debian/shimx64.efi
    cp /usr/lib/shim/mmx64.efi.signed EFI/debian/mmx64.efi
    cp /usr/lib/shim/BOOTX64.CSV EFI/debian
    cp /usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed EFI/debian/grubx64.efi
    printf '%s\\n' 'search.fs_label root root' 'set prefix=($root)/boot/grub' \\
        'configfile $prefix/grub.cfg' >EFI/debian/grub.cfg
    printf '%s\\n' 'linux /vmlinuz.old {KERNEL_ARGUMENTS}' 'initrd /initrd.img.old' boot \\
        >/boot/grub/grub.cfg
    echo '{KERNEL_ARGUMENTS}' >/etc/kernel/cmdline
"""


def mkdebian(*arguments, **options):
    subprocess.run([TOP / "ci/mkdebian", *arguments], check=True, **options)


def fill(tree):
    def run(script, data=b""):
        mkdebian("run", tree, "sh", "-ec", script, input=data)

    for package in (BUILD / "deb").glob("*.deb"):
        run(f"cat >/root/{package.name}", package.read_bytes())
    run("apt-get -qq install --no-install-recommends /root/*.deb network-manager; "
        "systemctl disable NetworkManager")
    run("apt-get -qq install --no-install-recommends -t bookworm-backports "
        "linux-image-amd64 linux-headers-amd64; apt-get clean")
    run("cat >/etc/systemd/system/shell.service; systemctl enable shell; "
        "systemctl mask ssh serial-getty@ttyS0 getty-static timers.target e2scrub_reap",
        SHELL_UNIT.encode())
    run("cat >>/etc/systemd/system.conf", PATIENCE.encode())
    run(BOOT_LOADER)


@pytest.fixture(scope="session")
def disk(tmp_path_factory):
    """It got the packages, and then a kernel upgrade. GRUB starts the older kernel."""
    folder = tmp_path_factory.mktemp("debian")
    tree, image = folder / "tree", folder / "disk.img"
    try:
        mkdebian("tree", "full", tree)
        fill(tree)
        mkdebian("disk", tree, image, "4G")
    finally:
        mkdebian("remove", tree)
    yield image
    image.unlink()
