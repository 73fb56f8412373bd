/*
 * A quicker start for a BPF object that reads many kernel types. libbpf searches all of the
 * kernel's types once for each that the object names, which takes 1 ms a time. So it is given a
 * copy that has only those, found in a single pass.
 *
 * Types are numbered differently there: an object that uses bpf_core_type_id_kernel(), or a
 * module's types, must be opened in the ordinary way.
 */
#pragma once

#include <stddef.h>

struct bpf_object;

/* Open an object from memory. `*types` is a descriptor to close once it is loaded. Logs failures.
 */
int slim_types_open(struct bpf_object **obj, int *types, const void *image, size_t size);
