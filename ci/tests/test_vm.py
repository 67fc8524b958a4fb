# SPDX-License-Identifier: GPL-2.0-only
"""What ci/vm itself promises. None of it depends on the hypervisor."""

import os
import pty
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from machine import STATUS_LOST, STATUS_TIMEOUT, TOP
from machine.children import family
from machine.relay import END_MARK, Output
from machine.session import BOOT_TIMEOUT, VENDOR, Machine

VM = [TOP / "ci/vm", "--vendor", VENDOR, "--no-hypervisor", "--smp", "1"]


def script(folder, text):
    (folder / "script").write_text(text)
    return folder / "script"


def vm(*arguments):
    return subprocess.run([*VM, *arguments], capture_output=True, timeout=BOOT_TIMEOUT)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_output_and_status_are_the_scripts_alone(tmp_path):
    result = vm(script(tmp_path, r"""
        echo '<0>from the kernel' >/dev/kmsg
        seq 50000
        printf 'a\r\n\377\000no newline'
        echo complaint >/dev/stderr
        sleep 1000 &
        exit 42"""))
    numbers = "".join(f"{n}\n" for n in range(1, 50001)).encode()
    assert result.stdout == numbers + b"a\r\n\xff\0no newline"
    assert result.stderr.endswith(b"complaint\n")
    assert result.returncode == 42


def test_the_end_mark_is_found_wherever_the_stream_is_cut(tmp_path):
    text = b"one" + END_MARK[:-1] + b"two"
    stream = text + END_MARK + b"late"
    for cut in range(len(stream)):
        with open(tmp_path / "out", "wb") as file:
            output = Output(file.fileno())
            output.feed(stream[:cut])
            output.feed(stream[cut:])
        assert output.ended and (tmp_path / "out").read_bytes() == text


def test_a_reset_fails_with_the_boot_log(tmp_path):
    result = vm(script(tmp_path, "echo '<0>last words' >/dev/kmsg; reboot -f"))
    assert (result.returncode, result.stdout) == (STATUS_LOST, b"")
    assert b"reset or stopped" in result.stderr and b"last words" in result.stderr


def test_a_hang_times_out(tmp_path):
    result = vm("--timeout", "100", "--timeout", "1", script(tmp_path, "sleep 1000"))
    assert result.returncode == STATUS_TIMEOUT
    assert b"timed out after 1 s" in result.stderr


def test_sigterm_leaves_no_process_or_file(tmp_path):
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen([*VM, script(tmp_path, "echo up; sleep 1000")], stdout=subprocess.PIPE,
                          env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}) as process:
        assert process.stdout.readline() == b"up\n"
        started = family(process.pid)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert len(started) > 1 and not [pid for pid in started if Path(f"/proc/{pid}").exists()]
    assert not list((tmp_path / "tmp").iterdir())


def test_a_terminal_gets_a_shell():
    ours, theirs = pty.openpty()
    with subprocess.Popen([*VM, "--timeout", "300"], stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        seen = b""
        for expected, reply in ((b"root:~# ", b"(echo $((6 * 7))x; exec cat)\r"),
                                (b"42x", b"\x03"), (b"root:~# ", b"exit 7\r")):
            while expected not in seen:
                seen += os.read(ours, 1000)
            seen = b""
            os.write(ours, reply)
    os.close(ours)
    assert process.returncode == 7


@pytest.mark.qemu
def test_share_forward_disk_and_dirty_ram(tmp_path):
    port, disk = free_port(), tmp_path / "new, disk"
    with Machine(*VM[1:], "--forward", f"{port}:10.0.2.15:80", "--disk", str(disk),
                 "--append", "memmap=4K$0x30000000") as machine:
        machine.check(f"tr a-z A-Z <{machine.put('page', 'text')} >/share/PAGE")
        assert (machine.share / "PAGE").read_text() == "TEXT"

        machine.check("httpd -h /share")
        machine.until("grep -q 1 /sys/class/net/eth0/carrier")
        with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
            connection.sendall(b"GET /PAGE HTTP/1.0\r\n\r\n")
            assert connection.makefile("rb").read().endswith(b"\r\n\r\nTEXT")

        assert machine.check("devmem 0x30000000") == "0xA5A5A5A5\n"
        assert machine.check("ls /dev/nvme*") == "/dev/nvme0\n"
    assert disk.stat().st_size == 1 << 30


@pytest.mark.qemu
@pytest.mark.long_only
def test_an_existing_disk_is_namespace_1(tmp_path):
    disk = tmp_path / "disk"
    disk.write_bytes(b"kept".ljust(1 << 20, b"\0"))
    result = vm("--disk", disk, script(tmp_path, """
        while [ ! -e /dev/nvme0n1 ]; do usleep 10000; done
        head -c 4 /dev/nvme0n1
        printf KEPT | dd of=/dev/nvme0n1 conv=fsync"""),
                "--", "-set", "device.ns1.detached=off")
    assert (result.returncode, result.stdout) == (0, b"kept")
    assert disk.read_bytes() == b"KEPT".ljust(1 << 20, b"\0")


@pytest.mark.parametrize("arguments, status, cause", [
    ("--vendor intel --iommu intel", 1, "Bochs, which has no IOMMU"),
    ("--vendor intel --disk /nowhere", 1, "Bochs, which has no NVMe"),
    ("--vendor intel --smp 4,threads=2", 1, "a plain number"),
    ("--vendor intel --memory 6G", 1, "from 512M to 2048M"),
    ("--share /nowhere", 1, "/nowhere is not a folder"),
    ("--root-kernel 5.4", 1, "5.4 is neither"),
    ("/nowhere.sh", 1, "/nowhere.sh: No such file"),
    ("--forward 80:10.0.3.1:80", 2, "outside 10.0.2.0/24"),
    ("--timeout 0", 2, "not a positive number"),
    ("--memory plenty /dev/null", 1, "the emulator did not start"),
])
def test_bad_options_name_the_cause(arguments, status, cause):
    result = vm("--vendor", "amd", *arguments.split())
    assert (result.returncode, result.stdout) == (status, b"")
    assert cause in result.stderr.decode()


@pytest.mark.qemu
def test_one_cpus_x87_state_does_not_undo_anothers_exit(machine):
    """QEMU resets within seconds without ci/emulator/own-flags.c."""
    machine.check("exit-race")
