#include "symbols/runtime/go/pclntab.h"

#include "core/os/helper.h"

#define BLOCK_SIZE 4096
#define BLOCKS 64
#define FUNCTIONS_MAX (1 << 21)
/* The linker puts the runtime first, after the few packages that it imports. */
#define RUNTIME_FUNCTIONS_MAX 8192
#define RUNS_MAX (1 << 18)
/* A frame needs this many of its function's tables, and some once for each inlined call. */
#define DECODED_KEPT 4
/* A generic function's name spells out its types. */
#define STRING_MAX (256 << 10)
#define TREES_CHECKED 16

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_OFFSET UINT32_MAX

struct entry {
	uint32_t addr; /* from the module's `text` */
	uint32_t func; /* in its `pclntable` */
};

/* A struct _func is these two, and then the offsets of its pcdata and of its funcdata. */
struct func_head {
	uint32_t entry, name, args, defer_return, pcsp, pcfile, pcln, pcdata_count, unit;
};

struct func_tail {
	uint8_t id, flags, pad, funcdata_count;
};

static const struct format {
	uint8_t func_tail;
	uint8_t call_size, call_id, call_name, call_parent; /* of a struct inlinedCall */
} formats[] = {
	[GO_FORMAT_118] = { 36, 20, 2, 12, 16 },
	[GO_FORMAT_120] = { 40, 16, 0, 4, 8 },
};

struct block {
	uint64_t number; /* in the file, from 1 */
	uint8_t bytes[BLOCK_SIZE];
};

/* One of a function's tables. */
struct decoded {
	uint64_t addr;
	uint32_t which;
	VEC(struct go_run) runs;
};

struct go_table {
	const struct elf_file *file;
	struct go_module module;
	const struct format *format;
	struct entry *entries; /* and one for the end of the last */
	uint8_t wrapper_id;
	struct strbuf string;
	struct decoded decoded[DECODED_KEPT];
	size_t decoded_count;
	struct block blocks[BLOCKS];
};

/* Some of the bytes from an offset on: `*size` of them. NULL if there are none. */
static const uint8_t *peek(struct go_table *table, const struct go_span *span, uint64_t offset,
			   size_t *size)
{
	uint64_t at = span->offset + offset, number = at / BLOCK_SIZE + 1;
	struct block *block = &table->blocks[number % BLOCKS];

	if (offset >= span->size)
		return NULL;
	if (block->number != number) {
		uint64_t start = at - at % BLOCK_SIZE;
		ssize_t wanted = MIN(table->file->size - start, BLOCK_SIZE);

		block->number = 0;
		if (pread(table->file->fd, block->bytes, wanted, start) != wanted)
			return NULL;
		block->number = number;
	}
	*size = MIN(BLOCK_SIZE - at % BLOCK_SIZE, span->size - offset);
	return block->bytes + at % BLOCK_SIZE;
}

static bool read_bytes(struct go_table *table, const struct go_span *span, uint64_t offset,
		       void *buf, size_t size)
{
	for (size_t done = 0, got; done < size; done += got) {
		const uint8_t *bytes = peek(table, span, offset + done, &got);

		if (!bytes)
			return false;
		got = MIN(got, size - done);
		memcpy((char *)buf + done, bytes, got);
	}
	return true;
}

#define read_field(table, span, offset, field) \
	read_bytes(table, &(table)->module.span, offset, field, sizeof(*(field)))

static const char *read_string(struct go_table *table, const struct go_span *span, uint64_t offset)
{
	struct strbuf *string = &table->string;
	const uint8_t *bytes;
	size_t size;

	string->len = 0;
	while (string->len < STRING_MAX &&
	       (bytes = peek(table, span, offset + string->len, &size))) {
		size_t length = strnlen((const char *)bytes, size);

		strbuf_put(string, bytes, length);
		if (length < size)
			return strbuf_str(string);
	}
	return "";
}

