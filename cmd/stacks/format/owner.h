/* Whose own is the weight of a stack? The leaf of a wait or a block is always the same. */
#pragma once

#include "core/stack/profile.h"

/*
 * For a count or a sample, the leaf. For a wait or a block, the function that asked for it: the
 * innermost user frame outside the runtime, its standard library and the allocator, or else the
 * innermost kernel frame outside the scheduler, or else the leaf. NULL if there is no frame.
 */
const struct frame *sample_owner(const struct profile_sample *sample);
