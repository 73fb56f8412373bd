/* What is read of the kernel's rings and requests, from Linux 6.0 on. */
#pragma once

#include "bpf/lib/dentry.h"
#include "bpf/lib/fs.bpf.h"
#include "bpf/lib/kernel.bpf.h"

/* The stable interface, which <linux/io_uring.h> spells differently in each release. */
struct sqe {
	__u8 opcode, flags;
	__u16 ioprio;
	__s32 fd;
	__u64 off, addr;
	__u32 len, op_flags;
	__u64 user_data;
	__u16 buf_group, personality;
	__u32 file_index;
	__u64 addr3, padding;
};

struct cqe {
	__u64 user_data;
	__s32 res;
	__u32 flags;
};

#define IOSQE_FIXED_FILE (1 << 0)
#define IOSQE_IO_DRAIN (1 << 1)
#define IOSQE_BUFFER_SELECT (1 << 5)
#define IOSQE_CQE_SKIP_SUCCESS (1 << 6)
#define IOSQE_ALL 0x7f
#define IORING_CQE_F_BUFFER (1 << 0)
#define IORING_CQE_F_MORE (1 << 1)
#define IORING_CQE_F_NOTIF (1 << 3)
#define IORING_SETUP_SQE128 (1 << 10)
#define IORING_ENTER_REGISTERED_RING (1 << 4)
#define IORING_FILE_INDEX_ALLOC (~0U)
#define IORING_OP_ACCEPT 13
#define SPLICE_F_FD_IN_FIXED (1U << 31)

#define IO_RING_F_COMPAT (1 << 11)
#define IO_RINGFD_REG_MAX 16
#define FIXED_FILE_TAGS 7UL
#define GOLDEN_RATIO_64 0x61c8864680b583ebULL
/* More multishot requests than this in one bucket would make cancelling them slow too. */
#define BUCKET_SEARCH_MAX 256

struct CORE_TYPE io_wq_work_node {
	struct io_wq_work_node *next;
};

struct CORE_TYPE io_wq_work_list {
	struct io_wq_work_node *first;
};

struct CORE_TYPE io_hash_bucket {
	struct hlist_head list;
};

struct CORE_TYPE io_hash_table {
	struct io_hash_bucket *hbs;
	unsigned int hash_bits;
};

struct CORE_TYPE io_rsrc_node {
	unsigned long file_ptr;
};

struct CORE_TYPE io_rings {
	struct {
		__u32 head;
	} CORE_TYPE sq;
};

struct CORE_TYPE io_ring_ctx {
	unsigned int flags, int_flags, compat : 1;
	struct io_rings *rings;
	__u32 *sq_array;
	void *sq_sqes;
	unsigned int cached_sq_head, sq_entries, nr_user_files;
	struct {
		void *files; /* before 6.13 */
		struct {
			unsigned int nr;
			struct io_rsrc_node **nodes;
		} CORE_TYPE data;
	} CORE_TYPE file_table;
	struct {
		struct io_wq_work_node free_list;
		struct {
			struct io_kiocb *head;
		} CORE_TYPE link;
	} CORE_TYPE submit_state;
	struct io_wq_work_list locked_free_list;
	struct io_hash_table cancel_table, cancel_table_locked;
};

struct CORE_TYPE io_kiocb {
	struct file *file;
	__u8 opcode;
	unsigned int flags; /* the low bits are the SQE's */
	struct {
		__u64 user_data;
		__s32 res;
	} CORE_TYPE cqe;
	struct io_ring_ctx *ctx;
	struct io_wq_work_node comp_list;
	struct hlist_node hash_node;
	void *async_data;
};

/* These three overlay the start of a request. */
struct CORE_TYPE io_rw {
	__u64 addr;
};

struct CORE_TYPE io_sr_msg {
	void *buf;
	unsigned int done_io;
};

struct CORE_TYPE io_accept {
	__u32 file_slot;
};

struct CORE_TYPE io_async_msghdr {
	struct {
		struct {
			__u8 iter_type;
			size_t iov_offset;
			void *ubuf;
		} CORE_TYPE msg_iter;
	} CORE_TYPE msg;
};

struct CORE_TYPE io_uring_task {
	struct file *registered_rings[IO_RINGFD_REG_MAX];
};

struct CORE_TYPE task_struct___uring {
	struct io_uring_task *io_uring;
};

