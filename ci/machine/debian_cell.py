# SPDX-License-Identifier: GPL-2.0-only
"""A Debian system in a cell, on a disk that root serves, with an ssh client for root."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from . import BUILD, TOP
from .session import Cell, Machine

ADDRESS = "10.0.2.30"
DISK_SIZE = "1500M"
BOOT_TIMEOUT = 1800
KERNEL = BUILD / "deps/linux/6.1"  # which ci/mkdebian installs


def host(*command: str | Path) -> str:
    return subprocess.run(command, check=True, cwd=TOP, stdout=subprocess.PIPE, text=True,
                          env=os.environ | {"MAKEFLAGS": ""}).stdout


def make_files(folder: Path) -> None:
    """The system is as Debian made it, but for root's key."""
    tree = folder / "tree"
    driver = BUILD / "driver" / (KERNEL / "release").read_text().strip() / "cloister-link.ko"
    host("make", "-s", driver.relative_to(TOP))
    host("strip", "--strip-debug", "-o", folder / driver.name, driver)
    host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
    host("ci/mkdebian", "tree", "small", tree)
    try:
        host("ci/mkdebian", "run", tree, "sh", "-c",
             'mkdir -p /root/.ssh; echo "$0" >/root/.ssh/authorized_keys',
             (folder / "key.pub").read_text())
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(tree / name, folder / name)
        host("ci/mkdebian", "ext4", tree, folder / "disk.img", DISK_SIZE)
    finally:
        host("ci/mkdebian", "remove", tree)


def copy_ssh(folder: Path) -> None:
    """Root's own C library is this machine's too."""
    folder.mkdir()
    program = shutil.which("ssh") or "ssh"
    for path in [program, *re.findall(r"=> (/\S+)", host("ldd", program))]:
        shutil.copy(path, folder)


class DebianCell(Cell):
    """Boots up to sshd. Its share is root's folder /tmp/debian-share."""

    SHARED = "/tmp/debian-share"

    def __init__(self, machine: Machine, **properties: str | int | bool) -> None:
        super().__init__(machine, "debian")
        folder = machine.share / "debian"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        make_files(folder)
        copy_ssh(folder / "ssh")
        machine.check(f"cd /share/debian; mkdir -p {self.SHARED}; cp -r ssh /tmp; "
                      "cp key /tmp/ssh; chmod 600 /tmp/ssh/key; "
                      "cloister initramfs initrd.img initrd.img --driver cloister-link.ko")
        nodes = f"""
            nic {{ address = "{ADDRESS}/24"; }};
            storage {{ file = "/share/debian/disk.img"; }};
            share {{ path = "{self.SHARED}"; }};
        """
        defaults: dict[str, str | int | bool] = {
            "kind": "linux", "memory": "384M", "image": "/share/debian/vmlinuz",
            "initrd": "/share/debian/initrd.img",
            "arguments": "root=/dev/cld0 quiet cryptomgr.notests"}
        machine.run_cell(self.name, nodes, **(defaults | properties))
        machine.until(f"cloister cell exec {self.name} -- sh -c 'systemctl is-active -q ssh && "
                      "mountpoint -q /run/shares/share' || { sleep 2; false; }", BOOT_TIMEOUT)

    def ssh(self, command: str) -> str:
        return self.machine.check(
            "LD_LIBRARY_PATH=/tmp/ssh /tmp/ssh/ssh -i /tmp/ssh/key -o BatchMode=yes "
            "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "
            f"-o KexAlgorithms=curve25519-sha256 root@{ADDRESS} {shlex.quote(command)}")
