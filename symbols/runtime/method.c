#include "symbols/runtime/method.h"

#include <string.h>

/* A program can make new functions without end. */
#define METHODS_BYTES_MAX (128 << 20)

void method_free(struct method *method)
{
	free(method->name);
	free(method->file);
	vec_deinit(&method->lines);
	free(method);
}

void methods_deinit(struct methods *methods)
{
	hash_release(methods->now, method_free);
	hash_release(methods->before, method_free);
}

static struct method *find_in(struct method *set, uint64_t id)
{
	struct method *method;

	HASH_FIND(hh, set, &id, sizeof(id), method);
	return method;
}

static void keep(struct methods *methods, struct method *method)
{
	methods->bytes += sizeof(*method) + strlen(method->name) + strlen(method->file ?: "") +
			  method->lines.capacity * sizeof(*method->lines.items);
	HASH_ADD(hh, methods->now, id, sizeof(method->id), method);
}

const struct method *methods_find(struct methods *methods, uint64_t id)
{
	struct method *method = find_in(methods->now, id);

	if (!method && (method = find_in(methods->before, id))) {
		HASH_DEL(methods->before, method);
		keep(methods, method);
	}
	return method;
}

const struct method *methods_add(struct methods *methods, struct method *method)
{
	const struct method *known = methods_find(methods, method->id);

	if (known || methods->bytes > METHODS_BYTES_MAX) {
		method_free(method);
		return known;
	}
	keep(methods, method);
	return method;
}

bool methods_are_many(const struct methods *methods)
{
	return methods->bytes > METHODS_BYTES_MAX / 8;
}

void methods_age(struct methods *methods)
{
	hash_release(methods->before, method_free);
	methods->before = TAKE_PTR(methods->now);
	methods->bytes = 0;
}

unsigned int method_line(const struct method *method, int64_t position)
{
	const struct method_line *lines = method->lines.items;
	size_t after = partition_point(i, method->lines.count, lines[i].position <= position);

	return after ? lines[after - 1].line : 0;
}
