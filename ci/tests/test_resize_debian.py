# SPDX-License-Identifier: GPL-2.0-only
"""A distribution's system is resized again and again under load."""

import pytest

from machine.debian_cell import DebianCell

ROUNDS = 100
RESIZE = "cloister cell resize debian --timeout 280"
STRESS = "stress-ng --verify --vm 1 --vm-bytes 64M --cpu 1 --cpu-load 10 --timeout 0"
# Files go to movable memory first, so each shrink has to move the one that was written last.
CHECK_AND_WRITE = ("cd /dev/shm; md5sum --quiet -c sum; head -c 1M /dev/urandom >data; "
                   "md5sum data >sum; nproc; grep MemTotal /proc/meminfo")


@pytest.mark.long_only
def test_debian_goes_up_and_down_under_stress_with_verified_memory(machine):
    cell = DebianCell(machine)
    machine.check("cloister pool set --cpu-count 2 --memory 640M")
    cell.run("cd /dev/shm; touch data; md5sum data >sum; "
             f"systemd-run -q --unit stress -p RemainAfterExit=yes {STRESS}")
    cpus, _, small_kib, _ = cell.run(CHECK_AND_WRITE).split()
    assert cpus == "1"
    for number in range(ROUNDS):
        machine.check(f"{RESIZE} --cpu-count 3 --memory 1G")
        cpus, _, kib, _ = cell.run(CHECK_AND_WRITE).split()
        assert (cpus, int(kib) - int(small_kib)) == ("3", 640 * 1024)
        machine.check(f"{RESIZE} --cpu-count 1 --memory 384M")
        print(f"round {number + 1}", flush=True)
    assert cell.run(CHECK_AND_WRITE).split()[:3] == ["1", "MemTotal:", small_kib]

    log = cell.run("systemctl kill -s INT --kill-whom=main stress; "
                   "while pgrep stress-ng >/dev/null; do sleep 1; done; "
                   "journalctl --sync; journalctl -u stress")
    assert " successful run completed" in log and "fail:" not in log
    assert cell.run("dmesg | grep -E 'BUG|WARNING|Out of memory' || true") == ""
