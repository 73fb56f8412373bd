/* The address space, and where its pages live. */
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/fcntl.h>
#include <linux/memfd.h>
#include <linux/mempolicy.h>
#include <linux/mman.h>

const struct result r_address = { &LONG(FORMAT_ADDRESS, .show = put_hex) };
static const struct type t_protection =
	FLAGS_LONG(NAMES("PROT_???", N(PROT_NONE), N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC),
			 N(PROT_SEM), N(PROT_GROWSDOWN), N(PROT_GROWSUP) ARCH_PROT_FLAGS));
static const struct names map_kinds = NAMES("MAP_???", N(MAP_FILE), N(MAP_SHARED), N(MAP_PRIVATE),
					    N(MAP_SHARED_VALIDATE), V(MAP_DROPPABLE, 8));
static const struct names map_flags = NAMES(
	NULL, N(MAP_FIXED), N(MAP_ANONYMOUS) ARCH_MAP_FLAGS, N(MAP_NORESERVE), N(MAP_POPULATE),
	N(MAP_NONBLOCK), N(MAP_GROWSDOWN), N(MAP_DENYWRITE), N(MAP_EXECUTABLE), N(MAP_LOCKED),
	N(MAP_STACK), N(MAP_HUGETLB), N(MAP_SYNC), N(MAP_FIXED_NOREPLACE));

void put_huge_size(struct decoder *d, uint64_t flags, const char *shift_name)
{
	if (!(flags & HUGE_BITS))
		return;
	put_open(d, GROUP_TEXT);
	put_uint(d, (flags & HUGE_BITS) >> HUGETLB_FLAG_ENCODE_SHIFT);
	put_raw(d, "<<");
	put_name_decimal(d, shift_name, HUGETLB_FLAG_ENCODE_SHIFT);
	put_close(d);
}

static void show_map_flags(struct decoder *d, uint64_t flags)
{
	if (!put_symbolic(d, GROUP_FLAGS, flags, FORMAT_HEX))
		return;
	put_enum_and_flags(d, &map_kinds, MAP_TYPE, &map_flags, flags & ~HUGE_BITS);
	put_huge_size(d, flags, "MAP_HUGE_SHIFT");
	put_close(d);
}

static void show_page_offset(struct decoder *d, uint64_t pages)
{
	put_hex(d, pages << 12); /* mmap2's unit, whatever the size of a page */
}

static const struct type t_map_flags = CUSTOM(32, show_map_flags);

#define RANGE (addr, t_addr), (length, t_ulong)
#define MAPPING RANGE, (prot, t_protection), (flags, t_map_flags), (fd, t_fd)

SYSCALL(brk, CLASS_MEMORY, r_address, (addr, t_addr));
SYSCALL(mmap, CLASS_MEMORY | CLASS_DESC, r_address, MAPPING, (offset, t_hex_long));
SYSCALL(mmap2, CLASS_MEMORY | CLASS_DESC, r_address, MAPPING,
	(offset, CUSTOM_LONG(show_page_offset)));
SYSCALL(munmap, CLASS_MEMORY, r_int, RANGE);
SYSCALL(mprotect, CLASS_MEMORY, r_int, RANGE, (prot, t_protection));
SYSCALL(mseal, CLASS_MEMORY, r_int, RANGE, (flags, t_hex_long));
SYSCALL(remap_file_pages, CLASS_MEMORY, r_int, RANGE, (prot, t_protection), (pgoff, t_ulong),
	(flags, t_map_flags));

static const struct names remap_flags =
	NAMES("MREMAP_???", N(MREMAP_MAYMOVE), N(MREMAP_FIXED), N(MREMAP_DONTUNMAP));
static const struct names sync_flags = NAMES("MS_???", N(MS_SYNC), N(MS_ASYNC), N(MS_INVALIDATE));
static const struct names shadow_stack_flags =
	NAMES("SHADOW_STACK_???", V(SHADOW_STACK_SET_TOKEN, 1), V(SHADOW_STACK_SET_MARKER, 2));

SYSCALL(mremap, CLASS_MEMORY, r_address, (old_address, t_addr), (old_size, t_ulong),
	(new_size, t_ulong), (flags, FLAGS_LONG(remap_flags)),
	(new_address, TYPE(CASES(ARG(3), t_none, (MREMAP_MAYMOVE | MREMAP_FIXED, t_addr)),
			   .mask = MREMAP_MAYMOVE | MREMAP_FIXED)));
SYSCALL(msync, CLASS_MEMORY, r_int, RANGE, (flags, FLAGS(sync_flags)));
SYSCALL(map_shadow_stack, CLASS_MEMORY, r_address, RANGE, (flags, FLAGS(shadow_stack_flags)));

