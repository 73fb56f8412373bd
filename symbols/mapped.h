/*
 * Whether a file is the one that a mapping names. On overlayfs and btrfs, fstat(), /proc/PID/maps
 * and, as in Linux 6.16, perf's records can each number it differently. So map it, and look.
 */
#pragma once

#include "symbols/mapping.h"

bool file_maps_as(int fd, const struct mapping_info *info);
