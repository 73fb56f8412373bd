#include "core/stack/stackmap.h"

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/event/maps.h"

#include <bpf/bpf.h>

#define GROWTH 8
/* A held stack may be out of sight, between a thread and a table, when those in use are named. */
#define HELD_AGE_MAX 3

/* A stack or a charge, under the kernel's id for it. */
struct counted_stack {
	uint64_t id;
	struct stack_total total; /* that the profile has yet to get */
	union {			  /* NULL while it is still on its way */
		struct stack_event *event;
		struct stack_charge *charge;
	};
	unsigned int age; /* how many tables have been read since it was last sent or charged */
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

static struct counted_stack *add_hits(struct stackmap *map, uint64_t id, struct stack_total total)
{
	size_t distinct = HASH_COUNT(map->stacks) + profile_size(&map->profile);
	struct counted_stack *stack = find_stack(map, id, distinct < STACKMAP_MAX);

	if (!stack) {
		map->overflow += MAX((int64_t)total.count, 0);
		return NULL;
	}
	stack->total.count += total.count;
	stack->total.weight += total.weight;
	return stack;
}

/* `event` is a struct stack_event or a struct stack_charge. */
static void define(struct stackmap *map, uint64_t id, struct stack_total total, const void *event,
		   size_t size)
{
	struct counted_stack *stack = add_hits(map, id, total);

	if (!stack)
		return;
	stack->age = 0;
	if (!stack->event)
		stack->event = xmemdup(event, size);
}

void stackmap_hold(struct stackmap *map, const struct stack_event *event)
{
	define(map, event->id, (struct stack_total){}, event,
	       sizeof(*event) + event->kernel_depth * sizeof(*event->frames));
}

void stackmap_charge(struct stackmap *map, uint64_t stack, enum stack_state state,
		     struct stack_total total)
{
	const struct stack_charge charge = { { .kind = STACK_CHARGE_KIND },
					     .stack = stack,
					     .state = state };

