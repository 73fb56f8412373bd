/*
 * Who dirtied each page, remembered until it is written.
 *
 * Nearly every dirty file has one writer, and costs one record. When a second one comes, the file
 * turns shared: from then on each page is noted, and pages without a note are the first writer's.
 * A file starts afresh whenever it is found clean.
 *
 * Nothing tells us when an inode or its pages are dropped, so the tables forget their oldest
 * entries. A missing entry is taken as "never there" only while none can have been forgotten.
 */
#pragma once

#include "bpf/bio/name.bpf.h"
#include "bpf/bio/stack.bpf.h"
#include "bpf/lib/target.bpf.h"

#define WRITERS_MAX 16384
#define CHUNK_PAGES 32
/* An LRU map can begin to evict when it has had this share of its size. */
#define SURELY_KEPT(entries) ((entries) / 4)

/* Ids below those of real writers. */
enum {
	WRITER_NONE,
	WRITER_PRE_TRACE,
	WRITER_FORGOTTEN,
	WRITER_FIRST = 4
};

/* A task that submits I/O or dirties pages. */
struct writer {
	struct bio_owner owner;
	__u8 kind; /* what its I/O is if nothing says otherwise; DATA unless it works for others */
	__u8 wanted;
	__u8 is_kernel;
	__u8 is_helper; /* it is named in `via` */
};

struct dirty_file {
	__u64 name;	     /* as it was at the first write, for when its dentry has gone */
	__u32 writer;	     /* of every page that has no note */
	__u32 shared;	     /* 0, or what makes the keys of its notes unique */
	__u32 chunks_before; /* `chunks_made` when it turned shared */
	__u32 wanted;	     /* some writer of it is */
	__u32 generation;    /* with --stacks: it changes whenever the file is found clean */
};

struct chunk_key {
	__u64 mapping;
	__u32 shared, number;
};

struct chunk {
	__u32 writers[CHUNK_PAGES];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, WRITERS_MAX);
	__type(key, __u32);
	__type(value, struct writer);
} writers SEC(".maps");

/* By the address of the file's page cache. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct dirty_file);
} dirty_files SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct chunk_key);
	__type(value, struct chunk);
} dirty_chunks SEC(".maps");

static const struct chunk empty_chunk;

__u64 files_made, first_jiffies;
__u32 chunks_made;

static __always_inline bool scope_is_everything(void)
{
	return !target_config.by_pid && !target_config.by_cgroup;
}

static __always_inline enum bio_kind kernel_thread_kind(__u32 flags, const char *comm)
{
	/* Of the work queues, only the loop driver's throttles itself as a stacked device. */
	if (flags & PF_WQ_WORKER)
		return flags & PF_LOCAL_THROTTLE ? BIO_KIND_LOOP : BIO_KIND_KERNEL;
	/* Before 5.14, each loop device had a thread instead. */
	if (flags & PF_LOCAL_THROTTLE && comm[0] == 'l' && comm[1] == 'o' && comm[2] == 'o')
		return BIO_KIND_LOOP;
	if (comm[0] == 'j' && comm[1] == 'b' && comm[2] == 'd' && comm[3] == '2' && comm[4] == '/')
		return BIO_KIND_JOURNAL;
	return BIO_KIND_DATA;
}

static __noinline void writer_describe(struct writer *writer)
{
	struct task_struct *task = current_task(), *leader;
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 flags = BPF_CORE_READ(task, flags);
	struct bio_owner *owner = &writer->owner;

	owner->pid = current_pid();
	owner->tid = current_tid();
	bpf_get_current_comm(owner->comm, COMM_SIZE);
	__builtin_memcpy(owner->process, owner->comm, COMM_SIZE);
	if ((__u32)ids != ids >> 32) {
		leader = BPF_CORE_READ(task, group_leader);
		bpf_core_read(owner->process, COMM_SIZE, &leader->comm);
	}
	writer->wanted = target_has_current();
	writer->is_kernel = !!(flags & PF_KTHREAD);
	writer->is_helper = !!(flags & (PF_KTHREAD | PF_IO_WORKER));
	writer->kind = writer->is_kernel ? kernel_thread_kind(flags, owner->comm) : BIO_KIND_DATA;
	/* io_uring's workers and pollers are threads that the kernel has added to the process. */
	if (flags & PF_IO_WORKER) {
		owner->tid = owner->pid;
		__builtin_memcpy(owner->comm, owner->process, COMM_SIZE);
	}
}

