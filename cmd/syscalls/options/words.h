/*
 * The values that options and qualifying expressions are made of. Each parser takes the whole of
 * its text, and otherwise logs the word at fault with the nearest valid ones and returns -EUSAGE.
 */
#pragma once

#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/options/sets.h"

/* A list ends with a NULL `text`. Synonyms follow the word that messages give. */
struct word {
	const char *text;
	unsigned int value;
};

/* In any case of letters; NULL if it is not in the list. Does not log. */
const struct word *word_find(const struct word *words, const char *text);
/* `what` names the kind of word, as in "'x' is not a status". */
int word_parse(const struct word *words, const char *what, const char *text, unsigned int *value);

/* The sets: "all", "none", or a list with commas; each "!" in front turns it round. */
int word_parse_flags(const struct word *words, const char *what, const char *text,
		     unsigned int *flags);
int word_parse_calls(const char *text, struct call_set *set);
int word_parse_signals(const char *text, uint64_t *set);
int word_parse_fds(const char *text, struct fd_list *set);

int word_parse_signal(const char *text, int *signal);
int word_parse_errno(const char *text, int *error);
/* A number with s, ms, us or ns; microseconds without. `what` names the option. */
int word_parse_delay(const char *what, const char *text, uint64_t *ns);
