// SPDX-License-Identifier: GPL-2.0-only
/* PCI functions changing hands, once on each vendor's IOMMU. The tests run in order. */
#include <sys/wait.h>
#include <unistd.h>
#include "pci/pci.h"
#include "tests/fake_machine.h"

#define SLOT	     1
#define GUEST_BAR    CLOISTER_PCI_WINDOW_START
#define VECTOR	     0x41
#define MSIX_ENABLED 0x8000
#define ROOTS_PAGE   (FAKE_FIRST_PAGE + (FAKE_PAGES - 1) * PAGE_SIZE)

static struct cell *cell, *other;

static void root_writes(uint32_t id, unsigned int reg, unsigned int size, uint32_t value)
{
	struct access access = { machine_config_space(&machine, id) + reg, size, true, value };

	assert_true(root_bus_claims(access.address));
	root_bus_access(&root_cell, &access);
}

static bool root_can_write(uint32_t id, unsigned int reg, uint32_t value)
{
	uint32_t old = *fake_config(id, reg);
	bool changed;

	root_writes(id, reg, DWORD, value);
	changed = *fake_config(id, reg) != old;
	*fake_config(id, reg) = old;
	return changed;
}

static uint32_t cell_config(unsigned int reg, bool write, uint32_t value)
{
	struct access access = { PCI_DATA_PORTS.start, DWORD, write, write ? value : UINT32_MAX };

	cell->arch.pci_address = PCI_ADDRESS_ENABLED | SLOT << 11 | reg;
	cell_bus_port(cell, &access);
	return access.value;
}

static struct message message_to(uint32_t apic_id)
{
	return (struct message){ MESSAGE_BASE | apic_id << 12, VECTOR };
}

static struct message table_entry(uint32_t id, unsigned int index)
{
	hpa_t entry = fake_bar(id) + FAKE_TABLE_OFFSET + 16ULL * index;

	return (struct message){ device_read(entry, DWORD), device_read(entry + 8, DWORD) };
}

static void program(struct cell *owner, uint64_t bar, unsigned int index, struct message message)
{
	uint64_t entry = bar + FAKE_TABLE_OFFSET + 16ULL * index;

	assert_true(owner == &root_cell ? root_bus_claims(entry) : cell_bus_claims(owner, entry));
	(owner == &root_cell ? root_bus_access : cell_bus_access)(
		owner, &(struct access){ entry, 8, true, message.address });
	(owner == &root_cell ? root_bus_access : cell_bus_access)(
		owner, &(struct access){ entry + 8, 4, true, message.data });
}

static void assert_arrives(uint32_t id, struct message message, uint32_t apic_id)
{
	struct route route = fake_interrupt(id, message);

	assert_true(route.valid);
	assert_int_equal(route.apic_id, apic_id);
	assert_int_equal(route.vector, VECTOR);
}

static void assert_dma(uint32_t id, uint64_t address, enum rights rights, hpa_t target)
{
	hpa_t to = 0;

	assert_int_equal(fake_dma(id, address, &to), rights);
	if (rights)
		assert_int_equal(to, target);
}

static hpa_t real_address(const struct cell *owner, gpa_t address, enum rights rights)
{
	hpa_t to = 0;

	assert_int_equal(paging_translate(&owner->nested, address, &to), rights);
	return to;
}

static result_t add_vf(uint32_t kept_frames, uint32_t shared_frames)
{
	struct cloister_function wanted = {
		FAKE_VF, SLOT, { GUEST_BAR }, kept_frames, shared_frames
	};

	return CALL(CELL_ADD_FUNCTION, cell->id, fake_buffer(&wanted, sizeof(wanted)));
}

TEST(roots_devices_follow_ownership)
{
	assert_dma(FAKE_DISK, FAKE_FIRST_PAGE + PAGE_SIZE, RIGHTS_DATA,
		   FAKE_FIRST_PAGE + PAGE_SIZE);
	cell = fake_cell(2);
	other = fake_cell(1);
	assert_int_equal(real_address(cell, 0, RIGHTS_ALL), FAKE_FIRST_PAGE + PAGE_SIZE);

	assert_dma(FAKE_DISK, FAKE_FIRST_PAGE + PAGE_SIZE, 0, 0);
	assert_dma(FAKE_DISK, machine.reserved.start, 0, 0);
	assert_dma(FAKE_DISK, FAKE_IOMMU, 0, 0);
	assert_dma(0x0777, ROOTS_PAGE, RIGHTS_DATA, ROOTS_PAGE);   /* one that appears later */
	assert_dma(FAKE_FIRMWARES, 5 * GIB, RIGHTS_DATA, 5 * GIB); /* its reserved region */
	assert_int_not_equal(real_address(&root_cell, FAKE_IOMMU, RIGHT_READ), FAKE_IOMMU);
}

