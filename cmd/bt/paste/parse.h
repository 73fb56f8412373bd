/* Telling what a line is, and taking it apart. */
#pragma once

#include "cmd/bt/paste/line.h"

struct paste_line paste_line_parse(const char *text);
/* For a frame that turns out to be a message. */
void paste_line_demote(struct paste_line *line);
void paste_line_deinit(struct paste_line *line);
