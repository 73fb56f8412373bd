/* How probes are named: func, p::func, lib:func, p:lib:func, t:category:event, u:lib:probe. */
#pragma once

#include <regex.h>
#include <stdbool.h>

/* In bytes. */
#define PATTERN_MAX 4096

enum pattern_kind {
	PATTERN_KERNEL,
	PATTERN_TRACEPOINT,
	PATTERN_USER,
	PATTERN_USDT,
};

/* Zero may be deinitialised. */
struct pattern {
	enum pattern_kind kind;
	const char *text; /* as it was typed */
	char *scope;	  /* the library or the category; empty for the kernel */
	char *name;	  /* may hold colons, as C++ and Rust names do */
	bool is_regex;
	regex_t regex;
};

/* Logs a mistake and returns -EUSAGE. `text` must outlive the pattern. */
int pattern_parse(struct pattern *pattern, const char *text, bool is_regex);
void pattern_deinit(struct pattern *pattern);

/* A wildcard must cover the whole name; a regular expression, as in stackcount, its start. */
bool pattern_matches(const struct pattern *pattern, const char *name);
/* Does it stand for exactly one name? */
bool pattern_is_literal(const struct pattern *pattern);

/* Only `*` is special: C++ names have brackets and the like. */
bool wildcard_matches(const char *wildcard, const char *name);
