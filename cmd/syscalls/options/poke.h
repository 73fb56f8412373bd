/*
 * poke_enter= and poke_exit=. A register that is no pointer of the call holds whatever the program
 * last put there, so a poke through it would overwrite memory at random.
 */
#pragma once

#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/options/sets.h"
#include "core/base/strbuf.h"

#define POKE_MAX 1024

struct poke {
	unsigned int arg; /* the register that points to the memory */
	bool at_exit;
	struct strbuf data;
};

/* @argN=HEX */
bool poke_parse(struct poke *poke, const char *text);

/* A call that is in both sets and never has a pointer in that register, or NULL. */
const struct sys_call *poke_find_misfit(const struct poke *poke, const struct call_set *calls,
					const struct call_set *traced);
/* Has this very call one? That can depend on its other arguments, as with fcntl. */
bool poke_fits(const struct poke *poke, const struct sys_regs *regs);