/* It changes with an exec, and with a move into or out of the traced cgroup. */
static __always_inline __u32 writer_current_id(void)
{
	__u64 comm[2], hash = hash_mix(0, bpf_get_current_pid_tgid());

	bpf_get_current_comm(comm, sizeof(comm));
	hash = hash_mix(hash_mix(hash, comm[0]), comm[1]);
	if (target_config.by_cgroup)
		hash = hash_mix(hash, bpf_get_current_cgroup_id());
	return hash | WRITER_FIRST;
}

/* Keep the current task under its id, for longer than it lives. Returns whether it is wanted. */
__noinline int writer_remember(__u32 id)
{
	struct writer writer = {}, *known = bpf_map_lookup_elem(&writers, &id);

	if (known && known->owner.pid == current_pid() && known->wanted == target_has_current())
		return known->wanted;
	writer_describe(&writer);
	bpf_map_update_elem(&writers, &id, &writer, BPF_ANY);
	return writer.wanted;
}

/* The writer of the dirty pages of a file that has no record. */
static __always_inline __u32 unrecorded_writer(struct address_space *mapping)
{
	if (files_made > SURELY_KEPT(config.dirty_files_max) &&
	    (__s64)(BPF_CORE_READ(mapping, host, dirtied_when) - first_jiffies) >= 0)
		return WRITER_FORGOTTEN;
	return WRITER_PRE_TRACE;
}

static __always_inline struct chunk_key chunk_key(__u64 mapping, const struct dirty_file *file,
						  __u64 index)
{
	return (struct chunk_key){ mapping, file->shared, index / CHUNK_PAGES };
}

/* The id of the writer of a folio that is being written back. */
__noinline int dirty_writer_of(__u64 mapping, __u64 folio)
{
	struct dirty_file *file = bpf_map_lookup_elem(&dirty_files, &mapping);
	struct chunk_key key;
	struct chunk *chunk;
	__u64 index;

	if (!file)
		return unrecorded_writer((void *)mapping);
	if (!file->shared)
		return file->writer;
	index = page_index((void *)folio);
	key = chunk_key(mapping, file, index);
	chunk = bpf_map_lookup_elem(&dirty_chunks, &key);
	if (chunk && chunk->writers[index % CHUNK_PAGES])
		return chunk->writers[index % CHUNK_PAGES];
	return chunks_made - file->chunks_before > SURELY_KEPT(config.dirty_chunks_max) ?
		       WRITER_FORGOTTEN :
		       file->writer;
}

static __noinline void dirty_note_page(__u64 mapping, struct dirty_file *file, __u64 folio,
				       __u32 writer)
{
	__u64 index = page_index((void *)folio);
	struct chunk_key key;
	struct chunk *chunk;

	if (!file->shared) {
		file->chunks_before = chunks_made;
		file->shared = bpf_get_prandom_u32() | 1;
	}
	key = chunk_key(mapping, file, index);
	chunk = bpf_map_lookup_elem(&dirty_chunks, &key);
	if (!chunk) {
		__sync_fetch_and_add(&chunks_made, 1);
		bpf_map_update_elem(&dirty_chunks, &key, &empty_chunk, BPF_NOEXIST);
		chunk = bpf_map_lookup_elem(&dirty_chunks, &key);
	}
	if (chunk)
		chunk->writers[index % CHUNK_PAGES] = writer;
}

static __always_inline struct dirty_file *dirty_add_file(struct address_space *mapping)
{
	struct dirty_file file = { .writer = unrecorded_writer(mapping) };

	if (!first_jiffies)
		first_jiffies = bpf_jiffies64();
	__sync_fetch_and_add(&files_made, 1);
	bpf_map_update_elem(&dirty_files, &mapping, &file, BPF_NOEXIST);
	return bpf_map_lookup_elem(&dirty_files, &mapping);
}