TEST(roots_interrupts_are_remapped_and_reach_only_root)
{
	root_writes(FAKE_DISK, FAKE_MSIX + 2, 2, MSIX_ENABLED);
	program(&root_cell, fake_bar(FAKE_DISK), 0, message_to(6));
	program(&root_cell, fake_bar(FAKE_DISK), 1, message_to(cell->first_cpu->apic_id));
	assert_arrives(FAKE_DISK, table_entry(FAKE_DISK, 0), 6);
	assert_false(fake_interrupt(FAKE_DISK, table_entry(FAKE_DISK, 1)).valid);

	SUCCEEDS(CPU_DONATE, 6);
	assert_false(fake_interrupt(FAKE_DISK, table_entry(FAKE_DISK, 0)).valid);
	SUCCEEDS(CPU_RECLAIM, 6);
	assert_arrives(FAKE_DISK, table_entry(FAKE_DISK, 0), 6);
}

TEST(msi_behind_a_conventional_bridge_arrives_under_the_bridges_id)
{
	root_writes(FAKE_CONVENTIONAL, FAKE_MSI + 4, DWORD, message_to(0).address);
	root_writes(FAKE_CONVENTIONAL, FAKE_MSI + 12, 2, VECTOR);
	assert_arrives(FAKE_OTHER_BRIDGE,
		       (struct message){ *fake_config(FAKE_CONVENTIONAL, FAKE_MSI + 4),
					 *fake_config(FAKE_CONVENTIONAL, FAKE_MSI + 12) },
		       0);
}

TEST(unfit_functions_stay_with_root)
{
	root_writes(FAKE_PF, FAKE_SRIOV + SRIOV_CONTROL, 2, SRIOV_VF_ENABLE | SRIOV_VF_MEMORY);
	REFUSES(FUNCTION_OWNER, FUNCTION_DONATE, FAKE_BRIDGE);
	REFUSES(FUNCTION_OWNER, FUNCTION_DONATE, 0x0300);
	REFUSES(FUNCTION_RESERVED, FUNCTION_DONATE, FAKE_FIRMWARES);
	REFUSES(FUNCTION_ALIASED, FUNCTION_DONATE, FAKE_CONVENTIONAL);
	REFUSES(FUNCTION_HAS_VFS, FUNCTION_DONATE, FAKE_PF);
	REFUSES(NO_REMAPPING, FUNCTION_DONATE, 0x10000);
	assert_int_equal(add_vf(0, 0).error, CLOISTER_ERROR_FUNCTION_OWNER);
}

TEST(a_cells_function_reaches_that_cell_alone)
{
	assert_dma(FAKE_VF, ROOTS_PAGE, RIGHTS_DATA, ROOTS_PAGE);
	SUCCEEDS(FUNCTION_DONATE, FAKE_VF);
	assert_dma(FAKE_VF, ROOTS_PAGE, 0, 0);
	assert_int_equal(add_vf(0, 0).error, CLOISTER_OK);

	assert_dma(FAKE_VF, PAGE_SIZE, RIGHTS_DATA, real_address(cell, PAGE_SIZE, RIGHTS_ALL));
	assert_dma(FAKE_VF, 2 * PAGE_SIZE, 0, 0);
	assert_dma(FAKE_VF, ROOTS_PAGE, 0, 0);
	assert_dma(FAKE_VF, real_address(other, 0, RIGHTS_ALL), 0, 0);
	assert_dma(FAKE_VF, machine.reserved.start, 0, 0);

	assert_int_equal(real_address(cell, GUEST_BAR, RIGHTS_DATA), fake_bar(FAKE_VF));
	real_address(cell, GUEST_BAR + FAKE_TABLE_OFFSET, 0);
	assert_int_not_equal(real_address(&root_cell, fake_bar(FAKE_VF), RIGHT_READ),
			     fake_bar(FAKE_VF));
	assert_dma(FAKE_DISK, fake_bar(FAKE_VF), 0, 0);
}

