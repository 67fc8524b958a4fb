// SPDX-License-Identifier: GPL-2.0-only
/*
 * A parent asks for anything, lies about its size and lets go of what it likes, while children end
 * and the driver fails. fake_driver.c checks what that leads to, and this file checks the replies.
 */
#include "../../../tests/small_images.h"
#include "../../worker.h"
#include "protocols.h"
#include "resize.h"

#define MOST_REPEATS   300 /* in one input; enough for two pages of uploads */
#define PIECES_PER_MIB (MIB / CLOISTER_UPLOAD_SIZE + 1)
#define SETTLING_MS    (60 * MS_PER_SECOND)
#define SETTLING_TURNS 4

/* Offsets in nursery.c's plan. */
#define PLAN_COUNTS \
	(ERROR_SIZE + sizeof(struct cloister_entry) + sizeof(struct cloister_boot_tables))
#define PLAN_FIRST_BYTES \
	(PLAN_COUNTS + 2 * sizeof(uint32_t) + offsetof(struct cloister_segment, bytes))

enum step {
	STEP_CALL,
	STEP_REPEAT,
	STEP_TEMPER,
	STEP_BLOCK_SIZE,
	STEP_FAULT,
	STEP_WAIT,
	STEP_CHILD_ENDS,
	STEP_CHILD_DESTROYED,
	STEP_GRANDCHILD,
	STEP_PARENT_RESTARTS,
	STEP_WORKER_RESTARTS,
	STEP_TAKEOVER,
	STEP_SCRIBBLE,
	STEPS
};

static struct parent parent;
static struct cloister_requests_request request;
static struct {
	bool has_no_children, has_scribbled, awaits_reply;
	size_t request_size, repeats, all_repeats;
	unsigned int settling_turns;
	/* As they were before the request. */
	size_t children;
	struct resources own;
	bool is_undisturbed; /* nothing is owed, and all will do as they are asked */
} run;

static struct resources parents_own(void)
{
	return (struct resources){ driver_cpus_of(driver.parent), driver.parent->memory };
}

static void send_request(void)
{
	request.header.tag++;
	run.children = driver_child_count();
	run.own = parents_own();
	run.awaits_reply =
		cloister_call_send(&cell, request.header, &request.upload, run.request_size) > 0;
	assert_true(run.awaits_reply || run.has_scribbled);
}

static void check_why(int status, const char why[CLOISTER_WHY_SIZE])
{
	assert_non_null(memchr(why, '\0', CLOISTER_WHY_SIZE));
	assert_int_equal(!status, !*why);
}

static void check_run(const struct cloister_requests_reply *reply)
{
	const struct fake_cell *child = driver_child(request.run.child.name);

	check_why(reply->header.status, reply->run.why);
	assert_int_equal(driver_child_count(), run.children + !reply->header.status);
	assert_int_equal(reader_uploads(), 0);
	if (!reply->header.status) {
		assert_true(child && child->is_kept && child->memory >= request.run.child.memory &&
			    driver_cpus_of(child) >= request.run.child.cpu_count);
	} else if (run.is_undisturbed) {
		assert_int_equal(parents_own().cpus, run.own.cpus);
		assert_true(parents_own().memory >= run.own.memory);
	}
}

static void check_destroy(const struct cloister_requests_reply *reply)
{
	check_why(reply->header.status, reply->destroy.why);
	if (reply->header.status && !strstr(reply->destroy.why, "the child is gone")) {
		assert_int_equal(driver_child_count(), run.children);
		return;
	}
	assert_null(driver_child(request.destroy.name));
	assert_in_range(run.children - driver_child_count(), 0, 1); /* it may have been an orphan */
}

static void check_reply(void)
{
	struct cloister_requests_reply reply = { 0 };
	uint32_t call = request.header.call;

	assert_int_equal(cloister_requests_next_reply(&cell, &reply), 1);
	assert_true(reply.header.call == call && reply.header.tag == request.header.tag);
	assert_true(reply.header.status <= 0);
	if (run.has_no_children)
		assert_int_equal(reply.header.status, call == cloister_requests_latency_number
							      ? 0
							      : CLOISTER_CALL_UNKNOWN);
	else if (call == cloister_requests_run_number)
		check_run(&reply);
	else if (call == cloister_requests_destroy_number)
		check_destroy(&reply);
	else
		assert_int_equal(driver_child_count(), run.children);
	if (call == cloister_requests_list_number && !reply.header.status && run.is_undisturbed)
		assert_non_null(driver_child(reply.list.child.name));
	if (call == cloister_requests_console_number)
		assert_in_range(reply.console.size, 0, sizeof(reply.console.text));
}

static void take_replies(void)
{
	struct cloister_requests_reply reply;
	int result;

	if (run.awaits_reply && !run.has_scribbled)
		check_reply();
	run.awaits_reply = false;
	while ((result = cloister_requests_next_reply(&cell, &reply)) > 0)
		assert_true(run.has_scribbled);
	if (result < 0)
		cloister_ring_open(&cell);
}

