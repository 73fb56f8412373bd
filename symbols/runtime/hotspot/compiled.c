#include "symbols/runtime/hotspot/compiled.h"

#include "core/base/pages.h"
#include "symbols/runtime/hotspot/numbers.h"

#include <string.h>

#define RECORDS_MAX (4 << 20)

/* Its metadata, its scopes and its PcDescs follow each other. */
struct compiled *compiled_read(struct mem *mem, const struct hotspot_structs *structs,
			       uint64_t nmethod)
{
	uint64_t start = nmethod + peek_bytes(mem, nmethod + structs->nmethod_metadata, 4);
	uint64_t scopes = peek(mem, nmethod + structs->nmethod_scopes) - start;
	uint64_t pcs = nmethod + peek_bytes(mem, nmethod + structs->nmethod_pcs, 4) - start;
	uint64_t size = nmethod + peek_bytes(mem, nmethod + structs->nmethod_pcs_end, 4) - start;
	size_t pc_size = MAX(structs->pc_offset, structs->pc_scope) + sizeof(uint32_t);
	_cleanup_(freep) uint8_t *bytes = NULL;
	struct compiled *compiled;

	if (scopes > pcs || pcs > size || size > RECORDS_MAX)
		return NULL;
	bytes = xmalloc(size + 1);
	if (mem_read(mem, start, bytes, size))
		return NULL;

	compiled = xnew(struct compiled);
	compiled->code = peek(mem, nmethod + structs->blob_code);
	vec_push(&compiled->methods, { peek(mem, nmethod + structs->nmethod_method) });
	for (size_t at = 0; at + sizeof(uint64_t) <= scopes; at += sizeof(uint64_t))
		vec_push(&compiled->methods, { *(uint64_t *)(bytes + at) });
	for (size_t at = pcs; at + pc_size <= size; at += structs->sizeof_pc) {
		struct safepoint point;

		memcpy(&point.offset, bytes + at + structs->pc_offset, sizeof(point.offset));
		memcpy(&point.scope, bytes + at + structs->pc_scope, sizeof(point.scope));
		if (point.scope)
			vec_push(&compiled->safepoints, point);
	}
	compiled->scopes_size = pcs - scopes;
	compiled->scopes = xmemdup(bytes + scopes, compiled->scopes_size + 1);
	compiled->excluded_bytes = structs->excluded_bytes;
	compiled->bytes = sizeof(*compiled) + compiled->scopes_size +
			  compiled->methods.capacity * sizeof(*compiled->methods.items) +
			  compiled->safepoints.capacity * sizeof(*compiled->safepoints.items);
	return compiled;
}

void compiled_free(struct compiled *compiled)
{
	if (!compiled)
		return;
	vec_deinit(&compiled->safepoints);
	vec_deinit(&compiled->methods);
	free(compiled->scopes);
	free(compiled);
}

/* A scope begins with where its caller's is, the number of its method, and its index plus one. */
static size_t decode(const struct compiled *compiled, uint32_t offset, struct scope *scopes)
{
	struct numbers numbers = { compiled->scopes, compiled->scopes_size,
				   .excluded = compiled->excluded_bytes };
	size_t count = 0;

	while (offset) {
		uint32_t method;

		numbers.at = offset;
		offset = numbers_unsigned(&numbers);
		method = numbers_unsigned(&numbers);
		if (count == SCOPES_MAX || !method || method >= compiled->methods.count)
			return 0;
		memmove(scopes + 1, scopes, count++ * sizeof(*scopes));
		*scopes = (struct scope){ &compiled->methods.items[method],
					  (int32_t)(numbers_unsigned(&numbers) - 1) };
	}
	return numbers.overrun ? 0 : count;
}

/*
 * The code between two safepoints may come from any call that began or ended there. Only the
 * methods that both are in are shown, and an index only if they agree on it.
 */
static size_t decode_between(const struct compiled *compiled, const struct safepoint *next,
			     struct scope *scopes)
{
	struct scope before[SCOPES_MAX];
	size_t count = decode(compiled, next->scope, scopes);
	size_t other = decode(compiled, next[-1].scope, before), common = 0;

	for (; common < MIN(count, other) && scopes[common].method == before[common].method;
	     common++)
		if (scopes[common].bci != before[common].bci)
			scopes[common].bci = -1;
	return common;
}

size_t compiled_scopes(const struct compiled *compiled, uint64_t addr, bool is_return,
		       struct scope scopes[SCOPES_MAX])
{
	const struct safepoint *points = compiled->safepoints.items;
	uint64_t offset = addr - compiled->code;
	size_t count = compiled->safepoints.count;
	size_t next = partition_point(i, count, points[i].offset < offset + !is_return);

	if (next < count && points[next].offset == offset)
		return decode(compiled, points[next].scope, scopes);
	if (next && next < count)
		return decode_between(compiled, &points[next], scopes);
	*scopes = (struct scope){ compiled->methods.items, -1 };
	return 1;
}