TEST(a_cell_sees_its_own_header_and_cannot_change_the_real_one)
{
	assert_int_equal(cell_config(PCI_VENDOR, false, 0), 0x5678abcd);
	cell_config(PCI_BAR0, true, UINT32_MAX);
	assert_int_equal(cell_config(PCI_BAR0, false, 0), (uint32_t)-FAKE_BAR_SIZE);
	cell_config(PCI_BAR0, true, 0);
	assert_int_equal(cell_config(PCI_BAR0, false, 0), GUEST_BAR);
	cell_config(PCI_COMMAND, true, COMMAND_MASTER);
	assert_int_equal(*fake_config(FAKE_VF, PCI_COMMAND) & COMMAND_BITS,
			 COMMAND_MEMORY | COMMAND_MASTER | COMMAND_NO_INTX);
	cell_config(FAKE_EXPRESS + 8, true, UINT32_MAX);
	assert_int_equal(*fake_config(FAKE_VF, FAKE_EXPRESS + 8), 0);
}

TEST(registers_beside_the_msix_table_are_forwarded)
{
	struct access access = { GUEST_BAR + FAKE_TABLE_OFFSET + 0x800, 2, true, 0xbeef };

	cell_bus_access(cell, &access);
	assert_int_equal(device_read(fake_bar(FAKE_VF) + FAKE_TABLE_OFFSET + 0x800, 2), 0xbeef);
}

TEST(a_cells_interrupts_reach_its_own_cpus_alone)
{
	uint32_t own = cell->first_cpu->apic_id;

	program(cell, GUEST_BAR, 0, message_to(own));
	program(cell, GUEST_BAR, 1, message_to(0));
	program(cell, GUEST_BAR, 2, message_to(other->first_cpu->apic_id));
	program(cell, GUEST_BAR, 3,
		(struct message){ message_to(own).address, 0x500 | VECTOR }); /* INIT */
	assert_arrives(FAKE_VF, table_entry(FAKE_VF, 0), own);
	for (unsigned int index = 1; index <= 3; index++)
		assert_false(fake_interrupt(FAKE_VF, table_entry(FAKE_VF, index)).valid);

	/* By plain DMA it can send any message: in the compatibility format, or another's. */
	for (unsigned int i = 0; i < 20000; i++) {
		struct message forged = { MESSAGE_BASE | random_below(i % 2 ? BIT(20) : BIT(15)),
					  random_below(i % 3 ? 8 : BIT(16)) };
		struct route route = fake_interrupt(FAKE_VF, forged);

		assert_true(!route.valid || route.apic_id == own);
	}
	assert_false(fake_interrupt(FAKE_PF, message_to(own)).valid);
	assert_false(fake_interrupt(FAKE_PF, table_entry(FAKE_VF, 0)).valid);
}

TEST(root_cannot_take_a_function_from_under_a_cell)
{
	uint32_t over_the_vf = *fake_config(FAKE_BRIDGE, PCI_MEMORY_WINDOW);

	assert_false(root_can_write(FAKE_VF, PCI_COMMAND, 0));
	assert_false(root_can_write(FAKE_PF, FAKE_SRIOV + SRIOV_CONTROL, 0));
	assert_false(root_can_write(FAKE_PF, FAKE_SRIOV + SRIOV_BAR0, FAKE_BARS));
	assert_false(root_can_write(FAKE_PF, FAKE_EXPRESS + 8, BIT(15)));
	assert_false(root_can_write(FAKE_BRIDGE, PCI_COMMAND, 0));
	assert_false(root_can_write(FAKE_BRIDGE, PCI_BUSES, 0x030300));
	assert_false(root_can_write(FAKE_BRIDGE, PCI_MEMORY_WINDOW, 0xd000d000));
	assert_false(root_can_write(FAKE_BRIDGE, PCI_INTERRUPT, BRIDGE_BUS_RESET));
	assert_false(root_can_write(FAKE_BRIDGE, FAKE_EXPRESS + 0x18, BIT(10))); /* slot power */
	assert_true(root_can_write(FAKE_BRIDGE, FAKE_EXPRESS + 0x18, BIT(6)));	 /* its indicator */
	assert_false(root_can_write(FAKE_DISK, PCI_BAR0, fake_bar(FAKE_VF) + 0x1000));
	assert_false(root_can_write(FAKE_OTHER_BRIDGE, PCI_MEMORY_WINDOW, over_the_vf));
	assert_false(root_can_write(FAKE_OTHER_BRIDGE, PCI_BUSES, 0x020100));

	/* Nor in two steps. */
	root_writes(FAKE_DISK, PCI_COMMAND, 2, 0);
	root_writes(FAKE_DISK, PCI_BAR0, DWORD, fake_bar(FAKE_VF));
	assert_false(root_can_write(FAKE_DISK, PCI_COMMAND, COMMAND_MEMORY));
	root_writes(FAKE_DISK, PCI_BAR0, DWORD, fake_bar(FAKE_DISK));
	assert_true(root_can_write(FAKE_DISK, PCI_COMMAND, COMMAND_MEMORY));
	assert_true(root_can_write(FAKE_OTHER_BRIDGE, PCI_MEMORY_WINDOW, 0xd000d000));
	assert_true(root_can_write(FAKE_PF, PCI_COMMAND, COMMAND_MEMORY));
}

