/* What terminals, mailers and loggers do to a line's characters, undone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A copy without colours or a mailer's and Markdown's escapes, and with plain spaces. */
char *paste_clean(const char *text, size_t size);

/* A copy without its numbers, in either base, so that the prefixes of two lines compare equal. */
char *paste_without_numbers(const char *text, size_t size);

/* If `text` is a whole trace whose line ends were escaped or lost, put them back. */
char *paste_unfold(char *text);

/* Does it look like a record of JSON, CSV or logfmt? */
bool paste_has_fields(const char *text);
/* The next quoted string from `*at` on, without its escapes, or NULL. The caller frees it. */
char *paste_next_field(const char **at);
