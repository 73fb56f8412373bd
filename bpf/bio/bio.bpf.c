/*
 * Follow each block I/O from its submission to its completion. docs/internals/bio.md has the
 * reasons for this design.
 *
 * Each bio gets a record in `ios` as it is submitted, the last moment at which the current task
 * means anything. When a request is issued, the records of its bios are summed up in that of the
 * last one: `biotail` stays the same through requeues, partial completions and flush sequences.
 */
#include "bpf/bio/links.bpf.h"
#include "bpf/bio/tally.bpf.h"

#include <linux/major.h>

/* Where the latest I/O on each disk ends. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u64);
} heads SEC(".maps");

struct submission {
	struct bio_io io;
	struct submitter submitter;
};

/* Bios are submitted only by tasks, so one for each CPU is enough. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct submission);
} submissions SEC(".maps");

static __always_inline struct bio_io *io_at(const void *address)
{
	return bpf_map_lookup_elem(&ios, &address);
}

static __always_inline bool io_is_wanted(const struct bio_io *io)
{
	return io->row.cause.wanted && io->row.event.flags & BIO_ON_DISK;
}

static __always_inline void io_set_extent(struct bio_io *io, __u64 sector, __u32 bytes)
{
	io->row.sector = sector;
	io->row.bytes = io->row.owner_bytes = io->row.file_bytes = bytes;
}

static __always_inline void io_set_disk(struct bio_io *io, struct gendisk *disk)
{
	io->disk = disk_number(disk);
	bpf_core_read(io->row.disk, sizeof(io->row.disk), &disk->disk_name);
	if (!config.only_device || config.only_device == io->disk)
		io->row.event.flags |= BIO_ON_DISK;
}

static __always_inline void io_set_partition(struct bio_io *io, struct part *part)
{
	io->row.partition = part_number(part);
	if (config.only_device && config.only_device == part_device(part))
		io->row.event.flags |= BIO_ON_DISK;
}

/* Returns the stored record, or NULL if there is no room. */
static __always_inline struct bio_io *io_store(const void *address, const struct bio_io *io)
{
	struct bio_io *stored;

	if (!bpf_map_update_elem(&ios, &address, io, BPF_NOEXIST))
		return io_at(address);
	stored = io_at(address);
	if (!stored) {
		__sync_fetch_and_add(&state.overflows.in_flight, 1);
		return NULL;
	}
	/* The address is in use again, so we have missed the end of what was there. */
	if (io_is_wanted(stored) && !(stored->row.event.flags & BIO_REPORTED)) {
		__sync_fetch_and_add(&state.missed_ends, 1);
		stream_count_lost();
	}
	*stored = *io;
	return stored;
}

/* Note where the disk's latest I/O ends. Returns this one's pattern, as a flag. */
static __noinline int io_move_head(const struct bio_io *io)
{
	__u64 *head, end;
	__u32 disk;
	int pattern;

	if (!config.find_pattern || !io->row.bytes)
		return 0;
	disk = io->disk;
	head = bpf_map_lookup_elem(&heads, &disk);
	end = io->row.sector + io->row.bytes / SECTOR_SIZE;
	pattern = head && *head == io->row.sector ? BIO_SEQUENTIAL : BIO_RANDOM;
	if (head)
		*head = end;
	else
		bpf_map_update_elem(&heads, &disk, &end, BPF_ANY);
	return pattern;
}

static __always_inline void io_mark_issued(struct bio_io *io, __u64 now)
{
	io->row.issued = now;
	io->row.event.flags |= io_move_head(io);
}

static __always_inline void io_send(void *ctx, struct bio_io *io)
{
	__u64 start = io->row.issued ?: io->row.queued;

	if (!io_is_wanted(io) || !target_enabled())
		return;
	if (!config.min_latency || io->row.error ||
	    bpf_ktime_get_ns() - start >= config.min_latency)
		stream_emit(ctx, &io->row.event, sizeof(io->row));
}

/* Turn a volume's row into that of the disk which it handed the bio to. */
static __noinline void io_descend(struct bio_io *io)
{
	if (!(io->row.event.flags & BIO_IMPLIED))
		io->row.event.flags = (io->row.event.flags & ~BIO_ON_DISK) | BIO_STACKED;
	io->row.sector += io->handed.shift;
	io_set_disk(io, (void *)io->handed.disk);
	io_set_partition(io, (void *)io->handed.part);
}

