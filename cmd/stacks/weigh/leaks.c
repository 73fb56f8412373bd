/*
 * --leaks: adding up, by stack, the blocks in the table of bpf/stacks/leaks.bpf.h and the mappings
 * that it tells of. Nothing is kept here for a single block of the heap.
 */
#include "bpf/stacks/leaks.h"
#include "cmd/stacks/weigh/ranges.h"
#include "cmd/stacks/weigh/weigher.h"
#include "core/arch/arch.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/event/maps.h"

#include <inttypes.h>

/* Ended spaces are cleared away at most this often, and for at most this share of the time. */
#define SWEEP_NS NS_PER_SEC
#define SWEEP_SHARE 20
#define DELETE_BATCH 4096
#define BLOCKS_ON_DEMAND (2 << 20)
#define BLOCKS_SET_ASIDE (1 << 18)
/* Stands for all the spaces that have exited. */
#define EXITED_SPACES 0

/* One that has mappings, or that has ended since the last sweep. */
struct leak_space {
	uint64_t id;
	struct ranges mappings;
	uint64_t overlaid; /* when a new mapping last took the place of one of these */
	uint64_t ended;	   /* when, or 0 */
	bool exited;	   /* and not replaced by an exec, which frees everything */
	UT_hash_handle hh;
};

/* What one stack has allocated in one space. */
struct holding {
	struct holding_key {
		uint64_t space, stack;
	} key;
	struct stack_total now, reported; /* of the blocks that are old enough */
	bool has_blocks;		  /* of any age */
	UT_hash_handle hh;
};

struct leaks {
	struct weigher *weigher;
	struct leak_space *spaces;
	struct holding *holdings;
	uint32_t max_blocks;
	struct leak_losses told;
	bool any_ended;
	uint64_t next_sweep;

	/* During a sweep. */
	int blocks_fd;
	uint64_t time;
	const struct leak_space *space; /* whose mappings are being counted */
	VEC(struct block_key) gone;
};

static int leaks_configure(struct weigher *weigher)
{
	struct leaks *leaks = weigher->state = xnew(struct leaks);
	struct bpf_object *obj = weigher->obj;

	leaks->weigher = weigher;
	leaks->max_blocks = weigher->weighing->max_blocks ?:
				    loader_capacity(BLOCKS_ON_DEMAND, BLOCKS_SET_ASIDE);
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "leaks_exec"), true);
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "leaks_exit"), true);
	loader_size_hash(bpf_object__find_map_by_name(obj, "leak_calls"), LEAKS_THREADS_MAX);
	loader_size_hash(bpf_object__find_map_by_name(obj, "leak_blocks"), leaks->max_blocks);
	return 0;
}

static struct leak_space *find_space(struct leaks *leaks, uint64_t id, bool may_add)
{
	struct leak_space *space;

	HASH_FIND(hh, leaks->spaces, &id, sizeof(id), space);
	if (space || !may_add)
		return space;
	space = xnew(struct leak_space);
	space->id = id;
	HASH_ADD(hh, leaks->spaces, id, sizeof(id), space);
	return space;
}

static void leak_space_free(struct leak_space *space)
{
	ranges_deinit(&space->mappings);
	free(space);
}

static struct holding *find_holding(struct leaks *leaks, struct holding_key key)
{
	struct holding *holding;

	HASH_FIND(hh, leaks->holdings, &key, sizeof(key), holding);
	if (holding)
		return holding;
	holding = xnew(struct holding);
	holding->key = key;
	HASH_ADD(hh, leaks->holdings, key, sizeof(key), holding);
	return holding;
}

/*
 * The kernel takes whole pages away, and refuses a range that does not begin at one or is larger
 * than any address space. Returns what ranges_remove() does.
 */
static uint64_t unmap(struct leak_space *space, uint64_t addr, uint64_t size, uint64_t until)
{
	uint64_t page = arch_page_size();

	if (addr % page || size >> ARCH_USER_BITS)
		return 0;
	return ranges_remove(&space->mappings, addr, addr + roundup(size, page), until);
}

