/*
 * Several small events in one perf record, since a record costs far more than its bytes do. The
 * reader takes them out again, so nothing above the stream knows.
 *
 * A program that batches calls batch_flush() before it sends anything else, on each context
 * switch, and in the program that it gives to stream_set_flusher().
 */
#pragma once

#include "bpf/lib/stream.bpf.h"

#define BATCH_EVENT_MAX 512
/* A batch is sent once it has grown past this. */
#define BATCH_FULL 3072

struct batch_space {
	struct event event;
	__u32 padding;
	char samples[BATCH_FULL + STREAM_FOOTPRINT(BATCH_EVENT_MAX)];
};

_Static_assert(STREAM_FOOTPRINT(sizeof(struct batch_space)) <= STREAM_BATCH_MAX, "batch size");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct batch_space);
} batch_spaces SEC(".maps");

static __always_inline bool batch_is_waiting(void)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());

	return cpu && cpu->batched;
}

/*
 * What interrupts or preempts a flush cannot wait for it, and its own event must not overtake the
 * batch. So it sends the batch too, and the reader skips a batch whose number it has just seen.
 * Global, so that it is verified once.
 */
__noinline int batch_flush(TRACEPOINT_CTX)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());
	struct batch_space *space;
	__u32 batched;
	__u64 size;
	long err;

	if (!cpu || !cpu->batched)
		return 0;
	space = array_at(&batch_spaces, 0);
	__sync_fetch_and_add(&cpu->writing, 1);
	batched = *(volatile __u32 *)&cpu->batched;
	size = batched % STREAM_BATCH_ONE;
	barrier_var(size);
	if (space && batched % STREAM_BATCH_ONE && size <= sizeof(space->samples)) {
		barrier_var(size);
		err = stream_output(ctx, cpu, &space->event,
				    offsetof(struct batch_space, samples) + size, 0);
		if (__sync_val_compare_and_swap(&cpu->batched, batched, 0) == batched && err)
			__sync_fetch_and_add(&cpu->lost, batched / STREAM_BATCH_ONE);
	}
	stream_end_writing(cpu);
	return 0;
}

/* It fails if an interrupt has flushed the batch meanwhile. */
static __always_inline bool batch_append(struct stream_cpu *cpu, struct batch_space *space,
					 struct event *event, __u64 size)
{
	__u32 batched = *(volatile __u32 *)&cpu->batched, footprint = STREAM_FOOTPRINT(size);
	__u64 used = batched % STREAM_BATCH_ONE;
	struct stream_sample *sample;

	barrier_var(used);
	if (used > BATCH_FULL)
		return false;
	barrier_var(used);
	if (!used) {
		space->event.kind = STREAM_BATCH_KIND;
		space->event.time++;
		cpu->batch_time = event->time;
	}
	event->lost = cpu->lost;
	sample = (void *)(space->samples + used);
	sample->header = (struct perf_event_header){ PERF_RECORD_SAMPLE, 0, footprint };
	sample->size = size;
	bpf_probe_read_kernel(&sample->event, size, event);
	return __sync_val_compare_and_swap(&cpu->batched, batched,
					   batched + STREAM_BATCH_ONE + footprint) == batched;
}

/* For an event that already has its time. If this returns false, it is still to be sent. */
static __always_inline bool batch_add(void *ctx, struct event *event, __u64 size)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());
	struct batch_space *space = array_at(&batch_spaces, 0);
	bool added;

	barrier_var(size);
	if (!cpu || !space || size > BATCH_EVENT_MAX)
		return false;
	barrier_var(size);
	/* Not beside another writer: one that was preempted in a flush still needs the space. */
	added = !__sync_fetch_and_add(&cpu->writing, 1) && batch_append(cpu, space, event, size);
	stream_end_writing(cpu);
	if (cpu->batched % STREAM_BATCH_ONE > BATCH_FULL)
		batch_flush(ctx);
	return added;
}
