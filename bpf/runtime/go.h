/* Where Go's runtime keeps what a walk needs. */
#pragma once

#include <linux/types.h>

struct go_layout {
	__u32 curg; /* in a struct m */
};
