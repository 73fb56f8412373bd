/* Whose code is a frame of Python, Go or Java: the application's, or the standard library's? */
#pragma once

#include "symbols/frame.h"

/* False for native code and a JIT's. Installed packages count as the application's. */
bool frame_is_standard(const struct frame *frame);
