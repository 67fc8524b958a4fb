# SPDX-License-Identifier: GPL-2.0-only
"""Links whose ends are root and Linux cells. A Linux cell takes long to boot, so each does much."""

import shlex
import socket

import pytest

from benchmarks.echo_load import HOST, PATIENCE, free_port
from machine.session import Cell, repeats

LINKS = "/dev/cloister-links"
ADDRESS = "10.0.2.20"
NIC = f'nic {{ address = "{ADDRESS}/24"; gateway = "10.0.2.2"; }};'
ABUSES = "babble scribble restart ring stall"
TROUBLE = "dmesg | grep -E 'BUG|WARNING|Oops|soft lockup|blocked for more' || true"
LISTENING = "netstat -ltn | grep -q ':7 '"
PORT = free_port()


def inside(cell, command):
    """Shell text for root, which runs other shell text in the cell."""
    return f"cloister cell exec {cell.name} -- sh -ec {shlex.quote(command)}"


def await_in(cell, condition):
    cell.run(f"timeout 240 sh -c {shlex.quote(f'until {condition}; do usleep 50000; done')}")


def background(command, name):
    """Leaves the command's output in /tmp/NAME, and then its status in /tmp/NAME.status."""
    line = f"({command}) >/tmp/{name} 2>&1; echo $? >/tmp/{name}.new; mv /tmp/{name}.new " \
           f"/tmp/{name}.status"
    return (f"rm -f /tmp/{name} /tmp/{name}.status; "
            f"(setsid sh -c {shlex.quote(line)} </dev/null >/dev/null 2>&1 &)")


def outcome(name):
    return (f"timeout 240 sh -c 'until [ -e /tmp/{name}.status ]; do usleep 50000; done'; "
            f"cat /tmp/{name}.status /tmp/{name}")


def noise(path, kibibytes):
    """Makes a file, and prints its digest."""
    return f"head -c {kibibytes << 10 | 1} /dev/urandom | tee {path} | md5sum"


def links(machine, cell):
    return {link["name"]: link for link in machine.json(f"link list {cell}")}


def create(machine, name, body=""):
    machine.check(f"cloister cell create {machine.cell_file(name, body, memory='2M')}")


@pytest.fixture(autouse=True)
def root_stays_well(machine):
    before = machine.check(TROUBLE)
    yield
    assert machine.check(TROUBLE) == before


def test_claims_wait_pair_up_and_outlive_their_peers(machine):
    create(machine, "one", 'link0 { peer = "two"; size = "64K"; }; link1 { peer = "two"; };')
    assert {link["peer_state"] for link in links(machine, "one").values()} == {"waiting"}

    for _ in range(2):
        create(machine, "two", 'link7 { peer = "one"; size = "128K"; group = "g"; };')
        one, two = links(machine, "one"), links(machine, "two")
        assert sorted(two) == ["link7", "one.link1"]
        assert (one["link0"]["peer_name"], one["link0"]["size"]) == ("link7", 128 << 10)
        assert (two["link7"]["group"], two["link7"]["peer_state"]) == ("g", "stopped")
        machine.check("cloister cell destroy two")
        assert links(machine, "one")["link0"]["peer_state"] == "waiting"

    create(machine, "two")
    machine.check("cloister link remove two one.link0")
    assert list(machine.json("cell show one")["links"]) == ["link1"]


def test_a_refused_link_is_explained_and_leaves_nothing(machine):
    create(machine, "one", NIC)
    for name in "abc":
        machine.check(f"cloister link add one root --size 64M --name {name}")
    for command, cause in [
            ("link add one root --name a", 'a: cell "one" already has a link of that name'),
            ("link add one root --size 64M", 'link0: cell "one" has no room'),
            ("link add one one", "own peer"), ("link add nobody one", "nobody"),
            ("link add one root --name ../x", "is not a name"),
            ("link remove one z", "no such link"),
            ("cell create " + machine.cell_file("full", 'link { peer = "one"; size = "64M"; };'),
             'link: cell "one" has no room'),
            ("cell create " + machine.cell_file("twin", NIC), f"has {ADDRESS} already")]:
        result = machine.run(f"cloister {command}")
        assert result.status and cause in result.stderr, result.stderr
    assert sorted(link["name"] for link in machine.json("link list")) == ["a", "b", "c", "nic"]
    machine.check("cloister cell destroy one")
    assert machine.check(f"ls /sys/class/cloister-link; ip route | grep {ADDRESS} || true") == ""


