/* Which runtimes the current task runs in. A process that has none gets no further than this. */
#pragma once

#include "bpf/lib/target.bpf.h"
#include "bpf/runtime/runtime.h"
#include "bpf/unwind/region.bpf.h"

/* By pid, for a walk that meets none of the runtime's own code. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u32);
	__type(value, struct runtime_hints);
} runtime_hints SEC(".maps");

struct runtime_place {
	__u64 bias; /* the file's own address + this is one in the process */
	union runtime_layout layout;
};

/* Those that one walk has come upon. */
struct runtimes {
	__u32 found; /* a bit for each kind */
	__u32 hinted;
	struct runtime_place places[RUNTIME_KINDS];
};

static __always_inline bool runtimes_have(const struct runtimes *runtimes, enum runtime_kind kind)
{
	return runtimes->found >> kind & 1;
}

__noinline int runtimes_add(struct runtimes *runtimes, struct region *region)
{
	const struct runtime_file *file;
	struct runtime_place *place;
	__u64 kind, shift = 0;

	if (!runtimes || !region || !(file = region_runtime(region)))
		return 0;
	kind = file->kind;
	if (kind >= RUNTIME_KINDS)
		return 0;
	for (int i = 0; i < RUNTIME_SEGMENTS; i++)
		if (file->segments[i].offset < region->start + region->size + region->to_offset)
			shift = file->segments[i].addr - file->segments[i].offset;
	place = &runtimes->places[kind];
	place->bias = -(region->to_offset + shift);
	bpf_probe_read_kernel(&place->layout, sizeof(place->layout), &file->layout);
	runtimes->found |= 1 << kind;
	return 0;
}

static __always_inline void runtimes_note(struct runtimes *runtimes, struct region *region)
{
	if (region->runtime && !runtimes_have(runtimes, region->runtime))
		runtimes_add(runtimes, region);
}

/* Look where user space says that the process has some. This displaces kept regions. */
__noinline int runtimes_follow_hint(struct runtimes *runtimes, struct regions *regions, __u64 addr)
{
	if (runtimes && regions)
		runtimes_note(runtimes, region_at(regions, addr));
	return 0;
}

static __always_inline void runtimes_follow_hints(struct runtimes *runtimes,
						  struct regions *regions)
{
	const struct runtime_hints *hints;
	__u32 pid;

	if (runtimes->hinted)
		return;
	runtimes->hinted = true;
	pid = current_pid();
	hints = bpf_map_lookup_elem(&runtime_hints, &pid);
	for (int kind = RUNTIME_NONE + 1; hints && kind < RUNTIME_KINDS; kind++)
		if (hints->code[kind])
			runtimes_follow_hint(runtimes, regions, hints->code[kind]);
}
