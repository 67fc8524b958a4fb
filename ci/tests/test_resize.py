# SPDX-License-Identifier: GPL-2.0-only
"""Cells grow and shrink, running or stopped, and keep what they will not give back."""

import re

import pytest

from machine.session import Cell, repeats

MIB = 1 << 20
PATIENT = "--timeout 200"  # an emulator can stall for longer than the default
MEMORY = "awk '/^MemTotal/ { print $2 }' /proc/meminfo"
SIGNS = "dmesg | grep -E 'Call Trace|BUG|WARNING|ACPI.*(Error|Warning)'"


def resize(cell, options):
    """Returns the cell's CPU count and MiB afterwards."""
    shown = cell.machine.json(f"cell resize {cell.name} {PATIENT} {options}")
    return len(shown["cpus"]), shown["memory"] // MIB


def size(cell):
    shown = cell.show()
    return len(shown["cpus"]), shown["memory"] // MIB


def refusal(cell, options, status=1):
    result = cell.machine.run(f"cloister cell resize {cell.name} {options}")
    assert (result.status, result.stdout, result.stderr.count("\n")) == (status, "", 1), result
    return result.stderr


def run_core(machine, name="core", **properties):
    return machine.run_cell(name, **({"kind": "core", "image": "counter"} | properties))


def hosts(cell):
    return [node.get("parked_on") for node in cell.machine.json(f"node list {cell.name}")]


def expect_counting(cell, nodes):
    console = cell.console()
    for node in range(nodes):
        last = int([0, *re.findall(rf"node {node}: count (\d+)", console)][-1])
        cell.wait_for(f"node {node}: count {last + 1},")
    assert "FAILED" not in cell.console()


def view_inside(cell):
    """A Linux cell's own count of its CPUs and KiB."""
    return tuple(map(int, cell.shell(f"nproc; {MEMORY}").split()))


@pytest.mark.long
def test_a_core_cell_shrinks_by_parking_and_no_program_stops(machine):
    cell = run_core(machine, cpu_count=3, memory="32M")
    for _ in range(repeats(2, 200)):
        assert resize(cell, "--cpu-count 1") == (1, 32)
        assert hosts(cell) == [None, 0, 0]
        assert resize(cell, "--cpu-count 3") == (3, 32)
        assert hosts(cell) == [None] * 3
    resize(cell, "--cpu-count 1")
    expect_counting(cell, 3)
    assert cell.console().count("count 0,") == 3
    assert machine.check("nproc") == "3\n"


def test_a_core_cells_programs_borrow_what_it_gains_and_it_keeps_what_they_hold(machine):
    def tell(text):
        machine.check("cloister kernel replace core core-kernel --timeout 60")
        cell.wait_for(text)

    cell = run_core(machine, image="core-borrower", arguments="20")
    cell.wait_for("round 1: waiting")
    assert resize(cell, "--memory 64M") == (1, 64)
    cell.wait_for("round 1: holding")
    assert "1 CPU and 36 MiB" in refusal(cell, "--memory 16M")
    assert "boot-memory" in refusal(cell, "--memory 14M")
    tell("round 1: freed")
    tell("round 2: holding")  # the same pages, which must be zeroes again

    cell.do("restart")
    cell.wait_for("round 1: holding")
    tell("round 1: freed")
    assert resize(cell, "--memory 16M") == (1, 16)
    assert cell.show()["state"] == "running"


def test_a_dataplane_cells_malloc_gets_what_it_gains_and_gives_it_back(machine):
    def held_after(word):
        cell.type(word)
        cell.wait_for(f"held after {word}")
        return int(re.findall(r"(\d+) MiB held", cell.console())[-1])

    cell = machine.run_cell("program", kind="dataplane", image="libos-probe", arguments="hold",
                            memory="32M")
    cell.wait_for("ready")
    before = held_after("one")
    held_after("two")
    resize(cell, "--memory 64M")
    assert held_after("three") - before in range(30, 33)
    assert "memory that it is using" in refusal(cell, "--memory 32M")
    held_after("four")
    assert resize(cell, "--memory 32M") == (1, 32)
    assert held_after("five") == before


def test_cpus_and_memory_go_straight_from_one_cell_to_another(machine):
    donor = run_core(machine, "donor", cpu_count=2, memory="48M", boot_memory="20M")
    heir = run_core(machine, "heir", node_count=2, memory="20M")
    hotplugs = machine.check("dmesg | grep -c smpboot")
    assert hosts(heir) == [None, 0]
    assert resize(heir, "--cpu-count 2 --memory 40M --from donor") == (2, 40)
    assert (size(donor), hosts(donor), hosts(heir)) == ((1, 28), [None, 0], [None, None])
    assert machine.check("dmesg | grep -c smpboot") == hotplugs

    for options, cause in {
        "--cpu-count 3 --from donor": "0 CPUs to spare",
        "--memory 50M --from donor": "cannot give back the 20 MiB",
        "--memory 1G --from donor": "has only 28 MiB",
        "--cpu-count 1 --from donor": "can only grow",
        "--cpu-count 3 --from heir": "from itself",
        "--cpu-count 3 --from absent": 'no cell "absent"',
        "--cpu-count 3": "too few CPUs",
        "--memory 100G": "spare",
        "--memory 1T": "128 GiB",
    }.items():
        assert cause in refusal(heir, options), options
    for options in ("", "--memory 0", "--memory lots", "--cpu-count 1 --timeout 0"):
        assert "--help" in refusal(heir, options, status=2)
    assert (size(donor), size(heir)) == ((1, 28), (2, 40))
    expect_counting(heir, 2)


