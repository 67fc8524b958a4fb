// SPDX-License-Identifier: BSD-2-Clause
/* getsockopt() and setsockopt(). Most options are numbers, which one table describes. */
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "sockets/internet.h"
#include "threads/thread.h"

#define DEFAULT_BUFFER	212992 /* as Linux's net.core.rmem_default */
#define SMALLEST_BUFFER 2304
#define LARGEST_BUFFER	(8 * MIB)
#define MAX_KEEP_TIME	32767
#define MAX_KEEP_COUNT	127
#define CONGESTION_NAME "reno"
#define NAME_SIZE	16

enum form {
	FLAG,
	NUMBER,
	BUFFER_SIZE, /* which is doubled, as socket(7) has it */
};

struct number_option {
	int level, name;
	enum form form;
	int initial, least, most;
};

#define FLAG_OPTION(level, name)   level, name, FLAG, 0, 0, 0
#define BUFFER_OPTION(name)	   SOL_SOCKET, name, BUFFER_SIZE, DEFAULT_BUFFER, 0, 0
#define ANY_NUMBER(level, name, n) level, name, NUMBER, n, INT_MIN, INT_MAX

static const struct {
	size_t offset;
	struct number_option option;
} effective[] = {
	{ offsetof(struct options, reuse_address), { FLAG_OPTION(SOL_SOCKET, SO_REUSEADDR) } },
	{ offsetof(struct options, reuse_port), { FLAG_OPTION(SOL_SOCKET, SO_REUSEPORT) } },
	{ offsetof(struct options, broadcast), { FLAG_OPTION(SOL_SOCKET, SO_BROADCAST) } },
	{ offsetof(struct options, receive_buffer), { BUFFER_OPTION(SO_RCVBUF) } },
	{ offsetof(struct options, free_bind), { FLAG_OPTION(SOL_IP, IP_FREEBIND) } },
	{ offsetof(struct options, ipv4_packet_info), { FLAG_OPTION(SOL_IP, IP_PKTINFO) } },
	{ offsetof(struct options, ipv6_only), { FLAG_OPTION(SOL_IPV6, IPV6_V6ONLY) } },
	{ offsetof(struct options, ipv6_packet_info), { FLAG_OPTION(SOL_IPV6, IPV6_RECVPKTINFO) } },
	{ offsetof(struct options, cork), { FLAG_OPTION(SOL_TCP, TCP_CORK) } },
};

/* Hints and tuning, which a program can do without. The defaults are Linux's. */
static const struct number_option idle[] = {
	{ BUFFER_OPTION(SO_SNDBUF) },
	{ FLAG_OPTION(SOL_SOCKET, SO_KEEPALIVE) },
	{ FLAG_OPTION(SOL_SOCKET, SO_OOBINLINE) },
	{ FLAG_OPTION(SOL_SOCKET, SO_DONTROUTE) },
	{ ANY_NUMBER(SOL_SOCKET, SO_PRIORITY, 0) },
	{ ANY_NUMBER(SOL_SOCKET, SO_MARK, 0) },
	{ ANY_NUMBER(SOL_SOCKET, SO_BUSY_POLL, 0) },
	{ ANY_NUMBER(SOL_IP, IP_TOS, 0) },
	{ SOL_IP, IP_TTL, NUMBER, IPDEFTTL, -1, UINT8_MAX },
	{ SOL_IP, IP_MTU_DISCOVER, NUMBER, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT },
	{ FLAG_OPTION(SOL_IP, IP_RECVERR) },
	{ FLAG_OPTION(SOL_IP, IP_BIND_ADDRESS_NO_PORT) },
	{ SOL_IPV6, IPV6_UNICAST_HOPS, NUMBER, IPDEFTTL, -1, UINT8_MAX },
	{ SOL_IPV6, IPV6_TCLASS, NUMBER, 0, -1, UINT8_MAX },
	{ SOL_IPV6, IPV6_MTU_DISCOVER, NUMBER, IPV6_PMTUDISC_WANT, 0, IPV6_PMTUDISC_OMIT },
	{ FLAG_OPTION(SOL_IPV6, IPV6_RECVERR) },
	{ FLAG_OPTION(SOL_TCP, TCP_NODELAY) },
	{ SOL_TCP, TCP_QUICKACK, FLAG, 1, 0, 0 },
	{ SOL_TCP, TCP_MAXSEG, NUMBER, TCP_MSS_DEFAULT, 0, INT16_MAX },
	{ SOL_TCP, TCP_KEEPIDLE, NUMBER, 7200, 1, MAX_KEEP_TIME },
	{ SOL_TCP, TCP_KEEPINTVL, NUMBER, 75, 1, MAX_KEEP_TIME },
	{ SOL_TCP, TCP_KEEPCNT, NUMBER, 9, 1, MAX_KEEP_COUNT },
	{ SOL_TCP, TCP_SYNCNT, NUMBER, 6, 1, MAX_KEEP_COUNT },
	{ ANY_NUMBER(SOL_TCP, TCP_LINGER2, 60) },
	{ ANY_NUMBER(SOL_TCP, TCP_DEFER_ACCEPT, 0) },
	{ SOL_TCP, TCP_USER_TIMEOUT, NUMBER, 0, 0, INT_MAX },
	{ SOL_TCP, TCP_FASTOPEN, NUMBER, 0, 0, INT_MAX },
	{ ANY_NUMBER(SOL_TCP, TCP_NOTSENT_LOWAT, 0) },
};

