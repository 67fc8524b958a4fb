# SPDX-License-Identifier: GPL-2.0-only
"""A user's way through the packages. The tests share one disk, and each goes on from the last."""

import re
import socket
import struct
import threading

import pytest

from machine import BUILD
from machine.debian import Boot, Computer
from machine.session import BOOT_TIMEOUT

OWN = "/boot/efi/EFI/cloister"
EXAMPLES = "/usr/share/cloister/configs"
# systemd-boot rewrites its seed at each boot.
STATE = ("find /boot/efi -name random-seed -o -type f -exec md5sum {} + -o -print | sort; "
         "efibootmgr -v | grep -v Current")
PASSWORD = "enrolment"
DOWN, ENTER = "\033[B", "\r"


@pytest.fixture(scope="module")
def computer(disk, tmp_path_factory):
    computer = Computer(disk, tmp_path_factory.mktemp("computer"))
    computer.states = {}
    return computer


def started(boot):
    """Insists that no unit has failed, and returns whether Cloister's have run."""
    boot.wait_for_debian()
    failed = boot.check("systemctl --failed --no-legend --plain")
    assert not failed, boot.check(f"journalctl -b -u {failed.split()[0]}; dmesg | tail")
    return boot.run("systemctl is-active cloister").status == 0


def run_example(boot, name, text):
    boot.check(f"cloister cell run {EXAMPLES}/{name}.dts; "
               f"cloister cell wait {name} --for '{text}' --timeout 280")


def test_the_packages_alone_change_no_boot(computer):
    with Boot(computer, cpus=1) as boot:
        assert not started(boot)
        assert "cloister" not in boot.check("lsmod; ls /boot/efi/EFI")
        computer.states["before"] = boot.check(STATE)
        computer.states["order"] = boot.check("efibootmgr | grep BootOrder")
        assert boot.json("install")["loader"] == "\\EFI\\debian\\shimx64.efi"
        boot.check(f"cp {EXAMPLES}/hello.dts /etc/cloister")
        boot.reboot()


def test_the_next_boot_runs_the_examples(computer):
    with Boot(computer, cpus=4) as boot:
        assert started(boot)
        assert boot.check("uname -r").startswith("6.1.")
        assert "/updates/dkms/" in boot.check("modinfo -n cloister")
        entries = boot.check("efibootmgr")
        assert computer.states["order"] in entries and "BootNext" not in entries

        boot.check("cloister cell wait hello --for Hello --timeout 280; systemctl stop cloister")
        assert len(boot.json("cell list")) == 1
        run_example(boot, "core", "node 1: count 2,")
        boot.check("cloister kernel replace core core-kernel-debug --timeout 30; "
                   "cloister cell destroy core; ip link set eth0 up")
        run_example(boot, "store", "store: ready")
        boot.check("cloister cell destroy store; systemctl start cloister")
        run_example(boot, "linux", "Linux cell ready")

        boot.check("cloister uninstall")
        assert boot.check(STATE) == computer.states["before"]

        boot.check("bootctl install; kernel=$(readlink /vmlinuz); "
                   "kernel-install add ${kernel#*vmlinuz-} /vmlinuz /initrd.img")
        computer.states["before"] = boot.check(STATE)
        assert "systemd-boot" in boot.json("install --permanent")["loader"]
        boot.reboot()


def microcode_package(boot, revision):
    """Installs a package like amd64-microcode, with a patch for the emulator's CPU."""
    signature = int(boot.json("info --report")["cpu"]["cpuid"][1].split()[1], 16)
    patch = struct.pack("<7I", 0, revision, 0, 0, 0, 0, 1).ljust(64, b"\0")
    container = struct.pack("<9I", 0x414d44, 0, 16, signature, 0, 0, 1, 1, len(patch)) + patch
    boot.check(f"""
        mkdir -p ucode/DEBIAN ucode/lib/firmware/amd-ucode
        echo {container.hex().upper()} | basenc --base16 -d \\
            >ucode/lib/firmware/amd-ucode/microcode_amd.bin
        printf '%s\\n' 'Package: ucode' 'Version: 1' 'Architecture: all' >ucode/DEBIAN/control
        dpkg-deb -Znone -b ucode; dpkg -i ucode.deb""")
    return patch


def hanging_program(boot):
    """cloister.efi with a loop at its entry point."""
    image = bytearray((BUILD / "cloister.efi").read_bytes())
    header, = struct.unpack_from("<I", image, 0x3c)
    optional_size, entry = struct.unpack_from("<H18xI", image, header + 20)
    address, offset = struct.unpack_from("<12xI4xI", image, header + 24 + optional_size)  # .text
    boot.check("cp /usr/lib/cloister/cloister.efi hanging.efi; printf '\\353\\376' | "
               f"dd of=hanging.efi bs=1 seek={entry - address + offset} conv=notrunc")
    return "hanging.efi"


