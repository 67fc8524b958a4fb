# SPDX-License-Identifier: GPL-2.0-only
"""The example store in a cell of the emulated machine."""

from machine.session import Cell, Machine

ADDRESS = "10.0.2.20"
CONFIG = "/usr/share/cloister/configs/store.dts"
READY = "store: ready"


def forward(port: int, address: str = ADDRESS) -> list[str]:
    """ci/vm's options for reaching a server at that port of the host's loopback interface."""
    return ["--forward", f"{port}:{address}:6379"]


def run_store(machine: Machine, config: str = CONFIG) -> Cell:
    machine.check(f"cloister cell run {config}")
    cell = Cell(machine, "store")
    cell.wait_for(READY)
    return cell