static int scribble_on_plan(void *plan_head, size_t size, int status)
{
	reader_takeover = NULL;
	for (size_t words = take_number(1) % 8; words; words--) {
		size_t at = take_number(sizeof(uint16_t)) % (size / sizeof(uint32_t));

		((uint32_t *)plan_head)[at] = take_number(sizeof(uint32_t));
	}
	return take_number(1) % 2 ? status : 0;
}

static void change_child(enum step step)
{
	static const uint32_t ends[] = { CLOISTER_STATE_STOPPED, CLOISTER_STATE_FAILED };
	struct fake_cell *child = &driver.cells[driver.count - 1 - take_number(1) % driver.count];

	if (child->kin != KIN_CHILD)
		return;
	driver.has_news = true;
	if (step == STEP_CHILD_ENDS)
		child->state = TAKE_FROM(ends);
	else if (step == STEP_CHILD_DESTROYED)
		driver_destroy(child);
	else
		driver_add_grandchild(child);
}

/* Returns false if the worker is to end. */
static bool take_step(void)
{
	enum step step = take_number(1) % STEPS;

	switch (step) {
	case STEP_CALL:
		memset(&request.upload, 0, sizeof(request.upload));
		request.header.call = take_number(1);
		run.request_size = take_body(&request.upload, sizeof(request.upload));
		send_request();
		break;
	case STEP_REPEAT:
		run.repeats = take_number(1);
		if (request.header.call != cloister_requests_upload_number)
			run.repeats %= PARENT_CPUS;
		run.repeats = MIN(run.repeats, MOST_REPEATS - run.all_repeats);
		run.all_repeats += run.repeats;
		break;
	case STEP_TEMPER:
		driver.temper = take_number(1);
		break;
	case STEP_BLOCK_SIZE:
		driver.block_size = 1ULL << take_number(1) % 64;
		break;
	case STEP_FAULT:
		driver.until_fault = take_number(1);
		break;
	case STEP_WAIT:
		driver.now_ns += take_number(1) * NS_PER_SECOND / 4;
		break;
	case STEP_PARENT_RESTARTS:
		driver.parent->starts++;
		driver.has_news = true;
		break;
	case STEP_WORKER_RESTARTS:
		return false;
	case STEP_TAKEOVER:
		reader_takeover = scribble_on_plan;
		break;
	case STEP_SCRIBBLE:
		run.has_scribbled = true;
		scribble();
		break;
	default:
		change_child(step);
	}
	return true;
}

/* Once its children are gone and all are willing, the parent has just what it began with. */
static bool settle(int timeout)
{
	if (run.settling_turns++ && timeout < 0) {
		assert_int_equal(parents_own().cpus, PARENT_CPUS);
		assert_int_equal(parents_own().memory, PARENT_MEMORY);
		assert_int_equal(reader_uploads(), 0);
		return false;
	}
	assert_in_range(run.settling_turns, 1, SETTLING_TURNS);
	/* So that no request which a scribble has held back is carried out now. */
	cloister_ring_open(&cell);
	driver.temper = driver.until_fault = 0;
	driver.parent->starts++;
	driver.has_news = true;
	driver.now_ns += SETTLING_MS * NS_PER_MS;
	return true;
}

static int take_turn(struct pollfd *files, nfds_t count, int timeout)
{
	bool goes_on = true;

	(void)count;
	take_replies();
	driver_check_family(reader_uploads());
	run.is_undisturbed = timeout < 0 && !driver.temper && !driver.until_fault;
	if (run.repeats) {
		run.repeats--;
		send_request();
	} else {
		goes_on = fuzz_input.left ? take_step() : settle(timeout);
	}
	files[0].revents = goes_on ? POLLIN : POLLHUP;
	return 1;
}

static void run_worker(struct ledger *ledger)
{
	struct error error;

	memset(&parent, 0, sizeof(parent));
	driver.until_fault = 0;
	assert_true(parent_open(&parent, driver.parent->name.text, ledger, &error));
	requests_serve(&port, run.has_no_children ? NULL : &parent);
	nursery_end(&parent.nursery);
	control_close(&parent.control);
	control_close(&parent.news);
}

void requests_fuzz(void)
{
	uint8_t shape = take_number(1);
	struct ledger ledger = { 0 };

	memset(&run, 0, sizeof(run));
	memset(&request, 0, sizeof(request));
	run.has_no_children = shape == UINT8_MAX;
	reader_takeover = NULL;
	connect_ends();
	driver_begin(shape);
	driver.sleep = take_turn;
	while (!run.settling_turns)
		run_worker(&ledger);
	driver_end();
}

static void seed_call(uint32_t call, const void *body, size_t size)
{
	SEED(STEP_CALL, call);
	seed_body(body, size, 0, 0);
}

static void seed_upload(enum cloister_child_part part, const void *bytes, size_t size,
			uint32_t filled_size)
{
	static struct cloister_requests_upload_request upload;

	upload.part = part;
	upload.size = filled_size;
	memcpy(upload.bytes, bytes, size);
	seed_call(cloister_requests_upload_number, &upload,
		  offsetof(struct cloister_requests_upload_request, bytes) + size);
}