def check_network_manager_leaves_links_alone(boot):
    boot.check("systemctl stop cloister; truncate -s 64M /var/tmp/store.img; "
               f"cloister cell run {EXAMPLES}/store-link.dts; udevadm settle")
    boot.check("systemctl start NetworkManager; nm-online --wait-for-startup --timeout 200")
    states = boot.check("nmcli -g DEVICE,STATE device").split()
    assert "cloister0:unmanaged" in states and "eth0:unmanaged" not in states
    boot.check("cloister cell destroy store-link")


def test_it_stays_with_systemd_boot_and_a_newer_kernel(computer):
    with Boot(computer) as boot:
        assert started(boot)
        assert boot.check("uname -r").startswith("6.12.")
        assert "s\0y\0s\0t\0e\0m\0d" in boot.check("cat /sys/firmware/efi/efivars/LoaderInfo-*")
        boot.check("cloister cell wait hello --for Hello --timeout 280")
        shutdown = boot.check("journalctl -b -1 -o cat -u cloister-stop -u cloisterd")
        assert re.search("stopped linux\n.*stopped hello\n.*Stopping cloisterd", shutdown, re.S)

        patch = microcode_package(boot, 0x7fff0000)
        assert bytes.fromhex(boot.check(f"basenc --base16 {OWN}/microcode.bin")) == patch
        boot.check(f"dpkg -r ucode; test ! -e {OWN}/microcode.bin")

        cells = boot.json("cell list")
        boot.check(f"echo old >{OWN}/cloister.efi; dpkg -i cloister_*.deb; "
                   f"cmp {OWN}/cloister.efi /usr/lib/cloister/cloister.efi")
        assert "stopped" not in boot.check("journalctl -b -o cat -u cloister-stop")
        assert boot.json("cell list")[1:] == cells[1:]
        assert boot.json("info --report")["boot"]["on_trial"]
        boot.check(f"cp {hanging_program(boot)} {OWN}/cloister.efi")
        boot.reboot()


def test_a_reset_undoes_a_bad_upgrade_and_a_good_one_is_kept(computer):
    with Boot(computer, cpus=1) as boot:
        boot.wait_for_console('"Cloister"', boot.wait_for_console("starting Boot"))
    with Boot(computer, cpus=1) as boot:
        boot.wait_for_debian()
        assert boot.run("cloister info --detect").status == 1
        assert "did not boot" in boot.check("systemctl --failed | grep cloister-confirm; "
                                            "journalctl -b -u cloister-confirm")
        boot.check("dpkg -i cloister_*.deb")
        boot.reboot()
    with Boot(computer) as boot:
        assert started(boot)
        state = boot.json("info --report")["boot"]
        assert state["permanent"] and not state["on_trial"]
        assert not boot.json("install")["on_trial"]
        check_network_manager_leaves_links_alone(boot)
        boot.check("cloister uninstall")
        assert boot.check(STATE) == computer.states["before"]
        boot.check("cd /boot/efi/EFI; cp debian/shimx64.efi BOOT/BOOTX64.EFI")  # for the next test
        boot.reboot()


def enrol_at_the_console(computer):
    with Boot(computer, cpus=1) as boot, socket.socket(socket.AF_UNIX) as keyboard:
        at = boot.wait_for_console("Press any key")
        keyboard.connect(str(computer.keyboard))
        # The serial port stalls unless somebody reads the screen, until the machine resets.
        screen = threading.Thread(target=keyboard.makefile("rb").read, daemon=True)
        screen.start()
        for keys, then in [(ENTER, "Enroll MOK"), (DOWN + ENTER, "View key 0"),
                           (DOWN + ENTER, "Enroll the key(s)?"), (DOWN + ENTER, "Password"),
                           (PASSWORD + ENTER, "Reboot")]:
            keyboard.sendall(keys.encode())
            at = boot.wait_for_console(then, at)
        keyboard.sendall(ENTER.encode())
        screen.join(BOOT_TIMEOUT)
        assert not screen.is_alive()


def test_it_boots_with_secure_boot_and_smm(disk, tmp_path):
    computer = Computer(disk, tmp_path, secure_boot=True)
    with Boot(computer, cpus=1) as boot:
        assert not started(boot)
        refusal = boot.run("cloister install")
        assert refusal.status == 1 and "Secure Boot is on" in refusal.stderr
        *steps, last = re.findall(r"^    (.*)", refusal.stderr, re.M)
        boot.check(f"printf '{PASSWORD}\\n{PASSWORD}\\n' | {{ {'; '.join(steps)}; }}")
        assert "is not enrolled" in boot.run("cloister install").stderr
        assert last == "reboot"
        boot.reboot()
    enrol_at_the_console(computer)
    with Boot(computer, cpus=1) as boot:
        assert not started(boot)
        before = boot.check(STATE)
        assert boot.json("install")["signed"]
        boot.check(f"cp {EXAMPLES}/hello.dts /etc/cloister")
        boot.reboot()
    with Boot(computer) as boot:
        assert started(boot)
        report = boot.json("info --report")
        assert report["boot"]["secure_boot"] and "[integrity]" in report["system"]["lockdown"]
        boot.check("cloister cell wait hello --for Hello --timeout 280")
        boot.check("dpkg -r cloister")
        assert len(boot.check("cat /sys/devices/system/cpu/offline").strip()) == 0
        assert boot.check(STATE) == before
