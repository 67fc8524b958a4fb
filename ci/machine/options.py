# SPDX-License-Identifier: GPL-2.0-only
"""ci/vm's command line, and whether this host can do what it asks."""

import argparse
import ipaddress
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

from . import Failure

KERNEL_SERIES = ("6.1", "6.12")  # the last is the default, and unpacks itself much faster
NETWORK = ipaddress.IPv4Network("10.0.2.0/24")
PORTS = range(1, 65536)
SCRIPT_TIMEOUT = 300
SLOWNESS = {"amd": 1, "intel": 5}  # what time-outs on the host are multiplied by


@dataclass(frozen=True)
class Forward:
    protocol: str
    host_port: int
    address: ipaddress.IPv4Address
    port: int


@dataclass
class Options:
    script: Path | None
    smp: str
    memory: str
    root_kernel: str
    vendor: str
    accel: str
    iommu: str
    hypervisor: bool
    checked: bool
    share: Path | None
    forward: list[Forward]
    disk: Path | None
    timeout: float | None
    stdin: bool
    append: str
    log: Path | None
    emulator_arguments: list[str]


def forward(text: str) -> Forward:
    match = re.fullmatch(r"(\d+):([\d.]+):(\d+)(?:/(tcp|udp))?", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not PORT:IP:PORT[/udp]")
    rule = Forward(match[4] or "tcp", int(match[1]), ipaddress.IPv4Address(match[2]), int(match[3]))
    if rule.address not in NETWORK:
        raise argparse.ArgumentTypeError(f"{rule.address} is outside {NETWORK}")
    if rule.host_port not in PORTS or rule.port not in PORTS:
        raise argparse.ArgumentTypeError(f"{text}: ports are from {PORTS[0]} to {PORTS[-1]}")
    return rule


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number of seconds")
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ci/vm", usage="%(prog)s [OPTIONS] [SCRIPT] [-- EMULATOR ARGUMENTS]",
        description="Boot an emulated machine with Cloister installed, and run SCRIPT with sh in "
        "its root cell, or give a shell. Of repeated options the last one wins.",
        epilog="Exits with the script's status, 124 on time-out, or 125 if the machine reset or "
        "stopped before the script ended.", allow_abbrev=False)
    add = parser.add_argument
    add("script", nargs="?", type=Path, metavar="SCRIPT")
    add("--smp", default="4", metavar="SPEC", help="as QEMU's -smp (default 4)")
    add("--memory", default="2G", metavar="SIZE", help="as QEMU's -m (default 2G)")
    add("--root-kernel", default=KERNEL_SERIES[-1], metavar="6.1|6.12|FILE.deb",
        help="the root cell's kernel (default %(default)s)")
    add("--vendor", choices=("amd", "intel"), default="amd",
        help="SVM under QEMU (default), or VMX under Bochs")
    add("--accel", choices=("tcg", "kvm"), default="tcg",
        help="default tcg; kvm needs a host with nested virtualisation")
    add("--iommu", choices=("intel", "amd", "none"),
        help="default intel; with --vendor intel, none")
    add("--no-hypervisor", dest="hypervisor", action="store_false",
        help="the same machine with plain Linux")
    add("--checked", action="store_true",
        help="a hypervisor that checks its invariants after every management call")
    add("--share", type=Path, metavar="DIR", help="DIR is /share in the root cell, writable")
    add("--forward", type=forward, action="append", default=[], metavar="PORT:IP:PORT[/udp]",
        help=f"from 127.0.0.1 to an address in {NETWORK}; one for each host port")
    add("--disk", type=Path, metavar="FILE", help="keep NVMe namespace 1 in FILE; made if missing")
    add("--timeout", type=seconds, metavar="SECONDS",
        help=f"from power-on (default {SCRIPT_TIMEOUT} with a script)")
    add("--stdin", action="store_true", help="pass standard input on to the script")
    add("--append", default="", metavar="TEXT", help="add to the root kernel's command line")
    add("--log", type=Path, metavar="FILE", help="keep the boot log in FILE")
    return parser


def parse(arguments: list[str]) -> Options:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    parsed = make_parser().parse_args(arguments[:end])
    options = Options(**vars(parsed), emulator_arguments=arguments[end + 1:])
    options.forward = list({(f.protocol, f.host_port): f for f in options.forward}.values())
    options.iommu = options.iommu or ("none" if options.vendor == "intel" else "intel")
    if options.script and not options.timeout:
        options.timeout = SCRIPT_TIMEOUT * SLOWNESS[options.vendor]
    return options


def have_nested_svm() -> bool:
    nested = Path("/sys/module/kvm_amd/parameters/nested")
    return nested.exists() and nested.read_text().strip() in ("1", "Y")


def check(options: Options) -> None:
    if options.accel == "kvm" and not have_nested_svm():
        raise Failure("--accel kvm needs a host with nested virtualisation (an AMD CPU and "
                      "kvm_amd nested=1), which this one lacks; use --accel tcg")
    if options.accel == "kvm" and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        raise Failure("--accel kvm needs access to /dev/kvm; join the group kvm")
    if options.share and not options.share.is_dir():
        raise Failure(f"--share: {options.share} is not a folder")
    if options.root_kernel not in KERNEL_SERIES and not Path(options.root_kernel).is_file():
        raise Failure(f"--root-kernel: {options.root_kernel} is neither "
                      f"{', '.join(KERNEL_SERIES)} nor a file")
