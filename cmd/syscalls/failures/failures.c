#include "cmd/syscalls/failures/failures.h"

#include "cmd/syscalls/failures/latest.h"
#include "cmd/syscalls/options/words.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/out/sink.h"

#include <inttypes.h>

/* A search tries its places one after another, with few other files found in between. */
#define SEARCH_MISSES 256
#define SEARCH_SUCCESSES 16
#define FAILURES_MAX 200000
/* A table of more rows than this ends with a digest of its last few names. */
#define DIGEST_AFTER 20
#define DIGEST_NAMES 4

struct failure {
	uint64_t count, last;
	uint64_t found;	      /* when the missing file was last seen to exist */
	unsigned int pending; /* misses that are not yet counted or left out */
	const char *calls[4]; /* the first few different ones */
	UT_hash_handle hh;
	struct failure_key {
		int error, fd;
		enum subject_kind kind;
		uint32_t mounts;
		char text[];
	} key;
};

struct failures {
	struct failure *table; /* the one that occurred longest ago comes first */
	uint64_t clock, searched, swept, forgotten;
	bool has_missing_pair; /* an ENOENT that either of two paths may be to blame for */
	struct strbuf key;
	struct latest latest;
	struct peers peers;
};

struct failures *failures_new(void)
{
	return xnew(struct failures);
}

void failures_free(struct failures *failures)
{
	hash_release(failures->table, free);
	strbuf_deinit(&failures->key);
	latest_deinit(&failures->latest);
	peers_deinit(&failures->peers);
	free(failures);
}

void failures_enter(struct failures *failures, struct failure_task *task,
		    const struct sys_regs *regs)
{
	subjects_enter(&task->subjects, &failures->peers, regs);
}

/* The table */

static struct failure *find(struct failures *failures, const struct subject *subject, int error)
{
	const struct failure_key head = { error, subject->fd, subject->kind, subject->mounts };
	struct strbuf *key = &failures->key;
	struct failure *failure;

	key->len = 0;
	strbuf_put(key, &head, sizeof(head));
	strbuf_put(key, subject->text.data, subject->text.len + 1);
	HASH_FIND(hh, failures->table, key->data, key->len, failure);
	return failure;
}

static void drop_if_unused(struct failures *failures, struct failure *failure)
{
	if (failure->count || failure->pending)
		return;
	HASH_DEL(failures->table, failure);
	free(failure);
}

/* What stopped a program is near the end, so it is the oldest that gives way. */
static void make_room(struct failures *failures)
{
	struct failure *oldest = failures->table;

	if (HASH_COUNT(failures->table) < FAILURES_MAX)
		return;
	while (oldest && oldest->pending)
		oldest = oldest->hh.next;
	if (oldest) {
		failures->forgotten += TAKE(oldest->count, 0);
		drop_if_unused(failures, oldest);
	}
}

static struct failure *find_or_add(struct failures *failures, const struct subject *subject,
				   int error, const char *call)
{
	struct failure *failure = find(failures, subject, error);

	if (failure) {
		HASH_DEL(failures->table, failure);
	} else {
		make_room(failures);
		failure = xcalloc(1, sizeof(*failure) + failures->key.len);
		memcpy(&failure->key, failures->key.data, failures->key.len);
	}
	HASH_ADD(hh, failures->table, key, failures->key.len, failure);
	for (size_t i = 0; i < ARRAY_SIZE(failure->calls); i++) {
		failure->calls[i] = failure->calls[i] ?: call;
		if (!strcmp(failure->calls[i], call))
			break;
	}
	return failure;
}

static bool is_miss(const struct failure_key *key)
{
	return key->kind == SUBJECT_PATH && (key->error == ENOENT || key->error == ENOTDIR);
}

/* What the C library looks for in every process, and does without. */
static bool is_optional(const struct failure_key *key)
{
	return is_miss(key) &&
	       (!strcmp(key->text, "/etc/ld.so.preload") || strstr(key->text, "/locale/"));
}

static char *describe(const struct failure_key *key)
{
	return subject_describe(key->kind, key->fd, key->text);
}

/* What the digest calls it. */
static char *short_name(const struct failure_key *key)
{
	return key->kind == SUBJECT_PATH ? xstrdup(basename(key->text)) : describe(key);
}

static void count(struct failures *failures, const struct failure_task *task,
		  struct failure *failure, uint64_t when)
{
	_cleanup_(freep) char *name = short_name(&failure->key);

	failure->count++;
	failure->last = MAX(failure->last, when);
	if (!is_optional(&failure->key))
		latest_add(&failures->latest, task->pid, name, when);
}

/* Searches */

