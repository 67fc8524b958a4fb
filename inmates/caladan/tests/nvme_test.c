// SPDX-License-Identifier: GPL-2.0-only
/* The NVMe back end against a model of a controller, which runs when the test says so. */
#include "../devices/nvme.h"
#undef fail
#include "support.h"

#define DEPTH	    8
#define BLOCK_SHIFT 9
#define DISK_SIZE   (4 << 20)
#define MEDIA_ERROR (0x280 << 1)

static _Alignas(NVME_PAGE) union {
	struct cloister_storage storage;
	uint8_t bytes[CLOISTER_STORAGE_WINDOW_SIZE];
} window;
static _Alignas(NVME_PAGE) uint8_t medium[DISK_SIZE], memory[DISK_SIZE];
static struct {
	uint32_t submissions, completions;
} doorbells[CLOISTER_STORAGE_PAIRS];
static struct {
	unsigned int next, phase;
} queues[CLOISTER_STORAGE_PAIRS];
static struct nvme_device nvme;
static int ended, last_error;

static int set_up(__attribute__((unused)) void **state)
{
	struct cloister_storage_namespace *namespace = &window.storage.namespaces[0];

	memset(&window, 0, sizeof(window));
	memset(doorbells, 0, sizeof(doorbells));
	window.storage = (struct cloister_storage){ .dma_address = (uintptr_t)&window,
						    .queue_depth = DEPTH,
						    .max_transfer = 1 << 19 };
	*namespace = (struct cloister_storage_namespace){ 3, BLOCK_SHIFT, DISK_SIZE >> BLOCK_SHIFT,
							  .scratch = 5 * NVME_PAGE };
	for (unsigned int i = 0; i < CLOISTER_STORAGE_PAIRS; i++) {
		namespace->pairs[i] =
			(struct cloister_storage_queues){ (2 * i + 1) * NVME_PAGE,
							  (2 * i + 2) * NVME_PAGE, 8 * i, 8 * i + 4,
							  .phase = 1 };
		queues[i].next = 0;
		queues[i].phase = 1;
	}
	nvme = (struct nvme_device){ 0 };
	caladan_nvme_init(&nvme, &window.storage, 0, doorbells);
	ended = 0;
	return 0;
}

static void transfer(const struct cloister_nvme_command *command)
{
	uint8_t *place = medium + (command->first_block << BLOCK_SHIFT);
	size_t left = (command->last_block + 1) << BLOCK_SHIFT;
	bool has_list = command->prp1 % NVME_PAGE + left > 2 * NVME_PAGE;
	const uint64_t *next = has_list ? (const uint64_t *)command->prp2 : &command->prp2;

	for (uint64_t address = command->prp1;; address = *next++) {
		size_t size = min(left, NVME_PAGE - address % NVME_PAGE);

		assert_true(address == command->prp1 || address % NVME_PAGE == 0);
		if (command->opcode == CLOISTER_NVME_WRITE)
			memcpy(place, (void *)address, size);
		else
			memcpy((void *)address, place, size);
		place += size;
		left -= size;
		if (!left)
			return;
	}
}

/* Returns how many commands it ran. */
static int run_controller(enum cloister_storage_pair pair, uint16_t status)
{
	const struct cloister_storage_queues *layout = &window.storage.namespaces[0].pairs[pair];
	struct cloister_nvme_command *commands = (void *)window.bytes + layout->submissions;
	struct cloister_nvme_completion *completions = (void *)window.bytes + layout->completions;
	int count = 0;

	for (unsigned int *next = &queues[pair].next; *next != doorbells[pair].submissions;
	     count++) {
		assert_int_equal(commands[*next].namespace_id, 3);
		assert_int_not_equal((*next + 1) % DEPTH, doorbells[pair].completions);
		if (commands[*next].opcode != CLOISTER_NVME_FLUSH)
			transfer(&commands[*next]);
		completions[*next] =
			(struct cloister_nvme_completion){ .id = commands[*next].id,
							   .status = status | queues[pair].phase };
		*next = (*next + 1) % DEPTH;
		queues[pair].phase ^= !*next;
	}
	return count;
}

static void on_end(__attribute__((unused)) struct caladan_request *request, int error)
{
	ended++;
	last_error = error;
}