/*
 * Writeback puts back pages that it cannot write yet, which makes them no more its own. The kernel
 * threads that do write files, loop and nfsd, mark themselves. A journal dirties only its device.
 */
static __always_inline bool is_putting_back(struct address_space *mapping)
{
	return (BPF_CORE_READ(current_task(), flags) & (PF_KTHREAD | PF_LOCAL_THROTTLE)) ==
		       PF_KTHREAD &&
	       inode_is_file(BPF_CORE_READ(mapping, host));
}

static __always_inline __u64 dirty_stack_of(__u64 mapping, __u64 folio)
{
	const struct dirty_file *file = bpf_map_lookup_elem(&dirty_files, &mapping);

	return file ? page_stack_get(mapping, file->generation, folio) : BIO_STACK_FORGOTTEN;
}

/* Once the folio's writer is noted. */
static __always_inline void dirty_note_stack(void *ctx, __u64 mapping, __u64 folio)
{
	__u64 stack = stack_take(ctx, SCRATCH_AT_DIRTY);
	struct dirty_file *file = bpf_map_lookup_elem(&dirty_files, &mapping);

	if (!file)
		return;
	if (!file->generation)
		file->generation = bpf_get_prandom_u32() | 1;
	page_stack_put(mapping, file->generation, folio, stack);
}

/*
 * Fires in the writer's context as a folio goes from clean to dirty, before it is marked so, and
 * under the mapping's lock. An inode that reuses an address begins clean, so inherits nothing.
 */
static __always_inline int dirty_note_writer(void *ctx, struct page *folio,
					     struct address_space *mapping)
{
	struct dirty_file *file = bpf_map_lookup_elem(&dirty_files, &(__u64){ (__u64)mapping });
	bool busy = mapping_is_busy(mapping), wanted;
	__u32 writer = writer_current_id();
	struct inode *inode;

	if (busy && file && file->writer == writer && !file->shared)
		return 0;
	if (!target_enabled() || (busy && is_putting_back(mapping)))
		return 0;
	file = file ?: dirty_add_file(mapping);
	if (!file)
		return 0;

	wanted = writer_remember(writer);
	if (busy)
		dirty_note_page((__u64)mapping, file, (__u64)folio, writer);
	else
		*file = (struct dirty_file){ .writer = writer };
	if (!wanted || file->wanted)
		return 0;

	file->wanted = true;
	inode = BPF_CORE_READ(mapping, host);
	if (!state.dirtied_in_scope && inode_is_file(inode))
		state.dirtied_in_scope = true;
	if (config.name_files)
		file->name = name_dentry(ctx, SCRATCH_AT_DIRTY, inode_dentry(inode));
	return 0;
}

static __always_inline int dirty_note(void *ctx, struct page *folio, struct address_space *mapping)
{
	bool put_back;

	if (!HAS_STACKS)
		return dirty_note_writer(ctx, folio, mapping);
	put_back = mapping_is_busy(mapping) && is_putting_back(mapping);
	/* A write that is under way stays its own stack's, whoever dirties the folio next. */
	if (put_back || page_flags(folio) & PG(writeback))
		redirtied_put((__u64)folio, dirty_stack_of((__u64)mapping, (__u64)folio),
			      dirty_writer_of((__u64)mapping, (__u64)folio));
	else
		redirtied_drop((__u64)folio);
	dirty_note_writer(ctx, folio, mapping);
	if (!put_back && target_enabled() && target_has_current())
		dirty_note_stack(ctx, (__u64)mapping, (__u64)folio);
	return 0;
}

TRACEPOINT_PROG("raw_tp/writeback_dirty_folio", folio_dirtied, struct page *folio,
		struct address_space *mapping)
{
	return dirty_note(ctx, folio, mapping);
}

/* Its name before 5.16. */
TRACEPOINT_PROG("raw_tp/writeback_dirty_page", page_dirtied, struct page *page,
		struct address_space *mapping)
{
	return dirty_note(ctx, page, mapping);
}
