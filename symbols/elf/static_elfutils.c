/*
 * The archives of elfutils 0.192, which Debian 13 has, call these functions and do not contain
 * them (its bug 32293). The linker takes this file only where that is so.
 */
#include "core/base/macro.h"

#include <search.h>
#include <stddef.h>

/* A lock may follow the root, but ktrace uses elfutils from one thread. */
struct search_tree {
	void *root;
};

void eu_search_tree_init(struct search_tree *tree);
void eu_search_tree_fini(struct search_tree *tree, void (*free_node)(void *));
void eu_tdestroy(struct search_tree *tree, void (*free_node)(void *));
void *eu_tsearch(const void *key, struct search_tree *tree, __compar_fn_t compare);
void *eu_tfind(const void *key, struct search_tree *tree, __compar_fn_t compare);
void *eu_tdelete(const void *key, struct search_tree *tree, __compar_fn_t compare);

void eu_search_tree_init(struct search_tree *tree)
{
	tree->root = NULL;
}

void eu_tdestroy(struct search_tree *tree, void (*free_node)(void *))
{
	tdestroy(TAKE_PTR(tree->root), free_node);
}

void eu_search_tree_fini(struct search_tree *tree, void (*free_node)(void *))
{
	eu_tdestroy(tree, free_node);
}

void *eu_tsearch(const void *key, struct search_tree *tree, __compar_fn_t compare)
{
	return tsearch(key, &tree->root, compare);
}

void *eu_tfind(const void *key, struct search_tree *tree, __compar_fn_t compare)
{
	return tfind(key, &tree->root, compare);
}

void *eu_tdelete(const void *key, struct search_tree *tree, __compar_fn_t compare)
{
	return tdelete(key, &tree->root, compare);
}
