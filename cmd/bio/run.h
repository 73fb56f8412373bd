/* The run of `ktrace bio`. */
#pragma once

#include "cmd/bio/options.h"

/* Takes a struct bio_options. */
int bio_run(const void *options);