@pytest.mark.qemu
def test_the_uplink_forwards_only_while_a_cell_needs_it(machine):
    def settings(before="true"):
        return machine.check(f"{before}; cd /proc/sys/net/ipv4; "
                             "cat conf/eth0/forwarding neigh/eth0/proxy_delay").split()

    create(machine, "one", NIC)
    create(machine, "two", 'nic { address = "10.0.2.21/24"; };')
    assert settings("cloister cell destroy one") == ["1", "0"]
    assert settings("cloister cell destroy two") == ["0", "80"]
    clash = machine.cell_file("clash", 'nic { address = "10.0.2.20/24", "10.0.2.15/24"; };')
    assert settings(f"cloister cell create {clash} 2>&1 | grep -q already") == ["0", "80"]

    create(machine, "one", NIC)
    router = "/proc/sys/net/ipv4/ip_forward"
    assert settings(f"echo 1 >{router}; cloister cell destroy one") == ["1", "80"]
    machine.check(f"echo 0 >{router}")


def test_pages_start_zeroed_and_the_file_keeps_its_limits(machine):
    create(machine, "one")
    for _ in range(3):  # Linux hands the same frames out again
        machine.check("cloister link add one root --size 2100K --name a")
        assert machine.check(f"link-check soil {LINKS}/one/a") == "0\n"
        assert machine.check(f"link-check soil {LINKS}/one/a") != "0\n"
        machine.check("cloister link remove one a")
    machine.check(f"cloister link add one root --size 12K; link-check limits {LINKS}/one/link0")


def test_a_writer_whose_memory_is_slow_holds_up_no_broadcast(machine):
    create(machine, "one", 'link { peer = "root"; size = "12K"; };')
    assert machine.check(f"timeout 60 link-check overtake {LINKS}/one/link news") == (
        "1 0\nnews\nlate\n")


def check_streams(machine, cell):
    ours, theirs = f"{LINKS}/{cell.name}/link", f"{LINKS}/link"
    digest = machine.check(noise("/tmp/noise", 700))
    machine.check(background(f"cat /tmp/noise >{ours}; : >{ours}; echo last >{ours}", "writer"))
    assert cell.run(f"cat {theirs} >/tmp/noise; md5sum </tmp/noise; wc -c <{theirs}; "
                    f"cat {theirs}") == f"{digest}0\nlast\n"
    cell.run(background(f"cat /tmp/noise >{theirs}", "writer"))
    assert machine.check(f"md5sum <{ours}") == digest


def check_each_edge_wakes(machine, cell):
    machine.check(f"cloister link add {cell.name} root --name edges --size 12K")
    await_in(cell, f"[ -e {LINKS}/edges ]")
    cell.run(background(f"link-check echo-edges {LINKS}/edges", "echo"))
    assert machine.check(f"exec 3<>{LINKS}/{cell.name}/edges; for byte in a b c '\\n'; do "
                         "printf $byte >&3; timeout 60 dd bs=1 count=1 <&3; done") == "abc\n"
    machine.check(f"cloister link remove {cell.name} edges")


def check_a_link_comes_and_goes(machine, cell):
    ours, theirs = f"{LINKS}/{cell.name}/late", f"{LINKS}/late"
    add = f"cloister link add {cell.name} root --name late --size"
    machine.check(f"{add} 3M; link-check swap {ours} from-root")
    await_in(cell, f"[ -e {theirs} ]")
    assert cell.run(f"link-check swap {theirs} from-cell") == "from-root\n"
    assert machine.check(f"link-check swap {ours} x") == "from-cell\n"

    # Three of these take most of the cell's addresses, so a fourth shows which are in use.
    machine.check(f"cloister link remove {cell.name} late; {add} 64M")
    await_in(cell, f"[ \"$(link-check swap {theirs} '')\" = '' ] && [ -e {theirs} ]")
    cell.run(background(f"link-check hold {theirs} & echo $! >/tmp/holder; wait", "hold"))
    await_in(cell, "grep -q holding /tmp/hold")
    machine.check(f"cloister link remove {cell.name} late; {add} 64M; "
                  f"cloister link add {cell.name} root --name third --size 64M")
    await_in(cell, "grep -q gone /tmp/hold")
    fourth = f"cloister link add {cell.name} root --name fourth --size 64M"
    assert "no room" in machine.run(fourth).stderr
    cell.run("kill $(cat /tmp/holder)")
    machine.until(f"{fourth} >/dev/null 2>&1")


