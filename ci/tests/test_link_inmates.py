# SPDX-License-Identifier: GPL-2.0-only
"""Links as bare inmates, core programs and the library OS use them, with good and bad peers."""

import pytest

from machine.session import Cell, repeats

CONFIGS = "/usr/share/cloister/configs"
IMAGES = "/usr/lib/cloister/images"
FILES = "/dev/cloister-links"
PLACES = {"bare": {"image": "link-bare", "memory": "2M"},
          "core": {"image": "link-core", "kind": "core"},
          "libos": {"image": "link-linux", "kind": "dataplane", "memory": "32M"}}
ABUSES = "babble scribble restart ring stall"
ROUNDS = repeats(300, 20000)


def link(peer, name="link", size="16K", group=None):
    more = f'group = "{group}";' if group else ""
    return f'{name} {{ peer = "{peer}"; size = "{size}"; {more} }};'


def run(machine, name, place, mode, body=""):
    return machine.run_cell(name, body, arguments=mode, **PLACES[place])


def run_hostile(machine, arguments, body="", name="hostile"):
    return machine.run_cell(name, body, image="hostile-link", memory="2M", arguments=arguments)


def finish(cell):
    """Returns its console."""
    status, console = cell.wait(), cell.console()
    assert status == 0, f"{console}{cell.show()}"
    cell.do("destroy")
    return console


def goes_on(pinger):
    pinger.wait_for(f"ping {pinger.console().count('ping ') + 2}.")


def test_the_example_pair(machine):
    machine.check(f"cloister cell run {CONFIGS}/link-server.dts; "
                  f"cloister cell run {CONFIGS}/link-client.dts")
    assert "10! = 3628800" in finish(Cell(machine, "link-client"))
    Cell(machine, "link-server").wait_for("link-client is gone")


def test_one_program_streams_from_everywhere(machine):
    run(machine, "echo", "libos", "echo")
    for place in PLACES:
        finish(run(machine, place, place, "stream", link("echo")))
    machine.check(f"cloister link add echo root --size 16K; timeout 200 {IMAGES}/link-linux stream")


def test_buffers_are_shared_and_start_zeroed(machine):
    for _ in range(2):
        finish(run_hostile(machine, "zeroes", link("root", size="1M")))
    first = run(machine, "first", "core", "buffers")
    second = run(machine, "second", "libos", "buffers")
    machine.check("cloister cell stop second; cloister link add first second --size 64K")
    first.wait_for("filled 28672 bytes")
    second.do("start")
    assert "found 28672 bytes" in finish(second)


def test_messages_reach_a_group_or_all(machine):
    run(machine, "one", "bare", "echo-all")
    run(machine, "two", "core", "echo-all")
    links = (link("one", "link0", group="red") + link("two", "link1")
             + link("two", "link2", group="red"))
    console = finish(run(machine, "sender", "libos", "broadcast", links))
    assert "red: 2 answers" in console and "all: 3 answers" in console
    Cell(machine, "two").wait_for("links: 0.")


@pytest.mark.long
@pytest.mark.parametrize("place", ["core", "libos"])
def test_sleepers_live_through_swaps_moves_and_restarts(machine, place):
    echo = run(machine, "echo", "bare", "echo")
    pinger = run(machine, "pinger", place, "ping", link("echo"))
    for _ in range(repeats(1, 20)):
        free, = {1, 2, 3} - {*echo.show()["cpus"], machine.json("node list pinger")[0]["cpu"]}
        for command in ("kernel replace pinger core-kernel-debug --timeout 30",
                        f"node move pinger 0 --cpu {free}", "cell restart echo"):
            goes_on(pinger)
            machine.check(f"cloister {command}")
    goes_on(pinger)
    echo.do("destroy")
    assert "restarted" in finish(pinger)


