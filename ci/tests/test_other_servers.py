# SPDX-License-Identifier: GPL-2.0-only
"""Debian's servers that the library OS was not built around, each on two cores."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from machine import TOP
from machine.session import PATIENT

pytestmark = pytest.mark.long_only

ADDRESS = "10.0.2.30"
PAGE = "A page, long enough for several segments.\n" * 2000


def unpacked(package):
    folder = TOP / "build/deps" / package
    subprocess.run([TOP / "ci/deps", "binary", package, folder], check=True)
    return folder


def bring(program, folder):
    """Copies a program to the machine, with the libraries that its root cell may lack."""
    folder.mkdir(parents=True, exist_ok=True)
    needs = subprocess.run(["ldd", program], check=True, text=True, capture_output=True).stdout
    for path in [program, *re.findall(r"=> (/\S+)", needs)]:
        shutil.copy(path, folder)


def run_server(machine, image, arguments, body="", memory="192M"):
    folder = Path("/share", image).parent
    body += (f'environment = "LD_LIBRARY_PATH={folder}";'
             f'nic {{ parent = "eth0"; address = "{ADDRESS}/24"; }};')
    return machine.run_cell("server", body, kind="dataplane", cpu_count=2, memory=memory,
                            image=image, arguments=arguments)


def fetch(cell, port, path):
    url = f"http://{ADDRESS}:{port}{path}"
    cell.machine.until(f"! cloister cell wait server --timeout 0 2>&1 | grep -q 'still running' "
                       f"|| timeout 60 wget -q -O /tmp/page {url} 2>/dev/null")
    assert cell.show()["state"] == "running", cell.console()
    return cell.machine.check("cat /tmp/page; rm /tmp/page")


def assert_serves_through_a_swap(cell, port, path, wanted):
    assert wanted in fetch(cell, port, path)
    cell.machine.check(f"cloister kernel replace server core-kernel-debug {PATIENT}")
    for _ in range(4):
        assert wanted in fetch(cell, port, path)


def assert_ends_on_request(cell):
    cell.type("\x03")
    assert cell.wait() == 0, cell.console()


def test_nginx_as_a_daemon_with_two_workers(machine):
    folder = machine.share / "nginx"
    bring(unpacked("nginx") / "usr/sbin/nginx", folder)
    (folder / "index.html").write_text(PAGE)
    (folder / "nginx.conf").write_text("""
        user nobody nogroup; worker_processes auto; error_log /dev/stderr notice; events {}
        http { sendfile on; access_log /tmp/access; server { listen 80; root /www; } }""")
    (folder / "state").mkdir(exist_ok=True)
    cell = run_server(machine, "nginx/nginx", "-e stderr",
                      'files = "nginx/nginx.conf:/etc/nginx/", "nginx/index.html:/www/", '
                      '"nginx/state:/var/lib/nginx";')
    assert_serves_through_a_swap(cell, 80, "/", PAGE)
    assert_ends_on_request(cell)
    console = cell.console()
    assert console.count("exited with code 0") == 2, console
    assert not re.search(r"libos:|\[(emerg|alert|crit)\]", console), console


def test_nats_server_which_is_written_in_go(machine):
    bring(unpacked("nats-server") / "usr/sbin/nats-server", machine.share / "nats")
    cell = run_server(machine, "nats/nats-server", "--http_port 8222", memory="320M")
    cell.wait_for("Server is ready")
    assert_serves_through_a_swap(cell, 8222, "/varz", '"cores": 2')
    talk = r'CONNECT {"verbose":false}\r\nSUB news 1\r\nPUB news 5\r\nhello\r\n'
    machine.check(f"rm -f /tmp/heard; {{ printf '{talk}'; until grep -qs hello /tmp/heard; "
                  f"do usleep 100000; done; }} | nc {ADDRESS} 4222 >/tmp/heard")
    assert "MSG news 1 5" in machine.check("cat /tmp/heard")
    assert_ends_on_request(cell)
    assert "libos:" not in cell.console(), cell.console()


def test_pythons_http_server_from_a_script(machine):
    folder = machine.share / "python"
    bring(Path(sys.executable).resolve(), folder)
    # Only the modules that it uses, since the machine reads its host's files slowly.
    listing = ("import http.server, encodings.idna, runpy, argparse, contextlib, sys\n"
               "for module in list(sys.modules.values()):\n"
               "    print(getattr(module, '__file__', ''), getattr(module, '__cached__', ''))")
    used = subprocess.run([sys.executable, "-IS", "-c", listing], check=True, text=True,
                          capture_output=True).stdout.split()
    for path in filter(Path.is_file, map(Path, used)):
        copy = folder / "files" / path.relative_to("/usr")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
        if path.suffix == ".so":
            bring(path, folder)
    (folder / "files/page").write_text(PAGE)
    (folder / "serve").write_text(f"#!/share/python/{Path(sys.executable).resolve().name} -uS\n"
                                  "import runpy\n"
                                  "runpy.run_module('http.server', run_name='__main__')\n")
    cell = run_server(machine, "python/serve", "--directory /usr 8000",
                      'files = "python/files:/usr";')
    assert_serves_through_a_swap(cell, 8000, "/page", PAGE)
    assert_ends_on_request(cell)
    assert "libos:" not in cell.console(), cell.console()