static __always_inline void io_report(void *ctx, struct bio_io *io)
{
	if (io->row.event.flags & BIO_REPORTED)
		return;
	io->row.event.flags |= BIO_REPORTED;
	/* A flush command that the kernel has added is the disk's alone. */
	if (!io->handed.disk || !(io->row.event.flags & BIO_IMPLIED))
		io_send(ctx, io);
	if (io->handed.disk) {
		io_descend(io);
		io_send(ctx, io);
	}
}

/* Volumes. */

static __always_inline struct place place_of(__u32 disk, __u64 sector, __u32 op)
{
	return (struct place){ op == BIO_OP_FLUSH ? 0 : sector, disk, op };
}

static __always_inline void place_mark(const struct bio_io *io, __u64 sector, __u32 op,
				       const struct bio *bio)
{
	struct place place = place_of(io->disk, sector, op);

	link_put(&places, &place_count, &place, &bio);
}

/* The volume's bio at a place, if it is still in flight there. */
static __always_inline __u64 place_find(const struct place *place)
{
	__u64 *found = bpf_map_lookup_elem(&places, place), bio = found ? *found : 0;
	const struct bio_io *io = io_at((void *)bio);

	if (!io || io->disk != place->disk)
		return 0;
	if (place->op == BIO_OP_FLUSH)
		return io->row.event.flags & BIO_PREFLUSH ? bio : 0;
	return io->row.op == place->op &&
			       place->sector - io->row.sector < io->row.bytes / SECTOR_SIZE ?
		       bio :
		       0;
}

/* A volume has no queue that we could see, so its bios count as issued at once. */
static __always_inline void volume_issue(void *ctx, struct bio_io *io, struct bio *bio)
{
	tally_bios(ctx, TALLY_AT_SUBMIT, io, bio, bio);
	io_mark_issued(io, io->row.queued);
	place_mark(io, io->row.sector, io->row.op, bio);
	if (io->row.op != BIO_OP_FLUSH && io->row.event.flags & BIO_PREFLUSH)
		place_mark(io, 0, BIO_OP_FLUSH, bio);
}

static __always_inline void origin_put(struct bio *bio, const struct origin *origin)
{
	link_put(&origins, &origin_count, &bio, origin);
	if (origin_count > LINKS_SAFE)
		__sync_fetch_and_add(&state.overflows.links, 1);
}

/* md says that a block of parity comes from sector 0, whoever is at work there. */
static __always_inline bool may_be_parity(struct bio *bio, __u32 from, __u64 sector)
{
	return BIO_MAJOR(from) == MD_MAJOR && !sector && BPF_CORE_READ(bio, bi_iter.bi_size) &&
	       !bio_is_clone(bio);
}

TRACEPOINT_PROG("raw_tp/block_bio_remap", bio_remapped)
{
	struct bio *bio = (void *)block_argument(ctx, config.bio_follows_queue, 0);
	__u32 from = block_argument(ctx, config.bio_follows_queue, 1);
	__u64 sector = block_argument(ctx, config.bio_follows_queue, 2);
	struct origin origin = { .target = bio_target(bio), .is_remapped = true };
	struct place place;

	/* From a partition to its disk it is the same bio. */
	if (from == part_device(bio_part(bio)) || !target_enabled())
		return 0;
	place = place_of(from, sector,
			 op_of(BPF_CORE_READ(bio, bi_opf), BPF_CORE_READ(bio, bi_iter.bi_size)));
	origin.upper = may_be_parity(bio, from, sector) ? 0 : place_find(&place);
	/* It is handed over as it is, and will not be queued again. */
	if (origin.upper == (__u64)bio) {
		link_drop(&places, &place_count, &place);
		return 0;
	}
	if (!origin.upper && place_count > LINKS_SAFE)
		__sync_fetch_and_add(&state.overflows.links, 1);
	origin_put(bio, &origin);
	return 0;
}

static __always_inline int volume_completed(void *ctx, struct bio *bio)
{
	struct bio_io *io = io_at(bio);
	struct place place;

	if (!io)
		return 0;
	if (io->row.event.flags & BIO_VOLUME) {
		io->row.error = errno_of(BPF_CORE_READ(bio, bi_status));
		io_report(ctx, io);
		place = place_of(io->disk, io->row.sector, io->row.op);
		if (place_find(&place) == (__u64)bio)
			link_drop(&places, &place_count, &place);
	} else if (io->row.issued || io->handed.disk) {
		/* NVMe multipath announces the end of a bio just before that of its request. */
		return 0;
	}
	/* On a disk, a bio that ends without a request was refused, and is not in diskstats. */
	bpf_map_delete_elem(&ios, &(__u64){ (__u64)bio });
	return 0;
}

