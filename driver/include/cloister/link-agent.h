/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What root can ask of a Linux cell's agent, over its link of CLOISTER_PROTOCOL_AGENT. A tag names
 * a job, which is at most one command. Calls are answered when they can be, so in any order, and a
 * job has at most one `input` and one `output` under way.
 *
 * `hello`	shows that an agent is there.
 * `words`	adds to the job's command line, in which each word has its terminator.
 * `start`	runs it. The status is execvp()'s.
 * `input`	is answered once its bytes are in the pipe. With none, it closes the pipe.
 * `output`	gives bytes of a stream, or else stream 0 and how the command ended.
 * `signal`	goes to the command's process group.
 * `end`	forgets the job, and hangs up on a command that still runs.
 */
#pragma once

#include <cloister/link.h>
#include <cloister/typed-calls.h>

#define CLOISTER_AGENT_LINK	 "agent"
#define CLOISTER_AGENT_JOBS	 64
#define CLOISTER_AGENT_PIECE	 16000
#define CLOISTER_AGENT_MAX_WORDS 0x200000 /* bytes */

struct cloister_agent_piece {
	uint32_t size;
	uint8_t bytes[CLOISTER_AGENT_PIECE];
};

// clang-format off
#define CLOISTER_AGENT_CALLS(CALL, p) \
	CALL(p, 1, hello, (), ()) \
	CALL(p, 2, words, (struct cloister_agent_piece piece;), ()) \
	CALL(p, 3, start, (), ()) \
	CALL(p, 4, input, (struct cloister_agent_piece piece;), ()) \
	CALL(p, 5, output, (), (uint32_t stream, wait_status; struct cloister_agent_piece piece;)) \
	CALL(p, 6, signal, (uint32_t number;), ()) \
	CALL(p, 7, end, (), ())
// clang-format on

CLOISTER_DECLARE_CALLS(cloister_agent, CLOISTER_AGENT_CALLS)
