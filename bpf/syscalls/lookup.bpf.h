/*
 * Where a path leads at this moment, symlinks included, read from the dentry cache.
 *
 * No helper looks a path up, and by the time that the reader could, a link may have changed. This
 * only reads, takes no lock, and asks no file system: it stops at a name that is not cached, and at
 * a link whose text is not kept with its inode.
 */
#pragma once

#include "bpf/lib/path.bpf.h"
#include "bpf/lib/target.bpf.h"
#include "bpf/syscalls/lookup.h"
#include "bpf/syscalls/task_files.bpf.h"

#include <linux/fcntl.h>
#include <linux/stat.h>

/* Slashes, names and mounts together. */
#define LOOKUP_STEPS (1 << 16)
#define LOOKUP_LINKS 40
#define LOOKUP_CHAIN 64
/* The path is put in the second half, so that the text of a link can go in front of the rest. */
#define LOOKUP_TEXT (2 * PATH_MAX)
#define LINK_TEXT 256
#define FD_DIGITS 10

/* From 6.15 (commit b2b4483b5d05) these are an enum, with other values. */
#define DCACHE_MOUNTED_OLD 0x10000

enum dentry_flags {
	DCACHE_MOUNTED,
};

struct CORE_TYPE proc_fs_info {
	struct pid_namespace *pid_ns;
};

struct CORE_TYPE proc_inode {
	struct pid *pid;
	unsigned int fd;
	struct inode vfs_inode;
};

struct place {
	__u64 dentry, vfsmount;
};

/* Too big for the stack. Its kernel pointers are plain numbers. */
struct lookup {
	struct dcache_table table;
	struct place root, at;
	__u64 sibling; /* while the mounts below `at`'s are searched for one on it: the last tried
			*/
	__u64 link_inode;
	__u32 rest; /* where in `text` the part begins that has yet to be looked up */
	__u32 links, nofollow;
	__u32 absolute, went_up;
	__u32 last_length; /* of the name that ends the path, if the walk came to one */
	__u32 end;	   /* enum lookup_end */
	char link[LINK_TEXT];
	char text[LOOKUP_TEXT + NAME_MAX + 2 * sizeof(long)];
};

static __always_inline char *lookup_text(struct lookup *lookup, __u64 offset)
{
	return lookup->text + (offset & (LOOKUP_TEXT - 1));
}

static __always_inline void place_set(struct place *place, const struct path *path)
{
	place->dentry = (__u64)BPF_CORE_READ(path, dentry);
	place->vfsmount = (__u64)BPF_CORE_READ(path, mnt);
}

static __always_inline struct mount *mount_of(__u64 vfsmount)
{
	return (void *)(vfsmount - bpf_core_field_offset(struct mount, mnt));
}

static __always_inline __u64 rotated(__u64 value, unsigned int bits)
{
	return value << bits | value >> (64 - bits);
}

/* The rest are global, so that each is verified once. */
__noinline int lookup_name_length(struct lookup *lookup)
{
	const char *name;
	int length = 0;

	if (!lookup)
		return 0;
	name = lookup_text(lookup, lookup->rest);
	while (length <= NAME_MAX && name[length] && name[length] != '/')
		length++;
	return length;
}

/* What the hashes of a folder's names start from: its address, unless the kernel hides that. */
static __always_inline __u64 hash_salt(struct dentry *folder)
{
	return bpf_core_field_exists(folder->d_seed) ? BPF_CORE_READ(folder, d_seed) :
						       (__u64)folder;
}

/* Of a name in the folder `at`, as a 64-bit kernel has it. lookup_sample() checks that. */
__noinline __u32 lookup_hash(struct lookup *lookup, __u64 length)
{
	const __u64 golden = 0x61c8864680b583eb;
	__u64 x = 0, y;

	if (!lookup)
		return 0;
	y = hash_salt((void *)lookup->at.dentry);
	for (__u64 done = 0; done <= NAME_MAX; done += sizeof(x)) {
		__u64 word = *(__u64 *)(lookup_text(lookup, lookup->rest) + done);

		if (length - done < sizeof(x)) {
			x ^= word & ((1ULL << (length - done) * 8) - 1);
			break;
		}
		x ^= word;
		y ^= x;
		x = rotated(x, 12) + y;
		y = rotated(y, 45) * 9;
	}
	return (y ^ x * golden) * golden >> 32;
}