_Static_assert(COUNT_OF(idle) == IDLE_OPTIONS, "each has its place");

union value {
	int number;
	struct linger linger;
	struct timeval time;
	struct ucred credentials;
	struct tcp_info tcp;
	char name[NAME_SIZE];
};

void options_init(struct options *options)
{
	options->receive_buffer = DEFAULT_BUFFER;
	for (size_t index = 0; index < COUNT_OF(idle); index++)
		options->idle[index] = idle[index].initial;
}

static int *find_number(struct socket *socket, int level, int name,
			const struct number_option **option)
{
	for (size_t index = 0; index < COUNT_OF(effective); index++) {
		*option = &effective[index].option;
		if ((*option)->name == name && (*option)->level == level)
			return (int *)((char *)&socket->options + effective[index].offset);
	}
	for (*option = idle; *option < idle + COUNT_OF(idle); ++*option)
		if ((*option)->name == name && (*option)->level == level)
			return &socket->options.idle[*option - idle];
	return NULL;
}

static bool has_level(const struct socket *socket, int level)
{
	if (level == SOL_SOCKET)
		return true;
	if (level == SOL_IPV6)
		return socket->domain == AF_INET6;
	return is_internet(socket) && (level == SOL_IP || level == socket->protocol);
}

static uint64_t *patience_named(struct socket *socket, int level, int name)
{
	if (level != SOL_SOCKET || (name != SO_RCVTIMEO && name != SO_SNDTIMEO))
		return NULL;
	return name == SO_RCVTIMEO ? &socket->options.receive_patience
				   : &socket->options.send_patience;
}

static long refuse(int level, int name)
{
	return unsupported(ENOPROTOOPT, "the socket option %d of level %d", name, level);
}

static long set_number(struct socket *socket, int level, int name, const void *bytes,
		       socklen_t size)
{
	const struct number_option *option;
	int *place = find_number(socket, level, name, &option), value;

	if (!place)
		return refuse(level, name);
	if (size >= sizeof(value))
		memcpy(&value, bytes, sizeof(value));
	else if (size && level == SOL_IP)
		value = *(const uint8_t *)bytes;
	else
		return -EINVAL;
	if (option->form == NUMBER && (value < option->least || value > option->most))
		return -EINVAL;
	if (place == &socket->options.ipv6_only && inet_of(socket)->local.port)
		return -EINVAL;
	if (option->form == BUFFER_SIZE)
		value = MAX(MIN(2ULL * (unsigned int)value, LARGEST_BUFFER), SMALLEST_BUFFER);
	*place = option->form == FLAG ? value != 0 : value;
	if (place == &socket->options.cork && !value)
		network_flush();
	return 0;
}

