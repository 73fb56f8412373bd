/* The structures of keyctl(), as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_keyctl_dh_params {
	union {
		int32_t private, priv;
	};
	int32_t prime, base;
};

struct uapi_keyctl_pkey_params {
	int32_t key_id;
	uint32_t in_len;
	union {
		uint32_t out_len, in2_len;
	};
	uint32_t __spare[7];
};

struct uapi_keyctl_pkey_query {
	uint32_t supported_ops, key_size;
	uint16_t max_data_size, max_sig_size, max_enc_size, max_dec_size;
	uint32_t __spare[10];
};
