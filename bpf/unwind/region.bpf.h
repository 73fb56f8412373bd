/*
 * What the current task has mapped at an address, straight from the kernel's own tree. So there is
 * no list of mappings to keep up to date, and none that exec or dlopen could leave stale.
 *
 * bpf_find_vma() would do, but it works only once in an interrupt and not while another thread
 * holds the lock. The tree is read without the lock; what it yields is checked.
 */
#pragma once

#include "bpf/lib/fs.bpf.h"
#include "bpf/runtime/runtime.h"
#include "bpf/unwind/unwind.h"
#include "core/arch/arch.h"

#include ARCH_BPF(task.bpf.h)

#define UNWIND_VM_READ 0x1
#define UNWIND_VM_EXEC 0x4
#define UNWIND_VM_MAYSHARE 0x80

/* A node is its parent, then its pivots, then its slots. Its pointer's low byte holds its type. */
#define MAPLE_NODE_WORDS 32
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 15)
#define MAPLE_ADDRESS(pointer) ((pointer) & ~0xffULL)
#define MAPLE_LEAF 1
#define MAPLE_WITH_GAPS 3
#define MAPLE_PIVOTS 15
#define MAPLE_PIVOTS_WITH_GAPS 9
#define MAPLE_HEIGHT_MAX 8
#define MAPLE_SEARCHES_MAX 4

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 16384);
	__type(key, struct unwind_file_key);
	__type(value, struct unwind_file);
} unwind_files SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, struct runtime_key);
	__type(value, struct runtime_file);
} runtime_files SEC(".maps");

enum region_kind {
	REGION_DATA, /* or nothing at all */
	REGION_JIT,
	REGION_FILE,
	REGION_ANONYMOUS, /* one of the last two, as its neighbours will tell */
};

struct region {
	__u64 start, size;
	__u64 to_offset; /* an address + this is an offset in the file */
	struct unwind_file_key key;
	struct unwind_file file; /* zero until user space has the file */
	__u32 kind;
	__u16 readable;
	__u16 runtime; /* an enum runtime_kind */
};

#define REGIONS_KEPT 8

/* The regions found lately in one address space. */
struct regions {
	__u64 mm;
	__u32 found, narrow;
	struct region kept[REGIONS_KEPT];
	/* The descent: `entry` covers the addresses from `low` to `high`, inclusive. */
	__u64 entry, low, high;
	__u32 stale; /* it went through a node that had been replaced */
	__u64 node[MAPLE_NODE_WORDS];
};

/* Go down one level. Returns whether `entry` is still a node. */
static __always_inline bool region_descend(struct regions *regions, __u64 addr)
{
	__u64 type = MAPLE_TYPE(regions->entry), slot;
	__u64 pivots = type == MAPLE_WITH_GAPS ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS;
	__u64 node = MAPLE_ADDRESS(regions->entry);

	bpf_probe_read_kernel(regions->node, sizeof(regions->node), (void *)node);
	/* A replaced node becomes its own parent before its first pivots are overwritten. */
	fence(&regions->stale);
	bpf_probe_read_kernel(regions->node, sizeof(regions->node[0]), (void *)node);
	regions->stale |= MAPLE_ADDRESS(regions->node[0]) == node;
	for (slot = 0; slot < pivots; slot++) {
		__u64 pivot = regions->node[1 + slot];

		if (slot && !pivot)
			break;
		if (addr <= pivot) {
			regions->high = pivot;
			break;
		}
		regions->low = pivot + 1;
	}
	regions->entry = regions->node[1 + pivots + slot];
	return type != MAPLE_LEAF && regions->entry;
}

static __always_inline void region_read_key(struct unwind_file_key *key, struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	key->inode = BPF_CORE_READ(inode, i_ino);
	key->size = BPF_CORE_READ(inode, i_size);
	key->device = BPF_CORE_READ(inode, i_sb, s_dev);
	key->generation = BPF_CORE_READ(inode, i_generation);
	if (bpf_core_field_exists(inode->i_mtime_sec)) {
		key->seconds = BPF_CORE_READ(inode, i_mtime_sec);
		key->nanoseconds = BPF_CORE_READ(inode, i_mtime_nsec);
	} else if (bpf_core_field_exists(inode->__i_mtime)) {
		key->seconds = BPF_CORE_READ(inode, __i_mtime.tv_sec);
		key->nanoseconds = BPF_CORE_READ(inode, __i_mtime.tv_nsec);
	} else {
		key->seconds = BPF_CORE_READ(inode, i_mtime.tv_sec);
		key->nanoseconds = BPF_CORE_READ(inode, i_mtime.tv_nsec);
	}
}

/* A shared mapping of a file is how a JIT gets two views of its code, so that counts as none. */
static __always_inline struct file *private_file(struct vm_area_struct *vma)
{
	return BPF_CORE_READ(vma, vm_flags) & UNWIND_VM_MAYSHARE ? NULL :
								   BPF_CORE_READ(vma, vm_file);
}

static __always_inline const struct runtime_file *region_runtime(const struct region *region)
{
	struct runtime_key key = { region->key.size, region->key.seconds, region->key.nanoseconds };

	return bpf_map_lookup_elem(&runtime_files, &key);
}

