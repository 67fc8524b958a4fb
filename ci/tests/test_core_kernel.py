# SPDX-License-Identifier: GPL-2.0-only
"""The core kernel under programs that check themselves, and the kits for kernels and programs."""

import os
import random
import re
import subprocess
from collections import defaultdict

import pytest

from machine import BUILD, TOP
from machine.session import PATIENT, repeats

SWAPS = MOVES = repeats(30, 1000)
LONG = 1500  # seconds
CONFORMANCE = "/usr/share/cloister/kernel-kit/conformance"
SURVIVAL_CHANGES = 10  # as in example.h
AWAIT_LINES = """await_lines() {
    end=
    until [ $(cloister cell console core | grep -c "$2") -ge $1 ]; do
        now=$(date +%s)
        [ $now -lt ${end:=$((now + 90))} ] || { echo "too few of: $2" >&2; exit 1; }
    done
}"""


def run(machine, image, **properties):
    return machine.run_cell("core", **({"kind": "core", "image": image, "memory": "32M"}
                                       | properties))


def run_examples(machine, nodes):
    cell = run(machine, "examples", initrd="core-examples.cpio", cpu_count=nodes, memory="64M")
    expect_progress(cell, nodes)
    return cell


def expect_progress(cell, nodes):
    """Each example prints only while it is intact and moving on. Two lines, as one may be old."""
    last = ["", *re.findall(r"(.*)\n", cell.console())][-1]  # older ones may scroll away
    reports = [f"node {node}: {what}" for node in range(nodes)
               for what in ("count", "calls", "laps")]
    goals = [f"[ $(grep -c '{report}' console) -ge 2 ]"
             for report in [*reports, "node 0: interrupts"]]
    cell.machine.until(f"cloister cell console core | grep -F -A 9999 -e FAILED -e '{last}' | "
                       "sed '1{/FAILED/!d;}' >console; "
                       f"grep -q FAILED console || {{ {' && '.join(goals)}; }}")
    assert "FAILED" not in cell.console()
    assert cell.show()["state"] == "running"


def at_random_moments(machine, steps):
    """A step is a command and the nodes that it changes. As the next one could make up for a lost
    interrupt or timer, a node's examples must get on unaided after every tenth of its changes."""
    pauses, changes, script = random.Random(1), defaultdict(lambda: 1), [AWAIT_LINES]
    for command, nodes in steps:
        script.append(f"usleep {pauses.randrange(3000)}; cloister {command} >/dev/null")
        for node in nodes:
            changes[node] += 1
            if changes[node] % SURVIVAL_CHANGES == 0:
                examples = 4 if node == 0 else 3  # it has the UART
                script.append(f"await_lines {examples} 'node {node}: past change {changes[node]}:'")
    machine.check("sh -e " + machine.put("commands", "\n".join(script)), LONG)


def root_kernel_memory(machine):
    return sum(map(int, re.findall(r"(?:SUnreclaim|VmallocUsed): *(\d+)",
                                   machine.check("cat /proc/meminfo")))) << 10


