// SPDX-License-Identifier: BSD-2-Clause
/*
 * A server for the balancer, with a load of its own that rises and falls. Requests arrive on a
 * schedule, whether or not it keeps up, and wait in one queue for any node. Each keeps a node busy
 * for a fixed time. Once a second it tells cloisterd the 99th percentile of their latencies.
 *
 *   tidal-server [PEAK [SECONDS]]    the load at its height, in hundredths of a CPU, and a tide's
 * length
 */
#include <cloister/core/program.h>
#include <cloister/link-end.h>
#include <cloister/link-requests.h>

#define PERCENT	     100
#define EBB	     30 /* the lowest load, in hundredths of a CPU */
#define DEFAULT_PEAK 160
#define DEFAULT_TIDE 120
#define SERVICE_NS   (4 * NS_PER_MS)
#define REPORT_NS    NS_PER_SECOND
#define BUCKET_NS    (2 * NS_PER_MS)
#define BUCKETS	     4096
#define DECIMAL	     10

struct queue {
	uint64_t next_arrival; /* of the oldest request that no node has taken */
	uint32_t latencies[BUCKETS];
	bool parked[CLOISTER_MAX_NODES];
};

static struct queue *const queue = (struct queue *)CORE_SHARED_ADDRESS;
static uint64_t peak = DEFAULT_PEAK, tide_ns = DEFAULT_TIDE * NS_PER_SECOND;

static uint64_t load_at(uint64_t time)
{
	uint64_t phase = time % tide_ns, rise = phase < tide_ns / 2 ? phase : tide_ns - phase;

	return EBB + (peak - EBB) * rise / (tide_ns / 2);
}

static void serve_one(void)
{
	uint64_t arrival = __atomic_load_n(&queue->next_arrival, __ATOMIC_RELAXED), done, bucket;
	uint64_t next = arrival + SERVICE_NS * PERCENT / load_at(arrival);

	if (clock_now() < arrival) {
		sleep_until(arrival);
		return;
	}
	if (!__sync_bool_compare_and_swap(&queue->next_arrival, arrival, next))
		return;
	for (done = clock_now() + SERVICE_NS; clock_now() < done;)
		;
	bucket = (clock_now() - arrival) / BUCKET_NS;
	__atomic_add_fetch(&queue->latencies[bucket < BUCKETS ? bucket : BUCKETS - 1], 1,
			   __ATOMIC_RELAXED);
}

/* Of the requests since the last call. */
static uint64_t take_tail_latency(void)
{
	static uint32_t counts[BUCKETS];
	uint64_t total = 0, above = 0, bucket;

	for (bucket = 0; bucket < BUCKETS; bucket++)
		total += counts[bucket] =
			__atomic_exchange_n(&queue->latencies[bucket], 0, __ATOMIC_RELAXED);
	while (bucket > 1 && (above += counts[bucket - 1]) <= total / PERCENT)
		bucket--;
	return bucket * BUCKET_NS;
}

static unsigned int count_cpus(void)
{
	unsigned int count = 0;

	for (uint32_t node = 0; node < core_info->node_count; node++)
		count += !queue->parked[node];
	return count;
}

static void report(struct link_end *daemon)
{
	struct cloister_requests_latency_request tail = { take_tail_latency() };
	static struct cloister_requests_reply reply;

	while (link_received(daemon, cloister_requests_next_reply(&daemon->ring, &reply)) > 0)
		;
	link_sent(daemon, cloister_requests_latency(&daemon->ring, 0, &tail));
	printf("%lu s: load %lu%%, %u CPUs, tail latency %lu ms\n",
	       (uint64_t)(clock_now() / NS_PER_SECOND), load_at(clock_now()), count_cpus(),
	       (uint64_t)(tail.nanoseconds / NS_PER_MS));
}

int main(int count, char **arguments)
{
	static struct link_end daemon;
	uint64_t next_report = REPORT_NS;

	if (count > 1)
		peak = strtoul(arguments[1], NULL, DECIMAL);
	if (count > 2)
		tide_ns = strtoul(arguments[2], NULL, DECIMAL) * NS_PER_SECOND;
	if (peak < EBB || !tide_ns)
		panic("usage: tidal-server [PEAK of %d or more [SECONDS]]", EBB);
	if (!core_view->node &&
	    !link_open(&daemon, (struct link_query){ .name = CLOISTER_REQUESTS_LINK }, 0))
		panic("tidal-server: the cell has no link to cloisterd; give it a balance node");
	for (;;) {
		queue->parked[core_view->node] = core_view->host != core_view->node;
		serve_one();
		if (!core_view->node && clock_now() >= next_report) {
			report(&daemon);
			next_report = clock_now() + REPORT_NS;
		}
	}
}
