/* A growing array. Declare `VEC(int) list = {};`, or name the type with a typedef. */
#pragma once

#include "core/base/alloc.h"

#define VEC(type)                       \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* Append one item. Pointers to earlier items may no longer be valid. */
#define vec_push(vec, ...)                                                                     \
	do {                                                                                   \
		typeof(vec) grown_ = (vec);                                                    \
		typeof(*grown_->items) item_ = __VA_ARGS__;                                    \
		if (grown_->count == grown_->capacity) {                                       \
			grown_->capacity = grown_->capacity * 2 ?: 8;                          \
			grown_->items =                                                        \
				xreallocarray(grown_->items, grown_->capacity, sizeof(item_)); \
		}                                                                              \
		grown_->items[grown_->count++] = item_;                                        \
	} while (0)

/* `item` is declared as a pointer to each element in turn. */
#define vec_for_each(item, vec)                          \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_sort(vec, compare)                                                             \
	do {                                                                               \
		if ((vec)->count)                                                          \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	} while (0)

/* In a sorted vec, the item that compares equal to `*key`, or NULL. */
#define vec_search(vec, key, compare)                                                              \
	((vec)->count ? bsearch(key, (vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : \
			NULL)

#define vec_deinit(vec)                             \
	do {                                        \
		free(TAKE_PTR((vec)->items));       \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)

/* The guard for any VEC: `items` is its first member. */
#define vec_deinitp freep

/* A list that owns its descriptors. */
typedef VEC(int) fdvec;

/* Close them all, the last first. */
void fds_close(fdvec *fds);

/* A list that owns its strings. */
typedef VEC(char *) strvec;

void strvec_deinit(strvec *list);
void strvec_sort(strvec *list);
/* The item that equals `text`, or NULL. */
const char *strvec_find(const strvec *list, const char *text);
/* Quicker, for a sorted list. */
bool strvec_has(const strvec *list, const char *text);

/* Of items that are sorted by `addr` and do not overlap, the one whose `size` covers `wanted`. */
#define vec_find_covering(vec, addr, size, wanted)                                              \
	({                                                                                      \
		typeof((vec)->items) items_ = (vec)->items;                                     \
		size_t after_ = partition_point(i_, (vec)->count, items_[i_].addr <= (wanted)); \
		after_ && (wanted)-items_[after_ - 1].addr < items_[after_ - 1].size ?          \
			&items_[after_ - 1] :                                                   \
			NULL;                                                                   \
	})