static bool leaks_event(struct weigher *weigher, const struct event *head)
{
	const struct leak_event *event = (const void *)head;
	struct leaks *leaks = weigher->state;
	struct leak_space *space;
	uint64_t born;
	bool is_ours;

	if (head->kind < LEAK_UNMAP || head->kind > LEAK_EXIT)
		return false;
	space = find_space(leaks, event->space, true);
	if (head->kind >= LEAK_EXEC) {
		space->ended = head->time;
		space->exited = head->kind == LEAK_EXIT;
		leaks->any_ended = true;
		return true;
	}
	/* Another thread may have mapped the old place by the time that mremap returns. */
	born = unmap(space, event->old_addr, event->old_size, event->block.time);
	is_ours = born || head->kind == LEAK_MAP || head->kind == LEAK_REMAP_ANONYMOUS ||
		  (head->kind == LEAK_REMAP_UNKNOWN && space->overlaid >= event->block.time);
	if (unmap(space, event->addr, event->block.size, head->time) && event->block.time)
		space->overlaid = head->time;
	/* An allocator that had no probes yet may have been mapping its own heap. */
	if (is_ours && event->block.time >= weigher->probes->complete_since)
		ranges_add(&space->mappings,
			   (struct range){ event->addr, event->addr + event->block.size,
					   event->block.stack, head->time, born ?: head->time });
	return true;
}

/* `space` is that of `id`, or NULL. A block's age stands still once its process has exited. */
static void count_block(struct leaks *leaks, uint64_t id, const struct leak_space *space,
			const struct block *block)
{
	uint64_t min_age = leaks->weigher->weighing->min_age;
	bool ended = space && space->ended;
	struct holding *holding;

	if (ended && !space->exited)
		return;
	holding = find_holding(leaks,
			       (struct holding_key){ ended ? EXITED_SPACES : id, block->stack });
	holding->has_blocks = true;
	if (min_age && block->time + min_age > (ended ? space->ended : leaks->time))
		return;
	holding->now.count++;
	holding->now.weight += block->size;
}

static void delete_gone(struct leaks *leaks)
{
	map_delete_batch(leaks->blocks_fd, leaks->gone.items, TAKE(leaks->gone.count, 0));
}

static void visit_block(void *context, const void *key, const void *value)
{
	const struct block_key *block = key;
	struct leaks *leaks = context;
	const struct leak_space *space = find_space(leaks, block->space, false);

	count_block(leaks, block->space, space, value);
	if (space && space->ended && !leaks->weigher->session->over)
		vec_push(&leaks->gone, *block);
	if (leaks->gone.count == DELETE_BATCH)
		delete_gone(leaks);
}

static void visit_mapping(void *context, const struct range *range)
{
	struct leaks *leaks = context;

	count_block(leaks, leaks->space->id, leaks->space,
		    &(struct block){ range->end - range->start, range->stack, range->born });
}

/* What a process had when it was last reported is no growth once it has exited. */
static void clear_holding(struct leaks *leaks, struct holding *holding)
{
	const struct leak_space *space = find_space(leaks, holding->key.space, false);
	struct stack_total reported;

	holding->now = (struct stack_total){};
	holding->has_blocks = false;
	if (!space || !space->ended)
		return;
	reported = TAKE(holding->reported, holding->now);
	if (!space->exited)
		return;
	holding = find_holding(leaks, (struct holding_key){ EXITED_SPACES, holding->key.stack });
	holding->reported.count += reported.count;
	holding->reported.weight += reported.weight;
}

/*
 * Count all anew. The blocks of the spaces that have ended are counted for the last time. Once
 * tracing is over they are left in the table, so only one sweep may follow.
 */
static int sweep(struct leaks *leaks)
{
	const struct timebase *timebase = &leaks->weigher->session->timebase;
	struct leak_space *space, *next;
	uint64_t began = timebase_now(timebase);
	int err;

	leaks->time = leaks->weigher->session->over ? leaks->time : began;
	leaks->blocks_fd = bpf_object__find_map_fd_by_name(leaks->weigher->obj, "leak_blocks");
	for (struct holding *holding = leaks->holdings; holding; holding = holding->hh.next)
		if (holding->key.space != EXITED_SPACES)
			clear_holding(leaks, holding);
	err = map_for_each(leaks->blocks_fd, sizeof(struct block_key), sizeof(struct block),
			   visit_block, leaks);
	if (err)
		return log_error(err, "cannot read the table of blocks: %s", strerror(-err));
	delete_gone(leaks);
	HASH_ITER(hh, leaks->spaces, space, next) {
		leaks->space = space;
		ranges_for_each(&space->mappings, visit_mapping, leaks);
		if (space->ended || !space->mappings.root) {
			HASH_DEL(leaks->spaces, space);
			leak_space_free(space);
		}
	}
	leaks->any_ended = false;
	leaks->next_sweep = began + MAX(SWEEP_NS, SWEEP_SHARE * (timebase_now(timebase) - began));
	return 0;
}