def test_a_stream_through_the_library_os_file(machine):
    copier = machine.run_cell("copier", link("root"), kind="dataplane", memory="32M",
                              image="/bin/busybox", arguments=f"dd if={FILES}/link of={FILES}/link")
    machine.check("head -c 100000 /dev/urandom >/tmp/sent; "
                  f"timeout 200 head -c 100000 {FILES}/copier/link >/tmp/back & "
                  f"cat /tmp/sent >{FILES}/copier/link; wait; cmp /tmp/sent /tmp/back")
    finish(copier)


@pytest.mark.long
@pytest.mark.parametrize("place", list(PLACES)[-repeats(1, 3):])
def test_a_hostile_peer_holds_up_no_other_link(machine, place):
    victim = run(machine, "victim", place, "echo-all")
    pinger = run(machine, "pinger", "bare", "ping", link("victim"))
    hostile = run_hostile(machine, f"{ABUSES} rounds={ROUNDS} forever", link("victim"))
    hostile.wait_for("did stall.")
    goes_on(pinger)
    hostile.do("restart")
    goes_on(pinger)
    hostile.do("destroy")
    goes_on(pinger)
    assert "restarted" not in pinger.console() and victim.show()["state"] == "running"
    finish(run_hostile(machine, f"scribble rounds={ROUNDS}", link("victim")))
    successor = run(machine, "successor", "bare", "ping", link("victim"))
    goes_on(successor)


@pytest.mark.long
def test_a_hostile_cell_harms_neither_roots_interface_nor_the_daemon(machine, bystander):
    machine.check("mkdir -p /tmp/offered; echo kept >/tmp/offered/file; "
                  "truncate -s 8M /tmp/hostile.img")
    body = ('nic { address = "10.0.2.40/24"; }; storage { file = "/tmp/hostile.img"; }; '
            'share { path = "/tmp/offered"; read-only; };' + link("root"))
    daemons = "pidof cloisterd | xargs -n 1 | sort -n"
    hostile = run_hostile(machine, f"{ABUSES} rounds={ROUNDS} forever", body)
    hostile.wait_for("did babble.")
    before = machine.check(daemons)
    hostile.wait_for("did stall.")
    machine.run("ping -c 3 -i 0.01 -W 1 10.0.2.40; "
                f"timeout 1 cat {FILES}/hostile/link >/dev/null")
    assert machine.check(daemons) == before
    reader = machine.run_cell("reader", 'share { path = "/tmp/offered"; };', kind="dataplane",
                              memory="32M", image="/bin/busybox", arguments="cat /share/file")
    assert "kept" in finish(reader)
    assert hostile.show()["state"] == "running"
    hostile.do("destroy")
    assert int(machine.check("stat -c %s /tmp/hostile.img")) == 8 << 20
    machine.check("rm -r /tmp/hostile.img /tmp/offered")


@pytest.mark.long
@pytest.mark.long_only
def test_the_network_stack_outlives_a_hostile_peer(machine):
    file = machine.cell_file("peer", 'nic { peer = "victim"; };', image="hostile-link", memory="2M",
                             arguments=f"{ABUSES} rounds={ROUNDS}")
    machine.check(f"cloister cell create {file}; cloister cell load peer")
    victim = machine.run_cell("victim", 'nic { peer = "peer"; address = "10.0.9.1/24"; };',
                              kind="dataplane", memory="96M", image="udp-echo")
    machine.check("cloister cell start peer")
    finish(Cell(machine, "peer"))
    peer = machine.run_linux("peer", 'nic { peer = "victim"; address = "10.0.9.2/24"; };')
    assert "1 packets received" in peer.shell("until ping -c 1 10.0.9.1; do sleep 1; done")
    assert victim.show()["state"] == "running"


def test_a_cell_rings_only_its_own_bells(machine):
    listener = run_hostile(machine, "listen", link("root"), name="listener")
    listener.wait_for("listening")
    assert "0 bells rang" in finish(run_hostile(machine, "bells")).splitlines()
    assert "1 bells rang" in finish(run_hostile(machine, "bells", link("root"))).splitlines()
    machine.check(f"echo >{FILES}/listener/link")
    assert "1 interrupts" in finish(listener).splitlines()
