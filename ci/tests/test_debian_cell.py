# SPDX-License-Identifier: GPL-2.0-only
"""A distribution's system, as shipped, in a cell with no device of its own."""

import subprocess

import pytest

from machine.debian_cell import DebianCell


@pytest.mark.long
@pytest.mark.long_only
def test_debian_boots_from_a_served_disk_and_is_a_machine_to_work_in(machine):
    cell = DebianCell(machine)
    assert cell.ssh(". /etc/os-release; echo $ID; findmnt -no SOURCE /") == "debian\n/dev/cld0\n"
    assert cell.run("cat /proc/1/comm") == "systemd\n"

    machine.check(f"echo from root >{cell.SHARED}/down")
    assert cell.ssh("cd /run/shares/share; cat down; echo from the cell >up") == "from root\n"
    assert machine.check(f"cat {cell.SHARED}/up") == "from the cell\n"
    cell.ssh("cp -a /etc /run/shares/share; diff -r --no-dereference /etc /run/shares/share/etc")

    machine.restart_daemon()
    cell.ssh("cat /run/shares/share/down >/root/kept")
    machine.check(f"cloister cell stop {cell.name} --grace 280")
    assert "reboot: Power down" in cell.console()
    disk = machine.share / "debian/disk.img"
    subprocess.run(["/usr/sbin/e2fsck", "-fn", disk], check=True)
    assert subprocess.check_output(["/usr/sbin/debugfs", "-R", "cat /root/kept", disk],
                                   text=True) == "from root\n"
