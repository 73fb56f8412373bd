/* Showing and reading saved registers. The processor's folder defines the functions. */
#pragma once

#include "cmd/bt/unwind/backtrace.h"
#include "core/out/json.h"

static inline void put_hex(struct strbuf *buf, const char *label, uint64_t value,
			   unsigned int digits)
{
	strbuf_puts(buf, label);
	strbuf_put_hex(buf, value, digits);
}

/* Whole lines, as crash lays them out. */
void registers_put_text(struct strbuf *buf, const struct kregs *regs, enum saved_regs saved);
void registers_put_json(struct json *json, const char *key, const struct kregs *regs,
			enum saved_regs saved);

struct futex_call {
	uint64_t addr;
	uint32_t op, value;
	bool has_timeout, is_compat;
};

/* The arguments of a task that sleeps in the futex code. False unless it came through futex(). */
bool registers_futex_call(const struct kregs *regs, struct futex_call *call);
