/* The long lists of names that video devices have. */
#pragma once

#include "cmd/syscalls/decode/schema.h"

extern const struct names video_formats, video_controls, video_control_classes;
