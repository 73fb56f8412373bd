/* The BPF programs as the kernel holds them after verification, with their source lines. */
#pragma once

#include "core/base/strbuf.h"

struct bpf_object;

int listing_put_object(struct strbuf *buf, const struct bpf_object *obj);
