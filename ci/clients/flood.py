# SPDX-License-Identifier: GPL-2.0-only
"""A Linux cell that sends to root over its link as fast as it can, in several ways."""

from machine.session import Cell

ROOT, CELL = "10.9.0.1", "10.9.0.2"
INTERFACE = "cloister0"
FIRST_PORT = 5100
ETHERNET_HEADER, HEADERS = 14, 66  # with those of IP and TCP, and its time stamps
# The cell's MTU, and how many connections it uses. Root takes frames of any size from it.
WAYS = {"TCP, in segments of 64 KiB": (1500, 1), "four connections": (1500, 4),
        "frames of 64 KiB": (65535, 1), "segments of 204 bytes": (256, 1)}


def measure(cell: Cell, way: str, mebibytes: int) -> float:
    """
    The bits a second that root's end takes in, from after the first MiB to the end. They are those
    of the frames on a wire, where each segment has its own headers.
    """
    machine, (mtu, connections) = cell.machine, WAYS[way]
    ports = " ".join(str(FIRST_PORT + index) for index in range(connections))
    send = (f"ip link set eth0 mtu {mtu}; for port in {ports}; do "
            f"nc {ROOT} $port -e dd if=/dev/zero bs=1M count={mebibytes // connections} "
            "status=none & done; wait; ip link set eth0 mtu 1500")
    began, ended, payload = map(float, machine.check(f"""
        count() {{
            while read -r name bytes frames rest && [ $name != {INTERFACE}: ]; do :; done
            payload=$((bytes - {HEADERS} * frames))
        }} </proc/net/dev
        ip link set {INTERFACE} mtu {max(mtu, 1500)}
        for port in {ports}; do nc -l -p $port -e dd of=/dev/null bs=1M status=none & done
        until [ $(netstat -ltn | grep -c ':{FIRST_PORT // 10}[0-9] ') = {connections} ]; do :; done
        count; idle=$payload
        cloister cell exec {cell.name} -- sh -c '{send}' &
        until read -r began rest </proc/uptime; count; [ $((payload - idle)) -gt 1000000 ]
            do usleep 10000; done
        first=$payload
        until count; read -r ended rest </proc/uptime
            [ $((payload - idle)) -ge {(mebibytes << 20) - 100_000} ]; do usleep 10000; done
        wait
        echo $began $ended $((payload - first))""").split())
    frame = mtu + ETHERNET_HEADER
    return payload * 8 * frame / (frame - HEADERS) / (ended - began)