/* The cached child of `at` with that hash, or 0. */
__noinline __u64 lookup_child(struct lookup *lookup, __u32 hash, __u32 length)
{
	__u64 next;

	if (!lookup)
		return 0;
	next = lookup->table.buckets + (__u64)(hash >> lookup->table.shift) * sizeof(next);
	for (int i = 0; i < LOOKUP_CHAIN; i++) {
		struct dentry *dentry;

		/* A node begins with the pointer to the next. A bucket's lowest bit is its lock. */
		bpf_probe_read_kernel(&next, sizeof(next), (void *)next);
		next &= ~1UL;
		if (!next)
			break;
		dentry = (void *)(next - bpf_core_field_offset(struct dentry, d_hash));
		if (BPF_CORE_READ(dentry, d_name.hash) == hash &&
		    BPF_CORE_READ(dentry, d_name.len) == length &&
		    (__u64)BPF_CORE_READ(dentry, d_parent) == lookup->at.dentry)
			return (__u64)dentry;
	}
	return 0;
}

static __always_inline __u64 first_mount_below(const struct lookup *lookup)
{
	return (__u64) & ((struct mount *)mount_of(lookup->at.vfsmount))->mnt_mounts;
}

static __always_inline void lookup_enter(struct lookup *lookup, __u64 dentry)
{
	__u32 mounted = bpf_core_enum_value_exists(enum dentry_flags, DCACHE_MOUNTED) ?
				bpf_core_enum_value(enum dentry_flags, DCACHE_MOUNTED) :
				DCACHE_MOUNTED_OLD;

	lookup->at.dentry = dentry;
	lookup->sibling = BPF_CORE_READ((struct dentry *)dentry, d_flags) & mounted ?
				  first_mount_below(lookup) :
				  0;
}

/* The mark on a dentry may be for a mount of another namespace. */
static __always_inline void lookup_next_mount(struct lookup *lookup)
{
	struct list_head *sibling = (void *)lookup->sibling;
	__u64 node = (__u64)BPF_CORE_READ(sibling, next);
	struct mount *mount = (void *)(node - bpf_core_field_offset(struct mount, mnt_child));

	lookup->sibling = node == first_mount_below(lookup) ? 0 : node;
	if (lookup->sibling && (__u64)BPF_CORE_READ(mount, mnt_mountpoint) == lookup->at.dentry) {
		lookup->at.vfsmount = (__u64)&mount->mnt;
		lookup_enter(lookup, (__u64)BPF_CORE_READ(mount, mnt.mnt_root));
	}
}

/* For "..". At the top of a mount it only steps off that, and is met again. */
static __always_inline void lookup_go_up(struct lookup *lookup)
{
	struct mount *mount = mount_of(lookup->at.vfsmount),
		     *above = BPF_CORE_READ(mount, mnt_parent);
	struct dentry *dentry = (void *)lookup->at.dentry;

	if (lookup->at.dentry == lookup->root.dentry &&
	    lookup->at.vfsmount == lookup->root.vfsmount) {
		/* The root is its own parent. */
	} else if (dentry != BPF_CORE_READ(mount, mnt.mnt_root)) {
		lookup_enter(lookup, (__u64)BPF_CORE_READ(dentry, d_parent));
	} else if (above != mount) {
		lookup->at = (struct place){ (__u64)BPF_CORE_READ(mount, mnt_mountpoint),
					     (__u64)&above->mnt };
		return;
	}
	lookup->rest += 2;
}

#define TEXT_IS(text, literal)                                         \
	(!((*(__u64 *)(text) ^ *(const __u64 *)literal "\0\0\0\0\0\0") \
	   << 8 * (9 - sizeof(literal))))