def test_a_bare_cell_is_resized_while_stopped_and_starts_at_its_new_size(machine):
    def boot():
        cell.do("start")
        assert cell.wait() == 0
        cpus, kib = re.findall(r"(\d+) CPUs? at .* (\d+) KiB", cell.console())[-1]
        return int(cpus), round(int(kib) / 1024)

    cell = machine.run_cell("bare", image="hello", memory="8M")
    assert cell.wait() == 0
    assert resize(cell, "--cpu-count 2 --memory 20M") == (2, 20)
    assert boot() == (2, 20)
    assert resize(cell, "--cpu-count 1 --memory 4M") == (1, 4)
    assert boot() == (1, 4)
    assert "stop it" in refusal(machine.run_cell("busy", image="bystander"), "--memory 20M")


def test_a_killed_command_leaves_a_cell_at_one_size_or_the_other(machine):
    cell = run_core(machine, node_count=2, memory="20M")
    for delay in range(0, 60000, 10000):
        wanted = "1 --memory 20M" if size(cell) == (2, 32) else "2 --memory 32M"
        machine.run(f"cloister cell resize core --cpu-count {wanted} & "
                    f"usleep {delay}; kill -9 $!; wait")
        assert (size(cell), hosts(cell)) in (((1, 20), [None, 0]), ((2, 32), [None, None]))


@pytest.mark.parametrize("machine", ["", pytest.param("--root-kernel 6.1",
                                                      marks=pytest.mark.long_only)], indirect=True)
def test_a_linux_cell_goes_up_and_down_with_its_memory_intact(machine):
    cell = machine.run_linux("guest", memory="384M")
    small = view_inside(cell)
    large = (3, small[1] + 640 * 1024)
    for _ in range(2):
        assert resize(cell, "--cpu-count 3 --memory 1G") == (3, 1024)
        assert view_inside(cell) == large
        # Files go to movable memory first, so shrinking has to move this one.
        digest = cell.shell("head -c 1000000 /dev/urandom >/tmp/data; md5sum /tmp/data")
        assert resize(cell, "--cpu-count 1 --memory 384M") == (1, 384)
        assert (view_inside(cell), cell.shell("md5sum /tmp/data")) == (small, digest)
    assert "not permitted" in cell.shell("echo 1 >/sys/devices/system/cpu/cpu1/online")
    assert "boot-memory" in refusal(cell, "--memory 256M")

    assert resize(cell, "--cpu-count 2 --memory 600M") == (2, 640)
    cell.shell("mount -t tmpfs -o size=1G none /tmp; fallocate -l 330M /tmp/ballast")
    assert "memory that it is using" in refusal(cell, f"{PATIENT} --memory 384M")
    assert cell.shell(SIGNS) == ""

    resize(cell, "--memory 640M")
    cell.type("reboot -f")
    machine.until("[ $(cloister cell console guest | grep -c 'cell ready') = 2 ]")
    cell.shell(f"until [ $({MEMORY}) -gt {small[1] + 250 * 1024} ]; do sleep 1; done")
    assert view_inside(cell)[0] == 2
    assert resize(cell, "--cpu-count 1 --memory 384M") == (1, 384)


def test_a_linux_cell_that_does_not_listen_keeps_all_and_blocks_nothing(machine):
    machine.run_cell("deaf", kind="linux", image="bystander", cpu_count=2)
    cell = Cell(machine, "deaf")
    assert "has not answered in 0.2 seconds" in refusal(cell, "--cpu-count 1 --timeout 0.2")
    assert "has not answered" in refusal(cell, "--memory 256M --timeout 0.2")
    assert size(cell) == (2, 16)
    result = machine.run("""cloister cell resize deaf --cpu-count 1 --timeout 600 &
        until grep -q '^State:.D' /proc/$!/status || ! kill -0 $!; do :; done
        cloister cell run /usr/share/cloister/configs/hello.dts
        cloister cell destroy deaf; wait $!""")
    assert result.status == 1 and re.search("there is no cell|restarted", result.stderr)


def test_a_resize_says_so_if_its_cell_fails_meanwhile(machine):
    cell = machine.run_cell("frail", kind="linux", image="crasher", arguments="feed", cpu_count=2,
                            watchdog="2s", watchdog_start="600s")
    cell.wait_for("feeding")
    result = machine.run("""cloister cell resize frail --cpu-count 1 --timeout 600 &
        until grep -q '^State:.D' /proc/$!/status || ! kill -0 $!; do :; done
        printf 'x\\n\\035' | cloister cell console frail --attach >/dev/null; wait $!""")
    assert result.status == 1 and "failed meanwhile" in result.stderr, result
    assert size(cell) == (2, 16)


def test_the_balancer_takes_cpus_from_the_batch_cell_within_both_limits(machine):
    batch = run_core(machine, "batch", body="balance { };", cpu_count=2, memory="20M")
    # No request is served in under a millisecond, so this cell is always above its upper threshold.
    server = run_core(machine, "server", image="tidal-server", node_count=3, memory="24M",
                      body="""balance { batch = "batch"; period = "100 ms";
                          lower-latency = "200us"; upper-latency = "0.5 ms"; };""")
    machine.until("cloister cell show server --json | jq -e '.cpus | length == 2' >/dev/null")
    server.wait_for("2 CPUs")
    assert (size(server), size(batch)) == ((2, 24), (1, 20))
