/* Lines that a mailer has wrapped between two words, or a terminal at its last column. */
#pragma once

#include "cmd/bt/paste/line.h"

/* Whether the next line may be its rest, and so has to be waited for. */
bool paste_may_go_on(const struct paste_line *line);
/* If `next` is the rest of `line`, or a part of that, append it and return true. */
bool paste_join(struct paste_line *line, const struct paste_line *next);