def check_network(machine, cell):
    digest = machine.check(noise("/tmp/noise", 2000))
    cell.run(background("nc -l -p 7 -e md5sum", "server"))
    await_in(cell, LISTENING)
    assert machine.check(f"nc {ADDRESS} 7 </tmp/noise") == digest
    root = "10.0.2.2" if machine.vendor == "intel" else "10.0.2.15"  # Bochs has no NIC
    cell.run(f"ping -c 1 -W 60 -s 4000 {root}")
    # The gateway may drop a reply while it waits for root to answer ARP for the cell.
    await_in(cell, "ping -c 1 -W 2 10.0.2.2")


def check_disk(machine, cell):
    await_in(cell, "[ -e /dev/cld0 ]")
    assert cell.run("cd /sys/block/cld0; cat size queue/write_cache") == "16384\nwrite back\n"
    digest = cell.run("head -c 3145728 /dev/urandom | tee /tmp/blocks | md5sum")

    # Requests that a server has been sent, and never answers, are answered by the next.
    # `cell exec` needs the daemon, so this goes by the console.
    daemon = machine.check("pidof cloisterd").strip()
    machine.check(f"kill -STOP {daemon}")
    try:
        cell.shell(background("dd if=/tmp/blocks of=/dev/cld0 bs=1M seek=1 conv=fsync", "writer") +
                   "; while grep -q ' 0$' /sys/block/cld0/inflight; do usleep 50000; done")
    finally:
        machine.check(f"kill -KILL {daemon}")
        machine.until("! pidof cloisterd >/dev/null")
        machine.check("setsid setsid cloisterd </dev/null >/dev/null 2>>/run/cloisterd.log")
    machine.until(inside(cell, "true"))
    assert cell.run(outcome("writer")).startswith("0\n")
    read = "dd bs=1M skip=1 count=3 2>/dev/null"
    assert machine.check(f"{read} if=/tmp/disk | md5sum") == digest
    assert cell.run(f"{read} if=/dev/cld0 iflag=direct | md5sum") == digest

    cell.run(background("while dd if=/dev/cld0 of=/dev/null bs=1M iflag=direct; do :; done", "io"))
    machine.check(f"cloister link remove {cell.name} storage")
    cell.run(outcome("io"))
    await_in(cell, "[ ! -e /dev/cld0 ]")


def check_a_restart_is_told_once(machine, cell):
    ours, theirs = f"{LINKS}/{cell.name}/link", f"{LINKS}/link"
    cell.run(background(f"(echo begun; sleep 1000) >{theirs}", "writer"))
    machine.check(background(f"cat {ours}", "reader"))
    machine.until("grep -q begun /tmp/reader")
    cell.do("stop")
    assert "reset by peer" in machine.check(outcome("reader"))
    machine.check(f"echo for the next >{ours}")
    cell.do("start")
    cell.wait_for(Cell.PROMPT)
    assert cell.run(f"cat {theirs}") == "for the next\n"
    machine.check(f"ping -c 1 -W 60 {ADDRESS}")


def check_all_with_root(machine):
    machine.check("rm -f /tmp/disk; truncate -s 8M /tmp/disk")
    cell = machine.run_linux("guest", NIC + 'link { peer = "root"; size = "300K"; };'
                             'storage { file = "/tmp/disk"; };', cpu_count=2)
    check_streams(machine, cell)
    check_each_edge_wakes(machine, cell)
    check_network(machine, cell)
    check_disk(machine, cell)
    check_a_link_comes_and_goes(machine, cell)
    assert cell.run(TROUBLE) == ""
    return cell


def test_a_linux_cell_and_root(machine):
    check_a_restart_is_told_once(machine, check_all_with_root(machine))


@pytest.mark.long_only
@pytest.mark.machine("--root-kernel", "6.1", "--forward", f"{PORT}:{ADDRESS}:7")
def test_the_older_kernel_and_a_client_outside(machine):
    cell = check_all_with_root(machine)
    cell.run(background("nc -l -p 7 -e head -c 100000 /dev/zero", "server"))
    await_in(cell, LISTENING)
    with socket.create_connection((HOST, PORT), PATIENCE) as client:
        assert client.makefile("rb").read(100000) == bytes(100000)