static __always_inline __u64 word_at(const void *address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

static __always_inline struct file *ring_fixed_file(struct io_ring_ctx *ring, __u32 slot)
{
	struct io_rsrc_node *node;
	__u64 tagged = 0;

	if (bpf_core_field_exists(ring->file_table.files)) {
		if (slot < BPF_CORE_READ(ring, nr_user_files))
			tagged = word_at((__u64 *)BPF_CORE_READ(ring, file_table.files) + slot);
	} else if (bpf_core_field_exists(ring->file_table.data) &&
		   slot < BPF_CORE_READ(ring, file_table.data.nr)) {
		node = (void *)word_at(BPF_CORE_READ(ring, file_table.data.nodes) + slot);
		tagged = BPF_CORE_READ(node, file_ptr);
	}
	return (void *)(tagged & ~FIXED_FILE_TAGS);
}

/* For the numbers that are no descriptors: FD_FIXED and a slot, and FD_UNKNOWN. */
static __always_inline struct file *request_file(struct io_kiocb *request, int fd)
{
	if (!request || !bpf_core_field_exists(request->cqe))
		return NULL;
	if (fd == FD_UNKNOWN)
		return BPF_CORE_READ(request, file);
	return ring_fixed_file(BPF_CORE_READ(request, ctx), fd - FD_FIXED);
}

static __always_inline bool ring_is_compat(struct io_ring_ctx *ring)
{
	if (bpf_core_field_exists(ring->int_flags))
		return BPF_CORE_READ(ring, int_flags) & IO_RING_F_COMPAT;
	return BPF_CORE_READ_BITFIELD_PROBED(ring, compat);
}

/* The program may not reuse it before the kernel has taken the whole batch. */
static __always_inline void *ring_sqe(struct io_ring_ctx *ring, __u32 position)
{
	__u32 index = position & (BPF_CORE_READ(ring, sq_entries) - 1);
	__u32 *array = BPF_CORE_READ(ring, sq_array);

	if (array)
		bpf_probe_read_kernel(&index, sizeof(index), array + index);
	index <<= !!(BPF_CORE_READ(ring, flags) & IORING_SETUP_SQE128);
	return BPF_CORE_READ(ring, sq_sqes) + index * sizeof(struct sqe);
}

/* The SQE that the kernel has just prepared a request from. Returns false if it has changed. */
static __always_inline bool request_read_sqe(struct io_kiocb *request, struct sqe *sqe)
{
	struct io_ring_ctx *ring = BPF_CORE_READ(request, ctx);
	__u64 user_data = BPF_CORE_READ(request, cqe.user_data);
	__u32 head = BPF_CORE_READ(ring, cached_sq_head);
	__u8 opcode = BPF_CORE_READ(request, opcode);

	/* With IORING_SETUP_SQE_MIXED it may have taken two places. */
	for (__u32 back = 1; back <= 2; back++) {
		bpf_probe_read_kernel(sqe, sizeof(*sqe), ring_sqe(ring, head - back));
		if (sqe->opcode == opcode && sqe->user_data == user_data)
			return true;
	}
	return false;
}

struct poll_search {
	struct hlist_node *node;
	__u64 user_data;
	struct io_kiocb *found;
};

static long try_next_poll(__u32 round, struct poll_search *search)
{
	struct io_kiocb *request =
		(void *)search->node - bpf_core_field_offset(struct io_kiocb, hash_node);

	if (!search->node)
		return true;
	search->node = (void *)word_at(search->node);
	if (BPF_CORE_READ(request, cqe.user_data) != search->user_data)
		return false;
	search->found = request;
	return true;
}

static __always_inline void search_polls(struct poll_search *search, struct io_hash_table *table)
{
	__u64 bucket =
		search->user_data * GOLDEN_RATIO_64 >> (64 - BPF_CORE_READ(table, hash_bits));
	struct io_hash_bucket *head = (void *)BPF_CORE_READ(table, hbs) +
				      bucket * bpf_core_type_size(struct io_hash_bucket);

	search->node = BPF_CORE_READ(head, list.first);
	bpf_loop(BUCKET_SEARCH_MAX, try_next_poll, search, 0);
}

/* The request that waits for its file under this name, as a cancellation would find it; or NULL. */
static __always_inline struct io_kiocb *ring_find_poll(struct io_ring_ctx *ring, __u64 user_data)
{
	struct poll_search search = { .user_data = user_data };

	search_polls(&search, &ring->cancel_table);
	if (bpf_core_field_exists(ring->cancel_table_locked))
		search_polls(&search, &ring->cancel_table_locked);
	return search.found;
}

/* The ring that the current task has registered under this number. */
static __always_inline struct file *registered_ring(__u32 index)
{
	struct io_uring_task *own =
		BPF_CORE_READ((struct task_struct___uring *)current_task(), io_uring);

	return (void *)word_at((__u64 *)&own->registered_rings + index % IO_RINGFD_REG_MAX);
}

/*
 * The provided buffer that a receive has put `size` bytes in, or 0. From 6.10 only its message
 * has the address. That is `message`, if no other request has taken it over.
 */
static __always_inline __u64 received_buffer(struct io_sr_msg *request,
					     struct io_async_msghdr *message, __u32 size)
{
	__u64 buffer = (__u64)BPF_CORE_READ(request, buf);

	if (BPF_CORE_READ(request, done_io))
		return 0;
	/* The first type of iterator is that of a single buffer. */
	if (buffer || BPF_CORE_READ(message, msg.msg_iter.iter_type) ||
	    BPF_CORE_READ(message, msg.msg_iter.iov_offset) != size)
		return buffer;
	return (__u64)BPF_CORE_READ(message, msg.msg_iter.ubuf);
}