/* Submission. */

/* On __blk_throtl_bio(). A bio that a cgroup's limit holds back is later queued by a worker. */
SEC("kprobe")
int BPF_KPROBE(bio_throttled, struct bio *bio)
{
	struct origin origin = { .target = bio_target(bio),
				 .task = bpf_get_current_task(),
				 .writer = writer_current_id() };
	const struct origin *known = bpf_map_lookup_elem(&origins, &(__u64){ (__u64)bio });

	/* The rest of a split bio comes by again, but is not queued again. */
	if (!target_enabled() || io_at(bio) || (known && known->target == origin.target))
		return 0;
	if (writer_remember(origin.writer) && HAS_STACKS)
		origin.stack = stack_take(ctx, SCRATCH_AT_SUBMIT) ?: BIO_STACK_NONE;
	origin_put(bio, &origin);
	return 0;
}

static __noinline bool io_inherit(struct bio_io *io, const struct writer *submitter,
				  __u64 upper_bio)
{
	const struct bio_io *upper = io_at((void *)upper_bio);

	if (!upper)
		return false;
	/* Two processes can be at one place at once, but each passes down only its own bio. */
	if (!submitter->is_kernel && upper->submitter != io->submitter)
		return false;
	io->row.cause = upper->row.cause;
	if (submitter->is_kernel)
		bpf_get_current_comm(io->row.cause.via, COMM_SIZE);
	io->shared_mapping = upper->shared_mapping;
	return true;
}

/* Apply the bio's origin, if one was noted. Returns whether that has given it a cause. */
static __noinline bool apply_origin(struct submission *submission, __u64 address)
{
	const struct origin *origin = bpf_map_lookup_elem(&origins, &address);
	const struct writer *writer;
	bool inherited = false;

	if (!origin)
		return false;
	if (origin->target != bio_target((struct bio *)address)) {
		/* Its bio failed before it was queued. */
	} else if (origin->is_remapped) {
		submission->io.row.event.flags |= BIO_STACKED;
		inherited =
			io_inherit(&submission->io, &submission->submitter.writer, origin->upper);
	} else if ((writer = bpf_map_lookup_elem(&writers, &origin->writer))) {
		submission->submitter.writer = *writer;
		submission->submitter.task = origin->task;
		submission->submitter.stack = origin->stack;
	}
	link_drop(&origins, &origin_count, &address);
	return inherited;
}

/* Fill in all but the cause. */
static __noinline void submission_describe(struct submission *submission, __u64 address)
{
	struct bio *bio = (void *)address;
	struct gendisk *disk = bio_disk(bio);
	struct part *part = bio_part(bio);
	__u32 opf = BPF_CORE_READ(bio, bi_opf), flags = flags_of(opf);
	struct writer *writer = &submission->submitter.writer;
	struct bio_io *io = &submission->io;

	*io = (struct bio_io){ .submitter = bpf_get_current_pid_tgid() };
	io->submitted = io->row.queued = bpf_ktime_get_ns();
	submission->submitter.task = bpf_get_current_task();
	submission->submitter.stack = 0;
	writer_describe(writer);
	if (writer->is_helper)
		bpf_get_current_comm(io->row.cause.via, COMM_SIZE);

	if (disk_is_volume(disk))
		flags |= BIO_VOLUME;
	if (flags & (BIO_PREFLUSH | BIO_FUA))
		flags |= BIO_FLUSHING;
	io->row.event.flags = flags;
	/* Not every volume announces what it passes down, from its own thread or from within. */
	if ((writer->is_kernel || bio_is_nested(bio)) && part_is_held(part))
		io->row.event.flags |= BIO_STACKED;
	io_set_disk(io, disk);
	io_set_partition(io, part);
	io_set_extent(io, BPF_CORE_READ(bio, bi_iter.bi_sector),
		      BPF_CORE_READ(bio, bi_iter.bi_size));
	io->row.op = op_of(opf, io->row.bytes);
}

