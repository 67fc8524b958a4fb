# SPDX-License-Identifier: GPL-2.0-only
"""A Linux cell that sends to root over its link as fast as it can, in several ways."""

from machine.session import Cell

ROOT, CELL = "10.9.0.1", "10.9.0.2"
INTERFACE = "cloister0"
FIRST_PORT = 5100
# The cell's MTU, and how many connections it uses. Root takes frames of any size from it.
WAYS = {"TCP, in segments of 64 KiB": (1500, 1), "four connections": (1500, 4),
        "frames of 64 KiB": (65535, 1), "segments of 204 bytes": (256, 1)}


def measure(cell: Cell, way: str, mebibytes: int) -> float:
    """The bits a second that root's end takes in, from after the first MiB to the end."""
    machine, (mtu, connections) = cell.machine, WAYS[way]
    ports = " ".join(str(FIRST_PORT + index) for index in range(connections))
    counter = f"/sys/class/net/{INTERFACE}/statistics/rx_bytes"
    send = (f"ip link set eth0 mtu {mtu}; for port in {ports}; do "
            f"nc {ROOT} $port -e dd if=/dev/zero bs=1M count={mebibytes // connections} "
            "status=none & done; wait; ip link set eth0 mtu 1500")
    began, first, last, ended = map(float, machine.check(f"""
        ip link set {INTERFACE} mtu {max(mtu, 1500)}
        for port in {ports}; do nc -l -p $port -e dd of=/dev/null bs=1M status=none & done
        until [ $(netstat -ltn | grep -c ':{FIRST_PORT // 10}[0-9] ') = {connections} ]; do :; done
        read -r idle <{counter}
        cloister cell exec {cell.name} -- sh -c '{send}' &
        until read -r began rest </proc/uptime; read -r first <{counter}
            [ $((first - idle)) -gt 1000000 ]; do usleep 10000; done
        until read -r last <{counter}; read -r ended rest </proc/uptime
            [ $((last - idle)) -ge {mebibytes << 20} ]; do usleep 10000; done
        wait
        echo $began $first $last $ended""").split())
    return (last - first) * 8 / (ended - began)
