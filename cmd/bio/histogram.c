#include "cmd/bio/histogram.h"

#include "core/base/macro.h"

#define STEPS (1U << HISTOGRAM_BITS)

/* A floating-point number: how far the value was shifted, then its leading bits. */
static unsigned int bucket_of(uint64_t value)
{
	unsigned int shift = 63 - __builtin_clzll(value | STEPS) - HISTOGRAM_BITS;

	return shift * STEPS + (value >> shift);
}

static uint64_t bucket_top(unsigned int bucket)
{
	unsigned int shift = MAX(bucket / STEPS, 1) - 1;

	return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
	histogram->buckets[bucket_of(value)]++;
	histogram->count++;
	histogram->max = MAX(histogram->max, value);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	uint64_t rank = howmany(histogram->count * percent, 100), seen = 0;
	unsigned int bucket = 0;

	while ((seen += histogram->buckets[bucket]) < rank)
		bucket++;
	return MIN(bucket_top(bucket), histogram->max);
}

uint64_t histogram_between(const struct histogram *histogram, uint64_t from, uint64_t to)
{
	uint64_t count = 0;

	for (unsigned int bucket = bucket_of(from); bucket < bucket_of(to); bucket++)
		count += histogram->buckets[bucket];
	return count;
}