static void seed_image(void)
{
	const struct small_elf elf = elf_at(MIB);

	seed_call(cloister_requests_begin_number, "", 0);
	seed_upload(CLOISTER_CHILD_IMAGE, &elf, sizeof(elf), sizeof(elf));
}

static void seed_run(struct cloister_child child)
{
	child.memory = child.memory ?: 4 * MIB;
	child.cpu_count = child.cpu_count ?: 1;
	seed_call(cloister_requests_run_number, &child, sizeof(child));
}

static void seed_lives(uint8_t shape)
{
	SEED(PART_REQUESTS, shape);
	seed_image();
	seed_run((struct cloister_child){ "db", .children = 1 });
	SEED(STEP_GRANDCHILD, 0);
	seed_image();
	seed_upload(CLOISTER_CHILD_INITRD, "initrd", 6, 6);
	seed_run((struct cloister_child){ "b", 128 * MIB, .kind = CLOISTER_CHILD_LINUX });
	SEED(STEP_CHILD_ENDS, 0, 1, STEP_WORKER_RESTARTS);
	seed_call(cloister_requests_list_number, "\1", 1);
	seed_call(cloister_requests_console_number, "db", 2);
	seed_call(cloister_requests_destroy_number, "db", 2);
	seed_end();
}

static void seed_strangers(void)
{
	static const char *const names[] = { "o", "o.db", "sixteen-letters-" };

	SEED(PART_REQUESTS, 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		seed_call(cloister_requests_console_number, names[i], strlen(names[i]));
		seed_call(cloister_requests_destroy_number, names[i], strlen(names[i]));
	}
	seed_image();
	seed_run((struct cloister_child){ .name = "o" });
	SEED(STEP_SCRIBBLE, 1, 0, CLOISTER_MESSAGE_SIZE, 0);
	seed_end();
}

/* One child, after these steps. */
static void seed_birth(uint8_t shape, const uint8_t steps[2], enum cloister_child_kind kind)
{
	SEED(PART_REQUESTS, shape);
	seed_image();
	seed_bytes(steps, 2);
	seed_run((struct cloister_child){ "db", .kind = kind });
}

/* The reader writes one word of its plan. */
static void seed_takeover(size_t offset, uint32_t word)
{
	seed_birth(SHAPE_YOUNGEST | SHAPE_CORE, (uint8_t[]){ STEP_TAKEOVER, STEP_TAKEOVER },
		   CLOISTER_CHILD_BARE);
	SEED(1);
	seed_put(sizeof(uint16_t), offset / sizeof(word));
	seed_put(sizeof(word), word);
	SEED(0);
	seed_end();
}

static void seed_large_upload(uint8_t temper)
{
	SEED(PART_REQUESTS, SHAPE_CORE, STEP_TEMPER, temper);
	seed_image();
	seed_upload(CLOISTER_CHILD_INITRD, "", 0, CLOISTER_UPLOAD_SIZE);
	SEED(STEP_REPEAT, 2 * PIECES_PER_MIB);
	seed_run((struct cloister_child){ "db", .memory = 8 * MIB });
	seed_end();
}

void requests_seeds(void)
{
	seed_lives(0);
	seed_lives(SHAPE_HYBRID);
	seed_lives(SHAPE_HYBRID | SHAPE_CORE | SHAPE_MANY_CHILDREN);
	seed_strangers();
	seed_birth(SHAPE_SEALED, (uint8_t[]){ STEP_TEMPER, TEMPER_KEEPS_CPUS },
		   CLOISTER_CHILD_BARE);
	seed_end();
	seed_birth(SHAPE_SHARED, (uint8_t[]){ STEP_BLOCK_SIZE, 31 }, CLOISTER_CHILD_BARE);
	seed_end();
	seed_birth(SHAPE_LONG_NAME, (uint8_t[]){ STEP_WAIT, 1 }, CLOISTER_CHILD_BARE);
	SEED(STEP_FAULT, 1, STEP_REPEAT, 1, STEP_FAULT, 12, STEP_CHILD_ENDS, 0, 0);
	seed_end();
	seed_takeover(PLAN_COUNTS + sizeof(uint32_t), 1); /* a kernel */
	seed_takeover(PLAN_FIRST_BYTES + offsetof(struct cloister_array, address), UINT32_MAX);
	seed_takeover(PLAN_FIRST_BYTES + offsetof(struct cloister_array, count), 64 * MIB);
	seed_large_upload(0);
	seed_large_upload(TEMPER_KEEPS_MEMORY);

	seed_birth(0, (uint8_t[]){ STEP_WAIT, 1 }, CLOISTER_CHILD_DATAPLANE);
	seed_image();
	SEED(STEP_WAIT, UINT8_MAX);
	seed_end();

	SEED(PART_REQUESTS, UINT8_MAX);
	seed_call(cloister_requests_latency_number, "\1", 1);
	seed_image();
	seed_end();
}
