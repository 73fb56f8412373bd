/* The compressed numbers of HotSpot's line tables and scopes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct numbers {
	const uint8_t *bytes;
	size_t size, at;
	uint8_t excluded; /* as in struct hotspot_structs */
	bool overrun;
};

static inline uint8_t numbers_byte(struct numbers *numbers)
{
	numbers->overrun |= numbers->at >= numbers->size;
	return numbers->overrun ? 0 : numbers->bytes[numbers->at++];
}

/* Up to five digits in base 64, of which those from 192 on say that another follows. */
static inline uint32_t numbers_unsigned(struct numbers *numbers)
{
	uint32_t sum = 0, byte = UINT8_MAX;

	for (int shift = 0; shift < 30 && byte >= 192; shift += 6) {
		byte = numbers_byte(numbers);
		sum += (byte - numbers->excluded) << shift;
	}
	return sum;
}

/* In two's complement. The sign is stored as the lowest bit. */
static inline uint32_t numbers_signed(struct numbers *numbers)
{
	uint32_t number = numbers_unsigned(numbers);

	return number >> 1 ^ -(number & 1);
}
