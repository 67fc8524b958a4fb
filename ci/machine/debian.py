# SPDX-License-Identifier: GPL-2.0-only
"""The emulated machine with a Debian disk, and firmware whose variables outlast a boot."""

import shutil
import subprocess
import time
from pathlib import Path

from . import Resources, qemu
from .children import child
from .disks import make_namespaces
from .options import parse
from .session import BOOT_TIMEOUT, Machine

FIRMWARE = Path("/usr/share/OVMF")
POLL_SECONDS = 0.1

# For the disk: gives Machine its shell.
SHELL_UNIT = """\
[Unit]
After=multi-user.target dev-virtio\\x2dports-shell.device dev-virtio\\x2dports-errors.device
Wants=dev-virtio\\x2dports-shell.device dev-virtio\\x2dports-errors.device
[Service]
WorkingDirectory=/root
ExecStart=sh -c 'exec sh <>/dev/virtio-ports/shell >&0 2>/dev/virtio-ports/errors'
[Install]
WantedBy=multi-user.target
"""


class Computer:
    """What stays from boot to boot. With Secure Boot, it has SMM and Microsoft's keys."""

    def __init__(self, disk: Path, folder: Path, secure_boot: bool = False) -> None:
        self.disk, self.folder, self.secure_boot = disk, folder, secure_boot
        self.log = folder / "serial.log"
        self.keyboard = folder / "serial"
        self.variables = folder / "variables.fd"
        shutil.copyfile(self.firmware("VARS"), self.variables)

    def firmware(self, part: str) -> Path:
        return FIRMWARE / f"OVMF_{part}_4M{'.ms' if self.secure_boot else ''}.fd"

    def command(self, cpus: int) -> list[str]:
        options = parse(["--smp", str(cpus)])
        # Once it has enrolled a key, shim resets the machine through the keyboard controller.
        smm = ["-machine", "smm=on,i8042=on",
               "-global", "driver=cfi.pflash01,property=secure,value=on"]
        return [
            "qemu-system-x86_64", *qemu.board(options), *(smm if self.secure_boot else []),
            *qemu.iommu(options), *qemu.nic(options),
            *qemu.nvme(make_namespaces(options, self.folder)),
            "-fw_cfg", "name=opt/org.tianocore/IPv4PXESupport,string=no",
            "-drive", f"if=pflash,format=raw,readonly=on,file={self.firmware('CODE')}",
            "-drive", f"if=pflash,format=raw,cache=unsafe,file={qemu.quoted(self.variables)}",
            "-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={qemu.quoted(self.disk)}",
            "-device", "virtio-blk-pci,drive=disk,addr=3,num-queues=1",
            "-chardev", f"socket,id=serial,server=on,wait=off,path={qemu.quoted(self.keyboard)},"
            f"logfile={qemu.quoted(self.log)}", "-serial", "chardev:serial",
            "-device", "virtio-serial-pci,addr=9,max_ports=3,vectors=2",
            "-chardev", "stdio,id=shell,signal=off",
            "-device", "virtserialport,chardev=shell,name=shell",
            "-chardev", "file,id=errors,path=/dev/stderr",
            "-device", "virtserialport,chardev=errors,name=errors",
        ]


class Boot(Machine):
    """From power-on to a reset."""

    def __init__(self, computer: Computer, cpus: int = 2) -> None:
        Resources.__init__(self)
        self.vendor = "amd"
        self.log = computer.log
        self.log.write_text("")
        self.process = self.enter_context(child(
            computer.command(cpus), env=qemu.environment(), stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True))

    def wait_for_debian(self) -> None:
        self.run("true", timeout=BOOT_TIMEOUT)

    def wait_for_console(self, text: str, since: int = 0) -> int:
        """Returns where the text ends in the serial port's log."""
        deadline = time.monotonic() + BOOT_TIMEOUT
        while (found := self.log.read_bytes().find(text.encode(), since)) < 0:
            if not self.alive or time.monotonic() > deadline:
                raise self.lost(f"the console did not show {text!r}", [])
            time.sleep(POLL_SECONDS)
        return found + len(text)

    def reboot(self) -> None:
        """Shuts down in order. The emulator ends at the reset."""
        assert self.process.stdin
        self.process.communicate(b"systemctl reboot\n", BOOT_TIMEOUT)
