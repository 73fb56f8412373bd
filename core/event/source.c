#include "core/event/source.h"

const struct bpf_object_open_opts *source_open_options(struct source *source)
{
	return slim_types_init(&source->types);
}

int source_load(struct source *source, struct bpf_object *obj, size_t buffer_size, bool eager)
{
	int err;

	source->obj = obj;
	stream_configure(obj);
	err = target_configure(source->target, obj) ?: loader_load(obj, &source->types);
	slim_types_deinit(&source->types);
	err = err ?: target_fill(source->target, obj);
	return err ?: stream_open(&source->stream, obj, buffer_size, eager);
}

void source_free(struct source *source)
{
	loader_detach(&source->links);
	stream_free(source->stream);
	slim_types_deinit(&source->types);
	free(source);
}
