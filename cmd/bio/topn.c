#include "cmd/bio/topn.h"

static int by_key(const struct account *a, const struct account *b)
{
	return memcmp(a->key, b->key, MIN(a->hh.keylen, b->hh.keylen)) ?:
		       COMPARE(a->hh.keylen, b->hh.keylen);
}

static int by_bytes(const void *left, const void *right)
{
	const struct account *a = *(struct account *const *)left,
			     *b = *(struct account *const *)right;
	int order = COMPARE(usage_bytes(&b->usage), usage_bytes(&a->usage));

	return order ?: COMPARE(b->usage.ops, a->usage.ops) ?: by_key(a, b);
}

static int by_ops(const void *left, const void *right)
{
	const struct account *a = *(struct account *const *)left,
			     *b = *(struct account *const *)right;

	return COMPARE(b->usage.ops, a->usage.ops) ?: by_bytes(left, right);
}

void ledger_top(struct ledger *ledger, size_t count, accountvec *top)
{
	_cleanup_(vec_deinitp) accountvec all = {};

	for (struct account *account = ledger->accounts; account; account = account->hh.next)
		vec_push(&all, account);
	vec_sort(&all, by_ops);
	for (size_t i = 0; i < all.count; i++)
		all.items[i]->is_top = i < count;
	vec_sort(&all, by_bytes);
	for (size_t i = 0; i < all.count; i++) {
		all.items[i]->is_top |= i < count;
		if (all.items[i]->is_top)
			vec_push(top, all.items[i]);
	}
}

static void close_small_accounts(struct ledger *ledger)
{
	_cleanup_(vec_deinitp) accountvec top = {};
	struct account *account, *next;

	ledger_top(ledger, LEDGER_LIMIT / 4, &top);
	HASH_ITER(hh, ledger->accounts, account, next) {
		if (!account->is_top) {
			HASH_DEL(ledger->accounts, account);
			free(account);
			ledger->closed++;
		}
	}
}

struct account *ledger_account(struct ledger *ledger, const void *key, size_t size)
{
	struct account *account = ledger->latest;

	if (account && account->hh.keylen == size && !memcmp(account->key, key, size))
		return account;
	HASH_FIND(hh, ledger->accounts, key, size, account);
	if (!account) {
		if (HASH_COUNT(ledger->accounts) >= LEDGER_LIMIT)
			close_small_accounts(ledger);
		account = xcalloc(1, sizeof(*account) + size + 1);
		memcpy(account->key, key, size);
		HASH_ADD_KEYPTR(hh, ledger->accounts, account->key, size, account);
	}
	return ledger->latest = account;
}

void ledger_deinit(struct ledger *ledger)
{
	hash_release(ledger->accounts, free);
}