/* What a page cache writes back has the stacks of its pages, which are looked up later. */
static __always_inline __u64 submission_stack(void *ctx, const struct submission *submission)
{
	const struct bio_event *row = &submission->io.row;

	if (!row->cause.wanted || !row->cause.owner.comm[0] || !bio_moves_data(row))
		return 0;
	if (row->cause.kind == BIO_KIND_WRITEBACK)
		return BIO_STACK_FORGOTTEN;
	return submission->submitter.stack ?: stack_take(ctx, SCRATCH_AT_SUBMIT);
}

/* Fires once for a bio, after its sector has become the disk's, and not for parts split off it. */
TRACEPOINT_PROG("raw_tp/block_bio_queue", bio_submitted)
{
	struct bio *bio = (void *)block_argument(ctx, config.bio_follows_queue, 0);
	struct submission *submission = array_at(&submissions, 0);
	struct source source = {};
	struct bio_io *io;

	if (!submission || !target_enabled())
		return 0;
	io = &submission->io;
	submission_describe(submission, (__u64)bio);
	if (!apply_origin(submission, (__u64)bio)) {
		cause_find(io, &submission->submitter, &source, (__u64)bio);
		if (HAS_STACKS)
			io->row.cause.stack = submission_stack(ctx, submission);
	}
	if (config.name_files && source.dentry)
		io->row.cause.file = name_dentry(ctx, SCRATCH_AT_SUBMIT, (void *)source.dentry);
	if (io->row.cause.kind == BIO_KIND_LOOP)
		io->row.event.flags |= BIO_STACKED;
	if (io->row.op == BIO_OP_FLUSH)
		cause_give_flush(&io->row.cause);

	io = io_store(bio, io);
	if (io && io->row.event.flags & BIO_VOLUME)
		volume_issue(ctx, io, bio);
	/* A request without a record still gets a bare row, unless that takes a known owner. */
	if (!io && io_is_wanted(&submission->io) &&
	    (submission->io.row.event.flags & BIO_VOLUME || !scope_is_everything()))
		stream_count_lost();
	return 0;
}

/* `part` has been cut off a bio, which now begins at `rest`. */
TRACEPOINT_PROG("raw_tp/block_split", bio_split)
{
	struct bio *part = (void *)block_argument(ctx, config.bio_follows_queue, 0);
	__u32 rest = block_argument(ctx, config.bio_follows_queue, 1);
	__u64 sector = BPF_CORE_READ(part, bi_iter.bi_sector);
	/* Device-mapper instead trims the bio itself, and passes that. */
	struct bio *bio = (__u32)sector == rest ? part : BPF_CORE_READ(part, bi_private);
	struct bio_io *io = io_at(bio), *copy;

	if (!io)
		return 0;
	/* On a volume the whole bio stays one row. */
	if (disk_is_volume(bio_disk(bio))) {
		place_mark(io, BPF_CORE_READ(bio, bi_iter.bi_sector), io->row.op, bio);
		return 0;
	}
	io_set_extent(io, BPF_CORE_READ(bio, bi_iter.bi_sector),
		      BPF_CORE_READ(bio, bi_iter.bi_size));
	copy = io_store(part, io);
	if (copy)
		io_set_extent(copy, sector, BPF_CORE_READ(part, bi_iter.bi_size));
	else if (io_is_wanted(io) && !scope_is_everything())
		stream_count_lost();
	return 0;
}

/* Requests. */

/* What the request alone can tell, for one whose bio has no record. */
static __noinline void request_describe(struct bio_io *io, __u64 address)
{
	struct request *rq = (void *)address;
	struct part *part = bio_part(BPF_CORE_READ(rq, biotail));
	__u32 opf = BPF_CORE_READ(rq, cmd_flags);

	*io = (struct bio_io){ .row.event.flags = flags_of(opf),
			       .row.queued = BPF_CORE_READ(rq, start_time_ns),
			       .row.cause.wanted = scope_is_everything() };
	io_set_disk(io, request_disk(rq));
	io_set_partition(io, part);
	io_set_extent(io, BPF_CORE_READ(rq, __sector), BPF_CORE_READ(rq, __data_len));
	io->row.op = op_of(opf, io->row.bytes);
	/* dm-multipath passes down whole requests. */
	if (BPF_CORE_READ(rq, end_io) && part_is_held(part))
		io->row.event.flags |= BIO_STACKED;
}

/*
 * NVMe multipath hands the very bio to a disk, as md's RAID 0 did before 5.15. One record then
 * gives a row for each, when the request ends.
 */
