# SPDX-License-Identifier: GPL-2.0-only
"""
From the command to Linux's init and to the store's first reply, beside KVM and kexec

Two machines are up, and take turns. A guest has one CPU, and a cell comes from the pool. Virtual
functions and KVM's tap are there beforehand. The counts are of all of a machine's CPUs, less empty
polls. The meter is on while the times are taken.
"""

import os
import socket
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clients.cell import ADDRESS, CONFIG, forward
from clients.servers import REDIS, free_port
from machine.disks import NAMESPACE_SIZE, fetch_kernel, make_blank
from machine.options import KERNEL_SERIES
from machine.session import Cell, Machine, MachineLost
from machine.systems import JOB_DONE, RUN_JOB, System, built

from . import Row, at_most, spread
from .first_reply import PATIENCE, wait_for_first_reply
from .kvm import HOST, KERNEL, LINUX_ARGUMENTS, Kvm, kvm_host
from .meter import Meter, metered_machine

ROUNDS = 7 if os.environ.get("BENCH_FULL") else 3
INIT_TARGET, REPLY_TARGET = 0.5, 0.05
MILLION = 1e6
GUEST_CPU = 1
MEMORY = "256M"
ARGUMENTS = f"quiet cryptomgr.notests {RUN_JOB}"
ELF_KERNEL = "/tmp/vmlinux"
MAC = "02:00:00:00:00:20"
REDIS_SYSTEM = System("redis", [REDIS], modules=["virtio_mmio", "virtio_net", "virtio_blk", "ext4",
                                                 "crc32c_generic"], job=f"""
    mount -t proc proc /proc; mount -t devtmpfs dev /dev
    modprobe -a virtio_mmio virtio_net virtio_blk crc32c_generic ext4
    mount -t ext4 -o noatime /dev/vda /mnt
    ip address add {ADDRESS}/24 dev eth0; ip link set eth0 up
    redis-server --dir /mnt --appendonly yes --appendfsync always --save '' --protected-mode no \\
        --logfile /dev/null
    umount /mnt""")
REDIS_DEVICES = (f"-netdev tap,id=n,fd=3 -device virtio-net-device,netdev=n,mac={MAC} 3<>/dev/tap "
                 "-drive if=none,id=d,format=raw,cache=none,file=/dev/nvme0n1 "
                 "-device virtio-blk-device,drive=d")
# Of Linux's boot protocol
SETUP_SECTORS, PAYLOAD, SECTOR_SIZE, SIZE_TRAILER = 0x1f1, 0x248, 512, 4


@dataclass
class Start:
    seconds: float
    instructions: int
    on_guest_cpu: int
    exits: int


@dataclass
class Side:
    machine: Machine
    meter: Meter

    def time(self, command: str, wait: Callable[[], None]) -> Start:
        with ThreadPoolExecutor() as thread:
            with self.meter.measure() as reading:
                start = time.monotonic()
                started = thread.submit(self.machine.check, command)
                wait()
                seconds = time.monotonic() - start
            started.result()
        work = [cpu.total - cpu.empty_polls for cpu in reading.cpus]
        return Start(seconds, sum(work), work[GUEST_CPU], sum(cpu.exits for cpu in reading.cpus))

    def time_to_init(self, command: str) -> Start:
        before = self.meter.live.span_count
        self.machine.check("bracket mark")
        return self.time(command, lambda: wait_for_span(self.meter, before))