TEST(faults_count_against_the_owner_and_are_logged_at_a_bounded_rate)
{
	struct cloister_cell_info info;
	uint64_t start = log_extent().end;
	char text[4096] = "";

	for (unsigned int i = 0; i < 300; i++) {
		fake_dma_fault(FAKE_VF, 0x7654000);
		SUCCEEDS(CELL_INFO, cell->id, FAKE_BUFFER);
		info = *(struct cloister_cell_info *)FAKE_BUFFER;
	}
	assert_int_equal(info.dma_faults, 300);
	assert_int_equal(root_cell.dma_faults, 0);
	assert_in_range(log_read(start, text, sizeof(text) - 1), 1, 1000);
	assert_non_null(strstr(text, "cell 1: blocked DMA write to 0x7654000 by 0000:01:10.0\n"));
}

TEST(a_cell_can_confine_its_function)
{
	hpa_t second = real_address(cell, PAGE_SIZE, RIGHTS_ALL);

	assert_int_equal(function_set_window(cell, SLOT, PAGE_SIZE, PAGE_SIZE, false).error,
			 CLOISTER_OK);
	assert_dma(FAKE_VF, PAGE_SIZE, 0, 0);
	assert_int_equal(function_set_window(cell, SLOT, PAGE_SIZE, PAGE_SIZE, true).error,
			 CLOISTER_OK);
	assert_dma(FAKE_VF, PAGE_SIZE, RIGHTS_DATA, second);
	assert_int_equal(function_set_window(cell, SLOT, GUEST_BAR, PAGE_SIZE, true).error,
			 CLOISTER_ERROR_ADDRESS);
	assert_int_equal(function_set_window(other, SLOT, 0, PAGE_SIZE, false).error,
			 CLOISTER_ERROR_ARGUMENT);
}

TEST(root_can_keep_an_admin_queue)
{
	struct cloister_grant queue = { ROOTS_PAGE, 8 * GIB, FRAME_SIZE, 0, SLOT };

	SUCCEEDS(CELL_REMOVE_FUNCTION, cell->id, SLOT);
	assert_int_equal(add_vf(2, 1).error, CLOISTER_ERROR_ARGUMENT); /* the MSI-X table */
	assert_int_equal(add_vf(1, 1).error, CLOISTER_OK);
	real_address(cell, GUEST_BAR, 0);
	real_address(cell, GUEST_BAR + FRAME_SIZE, RIGHTS_DATA);
	real_address(&root_cell, fake_bar(FAKE_VF) + FRAME_SIZE, RIGHTS_ALL);

	SUCCEEDS(CELL_GRANT, cell->id, fake_buffer(&queue, sizeof(queue)));
	assert_dma(FAKE_VF, queue.to, RIGHT_READ, ROOTS_PAGE);
	real_address(cell, queue.to, 0);
	SUCCEEDS(CELL_REVOKE, cell->id, queue.to);
	assert_dma(FAKE_VF, queue.to, 0, 0);
}

