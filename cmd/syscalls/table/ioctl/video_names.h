/* The long lists of names that video devices have. */
#pragma once

#include "cmd/syscalls/table/ioctl/ioctl.h"

extern const struct names video_formats, video_controls, video_control_classes;
