/* Finding a pasted trace's frames in a kernel's code. */
#pragma once

#include "cmd/bt/paste/passage.h"

/* Fill in what each line means for this kernel: its `place`, and the members that follow that. */
void paste_place(struct kernel *kernel, struct passage *passage);

/* How many frames were compared with a kernel's symbols and code, and how many did not agree. */
struct paste_fit {
	size_t compared, misfits;
};

struct paste_fit paste_fit(struct kernel *kernel, struct passage *passage);
