# SPDX-License-Identifier: GPL-2.0-only
"""The command on a running machine: refusals, JSON, waiting, the console, loading and the pool."""

import re

import pytest

from machine import TOP

MIB = 1 << 20
HELLO = TOP / "build/images/hello"
STATE = "cloister cell list --json; cloister pool --json; cat /sys/devices/system/cpu/online"


def assert_refused(machine, command, cause):
    before = machine.check(STATE)
    result = machine.run(f"cloister {command}")
    assert (result.status, result.stdout) == (1, "")
    assert re.fullmatch(f"cloister: .*{cause}.*\n", result.stderr)
    assert machine.check(STATE) == before


@pytest.mark.parametrize("properties, cause", [
    ({"image": "absent"}, "image: /share/absent: no such file"),
    ({"image": "bad.dts"}, "neither a PVH ELF file nor a bzImage"),
    ({"image": "/usr/bin/cloister"}, "no PVH entry note"),
    ({"image": "vmlinuz", "kind": "linux"}, r"needs at least \d+ MiB .* has 16 MiB"),
    ({"image": "hello", "memory": "1T"}, "memory: .* can spare only"),
    ({"image": "hello", "cpu_count": 4}, r"too few CPUs .*\(free: 1-3\)"),
    ({"image": "hello", "cpu_list": "0"}, "CPU 0 is root's boot CPU"),
    ({"image": "hello", "cpu_list": "3-4"}, "no CPU 4"),
])
def test_a_bad_cell_is_one_sentence_and_changes_nothing(machine, properties, cause):
    assert_refused(machine, f"cell run {machine.cell_file('bad', **properties)}", cause)


def test_truncated_images_are_refused(machine):
    machine.put("cut-elf", HELLO.read_bytes()[:-1])
    machine.check("head -c 1000000 /usr/lib/cloister/images/vmlinuz >/share/cut-kernel")
    for image in "cut-elf", "cut-kernel":
        file = machine.cell_file("cut", image=image, memory="256M")
        assert_refused(machine, f"cell run {file}", "truncated")


def test_what_another_cell_has_is_refused(machine):
    machine.run_cell("first", image="hello", cpu_list="3")
    assert_refused(machine, "cell run /share/first.dts", '"first" already exists')
    assert_refused(machine, f"cell create {machine.cell_file('second', cpu_list='2-3')}",
                   r'second.dts: cpu-list: CPU 3 belongs to cell "first" \(free: 1-2\)')
    assert_refused(machine, "cell destroy root", "root cell")
    assert_refused(machine, "cell start second", 'no cell "second"')


def test_a_life_step_by_step(machine):
    created = machine.json(f"cell create {machine.cell_file('steps', memory='3M')}")
    assert created.items() >= {"name": "steps", "kind": "bare", "state": "created", "cpus": [3],
                               "memory": 4 * MIB}.items()
    assert machine.json("cell list")[1:] == [created]
    assert_refused(machine, "cell start steps", "no image yet")
    assert machine.json("cell load steps timer-latency")["state"] == "loaded"
    machine.check("cloister cell start steps; cloister cell wait steps --for 'timer latency'")
    assert machine.run("cloister cell wait steps --timeout 0.1").status == 124
    assert machine.run("cloister cell wait steps --for never --timeout 0.1").status == 124

    machine.check("cloister cell load steps hello --arguments 'a b'; cloister cell restart steps")
    assert machine.json("cell wait steps").items() >= {"state": "stopped", "starts": 2,
                                                       "arguments": "a b"}.items()
    assert machine.run("cloister cell wait steps --for 'Hello from'").status == 0
    assert machine.run("cloister cell wait steps --for 'timer latency'").status == 1
    console = machine.check("cloister cell console steps --follow")
    assert "timer latency" in console and 'Hello from cell "steps"' in console
    assert machine.json("cell console steps") == {"text": console, "lost": 0}
    stats = machine.json("cell stats steps")
    assert stats["exits"].pop("total") == sum(stats["exits"].values()) > 0
    assert stats["dma_faults"] == 0


def test_a_restart_does_not_end_a_wait(machine):
    machine.run_cell("steady", image="bystander", memory="64M")
    result = machine.run("""cloister cell wait steady &
        until ls -l /proc/$!/fd | grep -q /dev/cloister; do :; done
        for round in 1 2 3; do cloister cell restart steady; done
        cloister cell destroy steady; wait $!""")
    assert result.status == 1 and "was destroyed" in result.stderr


def test_cells_draw_on_the_pool_and_refill_it(machine):
    full = machine.json("pool set --cpu-count 1 --memory 32M")
    assert (full["cpus"], full["memory"]) == ([3], 32 * MIB)
    cell = machine.run_cell("pooled", image="hello")
    assert (cell.show()["cpus"], machine.json("pool")["cpus"]) == ([3], [])
    cell.do("destroy")
    assert machine.json("info")["pool"] == full


def check_attaching_a_terminal(machine, cell):
    """The terminal is script(1)'s. Were it not raw, Ctrl-D would not reach the cell."""
    screen = machine.check(rf"""cd $(mktemp -d); mkfifo keys; : >screen
        shows() {{ until grep -qF "$1" screen; do kill -0 $!; usleep 100000; done; }}
        script -qc 'stty -g; cloister cell console {cell.name} --attach; echo "left: $?"; stty -g' \
            /dev/null <keys >screen &
        exec 3>keys
        shows 'Ctrl-] leaves'; printf '(echo $((6 * 7))x; exec cat); echo $((6 * 8))x\r' >&3
        shows 42x; printf '\004' >&3
        shows 48x; printf '\035' >&3
        wait $!; cat screen""")
    before, *_, status, after = screen.splitlines()
    assert (status, after) == ("left: 0", before)
    assert cell.show()["state"] == "running"


def test_linux_takes_typing_and_fails_when_it_panics(machine):
    cell = machine.run_linux("panicky")
    check_attaching_a_terminal(machine, cell)
    assert cell.shell(r"printf 'a\033[31mb\033]0;title\007c\n'") == "abc\n"
    cell.type("echo c >/proc/sysrq-trigger")
    assert cell.wait() == 1
    assert "(sysrq triggered crash)" in cell.show()["failure"]
    crash = cell.show()["crash"]
    assert (crash["part"], crash["symbol"]) == ("kernel", "sysrq_handle_crash")


def test_a_file_is_compiled_again_unless_nothing_has_changed(machine):
    def memory(path):
        return machine.json(f"cell check {path}")["memory"] // MIB

    path = machine.cell_file("again", image="hello", memory="6M")
    assert memory(path) == 6
    machine.check(f"PATH=/nowhere /usr/bin/cloister cell check {path}")
    assert memory(machine.cell_file("again", image="hello", memory="8M")) == 8

    path = machine.put("outer.dts", '/ { image = "hello"; /include/ "inner.dtsi" };')
    for size in (10, 12):
        machine.put("inner.dtsi", f'memory = "{size}M";')
        assert memory(path) == size