/* Writes where /proc/self or /proc/thread-self leads, and returns as a string's read does. */
__noinline int lookup_self_text(struct lookup *lookup, __u64 inode_address, int thread)
{
	struct super_block *system = (void *)BPF_CORE_READ((struct inode *)inode_address, i_sb);
	struct proc_fs_info *info = BPF_CORE_READ(system, s_fs_info);
	__u32 level = BPF_CORE_READ(info, pid_ns, level);
	struct task_struct *task = current_task();
	struct upid *process = pid_at_level(BPF_CORE_READ(task, group_leader, thread_pid), level);
	struct upid *own = pid_at_level(BPF_CORE_READ(task, thread_pid), level);
	__u32 pid = BPF_CORE_READ(process, nr), tid = BPF_CORE_READ(own, nr);

	if (!lookup)
		return 0;
	return thread ? print_apart(lookup->link, LINK_TEXT, "%u/task/%u", pid, tid) :
			print_apart(lookup->link, LINK_TEXT, "%u", pid);
}

/* A link in a task's folder of /proc has no text, but leads straight to what the task has open. */
__noinline int lookup_task_link(struct lookup *lookup, __u64 inode_address, __u32 length)
{
	struct proc_inode *inode =
		(void *)(inode_address - bpf_core_field_offset(struct proc_inode, vfs_inode));
	struct task_struct *task = task_of_pid(BPF_CORE_READ(inode, pid));
	const struct path *path = NULL;
	struct file *file = NULL;
	const char *name;

	if (!lookup || !task)
		return false;
	name = lookup_text(lookup, lookup->rest);
	/* The names in map_files begin with a digit too, but are longer. */
	if (*name <= '9' && length <= FD_DIGITS)
		file = task_file(task, BPF_CORE_READ(inode, fd));
	else if (length == 3 && TEXT_IS(name, "exe"))
		file = task_program(task);
	else if ((length == 3 && TEXT_IS(name, "cwd")) || (length == 4 && TEXT_IS(name, "root")))
		path = task_directory(task, length == 4);
	if (!file && !path)
		return false;
	place_set(&lookup->at, file ? &file->f_path : path);
	lookup->rest += length;
	return true;
}

static __always_inline enum lookup_end lookup_follow(struct lookup *lookup, struct inode *inode,
						     __u32 length)
{
	const char *text = BPF_CORE_READ((struct inode *)inode, i_link);
	const char *name = lookup_text(lookup, lookup->rest);
	__u64 size = bpf_probe_read_kernel_str(lookup->link, LINK_TEXT, text) - 1;

	if (++lookup->links > LOOKUP_LINKS)
		return LOOKUP_DONE;
	if (!text && BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC) {
		bool thread = length == 11 && TEXT_IS(name, "thread-");

		if (!thread && !(length == 4 && TEXT_IS(name, "self")))
			return lookup_task_link(lookup, (__u64)inode, length) ? LOOKUP_GOES_ON :
										LOOKUP_UNREAD;
		size = (__u32)lookup_self_text(lookup, (__u64)inode, thread) - 1;
	}
	barrier_var(size);
	if (size >= LINK_TEXT - 1 || size > lookup->rest) {
		lookup->link_inode = BPF_CORE_READ(inode, i_ino);
		return LOOKUP_UNREAD;
	}
	barrier_var(size);
	lookup->rest += length - size;
	bpf_probe_read_kernel(lookup_text(lookup, lookup->rest), size & (LINK_TEXT - 1),
			      lookup->link);
	if (lookup->link[0] == '/')
		lookup->at = lookup->root;
	return LOOKUP_GOES_ON;
}

/* FUSE and 9p can be mounted so that a name leaves the cache as soon as it has been used. */
static __always_inline bool lookup_may_have_forgotten(const struct lookup *lookup)
{
	struct dentry *folder = (void *)lookup->at.dentry;
	unsigned long magic = BPF_CORE_READ(folder, d_sb, s_magic);

	return magic == FUSE_SUPER_MAGIC || magic == V9FS_MAGIC;
}

