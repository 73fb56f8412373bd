/*
 * Long loops for programs that must load before Linux 5.17, where any mention of bpf_loop() is
 * refused. The verifier follows a plain loop round by round, but checks a global function only
 * once, so the body is one, and two short loops within each other make a long one.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#define DEFINE_ROUNDS(name, rounds, step)                                               \
	__noinline __u64 name(__u64 state, __u64 argument)                              \
	{                                                                               \
		_Pragma("nounroll") for (int i = 0; i < (rounds) && state; i++) state = \
			step(state, argument);                                          \
		return state;                                                           \
	}

/*
 * Define `__u64 name(__u64 state, __u64 argument)`, which repeats `state = step(state, argument)`
 * until that is 0, at most `root * root` times. `step` is a global function that uses both
 * of its arguments: clang does not pass one that is unused, and the verifier demands it.
 */
#define DEFINE_LOOP(name, root, step)           \
	DEFINE_ROUNDS(name##_inner, root, step) \
	DEFINE_ROUNDS(name, root, name##_inner)
