# SPDX-License-Identifier: GPL-2.0-only
"""Recording in a cell. The tests beside the store and Caladan have the rest, on the host."""

import json
import subprocess

from clients.servers import start_redis
from clients.wire import wait_until
from machine import BUILD

FOLDER = "/tmp/traces"
STORE = "10.9.0.2"
CLIENT = f"redis-cli -h {STORE}"
DEVICES = (f'nic {{ address = "{STORE}/24"; }}; storage {{ file = "{FOLDER}/disk"; }}; '
           f'share {{ path = "{FOLDER}/shared"; }};')


def replay(program, *arguments):
    return json.loads(subprocess.check_output(
        [BUILD / "bin" / program, "replay", *arguments, "--speed", "max", "--json"], timeout=240))


def test_a_store_in_a_cell_records_its_requests_and_its_log(machine, tmp_path):
    machine.check(f"rm -rf {FOLDER}; mkdir -p {FOLDER}/shared; truncate -s 40M {FOLDER}/disk")
    cell = machine.run_cell("traced", DEVICES, kind="dataplane", memory="128M", image="store",
                            arguments="--open", environment="CALADAN_TRACE=/share/log.trace")
    cell.wait_for("store: ready")
    machine.check(f"cd {FOLDER}/shared; {CLIENT} set count 100; "
                  f"cloister-store record {STORE} store.trace 2>../said & "
                  "until grep -q recording ../said; do kill -0 $! || exit; usleep 50000; done; "
                  f"{CLIENT} -r 20 incr count; kill $!; wait $!; cp store.trace /share")

    peer = start_redis(tmp_path)
    try:
        report = replay("cloister-store", peer.address, machine.share / "store.trace")
        assert report["requests"] == 20
        assert peer.connect()("GET", "count") == b"120"
    finally:
        peer.stop()

    def commits_written_so_far():
        machine.check(f"cp {FOLDER}/shared/log.trace /share")
        (area := tmp_path / "area").unlink(missing_ok=True)  # it has the size of an earlier trace
        return replay("caladan", area, machine.share / "log.trace", "--partial")["commits"]

    wait_until(lambda: commits_written_so_far() > 20)
