/* The kernel side's records of the I/O that is in flight: the map `ios`. */
#pragma once

#include "bpf/bio/bio.h"
#include "core/base/vec.h"

typedef VEC(struct bio_io) inflightvec;

/* Those that are to get a row, and have not had it yet. */
void inflight_read(int ios_fd, inflightvec *awaited);
/*
 * How many of them were issued before `now` to a disk that is idle, so that their end was missed.
 * It takes the probes still attached, and Linux 6.10: until then a requeued request left it idle.
 */
uint64_t inflight_count_missed(int ios_fd, uint64_t now);
