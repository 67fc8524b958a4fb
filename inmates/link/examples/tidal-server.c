// SPDX-License-Identifier: BSD-2-Clause
/*
 * A simulated server for the balancer, with a load of its own that rises and falls. Requests arrive
 * at random, and node 0 books each on the first of the cell's CPUs to be free. Latencies come from
 * those bookings, so they follow the CPUs that the cell really has, and not an emulator's stalls.
 * Once a second it tells cloisterd their 99th percentile.
 */
#include <cloister/core/program.h>
#include <cloister/link-end.h>
#include <cloister/link-requests.h>

#define PERCENT	   100
#define EBB	   10 /* the lowest load and the highest, in hundredths of a CPU */
#define FLOOD	   160
#define TIDE_NS	   (120 * NS_PER_SECOND)
#define SERVICE_NS NS_PER_MS
#define LOOK_NS	   (100 * NS_PER_MS) /* between a node's looks at where it runs */
#define BUCKET_NS  (NS_PER_MS / 20)
#define BUCKETS	   8192
#define FRACTION   16 /* bits */

static volatile bool *const has_cpu = (bool *)CORE_SHARED_ADDRESS; /* by node */
static uint64_t booked_until[CLOISTER_MAX_NODES];
static uint32_t latencies[BUCKETS];

static uint64_t load_at(uint64_t time)
{
	uint64_t phase = time % TIDE_NS, rise = phase < TIDE_NS / 2 ? phase : TIDE_NS - phase;

	return EBB + (FLOOD - EBB) * rise / (TIDE_NS / 2);
}

/* Close to exponential: a run of coin tosses and a fraction, whose mean together is 3/2. */
static uint64_t random_gap(uint64_t mean)
{
	const uint64_t multiplier = 6364136223846793005;
	static uint64_t state;
	uint64_t tosses, fraction;

	state = state * multiplier + 1;
	tosses = __builtin_clzll(state | 1);
	fraction = (uint16_t)(state >> FRACTION);
	return (mean * ((tosses << FRACTION) + fraction) >> FRACTION) * 2 / 3;
}

static void book(uint64_t arrival)
{
	uint64_t *first = NULL, bucket;

	for (uint32_t node = 0; node < core_info->node_count; node++)
		if (has_cpu[node] && (!first || booked_until[node] < *first))
			first = &booked_until[node];
	first = first ?: booked_until;
	*first = (*first > arrival ? *first : arrival) + SERVICE_NS;
	bucket = (*first - arrival) / BUCKET_NS;
	latencies[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
}

/* Of the requests since the last call. */
static uint64_t take_tail_latency(void)
{
	uint64_t total = 0, above = 0, bucket;

	for (bucket = 0; bucket < BUCKETS; bucket++)
		total += latencies[bucket];
	while (bucket > 1 && (above += latencies[bucket - 1]) <= total / PERCENT)
		bucket--;
	memset(latencies, 0, sizeof(latencies));
	return bucket * BUCKET_NS;
}

static void report(struct link_end *daemon, uint64_t now)
{
	struct cloister_requests_latency_request tail = { take_tail_latency() };
	static struct cloister_requests_reply reply;
	unsigned int cpus = 0;

	while (link_received(daemon, cloister_requests_next_reply(&daemon->ring, &reply)) > 0)
		;
	link_sent(daemon, cloister_requests_latency(&daemon->ring, 0, &tail));
	for (uint32_t node = 0; node < core_info->node_count; node++)
		cpus += has_cpu[node];
	printf("%lu s: load %lu%%, %u CPUs, tail latency %lu us\n", (uint64_t)(now / NS_PER_SECOND),
	       load_at(now), cpus, (uint64_t)(tail.nanoseconds * 1000 / NS_PER_MS));
}

int main(int count, char **arguments)
{
	uint64_t next_report = NS_PER_SECOND, arrival = 0;
	static struct link_end daemon;

	(void)count, (void)arguments;
	if (!core_view->node &&
	    !link_open(&daemon, (struct link_query){ .name = CLOISTER_REQUESTS_LINK }, 0))
		panic("tidal-server: the cell has no link to cloisterd; give it a balance node");
	for (;; sleep_until(clock_now() + LOOK_NS)) {
		uint64_t now = clock_now();

		has_cpu[core_view->node] = core_view->host == core_view->node;
		if (core_view->node)
			continue;
		for (; arrival < now;
		     arrival += random_gap(SERVICE_NS * PERCENT / load_at(arrival)))
			book(arrival);
		if (now >= next_report) {
			report(&daemon, now);
			next_report = now + NS_PER_SECOND;
		}
	}
}
