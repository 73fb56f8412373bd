#include "symbols/runtime/hotspot/compiled.h"

#include "core/base/pages.h"
#include "symbols/runtime/hotspot/numbers.h"

#include <string.h>

#define TABLE_MAX (2 << 20)

/* One of an nmethod's tables. */
struct table {
	uint64_t start, end;
	uint8_t *bytes;
};

struct tables {
	struct table metadata, scopes, pcs;
};

static void tables_deinit(struct tables *tables)
{
	free(tables->metadata.bytes);
	free(tables->scopes.bytes);
	free(tables->pcs.bytes);
}

static struct tables find_tables(struct mem *mem, const struct hotspot_structs *at,
				 uint64_t nmethod)
{
	uint64_t pcs = peek_bytes(mem, nmethod + at->nmethod_pcs, 4), scopes, mutable, immutable;

	if (!at->walk.is_relative) {
		scopes = peek(mem, nmethod + at->nmethod_scopes);
		return (struct tables){
			{ nmethod + peek_bytes(mem, nmethod + at->nmethod_metadata, 4), scopes },
			{ scopes, nmethod + pcs },
			{ nmethod + pcs,
			  nmethod + peek_bytes(mem, nmethod + at->nmethod_pcs_end, 4) },
		};
	}
	mutable = peek(mem, nmethod + at->blob_mutable);
	immutable = peek(mem, nmethod + at->nmethod_immutable);
	scopes = immutable + peek_bytes(mem, nmethod + at->nmethod_scopes, 4);
	return (struct tables){
		{ mutable + peek_bytes(mem, nmethod + at->blob_relocations, 4),
		  mutable + peek_bytes(mem, nmethod + at->blob_mutable_size, 4) },
		{ scopes, immutable + peek_bytes(mem, nmethod + at->nmethod_immutable_size, 4) },
		{ immutable + pcs, scopes },
	};
}

static size_t table_size(const struct table *table)
{
	return table->end - table->start;
}

static bool read_table(struct mem *mem, struct table *table, size_t *spent)
{
	if (table_size(table) > TABLE_MAX)
		return false;
	*spent += table_size(table);
	table->bytes = xmalloc(table_size(table) + 1);
	return !mem_read(mem, table->start, table->bytes, table_size(table));
}

struct compiled *compiled_read(struct hotspot_reader *reader, const struct hotspot_structs *structs,
			       uint64_t nmethod, size_t *spent)
{
	struct mem *mem = reader->mem;
	_cleanup_(tables_deinit) struct tables tables = find_tables(mem, structs, nmethod);
	size_t pc_size = MAX(structs->pc_offset, structs->pc_scope) + sizeof(uint32_t);
	struct compiled *compiled;

	if (!read_table(mem, &tables.metadata, spent) || !read_table(mem, &tables.scopes, spent) ||
	    !read_table(mem, &tables.pcs, spent))
		return NULL;

	compiled = xnew(struct compiled);
	compiled->code = hotspot_blob_address(&reader->vm, nmethod, structs->blob_code);
	vec_push(&compiled->methods, { peek(mem, nmethod + structs->nmethod_method) });
	for (size_t i = 0; i < table_size(&tables.metadata) / sizeof(uint64_t); i++)
		vec_push(&compiled->methods, { ((uint64_t *)tables.metadata.bytes)[i] });
	for (size_t at = 0; at + pc_size <= table_size(&tables.pcs); at += structs->sizeof_pc) {
		const uint8_t *pc = tables.pcs.bytes + at;
		struct safepoint point;

		memcpy(&point.offset, pc + structs->pc_offset, sizeof(point.offset));
		memcpy(&point.scope, pc + structs->pc_scope, sizeof(point.scope));
		if (point.scope)
			vec_push(&compiled->safepoints, point);
	}
	compiled->scopes_size = table_size(&tables.scopes);
	compiled->scopes = TAKE_PTR(tables.scopes.bytes);
	compiled->excluded_bytes = structs->excluded_bytes;
	*spent += sizeof(*compiled);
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
 * calls that both are in are shown: two calls of one method have their caller's code between them.
 */
static size_t decode_between(const struct compiled *compiled, const struct safepoint *next,
			     struct scope *scopes)
{
	struct scope before[SCOPES_MAX];
	size_t count = decode(compiled, next->scope, scopes);
	size_t other = decode(compiled, next[-1].scope, before), common = 0;

	for (; common < MIN(count, other) && scopes[common].method == before[common].method;
	     common++) {
		if (scopes[common].bci != before[common].bci) {
			scopes[common].bci = -1;
			return common + 1;
		}
	}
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
