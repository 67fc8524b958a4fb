# SPDX-License-Identifier: GPL-2.0-only
"""
Small systems that bring what the root cell's initramfs is too small for into a running machine.
The same archive serves as a guest's initramfs, and as a tree that root changes into.
"""

import os
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import BUILD, TOP
from .children import run
from .disks import build_lock, fetch_kernel, make
from .options import KERNEL_SERIES
from .session import Machine

# These end a kernel's command line, and make the job its first process.
RUN_JOB = "rdinit=/bin/sh -- /job"
JOB_DONE = "the job is done"


def built(name: str) -> Path:
    """A file of build/ that `make` alone may not build."""
    with build_lock():
        make(f"{BUILD.name}/{name}")
    return BUILD / name


def unpacked(package: str) -> Path:
    """The files of a Debian package, which is not installed."""
    tree = BUILD / "deps" / package
    run([TOP / "ci/deps", "binary", package, tree])
    return tree


@dataclass
class System:
    """Busybox and more, as ci/mkinitramfs takes it, with the shell text `job` in /job."""
    name: str
    programs: Sequence[str | Path] = ()
    files: Sequence[str | Path] = ()
    modules: Sequence[str] = ()
    job: str = ""

    def pack(self, archive: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="cloister-system-") as folder:
            tree = Path(folder) / "tree"
            tree.mkdir()
            (tree / "job").write_text(f". /etc/common.sh\nset -e\n{self.job}\necho {JOB_DONE}\n"
                                      "[ $$ != 1 ] || poweroff -f\n")
            lists = {"PROGRAMS": self.programs, "FILES": self.files, "MODULES": self.modules}
            run([TOP / "ci/mkinitramfs", tree, fetch_kernel(KERNEL_SERIES[-1]),
                 TOP / "ci/guest/cell-init", archive], cwd=TOP,
                env=os.environ | {name: " ".join(map(from_top, items))
                                  for name, items in lists.items()})

    def reader(self) -> str:
        """Each read of /share waits for the host, so they are large."""
        return f"dd if=/share/{self.name} bs=1M status=none"

    def initrd(self, machine: Machine) -> str:
        """Returns its path in the machine's memory."""
        self.pack(machine.share / self.name)
        machine.check(f"{self.reader()} >/tmp/{self.name}")
        return f"/tmp/{self.name}"

    def install(self, machine: Machine) -> None:
        """Unpacks it in root, with whom it shares /tmp and the kernel's file systems."""
        self.pack(machine.share / self.name)
        machine.check(f"""mkdir /{self.name}; cd /{self.name}
            {self.reader()} | cpio -id
            for folder in dev proc sys tmp; do mount -o rbind /$folder $folder; done""")

    def inside(self, script: str) -> str:
        """The command that runs shell text there, once it is installed."""
        return f"chroot /{self.name} sh -ec {shlex.quote(script)}"


def from_top(item: str | Path) -> str:
    """The lists are split at spaces, which the path to the top may hold."""
    return str(item).removeprefix(f"{TOP}/")
