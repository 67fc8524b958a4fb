# SPDX-License-Identifier: GPL-2.0-only
"""What root tells of a cell that fails or hangs, and what it does about it."""

import json
import re
import subprocess

import pytest

from machine import BUILD
from machine.session import PATIENT

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
BARE = dict(image="crasher", memory="4M")
CORE = dict(kind="core", image="core-crasher")
STATIC = dict(kind="dataplane", image="libos-crasher", memory="32M")
DYNAMIC = dict(kind="dataplane", image="libos-crasher-dynamic", memory="32M")
HASTY = dict(watchdog="100ms", watchdog_start="600s")


def gdb(image, *commands):
    """Runs the host's gdb on a test image."""
    arguments = [word for command in commands for word in ("-ex", command)]
    return subprocess.run(["gdb", "-batch", "-nx", BUILD / "test-images" / image, *arguments],
                          text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          timeout=600).stdout


def post_mortem(cell, image, *commands):
    cell.machine.check(f"cloister cell dump {cell.name} /share/core")
    return gdb(image, f"core-file {cell.machine.share}/core", *commands)


def live(cell, image, *commands):
    """The protocol passes through two files in the share."""
    machine = cell.machine
    machine.put("to-cell", "")
    machine.put("to-gdb", "")
    machine.check("(while cat <&3 && [ -e /share/to-cell ]; do usleep 5000; done) 3</share/to-cell"
                  f" | cloister cell gdb {cell.name} >>/share/to-gdb 2>/dev/null &"
                  " exec >/dev/null 2>&1")
    bridge = (f"tail --pid=$$ -s 0.005 -c +1 -f {machine.share}/to-gdb & "
              f"cat >>{machine.share}/to-cell")
    said = gdb(image, "set remotetimeout 200", f"target remote | {bridge}", *commands)
    (machine.share / "to-cell").unlink()
    machine.until("! pidof cloister >/dev/null")
    return said


def failed(machine, **properties):
    cell = machine.run_cell("crasher", **properties)
    assert cell.wait() == 1, cell.console()
    return cell


@pytest.mark.parametrize("properties, deed, cause, symbol", [
    (BARE, "fault", "page fault", "culprit"),
    (BARE, "panic", "panic", "give_up"),
    (CORE, "fault", "page fault", "culprit"),
    (CORE, "panic", "panic", "give_up"),
    (STATIC, "fault", "SIGSEGV", "culprit"),
], ids=["bare", "bare-panic", "core", "core-panic", "dataplane"])
def test_a_crash_is_explained_and_gdb_reads_its_dump(machine, properties, deed, cause, symbol):
    cell = failed(machine, arguments=deed, **properties)
    shown = cell.show()
    crash = shown["crash"]
    assert (crash["cause"], crash["part"], crash["symbol"]) == (cause, "program", symbol)
    assert crash["place"] in shown["failure"] and crash["file"].endswith(properties["image"])
    assert crash["console"][-1] == cell.console().splitlines()[-1]

    said = post_mortem(cell, properties["image"], "backtrace", "print evidence")
    assert re.search(rf"#\d .*{symbol} .*\n(.*\n)*#\d .* main ", said), said
    if deed == "fault":
        assert "0x123400000000" in shown["failure"]
        assert re.search(r"#0 .*culprit \(argument=(argument@entry=)?42\)", said), said
        assert "$1 = 42" in said


@pytest.mark.parametrize("deed, file, symbol", [
    ("reported", "libos-crasher-dynamic", "culprit"),
    ("library", "libc.so.6", "pthread_spin_lock"),
])
def test_a_dynamic_program_is_traced_to_its_file(machine, deed, file, symbol):
    crash = failed(machine, arguments=deed, **DYNAMIC).show()["crash"]
    assert crash["file"].endswith(file) and crash["symbol"] == symbol


def test_a_kernel_is_blamed_only_if_it_ended_the_cell(machine):
    machine.check("cp /usr/lib/cloister/images/core-kernel-fails-later /run/mine")
    cell = machine.run_cell("core", kind="core", image="core-spinner")
    assert machine.run("cloister kernel replace core core-kernel-faults").status == 1
    machine.run(f"cloister kernel replace core /run/mine {PATIENT}")
    assert cell.wait() == 1
    crash = cell.show()["crash"]
    assert (crash["cause"], crash["part"]) == ("invalid opcode", "kernel")
    assert crash["symbol"].startswith("__wrap_scheduler_choose")