@pytest.mark.long
def test_programs_notice_nothing_of_many_swaps(machine):
    """The boot driver overwrites the old slot after each."""
    kernels = ("core-kernel-debug", "core-kernel", "core-kernel-v2", "core-kernel")
    cell = run_examples(machine, 2)
    before = root_kernel_memory(machine)
    at_random_moments(machine, ((f"kernel replace core {kernels[swap % len(kernels)]} {PATIENT}",
                                 (0, 1)) for swap in range(SWAPS // 2)))
    expect_progress(cell, 2)
    assert cell.show()["memory"] == 64 << 20
    assert root_kernel_memory(machine) - before < 2 << 20  # an image a swap would be 16 MiB


def random_moves(hosts, cpus):
    """`hosts` and `cpus` are by node, and kept true. Every hundred moves, all share one CPU."""
    dice, everywhere = random.Random(2), set(cpus) | {1}
    nodes = range(len(hosts))
    for step in range(MOVES):
        node, other = dice.sample(nodes, 2)
        if step % 100 >= 90 and len(set(hosts)) > 1:
            node, other = dice.sample(sorted(set(hosts)), 2)
        going = [each for each in nodes if node in (each, hosts[each])]
        if hosts[other] not in (node, hosts[node]) and (step % 100 >= 90 or dice.random() < 0.4):
            host, cpu, command = hosts[other], cpus[other], f"park core {node} --on {other}"
        else:
            host, cpu = node, dice.choice(sorted(everywhere - set(cpus)))
            command = f"{'move' if hosts[node] == node else 'unpark'} core {node} --cpu {cpu}"
        for each in going:
            hosts[each], cpus[each] = host, cpu
        yield f"node {command}", going


@pytest.mark.machine("--smp", "6")
@pytest.mark.long
@pytest.mark.long_only
def test_programs_notice_nothing_of_many_moves(machine):
    cell = run_examples(machine, 4)
    hosts, cpus = list(range(4)), [node["cpu"] for node in machine.json("node list core")]
    at_random_moments(machine, random_moves(hosts, cpus))
    assert [node["cpu"] for node in machine.json("node list core")] == cpus

    first, *others = set(hosts)
    at_random_moments(machine, ((f"node park core {node} --on {first}", ()) for node in others))
    machine.check("cloister cell resize core --cpu-count 1")
    assert machine.check("nproc").strip() == "5"
    expect_progress(cell, 4)


@pytest.mark.qemu
def test_a_device_reaches_only_its_windows_and_its_interrupts_follow_the_node(machine):
    drive = machine.check("basename $(readlink /sys/class/nvme/nvme0/device)").strip()
    cell = run(machine, "core-nvme", devices=drive, cpu_list="2-3")
    steps = ("node move core 0 --cpu 1", f"kernel replace core core-kernel-v2 {PATIENT}",
             "node move core 0 --cpu 2", "node park core 0 --on 1", "node unpark core 0")
    cell.wait_for("served after 1 changes")
    for changes, step in enumerate(steps, 2):
        machine.check(f"cloister {step}")
        cell.wait_for(f"served after {changes} changes")


def stretches(cell, changes):
    """What the spinner saw in three stretches: (kernel entries, doorbells, timer ticks)."""
    cell.machine.until(f"[ $(cloister cell console core | grep -c 'after {changes} ch') -ge 3 ]")
    return [tuple(map(int, found)) for found in re.findall(
        rf"after {changes} changes, under \S+: (\d+) entries, (\d+) rings, (\d+) ticks",
        cell.console())]


def test_nothing_interrupts_a_program_under_the_real_time_kernel(machine):
    cell = run(machine, "core-spinner", cpu_count=2)
    assert all(map(any, zip(*stretches(cell, 1))))
    machine.check(f"cloister kernel replace core core-kernel-rt --node 0 {PATIENT}")
    assert set(stretches(cell, 2)) == {(0, 0, 0)}
    machine.check(f"cloister kernel replace core core-kernel --node 0 {PATIENT}")
    assert all(map(any, zip(*stretches(cell, 3))))


def test_the_real_time_kernel_causes_no_exit(machine):
    cell = run(machine, "core-spinner", kernel="core-kernel-rt")
    seen, exits = len(stretches(cell, 1)), cell.exits()
    machine.until(f"[ $(cloister cell console core | grep -c after) -gt {seen + 3} ]")
    assert cell.exits() == exits


def archive(machine, **files):
    folder = machine.share / "initrd"
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return machine.put("initrd.cpio", subprocess.run(
        ["cpio", "--quiet", "-o", "-H", "newc"], input="\n".join(files).encode(), cwd=folder,
        stdout=subprocess.PIPE, check=True).stdout)


def images(*names):
    return {name: (BUILD / "images" / name).read_bytes() for name in names}


def test_faults_and_random_calls_harm_no_other_program(machine):
    """The list is saved as some editors do: a byte-order mark, CRLF, and no last newline."""
    programs = ("counter", "adder", "caller", "relay", "uart-driver", "core-fuzz", "core-checks")
    lines = ["\ufeff#!init", "", *programs, "  core-checks \t read_kernel "]
    initrd = archive(machine, list="\r\n".join(lines).encode(), **images(*programs))
    cell = run(machine, "list", initrd=initrd, kernel="core-kernel-debug", memory="96M")
    cell.wait_for("init: core-checks on node 0: exception 14")
    cell.wait_for("all checks passed")
    cell.wait_for("successful")
    assert int(re.search(r"(\d+) successful", cell.console())[1]) > 1000
    expect_progress(cell, 1)


@pytest.mark.parametrize("files, complaint", [
    ({"list": b"#!init\nmissing"}, "missing: no such file in the initrd"),
    ({"list": b"some text"}, "list: not a program for the core kernel"),
    ({"list": b"#!init\n" + b"counter\n" * 33}, "32 programs at most")])
def test_a_bad_list_fails_the_cell_with_the_cause(machine, files, complaint):
    cell = run(machine, "list", initrd=archive(machine, **files))
    assert cell.wait() == 1
    assert complaint in cell.console()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["make", "-s", "-C", TOP, "install-core", "install-inmate-library",
                    f"PREFIX={prefix}"], check=True)
    return prefix


@pytest.mark.long_only
def test_the_kits_skeleton_builds_and_conforms(machine, installed):
    kit = installed / "share/cloister/kernel-kit"
    subprocess.run(["make", "-s", "-C", kit, f"CPPFLAGS=-I{installed}/include -Werror"], check=True)
    assert "conforms" in machine.check(
        f"{CONFORMANCE} {machine.put('my-kernel', kit / 'my-kernel')}", LONG)


def test_conformance_fails_a_bad_kernel(machine):
    result = machine.run(f"{CONFORMANCE} core-kernel-faults")
    assert result.status == 1 and "fails: calls, faults and memory" in result.stderr


@pytest.mark.parametrize("kernel, arguments", [("core-kernel", ""),
                                               ("core-kernel-rt", "--no-preemption")])
def test_our_kernels_pass_the_checks(machine, kernel, arguments):
    cell = run(machine, "core-checks", kernel=kernel, arguments=arguments, cpu_count=2)
    assert cell.wait() == 0, cell.console()
    assert cell.console().count(f"all checks passed under {kernel}\n") == 2


def test_the_manuals_program_builds_and_runs(machine, installed, tmp_path):
    page = (TOP / "Documentation/programs.md").read_text()
    (tmp_path / "greet.c").write_text(re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    subprocess.run(re.search(r"^gcc .*", page, re.MULTILINE)[0], shell=True, cwd=tmp_path,
                   env=os.environ | {"PKG_CONFIG_PATH": f"{installed}/lib/pkgconfig"}, check=True)
    cell = run(machine, machine.put("greet", tmp_path / "greet"), arguments="world")
    assert cell.wait() == 0
    assert "hello, world, from node 0 under core-kernel" in cell.console()
