/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Typed calls over a ring. A protocol is one list, in which a call has a number that never changes,
 * a name, and the members of its request and of its reply:
 *
 *	#define ADDER(CALL, p) \
 *		CALL(p, 1, add, (uint64_t a, b;), (uint64_t sum;))
 *	CLOISTER_DECLARE_CALLS(adder, ADDER)
 *
 * From that the compiler makes struct adder_add_request and struct adder_add_reply, and:
 *
 *	adder_add(ring, tag, &request)			 sends a request
 *	adder_serve(ring, &server, context)		 answers one, with server.add()
 *	adder_next_request(ring, &request)		 or takes one, to be answered later
 *	adder_add_answer(ring, tag, status, &reply)	 by this
 *	adder_next_reply(ring, &reply)			 takes a reply
 *
 * Each returns 1, 0 if it cannot go on yet, or CLOISTER_RING_BROKEN. None waits or rings the bell.
 * What they take is a private copy of the right size, whose values are still the peer's word.
 * A status is 0 or a negative errno of Linux's. Lay members out without padding.
 */
#pragma once

#include <cloister/ring.h>

#define CLOISTER_CALL_UNKNOWN (-38) /* ENOSYS */

struct cloister_call_header {
	uint32_t call;
	int32_t status; /* of a reply */
	uint64_t tag;	/* the caller's own, which comes back with the reply */
};

static inline int cloister_call_send(struct cloister_ring *ring, struct cloister_call_header header,
				     const void *body, uint64_t size)
{
	void *place;
	int result = cloister_record_reserve(ring, sizeof(header) + size, &place);

	if (result <= 0)
		return result;
	__builtin_memcpy(place, &header, sizeof(header));
	__builtin_memcpy((uint8_t *)place + sizeof(header), body, size);
	cloister_record_send(ring, sizeof(header) + size);
	return 1;
}

/*
 * Copies the next record, which stays in the ring, and returns its size. Members that the peer did
 * not send are 0 and ones that this end does not know are left out, so a call can grow at its end.
 */
static inline int64_t cloister_call_peek(struct cloister_ring *ring, void *copy, uint64_t room)
{
	const void *place;
	int64_t size = cloister_record_peek(ring, &place);

	if (size <= 0)
		return size;
	__builtin_memset(copy, 0, room);
	__builtin_memcpy(copy, place, (uint64_t)size < room ? (uint64_t)size : room);
	__atomic_thread_fence(__ATOMIC_ACQUIRE); /* the copy is made now, and only once */
	return cloister_ring_is_joined(ring) ? size : CLOISTER_RING_BROKEN;
}

static inline int cloister_call_take(struct cloister_ring *ring, void *copy, uint64_t room)
{
	int64_t size = cloister_call_peek(ring, copy, room);

	if (size <= 0)
		return (int)size;
	return cloister_record_finish(ring, (uint64_t)size) ? 1 : CLOISTER_RING_BROKEN;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations
#define CLOISTER_MEMBERS(...) __VA_ARGS__

#define CLOISTER_CALL_TYPES(p, number, name, in, out) \
	enum {                                        \
		p##_##name##_number = number          \
	};                                            \
	struct p##_##name##_request {                 \
		CLOISTER_MEMBERS in                   \
	};                                            \
	struct p##_##name##_reply {                   \
		CLOISTER_MEMBERS out                  \
	};

#define CLOISTER_CALL_REQUEST(p, number, name, in, out) struct p##_##name##_request name;
#define CLOISTER_CALL_REPLY(p, number, name, in, out)	struct p##_##name##_reply name;
#define CLOISTER_CALL_HANDLER(p, number, name, in, out)                 \
	int (*name)(void *context, const struct p##_##name##_request *, \
		    struct p##_##name##_reply *);

#define CLOISTER_CALL_STUBS(p, number, name, in, out)                                             \
	static inline int p##_##name(struct cloister_ring *ring, uint64_t tag,                    \
				     const struct p##_##name##_request *request)                  \
	{                                                                                         \
		return cloister_call_send(ring, (struct cloister_call_header){ number, 0, tag },  \
					  request, sizeof(*request));                             \
	}                                                                                         \
	static inline int p##_##name##_answer(struct cloister_ring *ring, uint64_t tag,           \
					      int status, const struct p##_##name##_reply *reply) \
	{                                                                                         \
		return cloister_call_send(ring,                                                   \
					  (struct cloister_call_header){ number, status, tag },   \
					  reply, sizeof(*reply));                                 \
	}

#define CLOISTER_CALL_CASE(p, number, name, in, out)                                             \
	case number:                                                                             \
		if (server->name)                                                                \
			reply.header.status = server->name(context, &request.name, &reply.name); \
		reply_size = sizeof(reply.name);                                                 \
		break;

/* A request leaves the ring as its reply goes in, so a server that resumes answers each once. */
#define CLOISTER_DECLARE_CALLS(p, LIST)                                                          \
	LIST(CLOISTER_CALL_TYPES, p)                                                             \
	LIST(CLOISTER_CALL_STUBS, p)                                                             \
	struct p##_request {                                                                     \
		struct cloister_call_header header;                                              \
		union {                                                                          \
			LIST(CLOISTER_CALL_REQUEST, p)                                           \
		};                                                                               \
	};                                                                                       \
	struct p##_reply {                                                                       \
		struct cloister_call_header header;                                              \
		union {                                                                          \
			LIST(CLOISTER_CALL_REPLY, p)                                             \
		};                                                                               \
	};                                                                                       \
	struct p##_server {                                                                      \
		LIST(CLOISTER_CALL_HANDLER, p)                                                   \
	};                                                                                       \
	static inline int p##_next_request(struct cloister_ring *ring,                           \
					   struct p##_request *request)                          \
	{                                                                                        \
		return cloister_call_take(ring, request, sizeof(*request));                      \
	}                                                                                        \
	static inline int p##_next_reply(struct cloister_ring *ring, struct p##_reply *reply)    \
	{                                                                                        \
		return cloister_call_take(ring, reply, sizeof(*reply));                          \
	}                                                                                        \
	static inline int p##_serve(struct cloister_ring *ring, const struct p##_server *server, \
				    void *context)                                               \
	{                                                                                        \
		struct p##_request request;                                                      \
		struct p##_reply reply;                                                          \
		uint64_t reply_size = 0;                                                         \
		void *place;                                                                     \
		int64_t size = cloister_call_peek(ring, &request, sizeof(request));              \
		int64_t room =                                                                   \
			size <= 0 ? size : cloister_record_reserve(ring, sizeof(reply), &place); \
                                                                                                 \
		if (room <= 0)                                                                   \
			return (int)room;                                                        \
		__builtin_memset(&reply, 0, sizeof(reply));                                      \
		reply.header = request.header;                                                   \
		reply.header.status = CLOISTER_CALL_UNKNOWN;                                     \
		switch (request.header.call) {                                                   \
			LIST(CLOISTER_CALL_CASE, p)                                              \
		default:                                                                         \
			break;                                                                   \
		}                                                                                \
		__builtin_memcpy(place, &reply, sizeof(reply.header) + reply_size);              \
		if (!cloister_record_answer(ring, sizeof(reply.header) + reply_size,             \
					    (uint64_t)size))                                     \
			return CLOISTER_RING_BROKEN;                                             \
		return 1;                                                                        \
	}
// NOLINTEND(bugprone-macro-parentheses)
