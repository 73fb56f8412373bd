/* Following the paths from an instruction, depth first and for a bounded number of steps. */
#pragma once

#include "symbols/arm64/code.h"
#include "symbols/arm64/effects.h"

#define PATHS_MAX 32

struct path {
	uint64_t addr;
	struct effects effects; /* of the instructions before it */
};

struct paths {
	struct path at;
	uint32_t insn;

	/* The rest is private. Each jump's target is taken up once. */
	struct code *code;
	struct path waiting[PATHS_MAX];
	uint64_t targets[PATHS_MAX];
	size_t waiting_count, target_count, steps;
	bool goes_on;
};

void paths_begin(struct paths *paths, struct code *code, uint64_t addr);
/* Move to the next call, return, indirect jump or trap. False if there is none. */
bool paths_next(struct paths *paths);
/* Do not go on past this one. */
void paths_give_up(struct paths *paths);
