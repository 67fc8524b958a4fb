# SPDX-License-Identifier: GPL-2.0-only
"""What cloisterd and the agent do for a Linux cell. All tests share one boot of it."""

import re

import pytest

from machine import TOP

NODES = """
    nic { address = "10.0.2.31/24", "fd00::31/64"; gateway = "10.0.2.2"; };
    storage0 { file = "/tmp/served/disk"; };
    storage1 { file = "/tmp/served/fixed"; read-only; };
    storage2 { parent = "nvme0"; namespace = <2>; };
    share0 { path = "/tmp/served/open"; };
    share1 { path = "/tmp/served/closed"; read-only; };
"""
OPEN, CLOSED = "/run/shares/share0", "/run/shares/share1"
EXEC = "cloister cell exec guest --"


@pytest.fixture(scope="module")
def guest(module_machine):
    """Its initramfs is given the agent as a distribution's would be, in place of its own."""
    machine = module_machine
    init = (TOP / "ci/guest/cell-init").read_text()
    machine.put("init", re.sub(r'\tcloister-agent\n|configure_network "\S+', "", init))
    machine.check("""
        mkdir /tmp/served; cd /tmp/served; mkdir open closed
        truncate -s 16M disk; head -c 1048576 /dev/urandom >fixed
        echo secret >secret; echo fixed >closed/file; ln -s /tmp/served/secret open/absolute
        ln -s ../secret open/relative; mknod open/zero c 1 5
        cp /share/init .; chmod +x init
        { cat /usr/lib/cloister/images/initrd; echo init | cpio -o -H newc | gzip; } >initrd
        cloister initramfs initrd initrd; cp initrd once; cloister initramfs initrd initrd
        cmp initrd once; rm once""")
    yield machine.run_linux("guest", NODES, initrd="/tmp/served/initrd")
    machine.destroy_cells()
    assert machine.check("rm -r /tmp/served; ls /run/cloister/cells /dev/nvme0n* || true") == (
        "/run/cloister/cells:\n")


def test_exec_passes_on_streams_status_and_words(guest):
    machine = guest.machine
    result = machine.run(f"echo in | {EXEC} sh -c 'cat; echo err >&2; exit 2'")
    assert (result.status, result.stdout, result.stderr) == (2, "in\n", "err\n")
    words = """'a  b' '' '$(reboot);*' --json"""
    assert machine.check(f"{EXEC} printf '[%s]' {words}") == "[a  b][][$(reboot);*][--json]"
    long_word = "$(head -c 50000 /dev/zero | tr '\\0' x)"
    assert machine.check(f"{EXEC} echo {long_word} | wc -c") == "50001\n"
    machine.check(f"{EXEC} cat </tmp/served/fixed | cmp - /tmp/served/fixed")
    assert machine.run(f"{EXEC} sh -c 'kill -9 $$'").status == 128 + 9
    missing = machine.run(f"{EXEC} nothing")
    assert missing.status == 127 and 'cannot run "nothing"' in missing.stderr
    assert machine.run("cloister cell exec guest true").status == 2
    assert "\033" not in machine.check(f"""script -qc "{EXEC} printf '\\033[2Jx'" /dev/null""")


def test_exec_passes_on_signals_and_runs_several_at_once(guest):
    output = guest.machine.check(f"""
        cd /tmp/served/open
        {EXEC} sh -c 'trap "echo ended; exit 7" TERM; touch {OPEN}/a; sleep 999 & wait' & a=$!
        {EXEC} sh -c 'exec 2>/dev/null  # or its word about the signal breaks the pipe
            trap "touch {OPEN}/hung-up; exit" HUP; touch {OPEN}/b; sleep 999 & wait' & b=$!
        until [ -e a ] && [ -e b ]; do usleep 20000; done
        kill -9 $b; until [ -e hung-up ]; do usleep 20000; done
        kill $a; wait $a || echo $?""")
    assert output == "ended\n7\n"


def test_an_idle_agent_and_its_relay_both_sleep(guest):
    """An idle Linux makes no exit but for bells."""
    guest.run("true")
    guest.machine.until("a=$(cloister cell stats guest --json); usleep 300000; "
                        '[ "$a" = "$(cloister cell stats guest --json)" ]', 60)


def test_the_agent_sets_the_addresses(guest):
    guest.machine.check("ping -c 1 -W 200 10.0.2.31")
    assert re.search(r"(?s)10.0.2.31/24.*fd00::31/64.*default via 10.0.2.2",
                     guest.run("ip address; ip route"))


def test_disks_are_read_and_written(guest):
    machine = guest.machine
    guest.run("for disk in /dev/cld0 /dev/cld2; do "
              "dd if=/dev/cld1 of=$disk bs=64k seek=3 conv=fsync; done; ! echo x >/dev/cld1")
    machine.check("for disk in /tmp/served/disk /dev/nvme0n?; do "
                  "dd if=$disk bs=64k skip=3 count=16 | cmp - /tmp/served/fixed; done; "
                  "dd if=/dev/zero of=$disk bs=64k count=19 conv=fsync")


@pytest.mark.parametrize("node, cause", [
    ('storage { file = "/tmp/served/disk"; read-only; };', 'cell "guest" has it as storage0'),
    ('storage { file = "/tmp/served/fixed"; };', 'cell "guest" has it as storage1'),
    ('storage { parent = "nvme0"; namespace = <2>; };', 'cell "guest" has it as storage2'),
])
def test_a_disk_has_one_writer(guest, node, cause):
    machine = guest.machine
    result = machine.run(f"cloister cell create {machine.cell_file('rival', node, kind='linux')}")
    assert result.status == 1 and cause in result.stderr


