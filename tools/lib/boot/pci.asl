/* SPDX-License-Identifier: GPL-2.0-only */
/* The PCI bus of a cell that has functions. It has no _PRT, since no legacy interrupt reaches it. */

/* acpi.c finds this address, and puts the real windows in its places. */
#define WINDOW_MARK 0x1122334400000000

DefinitionBlock ("", "SSDT", 2, "CLOIST", "CELL", 1)
{
	Device (\_SB.PCI0)
	{
		Name (_HID, EisaId ("PNP0A03"))
		Name (_UID, 0)
		Name (_CRS, ResourceTemplate ()
		{
			WordBusNumber (ResourceProducer, MinFixed, MaxFixed, PosDecode, 0, 0, 0, 0, 1)
			QWordMemory (ResourceProducer, PosDecode, MinFixed, MaxFixed, NonCacheable,
				ReadWrite, 0, WINDOW_MARK, WINDOW_MARK, 0, 1)
			QWordMemory (ResourceProducer, PosDecode, MinFixed, MaxFixed, NonCacheable,
				ReadWrite, 0, WINDOW_MARK, WINDOW_MARK, 0, 1)
		})
	}
}