static void resolve_miss(struct failures *failures, const struct failure_task *task,
			 const struct failure_miss *miss, bool was_found)
{
	miss->failure->pending--;
	if (was_found || miss->when < miss->failure->found)
		failures->searched++;
	else
		count(failures, task, miss->failure, miss->when);
	drop_if_unused(failures, miss->failure);
}

static void resolve_oldest(struct failures *failures, struct failure_task *task, size_t number)
{
	struct failure_miss *misses = task->misses.items;

	if (!number)
		return;
	for (size_t i = 0; i < number; i++)
		resolve_miss(failures, task, &misses[i], false);
	task->misses.count -= number;
	memmove(misses, misses + number, task->misses.count * sizeof(*misses));
}

static void record(struct failures *failures, struct failure_task *task,
		   const struct subject *subject, int error, const char *call)
{
	struct failure *failure = find_or_add(failures, subject, error, call);

	failures->has_missing_pair |= subject->kind == SUBJECT_PAIR && error == ENOENT;
	if (!is_miss(&failure->key)) {
		count(failures, task, failure, ++failures->clock);
		return;
	}
	failure->pending++;
	vec_push(&task->misses, { failure, ++failures->clock, task->successes });
	if (task->misses.count == 2 * SEARCH_MISSES)
		resolve_oldest(failures, task, SEARCH_MISSES);
}

/* Linkers and interpreters try one name with several of these. */
static bool is_code(const char *name)
{
	static const struct word suffixes[] = { { ".so" }, { ".a" },	{ ".py" }, { ".pyc" },
						{ ".js" }, { ".node" }, {} };

	return word_find(suffixes, strrchr(name, '.') ?: "");
}

static bool would_do_for(const char *found, const char *missed)
{
	return !strcmp(found, missed) || (!strncmp(found, missed, strcspn(found, ".") + 1) &&
					  is_code(found) && is_code(missed));
}

/* An exec gives ENOENT for a file that is there, too, if its interpreter is not. */
static bool is_of_exec(const struct failure *failure)
{
	for (size_t i = 0; i < ARRAY_SIZE(failure->calls) && failure->calls[i]; i++)
		if (starts_with(failure->calls[i], "execve"))
			return true;
	return false;
}

static void mark_found(struct failures *failures, struct failure *failure)
{
	failure->found = ++failures->clock;
	failures->searched += TAKE(failure->count, 0);
	drop_if_unused(failures, failure);
}

/* The file exists. That explains recent misses of its name, and of the folders that they tried. */
static void end_search(struct failures *failures, struct failure_task *task,
		       const struct subject *file, bool ran)
{
	_cleanup_(freep) char *last_match = xstrdup("");
	const char *name = basename(file->text.data);
	struct failure *same = find(failures, file, ENOENT);
	const struct failure *unrun = same && !ran && is_of_exec(same) ? same : NULL;
	size_t kept = 0;

	if (same && !unrun)
		mark_found(failures, same);
	vec_for_each(miss, &task->misses) {
		const char *path = miss->failure->key.text;

		if (miss->failure == unrun ||
		    task->successes - miss->successes > SEARCH_SUCCESSES) {
			resolve_miss(failures, task, miss, false);
		} else if (would_do_for(name, basename(path))) {
			free(TAKE(last_match, xstrdup(path)));
			resolve_miss(failures, task, miss, true);
		} else if (strcmp(path, "/") && path_is_below(last_match, path)) {
			resolve_miss(failures, task, miss, true);
		} else {
			task->misses.items[kept++] = *miss;
		}
	}
	task->misses.count = kept;
	task->successes++;
}

/* To close or mark each descriptor in turn, whether or not it is open, is how a daemon starts. */
static bool sweeps_descriptors(struct failure_task *task, const struct sys_regs *regs)
{
	const char *name = regs->call ? regs->call->name : "";
	bool sweeps = !strcmp(name, "close") || starts_with(name, "fcntl");
	int64_t step = (int64_t)(int)regs->args[0] - TAKE(task->swept_fd, (int)regs->args[0]);

	return TAKE(task->sweeping, sweeps) && sweeps && llabs(step) == 1;
}

void failures_exit(struct failures *failures, struct failure_task *task,
		   const struct sys_regs *regs, struct sys_view *view)
{
	struct subjects *subjects = &task->subjects;
	struct failure *missed;
	const char *call;
	int error = subjects_exit(subjects, &failures->peers, regs, view, &call);

	if (sweeps_descriptors(task, regs) && error == EBADF) {
		failures->swept++;
		return;
	}
	if (error > 0)
		record(failures, task, subjects->list, error, call);
	if (error)
		return;
	latest_saw(&failures->latest, task->pid, regs, &failures->clock);
	for (size_t i = 0; i < subjects->count; i++)
		if (subjects->list[i].kind == SUBJECT_PATH)
			end_search(failures, task, &subjects->list[i],
				   sys_call_is(regs->call, CALL_EXECS));
	if (subjects->count < 2 || !failures->has_missing_pair)
		return;
	subjects_join(subjects);
	missed = find(failures, subjects->list, ENOENT);
	if (missed)
		mark_found(failures, missed);
}