static bool read_varint(struct go_table *table, uint64_t *offset, uint32_t *value)
{
	uint8_t byte;

	*value = 0;
	for (int shift = 0; shift < 32 && read_field(table, pctab, (*offset)++, &byte);
	     shift += 7) {
		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* A run is a zigzag step in the value and then a length. Before the first, the value is -1. */
static void decode(struct go_table *table, const struct go_function *function, struct decoded *into)
{
	struct go_run run = { .end = function->addr, .value = -1 };
	uint64_t offset = into->which, end = function->addr + function->size;
	uint32_t step, length;

	into->runs.count = 0;
	for (; offset && run.end < end && run.index < RUNS_MAX; run.index++) {
		if (!read_varint(table, &offset, &step) || (!step && run.index) ||
		    !read_varint(table, &offset, &length))
			return;
		run.value = (int32_t)((uint32_t)run.value + (-(step & 1) ^ step >> 1));
		run.start = run.end;
		run.end += MIN((uint64_t)length * table->module.quantum, end - run.end);
		vec_push(&into->runs, run);
	}
}

static const struct decoded *runs_of(struct go_table *table, const struct go_function *function,
				     uint32_t which)
{
	struct decoded *each;

	for (each = table->decoded; each < table->decoded + DECODED_KEPT; each++)
		if (each->addr == function->addr && each->which == which)
			return each;
	each = &table->decoded[table->decoded_count++ % DECODED_KEPT];
	each->addr = function->addr;
	each->which = which;
	decode(table, function, each);
	return each;
}

bool go_table_value(struct go_table *table, const struct go_function *function, uint32_t which,
		    uint64_t addr, struct go_run *run)
{
	const struct decoded *found = runs_of(table, function, which);
	size_t at = partition_point(i, found->runs.count, found->runs.items[i].end <= addr);

	if (addr < function->addr || at == found->runs.count)
		return false;
	*run = found->runs.items[at];
	return true;
}

bool go_table_function(struct go_table *table, size_t index, struct go_function *function)
{
	const struct entry *entry = &table->entries[MIN(index, table->module.function_count)];
	uint64_t tail_at = (uint64_t)entry->func + table->format->func_tail;
	uint64_t pcdata = tail_at + sizeof(struct func_tail), funcdata;
	struct func_head head;
	struct func_tail tail;

	if (index >= table->module.function_count ||
	    !read_field(table, pclntable, entry->func, &head) ||
	    !read_field(table, pclntable, tail_at, &tail) || head.entry != entry->addr)
		return false;
	*function = (struct go_function){
		.addr = table->module.text + entry->addr,
		.size = entry[1].addr - entry->addr,
		.name = { head.name, tail.id == table->wrapper_id },
		.flags = tail.flags,
		.frame_sizes = head.pcsp,
		.files = head.pcfile,
		.lines = head.pcln,
		.unit = head.unit,
		.inline_tree = NO_OFFSET,
		.id = tail.id,
	};
	if (head.pcdata_count <= PCDATA_INLINE_INDEX || tail.funcdata_count <= FUNCDATA_INLINE_TREE)
		return true;
	funcdata = pcdata + head.pcdata_count * sizeof(uint32_t);
	return read_field(table, pclntable, pcdata + PCDATA_INLINE_INDEX * sizeof(uint32_t),
			  &function->inlined_calls) &&
	       read_field(table, pclntable, funcdata + FUNCDATA_INLINE_TREE * sizeof(uint32_t),
			  &function->inline_tree);
}

bool go_table_function_at(struct go_table *table, uint64_t addr, struct go_function *function)
{
	size_t after = partition_point(i, table->module.function_count + 1,
				       table->entries[i].addr <= addr - table->module.text);

	return after && go_table_function(table, after - 1, function);
}

bool go_table_find(struct go_table *table, const char *name, unsigned int flags,
		   struct go_function *function)
{
	size_t size = strlen(name) + 1;
	_cleanup_(freep) char *found = xmalloc(size);

	for (size_t i = 0; i < RUNTIME_FUNCTIONS_MAX && go_table_function(table, i, function); i++)
		if ((function->flags & flags) == flags &&
		    read_bytes(table, &table->module.funcnametab, function->name.offset, found,
			       size) &&
		    !memcmp(found, name, size))
			return true;
	return false;
}

static bool read_call(struct go_table *table, const struct go_function *function, uint64_t index,
		      struct go_inlined_call *call)
{
	const struct format *format = table->format;
	uint64_t at = function->inline_tree + index * format->call_size;
	uint32_t parent;
	uint8_t id;

	if (!read_field(table, gofunc, at + format->call_id, &id) ||
	    !read_field(table, gofunc, at + format->call_name, &call->name.offset) ||
	    !read_field(table, gofunc, at + format->call_parent, &parent))
		return false;
	call->name.is_wrapper = id == table->wrapper_id;
	call->caller = function->addr + parent;
	return parent < function->size;
}

bool go_table_inlined_call(struct go_table *table, const struct go_function *function,
			   uint64_t addr, struct go_inlined_call *call)
{
	struct go_run run;

	return function->inline_tree != NO_OFFSET &&
	       go_table_value(table, function, function->inlined_calls, addr, &run) &&
	       run.value >= 0 && read_call(table, function, run.value, call);
}

const char *go_table_name(struct go_table *table, struct go_name name)
{
	return read_string(table, &table->module.funcnametab, name.offset);
}

const char *go_table_source(struct go_table *table, const struct go_function *function,
			    uint64_t addr)
{
	struct go_run run;
	uint32_t offset;

	if (!go_table_value(table, function, function->files, addr, &run) || run.value < 0 ||
	    !read_field(table, cutab, ((uint64_t)function->unit + run.value) * sizeof(offset),
			&offset))
		return "";
	return read_string(table, &table->module.filetab, offset);
}

uint64_t go_table_names_size(const struct go_table *table)
{
	return table->module.funcnametab.size;
}

const struct elf_file *go_table_file(const struct go_table *table)
{
	return table->file;
}

static bool read_entries(struct go_table *table)
{
	const struct go_module *module = &table->module;
	uint64_t count = module->function_count;
	/* The last has only its address. */
	size_t size = count * sizeof(struct entry) + sizeof(uint32_t);

	if (count > FUNCTIONS_MAX || size > module->pclntable.size)
		return false;
	table->entries = xcalloc(count + 1, sizeof(struct entry));
	if (!read_bytes(table, &module->pclntable, 0, table->entries, size))
		return false;
	for (size_t i = 0; i < count; i++)
		if (table->entries[i].addr > table->entries[i + 1].addr)
			return false;
	return true;
}

/* The number changes with the version. This function is no wrapper, but has always had it. */
static bool find_wrapper_id(struct go_table *table)
{
	struct go_function function;

	if (!go_table_find(table, "runtime.deferreturn", 0, &function))
		return false;
	table->wrapper_id = function.id;
	return function.id;
}

static bool begins_name(struct go_table *table, uint32_t offset)
{
	char before = '\0';

	return (!offset || read_field(table, funcnametab, offset - 1, &before)) && !before;
}

/* The moduledata has changed under one magic number before, so see that `gofunc` is what it was. */
static bool trees_are_sound(struct go_table *table)
{
	struct go_function function;
	struct go_inlined_call call;
	size_t checked = 0, named = 0;

	for (size_t i = 0; i < RUNTIME_FUNCTIONS_MAX && checked < TREES_CHECKED &&
			   go_table_function(table, i, &function);
	     i++) {
		if (function.inline_tree == NO_OFFSET)
			continue;
		if (!read_call(table, &function, 0, &call) || !begins_name(table, call.name.offset))
			return false;
		checked++;
		named += !!call.name.offset;
	}
	return named || !checked;
}

struct go_table *go_table_open(const struct elf_file *file)
{
	_cleanup_(go_table_freep) struct go_table *table = xnew(struct go_table);

	table->file = file;
	if (!go_module_find(&table->module, file))
		return NULL;
	table->format = &formats[table->module.format];
	if (!read_entries(table) || !find_wrapper_id(table) || !trees_are_sound(table))
		return NULL;
	return TAKE_PTR(table);
}

void go_table_free(struct go_table *table)
{
	if (!table)
		return;
	free(table->entries);
	for (size_t i = 0; i < DECODED_KEPT; i++)
		vec_deinit(&table->decoded[i].runs);
	strbuf_deinit(&table->string);
	free(table);
}

/* A call comes after the one that it was inlined into, so the last has code of its own. */
static uint64_t tree_end(struct go_table *table, const struct go_function *function)
{
	const struct decoded *calls = runs_of(table, function, function->inlined_calls);
	int64_t last = 0;

	vec_for_each(run, &calls->runs)
		last = MAX(last, run->value);
	return function->inline_tree + (last + 1) * table->format->call_size;
}

void go_table_list_parts(struct go_table *table, go_spans *parts)
{
	const struct go_module *module = &table->module;
	const struct go_span whole[] = { module->moduledata, module->header,  module->funcnametab,
					 module->cutab,	     module->filetab, module->pctab,
					 module->pclntable };
	struct go_function function, last = {};
	uint64_t start = NO_OFFSET, end;

	for (size_t i = 0; i < ARRAY_SIZE(whole); i++)
		vec_push(parts, whole[i]);
	for (size_t i = 0; go_table_function(table, i, &function); i++) {
		const GElf_Phdr *code = function.flags & GO_ASSEMBLY ?
						elf_file_segment_at(table->file, function.addr) :
						NULL;

		if (code)
			vec_push(parts,
				 { function.addr - code->p_vaddr + code->p_offset, function.size });
		if (function.inline_tree != NO_OFFSET && function.inline_tree >= last.inline_tree)
			last = function;
		start = MIN(start, function.inline_tree);
		if (i % RUNTIME_FUNCTIONS_MAX == RUNTIME_FUNCTIONS_MAX - 1)
			helper_progress();
	}
	end = MIN(tree_end(table, &last), module->gofunc.size);
	if (start < end)
		vec_push(parts, { module->gofunc.offset + start, end - start });
}
