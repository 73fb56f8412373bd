/*
 * The timeline sink: Trace Event JSON, which Perfetto opens. A record that took time is a slice on
 * the track of its thread or disk, and any other an instant. Events are written as they come.
 */
#include "bpf/lib/kernel_limits.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/stall.h"
#include "core/base/vec.h"
#include "core/out/sink.h"

#include <inttypes.h>

/* Disks and their tracks need ids too, and take them from above the kernel's PID_MAX_LIMIT. */
#define FIRST_DISK_ID (4 << 20)
/* A thread that has dropped out of this cache is only named again. */
#define CACHED_THREADS 4096

struct track {
	uint32_t pid, tid;
};

struct thread {
	struct track track;
	char comm[COMM_SIZE];
	uint64_t end; /* of its last slice */
};

struct queue_slot {
	uint32_t tid;
	uint64_t end; /* of its last slice */
};

/* Slices of one track may not overlap, so a disk has as many as it has had I/Os in flight. */
struct disk {
	uint32_t pid;
	VEC(struct queue_slot) slots;
	UT_hash_handle hh;
	char name[];
};

struct timeline {
	struct sink sink;
	struct output out;
	uint64_t origin; /* times count from here: readers keep them in doubles */
	bool has_events;
	uint32_t next_id;
	struct disk *disks;
	struct thread threads[CACHED_THREADS];
};

static struct timeline *timeline_of(struct sink *sink)
{
	return container_of(sink, struct timeline, sink);
}

static struct json begin_event(struct timeline *self, const char *phase, struct cell name,
			       struct track track)
{
	struct json json = { &self->out.buf };

	strbuf_puts(json.buf, TAKE(self->has_events, true) ? ",\n{" : "\n{");
	json_string(&json, "ph", phase);
	json_bytes(&json, "name", name.text, name.size);
	json_uint(&json, "pid", track.pid);
	json_uint(&json, "tid", track.tid);
	return json;
}

static void put_microseconds(struct json *json, const char *key, uint64_t ns)
{
	json_key(json, key);
	strbuf_put_fixed(json->buf, ns, 3, 3);
}

static void put_name(struct timeline *self, const char *of, struct track track, struct cell name)
{
	struct json json = begin_event(self, "M", cell_string(of), track);

	json_open_object(&json, "args");
	json_bytes(&json, "name", name.text, name.size);
	strbuf_puts(json.buf, "}}");
}

/* An execve that takes over the leader's id has begun inside the leader's last slice. */
static struct track thread_track(struct timeline *self, const struct cell *by_role, uint64_t *start,
				 uint64_t end)
{
	struct thread now = { { by_role[ROLE_PID].uint, by_role[ROLE_TID].uint } };
	struct thread *before = &self->threads[now.track.tid % CACHED_THREADS];
	struct cell comm = by_role[ROLE_COMM];

	if (comm.size)
		memcpy(now.comm, comm.text, MIN(comm.size, sizeof(now.comm)));
	if (comm.size && memcmp(before, &now, offsetof(struct thread, end)) != 0) {
		put_name(self, "thread_name", now.track, comm);
		if (now.track.tid == now.track.pid)
			put_name(self, "process_name", now.track, comm);
	}
	if (before->track.tid == now.track.tid) {
		*start = MIN(MAX(*start, before->end), end);
		now.end = before->end;
	}
	now.end = MAX(now.end, end);
	*before = now;
	return now.track;
}

static struct disk *find_disk(struct timeline *self, struct cell name)
{
	struct disk *disk;

	HASH_FIND(hh, self->disks, name.text, name.size, disk);
	if (disk)
		return disk;
	disk = xcalloc(1, sizeof(*disk) + name.size);
	memcpy(disk->name, name.text, name.size);
	disk->pid = self->next_id++;
	HASH_ADD(hh, self->disks, name, name.size, disk);
	put_name(self, "process_name", (struct track){ disk->pid, disk->pid }, name);
	return disk;
}

