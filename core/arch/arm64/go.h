/* The registers that mean something in Go's code, and in the rules for it. */
#pragma once

enum {
	GO_SAVED_PC = 0,   /* where a step to a goroutine finds its pc */
	GO_CALLERS_LR = 3, /* at a call of morestack */
	GO_G = 28,
};
