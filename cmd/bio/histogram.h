/* Latencies in constant memory, with percentiles that are right to within 1%. */
#pragma once

#include <stdint.h>

/* Each power of two is cut into 2^HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS 7

/* Zero is empty. */
struct histogram {
	uint64_t count, max;
	uint64_t buckets[(64 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
/* The least value that `percent` of them do not exceed, rounded up but never past the maximum. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned int percent);
/* How many are at least `from` and less than `to`. Exact for powers of two. */
uint64_t histogram_between(const struct histogram *histogram, uint64_t from, uint64_t to);
