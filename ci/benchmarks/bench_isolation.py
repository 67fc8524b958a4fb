# SPDX-License-Identifier: GPL-2.0-only
"""
Foreign instructions on a busy CPU while root is stressed

Two CPUs spin on the same probe: one in a bare cell, and one in a process of root's. That process is
pinned, at a real-time priority with no throttling, on a CPU that is free of Linux's tick, RCU
callbacks, scheduling, work queues, watchdogs and device interrupts. Root's other CPUs fork, map
memory, write files, and load a module, which is when Linux interrupts every CPU.
"""

from collections.abc import Iterator

from . import Row, at_most, number
from .meter import Counts, metered_machine

PROCESS_CPU, CELL_CPU = 2, 3
ISOLATED = (f"nohz_full={PROCESS_CPU} rcu_nocbs={PROCESS_CPU} irqaffinity=0,1 nowatchdog "
            f"isolcpus=nohz,managed_irq,domain,{PROCESS_CPU} tsc=nowatchdog skew_tick=1")
ROUNDS = 2
STRESS = (f"for round in $(seq {ROUNDS}); do "
          "(for n in $(seq 5); do ls -R /usr/lib >/dev/null; done) & "
          "dd if=/dev/zero of=/tmp/stress bs=1M count=16 2>/dev/null; rm /tmp/stress; "
          "modprobe cpuid; rmmod cpuid; sync; echo 3 >/proc/sys/vm/drop_caches; wait; done")
PROBE_LOOP = 2  # instructions: the no-op and the jump


def foreign(counts: Counts) -> int:
    """The two counts are read a moment apart, so only a gap in the probe proves any."""
    assert counts.probes, "the probe is not running"
    return counts.total - PROBE_LOOP * counts.probes if counts.longest_gap > PROBE_LOOP else 0


def rows() -> Iterator[Row]:
    with metered_machine("--append", ISOLATED) as (machine, meter):
        machine.run_cell("busy", image="spin", cpu_list=str(CELL_CPU)).wait_for("spinning")
        machine.check("echo -1 >/proc/sys/kernel/sched_rt_runtime_us; "
                      f"taskset -c {PROCESS_CPU} chrt -f 1 probe >/dev/null 2>&1 &")
        machine.until("pidof probe >/dev/null")
        machine.check("sleep 2")
        with meter.measure() as reading:
            machine.check(STRESS)
    cell, process = reading.cpus[CELL_CPU], reading.cpus[PROCESS_CPU]
    yield at_most("On the cell's CPU", foreign(cell), 0)
    yield at_most("  its exits", cell.exits, 0)
    yield Row("On the CPU of a pinned, isolated Linux process", number(foreign(process)))
    yield Row("  its longest interruption", number(process.longest_gap))
    yield Row("  of those, in the hypervisor", number(process.hypervisor))
    yield Row("Root's other CPUs meanwhile", number(reading.cpus[0].total + reading.cpus[1].total))
