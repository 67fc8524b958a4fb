# SPDX-License-Identifier: GPL-2.0-only
"""Linux programs in dataplane cells."""

import re
import subprocess
import time

import pytest

from machine import TOP
from machine.session import PATIENT, repeats

NIC = 'nic { parent = "eth0"; address = "10.0.2.20/24"; };'
PROBE = TOP / "build/test-images/libos-probe"
NOT_ON_LINUX_EITHER = ["system call number 9999", "the protocol 17 on a socket of type 1",
                       "the socket option 999 of level 1", "the socket option 3 of level 1"]


def run_program(machine, image, arguments="", body="", **properties):
    defaults = {"kind": "dataplane", "memory": "48M", "image": image, "arguments": arguments}
    return machine.run_cell("program", body, **(defaults | properties))


def status_of(cell):
    """Waits for its end."""
    if cell.wait() == 0:
        return 0
    return int(re.search(r"status (\d+)", cell.show()["failure"])[1])


def make_initrd(machine, folder):
    names = "\n".join(str(path.relative_to(folder)) for path in sorted(folder.rglob("*")))
    archive = subprocess.run(["cpio", "--quiet", "-o", "-H", "newc"], cwd=folder, check=True,
                             input=names.encode(), stdout=subprocess.PIPE).stdout
    return machine.put("files.cpio", archive)


@pytest.fixture
def broadcasts(machine):
    """Root sends a stream of them, which every VF receives."""
    process = machine.check("ping -q -i 0.05 -w 600 10.0.2.255 >/dev/null 2>&1 & echo $!")
    yield
    machine.check(f"kill {process}")


@pytest.mark.parametrize("image, cpus",
                         [("libos-conformance", 1), ("libos-conformance-dynamic", 2)])
def test_calls_do_what_they_do_on_linux(machine, image, cpus):
    arguments = """/tmp/conformance 'two words' "" back\\ slash"""
    program = machine.put("conformance", TOP / "build/test-images" / image)
    on_linux = machine.check(f"cp {program} /tmp/program; chmod +x /tmp/program; "
                             f"/tmp/program {arguments} | cat; "
                             "rm -r /tmp/program /tmp/conformance").splitlines()
    assert on_linux[-1] == "done"

    cell = run_program(machine, program, arguments, cpu_count=cpus, memory="64M")
    assert status_of(cell) == 0, cell.console()
    in_cell = cell.console().splitlines()
    for what in NOT_ON_LINUX_EITHER:
        in_cell.remove(f"libos: {what} is not supported")
    assert in_cell == on_linux


@pytest.mark.parametrize("image, arguments, status, said", [
    ("libos-probe", "exit 42", 42, []),
    ("libos-probe", "daemon 43", 43, []),
    ("libos-probe", "miss", 0, ["call io_uring_setup is not supported", "getxattr", "splice",
                                "address family 17", "socket option 42 of level 1"]),
    ("libos-probe", "crash 0x18", 139, [r"signal 11 \(SIGSEGV\) at 0x4\w+, address 0x18$"]),
    ("libos-probe", "overcommit", 137, ["used up the cell's memory"]),
    ("libos-probe", "it's", 126, ["arguments: a quote is not closed"]),
    ("/usr/bin/jq", "-n 6*7", 0, ["42"]),
])
def test_how_a_program_ends(machine, image, arguments, status, said):
    cell = run_program(machine, image, arguments, memory="32M")
    assert status_of(cell) == status
    lines = cell.console().splitlines()
    assert len(lines) == len(said) and all(map(re.search, said, lines)), lines


def test_malloc_fails_when_the_cell_is_full(machine):
    cell = run_program(machine, "libos-probe", "fill")
    assert status_of(cell) == 0
    free, taken, free_again = map(int, re.findall(r"\d+", cell.console()))
    assert 24 <= free <= min(taken + 2, free_again + 1)