static void submit(struct caladan_request *request, enum caladan_operation operation, void *buffer,
		   size_t size)
{
	*request = (struct caladan_request){ .operation = operation,
					     .buffer = buffer,
					     .offset = size ? CALADAN_BLOCK : 0,
					     .size = size,
					     .done = on_end };
	caladan_nvme_submit(&nvme.device, request);
}

static void poll_all(void)
{
	while (caladan_nvme_poll(&nvme.device))
		;
}

static void finish(int requests)
{
	while (run_controller(CLOISTER_STORAGE_POLLED, 0))
		poll_all();
	assert_int_equal(ended, requests);
	ended = 0;
}

TEST(transfers_of_any_size_and_alignment_arrive)
{
	const size_t blocks[] = { 1, 2, 3, 64, 65, 1000 };
	struct caladan_request request;

	for (size_t i = 0; i < 2 * sizeof(blocks) / sizeof(*blocks); i++) {
		size_t size = blocks[i / 2] * CALADAN_BLOCK;
		uint8_t *buffer = memory + i % 2 * 100;

		for (size_t at = 0; at < size; at++)
			buffer[at] = at % 251 + i;
		submit(&request, CALADAN_WRITE, buffer, size);
		finish(1);
		assert_int_equal(memcmp(medium + CALADAN_BLOCK, buffer, size), 0);
		memset(buffer, 0, size);
		submit(&request, CALADAN_READ, buffer, size);
		finish(1);
		assert_int_equal(memcmp(medium + CALADAN_BLOCK, buffer, size), 0);
		assert_int_equal(last_error, 0);
	}
}

TEST(requests_wait_for_room_in_the_queue)
{
	struct caladan_request requests[5 * DEPTH];

	for (int i = 0; i < 5 * DEPTH; i++)
		submit(&requests[i], CALADAN_FLUSH, NULL, 0);
	finish(5 * DEPTH);
}

TEST(an_error_in_one_part_fails_the_request)
{
	struct caladan_request request;

	submit(&request, CALADAN_WRITE, memory, DISK_SIZE / 2);
	run_controller(CLOISTER_STORAGE_POLLED, MEDIA_ERROR);
	poll_all();
	finish(1);
	assert_int_equal(last_error, -EIO);
}

TEST(only_a_program_that_wants_to_sleep_gets_interrupts)
{
	struct caladan_request request;

	submit(&request, CALADAN_FLUSH, NULL, 0);
	assert_false(caladan_nvme_will_interrupt(&nvme));
	finish(1);

	submit(&request, CALADAN_FLUSH, NULL, 0);
	assert_true(caladan_nvme_will_interrupt(&nvme));
	assert_int_equal(run_controller(CLOISTER_STORAGE_WAKING, 0), 1);
	assert_false(caladan_nvme_will_interrupt(&nvme));
	assert_true(caladan_nvme_poll(&nvme.device));

	submit(&request, CALADAN_FLUSH, NULL, 0);
	assert_int_equal(run_controller(CLOISTER_STORAGE_WAKING, 0), 1);
	assert_true(caladan_nvme_poll(&nvme.device));
	submit(&request, CALADAN_FLUSH, NULL, 0);
	finish(3);
}

TEST(a_silent_controller_fails_all_requests)
{
	struct caladan_request requests[3];

	nvme.timeout = 0;
	submit(&requests[0], CALADAN_FLUSH, NULL, 0);
	submit(&requests[1], CALADAN_WRITE, memory, DISK_SIZE / 2);
	while (!caladan_nvme_poll(&nvme.device))
		;
	assert_int_equal(ended, 2);
	submit(&requests[2], CALADAN_FLUSH, NULL, 0);
	assert_false(caladan_nvme_will_interrupt(&nvme));
	assert_true(caladan_nvme_poll(&nvme.device));
	assert_int_equal(ended, 3);
	assert_int_equal(last_error, -ETIMEDOUT);
}

#define WITH_QUEUES(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_QUEUES(transfers_of_any_size_and_alignment_arrive),
		WITH_QUEUES(requests_wait_for_room_in_the_queue),
		WITH_QUEUES(an_error_in_one_part_fails_the_request),
		WITH_QUEUES(only_a_program_that_wants_to_sleep_gets_interrupts),
		WITH_QUEUES(a_silent_controller_fails_all_requests),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
