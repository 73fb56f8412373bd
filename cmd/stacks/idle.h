/* Which waits are for work to do, rather than for a lock or a result. */
#pragma once

#include "core/stack/profile.h"

bool sample_is_idle(const struct profile_sample *sample);