static __noinline void io_note_handover(struct bio_io *io, __u64 address)
{
	struct request *rq = (void *)address;
	struct bio *last = BPF_CORE_READ(rq, biotail);

	if (io->row.event.flags & BIO_VOLUME) {
		io->row.event.flags &= ~BIO_VOLUME;
		io->row.issued = 0;
		io->handed.shift = BPF_CORE_READ(last, bi_iter.bi_sector) - io->row.sector;
	} else if (!io->handed.disk) {
		return;
	}
	io->handed.disk = (__u64)request_disk(rq);
	io->handed.part = (__u64)bio_part(last);
}

/* Turn the record of a request's last bio into that of the request. */
static __always_inline void request_sum_up(void *ctx, struct bio_io *io, struct request *rq,
					   struct bio *last)
{
	__u64 created = BPF_CORE_READ(rq, start_time_ns);

	io->row.sector = BPF_CORE_READ(rq, __sector) - io->handed.shift;
	io->row.bytes = BPF_CORE_READ(rq, __data_len);
	tally_bios(ctx, TALLY_AT_ISSUE, io, BPF_CORE_READ(rq, bio), last);
	/* The kernel's own stamp can be missing, or cached from before the bio. */
	if (created > io->row.queued)
		io->row.queued = created;
}

/* Turn a copy of its leader's record into that of a flush command. */
static __always_inline void io_imply_flush(struct bio_io *io, struct request *flush)
{
	io->row.event.flags &= BIO_ON_DISK | BIO_STACKED;
	io->row.event.flags |= BIO_IMPLIED;
	io->row.op = BIO_OP_FLUSH;
	io->row.error = io->row.cause.file = io->row.cause.deleted = 0;
	io->row.queued = BPF_CORE_READ(flush, start_time_ns);
	io_set_extent(io, 0, 0);
}

/*
 * If the first of the waiting requests asked for nothing else, its row will stand for the command.
 */
__noinline int flush_issued(__u64 address, __u64 now)
{
	struct request *rq = (void *)address;
	struct bio_io *leader = io_at(BPF_CORE_READ(flush_leader(rq), biotail)), io;

	if (io_at(rq)) /* requeued */
		return 0;
	if (!leader)
		return 0;
	io_note_handover(leader, (__u64)flush_leader(rq));
	if (leader->row.op == BIO_OP_FLUSH) {
		leader->row.issued = leader->row.issued ?: now;
		return 0;
	}
	io = *leader;
	io_imply_flush(&io, rq);
	io.submitted = io.row.issued = now;
	cause_give_flush(&io.row.cause);
	if (!io_store(rq, &io) && io_is_wanted(&io) && !scope_is_everything())
		stream_count_lost();
	return 0;
}

__noinline int request_adopt(__u64 address, __u64 last)
{
	struct bio_io io = {};

	request_describe(&io, address);
	io.submitted = bpf_ktime_get_ns();
	/* If there is no room, the bio has been counted already. */
	return bpf_map_update_elem(&ios, &last, &io, BPF_NOEXIST);
}

TRACEPOINT_PROG("raw_tp/block_rq_issue", request_issued)
{
	struct request *rq = (void *)block_argument(ctx, config.request_follows_queue, 0);
	struct bio *last = BPF_CORE_READ(rq, biotail);
	__u64 now = bpf_ktime_get_ns();
	struct bio_io *io = io_at(last);

	if (!io) {
		if (op_is_passthrough(BPF_CORE_READ(rq, cmd_flags)) || !target_enabled())
			return 0;
		if (!last)
			return request_is_flush_command(rq) ? flush_issued((__u64)rq, now) : 0;
		request_adopt((__u64)rq, (__u64)last);
		io = io_at(last);
		if (!io)
			return 0;
	}
	io_note_handover(io, (__u64)rq);
	/* A retry is part of the latency. While it waited, the request may have grown. */
	if (io->row.issued) {
		io->row.event.flags |= BIO_REQUEUED;
		if (io->row.event.flags & BIO_PARTIAL ||
		    io->row.bytes == BPF_CORE_READ(rq, __data_len))
			return 0;
	}
	request_sum_up(ctx, io, rq, last);
	/* The pattern of a bio that was handed over is the volume's. */
	if (io->handed.disk)
		io->row.issued = io->row.issued ?: now;
	else if (io->row.issued)
		io_move_head(io);
	else
		io_mark_issued(io, now);
	return 0;
}

