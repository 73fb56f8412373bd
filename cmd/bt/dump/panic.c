/* The log is the lockless ring of Linux 5.10 and later, whose layout VMCOREINFO describes. */
#include "cmd/bt/dump/dumpfile.h"

#include "cmd/bt/kernel/kernel.h"

#include <string.h>

#define LINE_MAX_LEN 1024
#define RECORDS_MAX (1 << 20)
#define OOPS_LEAD 24 /* how many lines may lie between a fault's report and its "Oops" */

struct ring {
	struct mem *mem;
	uint64_t count, head;
	uint64_t descriptors, descriptor_size, position_at;
	uint64_t infos, info_size, length_at;
	uint64_t text, text_size;
};

static uint64_t offset_of(const struct dumpfile *file, const char *member)
{
	_cleanup_(freep) char *key = xasprintf("OFFSET(%s)", member);

	return vmcoreinfo_number(file->info, key);
}

static struct ring find_ring(const struct dumpfile *file, struct mem *mem, uint64_t buffer)
{
	uint64_t records = buffer + offset_of(file, "printk_ringbuffer.desc_ring");
	uint64_t text = buffer + offset_of(file, "printk_ringbuffer.text_data_ring");

	return (struct ring){
		.mem = mem,
		.count =
			1U << peek(mem, records + offset_of(file, "prb_desc_ring.count_bits")) % 32,
		.head = peek(mem, records + offset_of(file, "prb_desc_ring.head_id")),
		.descriptors = peek(mem, records + offset_of(file, "prb_desc_ring.descs")),
		.descriptor_size = vmcoreinfo_number(file->info, "SIZE(prb_desc)"),
		.position_at = offset_of(file, "prb_desc.text_blk_lpos"),
		.infos = peek(mem, records + offset_of(file, "prb_desc_ring.infos")),
		.info_size = vmcoreinfo_number(file->info, "SIZE(printk_info)"),
		.length_at = offset_of(file, "printk_info.text_len"),
		.text = peek(mem, text + offset_of(file, "prb_data_ring.data")),
		.text_size =
			1U << peek(mem, text + offset_of(file, "prb_data_ring.size_bits")) % 32,
	};
}

/* Empty if the record has no text, or its text has been overwritten. */
static void read_record(const struct ring *ring, uint64_t id, char line[LINE_MAX_LEN])
{
	uint64_t index = id % ring->count;
	uint64_t position = ring->descriptors + index * ring->descriptor_size + ring->position_at;
	uint64_t begin = peek(ring->mem, position), next = peek(ring->mem, position + 8);
	size_t length =
		peek_bytes(ring->mem, ring->infos + index * ring->info_size + ring->length_at, 2);
	/* A block is the record's id and then its text. One that would wrap is put at the start. */
	bool wraps = begin / ring->text_size != (next - 1) / ring->text_size;
	uint64_t block = ring->text + (wraps ? 0 : begin % ring->text_size);

	*line = '\0';
	if (!wraps && next % ring->text_size == 0 && peek(ring->mem, ring->text) == id)
		block = ring->text; /* on most kernels, so is one that would just fit */
	if (!(begin & 1) && peek(ring->mem, block) == id)
		peek_string(ring->mem, block + sizeof(id), line, MIN(length + 1, LINE_MAX_LEN));
}

char *panic_message(const struct dumpfile *file, struct mem *mem)
{
	uint64_t buffer = peek(mem, vmcoreinfo_symbol(file->info, "prb")), limit;
	char line[LINE_MAX_LEN], *found = NULL;
	bool in_oops = false;
	struct ring ring;

	if (!buffer)
		return NULL;
	ring = find_ring(file, mem, buffer);
	limit = MIN(ring.count, RECORDS_MAX);
	/* Backwards: "Fatal exception" only points to an oops, and "Oops" to its fault. */
	for (uint64_t back = 0; back < limit; back++) {
		bool panic, oops, fault;

		read_record(&ring, ring.head - back, line);
		panic = !found && starts_with(line, "Kernel panic - not syncing");
		oops = !in_oops && strstr(line, " [#") && strstr(line, ": ");
		fault = in_oops && starts_with_any(line, WORDS("BUG: ", "kernel BUG at ",
							       "Unable to handle kernel "));
		if (!panic && !oops && !fault)
			continue;
		free(found);
		found = xstrndup(line, strcspn(line, "\n"));
		if (fault || (panic && !strstr(line, "Fatal exception")))
			break;
		if (oops) {
			in_oops = true;
			limit = MIN(limit, back + OOPS_LEAD);
		}
	}
	return found;
}