void failures_end_task(struct failures *failures, struct failure_task *task, bool succeeded)
{
	resolve_oldest(failures, task, task->misses.count);
	if (succeeded)
		latest_clear(&failures->latest, task->pid);
	vec_deinit(&task->misses);
	subjects_deinit(&task->subjects);
}

/* The report */

static int compare_last(const struct failure *a, const struct failure *b)
{
	return COMPARE(a->last, b->last);
}

static void print_failure(struct table *table, const struct failure *failure, uint64_t time)
{
	const struct failure_key *key = &failure->key;
	_cleanup_(strbuf_deinit) struct strbuf list = {}, joined = {};
	_cleanup_(freep) char *number = xasprintf("%d", key->error), *subject = describe(key);

	for (size_t i = 0; i < ARRAY_SIZE(failure->calls) && failure->calls[i]; i++) {
		strbuf_put(&list, failure->calls[i], strlen(failure->calls[i]) + 1);
		strbuf_printf(&joined, "%s%s", i ? "," : "", failure->calls[i]);
	}
	table_row(table, time,
		  (struct cell[]){
			  cell_uint(failure->count),
			  cell_string(sys_errno_name(key->error) ?: number),
			  cell_string(strbuf_str(&joined)),
			  cell_list(list.data, list.len),
			  cell_string(key->kind != SUBJECT_NONE ? subject : NULL),
			  cell_string(key->kind == SUBJECT_PATH ? key->text : NULL),
			  cell_string(key->kind == SUBJECT_ADDRESS ? key->text : NULL),
			  key->kind == SUBJECT_FD ? cell_int(key->fd) : CELL_NONE,
			  cell_string(key->kind == SUBJECT_FD && *key->text ? key->text : NULL),
			  cell_list(key->kind == SUBJECT_PAIR ? key->text : NULL,
				    failure->hh.keylen - sizeof(*key)),
		  });
}

static size_t count_rows(const struct failures *failures, const char *name)
{
	size_t rows = 0;

	for (const struct failure *failure = failures->table; failure; failure = failure->hh.next) {
		_cleanup_(freep) char *own = short_name(&failure->key);

		rows += !is_optional(&failure->key) && (!name || !strcmp(own, name));
	}
	return rows;
}

/* A search that found nothing fills the table with one name, and hides the others. */
static void print_digest(const struct failures *failures, struct strbuf *buf)
{
	_cleanup_(strvec_deinit) strvec names = {};
	size_t shown = 0;

	if (count_rows(failures, NULL) > DIGEST_AFTER)
		latest_list(&failures->latest, &names);
	vec_for_each(name, &names) {
		size_t rows = shown < DIGEST_NAMES ? count_rows(failures, *name) : 0;

		if (!rows)
			continue;
		strbuf_puts(buf, shown++ ? ", " : "Last to fail: ");
		strbuf_puts_escaped(buf, *name);
		if (rows > 1)
			strbuf_printf(buf, " (%zu rows)", rows);
	}
	strbuf_puts(buf, shown ? ".\n" : "");
}

static void print_left_out(struct strbuf *buf, uint64_t number, const char *what)
{
	if (number)
		strbuf_printf(buf, "Left out: %" PRIu64 " %s.\n", number, what);
}

void failures_print(struct failures *failures, struct output *out, uint64_t time)
{
	static const struct column columns[] = {
		{ "count", "COUNT", 7 }, { "errno", "ERRNO", -12 },
		{ NULL, "CALLS", -20 },	 { "calls" },
		{ NULL, "PATH" },	 { "path" },
		{ "address" },		 { "fd" },
		{ "fd_path" },		 { "pair" },
	};
	struct table table = { TABLE(out, "failure", columns) };

	HASH_SORT(failures->table, compare_last);
	table_header(&table);
	for (const struct failure *failure = failures->table; failure; failure = failure->hh.next)
		print_failure(&table, failure, time);
	if (!out->options.json) {
		print_left_out(&out->buf, failures->searched,
			       "misses of files that were then found");
		print_left_out(&out->buf, failures->swept,
			       "calls that swept through closed descriptors");
		print_digest(failures, &out->buf);
	}
	if (failures->forgotten && !output_flush(out))
		log_note("the first %" PRIu64 " failures are not listed: the limit is %d different "
			 "ones. Narrow the trace with --under.",
			 failures->forgotten, FAILURES_MAX);
}
