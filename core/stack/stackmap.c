#include "core/stack/stackmap.h"

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/event/maps.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#define GROWTH 8
#define BATCH 4096

const char *const stack_state_names[STATE_COUNT] = {
	[STATE_RUNNING] = "running", [STATE_RUNNABLE] = "runnable", [STATE_SLEEPING] = "sleeping",
	[STATE_IO] = "io",	     [STATE_BLOCKED] = "blocked",   [STATE_STOPPED] = "stopped",
	[STATE_LIVE] = "live",	     [STATE_EXITED] = "exited",
};

/* A stack under the kernel's id for it. */
struct counted_stack {
	uint64_t id;
	uint64_t count;		   /* that the profile has yet to get */
	struct stack_event *event; /* NULL while it is still on its way */
	bool sent_lately;
	UT_hash_handle hh;
};

static struct counted_stack *find_stack(struct stackmap *map, uint64_t id, bool may_add)
{
	struct counted_stack *stack;

	HASH_FIND(hh, map->stacks, &id, sizeof(id), stack);
	if (stack || !may_add)
		return stack;
	stack = xnew(struct counted_stack);
	stack->id = id;
	HASH_ADD(hh, map->stacks, id, sizeof(id), stack);
	return stack;
}

static void stack_free(struct counted_stack *stack)
{
	free(stack->event);
	free(stack);
}

static struct counted_stack *add_hits(struct stackmap *map, uint64_t id, uint64_t count)
{
	size_t distinct = HASH_COUNT(map->stacks) + profile_size(&map->profile);
	struct counted_stack *stack = find_stack(map, id, distinct < STACKMAP_MAX);

	if (stack)
		stack->count += count;
	else
		map->overflow += count;
	return stack;
}

static int read_table(struct stackmap *map, int table)
{
	_cleanup_(freep) uint64_t *ids = xcalloc(2 * BATCH, sizeof(*ids));
	uint64_t *counts = ids + BATCH;
	uint32_t cursor, *from = NULL;

	for (int err = 0; !err; from = &cursor) {
		uint32_t size = BATCH;

		err = map_lookup_batch(table, from, &cursor, ids, counts, &size);
		if (err && err != -ENOENT)
			return log_errno("cannot read the counts of the stacks");
		for (uint32_t i = 0; i < size; i++)
			if (counts[i])
				add_hits(map, ids[i], counts[i]);
	}
	return 0;
}

/* Give the kernel an empty table, or none if `size` is 0, and add up the one that it had. */
static int replace_table(struct stackmap *map, uint32_t size)
{
	_cleanup_(closep) int old = TAKE_FD(map->table_fd);
	const uint32_t only = 0;
	int err;

	if (size) {
		map->table_fd = bpf_map_create(BPF_MAP_TYPE_HASH, "stack_table", sizeof(uint64_t),
					       sizeof(uint64_t), size, NULL);
		err = MIN(map->table_fd, 0) ?:
			      map_update(map->tables_fd, &only, &map->table_fd, BPF_ANY);
	} else {
		err = map_delete(map->tables_fd, &only);
	}
	if (err)
		return log_error(
			err,
			"cannot make a table for %u stacks: %s. Free some memory, or narrow the scope.",
			size, strerror(-err));
	map->table_size = size;
	map->table_used = 0;
	return old < 0 ? 0 : read_table(map, old);
}

int stackmap_init(struct stackmap *map, struct session *session, struct bpf_object *obj,
		  struct user_stacks *user, struct profile_detail detail,
		  unsigned int symbolizer_flags)
{
	uint64_t depth =
		read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack", STACK_DEPTH_MAX);

	*map = (struct stackmap){
		.profile.detail = detail,
		.session = session,
		.user = user,
		.kernel_lines.symbolizer_flags = symbolizer_flags,
		/* The kernel cuts a stack at this sysctl too, and does not say so. */
		.kernel_depth_max = MIN(depth, STACK_DEPTH_MAX),
		.tables_fd = bpf_object__find_map_fd_by_name(obj, "stack_tables"),
		.table_fd = -1,
		.slot_misses_fd = bpf_object__find_map_fd_by_name(obj, ".data.slots"),
	};
	kernel_names_init(&map->kernel_names, obj);
	return replace_table(map, STACKMAP_FIRST_SIZE);
}

