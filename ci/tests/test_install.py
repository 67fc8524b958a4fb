# SPDX-License-Identifier: GPL-2.0-only
"""
`cloister install` against the firmware's variables, the bug report, and what `make install` adds
to a system. ci/debian/tests has the tests that boot a real Debian.
"""

import json
import os
import re
import struct
import subprocess

import pytest

from machine import TOP
from machine.session import Machine

VARIABLES = "/sys/firmware/efi/efivars"
OWN = "/boot/efi/EFI/cloister"
STATE = f"md5sum {VARIABLES}/Boot*; find /boot/efi -type f -exec md5sum {{}} + -o -print | sort"
PRIVATE = "private-4f9c"


def host(command, **arguments):
    return subprocess.run(command, shell=True, check=True, text=True, stdout=subprocess.PIPE,
                          **arguments).stdout


@pytest.fixture(scope="module")
def with_esp(tmp_path_factory):
    """A machine without the hypervisor, which seems to have booted a loader on a second disk."""
    disk = tmp_path_factory.mktemp("esp") / "disk.img"
    host(f"truncate -s 8M {disk}; echo 'start=2048, size=8192, type=uefi' | "
         f"PATH=$PATH:/usr/sbin sfdisk -q -X gpt {disk}; mformat -i {disk}@@1M -T 8192 ::")
    with Machine("--smp", "1", "--no-hypervisor", "--append", f"secret={PRIVATE} nosmt", "--",
                 "-smbios", f"type=1,serial={PRIVATE}", "-drive",
                 f"if=none,id=esp,format=raw,file={disk}",
                 "-device", "virtio-blk-pci,drive=esp,addr=0x1e") as machine:
        machine.check(f"""
            modprobe -a virtio_blk vfat; mkdir -p /boot/efi; hostname {PRIVATE}
            disk=/dev/$(ls /sys/bus/pci/devices/0000:00:1e.0/virtio*/block)
            mount -t vfat ${{disk}}1 /boot/efi
            mkdir -p /boot/efi/EFI/debian; echo loader >/boot/efi/EFI/debian/grubx64.efi
            efibootmgr -q -c -L debian -d $disk -l '\\EFI\\debian\\grubx64.efi' -u 'ro quiet'""")
        yield machine


@pytest.fixture
def bare(with_esp):
    """Afterwards, uninstalling must leave every variable and file as it was."""
    before = with_esp.check(STATE)
    yield with_esp
    with_esp.check("cloister uninstall; cloister uninstall")
    assert with_esp.check(STATE) == before


def variable(machine, name):
    found = re.search(rf"^{name}: (.*)", machine.check("efibootmgr"), re.MULTILINE)
    return found and found[1]


def test_install_changes_only_the_next_boot_and_can_be_repeated(bare):
    order = variable(bare, "BootOrder")
    said = bare.check("cloister install")
    assert "no KVM and no VFIO" in said
    assert f"Boot{variable(bare, 'BootNext')}* Cloister" in bare.check("efibootmgr")
    assert variable(bare, "BootOrder") == order
    assert bare.check(f"tail -n 1 {OWN}/cloister.conf") == '"\\EFI\\debian\\grubx64.efi" ro quiet\n'
    bare.check(f"cmp /usr/lib/cloister/cloister.efi {OWN}/cloister.efi")
    once = bare.check(STATE)
    assert bare.check("cloister install") == said
    assert bare.check(STATE) == once


def test_permanent_comes_first_and_stays(bare):
    order = variable(bare, "BootOrder")
    bare.json("install --permanent")
    again = bare.json("install --permanent --loader /boot/efi/EFI/debian/grubx64.efi")
    bare.check("cloister install --refresh; cloister install --confirm")
    assert again["permanent"] and not again["on_trial"]
    assert variable(bare, "BootOrder") == f"{again['entry'].removeprefix('Boot')},{order}"
    assert bare.json("info --report")["boot"]["permanent"]