def test_an_image_that_has_changed_names_no_symbol(machine):
    machine.check("cp /usr/lib/cloister/images/crasher /run/crasher")
    cell = failed(machine, image="/run/crasher", memory="4M", arguments="fault")
    assert cell.show()["crash"]["symbol"] == "culprit"
    machine.check("cp /usr/lib/cloister/images/misbehave /run/crasher")
    crash = cell.show()["crash"]
    assert "symbol" not in crash and crash["place"].startswith("0x10")


def test_a_library_that_has_changed_names_no_symbol(machine):
    cell = failed(machine, arguments="library", **DYNAMIC)
    machine.check(f"touch -d 2001-01-01 {cell.show()['crash']['file']}")
    assert "symbol" not in cell.show()["crash"]


def test_what_the_hypervisor_stops_has_a_symbol_too(machine):
    crash = failed(machine, image="misbehave", memory="4M", arguments="write=0x7654320").show()
    assert crash["crash"]["cause"] == "write outside the cell"
    assert crash["crash"]["symbol"] == "write_outside"


def test_last_words_cannot_control_the_terminal(machine):
    machine.check("cloister crash clear")
    failed(machine, arguments="panic", **BARE)
    group, = machine.json("crash list")
    for command in ("cell show crasher", "cell list", "cell console crasher", "top --once",
                    "crash list", f"crash show {group['id']}", "cell wait crasher"):
        result = machine.run(f"cloister {command}")
        assert not CONTROLS.search(result.stdout + result.stderr), command
    assert "last words" in machine.check(f"cloister crash show {group['id']}")


def test_restarts_back_off_and_their_records_are_grouped(machine):
    machine.check("cloister crash clear")
    cell = machine.run_cell("crasher", arguments="fault", on_failure="restart", **BARE)
    machine.until("cloister cell show crasher --json | jq -e '.failures > 2' >/dev/null")
    machine.restart_daemon()
    machine.until("cloister cell show crasher --json | jq -e '.restart_in_ms > 700' >/dev/null")
    cell.do("stop")
    shown = cell.show()
    assert "restart_in_ms" not in shown and shown["failures"] in range(4, 9)

    machine.check("cloister cell load crasher --arguments panic; cloister cell start crasher; "
                  "cloister cell wait crasher || cloister cell destroy crasher")
    panics, faults = machine.json("crash list crasher")
    assert (faults["cause"], faults["count"]) == ("page fault", shown["failures"])
    assert (panics["cause"], panics["symbol"]) == ("panic", "give_up")
    assert faults["first_time"] < faults["time"] < panics["first_time"]
    machine.check("cloister crash clear crasher")
    assert machine.json("crash list") == []


def test_a_clean_end_is_not_restarted(machine):
    cell = machine.run_cell("hello", image="hello", memory="4M", on_failure="restart")
    assert cell.wait() == 0
    assert "failures" not in cell.show() and cell.show()["starts"] == 1


@pytest.mark.parametrize("properties", [CORE, STATIC], ids=["core", "dataplane"])
def test_a_program_that_stops_feeding_is_found_where_it_hangs(machine, properties):
    shown = failed(machine, arguments="feed", **HASTY, **properties).show()
    assert "watchdog for 100 ms" in shown["failure"]
    assert (shown["crash"]["cause"], shown["crash"]["symbol"]) == ("watchdog", "stuck")


def test_a_cell_that_never_feeds_fails(machine):
    shown = failed(machine, arguments="hang", watchdog="1s", watchdog_start="200ms", **BARE).show()
    assert "watchdog-start" in shown["failure"] and shown["crash"]["cause"] == "watchdog"


@pytest.mark.long_only
def test_a_start_by_hand_is_watched_though_a_back_off_was_running(machine):
    cell = machine.run_cell("crasher", arguments="fault", on_failure="restart", watchdog="100ms",
                            watchdog_start="2s", **BARE)
    machine.until("cloister cell show crasher --json | jq -e '.restart_in_ms > 20000' >/dev/null")
    cell.do("stop")
    machine.check("cloister cell load crasher --arguments hang; cloister cell start crasher")
    assert machine.run("cloister cell wait crasher --timeout 12").status == 1


def test_a_fed_watchdog_stays_quiet_and_a_starved_one_restarts(machine):
    cell = machine.run_cell("crasher", arguments="feed", watchdog="2s", watchdog_start="600s",
                            on_failure="restart", **BARE)
    cell.wait_for("feeding a watchdog of 2000 ms")
    assert machine.run("cloister cell wait crasher --timeout 3").status == 124
    cell.type("x")
    machine.until("[ $(cloister cell console crasher | grep -c feeding) -ge 2 ]")
    assert "at stuck+" in cell.show()["last_failure"]


