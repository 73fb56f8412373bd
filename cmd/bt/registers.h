/* What the processors share in showing saved registers. */
#pragma once

#include "core/out/json.h"

static inline void put_hex(struct strbuf *buf, const char *label, uint64_t value,
			   unsigned int digits)
{
	strbuf_puts(buf, label);
	strbuf_put_hex(buf, value, digits);
}
