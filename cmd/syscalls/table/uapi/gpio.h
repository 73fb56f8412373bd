/* The structures of the GPIO devices' requests, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_gpiochip_info {
	char name[32], label[32];
	uint32_t lines;
};

struct uapi_gpioline_info {
	uint32_t line_offset, flags;
	char name[32], consumer[32];
};

struct uapi_gpiohandle_request {
	uint32_t lineoffsets[64], flags;
	uint8_t default_values[64];
	char consumer_label[32];
	uint32_t lines;
	int32_t fd;
};

struct uapi_gpiohandle_config {
	uint32_t flags;
	uint8_t default_values[64];
	uint32_t padding[4];
};

struct uapi_gpiohandle_data {
	uint8_t values[64];
};

struct uapi_gpioevent_request {
	uint32_t lineoffset, handleflags, eventflags;
	char consumer_label[32];
	int32_t fd;
};

struct uapi_gpio_v2_line_values {
	uint64_t bits, mask;
};

struct uapi_gpio_v2_line_attribute {
	uint32_t id, padding;
	union {
		uint64_t flags, values;
		uint32_t debounce_period_us;
	};
};

struct uapi_gpio_v2_line_config_attribute {
	struct uapi_gpio_v2_line_attribute attr;
	uint64_t mask;
};

struct uapi_gpio_v2_line_config {
	uint64_t flags;
	uint32_t num_attrs, padding[5];
	struct uapi_gpio_v2_line_config_attribute attrs[10];
};

struct uapi_gpio_v2_line_request {
	uint32_t offsets[64];
	char consumer[32];
	struct uapi_gpio_v2_line_config config;
	uint32_t num_lines, event_buffer_size, padding[5];
	int32_t fd;
};

struct uapi_gpio_v2_line_info {
	char name[32], consumer[32];
	uint32_t offset, num_attrs;
	uint64_t flags;
	struct uapi_gpio_v2_line_attribute attrs[10];
	uint32_t padding[4];
};