	define(map, hash_mix(stack + state, 0), total, &charge, sizeof(charge));
}

static void read_total(void *context, const void *key, const void *value)
{
	const struct stack_total *total = value;

	if (total->count)
		add_hits(context, *(const uint64_t *)key, *total);
}

static int read_table(struct stackmap *map, int table)
{
	if (map_for_each(table, sizeof(uint64_t), sizeof(struct stack_total), read_total, map))
		return log_errno("cannot read the counts of the stacks");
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
					       sizeof(struct stack_total), size, NULL);
		err = MIN(map->table_fd, 0) ?:
			      map_update(map->tables_fd, &only, &map->table_fd, BPF_ANY);
	} else {
		err = old < 0 ? 0 : map_delete(map->tables_fd, &only);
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
	*map = (struct stackmap){
		.profile.detail = detail,
		.session = session,
		.user = user,
		.kernel_lines.symbolizer_flags = symbolizer_flags,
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
	profile_sample_deinit(&map->named);
	if (map->session)
		closep(&map->table_fd);
}

static void take_event(struct stackmap *map, const struct record *record)
{
	const struct stack_charge *charge = record->data;
	const struct stack_event *event = record->data;
	struct stack_total total = {};

	if ((map->user && user_stacks_feed(map->user, record)) || record->kind != RECORD_EVENT)
		return;
	if (event->event.kind == STACK_CHARGE_KIND)
		total = charge->total;
	else
		total.count = !(event->event.flags & STACK_HELD);
	map->table_used++;
	define(map, event->id, total, event, record->size);
}

static int commonest_first(const struct counted_stack *a, const struct counted_stack *b)
{
	return COMPARE(b->total.count, a->total.count);
}

static void name_stack(struct stackmap *map, const struct stack_event *event, struct stack *stack,
		       struct profile_key *key)
{
	enum probe_hook hook = event->event.kind;

	user_stacks_read(map->user, event->user, stack);
	stack->kernel.count = 0;
	kernel_stack_resolve(&map->kernel_names, hook, event->frames, event->kernel_depth,
			     event->caller, &stack->kernel);
	if (map->profile.detail.style & FRAME_LINES)
		kernel_stack_add_lines(&map->kernel_lines, hook, &stack->kernel);

	if (event->event.flags & STACK_KERNEL_FAILED)
		stack->truncated = "the kernel gave no stack";
	else if (kernel_stack_is_cut(event->kernel_depth))
		stack->truncated = stack_kernel_cut;
	else if (hook == HOOK_UNBORN || hook == HOOK_UNSAMPLED)
		stack->truncated = hook == HOOK_UNBORN ? stack_unborn : stack_unsampled;
	else if (!stack->truncated && !stack->kernel.count && !stack->user.count &&
		 event->context < CONTEXT_INTERRUPT)
		stack->truncated = hook == HOOK_TIMER && !map->user ? stack_in_user : stack_none;
	*key = (struct profile_key){ event->pid, event->tid };
	memcpy(key->comm, event->comm, sizeof(key->comm));
}

/* It is in use, so it is kept. NULL if it never came. */
static const struct stack_event *use_held(struct stackmap *map, uint64_t id)
{
	struct counted_stack *held = find_stack(map, id, false);

	if (!held)
		return NULL;
	held->age = 0;
	return held->event;
}

static void add_to_profile(struct stackmap *map, struct counted_stack *counted)
{
	static const struct stack_event lost = { .user = UNWIND_ID_LOST };
	const struct stack_charge *charge = counted->charge;
	bool is_charge = charge->event.kind == STACK_CHARGE_KIND;
	const struct stack_event *event = is_charge ? use_held(map, charge->stack) : counted->event;
	const struct stack_event *waker = is_charge ? use_held(map, charge->waker) : NULL;
	struct stack_total total = TAKE(counted->total, (struct stack_total){});
	struct profile_sample *sample = &map->named;

	if (!total.count && !total.weight)
		return;
	name_stack(map, event ?: &lost, &sample->stack, &sample->key);
	sample->key.state = is_charge ? charge->state : STATE_NONE;
	sample->count = total.count;
	sample->weight = is_charge ? total.weight : total.count;
	sample->woken = waker;
	if (waker) {
		name_stack(map, waker, &sample->waker.stack, &sample->waker.key);
		sample->waker.key.context = waker->context;
	}
	profile_add(&map->profile, sample);
}

/*
 * An empty table makes the kernel send each stack again, so stacks need not be kept for long. But
 * one sent just after the table was replaced has its further hits in the next one, if there is one.
 */
static void move_to_profile(struct stackmap *map)
{
	struct counted_stack *stack, *next;

	HASH_SORT(map->stacks, commonest_first);
	HASH_ITER(hh, map->stacks, stack, next)
		if (stack->event)
			add_to_profile(map, stack);
	HASH_ITER(hh, map->stacks, stack, next) {
		bool held = stack->event && stack->event->event.flags & STACK_HELD;

		if (stack->event && stack->age++ >= (held ? HELD_AGE_MAX : !!map->table_size)) {
			HASH_DEL(map->stacks, stack);
			stack_free(stack);
		} else if (held && map->user) {
			user_stacks_keep(map->user, stack->event->user);
		}
	}
	/* Modules may come and go before the next time. */
	kernel_names_forget(&map->kernel_names);
}

static int weigh(struct stackmap *map, bool due)
{
	return map->weigh ? map->weigh(map->context, due) : 0;
}

/* The ids of user stacks differ from one short-lived process to the next, and are dropped. */
static int tidy(struct stackmap *map)
{
	int err = weigh(map, false) ?: replace_table(map, map->table_size);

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
	int err;

	map->collecting = true;
	if (map->weigh)
		session_catch_up(session);
	err = weigh(map, true) ?: replace_table(map, session->over ? 0 : map->table_size);
	if (err)
		session_stop(session, err);
	/* The first hits of the stacks that the old table has counted may be on their way. */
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