/* I/Os come in the order of their ends. The track that fits most tightly then takes the fewest. */
static struct track disk_track(struct timeline *self, struct cell name, uint64_t start,
			       uint64_t end)
{
	struct disk *disk = find_disk(self, name);
	struct queue_slot *best = NULL;

	vec_for_each(slot, &disk->slots)
		if (slot->end <= start && (!best || slot->end > best->end))
			best = slot;
	if (!best) {
		vec_push(&disk->slots, { disk->slots.count ? self->next_id++ : disk->pid });
		best = &disk->slots.items[disk->slots.count - 1];
		put_name(self, "thread_name", (struct track){ disk->pid, best->tid }, name);
	}
	best->end = end;
	return (struct track){ disk->pid, best->tid };
}

static void timeline_row(struct sink *sink, struct table *table, uint64_t time,
			 const struct cell *cells)
{
	struct timeline *self = timeline_of(sink);
	struct cell by_role[ROLES] = { [ROLE_NAME] = cell_string(table->type) };
	uint64_t start, end;
	struct track track = {};
	struct json json;
	unsigned int roles = 0;
	bool is_slice;

	for (size_t i = 0; i < table->count; i++) {
		roles |= 1 << table->columns[i].role;
		if (cells[i].kind != CELL_UNKNOWN)
			by_role[table->columns[i].role] = cells[i];
	}
	if (!(roles & (1 << ROLE_DISK | 1 << ROLE_TID | 1 << ROLE_MISSING)))
		return;
	is_slice = by_role[ROLE_DURATION].kind || by_role[ROLE_ELAPSED].kind;
	/* What began before the trace did, such as a process, is cut off there. */
	time -= MIN(time, self->origin);
	start = time - MIN(time, by_role[ROLE_ELAPSED].uint);
	end = time + by_role[ROLE_DURATION].uint;
	if (roles & 1 << ROLE_DISK)
		track = disk_track(self, by_role[ROLE_DISK], start, end);
	else if (roles & 1 << ROLE_TID)
		track = thread_track(self, by_role, &start, end);

	json = begin_event(self, is_slice ? "X" : "i", by_role[ROLE_NAME], track);
	json_string(&json, "cat", table->type);
	put_microseconds(&json, "ts", start);
	if (is_slice)
		put_microseconds(&json, "dur", end - start);
	else
		json_string(&json, "s", track.tid ? "t" : "g");
	json_open_object(&json, "args");
	json_put_cells(&json, table, cells);
	strbuf_puts(json.buf, "}}");
	output_commit(&self->out);
}

static void timeline_finish(struct sink *sink)
{
	struct timeline *self = timeline_of(sink);

	strbuf_printf(&self->out.buf, "\n],\"otherData\":{\"origin_unix_ns\":\"%" PRIu64 "\"}}\n",
		      self->origin);
	if (!output_flush(&self->out) && stall_has_given_up(self->out.fd))
		log_note("the timeline in %s is incomplete.", self->out.options.path);
}

static void disk_free(struct disk *disk)
{
	vec_deinit(&disk->slots);
	free(disk);
}

static void timeline_free(struct sink *sink)
{
	struct timeline *self = timeline_of(sink);

	hash_release(self->disks, disk_free);
	output_deinit(&self->out);
	free(self);
}

int timeline_open(struct sink **result, const char *path)
{
	struct timeline *self = xnew(struct timeline);
	int err = output_open(&self->out, &(struct output_options){ .path = path }, -1);

	*result = &self->sink;
	self->sink = (struct sink){ .row = timeline_row,
				    .out = &self->out,
				    .finish = timeline_finish,
				    .free = timeline_free };
	self->origin = clock_ns(CLOCK_REALTIME);
	self->next_id = FIRST_DISK_ID;
	strbuf_puts(&self->out.buf, "{\"traceEvents\":[");
	return err;
}