TEST(a_function_goes_back_and_forth_without_using_anything_up)
{
	uint64_t roots = frames_left(&root_cell.frames), cells = frames_left(&cell->frames);
	struct message old;

	for (unsigned int i = 0; i < 50; i++) {
		program(cell, GUEST_BAR, 0, message_to(cell->first_cpu->apic_id));
		old = table_entry(FAKE_VF, 0);
		SUCCEEDS(CELL_REMOVE_FUNCTION, cell->id, SLOT);
		assert_dma(FAKE_VF, 0, 0, 0);
		assert_false(fake_interrupt(FAKE_VF, old).valid);
		assert_false(*fake_config(FAKE_VF, PCI_COMMAND) & COMMAND_MASTER);
		SUCCEEDS(FUNCTION_RECLAIM, FAKE_VF);
		assert_dma(FAKE_VF, ROOTS_PAGE, RIGHTS_DATA, ROOTS_PAGE);
		assert_int_equal(real_address(&root_cell, fake_bar(FAKE_VF), RIGHTS_ALL),
				 fake_bar(FAKE_VF));
		root_writes(FAKE_VF, FAKE_MSIX + 2, 2, MSIX_ENABLED);
		SUCCEEDS(FUNCTION_DONATE, FAKE_VF);
		assert_int_equal(add_vf(0, 0).error, CLOISTER_OK);
	}
	assert_int_equal(frames_left(&root_cell.frames), roots);
	assert_int_equal(frames_left(&cell->frames), cells);
}

TEST(a_device_cannot_reach_root_as_a_function_that_it_lacks)
{
	assert_dma(FAKE_DISK + 1, ROOTS_PAGE, RIGHTS_DATA, ROOTS_PAGE);
	SUCCEEDS(FUNCTION_DONATE, FAKE_DISK);
	assert_dma(FAKE_DISK + 1, ROOTS_PAGE, 0, 0);
	assert_dma(FAKE_DISK + 7, ROOTS_PAGE, 0, 0);
	SUCCEEDS(FUNCTION_RECLAIM, FAKE_DISK);
	assert_dma(FAKE_DISK + 1, ROOTS_PAGE, RIGHTS_DATA, ROOTS_PAGE);
	assert_dma(FAKE_VF + 2, ROOTS_PAGE, RIGHTS_DATA, ROOTS_PAGE); /* the next VF is root's */
}

TEST(vfs_cannot_multiply_while_they_decode)
{
	SUCCEEDS(CELL_REMOVE_FUNCTION, cell->id, SLOT);
	SUCCEEDS(FUNCTION_RECLAIM, FAKE_VF);
	SUCCEEDS(FUNCTION_DONATE, FAKE_DISK);
	root_writes(FAKE_PF, FAKE_SRIOV + SRIOV_CONTROL, 2, SRIOV_VF_MEMORY);
	assert_false(root_can_write(FAKE_PF, FAKE_SRIOV + SRIOV_NUM_VFS, 8));
	root_writes(FAKE_PF, FAKE_SRIOV + SRIOV_CONTROL, 2, 0);
	assert_true(root_can_write(FAKE_PF, FAKE_SRIOV + SRIOV_NUM_VFS, 8));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(roots_devices_follow_ownership),
		cmocka_unit_test(roots_interrupts_are_remapped_and_reach_only_root),
		cmocka_unit_test(msi_behind_a_conventional_bridge_arrives_under_the_bridges_id),
		cmocka_unit_test(unfit_functions_stay_with_root),
		cmocka_unit_test(a_cells_function_reaches_that_cell_alone),
		cmocka_unit_test(a_cell_sees_its_own_header_and_cannot_change_the_real_one),
		cmocka_unit_test(registers_beside_the_msix_table_are_forwarded),
		cmocka_unit_test(a_cells_interrupts_reach_its_own_cpus_alone),
		cmocka_unit_test(root_cannot_take_a_function_from_under_a_cell),
		cmocka_unit_test(faults_count_against_the_owner_and_are_logged_at_a_bounded_rate),
		cmocka_unit_test(a_cell_can_confine_its_function),
		cmocka_unit_test(root_can_keep_an_admin_queue),
		cmocka_unit_test(a_function_goes_back_and_forth_without_using_anything_up),
		cmocka_unit_test(a_device_cannot_reach_root_as_a_function_that_it_lacks),
		cmocka_unit_test(vfs_cannot_multiply_while_they_decode),
	};
	/* The hypervisor boots once in a process. */
	pid_t child = fork();
	int status = 0, failed;

	if (child)
		waitpid(child, &status, 0);
	fake_boot(child ? IOMMU_VTD : IOMMU_AMDVI);
	failed = cmocka_run_group_tests_name(iommu->name, tests, NULL, NULL);
	return failed || status;
}
