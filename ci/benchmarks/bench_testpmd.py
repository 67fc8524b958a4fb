# SPDX-License-Identifier: GPL-2.0-only
"""
UDP echoes from the network stack, and from DPDK's testpmd on plain Linux

testpmd swaps a frame's addresses and ports and has no stack at all, so it is the floor for this
driver. It has an isolated CPU and a virtual function through VFIO. One datagram is in flight, so
both sides see the same batches whatever the client's speed.
"""

from collections.abc import Iterator
from pathlib import Path

from machine.systems import System, built, unpacked

from . import Row, number
from .bench_network import CLIENT, IMAGES, SERVER, UDP_SIZE, WARM_UP, Bench, our_server
from .meter import Counts, metered_machine

ECHOES = 3000
SERVER_CPU = 1
DRIVERS = [Path(f"/usr/lib/x86_64-linux-gnu/librte_{name}.so")
           for name in ("mempool_ring", "net_e1000")]
FUNCTIONS = f"""cd /sys/class/net/eth0/device; echo 0 >sriov_drivers_autoprobe; echo 2 >sriov_numvfs
    modprobe -a igbvf vfio_pci vfio_iommu_type1; echo 1 >sriov_drivers_autoprobe
    echo vfio-pci >virtfn0/driver_override
    for vf in virtfn0 virtfn1; do basename $(readlink $vf) >/sys/bus/pci/drivers_probe; done
    ip address flush eth0; ip address add {CLIENT}/24 dev eth1; ip link set eth1 up"""
TESTPMD = f"""LD_PRELOAD=/testpmd-marks.so dpdk-testpmd --no-huge -m 128 --no-shconf \\
    --no-telemetry --iova-mode=va -l 0,{SERVER_CPU} {" ".join(f"-d {path}" for path in DRIVERS)} \\
    -a $(basename $(readlink /sys/class/net/eth0/device/virtfn0)) -- --forward-mode=5tswap \\
    --total-num-mbufs=4096 --stats-period=3600 >/tmp/testpmd 2>&1 &"""


def ours() -> Counts:
    with metered_machine("--smp", "3") as (machine, meter), \
         our_server(machine, "udp-echo") as server:
        return Bench(machine, meter, 0).udp(server, 1, ECHOES)


def testpmd() -> Counts:
    system = System("dpdk", [unpacked("dpdk-dev") / "usr/bin/dpdk-testpmd"],
                    [*DRIVERS, f"{built('bench/testpmd-marks.so')}:/testpmd-marks.so"],
                    ["igbvf", "vfio_pci", "vfio_iommu_type1"])
    append = f"intel_iommu=on tsc=reliable isolcpus={SERVER_CPU} nohz_full={SERVER_CPU}"
    append += " irqaffinity=0"
    with metered_machine("--no-hypervisor", "--smp", "2", "--append", append) as (machine, meter):
        system.install(machine)
        machine.check(system.inside(f"{FUNCTIONS}\n{TESTPMD}"))
        machine.until("grep -q '^Port 0: ' /tmp/testpmd")
        # It answers no ARP. The first load waits until it forwards.
        machine.check(f"arp -s {SERVER} $(sed -n 's/^Port 0: \\(..:.*\\)/\\1/p' /tmp/testpmd); "
                      f"cp {IMAGES}/udp-load-linux /tmp; chmod +x /tmp/udp-load-linux")
        machine.check(f"/tmp/udp-load-linux {SERVER} {WARM_UP} 1 {UDP_SIZE}")
        with meter.measure() as reading:
            machine.check(f"/tmp/udp-load-linux {SERVER} {ECHOES} 1 {UDP_SIZE}")
        return reading.cpus[SERVER_CPU]


def rows() -> Iterator[Row]:
    our, their = ours(), testpmd()
    # testpmd's marks come after a poll, so each echo's work holds the empty poll that follows it.
    their_work = (their.total - their.empty_polls) / ECHOES - their.empty_polls / their.probes
    yield Row("Instructions per echo of 1 KiB, less empty polls",
              number((our.total - our.empty_polls) / ECHOES),
              peer=f"testpmd {number(their_work)}")
    yield Row("  in a kernel, empty polls included", number(our.kernel / ECHOES),
              peer=f"testpmd {number(their.kernel / ECHOES)}")
