# SPDX-License-Identifier: GPL-2.0-only
"""The ACPI tables of Bochs's i440FX board. Section numbers are those of ACPI 6.5."""

import struct

PM_BASE = 0xb000  # where OVMF puts the PIIX4's registers
SCI = 9
LOCAL_APIC, IO_APIC = 0xfee00000, 0xfec00000
LEVEL_TRIGGERED_HIGH = 0xd
CMOS_CENTURY = 0x32
LEGACY_DEVICES = 1
WBINVD_AND_C1 = 5
PC_AT_COMPATIBLE = ENABLED = 1
MADT_CPU, MADT_IO_APIC, MADT_OVERRIDE = range(3)
FACS_SIZE = 64
SLEEP_STATE_5 = b"\x08_S5_\x12\x04\x02\x00\x00"  # Name (_S5, Package () { 0, 0 })


def table(signature: bytes, revision: int, body: bytes) -> bytes:
    """5.2.6. The firmware sets the checksum, and the FADT's pointers."""
    header = struct.Struct("<4sIBx6s8sI4sI")
    return header.pack(signature, header.size + len(body), revision, b"CLOIST", b"BOCHS   ", 1,
                       b"CLST", 1) + body


def fadt() -> bytes:
    """5.2.9, up to the flags; then the rest of revision 3, all zeroes."""
    events, control, timer = PM_BASE, PM_BASE + 4, PM_BASE + 8
    return table(b"FACP", 3, struct.pack("<10xH8xI4xI8xI8x4B16xBHxI128x", SCI, events, control,
                                         timer, 4, 2, 0, 4, CMOS_CENTURY, LEGACY_DEVICES,
                                         WBINVD_AND_C1))


def madt(cpus: int) -> bytes:
    """5.2.12"""
    def entry(kind: int, layout: str, *fields: int) -> bytes:
        return struct.pack(f"<BB{layout}", kind, struct.calcsize(f"<BB{layout}"), *fields)

    return table(b"APIC", 1, b"".join([
        struct.pack("<II", LOCAL_APIC, PC_AT_COMPATIBLE),
        *(entry(MADT_CPU, "BBI", cpu, cpu, ENABLED) for cpu in range(cpus)),
        entry(MADT_IO_APIC, "BxII", cpus, IO_APIC, 0),
        entry(MADT_OVERRIDE, "xBIH", 0, 2, 0),  # the PIT
        entry(MADT_OVERRIDE, "xBIH", SCI, SCI, LEVEL_TRIGGERED_HIGH)]))


def tables(cpus: int) -> bytes:
    facs = struct.pack("<4sI", b"FACS", FACS_SIZE).ljust(FACS_SIZE, b"\0")
    return fadt() + facs + table(b"DSDT", 2, SLEEP_STATE_5) + madt(cpus)