def test_a_program_gets_its_files_environment_and_date(machine, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/probe").write_bytes(PROBE.read_bytes())
    (tmp_path / "first").write_text("one text\n")
    (tmp_path / "hard").hardlink_to(tmp_path / "first")
    (tmp_path / "bin/soft").symlink_to("../first")
    cell = run_program(machine, "bin/probe", "describe /first hard bin/soft",
                       'environment = "TERM=vt100", "WORDS=a b";', cpu_count=2,
                       initrd=make_initrd(machine, tmp_path))
    assert status_of(cell) == 0
    assert cell.show()["environment"] == ["TERM=vt100", "WORDS=a b"]
    date, *lines = cell.console().splitlines()
    assert abs(int(date.removeprefix("time ")) - time.time()) < 3600
    assert sorted(lines) == ["/first: one text", "CLOISTER_CELL=program", "HOME=/",
                             "PATH=/usr/bin:/bin", "TERM=vt100", "WORDS=a b",
                             "bin/soft: one text", "hard: one text"]


def test_the_nics_driver_keeps_none_of_its_first_users_memory(machine):
    cell = run_program(machine, "libos-probe", "outlive 24", 'nic { address = "10.0.2.44/24"; };',
                       memory="96M")
    cell.wait_for(" MiB")
    assert int(re.search(r"lost (-?\d+)", cell.console())[1]) < 8
    machine.until("ping -c 1 -W 1 10.0.2.44 >/dev/null")


def test_the_end_of_a_shared_file_is_where_root_has_left_it(machine):
    machine.check("mkdir -p /tmp/growing; printf 123 >/tmp/growing/log")
    cell = run_program(machine, "libos-probe", "sizes /share/log",
                       'share { path = "/tmp/growing"; };')
    cell.wait_for("size 3.")
    machine.check("printf 45 >>/tmp/growing/log")
    cell.type("")
    cell.wait_for("size 5.")
    machine.check("rm -r /tmp/growing")


def compile_program(path, source, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["gcc", "-o", path, "-xc", "-", "-xnone", *options], input=source.encode(),
                   check=True)


@pytest.mark.long_only
def test_a_script_gets_its_interpreter_libraries_and_modules(machine):
    folder = machine.share / "scripted"
    beside = ["-L", folder / "lib", "-Wl,-rpath,$ORIGIN/../lib"]
    compile_program(folder / "lib/libsix.so", "int six(void) { return 6; }", "-shared")
    compile_program(folder / "lib/libseven.so", "int seven(void) { return 7; }", "-shared")
    compile_program(folder / "modules/module.so", "int seven(); int factor() { return seven(); }",
                    "-shared", "-lseven", *beside)
    compile_program(folder / "bin/real", r"""
        #include <dlfcn.h>
        #include <pwd.h>
        #include <stdio.h>
        int six(void);
        int main(int count, char **words) {
            int (*factor)(void) = dlsym(dlopen(words[2], RTLD_NOW), "factor");
            printf("%s %d %d %c\n", words[1], six() * factor(), getpwnam("nobody")->pw_uid,
                   fgetc(fopen("scripted/notes", "r")));
        }""", "-lsix", *beside)
    (folder / "run").symlink_to("bin/real")
    (folder / "notes").write_text("n")
    (folder / "script").write_text("#!/usr/bin/env run\r\n")
    modules = "/share/scripted/modules"
    body = f'files = "{modules}", "scripted/notes"; environment = "PATH=/share/scripted";'
    cell = run_program(machine, "scripted/script", f"{modules}/module.so", body)
    assert (status_of(cell), cell.console()) == (0, "/share/scripted/script 42 65534 n\n")

    (folder / "lib/libsix.so").unlink()
    result = machine.run("cloister cell load program")
    assert result.status == 1 and "bin/real needs the library libsix.so" in result.stderr


@pytest.mark.long
def test_a_program_on_two_cores_lives_through_swaps_moves_and_parking(machine):
    cell = run_program(machine, "libos-probe", "share", "all-cpus;", cpu_count=2, memory="64M")
    steps = [f"kernel replace program core-kernel-debug {PATIENT}", "node park program 1 --on 0",
             "node unpark program 1", f"kernel replace program core-kernel-rt {PATIENT}",
             f"kernel replace program core-kernel {PATIENT}"] * repeats(1, 10)
    steps.append("node move program 0 --cpu 1")
    for number, step in enumerate(steps):
        machine.check(f"cloister {step}")
        cell.type(f"{number}.")
        cell.wait_for(f"after {number}.")
    assert cell.console().splitlines() == [f"status 0 from nodes 0 and 1 of 2 after {number}."
                                           for number in range(len(steps))]


def test_a_program_spans_the_nodes_of_a_cell_that_has_yet_to_grow(machine):
    cell = run_program(machine, "libos-probe", "share", "all-cpus;", node_count=2, memory="64M")
    cell.type("0.")
    cell.wait_for("after 0.")
    machine.check("cloister cell resize program --cpu-count 2")
    cell.type("1.")
    cell.wait_for("after 1.")


@pytest.mark.parametrize("kind, value, cause", [
    ("dataplane", '"A = b"', "NAME=VALUE"), ("dataplane", "<1>", "a list of texts"),
    ("core", '"A=b"', "only a dataplane"),
])
def test_a_bad_environment_is_refused(machine, kind, value, cause):
    path = machine.cell_file("bad", f"environment = {value};", kind=kind)
    result = machine.run(f"cloister cell check {path}")
    assert result.status == 1 and "environment: " in result.stderr and cause in result.stderr


def test_polling_the_clock_enters_no_kernel(machine):
    cell = run_program(machine, "libos-probe", "poll")
    cell.wait_for("ready")
    for kernel in ("core-kernel-debug", "core-kernel-rt", "core-kernel"):
        machine.check(f"cloister kernel replace program {kernel} {PATIENT}")
        cell.type(kernel)
        cell.wait_for(f"entries after {kernel}\n")
    assert re.findall(r"(\d+) kernel entries", cell.console()) == ["0", "0", "0"]


def wait_for_more_packets(cell):
    """Waits until l2fwd has reported that it sent some since this was called."""
    last = ("$(cloister cell console program | "
            "awk '/^Total packets sent: +[0-9]+$/ { count = $4 } END { print count + 0 }')")
    before = int(cell.machine.check(f"echo {last}"))
    for _ in range(2):  # the first report may have been on its way
        cell.machine.until(f"[ {last} -gt {before} ]")
        before = int(cell.machine.check(f"echo {last}"))


@pytest.mark.qemu
def test_dpdks_example_forwards_through_a_swap_and_a_move(machine, broadcasts):
    cell = run_program(machine, "dpdk-l2fwd", "-l 0 -- -p 1 -T 1", NIC, memory="96M")
    wait_for_more_packets(cell)
    exits = cell.exits()
    wait_for_more_packets(cell)
    assert cell.exits() == exits

    machine.check(f"cloister kernel replace program core-kernel-debug {PATIENT}; "
                  "cloister node move program 0 --cpu 1")
    wait_for_more_packets(cell)
    cell.type("\x03")
    assert status_of(cell) == 0
    assert "Bye..." in cell.console() and "libos:" not in cell.console()


@pytest.mark.qemu
def test_a_device_writes_only_to_dma_memory(machine, broadcasts):
    cell = run_program(machine, "libos-dma", "--in-memory", NIC, memory="96M")
    cell.wait_for("beside the KCB: ")
    assert re.findall(r"^(.*): written$", cell.console(), re.MULTILINE) == ["open page"]
    cell.wait_for("done")
    assert cell.console().count(": intact") == 3
    assert machine.json("cell stats program")["dma_faults"] > 0
    machine.check(f"cloister kernel replace program core-kernel-debug {PATIENT}")
    assert cell.show()["state"] == "running"
