// SPDX-License-Identifier: BSD-2-Clause
/*
 * Drives NVMe I/O queues. Commands go to the pair without interrupts, but for as long as the
 * program would rather sleep than wait for them. FUA is never used, since some drives ignore it.
 */
#include <time.h>

#include "nvme.h"

#define PATIENCE (1 << 20)

/* x86 keeps stores in order, and loads too, even between memory and a device. */
#define barrier() __asm__ volatile("" ::: "memory")

static __attribute__((noinline)) gpa_t make_list(struct nvme_device *nvme, unsigned int id,
						 gpa_t page, size_t count)
{
	size_t first = (size_t)id * NVME_LIST_LENGTH;

	for (size_t i = 0; i < count; i++)
		nvme->lists[first + i] = page + i * NVME_PAGE;
	return nvme->lists_address + first * sizeof(gpa_t);
}

/* Describes the next part of a read or a write. */
static void describe_transfer(struct nvme_device *nvme, struct caladan_request *request,
			      struct cloister_nvme_command *command, unsigned int id)
{
	uintptr_t address = (uintptr_t)request->buffer + request->progress - nvme->memory_origin;
	uint64_t size = min(request->size - request->progress, nvme->max_transfer);
	size_t further_pages = (address % NVME_PAGE + size - 1) / NVME_PAGE;
	gpa_t second_page = address - address % NVME_PAGE + NVME_PAGE;

	command->opcode =
		request->operation == CALADAN_READ ? CLOISTER_NVME_READ : CLOISTER_NVME_WRITE;
	command->first_block = (request->offset + request->progress) >> nvme->block_shift;
	command->last_block = (size >> nvme->block_shift) - 1;
	command->prp1 = address;
	if (further_pages == 1)
		command->prp2 = second_page;
	else if (further_pages)
		command->prp2 = make_list(nvme, id, second_page, further_pages);
	request->progress += size;
}

/* Needs a free id. True if that was the request's last part. */
static inline __attribute__((always_inline)) bool issue_part(struct nvme_device *nvme,
							     struct caladan_request *request)
{
	struct nvme_pair *pair = nvme->chosen;
	unsigned int id = __builtin_ctz(nvme->free_ids), tail = pair->state->tail;
	struct cloister_nvme_command *command = &pair->submissions[tail];

	nvme->free_ids &= nvme->free_ids - 1;
	nvme->requests[id] = request;
	request->parts++;
	pair->commands++;
	*command = (struct cloister_nvme_command){ .opcode = CLOISTER_NVME_FLUSH,
						   .id = id,
						   .namespace_id = nvme->namespace_id };
	if (request->operation != CALADAN_FLUSH)
		describe_transfer(nvme, request, command, id);

	tail = tail + 1 == nvme->depth ? 0 : tail + 1;
	pair->state->tail = tail;
	barrier();
	*pair->submission_doorbell = tail;
	return request->progress == request->size;
}

static __attribute__((noinline)) void issue_waiting(struct nvme_device *nvme)
{
	while (nvme->waiting.first && nvme->free_ids)
		if (issue_part(nvme, nvme->waiting.first))
			request_list_take(&nvme->waiting);
}

void caladan_nvme_submit(struct caladan_device *device, struct caladan_request *request)
{
	struct nvme_device *nvme = nvme_of(device);

	request->progress = 0;
	request->parts = 0;
	request->error = 0;
	if (unlikely(!nvme->free_ids) || !issue_part(nvme, request)) {
		request_list_add(&nvme->waiting, request);
		issue_waiting(nvme);
	}
}

static bool has_completion(const struct nvme_pair *pair)
{
	return (pair->completions[pair->state->head].status & CLOISTER_NVME_PHASE) ==
	       pair->state->phase;
}

/* Always true, as the result of a poll. */
static __attribute__((noinline)) bool complete(struct nvme_device *nvme, struct nvme_pair *pair)
{
	struct cloister_storage_queues *state = pair->state;
	unsigned int id = pair->completions[state->head].id % NVME_COMMANDS;
	unsigned int status = pair->completions[state->head].status;
	struct caladan_request *request = nvme->requests[id];

	barrier();
	if (++state->head == nvme->depth) {
		state->head = 0;
		state->phase ^= CLOISTER_NVME_PHASE;
	}
	*pair->completion_doorbell = state->head;
	if (unlikely(!request))
		return true;

	nvme->requests[id] = NULL;
	nvme->free_ids |= 1U << id;
	pair->commands--;
	nvme->chosen =
		&nvme->pairs[nvme->slept ? CLOISTER_STORAGE_WAKING : CLOISTER_STORAGE_POLLED];
	nvme->slept = false;
	nvme->patience = PATIENCE;
	nvme->silent_since = 0;
	if (unlikely(CLOISTER_NVME_STATUS(status)))
		request->error = -EIO;
	if (unlikely(nvme->waiting.first))
		issue_waiting(nvme);
	if (!--request->parts && request->progress == request->size)
		request->done(request, request->error);
	return true;
}