static long set_patience(uint64_t *patience, const struct timeval *time, socklen_t size)
{
	if (size < sizeof(*time))
		return -EINVAL;
	if ((unsigned long)time->tv_usec >= NANOSECONDS / MICROSECOND)
		return -EDOM;
	*patience = time->tv_sec < 0 ? 1 : from_timeval(time);
	return 0;
}

static long set_linger(struct socket *socket, const struct linger *linger, socklen_t size)
{
	if (size < sizeof(*linger))
		return -EINVAL;
	socket->options.linger = (struct linger){ linger->l_onoff != 0, linger->l_linger };
	return 0;
}

long sys_setsockopt(int descriptor, int level, int name, const void *bytes, socklen_t size)
{
	struct socket *socket;
	long result = socket_find(descriptor, &socket);

	if (result || (int)size < 0)
		return result ?: -EINVAL;
	if (!has_level(socket, level))
		return is_internet(socket) ? -ENOPROTOOPT : -EOPNOTSUPP;
	if (patience_named(socket, level, name))
		return set_patience(patience_named(socket, level, name), bytes, size);
	if (level == SOL_SOCKET && name == SO_LINGER)
		return set_linger(socket, bytes, size);
	if (level == SOL_TCP && name == TCP_CONGESTION)
		return strncmp(bytes, CONGESTION_NAME, size) == 0 ? 0 : -ENOENT;
	return set_number(socket, level, name, bytes, size);
}

/* This and the next three return the value's size. */
static long give_number(union value *value, int number)
{
	value->number = number;
	return sizeof(value->number);
}

static long get_of_socket(struct socket *socket, int name, union value *value)
{
	switch (name) {
	case SO_DOMAIN:
		return give_number(value, socket->domain);
	case SO_TYPE:
		return give_number(value, socket->kind);
	case SO_PROTOCOL:
		return give_number(value, socket->protocol);
	case SO_ERROR:
		return give_number(value, -socket_take_error(socket));
	case SO_ACCEPTCONN:
		return give_number(value, socket->listening);
	case SO_RCVLOWAT:
	case SO_SNDLOWAT:
		return give_number(value, 1);
	case SO_LINGER:
		value->linger = socket->options.linger;
		return sizeof(value->linger);
	case SO_RCVTIMEO:
	case SO_SNDTIMEO:
		value->time = to_timeval(*patience_named(socket, SOL_SOCKET, name));
		return sizeof(value->time);
	case SO_PEERCRED: /* the cell is one user's */
		value->credentials = (struct ucred){ sys_getpid(), sys_geteuid(), sys_getegid() };
		return sizeof(value->credentials);
	default:
		return refuse(SOL_SOCKET, name);
	}
}

static long get_of_tcp(struct socket *socket, int name, union value *value)
{
	if (name == TCP_CONGESTION) {
		memcpy(value->name, CONGESTION_NAME, sizeof(CONGESTION_NAME));
		return sizeof(value->name);
	}
	if (name != TCP_INFO)
		return refuse(SOL_TCP, name);
	value->tcp.tcpi_state = stream_tcp_state(socket);
	return sizeof(value->tcp);
}

static long get(struct socket *socket, int level, int name, union value *value)
{
	const struct number_option *option;
	const int *place = find_number(socket, level, name, &option);

	if (!has_level(socket, level))
		return socket->domain == AF_INET6 ? -ENOPROTOOPT : -EOPNOTSUPP;
	if (place)
		return give_number(value, *place);
	if (level == SOL_TCP)
		return get_of_tcp(socket, name, value);
	return level == SOL_SOCKET ? get_of_socket(socket, name, value) : refuse(level, name);
}

long sys_getsockopt(int descriptor, int level, int name, void *bytes, socklen_t *size)
{
	struct socket *socket;
	union value value = { .tcp = { 0 } };
	long result = socket_find(descriptor, &socket);

	if (result || (int)*size < 0)
		return result ?: -EINVAL;
	result = get(socket, level, name, &value);
	if (result < 0)
		return result;
	*size = MIN(*size, result);
	memcpy(bytes, &value, *size);
	return 0;
}
