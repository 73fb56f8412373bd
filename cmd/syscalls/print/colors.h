/* --color: painting a line that has been written. */
#pragma once

#include "core/base/strbuf.h"

enum line_part {
	PART_ENTRY, /* the call's name and its first arguments */
	PART_ARGUMENTS,
	PART_RESULT,
	PART_ERROR,
};

/* Paint the end of `buf`, from `start` on. */
void colors_paint(struct strbuf *buf, size_t start, enum line_part part);
