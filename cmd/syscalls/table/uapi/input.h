/* The structures of the input devices' requests, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_input_id {
	uint16_t bustype, vendor, product, version;
};

struct uapi_input_absinfo {
	int32_t value, minimum, maximum, fuzz, flat, resolution;
};

struct uapi_input_keymap_entry {
	uint8_t flags, len;
	uint16_t index;
	uint32_t keycode;
	uint8_t scancode[32];
};

struct uapi_ff_replay {
	uint16_t length, delay;
};

struct uapi_ff_trigger {
	uint16_t button, interval;
};

struct uapi_ff_envelope {
	uint16_t attack_length, attack_level, fade_length, fade_level;
};

struct uapi_ff_constant_effect {
	int16_t level;
	struct uapi_ff_envelope envelope;
};

struct uapi_ff_ramp_effect {
	int16_t start_level, end_level;
	struct uapi_ff_envelope envelope;
};

struct uapi_ff_rumble_effect {
	uint16_t strong_magnitude, weak_magnitude;
};

struct uapi_input_mask {
	uint32_t type, codes_size;
	uint64_t codes_ptr;
};
