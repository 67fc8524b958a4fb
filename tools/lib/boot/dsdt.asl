/* SPDX-License-Identifier: GPL-2.0-only */
/* A cell's ACPI namespace. The build preprocesses this with the macros of cloister/platform.h. */
DefinitionBlock ("", "DSDT", 2, "CLOIST", "CELL", 1)
{
	Name (_S5, Package () { CLOISTER_SLEEP_TYPE_OFF, 0 })

	Scope (\_SB)
	{
		Device (COM1)
		{
			Name (_HID, EisaId ("PNP0501"))
			Name (_UID, 0)
			Name (_CRS, ResourceTemplate ()
			{
				IO (Decode16, CLOISTER_UART_PORT, CLOISTER_UART_PORT, 1, 8)
				Interrupt (ResourceConsumer, Edge, ActiveHigh, Exclusive)
					{ CLOISTER_UART_PIN }
			})
		}

		Device (LINK)
		{
			Name (_HID, CLOISTER_LINKS_DEVICE)
			Name (_CRS, ResourceTemplate ()
			{
				/* CLOISTER_LINK_PINS of them; ASL has no arithmetic here. */
				Interrupt (ResourceConsumer, Edge, ActiveHigh, Exclusive)
					{ CLOISTER_FIRST_LINK_PIN, 17, 18, 19, 20, 21, 22, 23 }
			})
		}
	}
}
