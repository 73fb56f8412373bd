/* The block layer's tracepoints and functions, which differ between kernels. */
#pragma once

#include "core/event/loader.h"

struct bio_config;

/* As the feature_lacks_*() functions. */
const char *hooks_lack_tracepoints(void);

/* Before loading: fit the programs to this kernel, or refuse it. */
int hooks_configure(struct bpf_object *obj, struct bio_config *config);
/* Attach those that a kernel may lack: it may have neither ext4 nor throttling. */
void hooks_attach_optional(struct bpf_object *obj, struct links *links);
