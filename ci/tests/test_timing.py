# SPDX-License-Identifier: GPL-2.0-only
"""Calls that tell where their time went. Caladan's are in inmates/caladan/tests/timing_test.c."""

import errno
import json
import re
import subprocess
from collections import namedtuple

from machine import BUILD, TOP

Call = namedtuple("Call", "result queued device flush total")
PEER = "for turn in 1 2; do read -r line; usleep 300000; echo; done; cat >/dev/null"


def test_any_command_tells_its_time_beside_its_result():
    command = [BUILD / "bin/cloister", "cell", "check", TOP / "configs/hello.dts"]
    plain, timed = (subprocess.run(command + more, capture_output=True, text=True, check=True)
                    for more in ([], ["--timing"]))
    assert timed.stdout == plain.stdout and not plain.stderr
    assert re.fullmatch(r"cloister: timing: own \S+ ms, queued 0.000 ms, device 0.000 ms, "
                        r"flush \S+ ms, total \S+ ms\n", timed.stderr)


def test_a_command_that_waits_for_another_counts_that_as_queued(machine):
    machine.run_cell("idle", image="spin")
    # The lock is let go a second after the command has begun to wait for it.
    result = machine.run("set -e; exec 5</dev/cloister; flock 5; "
                         "cloister --timing cell destroy idle --json 5<&- & "
                         "until grep -q -- '->' /proc/locks; do :; done; sleep 1; flock -u 5; wait")
    assert json.loads(result.stdout) == {"name": "idle"}
    times = json.loads(result.stderr)["timing"]
    assert times.pop("total_ns") == sum(times.values())
    assert times["queued_ns"] >= 1e9 and all(times.values())


def test_socket_calls_tell_what_they_waited_for(machine):
    machine.check(f"setsid setsid nc -l -p 7 -e sh -c '{PEER}' >/dev/null 2>&1")
    machine.until("netstat -ltn | grep -q ':7 '")
    cell = machine.run_cell("timed", 'nic { address = "10.9.0.2/24"; };', kind="dataplane",
                            memory="96M", image="libos-timing", arguments="10.9.0.1")
    assert cell.wait() == 0, cell.console()
    calls = {name: Call(*map(int, numbers.split()))
             for name, numbers in re.findall(r"^(\w+) ([-\d ]+)$", cell.console(), re.MULTILINE)}
    empty, small, awaited, neglected, large = calls.values()
    assert [call.result for call in calls.values()] == [-errno.EAGAIN, 1, 1, 1, 8 << 20]
    assert small.flush and not small.queued and not small.device
    assert awaited.device or awaited.queued
    assert neglected.queued >= 3e8 and not neglected.device
    assert large.queued
    for call in empty, small, large:
        assert call.queued + call.device + call.flush <= call.total