@pytest.mark.parametrize("upgrade", ["install --refresh", "install"])
def test_new_files_for_a_permanent_entry_get_one_boot(bare, upgrade):
    order = variable(bare, "BootOrder")
    bare.check(f"cloister install --permanent; echo old >{OWN}/cloister.efi")
    for _ in range(2):  # the second time, it follows a trial that has failed
        assert "next boot tries" in bare.check(f"cloister {upgrade}; cloister install --confirm")
        entry = variable(bare, "BootNext")
        assert f"Boot{entry}* Cloister" in bare.check("efibootmgr")
        assert variable(bare, "BootOrder") == f"{order},{entry}"
        verdict = bare.run("efibootmgr -q -N; cloister install --confirm")
        assert verdict.status == 1 and "did not boot" in verdict.stderr
        bare.check(f"echo old >{OWN}/cloister.efi")


@pytest.mark.parametrize("command", ["uninstall", "install --refresh"])
def test_nothing_changes_while_the_entries_cannot_be_seen(bare, command):
    bare.check(f"cloister install --permanent; echo old >{OWN}/cloister.efi")
    before = bare.check(STATE)
    result = bare.run(f"unshare -m sh -c 'umount {VARIABLES}; cloister {command}'")
    assert result.status == 1 and "mount efivarfs" in result.stderr
    assert bare.check(STATE) == before


def test_refresh_follows_the_microcode_and_installs_nothing(bare):
    before = bare.check(STATE)
    bare.check("cloister install --refresh")
    assert bare.check(STATE) == before
    bare.check(f"cloister install; test ! -e {OWN}/microcode.bin; echo old >{OWN}/cloister.efi")
    signature = int(bare.json("info --report")["cpu"]["cpuid"][1].split()[1], 16)
    patch = struct.pack("<7I", 0, 0x7fff0000, 0, 0, 0, 0, 1).ljust(128, b"\x01")
    container = struct.pack("<9I", 0x414d44, 0, 16, signature, 0, 0, 1, 1, len(patch)) + patch
    bare.check(f"""
        mkdir -p /lib/firmware/amd-ucode
        cp {bare.put('microcode_amd.bin', container)} /lib/firmware/amd-ucode
        cloister install --refresh; rm -r /lib/firmware/amd-ucode
        cmp {bare.put('patch', patch)} {OWN}/microcode.bin
        cmp /usr/lib/cloister/cloister.efi {OWN}/cloister.efi
        cloister install --refresh; test ! -e {OWN}/microcode.bin""")


@pytest.mark.parametrize("command, cause", [
    ("su nobody -c 'cloister install'", "only an administrator"),
    ("cloister install --loader /EFI/none.efi", "no file /boot/efi/EFI/none.efi"),
    ("cloister install --loader '\\efi\\cloister\\cloister.efi'", "cannot start itself"),
    ("unshare -m sh -c 'umount /boot/efi; cloister install'", "no EFI system partition"),
    (f"unshare -m sh -c 'umount {VARIABLES}; cloister install'", "mount efivarfs"),
    (f"unshare -m sh -c 'mount -o bind,remount,ro {VARIABLES}; cloister install'",
     "efibootmgr failed"),
    ("PATH=/nowhere /usr/bin/cloister install", "install the package efibootmgr"),
    ("head -c 3950k /dev/zero >/boot/efi/fill; cloister install; status=$?; rm /boot/efi/fill; "
     "exit $status", "No space left"),
])
def test_a_refusal_names_its_cause_and_leaves_nothing(bare, command, cause):
    before = bare.check(STATE)
    result = bare.run(command)
    assert result.status == 1 and cause in result.stderr
    assert bare.check(STATE) == before


def test_the_report_without_the_hypervisor_holds_nothing_private(bare):
    assert bare.run("cloister info --detect").status == 1
    assert PRIVATE in bare.check("cat /sys/class/dmi/id/product_serial")
    text = bare.check("cloister info --report")
    for private in PRIVATE, bare.check("cat /sys/class/net/eth0/address").strip(), "10.0.2.":
        assert private not in text
    report = bare.json("info --report")
    assert "not running" in report["hypervisor"]["problem"]
    assert report["system"]["arguments"] == ["nosmt"]
    assert "svm" in report["cpu"]["flags"].split()
    assert bytes.fromhex("".join(report["acpi"]["DMAR"])).startswith(b"DMAR")
    assert any(line.endswith(" igb") for line in report["pci"])


