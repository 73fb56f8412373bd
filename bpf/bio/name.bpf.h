/*
 * Naming files. A row carries only an id, and the path goes to user space once. The id is a hash
 * of the names from the file up to the root, so any rename on the way makes a new one.
 */
#pragma once

#include "bpf/bio/kernel.bpf.h"
#include "bpf/bio/loop.bpf.h"
#include "bpf/lib/stream.bpf.h"

#define NAME_DEPTH_ROOT 16

/* The epoch in which each id was last sent. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u32);
} names_sent SEC(".maps");

struct name_scratch {
	struct path_walk walk;
	struct bio_name name;
	char room[PATH_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SCRATCH_SLOTS);
	__type(key, __u32);
	__type(value, struct name_scratch);
} name_scratch SEC(".maps");

static __always_inline __u64 hash_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Returns the parent, or 0 at the root. */
__noinline __u64 name_hash_step(__u64 address, __u64 slot)
{
	struct name_scratch *scratch = array_at(&name_scratch, slot);
	struct dentry *dentry = (void *)address, *parent = BPF_CORE_READ(dentry, d_parent);

	if (!scratch)
		return 0;
	scratch->name.id = hash_mix(hash_mix(scratch->name.id, (__u64)parent),
				    BPF_CORE_READ(dentry, d_name.hash));
	return parent == dentry ? 0 : (__u64)parent;
}

DEFINE_LOOP(name_hash, NAME_DEPTH_ROOT, name_hash_step)

__noinline __u64 name_spell_step(__u64 more, __u64 slot)
{
	struct name_scratch *scratch = array_at(&name_scratch, slot);

	return more && scratch && path_prepend(&scratch->walk);
}

DEFINE_LOOP(name_spell, NAME_DEPTH_ROOT, name_spell_step)

/* Returns the id of the dentry's path, which user space then knows if there was room to send it. */
static __always_inline __u64 name_dentry(void *ctx, enum scratch_slot slot, struct dentry *dentry)
{
	struct name_scratch *scratch = array_at(&name_scratch, slot);
	__u32 epoch = state.name_epoch, *sent, size;
	struct path_walk *walk;
	struct bio_name *name;

	if (!scratch || !dentry)
		return 0;
	name = &scratch->name;
	walk = &scratch->walk;
	name->device = BPF_CORE_READ(dentry, d_sb, s_dev);
	/* In a large directory, some names share the kernel's 32-bit hash. */
	name->id = hash_mix(name->device, (__u64)dentry);
	name_hash((__u64)dentry, slot);
	sent = bpf_map_lookup_elem(&names_sent, &name->id);
	if (sent && *sent == epoch)
		return name->id;

	walk->dentry = (__u64)dentry;
	walk->start = PATH_MAX;
	walk->flags = 0;
	name_spell(true, slot);
	/* Anything but a walk that has reached the root is only a part of the path. */
	if (walk->flags != PATH_NO_MOUNT || walk->start == PATH_MAX)
		return 0;
	walk->size = PATH_MAX - walk->start;
	name->event.kind = BIO_EVENT_NAME;
	name->size = size = path_copy(walk, scratch->room, PATH_MAX);
	if (!stream_send(ctx, &name->event, sizeof(*name) + size, 0))
		bpf_map_update_elem(&names_sent, &name->id, &epoch, BPF_ANY);
	return name->id;
}

/* Unlinked, or this name of it is. `dentry` may be NULL. */
static __always_inline bool name_is_deleted(struct inode *inode, struct dentry *dentry)
{
	return !BPF_CORE_READ(inode, i_nlink) || (dentry && !BPF_CORE_READ(dentry, d_hash.pprev));
}