/* A request that was issued before the trace began, or that found no room in `ios`. */
static __always_inline void report_bare(void *ctx, struct request *rq, int status, __u32 bytes)
{
	struct bio_io io = {};

	if (!scope_is_everything() || bytes < BPF_CORE_READ(rq, __data_len) ||
	    op_is_passthrough(BPF_CORE_READ(rq, cmd_flags)))
		return;
	if (request_is_flush_command(rq)) {
		struct request *leader = flush_leader(rq);

		if (!BPF_CORE_READ(leader, biotail) || request_asks_only_flush(leader))
			return;
		request_describe(&io, (__u64)leader);
		io_imply_flush(&io, rq);
	} else if (bytes || request_asks_only_flush(rq)) {
		request_describe(&io, (__u64)rq);
	} else {
		return; /* the second end of a write in a flush sequence */
	}
	io.row.issued = BPF_CORE_READ(rq, io_start_time_ns);
	io.row.error = errno_of_request(status);
	io_report(ctx, &io);
}

/* Its square is more bios than a request can have. */
#define REQUEST_BIOS_ROOT 96

/* A request that the driver has refused was never summed up. Its last bio names it. */
__noinline __u64 refusal_step(__u64 bio, __u64 last)
{
	__u64 next = (__u64)BPF_CORE_READ((struct bio *)bio, bi_next);
	const struct bio_io *other = io_at((void *)bio);
	struct bio_io *io = io_at((void *)last);
	struct bio_event *row;

	if (!io || bio == last)
		return 0;
	if (!other)
		return next;
	row = &io->row;
	if (other->row.sector < row->sector)
		row->sector = other->row.sector;
	row->bytes += other->row.bytes;
	row->owner_bytes +=
		other->row.cause.owner.pid == row->cause.owner.pid ? other->row.bytes : 0;
	row->file_bytes += other->row.cause.file == row->cause.file ? other->row.bytes : 0;
	if (HAS_STACKS && other->row.cause.stack != row->cause.stack)
		row->cause.stack = BIO_STACK_FORGOTTEN;
	bpf_map_delete_elem(&ios, &bio);
	return next;
}

DEFINE_LOOP(refusal_sum_up, REQUEST_BIOS_ROOT, refusal_step)

/* Returns whether the request has a record. To run it twice for one event does no harm. */
static __always_inline bool request_completed(void *ctx, struct request *rq, int status,
					      __u32 bytes, bool is_spare)
{
	struct bio *last = BPF_CORE_READ(rq, biotail);
	__u64 key = (__u64)last ?: (__u64)rq;
	struct bio_io *io = io_at((void *)key);

	if (!io)
		return false;
	if (status && !io->row.error)
		io->row.error = errno_of_request(status);
	if (!is_spare && !io->row.issued)
		refusal_sum_up((__u64)BPF_CORE_READ(rq, bio), (__u64)last);
	if (bytes < BPF_CORE_READ(rq, __data_len)) {
		io->row.event.flags |= BIO_PARTIAL;
		return true;
	}
	io_report(ctx, io);
	/* A write in a flush sequence ends twice, and meanwhile may be what a flush is made for. */
	if (!(io->row.event.flags & BIO_FLUSHING) || !BPF_CORE_READ(rq, end_io))
		bpf_map_delete_elem(&ios, &key);
	return true;
}

/*
 * The kernel skips a program that is already running on this CPU, as when one disk's interrupt
 * comes during another's completion. So each has a spare, which normally finds nothing left to do.
 * Where there are relays, the next relay does that job.
 */
TRACEPOINT_PROG("raw_tp/block_rq_complete", request_ended, struct request *rq, int status,
		__u32 bytes)
{
	if (!request_completed(ctx, rq, status, bytes, false))
		report_bare(ctx, rq, status, bytes);
	return 0;
}

SEC("raw_tp/block_rq_complete")
int BPF_PROG(request_ended_spare, struct request *rq, int status, __u32 bytes)
{
	if (!preempt_config.preemptible)
		request_completed(ctx, rq, status, bytes, true);
	return 0;
}

TRACEPOINT_PROG("raw_tp/block_bio_complete", bio_ended, struct request_queue *queue,
		struct bio *bio)
{
	return volume_completed(ctx, bio);
}

SEC("raw_tp/block_bio_complete")
int BPF_PROG(bio_ended_spare, struct request_queue *queue, struct bio *bio)
{
	return preempt_config.preemptible ? 0 : volume_completed(ctx, bio);
}