def check_broadcasts(machine, cells):
    for cell, group in zip(cells, ("left", "right")):
        machine.check(f"cloister link add {cell.name} root --name news --group {group}")
        await_in(cell, f"[ -e {LINKS}/news ]")
    send = f"link-check broadcast {LINKS}/{cells[0].name}/news"
    assert machine.check(f"{send} one right; {send} all; {send} none up") == "1 0\n2 0\n0 0\n"
    receive = f"link-check receive {LINKS}/news"
    assert cells[0].run(receive) == "all\n"
    assert cells[1].run(f"{receive}; {receive}") == "one\nall\n"


def check_a_hostile_peer(machine, cell):
    """It has the name of the cell's last peer, and so gets that one's links."""
    hostile = machine.run_cell("right", NIC + 'link { peer = "root"; };', image="hostile-link",
                               arguments=f"{ABUSES} forever rounds={repeats(300, 5000)}")
    await_in(cell, f"[ -e {LINKS}/link ] && ip address | grep -q 10.9.0.1/")
    abuse = ("while [ -c {0} ]; do timeout 1 cat {0} >/dev/null; "
             "timeout 1 cat /bin/busybox >{0}; ping -c 2 -A -w 1 -s 9000 {1}; done")
    machine.check(background(abuse.format(f"{LINKS}/right/link", ADDRESS), "user"))
    cell.run(background(abuse.format(f"{LINKS}/link", "10.9.0.2"), "user"))
    rounds = hostile.console().count("did stall")
    machine.until(f"[ $(cloister cell console right | grep -c 'did stall') -gt {rounds + 1} ]")
    for where in machine.check("cat /sys/class/net/cloister*/statistics/rx_dropped"), \
            cell.run("cat /sys/class/net/eth0/statistics/rx_dropped"):
        assert int(where) > 0
    hostile.do("destroy")
    machine.check(outcome("user"))
    cell.run(outcome("user"))


@pytest.mark.long
@pytest.mark.long_only
def test_two_linux_cells_and_then_a_hostile_one(machine):
    def start(name, peer, address):
        return machine.run_linux(name, f'link {{ peer = "{peer}"; }};'
                                       f'nic {{ peer = "{peer}"; address = "{address}"; }};')

    left, right = start("left", "right", "10.9.0.1/24"), start("right", "left", "10.9.0.2/24")
    await_in(left, "ping -c 1 -W 1 10.9.0.2")
    digest = left.run(noise("/tmp/noise", 2000))
    right.run(background(f"md5sum <{LINKS}/link; nc -l -p 7 -e md5sum", "reader"))
    left.run(f"cat /tmp/noise >{LINKS}/link")
    await_in(right, LISTENING)
    assert left.run("nc 10.9.0.2 7 </tmp/noise") == digest
    assert right.run(outcome("reader")) == f"0\n{digest}"
    sent = left.run("cd /sys/class/net/eth0/statistics; cat tx_bytes tx_packets").split()
    assert int(sent[0]) / int(sent[1]) > 1514  # so segments went whole
    check_broadcasts(machine, [left, right])

    right.run(background(f"cat /dev/zero >{LINKS}/link", "writer"))
    left.run(background(f"(head -c 1; echo begun; cat >/dev/null) <{LINKS}/link", "reader"))
    left.run(background(f"cat /dev/zero >{LINKS}/link", "writer"))
    await_in(left, "grep -q begun /tmp/reader")
    right.do("destroy")
    assert "reset by peer" in left.run(outcome("reader"))
    assert left.run(outcome("writer")).startswith("1\n")

    check_a_hostile_peer(machine, left)
    assert left.run(TROUBLE) == ""


def test_a_stalled_cell_holds_up_none_of_roots_sockets(machine):
    machine.run_cell("deaf", NIC, image="hostile-link", arguments="ring forever")
    interface = links(machine, "deaf")["nic"]["interface"]
    machine.check(f"arp -i {interface} -s {ADDRESS} 02:00:00:00:00:01")
    # Each of these is sent as 44 frames, and they need several times the room of the ring.
    machine.run(f"ping -q -c 60 -i 0.001 -W 1 -s 65000 {ADDRESS}")
    machine.until(f"[ $(cat /sys/class/net/{interface}/statistics/tx_dropped) -gt 0 ]")
