# SPDX-License-Identifier: GPL-2.0-only
"""Builds the test-only kernel modules of ci/tests/probe."""

import os
import shutil
import subprocess
from pathlib import Path

from . import TOP


def kbuild(release: str, folder: Path, *arguments: str) -> None:
    kernel = next(file.parent for file in (TOP / "build/deps/linux").glob("*/release")
                  if file.read_text().strip() == release)
    subprocess.run(["make", "-s", "-C", kernel / "build", f"M={folder}", *arguments,
                    "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules"],
                   check=True, env=os.environ | {"MAKEFLAGS": ""})


def build_probe(name: str, release: str, scratch: Path) -> Path:
    """Returns the module's path, which is under `scratch`."""
    folder = scratch / f"{name}-{release}"
    if not folder.exists():
        shutil.copytree(TOP / "ci/tests/probe", folder)
        kbuild(release, folder, f"CLOISTER={TOP}", f"PROBE={name}")
    return folder / f"{name}.ko"
