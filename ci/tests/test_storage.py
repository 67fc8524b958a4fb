# SPDX-License-Identifier: GPL-2.0-only
"""A cell's `storage` on an NVMe VF: setting it up, keeping cells apart, and undoing it."""

import pytest

pytestmark = pytest.mark.qemu

DRIVE = "/sys/class/nvme/nvme0/device"


def storage(namespaces, parent="nvme0", name="storage"):
    return f'{name} {{ parent = "{parent}"; namespace = <{namespaces}>; }};'


def probe(machine, name, namespace, arguments):
    return machine.run_cell(name, storage(namespace), image="storage-probe", arguments=arguments)


def assert_passes(cell):
    assert cell.wait() == 0, cell.console()
    return cell.console()


def enabled_vfs(machine):
    return int(machine.check(f"cat {DRIVE}/sriov_numvfs"))


def refusal(machine, body, **properties):
    file = machine.cell_file("refused", body, **({"image": "storage-probe"} | properties))
    result = machine.run(f"cloister cell run {file}")
    assert result.status == 1
    return result.stderr


@pytest.mark.parametrize("machine", [
    "", pytest.param("--root-kernel 6.1", marks=pytest.mark.long_only)], indirect=True)
def test_data_outlasts_restart_and_destroy(machine):
    cell = probe(machine, "first", 2, "write interrupt")
    assert_passes(cell)
    cell.do("restart")
    assert_passes(cell)
    assert cell.show()["storage"]["namespaces"] == [2]
    cell.do("destroy")
    assert enabled_vfs(machine) == 0
    assert machine.check(f"cat {DRIVE}/sriov_drivers_autoprobe") == "1\n"
    assert f"of {1 << 30} bytes holds <first>" in assert_passes(probe(machine, "next", 2, "show"))


def test_a_cell_cannot_reach_anothers_namespace(machine):
    victim = probe(machine, "victim", 2, "write wait")
    victim.wait_for("waiting")
    # The drive numbers its VFs' controllers from 1, in the order in which cells get them.
    thief = probe(machine, "thief", 3, "others steal namespace=2 from=1 to=2")
    assert_passes(thief)
    for target in ("registers", "admin-queue"):
        machine.check(f"cloister cell load thief --arguments {target}; cloister cell start thief")
        assert thief.wait() == 1
        assert thief.console().split()[-1] in thief.show()["failure"]
    thief.do("destroy")
    victim.type("")
    assert "holds <victim>" in assert_passes(victim)


def test_refusals_leave_the_drive_as_it_was(machine):
    assert "nvme0 has no namespace 9" in refusal(machine, storage(9))
    assert "no such NVMe controller" in refusal(machine, storage(2, "nvme7"))
    assert "gives a VF at most" in refusal(machine, storage("1 2 3 4"))
    assert "memory" in refusal(machine, storage(2), memory="64G")
    assert "detach it first" in refusal(machine, storage(2) + storage(2, name="storage1"))
    assert enabled_vfs(machine) == 0

    owner = probe(machine, "owner", 2, "write wait")
    assert '2 belongs to cell "owner"' in refusal(machine, storage(2))
    owner.type("")
    assert "holds <owner>" in assert_passes(owner)


def signal_run(machine, signal, moment):
    file = machine.cell_file("killed", storage(2), image="storage-probe", arguments="wait")
    machine.run(f"cloister cell run {file} & while kill -0 $! && ! {moment}; do :; done; "
                f"kill -{signal} $!; wait")


AUTOPROBE_OFF = f"{{ read on <{DRIVE}/sriov_drivers_autoprobe; [ $on = 0 ]; }}"


@pytest.mark.parametrize("moment", [AUTOPROBE_OFF, f"[ -e {DRIVE}/virtfn0/driver ]"],
                         ids=["enabling", "creating"])
def test_the_next_command_clears_up_after_one_that_was_killed(machine, moment):
    signal_run(machine, "KILL", moment)
    machine.run("cloister cell destroy killed")
    assert enabled_vfs(machine) == 0
    assert machine.check(f"cat {DRIVE}/sriov_drivers_autoprobe") == "1\n"
    assert_passes(probe(machine, "next", 2, "write"))


def test_other_signals_wait_until_the_cell_is_whole(machine):
    signal_run(machine, "TERM", AUTOPROBE_OFF)
    assert machine.json("cell show killed")["state"] == "running"


def test_vfs_that_root_enabled_stay(machine):
    machine.check(f"cd {DRIVE}; echo 0 >sriov_drivers_autoprobe; echo 1 >sriov_numvfs")
    try:
        cell = probe(machine, "borrower", 2, "write")
        assert_passes(cell)
        assert "no free VF among the 1" in refusal(machine, storage(3))
        cell.do("destroy")
        assert machine.check(f"cat {DRIVE}/virtfn0/driver_override") == "(null)\n"
    finally:
        machine.destroy_cells()
        machine.check(f"cd {DRIVE}; echo 0 >sriov_numvfs; echo 1 >sriov_drivers_autoprobe")


@pytest.mark.parametrize("body, reason", [
    (storage(0), "numbered from 1"),
    (storage("1 1"), "listed twice"),
    (storage(1, "nvme0n1"), "not one of its disks"),
    ('storage { parent = "nvme0"; };', "namespace = <1>"),
    ('storage { parent = "nvme0"; namespaces = <1>; };', 'did you mean "namespace"'),
])
def test_bad_storage_nodes_name_the_cause(machine, body, reason):
    assert reason in refusal(machine, body)


def exercise(machine, namespaces, arguments):
    return machine.run_cell("exercise", storage(namespaces), kind="dataplane", memory="96M",
                            image="caladan-exercise", arguments=arguments)


def test_caladan_finds_its_entries_again_in_a_cell(machine):
    cell = exercise(machine, "3 4", "2500 storage:4")  # more than one lap
    assert "found 0 entries" in assert_passes(cell)
    cell.do("destroy")
    assert "found 2500 entries" in assert_passes(exercise(machine, "4", "8"))


# Namespace 5 fails writes to the sector at 256 KiB, and root has namespace 6.
ODD_NAMESPACES = pytest.mark.machine(
    "--", "-blockdev", "node-name=failing,driver=raw,file.driver=blkdebug,"
    "file.image.driver=null-co,file.image.read-zeroes=on,file.inject-error.0.event=write_aio,"
    "file.inject-error.0.iotype=write,file.inject-error.0.sector=512",
    "-device", "nvme-ns,bus=nv0,drive=failing,nsid=5,shared=off,detached=on",
    "-blockdev", "node-name=roots,driver=null-co,read-zeroes=on",
    "-device", "nvme-ns,bus=nv0,drive=roots,nsid=6,shared=off")


@ODD_NAMESPACES
@pytest.mark.long_only
def test_a_disk_error_reaches_the_program(machine):
    cell = exercise(machine, 5, "1000")
    assert cell.wait() == 1
    assert "error after 96 entries: the disk failed to write" in cell.console()


@ODD_NAMESPACES
def test_roots_namespace_is_refused(machine):
    assert "root has 6" in refusal(machine, storage(6))
