# SPDX-License-Identifier: GPL-2.0-only
"""The network stack and its examples in cells, with Linux's own stack in root as the peer."""

import re
import socket

import pytest

from benchmarks.echo_load import HOST, PATIENCE, TcpClients, free_port
from machine.session import PATIENT, Cell

CONFIGS = "/usr/share/cloister/configs"
UDP_LOAD = "/run/udp-load"
TCP_ECHO = "10.0.2.25"
PORT = free_port()

pytestmark = pytest.mark.machine("--forward", f"{PORT}:{TCP_ECHO}:7")


@pytest.fixture(autouse=True)
def prepared(machine):
    """Virtual functions that are there already save each test four seconds."""
    machine.check(f"[ ! -e {UDP_LOAD} ] || exit 0; "
                  f"cp /usr/lib/cloister/images/udp-load-linux {UDP_LOAD}; chmod +x {UDP_LOAD}; "
                  "cd /sys/class/net/eth0/device; echo 0 >sriov_drivers_autoprobe; "
                  "echo 2 >sriov_numvfs; ip address add fd00::15/64 dev eth0")
    machine.check("ip neigh flush dev eth0")


def run_example(machine, name):
    machine.check(f"cloister cell run {CONFIGS}/{name}.dts")
    return Cell(machine, name)


def run_program(machine, name, address, **properties):
    return machine.run_cell(name, f'nic {{ parent = "eth0"; address = "{address}"; }};',
                            kind="dataplane", memory="64M", **properties)


def test_udp_echo_answers_and_survives_a_kernel_swap(machine):
    run_example(machine, "udp-echo").wait_for("echoing")
    machine.check("ping -c 1 -W 60 10.0.2.22")
    # The last is in fragments, and the first goes round the rings more than once.
    for count, in_flight, size in (3000, 32, 1024), (20, 1, 0), (20, 1, 1472), (20, 1, 9000):
        machine.check(f"{UDP_LOAD} 10.0.2.22 {count} {in_flight} {size}")
    machine.check(f"cloister kernel replace udp-echo core-kernel-debug {PATIENT}")
    machine.check(f"{UDP_LOAD} 10.0.2.22 20 1 64")


def test_tcp_with_linux_and_from_outside(machine):
    run_program(machine, "tcp", f"{TCP_ECHO}/24, fd00::25/64", image="tcp-echo").wait_for("echoing")
    machine.check("head -c 1000000 /dev/urandom >/tmp/sent")
    machine.until("! ip address show eth0 | grep -q tentative")
    for address in TCP_ECHO, "fd00::25":
        machine.check(f"nc {address} 7 </tmp/sent | cmp - /tmp/sent")
    assert "refused" in machine.run(f"nc {TCP_ECHO} 8").stderr

    with TcpClients(PORT, 50) as clients:
        clients.echoes(500, 3000)
    with socket.create_connection((HOST, PORT), PATIENCE) as client:
        client.sendall(b"last words")
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == b"last words"


def test_dhcp(machine):
    cell = run_program(machine, "leased", "dhcp", image="udp-echo")
    cell.wait_for("echoing")
    address = re.search(r"DHCP gave the address ([\d.]+)", cell.console())[1]
    machine.check(f"{UDP_LOAD} {address} 20 1 64")


def test_middlebox_takes_turns(machine):
    for port in 8001, 8002:
        machine.check(f"mkdir -p /tmp/{port}; cd /tmp/{port}; echo {port} >index.html; "
                      f"seq 50000 >long; httpd -p {port} >/dev/null 2>&1")
    run_example(machine, "middlebox").wait_for("balancing")
    answers = machine.check("for i in 1 2 3 4; do wget -q -O - http://10.0.2.23/; done")
    assert answers.split() == ["8001", "8002", "8001", "8002"]
    machine.check("wget -q -O - http://10.0.2.23/long | cmp - /tmp/8001/long")
    assert "refused" in machine.run("nc 10.0.2.23 40000").stderr


def test_control_loop_moves_the_plant_and_prints_its_jitter(machine):
    plant = run_program(machine, "plant", "10.0.2.26/24", image="control-loop", arguments="--plant")
    plant.wait_for("ready")
    loop = run_example(machine, "control-loop")
    loop.wait_for("position 9999")
    loop.do("stop")
    first = loop.console().split("jitter of 1000 cycles of 1000 us")[1]
    assert sum(map(int, re.findall(r"(?:under|from) +\d+ us +(\d+)", first))) == 1000


def test_the_stack_outlives_a_reset_of_the_parent(machine):
    """Last, since it takes root's IPv6 address and its routes away."""
    run_example(machine, "udp-echo").wait_for("echoing")
    machine.check("ip link set eth0 down; ip link set eth0 up")
    machine.until("ping -c 1 -W 1 10.0.2.22 >/dev/null")
    machine.check(f"{UDP_LOAD} 10.0.2.22 2000 32 1024")