def test_the_report_under_the_hypervisor(machine):
    machine.check("cloister info --detect")
    machine.run_cell("hello", image="hello").wait()
    report = machine.json("info --report")["hypervisor"]
    assert report["backend"] == machine.json("info")["backend"]
    assert report["cell_states"] == ["bare, stopped"]
    assert report["log"] == machine.check("cloister log").splitlines()


def test_a_command_from_another_release_says_why_there_is_no_driver(machine, tmp_path):
    """As after an upgrade whose driver has refused the old hypervisor."""
    host(f"""set -e; mkdir {tmp_path}/cloister
         sed 's/define CLOISTER_ABI .*/define CLOISTER_ABI 999/' \\
             hypervisor/include/cloister/cell-machine.h >{tmp_path}/cloister/cell-machine.h
         echo 'int main() {{ struct error e; explain_no_device(ENOENT, &e); puts(e.text); }}' |
             gcc -D_GNU_SOURCE -I{tmp_path} -Ihypervisor/include -Idriver/include \\
             $(printf -- '-I%s ' tools/lib tools/lib/*/) -o {tmp_path}/next -include stdio.h \\
             -include tools/lib/control/explain.c -x c - -x none \\
             build/obj/tools/libcloister.a -static -lfdt -lelf -lz -lnvme -ljson-c""", cwd=TOP)
    said = machine.check(machine.put("next", tmp_path / "next"))
    assert re.search(r"another release \(ABI \d+, not 999\).* reboot", said)


def test_cells_start_in_order_and_stop_in_reverse(machine):
    files = [machine.cell_file("1-first", label="z", image="hello"),
             machine.cell_file("2-broken", image="nowhere"),
             machine.cell_file("3-last", label="a", image="hello")]
    cells = "/usr/lib/cloister/cells"
    started = machine.run(f"mkdir -p /etc/cloister; cp {' '.join(files)} /etc/cloister; "
                          f"{cells} start")
    machine.run_cell("by-hand", image="bystander")
    stopped = machine.run(f"CLOISTER_GRACE=1 {cells} stop && rm -r /etc/cloister")
    assert started.status == 1 and "nowhere" in started.stderr
    assert re.findall(r"started .*/(\d)", started.stdout) == ["1", "3"]
    assert (stopped.status, stopped.stdout) == (0, "stopped by-hand\nstopped a\nstopped z\n")
    assert len(machine.json("cell list")) == 1


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    subprocess.run(["make", "-s", "-C", TOP, "install-tools", "install-system",
                    f"DESTDIR={folder}"], check=True)
    return folder / "usr"


def test_the_man_page_has_every_command_and_option(staged):
    page = (staged / "share/man/man1/cloister.1").read_text().replace("\\-", "-")
    rows = re.findall(r"^  ([a-z]+(?: [a-z]+)?)", host(f"{staged}/bin/cloister --help"), re.M)
    assert "cell run" in rows
    for command in rows:
        assert re.search(rf"^\.SS {command}\b", page, re.M)
        for option in re.findall(r"^  (--\S+)", host(f"{staged}/bin/cloister {command} -h"), re.M):
            assert option in page


@pytest.mark.parametrize("line, completions", [
    ("cloister in", ["info", "initramfs", "install"]),
    ("cloister cell cr", ["create"]),
    ("cloister install --p", ["--permanent"]),
    ("cloister cell console web --f", ["--follow"]),
    ("cloister cell run ", []),
])
def test_completion(staged, line, completions):
    words = " ".join(json.dumps(word) for word in line.split(" "))
    script = (f". {staged}/share/bash-completion/completions/cloister; COMP_WORDS=({words}); "
              'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _cloister cloister "${COMP_WORDS[-1]}"; '
              'echo "${COMPREPLY[@]}"')
    assert host(script, executable="bash",
                env={"PATH": f"{staged}/bin:{os.environ['PATH']}"}).split() == completions
