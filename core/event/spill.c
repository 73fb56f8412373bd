#include "core/event/spill.h"

#include "core/event/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

#define BLOCKS_ON_DEMAND (1 << 16)
#define BLOCKS_SET_ASIDE (1 << 13)

size_t spill_capacity(void)
{
	return (size_t)loader_capacity(BLOCKS_ON_DEMAND, BLOCKS_SET_ASIDE) * SPILL_BLOCK;
}

void spill_configure(struct bpf_object *obj, size_t capacity, uint32_t above, uint32_t small_above)
{
	struct bpf_map *blocks = bpf_object__find_map_by_name(obj, "spill_blocks");
	const struct spill_state state = { above, small_above, capacity / SPILL_BLOCK };

	loader_size_hash(blocks, state.capacity);
	bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".data.spill"), &state,
				   sizeof(state));
}

bool spill_open(struct spill *spill, struct bpf_object *obj)
{
	const struct bpf_program *take = bpf_object__find_program_by_name(obj, "spill_take");

	if (!take)
		return true;
	spill->take_fd = bpf_program__fd(take);
	spill->state = loader_map_memory(obj, ".data.spill", sizeof(*spill->state));
	return spill->state;
}

void spill_close(struct spill *spill)
{
	if (spill->state)
		munmap(spill->state, sizeof(*spill->state));
	*spill = (struct spill){};
}

uint32_t spill_bytes(const struct spill *spill)
{
	if (!spill->state)
		return 0;
	return __atomic_load_n(&spill->state->used, __ATOMIC_RELAXED) * SPILL_BLOCK;
}

bool spill_take(struct spill *spill, struct spill_stub stub, void *to)
{
	uint32_t blocks = SPILL_BLOCKS(stub.size);
	bool whole = true;

	for (size_t i = 0; i < blocks; i++) {
		uint64_t number = stub.first + i;
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &number,
			    .ctx_size_in = sizeof(number));

		whole &= !bpf_prog_test_run_opts(spill->take_fd, &run) && run.retval;
		memcpy((char *)to + i * SPILL_BLOCK, spill->state->taken, SPILL_BLOCK);
	}
	__atomic_sub_fetch(&spill->state->used, blocks, __ATOMIC_RELAXED);
	return whole;
}
