#include "cmd/exit/postmortem.h"

#include "core/base/hash.h"
#include "core/os/procfs.h"
#include "core/out/frames.h"

/* What has not come this long after its sender has gone was lost. */
#define ROW_WAIT_NS NS_PER_SEC

struct death {
	uint64_t key[2];
	/* Copies of the records that have come. */
	struct exit_event *row;
	struct exit_thread *culprit, *raised;
	uint64_t time;	 /* of the row */
	uint64_t heard;	 /* when a record last came, or its sender was looked for */
	bool had_sender; /* then, more could still come */

	bool has_calls;
	struct strbuf calls;
	const char *calls_truncated;
	pid_t awaited; /* the culprit's id while it is among the `awaiting`; else 0 */
	UT_hash_handle hh, by_tid;
};

static struct death *death_get(struct postmortems *all, uint64_t start_time, uint32_t id)
{
	const uint64_t key[] = { start_time, id };
	struct death *death;

	HASH_FIND(hh, all->deaths, key, sizeof(key), death);
	if (!death) {
		death = xnew(struct death);
		memcpy(death->key, key, sizeof(key));
		HASH_ADD(hh, all->deaths, key, sizeof(key), death);
	}
	return death;
}

static void death_free(struct death *death)
{
	free(death->row);
	free(death->culprit);
	free(death->raised);
	strbuf_deinit(&death->calls);
	free(death);
}

/* The death that waits for this thread's calls, if any, which then waits no more. */
static struct death *take_awaiting(struct postmortems *all, pid_t tid)
{
	struct death *death;

	HASH_FIND(by_tid, all->awaiting, &tid, sizeof(tid), death);
	if (death) {
		HASH_DELETE(by_tid, all->awaiting, death);
		death->awaited = 0;
	}
	return death;
}

/* An earlier death of a thread with that id has lost its calls. */
static void await_calls(struct postmortems *all, struct death *death, pid_t tid)
{
	take_awaiting(all, tid);
	death->awaited = tid;
	HASH_ADD(by_tid, all->awaiting, awaited, sizeof(tid), death);
}

static void name_stack(struct postmortems *all, const struct death *death,
		       struct findings *findings)
{
	const struct exit_thread *thread = death->culprit;

	findings->stack = &all->stack;
	user_stacks_read(all->stacks, thread ? thread->user : UNWIND_ID_LOST, &all->stack);
	all->stack.kernel.count = 0;
	if (!thread)
		return;
	findings->kernel_tells = death->raised && death->raised->tid == thread->tid;
	if (findings->kernel_tells)
		thread = death->raised;
	kernel_stack_resolve(&all->kernel_names, thread->hook, thread->frames, thread->kernel_depth,
			     0, &all->stack.kernel);
	if (!all->stack.truncated && kernel_stack_is_cut(thread->kernel_depth))
		all->stack.truncated = stack_kernel_cut;
}

/* Print it with what it has, and forget it. */
static void conclude(struct postmortems *all, struct death *death)
{
	struct findings findings = {
		.thread = death->culprit,
		.style = all->style,
		.calls = all->with_calls ? &death->calls : NULL,
		.calls_are_records = all->rows->table.out->options.json,
		.calls_truncated = death->has_calls ? death->calls_truncated : "lost",
	};

	if (death->row && all->stacks)
		name_stack(all, death, &findings);
	if (death->row)
		exit_rows_print(all->rows, death->row, death->time, &findings);
	take_awaiting(all, death->awaited);
	HASH_DEL(all->deaths, death);
	death_free(death);
}

static void conclude_if_complete(struct postmortems *all, struct death *death)
{
	if (death->row && death->culprit && (death->has_calls || !all->with_calls))
		conclude(all, death);
}

static void take_thread(struct postmortems *all, const struct record *record)
{
	const struct exit_thread *thread = record->data;
	struct death *death = death_get(all, thread->start_time, thread->id);
	struct exit_thread **copy =
		thread->event.kind == EXIT_RAISED ? &death->raised : &death->culprit;

	*copy = *copy ?: xmemdup(thread, record->size);
	death->heard = record->time;
	death->had_sender = true;
	if (!thread->tid) {
		death->has_calls = true;
		death->calls_truncated = "outside this PID namespace";
	}
	if (all->with_calls && death->culprit && !death->has_calls)
		await_calls(all, death, death->culprit->tid);
	conclude_if_complete(all, death);
}

static void take_record(void *context, const struct record *record)
{
	struct postmortems *all = context;
	const struct exit_event *row = record->data;
	struct death *death;

	if (all->stacks && user_stacks_feed(all->stacks, record))
		return;
	if (row->event.kind != EXIT_ROW) {
		take_thread(all, record);
		return;
	}
	death = death_get(all, row->start_time, row->id);
	death->row = death->row ?: xmemdup(row, record->size);
	death->time = death->heard = record->time;
	conclude_if_complete(all, death);
}

void postmortems_take_calls(void *context, const struct recording *recording)
{
	struct postmortems *all = context;
	struct death *death = take_awaiting(all, recording->tid);

	if (!death)
		return;
	death->has_calls = true;
	death->calls = TAKE(*recording->text, (struct strbuf){});
	death->calls_truncated = recording->truncated;
	conclude_if_complete(all, death);
}

/*
 * A row can be hours behind its culprit, if another thread is stuck in the kernel. Before Linux
 * 6.16 the calls are behind the row, by as long as it takes to free the memory.
 */
static bool has_sender(const struct death *death)
{
	if (death->row)
		return death->awaited && procfs_is_alive(death->awaited);
	return procfs_has_living_thread((death->culprit ?: death->raised)->pid);
}

static bool is_overdue(struct death *death, uint64_t now)
{
	if (death->heard + ROW_WAIT_NS > now)
		return false;
	if (!death->had_sender)
		return true;
	death->heard = now;
	death->had_sender = has_sender(death);
	return false;
}

static uint64_t sweep(void *context, uint64_t now)
{
	struct postmortems *all = context;
	bool tidies = all->stacks && user_stacks_tidy_is_due(all->stacks);
	struct death *death, *next;

	HASH_ITER(hh, all->deaths, death, next) {
		if (is_overdue(death, now))
			conclude(all, death);
		else if (tidies && death->culprit)
			user_stacks_keep(all->stacks, death->culprit->user);
	}
	if (tidies) {
		user_stacks_tidy(all->stacks);
		kernel_names_forget(&all->kernel_names);
	}
	return UINT64_MAX;
}

static void conclude_all(void *context)
{
	struct postmortems *all = context;

	while (all->deaths)
		conclude(all, all->deaths);
}

const struct source_ops postmortem_ops = {
	.event = take_record,
	.sideband = take_record,
	.poll = sweep,
	.drained = conclude_all,
	.covers_misses = true,
};

int postmortems_open_stacks(struct postmortems *all, const struct source *source, char **program)
{
	const struct user_stacks_options options = {
		.by_address = true,
		.resolve_flags = all->style & FRAME_LINES ? RESOLVE_LINES : 0,
	};
	int err = user_stacks_open(&all->stacks, source->obj, source->target, source->stream,
				   &options);

	kernel_names_init(&all->kernel_names, source->obj);
	if (!err)
		user_stacks_expect_program(all->stacks, program);
	return err;
}

void postmortems_deinit(struct postmortems *all)
{
	HASH_CLEAR(by_tid, all->awaiting);
	hash_release(all->deaths, death_free);
	stack_deinit(&all->stack);
	kernel_names_forget(&all->kernel_names);
	user_stacks_free(all->stacks);
}
