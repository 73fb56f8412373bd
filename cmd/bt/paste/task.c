/* The lines that say whose trace follows. */
#include "cmd/bt/paste/words.h"

#define HUNG_TASK "INFO: task "
#define OLD_COMM_WIDTH 14 /* in 2.6, with the blank that follows */
#define FLAGS_LENGTH (sizeof("0x00000000") - 1)

/* The text from `start` up to the first of `stops`, less trailing spaces. */
static void take_comm(struct ktask *task, const char *start, const char *const *stops)
{
	size_t length = strlen(start);

	for (; *stops; stops++)
		if (strstr(start, *stops))
			length = MIN(length, (size_t)(strstr(start, *stops) - start));
	while (length && start[length - 1] == ' ')
		length--;
	memcpy(task->comm, start, MIN(length, COMM_SIZE));
}

/* "INFO: task NAME:PID blocked for more than" */
static bool parse_hung(struct ktask *task, const char *text)
{
	const char *comm = strstr(text, HUNG_TASK), *colon;
	const char *end =
		comm ? strstr(comm, " blocked for") ?: strstr(comm, " blocked in ") : NULL;

	if (!end || end < (comm += strlen(HUNG_TASK)) || !(colon = memrchr(comm, ':', end - comm)))
		return false;
	memcpy(task->comm, comm, MIN(colon - comm, COMM_SIZE));
	task->tid = id_in(colon + 1);
	task->state = 'D';
	return true;
}

static bool consists_of(const char *word, const char *set)
{
	return *word && !word[strspn(word, set)];
}

/* Whether a prefix may end, with or without a blank, and a name begin at `start`. */
static bool may_begin_comm(const char *text, size_t start, size_t last_word)
{
	const char *comm = text + start;

	if (!(is_name_char(*comm) || *comm == '(') || strchr("]>;", comm[1]))
		return false;
	if (start > last_word)
		return !is_name_char(comm[-1]) && comm[-1] != '/';
	return (!start || strchr(isdigit((unsigned char)*comm) ? BLANKS "]>;=" : BLANKS "]>;=:+",
				 comm[-1])) &&
	       !memmem(comm, last_word - start, "] ", 2) &&
	       !memmem(comm, last_word - start, ": ", 2);
}

/* A name may hold spaces, so only the width of its column shows where it begins. */
static void take_padded_comm(struct ktask *task, const char *text, size_t last_word, size_t state)
{
	size_t start = last_word, end = state;

	if (state >= COMM_SIZE && may_begin_comm(text, state - COMM_SIZE, last_word))
		start = state - COMM_SIZE;
	else if (state >= OLD_COMM_WIDTH && may_begin_comm(text, state - OLD_COMM_WIDTH, last_word))
		start = state - OLD_COMM_WIDTH;
	while (isblank((unsigned char)text[end - 1]))
		end--;
	memcpy(task->comm, text + start, MIN(end - start, COMM_SIZE));
}

/*
 * Where "STACK PID PPID FLAGS" begins at the end of the line, or 0. Before 2.6.23, up to three
 * relatives and "(NOTLB)" or "(L-TLB)" stand in place of the flags.
 */
static size_t find_numbers(const struct words *words)
{
	const char *const *at = words->at;
	size_t last = words->count - 1, first = last;

	if (words->count < 6)
		return 0;
	if (starts_with(at[last], "0x") && strlen(at[last]) == FLAGS_LENGTH) {
		while (last - first < 3 && consists_of(at[first - 1], DIGITS))
			first--;
	} else if (ends_with(at[last], "TLB)")) {
		while (first > 2 && consists_of(at[first - 1], DIGITS) && strlen(at[first - 1]) < 8)
			first--;
	}
	return last - first >= 3 ? first : 0;
}

/* Before 5.9: "NAME STATE [ADDRESS | running task] NUMBERS", read from its end. */
static bool parse_unlabelled(struct ktask *task, const char *text, const struct words *words)
{
	const char *const *at = words->at;
	const size_t numbers = find_numbers(words);
	size_t state = numbers - 1;

	if (!numbers)
		return false;
	if (state > 1 && !strcmp(at[state], "task"))
		state--;
	if (state > 1 && (!strcmp(at[state], "running") ||
			  (strlen(at[state]) >= 8 && consists_of(at[state], HEX_DIGITS))))
		state--;
	if (at[state][1] || !strchr("RSDTtXZPIxKW", *at[state]))
		return false;
	task->state = *at[state];
	task->tid = id_in(at[numbers + 1]);
	take_padded_comm(task, text, at[state - 1] - words->copy, at[state] - words->copy);
	return true;
}

bool paste_parse_task(struct paste_line *line, const struct words *words)
{
	struct ktask task = { .pid = -1, .cpu = -1 };
	const char *text = line->text, *comm;

	task.tid = MAX(id_in(after(words, "PID:")), id_in(after(words, "Pid:")));
	if (task.tid >= 0 && *after(words, "COMMAND:")) {
		task.addr = address(after(words, "TASK:"), "");
		comm = strchr(strstr(text, "COMMAND:"), '"');
		take_comm(&task, comm ? comm + 1 : "", (const char *[]){ "\"", NULL });
		line->from_crash = true;
	} else if (task.tid >= 0 && (comm = strstr(text, "Comm: ") ?: strstr(text, "comm: "))) {
		comm += strlen("Comm: ");
		take_comm(&task, comm + strspn(comm, BLANKS),
			  (const char *[]){ " Not tainted", " Tainted:", " Kdump:", NULL });
	} else if ((comm = strstr(text, "task:")) && strstr(comm, "state:") &&
		   strstr(comm, "pid:")) {
		take_comm(&task, comm + strlen("task:"), (const char *[]){ "state:", "\t", NULL });
		task.state = strstr(comm, "state:")[strlen("state:")];
		task.tid = id_in(strstr(comm, "pid:") + strlen("pid:"));
		if (strstr(comm, "tgid:"))
			task.pid = id_in(strstr(comm, "tgid:") + strlen("tgid:"));
	} else if (!parse_hung(&task, text) && !parse_unlabelled(&task, text, words)) {
		return false;
	}
	task.cpu = id_in(after(words, "CPU:"));
	line->task = task;
	line->kind = LINE_TASK;
	return true;
}
