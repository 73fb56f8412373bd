#include "cmd/bt/waits/queue.h"

/*
 * A list is walked once for all its waiters. MEMO_NODE has for each node the number of that walk,
 * and for a waiter's node 1 + its task's switches, by which to tell that it has not left since.
 * MEMO_RING has the object that was found for a walk.
 */
enum {
	NODE_RING,
	NODE_STAMP
};

static bool is_linked(struct inspector *in, uint64_t node)
{
	return inspect_on_stack(in, node) && node >= in->sp &&
	       peek_guess(in, peek_guess(in, node) + 8) == node &&
	       peek_guess(in, peek_guess(in, node + 8)) == node;
}

/* The next record that names the task and is linked, from the word `*index` of its stack on. */
static uint64_t next_record(struct inspector *in, long task_at, long link_at, size_t *index)
{
	const addrvec *stack = inspect_stack(in);

	for (; *index < stack->count && (task_at | link_at) >= 0; ++*index) {
		const uint64_t record = in->sp + 8 * *index - task_at;

		if (stack->items[*index] == in->task->addr && is_linked(in, record + link_at)) {
			++*index;
			return record;
		}
	}
	return 0;
}

uint64_t queue_find_entry(struct inspector *in, const char *wake_function)
{
	const long task_at = offset_of(in, "wait_queue_entry", "private");
	const long link_at = offset_of(in, "wait_queue_entry", "entry");
	size_t index = 0;

	for (uint64_t entry; (entry = next_record(in, task_at, link_at, &index));) {
		const struct ksym *function = kallsyms_at(
			in->kernel->symbols, read_word(in, entry, "wait_queue_entry", "func"));

		if (function && !strcmp(function->name, wake_function) &&
		    peek_guess(in, entry + link_at) != entry + link_at)
			return entry;
	}
	return 0;
}

/* 0 unless the node is on the stack of the task that it names. */
static uint64_t stamp_of(struct inspector *in, const struct queue_shape *shape, uint64_t node)
{
	const uint64_t task = peek_guess(in, node - shape->link + shape->task);

	if (!task || node - peek_guess(in, task + in->layout->stack) >= in->kernel->stack_size)
		return 0;
	return 1 + read_word(in, task, "task_struct", "nvcsw") +
	       read_word(in, task, "task_struct", "nivcsw");
}

/* A number for the ring of nodes that `start` is in; 0 if it is broken. */
static uint64_t find_ring(struct inspector *in, const struct queue_shape *shape, uint64_t start)
{
	const uint64_t *known = inspect_memo(in, MEMO_NODE, start, 0, false);
	uint64_t node = start, ring;

	if (known && known[NODE_STAMP] == 1 + in->task->switches &&
	    inspect_memo(in, MEMO_RING, known[NODE_RING], 0, false))
		return known[NODE_RING];
	ring = ++in->rings;
	do {
		uint64_t *memo = inspect_memo(in, MEMO_NODE, node, 0, true), next;

		memo[NODE_RING] = ring;
		memo[NODE_STAMP] = stamp_of(in, shape, node);
		next = peek_guess(in, node);
		if (!inspect_step(in) || peek_guess(in, next + 8) != node)
			return 0;
		node = next;
	} while (node != start);
	inspect_memo(in, MEMO_RING, ring, 0, true);
	return ring;
}

static bool has_ring(struct inspector *in, const struct queue_shape *shape, uint64_t object,
		     uint64_t ring)
{
	const bool has_head = shape->head >= 0;
	const uint64_t node = has_head ? object + shape->head :
					 peek_guess(in, object + shape->first) + shape->link;
	const uint64_t *memo = inspect_memo(in, MEMO_NODE, node, 0, false);

	return memo && memo[NODE_RING] == ring && has_head == !memo[NODE_STAMP] &&
	       shape->is_object(in, object);
}

/* The sleeper needs the object's address when it wakes, so that is on its stack as well. */
static uint64_t find_on_stack(struct inspector *in, const struct queue_shape *shape, uint64_t ring)
{
	uint64_t *known = inspect_memo(in, MEMO_RING, ring, 0, false), found = 0;

	vec_for_each(word, &in->stack)
		if (*word && *word == *known)
			return *known;
	vec_for_each(word, &in->stack) {
		if (*word < KERNEL_HALF || *word == found || inspect_on_stack(in, *word) ||
		    !has_ring(in, shape, *word, ring))
			continue;
		if (found)
			return 0;
		found = *word;
	}
	return *known = found;
}

uint64_t queue_find_object(struct inspector *in, const struct queue_shape *shape)
{
	uint64_t object = 0, record, ring;
	size_t index = 0;

	if (shape->head < 0 && shape->first < 0)
		return 0;
	while (!object && (record = next_record(in, shape->task, shape->link, &index)))
		if ((ring = find_ring(in, shape, record + shape->link)))
			object = find_on_stack(in, shape, ring);
	return object;
}