static void leaks_poll(struct weigher *weigher, uint64_t now)
{
	struct leaks *leaks = weigher->state;
	bool due = leaks->any_ended && now >= leaks->next_sweep && !weigher->session->over;
	int err = due ? sweep(leaks) : 0;

	if (err)
		session_stop(weigher->session, err);
}

static void leaks_stop(struct weigher *weigher)
{
	((struct leaks *)weigher->state)->time = timebase_now(&weigher->session->timebase);
}

/* Even a charge of nothing keeps its stack. Returns whether the holding is of no further use. */
static bool charge(const struct weigher *weigher, struct holding *holding, bool due)
{
	bool exited = holding->key.space == EXITED_SPACES;
	enum stack_state state = exited ? STATE_EXITED : STATE_LIVE;
	bool is_total = weigher->in_full || !weigher->by_interval;
	struct stack_total base = is_total ? (struct stack_total){} : holding->reported;
	struct stack_total growth = {};

	/* What has exited can no longer change, and the totals keep it in less room. */
	if (is_total)
		due = exited || (due && weigher->session->over);
	if (due && weigher->weighing->states & 1U << state) {
		growth = (struct stack_total){ holding->now.count - base.count,
					       holding->now.weight - base.weight };
		holding->reported = holding->now;
	}
	stackmap_charge(weigher->map, holding->key.stack, state, growth);
	return exited ? is_total : !holding->has_blocks && !holding->reported.count;
}

static int leaks_weigh(struct weigher *weigher, bool due)
{
	struct leaks *leaks = weigher->state;
	struct holding *holding, *next;
	int err = weigher->in_full || (weigher->session->over && !due) ? 0 : sweep(leaks);

	HASH_ITER(hh, leaks->holdings, holding, next) {
		if (charge(weigher, holding, due)) {
			HASH_DEL(leaks->holdings, holding);
			free(holding);
		}
	}
	return err;
}

static const char *leaks_tell_losses(struct weigher *weigher)
{
	struct leaks *leaks = weigher->state;
	const struct leak_losses told = leaks->told, *now = &leaks->told;
	struct output *out = &weigher->session->out;
	_cleanup_(freep) char *what = NULL;

	map_lookup(bpf_object__find_map_fd_by_name(weigher->obj, ".data.leaks"), &(uint32_t){ 0 },
		   &leaks->told);
	if (now->calls > told.calls)
		output_lost(out, weigher->map->time, now->calls - told.calls,
			    "allocations, by threads past the limit of 65536");
	if (now->blocks == told.blocks)
		return now->calls ? "Narrow the scope." : NULL;
	what = xasprintf("blocks, of %" PRIu64
			 " bytes, freed since or not, that found no room in the table of %u",
			 (uint64_t)(now->bytes - told.bytes), leaks->max_blocks);
	output_lost(out, weigher->map->time, now->blocks - told.blocks, what);
	return "Raise --max-blocks, which takes about 120 bytes of the kernel's memory for each.";
}

static void leaks_deinit(struct weigher *weigher)
{
	struct leaks *leaks = weigher->state;

	hash_release(leaks->spaces, leak_space_free);
	hash_release(leaks->holdings, free);
	vec_deinit(&leaks->gone);
	free(leaks);
}

const struct weigher_ops weigher_leaks_ops = {
	.configure = leaks_configure,
	.stop = leaks_stop,
	.poll = leaks_poll,
	.event = leaks_event,
	.weigh = leaks_weigh,
	.tell_losses = leaks_tell_losses,
	.deinit = leaks_deinit,
};
