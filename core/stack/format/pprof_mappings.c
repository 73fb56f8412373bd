#include "core/stack/format/pprof_mappings.h"

#include "core/base/text.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/object.h"

#include <unistd.h>

/* As perf names it, and pprof knows it. */
#define KERNEL_PATH "[kernel.kallsyms]"

void pprof_mappings_deinit(struct pprof_mappings *mappings)
{
	vec_for_each(mapping, &mappings->list)
		free(mapping->path);
	vec_deinit(&mappings->list);
	intern_deinit(&mappings->keys);
	strbuf_deinit(&mappings->key);
}

/* The whole pages that hold the frame's segment, as the loader maps them. */
static struct pprof_mapping mapping_of_file(const struct frame *frame)
{
	const uint64_t mask = getpagesize() - 1, bias = frame->addr - frame->object_offset;
	const struct file_segment *segment = frame->segment;

	return (struct pprof_mapping){
		.path = xstrdup(frame->object),
		.start = bias + (segment->offset & ~mask),
		.limit = bias + ((segment->offset + segment->size + mask) & ~mask),
		.offset = segment->offset & ~mask,
		.build_id = segment->build_id,
	};
}

/* It is empty, and grows with the addresses that are seen in it. */
static struct pprof_mapping mapping_of_kernel(const char *object)
{
	return (struct pprof_mapping){
		.path = strcmp(object, "kernel") ? xasprintf("[%s]", object) : xstrdup(KERNEL_PATH),
		.start = UINT64_MAX,
		.is_kernel = true,
	};
}

uint32_t pprof_mappings_add(struct pprof_mappings *mappings, const struct frame *frame,
			    bool is_kernel, uint64_t weight, uint64_t *addr)
{
	struct pprof_mapping *mapping;
	uint32_t number;

	*addr = frame_is_method(frame) ? 0 : frame->addr;
	if (!frame->object || !(is_kernel || frame->segment))
		return 0;
	mappings->key.len = 0;
	strbuf_put(&mappings->key, frame->object, strlen(frame->object) + 1);
	if (!is_kernel)
		strbuf_put(&mappings->key, frame->segment, sizeof(*frame->segment));
	number = intern_add(&mappings->keys, mappings->key.data, mappings->key.len);
	if (number == mappings->list.count)
		vec_push(&mappings->list,
			 is_kernel ? mapping_of_kernel(frame->object) : mapping_of_file(frame));

	mapping = &mappings->list.items[number];
	mapping->weight += weight;
	mapping->has_functions |= !!frame->name;
	mapping->has_lines |= !!frame->file;
	if (is_kernel) {
		mapping->start = MIN(mapping->start, frame->addr - frame->offset);
		mapping->limit = MAX(mapping->limit, frame->addr + 1);
	} else {
		*addr = mapping->start - mapping->offset + frame->object_offset;
	}
	return mapping->id = number + 1;
}

static void widen(struct pprof_mapping *mapping, const struct ksym *symbol)
{
	if (!symbol)
		return;
	mapping->start = MIN(mapping->start, symbol->addr);
	mapping->limit = MAX(mapping->limit, symbol->addr + 1);
}

static void describe_kernel(struct pprof_mapping *mapping, const struct kallsyms *table)
{
	_cleanup_(strbuf_deinit) struct strbuf notes = {};
	_cleanup_(freep) char *module =
		xasprintf("%.*s", (int)strlen(mapping->path) - 2, mapping->path + 1);
	_cleanup_(freep) char *path = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module);
	bool is_module = strcmp(mapping->path, KERNEL_PATH);

	if (!strbuf_read_file(&notes, is_module ? path : "/sys/kernel/notes", 1 << 20))
		build_id_from_notes(&mapping->build_id, notes.data, notes.len);
	if (is_module) {
		vec_for_each(symbol, kallsyms_all(table))
			if (symbol->module && ksym_is_code(symbol) &&
			    !strcmp(symbol->module, module))
				widen(mapping, symbol);
	} else {
		widen(mapping, kallsyms_find(table, "_stext"));
		widen(mapping, kallsyms_find(table, "_etext"));
	}
}

static bool is_program(const struct pprof_mapping *mapping)
{
	const char *name = basename(mapping->path);

	return *name != '[' && !ends_with(name, ".so") && !strstr(name, ".so.");
}

static int compare_mappings(const void *left, const void *right)
{
	const struct pprof_mapping *a = left, *b = right;

	return COMPARE(is_program(b), is_program(a)) ?:
		       COMPARE(b->weight, a->weight) ?:
						       COMPARE(a->id, b->id);
}

void pprof_mappings_finish(struct pprof_mappings *mappings)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = NULL;

	vec_for_each(mapping, &mappings->list) {
		if (!mapping->is_kernel)
			continue;
		if (!table) {
			table = kallsyms_new();
			kallsyms_add_running(table);
			kallsyms_seal(table);
		}
		describe_kernel(mapping, table);
	}
	vec_sort(&mappings->list, compare_mappings);
}
