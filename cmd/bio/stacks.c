#include "cmd/bio/stacks.h"

#include "cmd/bio/rows.h"
#include "core/base/hash.h"
#include "core/event/maps.h"
#include "core/stack/format/files.h"
#include "core/stack/format/print.h"
#include "core/stack/format/words.h"
#include "core/stack/user/user_stacks.h"

#include <bpf/libbpf.h>

#define STACKS_MAX (1 << 18)
#define SUMS 1024
/* The row of a list never comes if --min hides it, so the oldest lists make room. */
#define LISTS_BYTES_MAX (32 << 20)

/* The shares of a row that is still in flight. */
struct share_list {
	uint64_t id, count;
	UT_hash_handle hh;
	struct bio_share items[];
};

/* Most rows repeat a stack, so they are added up by its id before its frames are looked at. */
struct sum {
	struct bio_share of; /* but for its bytes */
	enum stack_state state;
	uint64_t count, bytes;
};

struct io_stacks {
	const struct bio_options *options;
	struct output *out;
	struct bpf_object *obj;
	struct user_stacks *user;
	struct profile_files files;

	struct share_list *lists; /* the oldest first */
	size_t lists_bytes;
	struct sum sums[SUMS];
	struct profile profile;
	uint64_t bytes, dropped;
};

int io_stacks_open(struct io_stacks **result, const struct bio_options *options,
		   struct session *session)
{
	const struct output_options *output = &options->common.output;
	struct io_stacks *stacks = *result = xnew(struct io_stacks);

	stacks->options = options;
	stacks->out = &session->out;
	stacks->profile.detail = (struct profile_detail){ .unit = UNIT_BYTES,
							  .style = options->lines ? FRAME_LINES : 0,
							  .objects = output->json,
							  .comms = true,
							  .names_only = true,
							  .exact = options->pprof,
							  .limit = STACKS_MAX };
	return profile_files_open(&stacks->files, options->flamegraph, options->pprof, output);
}

void io_stacks_free(struct io_stacks *stacks)
{
	if (!stacks)
		return;
	profile_files_deinit(&stacks->files);
	hash_release(stacks->lists, free);
	profile_deinit(&stacks->profile);
	user_stacks_free(stacks->user);
	free(stacks);
}

int io_stacks_attach(struct io_stacks *stacks, struct source *source)
{
	const struct user_stacks_options wanted = {
		.defer_jit = true,
		.resolve_flags = stacks->options->lines ? RESOLVE_LINES : 0,
	};
	int err = user_stacks_open(&stacks->user, source->obj, source->target, source->stream,
				   &wanted);

	stacks->obj = source->obj;
	if (!err)
		user_stacks_expect_program(stacks->user, stacks->options->common.target.program);
	return err;
}

static void move_to_profile(struct io_stacks *stacks, struct sum *sum)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {
		.key.state = sum->state,
		.count = sum->count,
		.weight = sum->bytes,
	};
	uint64_t id = sum->of.stack;

	if (!sum->count)
		return;
	if (sum->of.kind == BIO_KIND_DATA)
		memcpy(sample.key.comm, sum->of.process, COMM_SIZE);
	else
		strncpy(sample.key.comm, kind_label(sum->of.kind), COMM_SIZE - 1);
	if (id == UNWIND_ID_NONE || id == BIO_STACK_NONE)
		sample.stack.truncated = stack_none;
	else if (id == BIO_STACK_FORGOTTEN)
		sample.stack.truncated = "stack forgotten";
	else
		user_stacks_read(stacks->user, id, &sample.stack);
	profile_add(&stacks->profile, &sample);
	*sum = (struct sum){};
}

static void move_all_to_profile(struct io_stacks *stacks)
{
	for (size_t i = 0; i < SUMS; i++)
		move_to_profile(stacks, &stacks->sums[i]);
}

static void charge(struct io_stacks *stacks, const struct bio_event *io, struct bio_share share)
{
	enum stack_state state = io->op == BIO_OP_READ ? STATE_READ : STATE_WRITTEN;
	struct sum *sum = &stacks->sums[hash_mix(share.kind << 8 | state, share.stack) % SUMS];
	uint32_t bytes = TAKE(share.bytes, 0);

	if (sum->state != state || memcmp(&sum->of, &share, sizeof(share)))
		move_to_profile(stacks, sum);
	*sum = (struct sum){ share, state, sum->count + 1, sum->bytes + bytes };
	stacks->bytes += bytes;
}

static size_t list_size(uint64_t count)
{
	return sizeof(struct share_list) + count * sizeof(struct bio_share);
}

static void list_drop(struct io_stacks *stacks, struct share_list *list)
{
	stacks->lists_bytes -= list_size(list->count);
	HASH_DEL(stacks->lists, list);
	free(list);
}

static int compare_shares(const void *left, const void *right)
{
	const struct bio_share *a = left, *b = right;
	int order = COMPARE(a->stack, b->stack) ?: COMPARE(a->kind, b->kind);

	return order ?: memcmp(a->process, b->process, COMM_SIZE);
}

/* The kernel side adds up only shares that are close, and a row counts once for each stack. */
static uint64_t merge_shares(struct bio_share *shares, uint64_t count)
{
	uint64_t kept = 0;

	qsort(shares, count, sizeof(*shares), compare_shares);
	for (size_t i = 0; i < count; i++)
		if (kept && !compare_shares(&shares[kept - 1], &shares[i]))
			shares[kept - 1].bytes += shares[i].bytes;
		else
			shares[kept++] = shares[i];
	return kept;
}

