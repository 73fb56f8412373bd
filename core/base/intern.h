/* A set of byte strings, each stored once and numbered from 0, at some 12 bytes' cost beside it. */
#pragma once

#include "core/base/strbuf.h"
#include "core/base/vec.h"

/* Zero is empty. */
struct intern {
	struct strbuf bytes;
	VEC(uint32_t) ends; /* of each string, in `bytes` */
	uint32_t *slots;    /* a hash table of 1 + the numbers */
	size_t slot_count;
};

void intern_deinit(struct intern *set);
uint32_t intern_add(struct intern *set, const void *data, size_t size);
bool intern_has(const struct intern *set, const void *data, size_t size);
/* For C strings that may be NULL, whose number is then 0. */
uint32_t intern_add_text(struct intern *set, const char *text);
const char *intern_text(const struct intern *set, uint32_t number);
/* Aligned to eight bytes, and valid until the next addition. `size` may be NULL. */
const void *intern_at(const struct intern *set, uint32_t number, size_t *size);