def test_a_share_is_a_folder_to_work_in(guest):
    guest.run(f"""cd {OPEN}; mkdir -p a.d/b; cp /bin/busybox a.d/b/echo; a.d/b/echo runs
        cp -a /etc a.d; mv a.d c; ln c/b/echo c/hard; chown 7:8 c/hard; touch -d @1000 c/hard
        mkfifo c/pipe; echo 1 >>c/log; echo 2 >>c/log; diff -r /etc c/etc; rm -r c/etc; df .
        chmod 1777 c; su nobody -c 'echo mine >{OPEN}/c/nobody; ! echo 3 >>{OPEN}/c/log'""")
    assert guest.machine.check(
        "cd /tmp/served/open/c; cmp b/echo /bin/busybox; stat -c '%u:%g %Y %h' hard; "
        "stat -c %u nobody; cat log; echo *") == "7:8 1000 2\n65534\n1\n2\nb hard log nobody pipe\n"


@pytest.mark.parametrize("attempt", [
    f"cat {OPEN}/absolute", f"cat {OPEN}/relative", f"cat {OPEN}/../secret",
    f"head -c 1 {OPEN}/zero", f"mknod {OPEN}/memory c 1 1", f"touch {OPEN}/s; chmod u+s {OPEN}/s",
    *(f"mount -o remount,rw {CLOSED} || exit 0; cd {CLOSED}; {change}" for change in (
        "echo x >file", "rm file", "mkdir new", "chmod 777 file", "mv file other"))])
def test_a_share_keeps_its_limits(guest, attempt):
    assert guest.machine.run(f"{EXEC} sh -c '({attempt}) || exit 42'").status == 42
    assert guest.machine.check("cd /tmp/served; cat closed/*") == "fixed\n"


def test_workers_are_confined(guest):
    lines = guest.machine.check("""for pid in $(pidof cloisterd); do
        echo $(tr '\\0' ' ' </proc/$pid/cmdline) $(ls /proc/$pid/root/ | grep -cx proc) \\
            $(grep -E '^(CapPrm|NoNewPrivs|Seccomp):' /proc/$pid/status | cut -f 2); done""")
    rights = {words[4]: (words[5], int(words[6], 16), *words[7:])
              for words in map(str.split, lines.splitlines()) if words[1] == "--worker"}
    assert rights["storage0"] == rights["agent"] == ("1", 0, "1", "2")
    assert rights["share0"] == ("0", 0b1011, "1", "2")
    assert rights["share1"] == ("0", 0b10, "1", "2")


def test_disks_and_open_files_outlive_a_killed_daemon(guest):
    machine = guest.machine
    guest.run(f"""cd {OPEN}; (set -e; exec 3>count; n=0; while [ ! -e enough ]; do
        n=$((n + 1)); echo $n >&3; echo $n >>appended; mkdir round; rmdir round
        dd if=/dev/cld1 of=/dev/cld0 bs=64k count=1 oflag=direct conv=fsync; done
        echo $n >total) >/tmp/log 2>&1 &""")
    for _ in range(3):
        lines = int(machine.check("cat /tmp/served/open/appended 2>/dev/null | wc -l"))
        machine.until(f"[ $(cat /tmp/served/open/appended 2>/dev/null | wc -l) -gt {lines} ]")
        machine.restart_daemon()
    machine.check("touch /tmp/served/open/enough")
    machine.until("[ -s /tmp/served/open/total ]")
    machine.check("cd /tmp/served/open; seq $(cat total) | cmp - count")


def test_a_folder_that_was_swapped_meanwhile_is_not_served(guest):
    machine = guest.machine
    machine.check("cd /tmp/served; mv closed away; ln -s / closed")
    machine.restart_daemon()
    machine.until("grep -q 'share1: path: .* replaced' /run/cloisterd.log")
    machine.check("cd /tmp/served; rm closed; mv away closed")
    assert guest.run(f"cat {CLOSED}/file") == "fixed\n"


def test_work_is_charged_to_the_cell(guest):
    machine = guest.machine
    before = machine.json("top")[1]
    guest.run(f"dd if=/dev/cld1 of={OPEN}/copy bs=256k iflag=direct; ping -c 1 -W 1 10.0.2.15 || :")
    after = machine.json("top")[1]
    assert [after[key] - before[key] for key in ("disk_read", "share_written", "disk_written")] == [
        1 << 20, 1 << 20, 0]
    assert all(after[key] > before[key] for key in (
        "service_cpu_ns", "owned_cpu_ns", "requests", "net_sent"))

    metrics = machine.check("cloister top --prometheus")
    assert f'cloister_cell_disk_read_bytes_total{{cell="guest"}} {after["disk_read"]}\n' in metrics
    assert all(re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+\{cell="\w+"(,state="\w+")?\} [\d.]+', line)
               for line in metrics.splitlines())
    table = [line.split() for line in machine.check("cloister top --interval 0.1").splitlines()]
    guests = dict(zip(table[0], table[2]))
    assert (guests["NAME"], guests["CPUS"], guests["MEMORY"]) == ("guest", "1", "256.0M")


def test_it_stops_in_order_when_asked(guest):
    """This is the last of the file."""
    machine = guest.machine
    result = machine.run("cloister cell stop guest --grace 200")
    assert (result.status, result.stderr) == (0, "")
    assert "Power down" in guest.console()
    assert 'cell "guest" is stopped' in machine.run(f"{EXEC} true").stderr
    machine.check(f"cloister cell create {machine.cell_file('vault', kind='linux', sealed=True)}")
    assert "is sealed" in machine.run("cloister cell exec vault -- true").stderr