void stackmap_deinit(struct stackmap *map)
{
	profile_deinit(&map->profile);
	hash_release(map->stacks, stack_free);
	kernel_names_forget(&map->kernel_names);
	symbolizer_free(map->kernel_lines.symbolizer);
	stack_deinit(&map->named);
	if (map->session)
		closep(&map->table_fd);
}

static void take_event(struct stackmap *map, const struct record *record)
{
	const struct stack_event *event = record->data;
	struct counted_stack *stack;

	if ((map->user && user_stacks_feed(map->user, record)) || record->kind != RECORD_EVENT)
		return;
	stack = add_hits(map, event->id, 1);
	map->table_used++;
	if (!stack)
		return;
	stack->sent_lately = true;
	if (!stack->event)
		stack->event = xmemdup(event, record->size);
}

static int commonest_first(const struct counted_stack *a, const struct counted_stack *b)
{
	return COMPARE(b->count, a->count);
}

static void add_to_profile(struct stackmap *map, const struct stack_event *event, uint64_t count)
{
	struct profile_key key = { .pid = event->pid };
	struct stack *stack = &map->named;

	user_stacks_read(map->user, event->user, stack);
	stack->kernel.count = 0;
	kernel_stack_resolve(&map->kernel_names, event->event.kind, event->frames,
			     event->kernel_depth, event->caller, &stack->kernel);
	if (map->profile.detail.style & FRAME_LINES)
		kernel_stack_add_lines(&map->kernel_lines, event->event.kind, &stack->kernel);

	if (event->event.flags & STACK_KERNEL_FAILED)
		stack->truncated = "the kernel gave no stack";
	else if (event->kernel_depth && event->kernel_depth >= map->kernel_depth_max)
		stack->truncated = "kernel stack too deep";
	else if (!stack->truncated && !stack->kernel.count && !stack->user.count)
		stack->truncated = stack_none;
	memcpy(key.comm, event->comm, sizeof(key.comm));
	profile_add(&map->profile, &(struct profile_sample){ *stack, key, count, count });
}

/*
 * An empty table makes the kernel send each stack again, so stacks need not be kept for long. But
 * one sent just after the table was replaced has its further hits in the next one, if there is one.
 */
static void move_to_profile(struct stackmap *map)
{
	struct counted_stack *stack, *next;

	HASH_SORT(map->stacks, commonest_first);
	HASH_ITER(hh, map->stacks, stack, next) {
		if (!stack->event)
			continue;
		if (stack->count)
			add_to_profile(map, stack->event, TAKE(stack->count, 0));
		if (!TAKE(stack->sent_lately, false) || !map->table_size) {
			HASH_DEL(map->stacks, stack);
			stack_free(stack);
		}
	}
	/* Modules may come and go before the next time. */
	kernel_names_forget(&map->kernel_names);
}

/* The ids of user stacks differ from one short-lived process to the next, and are dropped. */
static int tidy(struct stackmap *map)
{
	int err = replace_table(map, map->table_size);

	move_to_profile(map);
	user_stacks_tidy(map->user);
	return err;
}

static void report_slot_misses(struct stackmap *map)
{
	uint64_t misses = map->slot_misses;

	map_lookup(map->slot_misses_fd, &(uint32_t){ 0 }, &misses);
	if (misses != map->slot_misses)
		output_lost(
			&map->session->out, map->time, misses - map->slot_misses,
			"events that came while too many others were interrupted or preempted in the probe");
	map->slot_misses = misses;
}

void stackmap_feed(struct stackmap *map, const struct record *record)
{
	int err = 0;

	take_event(map, record);
	if (map->collecting || map->table_fd < 0)
		return;
	if (map->table_used >= map->table_size && map->table_size < STACKMAP_MAX)
		err = replace_table(map, map->table_size * GROWTH);
	else if (map->user && user_stacks_tidy_is_due(map->user))
		err = tidy(map);
	if (err)
		session_stop(map->session, err);
}

void stackmap_collect(struct stackmap *map)
{
	struct session *session = map->session;
	int err = replace_table(map, session->over ? 0 : map->table_size);

	if (err)
		session_stop(session, err);
	/* The first hits of the stacks that the old table has counted may be on their way. */
	map->collecting = true;
	session_catch_up(session);
	map->collecting = false;
	map->time = session_time(session);
	move_to_profile(map);
	profile_finish(&map->profile);
	report_slot_misses(map);
	if (map->overflow)
		output_lost(
			&session->out, map->time, TAKE(map->overflow, 0),
			"events, on stacks past the limit of 1048576 distinct ones in an interval");
}
