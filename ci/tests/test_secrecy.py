# SPDX-License-Identifier: GPL-2.0-only
"""Root cannot see into a cell, and nobody finds anything that an earlier owner left."""

import re
import struct

PAGES = 8  # of 2 MiB, in the cells that root probes
FRAME, PAGE = 1 << 12, 1 << 21


def findings(report):
    return re.findall(r"^found .*", report, re.MULTILINE)


def inspection(cell):
    """What the residue inmate printed about what it found, once it has littered in its turn."""
    cell.wait_for("littered")
    return cell.console().rpartition("littered\n")[0].rpartition("littered\n")[2]


def read_kcore(machine, address):
    """The 2 MiB at a kernel address, as a debugger would read them."""
    def read(offset, size):
        machine.check(f"dd if=/proc/kcore of=/share/kcore bs={FRAME} skip={offset // FRAME} "
                      f"count={size // FRAME}")
        return (machine.share / "kcore").read_bytes()

    elf = read(0, FRAME)
    table, entry_size, count = struct.unpack_from("<32xQ14xHH", elf)
    segments = (struct.unpack_from("<8xQQ8xQ", elf, table + i * entry_size) for i in range(count))
    return next(read(offset + address - start, PAGE) for offset, start, size in segments
                if start <= address < start + size)


def test_root_cannot_read_or_write_a_cell_nor_find_its_secret_afterwards(machine, probe):
    assert (probe("planted"), probe("secrets"), probe("blind")) == (1, 0, 0)
    cell = machine.run_cell("keeper", image="bystander", memory=f"{2 * PAGES}M")
    cell.wait_for("tick 1.")
    assert probe("secrets") == 0

    log = machine.check("cloister log")
    assert probe("blind") >= PAGES
    assert re.search(r"root.*wr.*0x[0-9a-f]+", machine.check("cloister log").removeprefix(log))
    assert read_kcore(machine, probe("last")) == bytes(PAGE)
    cell.wait_for(f"tick {cell.console().count('tick') + 2}.")

    cell.do("destroy")
    assert (probe("secrets"), probe("blind")) == (0, 0)


def test_the_inspection_sees_litter(machine):
    report = inspection(machine.run_cell("residue", image="residue", arguments="again"))
    found = "\n".join(findings(report.partition("inspected\n")[2]))
    for what in ("used_pages", "x87", "xmm", "extended", "xcr0", "dr0", "dr7", "APIC_ISR",
                 "APIC_IRR", "APIC_TPR", "lvt", "MSR_PAT", "an MSR, 0xc0000082"):
        assert what in found


def test_a_new_cell_finds_nothing_of_the_last_owner(machine):
    """Also that its RAM is zeroed and write-back, and its APIC clean, on a dirty machine."""
    def run():
        return machine.run_cell("residue", image="residue", cpu_list="2-3")

    cell = run()
    after_root = inspection(cell)
    assert "inspected" in after_root and findings(after_root) == []

    cell.do("restart")
    assert inspection(cell) == after_root

    # Through the pool, the same CPUs and pages go from cell to cell without Linux in between.
    cell.do("destroy")
    machine.check("cloister pool set --cpu-count 2 --memory 16M")
    for _ in range(2):
        cell = run()
        assert inspection(cell) == after_root
        cell.do("destroy")