static __always_inline enum lookup_end lookup_name(struct lookup *lookup)
{
	struct dentry *dentry = (void *)lookup->at.dentry;
	const struct dentry_operations *operations = BPF_CORE_READ(dentry, d_op);
	const char *name = lookup_text(lookup, lookup->rest);
	__u32 length = lookup_name_length(lookup);
	struct inode *inode;

	if (!*name)
		return LOOKUP_DONE;
	if (!length || (length == 1 && name[0] == '.')) {
		lookup->rest++;
		return LOOKUP_GOES_ON;
	}
	if (length == 2 && name[0] == '.' && name[1] == '.') {
		lookup->went_up = true;
		lookup_go_up(lookup);
		return LOOKUP_GOES_ON;
	}
	lookup->last_length = *lookup_text(lookup, lookup->rest + length) ? 0 : length;
	if (length > NAME_MAX || (lookup->nofollow && lookup->last_length))
		return LOOKUP_DONE;
	/* A file system that ignores case has a hash of its own. */
	if (!lookup->table.buckets || BPF_CORE_READ(operations, d_hash))
		return LOOKUP_UNREAD;
	dentry = (void *)lookup_child(lookup, lookup_hash(lookup, length), length);
	inode = BPF_CORE_READ(dentry, d_inode);
	if (!inode)
		return dentry ? LOOKUP_DONE : LOOKUP_UNCACHED;
	if (S_ISLNK(BPF_CORE_READ(inode, i_mode)))
		return lookup_follow(lookup, inode, length);
	lookup->rest += length;
	/* A mount on the last name would not change how it is spelt. */
	lookup->at.dentry = (__u64)dentry;
	if (!lookup->last_length)
		lookup_enter(lookup, (__u64)dentry);
	return LOOKUP_GOES_ON;
}

static long lookup_step(__u32 round, struct lookup **context)
{
	struct lookup *lookup = *context;

	if (lookup->sibling)
		lookup_next_mount(lookup);
	else
		lookup->end = lookup_name(lookup);
	return lookup->end != LOOKUP_GOES_ON;
}

/*
 * Look up the path at the user's `address`, from descriptor `dir`. Afterwards the path is that of
 * `at`, followed by the text from `rest` on. `table` and `nofollow` are the caller's to set.
 */
static __always_inline void lookup_path(struct lookup *lookup, int dir, __u64 address)
{
	long size = bpf_probe_read_user_str(lookup->text + PATH_MAX, PATH_MAX,
					    (void *)arch_untagged(address));
	struct task_struct *task = current_task();
	struct file *file = task_file(task, dir);
	struct lookup *context = lookup;

	lookup->rest = PATH_MAX;
	lookup->absolute = lookup->text[PATH_MAX] == '/';
	lookup->links = lookup->went_up = lookup->last_length = lookup->sibling =
		lookup->link_inode = 0;
	lookup->end = LOOKUP_GOES_ON;
	place_set(&lookup->root, task_directory(task, true));
	if (size <= 0)
		return;
	if (lookup->absolute)
		lookup->at = lookup->root;
	else if (file || dir == AT_FDCWD)
		place_set(&lookup->at, file ? &file->f_path : task_directory(task, false));
	else
		return;
	bpf_loop(LOOKUP_STEPS, lookup_step, &context, 0);
}

/*
 * The table's address and size are private to the kernel, so they are worked out from where some
 * names hang. Going back along a chain, the first link that is not itself in a node is the bucket.
 */
static __always_inline void lookup_sample(struct lookup *lookup, struct dentry *dentry,
					  struct dcache_sample *sample)
{
	struct hlist_bl_node *node = &dentry->d_hash;
	__u32 length = BPF_CORE_READ(dentry, d_name.len);

	lookup->rest = 0;
	lookup->at.dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	bpf_probe_read_kernel_str(lookup->text, NAME_MAX + 1, BPF_CORE_READ(dentry, d_name.name));
	sample->hash = lookup_hash(lookup, length);
	sample->bucket = 0;
	for (int i = 0; i < LOOKUP_CHAIN; i++) {
		__u64 back;

		node = (void *)BPF_CORE_READ(node, pprev);
		bpf_probe_read_kernel(&back, sizeof(back), BPF_CORE_READ(node, pprev));
		if ((back & ~1UL) != (__u64)node) {
			sample->bucket = (__u64)node;
			break;
		}
	}
}