static void list_add(struct io_stacks *stacks, const struct bio_shares *sent)
{
	struct share_list *list = xmalloc(list_size(sent->count));

	*list = (struct share_list){ sent->id };
	memcpy(list->items, sent->items, sent->count * sizeof(*sent->items));
	list->count = merge_shares(list->items, sent->count);
	list = xreallocarray(list, 1, list_size(list->count));
	while (stacks->lists && stacks->lists_bytes > LISTS_BYTES_MAX)
		list_drop(stacks, stacks->lists);
	HASH_ADD(hh, stacks->lists, id, sizeof(list->id), list);
	stacks->lists_bytes += list_size(list->count);
}

/* Whatever the list does not account for is nobody's. Returns whether every stack was there. */
static bool charge_list(struct io_stacks *stacks, const struct bio_event *io)
{
	struct share_list *list;
	uint32_t left = io->bytes;
	bool whole = true;

	HASH_FIND(hh, stacks->lists, &io->cause.stack, sizeof(io->cause.stack), list);
	for (size_t i = 0; list && i < list->count && list->items[i].bytes <= left; i++) {
		charge(stacks, io, list->items[i]);
		left -= list->items[i].bytes;
		whole &= list->items[i].stack != BIO_STACK_FORGOTTEN;
	}
	if (list)
		list_drop(stacks, list);
	if (left)
		charge(stacks, io, (struct bio_share){ BIO_STACK_FORGOTTEN, .bytes = left });
	return whole && !left;
}

void io_stacks_add(struct io_stacks *stacks, const struct bio_event *io)
{
	struct bio_share share = bio_share_of(&io->cause, io->bytes);

	if (!bio_counts(io, stacks->options->device) || !bio_moves_data(io) || !io->bytes)
		return;
	if (bio_stack_is_list(io->cause.stack)) {
		stacks->dropped += !charge_list(stacks, io);
	} else {
		charge(stacks, io, share);
		stacks->dropped += share.stack == BIO_STACK_FORGOTTEN;
	}
}

uint64_t io_stacks_dropped(const struct io_stacks *stacks)
{
	return stacks->dropped + stacks->profile.over_limit;
}

static void keep_pages(void *user, const void *key, const void *value)
{
	const struct bio_pages *pages = value;

	for (size_t i = 0; i < BIO_PAGES; i++)
		if (!i || pages->stacks[i] != pages->stacks[i - 1])
			user_stacks_keep(user, pages->stacks[i]);
}

static void keep_redirtied(void *user, const void *key, const void *value)
{
	user_stacks_keep(user, ((const struct bio_redirtied *)value)->stack);
}

static void keep_in_flight(void *user, const void *key, const void *value)
{
	user_stacks_keep(user, ((const struct bio_io *)value)->row.cause.stack);
}

/* A page can stay dirty, and an I/O in flight, for longer than the unwinder keeps a stack. */
static void tidy(struct io_stacks *stacks)
{
	const struct bpf_object *obj = stacks->obj;

	move_all_to_profile(stacks);
	map_for_each(bpf_object__find_map_fd_by_name(obj, "page_stacks"),
		     sizeof(struct bio_pages_key), sizeof(struct bio_pages), keep_pages,
		     stacks->user);
	map_for_each(bpf_object__find_map_fd_by_name(obj, "redirtied"), sizeof(uint64_t),
		     sizeof(struct bio_redirtied), keep_redirtied, stacks->user);
	map_for_each(bpf_object__find_map_fd_by_name(obj, "ios"), sizeof(uint64_t),
		     sizeof(struct bio_io), keep_in_flight, stacks->user);
	for (const struct share_list *list = stacks->lists; list; list = list->hh.next)
		for (size_t i = 0; i < list->count; i++)
			user_stacks_keep(stacks->user, list->items[i].stack);
	user_stacks_tidy(stacks->user);
}

bool io_stacks_feed(struct io_stacks *stacks, const struct record *record)
{
	const struct bio_shares *shares = record->data;

	if (user_stacks_tidy_is_due(stacks->user))
		tidy(stacks);
	if (user_stacks_feed(stacks->user, record))
		return true;
	if (shares->event.kind != BIO_EVENT_SHARES)
		return false;
	list_add(stacks, shares);
	return true;
}

int io_stacks_report(struct io_stacks *stacks, uint64_t time)
{
	struct output *out = stacks->out;
	const struct pprof_run run = { .title = "Bytes read from and written to disks",
				       .events = "ios",
				       .weight = "disk",
				       .unit = UNIT_BYTES,
				       .began = out->start_time,
				       .ended = time };
	_cleanup_(strbuf_deinit) struct strbuf amount = {};
	bool json = out->options.json;

	move_all_to_profile(stacks);
	profile_finish(&stacks->profile);
	strbuf_fill(&out->buf, '\n', !json);
	if (stacks->options->stacks || json)
		profile_print(&stacks->profile, &profile_blocks, out, time);
	profile_files_add(&stacks->files, &stacks->profile);
	words_put_weight(&amount, stacks->bytes, UNIT_BYTES);
	return profile_files_write(&stacks->files, &run, "I/Os", json ? NULL : &out->buf,
				   strbuf_str(&amount));
}