static __always_inline void region_describe(struct regions *regions, struct region *region,
					    struct vm_area_struct *vma)
{
	struct mm_struct *mm = (void *)regions->mm;
	struct file *file = private_file(vma);
	const struct runtime_file *runtime;
	struct unwind_file_key key;
	struct unwind_file *loaded;

	region->kind = REGION_FILE;
	region->to_offset = -region->start;
	if (file) {
		region->to_offset += BPF_CORE_READ(vma, vm_pgoff) * arch_page_size();
		region_read_key(&region->key, file);
		runtime = region_runtime(region);
		region->runtime = runtime ? runtime->kind : RUNTIME_NONE;
	} else if (region->start == (__u64)BPF_CORE_READ(mm, context.vdso)) {
		region->key.size = regions->narrow ? 4 : 8;
	} else {
		region->key.device = UNWIND_NO_DEVICE;
		region->key.inode = region->start;
		region->key.size = region->size;
		region->key.generation = mm_unique_id(mm);
		if (region->start >= BPF_CORE_READ(mm, end_code) ||
		    region->start + region->size <= BPF_CORE_READ(mm, start_code))
			region->kind = REGION_ANONYMOUS;
	}
	key = region->key; /* 6.1 takes no key from a function's argument */
	loaded = bpf_map_lookup_elem(&unwind_files, &key);
	if (!loaded)
		return;
	region->file = *loaded;
	region->to_offset += (__s32)region->file.shift;
	region->kind = region->file.id ? REGION_FILE : REGION_JIT;
}

/* Leave in `entry` the mapping that holds an address, if there is one. Returns `stale`. */
__noinline int region_search(struct regions *regions, __u64 addr)
{
	struct mm_struct *mm;

	if (!regions)
		return 0;
	mm = (void *)regions->mm;
	regions->entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	regions->low = regions->stale = 0;
	regions->high = ~0ULL - 1;
	for (int height = 0; height < MAPLE_HEIGHT_MAX && region_descend(regions, addr); height++)
		;
	return regions->stale;
}

/* Keep what the search found, in place of the oldest region. Returns its position. */
__noinline int region_keep(struct regions *regions, __u64 addr)
{
	struct vm_area_struct *vma;
	struct mm_struct *mm;
	struct region *region;
	__u64 flags;
	__u32 at;

	if (!regions)
		return 0;
	mm = (void *)regions->mm;
	at = regions->found++ % REGIONS_KEPT;
	region = &regions->kept[at];
	*region =
		(struct region){ .start = regions->low, .size = regions->high - regions->low + 1 };

	vma = (void *)regions->entry;
	flags = vma ? BPF_CORE_READ(vma, vm_flags) : 0;
	region->readable = flags & UNWIND_VM_READ;
	if (!(flags & UNWIND_VM_EXEC))
		return at;
	region->start = BPF_CORE_READ(vma, vm_start);
	region->size = BPF_CORE_READ(vma, vm_end) - region->start;
	if (addr - region->start < region->size && BPF_CORE_READ(vma, vm_mm) == mm)
		region_describe(regions, region, vma);
	else
		region->size = 0;
	return at;
}

/* The position of the kept region that holds an address, or -1. */
__noinline int region_recall(struct regions *regions, __u64 addr)
{
	for (__u32 at = 0; regions && at < REGIONS_KEPT && at < regions->found; at++)
		if (addr - regions->kept[at].start < regions->kept[at].size)
			return at;
	return -1;
}

/* Is what the search found a private mapping of a file? */
__noinline int region_found_file(struct regions *regions)
{
	return regions && regions->entry && private_file((void *)regions->entry);
}

/*
 * Servers move their code onto huge pages, and it then lies beside the rest of its file. Such a
 * region is taken for a file that user space has yet to load, which will say what it is.
 */
static __always_inline void region_ask_neighbours(struct regions *regions, struct region *region)
{
	int files;

	region_search(regions, region->start - 1);
	files = region_found_file(regions);
	region_search(regions, region->start + region->size);
	files |= region_found_file(regions);
	region->kind = files ? REGION_FILE : REGION_JIT;
}

static __always_inline struct region *region_at(struct regions *regions, __u64 addr)
{
	int at = region_recall(regions, addr);
	struct region *region;

	if (at < 0) {
		/* The last result stands: 6.1 marks a node while it is still in the tree, and
		 * whole. */
		for (int i = 0; i < MAPLE_SEARCHES_MAX && region_search(regions, addr); i++)
			;
		at = region_keep(regions, addr);
	}
	barrier_var(at);
	region = &regions->kept[at & (REGIONS_KEPT - 1)];
	if (region->kind == REGION_ANONYMOUS)
		region_ask_neighbours(regions, region);
	return region;
}

/* For an address that should be code: a search can miss while another thread changes the tree. */
static __always_inline struct region *region_of_code(struct regions *regions, __u64 addr)
{
	struct region *region = region_at(regions, addr);

	for (int tries = 0; tries < 3 && region->kind == REGION_DATA; tries++) {
		region->size = 0;
		region = region_at(regions, addr);
	}
	return region;
}
