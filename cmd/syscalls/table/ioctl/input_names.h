/* The names of input events, and of the codes of each kind of event. */
#pragma once

#include "cmd/syscalls/decode/schema.h"

extern const struct names input_events, input_axes, input_keys, input_motions, input_switches;
extern const struct names input_others, input_lights, input_repeats, input_sounds;
extern const struct names input_properties, input_effects, input_effect_states;
