/*
 * A streaming JSON writer. `key` names the member; it is NULL inside an array, and otherwise a
 * literal that needs no escaping.
 */
#pragma once

#include "core/base/strbuf.h"

#define JSON_KEY_MAX 128

struct json {
	struct strbuf *buf;
	bool after_value;
};

/* Start a member or an element whose value the caller appends to `buf` itself. */
void json_key(struct json *json, const char *key);

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_null(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_int(struct json *json, const char *key, int64_t value);
void json_uint(struct json *json, const char *key, uint64_t value);
/* Null unless it is `known`. */
void json_uint_if(struct json *json, const char *key, uint64_t value, bool known);
/* An address, as the string "0x...". */
void json_hex(struct json *json, const char *key, uint64_t value);
void json_hex_if(struct json *json, const char *key, uint64_t value, bool known);

/*
 * Any bytes, or null for NULL. A byte 0xNN that is not part of valid UTF-8 becomes the lone
 * surrogate \udcNN, which no valid text contains, so the original can be recovered.
 */
void json_bytes(struct json *json, const char *key, const void *data, size_t size);
void json_string(struct json *json, const char *key, const char *text);
/* The same bytes as a bare value, after json_key(). */
void json_put_quoted(struct strbuf *buf, const void *data, size_t size);