def wait_for_span(meter: Meter, before: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while meter.live.span_count == before:
        assert time.monotonic() < deadline, "Linux did not get to its init"
        time.sleep(0.005)


def elf_kernel() -> bytes:
    """What the bzImage unpacks to. Both sides can start that by its PVH entry, without KASLR."""
    image = (fetch_kernel(KERNEL_SERIES[-1]) / "vmlinuz").read_bytes()
    offset, size = struct.unpack_from("<II", image, PAYLOAD)
    payload = image[(image[SETUP_SECTORS] + 1) * SECTOR_SIZE + offset:][:size - SIZE_TRAILER]
    return subprocess.run(["zstd", "-d"], input=payload, stdout=subprocess.PIPE, check=True).stdout


def cell_to_init(side: Side, kernel: str) -> Start:
    file = side.machine.cell_file("linux", kind="linux", image=kernel, initrd="/tmp/marker",
                                  memory=MEMORY, arguments=ARGUMENTS)
    side.machine.check(f"cp {file} /tmp")
    start = side.time_to_init("cloister cell run /tmp/linux.dts")
    cell = Cell(side.machine, "linux")
    assert cell.wait() == 0, cell.console()
    cell.do("destroy")
    return start


def kvm_to_init(kvm: Kvm, kernel: str) -> Start:
    command = kvm.command(kernel, MEMORY, f"{LINUX_ARGUMENTS} {ARGUMENTS}", "-initrd /tmp/marker")
    start = Side(kvm.machine, kvm.meter).time_to_init(command)
    assert JOB_DONE in (console := kvm.wait()), console
    return start


def store_to_reply(side: Side, port: int) -> Start:
    start = side.time(f"cloister cell run {CONFIG}", lambda: wait_for_first_reply(port))
    Cell(side.machine, "store").do("destroy")
    return start


def redis_to_reply(kvm: Kvm, port: int) -> Start:
    command = kvm.command(ELF_KERNEL, MEMORY, f"{LINUX_ARGUMENTS} {ARGUMENTS}",
                          f"-initrd /tmp/redis {REDIS_DEVICES}")
    start = Side(kvm.machine, kvm.meter).time(command, lambda: wait_for_first_reply(port))
    # In order, so that the next start has no journal to replay.
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
        client.sendall(b"SHUTDOWN\r\n")
        client.recv(1)
    assert JOB_DONE in (console := kvm.wait()), console
    return start


def prepare_redis(kvm: Kvm) -> None:
    REDIS_SYSTEM.initrd(kvm.machine)
    kvm.machine.check(HOST.inside(f"""modprobe macvtap
        ip link add link eth0 name guest type macvtap; ip link set guest address {MAC} up
        ln -s tap$(cat /sys/class/net/guest/ifindex) /dev/tap"""))


def kexec_row(kvm: Kvm) -> Row:
    """This is the end of the machine."""
    before = kvm.meter.live.span_count
    with suppress(MachineLost):
        kvm.machine.run(f"next-kernel now {KERNEL} /tmp/marker "
                        f"'console=ttyS0 no_timer_check nr_cpus=1 {ARGUMENTS}'")
    [span] = kvm.meter.spans_since(before)
    return Row("kexec of the same kernel to init, once it is loaded", "",
               peer=f"{span.total / MILLION:,.0f} million instructions")


def compare(what: str, target: float, ours: Callable[[], Start],
            theirs: Callable[[], Start]) -> Iterator[Row]:
    """A first round warms the emulator up, and formats the store's disk."""
    rounds = [(ours(), theirs()) for _ in range(1 + ROUNDS)][1:]

    def figures(name: str, value: Callable[[Start], float]) -> Row:
        our, their = (spread([value(start) for start in side]) for side in zip(*rounds))
        return Row(f"  {name}", our, peer=f"KVM {their}")

    def ratio(name: str, value: Callable[[Start], float]) -> Row:
        ratios = [value(our) / value(their) for our, their in rounds]
        return at_most(name, statistics.median(ratios), target, shown=spread(ratios))

    # Both are judged, since the emulator is slow at KVM's exits and at code that runs only once.
    yield ratio(f"{what}: time over KVM's", lambda start: start.seconds)
    yield ratio("  instructions over KVM's", lambda start: start.instructions)
    yield figures("seconds", lambda start: start.seconds)
    yield figures("millions of instructions", lambda start: start.instructions / MILLION)
    yield figures("  of those, on the guest's CPU", lambda start: start.on_guest_cpu / MILLION)
    yield figures("exits", lambda start: start.exits)


def all_rows(side: Side, kvm: Kvm, store_port: int, redis_port: int) -> Iterator[Row]:
    marker, elf = System("marker", [built("vm/bin/bracket")], job="bracket mark"), elf_kernel()
    for machine in side.machine, kvm.machine:
        marker.initrd(machine)
        machine.check(f"mv {machine.put('vmlinux', elf)} {ELF_KERNEL}")
    side.machine.check("""cloister pool set --cpu-count 1 --memory 400M
        for parent in /sys/class/net/eth0/device /sys/class/nvme/nvme0/device; do
            echo 0 >$parent/sriov_drivers_autoprobe; echo 1 >$parent/sriov_numvfs
        done""")
    prepare_redis(kvm)
    yield from compare("To init, from the bzImage", INIT_TARGET,
                       lambda: cell_to_init(side, "vmlinuz"), lambda: kvm_to_init(kvm, KERNEL))
    yield from compare("To init, from the unpacked kernel", INIT_TARGET,
                       lambda: cell_to_init(side, ELF_KERNEL), lambda: kvm_to_init(kvm, ELF_KERNEL))
    yield from compare("To the store's first reply, or Redis's", REPLY_TARGET,
                       lambda: store_to_reply(side, store_port),
                       lambda: redis_to_reply(kvm, redis_port))
    yield kexec_row(kvm)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="cloister-boot-") as folder:
        make_blank(disk := Path(folder) / "disk", NAMESPACE_SIZE)
        subprocess.run(["/sbin/mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0",
                        disk], check=True)
        with metered_machine("--smp", "2", *forward(store_port := free_port())) as ours, \
             kvm_host(1, "--disk", str(disk), *forward(redis_port := free_port()),
                      "--", "-set", "device.ns1.detached=off") as kvm:
            yield from all_rows(Side(*ours), kvm, store_port, redis_port)