static void show_resident(struct decoder *d, uint64_t byte)
{
	put_uint(d, byte & 1);
}

static const struct type t_resident = CUSTOM(8, show_resident);

static void show_residence(struct decoder *d, uint64_t addr)
{
	uint64_t length = d->regs->args[1], page = arch_page_size();

	if (d->error)
		put_unread(d, addr, 0);
	else
		put_array_at(d, &t_resident, addr, length / page + !!(length % page));
}

/* The shape overstates the vector, which has one byte for each page. */
SYSCALL(mincore, CLASS_MEMORY, r_int, RANGE,
	(vec, OUT(ARRAY(t_resident, ARG(1)), .show = show_residence)));

static const struct type t_advice =
	ENUM(NAMES("MADV_???", N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED),
		   N(MADV_DONTNEED), N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_DOFORK),
		   N(MADV_MERGEABLE), N(MADV_UNMERGEABLE), N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE),
		   N(MADV_DONTDUMP), N(MADV_DODUMP), N(MADV_WIPEONFORK), N(MADV_KEEPONFORK),
		   N(MADV_COLD), N(MADV_PAGEOUT), N(MADV_POPULATE_READ), N(MADV_POPULATE_WRITE),
		   N(MADV_DONTNEED_LOCKED), N(MADV_COLLAPSE), N(MADV_HWPOISON),
		   N(MADV_SOFT_OFFLINE), V(MADV_GUARD_INSTALL, 102), V(MADV_GUARD_REMOVE, 103)));
const struct type t_iov_range = ABI_STRUCT(range, (iov_base, t_addr), (iov_len, t_ulong));

SYSCALL(madvise, CLASS_MEMORY, r_int, RANGE, (advice, t_advice));
SYSCALL(process_madvise, CLASS_DESC, r_int, (pidfd, t_fd), (iovec, IN(ARRAY(t_iov_range, ARG(2)))),
	(vlen, t_ulong), (advice, t_advice), (flags, t_hex));
SYSCALL(process_mrelease, CLASS_DESC, r_int, (pidfd, t_fd), (flags, t_hex));

#define REMOTE                                                                                \
	(liovcnt, t_ulong), (remote_iov, IN(ARRAY(t_iov_range, ARG(4)))), (riovcnt, t_ulong), \
		(flags, t_ulong)

SYSCALL(process_vm_readv, 0, r_int, (pid, t_pid),
	(local_iov, OUT(IOVEC(ARG(2)), .flags = TYPE_ON_ERROR)), REMOTE);
SYSCALL(process_vm_writev, 0, r_int, (pid, t_pid), (local_iov, IN(IOVEC(ARG(2)))), REMOTE);

SYSCALL(mlock, CLASS_MEMORY, r_int, RANGE);
SYSCALL(mlock2, CLASS_MEMORY, r_int, RANGE, (flags, FLAGS(NAMES("MLOCK_???", N(MLOCK_ONFAULT)))));
SYSCALL(munlock, CLASS_MEMORY, r_int, RANGE);
SYSCALL(mlockall, CLASS_MEMORY, r_int,
	(flags, FLAGS(NAMES("MCL_???", N(MCL_CURRENT), N(MCL_FUTURE), N(MCL_ONFAULT)))));
SYSCALL(munlockall, CLASS_MEMORY, r_int);

static const struct names key_rights =
	NAMES("PKEY_???", N(PKEY_DISABLE_ACCESS), N(PKEY_DISABLE_WRITE),
	      V(PKEY_DISABLE_EXECUTE, 4) ARCH_PKEY_RIGHTS);

SYSCALL(pkey_alloc, 0, r_int, (flags, t_hex_long), (access_rights, FLAGS_LONG(key_rights)));
SYSCALL(pkey_free, 0, r_int, (pkey, t_int));
SYSCALL(pkey_mprotect, CLASS_MEMORY, r_int, RANGE, (prot, t_protection), (pkey, t_int));

static const struct names memfd_flags =
	NAMES("MFD_???", N(MFD_CLOEXEC), N(MFD_ALLOW_SEALING), N(MFD_HUGETLB),
	      V(MFD_NOEXEC_SEAL, 8), V(MFD_EXEC, 0x10));

static void show_memfd_flags(struct decoder *d, uint64_t flags)
{
	if (!(flags & HUGE_BITS)) {
		put_flags(d, &memfd_flags, flags);
	} else if (put_symbolic(d, GROUP_FLAGS, flags, FORMAT_HEX)) {
		if (flags & ~HUGE_BITS)
			put_flags(d, &memfd_flags, flags & ~HUGE_BITS);
		put_huge_size(d, flags, "MFD_HUGE_SHIFT");
		put_close(d);
	}
}