static void fail_all(struct nvme_device *nvme)
{
	nvme->dead = true;
	nvme->free_ids = 0; /* so that new requests wait, and fail below */
	nvme->pairs[CLOISTER_STORAGE_POLLED].commands = 0;
	nvme->pairs[CLOISTER_STORAGE_WAKING].commands = 0;
	for (unsigned int id = 0; id < NVME_COMMANDS; id++) {
		struct caladan_request *request = nvme->requests[id];

		nvme->requests[id] = NULL;
		if (request && !--request->parts && request->progress == request->size)
			request->done(request, -ETIMEDOUT);
	}
	while (nvme->waiting.first) {
		struct caladan_request *request = request_list_take(&nvme->waiting);

		request->done(request, -ETIMEDOUT);
	}
	nvme->patience = 1;
}

/* Only root can abort a command or reset the controller, so one that falls silent is given up. */
static __attribute__((cold, noinline)) bool check_silence(struct nvme_device *nvme)
{
	struct timespec now;

	nvme->patience = PATIENCE;
	if (nvme->free_ids == nvme->all_ids)
		return false;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!nvme->silent_since)
		nvme->silent_since = now.tv_sec + 1;
	if (now.tv_sec - nvme->silent_since < (int64_t)nvme->timeout)
		return false;
	fail_all(nvme);
	return true;
}

bool caladan_nvme_poll(struct caladan_device *device)
{
	struct nvme_device *nvme = nvme_of(device);

	for (struct nvme_pair *pair = nvme->pairs; pair < nvme->pairs + CLOISTER_STORAGE_PAIRS;
	     pair++)
		if (pair->commands && has_completion(pair))
			return complete(nvme, pair);
	return unlikely(!--nvme->patience) && check_silence(nvme);
}

bool caladan_nvme_will_interrupt(struct nvme_device *nvme)
{
	const struct nvme_pair *waking = &nvme->pairs[CLOISTER_STORAGE_WAKING];

	if (nvme->dead)
		return !nvme->waiting.first;
	nvme->slept = nvme->free_ids != nvme->all_ids;
	if (nvme->pairs[CLOISTER_STORAGE_POLLED].commands ||
	    (waking->commands && has_completion(waking)))
		return false;
	nvme->patience = 1;
	return true;
}

void caladan_nvme_init(struct nvme_device *nvme, struct cloister_storage *storage,
		       unsigned int index, void *doorbells)
{
	struct cloister_storage_namespace *namespace = &storage->namespaces[index];

	nvme->device.size = namespace->blocks << namespace->block_shift;
	nvme->device.writes_through = !storage->volatile_cache;
	nvme->namespace_id = namespace->id;
	nvme->block_shift = namespace->block_shift;
	nvme->lists = (void *)storage + namespace->scratch;
	nvme->lists_address = storage->dma_address + namespace->scratch;
	nvme->patience = PATIENCE;
	nvme->timeout = NVME_TIMEOUT;
	nvme->depth = storage->queue_depth;
	nvme->max_transfer = min(storage->max_transfer, NVME_LIST_LENGTH * NVME_PAGE);
	/* A queue holds one entry less than its depth. */
	nvme->all_ids = nvme->free_ids = (1ULL << min(NVME_COMMANDS, nvme->depth - 1)) - 1;
	nvme->chosen = &nvme->pairs[CLOISTER_STORAGE_POLLED];

	for (unsigned int i = 0; i < CLOISTER_STORAGE_PAIRS; i++) {
		struct cloister_storage_queues *queues = &namespace->pairs[i];

		nvme->pairs[i] = (struct nvme_pair){
			.submissions = (void *)storage + queues->submissions,
			.completions = (void *)storage + queues->completions,
			.submission_doorbell = doorbells + queues->submission_doorbell,
			.completion_doorbell = doorbells + queues->completion_doorbell,
			.state = queues,
		};
	}
}
