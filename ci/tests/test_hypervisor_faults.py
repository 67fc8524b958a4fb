# SPDX-License-Identifier: GPL-2.0-only
"""The hypervisor's own defences, and what is left when it fails. QEMU's debugger plays the bug."""

import re
import subprocess

import pytest

from machine import BUILD, TOP
from machine.children import child

pytestmark = pytest.mark.qemu

HYPERVISOR = BUILD / "hypervisor.elf"
FRAME, PAGE = 1 << 12, 1 << 21
WINDOWS = 3
# It runs twice, before the reset and after.
SCRIPT = """
if [ -e /share/second ]; then cloister log; exit; fi
touch /share/second
echo '/ { memory = "128M"; image = "crasher"; arguments = "hang"; };' >cell.dts
cloister cell run cell.dts
echo ready
while :; do cloister cell restart cell; done
"""


def sabotage(folder, *steps):
    """Takes gdb's steps as the hypervisor starts a line of its log. Returns its output, and the
    log after the reset."""
    (folder / "script").write_text(SCRIPT)
    with child([TOP / "ci/vm", "--smp", "2", "--memory", "1G", "--timeout", "900",
                "--share", folder, folder / "script", "--", "-action", "reboot=reset",
                "-gdb", f"unix:{folder}/gdb,server=on,wait=off"],
               stdout=subprocess.PIPE) as machine:
        assert machine.stdout.readline() == b"ready\n"
        steps = [f"target remote {folder}/gdb", "hbreak log_line thread 1", "continue", "delete",
                 *steps, "detach"]
        said = subprocess.run(["gdb", "-batch", *(f"-ex={step}" for step in steps), HYPERVISOR],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        return said, machine.stdout.read().decode()


def panic_in(log):
    """Its vector, the function in which it happened, and CR2."""
    before, vector, rip, cr2, after = re.split(
        r"Cloister panic: exception (\d+) .* at rip (\w+), cr2 (\w+)", log)
    assert "cell 1 starts" in before and "CPUs" in after
    function = subprocess.check_output(["addr2line", "-f", "-e", HYPERVISOR, rip], text=True)
    return int(vector), function.split()[0], int(cr2, 16)


def test_its_code_cannot_be_written_and_the_log_outlives_the_reset(tmp_path):
    said, log = sabotage(tmp_path, "print/x $sp", "print/x &log_line", "monitor info tlb",
                         "set $rdi = &log_line", "set $rdx = 8", "set $pc = &memset")
    stack, code = (int(number, 16) for number in re.findall(r"^\$\d = (\w+)", said, re.M))
    assert panic_in(log) == (14, "memset", code)

    # QEMU's flags are X for no execution, P for a large page, and W.
    pages = {int(address, 16): (int(physical, 16), PAGE if "P" in flags else FRAME, flags)
             for address, physical, flags in re.findall(r"^(\w{16}): (\w{16}) (\S+)", said, re.M)}
    writable = [(start, start + size) for start, size, flags in pages.values() if "W" in flags]
    executable = [start for start, _, flags in pages.values() if "X" not in flags]
    assert executable and not any(low <= start < high
                                  for start in executable for low, high in writable)
    below = [stack // FRAME * FRAME - frames * FRAME in pages for frames in range(4)]
    assert below[0] and not all(below)
    # Its own 4 MiB, a page for the cell's tables and this call's windows, and not the cell's 128.
    assert len({start // PAGE for start, _, _ in pages.values()}) <= 3 + WINDOWS


@pytest.mark.long_only
def test_an_overrun_of_its_stack_is_caught(tmp_path):
    _, log = sabotage(tmp_path, "hbreak arch_nanoseconds thread 1", "continue", "delete",
                      "set *(long *)&__stack_chk_guard ^= 1")
    assert panic_in(log)[:2] == (255, "log_line")
