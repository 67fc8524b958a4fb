# SPDX-License-Identifier: GPL-2.0-only
"""The bare-metal inmate library, its examples, and its page of the manual."""

import os
import re
import subprocess

import pytest

from machine import TOP


def finish(machine, image, **properties):
    """Runs an inmate to its clean end, and returns its console."""
    cell = machine.run_cell(image, image=image, **properties)
    assert cell.wait() == 0, f"{cell.show()}\n{cell.console()}"
    return cell.console()


def test_hello_fits_the_smallest_cell(machine):
    console = finish(machine, "hello", memory="2M", arguments="a  b=c")
    assert re.fullmatch(r'Hello from cell "hello": 1 CPU at [1-9]\d* MHz, \d+ KiB of RAM\n'
                        r"Arguments: a  b=c\n", console)


def test_timer_interrupts_and_printing_cause_no_exit(machine):
    cell = machine.run_cell("latency", image="timer-latency")
    cell.wait_for("interrupts)")
    exits, reports = cell.exits(), cell.console().count("\n")
    machine.until(f"[ $(cloister cell console latency | wc -l) -ge {reports + 2} ]")
    assert cell.exits() == exits
    least, mean, most, count = map(int, re.findall(r"\d+", cell.console().splitlines()[0]))
    assert least <= mean <= most and count > 0


def test_exit_cost_exits_once_a_round(machine):
    cell = machine.run_cell("cost", image="exit-cost", cpu_count=2, arguments="rounds=100")
    assert cell.wait() == 0
    spans = re.findall(r"span (\w+): 100 rounds, \d+ cycles each", cell.console())
    assert spans == ["cpuid", "hypercall", "ipi", "timer"]
    exits = cell.exits()
    assert all(100 <= exits[reason] < 110 for reason in ("cpuid", "hypercall", "ipi")), exits


def test_exceptions_timer_and_allocator(machine):
    arguments = "exceptions timer memory"
    console = finish(machine, "library-check", cpu_count=2, arguments=arguments)
    assert re.findall(r"(\w+): done", console) == arguments.split()
    assert f'cell library-check has "{arguments}"' in console


def test_lines_from_cpus_and_nmi_handlers_stay_whole(machine):
    lines = finish(machine, "library-check", cpu_count=2, arguments="printing").splitlines()
    expected = [f"<line {line} of CPU {cpu}>" for line in range(200) for cpu in range(2)]
    assert sorted(lines[1:-1]) == sorted(expected + ["<an NMI's line>"] * 200)


def test_ipis_of_every_form_arrive_within_a_cell(machine):
    assert "every IPI arrived on 3 CPUs" in finish(machine, "ipi-check", cpu_count=3)


def test_an_unknown_msr_raises_gp(machine):
    assert "unknown-msr: done" in finish(machine, "library-check", arguments="unknown-msr")


def test_typed_text_arrives(machine):
    cell = machine.run_cell("echo", image="library-check", arguments="echo")
    cell.wait_for("echo: begins")
    cell.type("hi!")
    assert cell.wait() == 0
    assert "[h][i][!]" in cell.console()


@pytest.mark.parametrize("arguments, status, said", [
    ("crash", 255, r"at 0x7f0000000000\nexception 14 \(#PF\) on CPU 0 at 0x1"),
    ("exceptions status=042", 42, "exceptions: done"),
    ("exceptions status=4x", 255, 'the argument "status" needs a number'),
])
def test_a_bad_end_fails_the_cell(machine, arguments, status, said):
    cell = machine.run_cell("bad", image="library-check", arguments=arguments)
    assert cell.wait() == 1
    assert re.search(rf"\b{status}\b", cell.show()["failure"])
    assert re.search(said, cell.console())


@pytest.mark.long_only
@pytest.mark.machine("--memory", "6G")
def test_memory_above_4_gib_is_mapped(machine):
    console = finish(machine, "library-check", memory="3080M", arguments="high-memory")
    assert "high-memory: done" in console


def test_the_manuals_example_builds_outside_the_tree_and_runs(machine, tmp_path):
    page = (TOP / "Documentation/inmates.md").read_text()
    source, build, cell_file, run, output = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    staged = tmp_path / "staged"
    subprocess.run(["make", "-s", "-C", TOP, "install", f"DESTDIR={staged}"], check=True)
    (tmp_path / "ticker.c").write_text(source)
    subprocess.run(build, shell=True, check=True, cwd=tmp_path, env=os.environ | {
        "PKG_CONFIG_PATH": str(staged / "usr/lib/pkgconfig"),
        "PKG_CONFIG_SYSROOT_DIR": str(staged)})
    machine.put("ticker", tmp_path / "ticker")
    machine.put("ticker.dts", cell_file)
    assert output in machine.check(f"cd /share\n{run}")