@pytest.mark.long_only
def test_linux_is_dumped_and_has_a_watchdog_device(machine):
    cell = machine.run_linux("linux", watchdog="200ms", watchdog_start="600s", on_failure="restart")
    start = cell.run("grep ' _stext$' /proc/kallsyms").split()[0]
    said = post_mortem(cell, "crasher",
                       f"find /b1 0x{start}, +0x3000000, {', '.join(map(str, b'Linux version'))}")
    assert "1 pattern found" in said, said
    cell.run("echo V >/dev/watchdog")
    assert machine.run("cloister cell wait linux --timeout 1").status == 124
    cell.type("echo x >/dev/watchdog")
    machine.until("cloister cell show linux --json | jq -e '.starts > 1' >/dev/null")
    assert "watchdog for 200 ms" in cell.show()["last_failure"]
    machine.until("[ $(cloister cell console linux | grep -c 'Linux cell ready') -ge 2 ]")


def counting(machine, **properties):
    cell = machine.run_cell("crasher", arguments="count", cpu_count=2, **BARE, **properties)
    cell.wait_for("counting")
    return cell


def test_a_running_cell_is_dumped_with_every_cpu_and_goes_on(machine):
    cell = counting(machine)
    reports = [post_mortem(cell, "crasher", "info threads", "print counts") for _ in range(2)]
    for cpu in cell.show()["cpus"]:
        assert re.search(rf"LWP {cpu} .*(tally|count|watchdog_feed|vitals|cpu)", reports[0])
    before, after = (json.loads("[" + re.search(r"= {(.*)}", said)[1] + "]") for said in reports)
    assert after[0] > before[0] > 0 and after[1] > before[1]


def test_gdb_stops_inspects_steps_and_resumes(machine):
    cell = counting(machine, watchdog="2s")
    said = live(cell, "crasher", "info threads", "break *tally thread 2", "continue",
                "print cpu", "set $before = counts[1]", "set scheduler-locking on", "stepi",
                "print $pc != &tally", "delete", "finish", "print counts[1] - $before",
                "set scheduler-locking off", "watch counts[0]", "continue", "print $_thread",
                "delete", "shell sleep 2.5", "set var leave = 1", "continue")
    assert all(f"CPU {cpu}" in said for cpu in cell.show()["cpus"]), said
    assert re.findall(r"^\$\d = (.*)", said, re.M) == ["1", "1", "1", "1"], said
    assert "New value" in said and "exited normally" in said
    assert cell.wait() == 0


def test_a_held_cell_is_changed_by_nobody_and_goes_on_if_gdb_dies(machine):
    cell = counting(machine)
    tally = re.search(r"0x(\w+)", gdb("crasher", "print &tally"))[1]
    machine.check(f"(printf '$Z0,{tally},1#00$vCont;c#00'; sleep 600) 2>&- | "
                  "cloister cell gdb crasher >/run/said 2>&1 & exec >/dev/null 2>&1")
    machine.until("grep -q swbreak /run/said")
    for command in ("restart crasher", "resize crasher --memory 8M", "dump crasher /run/core"):
        assert "being dumped or debugged" in machine.run(f"cloister cell {command}").stderr
    machine.check("kill -9 $(pidof cloister sleep)")
    machine.until("! pidof cloister >/dev/null")
    counts = [post_mortem(cell, "crasher", "print counts") for _ in range(2)]
    assert counts[0] != counts[1] and cell.show()["state"] == "running"


def test_what_cannot_be_dumped_leaves_the_file_alone(machine):
    machine.check("echo precious >/run/core")
    sealed = failed(machine, arguments="fault", sealed=True, **BARE)
    for command in ("dump crasher /run/core", "gdb crasher"):
        assert "is sealed" in machine.run(f"cloister cell {command}").stderr
    assert int(machine.check("crash-registers crasher")) == 0
    sealed.do("destroy")
    failed(machine, arguments="fault", **BARE)
    assert int(machine.check("crash-registers crasher")) > 0
    machine.check(f"cloister cell create {machine.cell_file('fresh', **BARE)}")
    assert "has not run" in machine.run("cloister cell dump fresh /run/core").stderr
    machine.check("cloister cell load fresh --arguments hang; cloister cell start fresh")
    assert "too large" in machine.run("ulimit -f 8; cloister cell dump fresh /run/core").stderr
    assert "not a regular file" in machine.run("cloister cell dump fresh /dev/null").stderr
    assert "root cell" in machine.run("cloister cell dump root /run/core").stderr
    assert machine.check("cat /run/core*; rm /run/core") == "precious\n"
