/*
 * Sending events to user space through the perf buffers. A program that defines STREAM_SPILLS
 * first has the spill behind them.
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"
#include "bpf/lib/stream.h"

#ifdef STREAM_SPILLS
#include "bpf/lib/stream_spill.bpf.h"
#endif

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} stream_rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct stream_cpu);
} stream_cpus SEC(".maps");

/* The reader takes the count to speak of nothing later than the records that it then finds. */
static __always_inline void stream_add_lost(struct stream_cpu *cpu, __u32 count)
{
	fence(&cpu->lost);
	__sync_fetch_and_add(&cpu->lost, count);
}

/* A reader that sees this also finds what was written. */
static __always_inline void stream_end_writing(struct stream_cpu *cpu)
{
	fence(&cpu->writing);
	__sync_fetch_and_add(&cpu->writing, -1);
}

/* Count an event that could not even be built. */
static __always_inline void stream_count_lost(void)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());

	if (cpu)
		stream_add_lost(cpu, 1);
}

#ifndef stream_fill
/* The reader can get ahead of a writer that is preempted before it has counted its record. */
static __always_inline __u32 stream_fill(const struct stream_cpu *cpu)
{
	__s32 fill = cpu->written - cpu->consumed;

	return fill > 0 ? fill : 0;
}
#endif

/* The bytes of events in this CPU's buffer that the reader has yet to take. */
static __always_inline __u32 stream_backlog(void)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());

	return cpu ? stream_fill(cpu) : 0;
}

static __always_inline long stream_output(void *ctx, struct stream_cpu *cpu, struct event *event,
					  __u64 size, __u32 worth)
{
	long err = bpf_perf_event_output(ctx, &stream_rings, BPF_F_CURRENT_CPU, event, size);

	if (err) {
		/* clang makes an addition of 0 an atomic OR, which 5.10 does not have. */
		if (worth)
			stream_add_lost(cpu, worth);
		if (err != -ENOSPC)
			cpu->unwired++;
	} else {
		__sync_fetch_and_add(&cpu->written, STREAM_FOOTPRINT(size));
	}
	return err;
}

static __always_inline long stream_write(void *ctx, struct stream_cpu *cpu, struct event *event,
					 __u64 size, __u32 worth)
{
	event->lost = cpu->lost;
#ifdef STREAM_SPILLS
	if (spill_is_due(stream_fill(cpu), size)) {
		struct spill_job job = {
			.stub.event = { event->time, event->lost, SPILL_STUB_KIND, 0 },
			.stub.size = size,
			.event = event,
		};
		bool stored = spill_store(&job);

		if (stored && !stream_output(ctx, cpu, &job.stub.event, sizeof(job.stub), 0))
			return 0;
		spill_discard(job.stub.first, size);
	}
#endif
	return stream_output(ctx, cpu, event, size, worth);
}

/* Stamp and send `size` bytes that begin with `event`. A failure counts as `worth` lost events. */
static __always_inline long stream_send(void *ctx, struct event *event, __u64 size, __u32 worth)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());
	long err;

	if (!cpu)
		return -ENOENT;
	/* No fence would hold the clock back. The reader allows for that by its slack. */
	__sync_fetch_and_add(&cpu->writing, 1);
	event->time = bpf_ktime_get_ns();
	err = stream_write(ctx, cpu, event, size, worth);
	stream_end_writing(cpu);
	return err;
}

/*
 * Send an event that already has its time. If that is more than the reader's slack ago, it may
 * come after other CPUs' later events, but never after one that it caused once it was sent.
 */
static __always_inline long stream_emit_stamped(void *ctx, struct event *event, __u64 size)
{
	struct stream_cpu *cpu = array_at(&stream_cpus, bpf_get_smp_processor_id());

	return cpu ? stream_write(ctx, cpu, event, size, 1) : -ENOENT;
}

/* Send one event. A failure is counted, and returned. */
static __always_inline long stream_emit(void *ctx, struct event *event, __u64 size)
{
	return stream_send(ctx, event, size, 1);
}