static const struct names userfault_flags =
	NAMES("UFFD_???", V(UFFD_USER_MODE_ONLY, 1), N(O_NONBLOCK), N(O_CLOEXEC));

SYSCALL(memfd_create, CLASS_DESC, r_fd, (name, IN(STRING(.max = 250, .flags = TYPE_TEXT))),
	(flags, CUSTOM(32, show_memfd_flags)));
SYSCALL(memfd_secret, CLASS_DESC, r_fd, (flags, FLAGS(NAMES(NULL, N(O_CLOEXEC)))));
SYSCALL(userfaultfd, CLASS_DESC, r_fd, (flags, FLAGS(userfault_flags)));

/* NUMA */

static const struct names policies =
	NAMES("MPOL_???", N(MPOL_DEFAULT), N(MPOL_PREFERRED), N(MPOL_BIND), N(MPOL_INTERLEAVE),
	      N(MPOL_LOCAL), N(MPOL_PREFERRED_MANY), V(MPOL_WEIGHTED_INTERLEAVE, 6));
static const struct names policy_flags =
	NAMES(NULL, N(MPOL_F_STATIC_NODES), N(MPOL_F_RELATIVE_NODES), N(MPOL_F_NUMA_BALANCING));

static void show_policy(struct decoder *d, uint64_t mode)
{
	uint64_t policy = mode & ~(uint64_t)MPOL_MODE_FLAGS;

	if (!names_find(&policies, policy)) {
		put_enum(d, &policies, mode);
	} else if (put_symbolic(d, GROUP_FLAGS, mode, FORMAT_HEX)) {
		put_enum_and_flags(d, &policies, ~(uint64_t)MPOL_MODE_FLAGS, &policy_flags, mode);
		put_close(d);
	}
}

static void show_node_word(struct decoder *d, uint64_t word)
{
	put_mask(d, word, decode_word(d) * 2);
}

static const struct type t_node_word = CUSTOM_LONG(show_node_word);

/* The kernel takes one bit fewer than `maxnode` says. */
static void show_nodes(struct decoder *d, uint64_t addr)
{
	uint64_t maxnode = d->regs->args[d->type->target->length.arg];
	unsigned int bits = decode_word(d) * 8;

	if ((d->error && maxnode) || maxnode == 1 || maxnode > UINT64_MAX - bits)
		put_unread(d, addr, 0);
	else
		put_array_at(d, &t_node_word, addr, (maxnode + bits - 2) / bits);
}

#define NODES(maxnode) ARRAY(t_node_word, ARG(maxnode, .unit = UNIT_BITS))

static const struct names bind_flags =
	NAMES("MPOL_???", N(MPOL_MF_STRICT), N(MPOL_MF_MOVE), N(MPOL_MF_MOVE_ALL));
static const struct names move_flags = NAMES("MPOL_???", N(MPOL_MF_MOVE), N(MPOL_MF_MOVE_ALL));
static const struct names query_flags =
	NAMES("MPOL_???", N(MPOL_F_NODE), N(MPOL_F_ADDR), N(MPOL_F_MEMS_ALLOWED));

SYSCALL(mbind, CLASS_MEMORY, r_int, RANGE, (mode, CUSTOM_LONG(show_policy)),
	(nodemask, IN(NODES(4), .show = show_nodes)), (maxnode, t_ulong),
	(flags, FLAGS(bind_flags)));
SYSCALL(set_mempolicy, CLASS_MEMORY, r_int, (mode, CUSTOM(32, show_policy)),
	(nodemask, IN(NODES(2), .show = show_nodes)), (maxnode, t_ulong));
SYSCALL(get_mempolicy, CLASS_MEMORY, r_int, (mode, OUT(CUSTOM(32, show_policy))),
	(nodemask, OUT(NODES(2), .show = show_nodes)), (maxnode, t_ulong), (addr, t_addr),
	(flags, FLAGS_LONG(query_flags)));
SYSCALL(set_mempolicy_home_node, CLASS_MEMORY, r_int, RANGE, (home_node, t_ulong),
	(flags, t_hex_long));
SYSCALL(migrate_pages, CLASS_MEMORY, r_int, (pid, t_pid), (maxnode, t_ulong),
	(old_nodes, IN(NODES(1), .show = show_nodes)),
	(new_nodes, IN(NODES(1), .show = show_nodes)));
SYSCALL(move_pages, CLASS_MEMORY, r_int, (pid, t_pid), (count, t_ulong),
	(pages, IN(ARRAY(t_addr, ARG(1)))), (nodes, IN(ARRAY(t_int, ARG(1)))),
	(status, SWITCH(ARG(1), OUT(ARRAY(t_errno, ARG(1))), (0, IN(ARRAY(t_errno, ARG(1)))))),
	(flags, FLAGS(move_flags)));
