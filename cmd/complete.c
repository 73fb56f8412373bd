#include "cmd/complete.h"

#include "cmd/options.h"
#include "core/base/text.h"

#include <ctype.h>

/* The word being completed. Candidates replace `prefix`; what stands before it is kept. */
struct cursor {
	const char *word, *prefix;
};

/* Candidates come from traced programs and their files: none may mean anything to a shell. */
static bool is_inert(const char *word)
{
	for (; *word; word++)
		if (!isalnum((unsigned char)*word) && !strchr("_-+.,:/@%=", *word))
			return false;
	return true;
}

static void offer(const struct cursor *cursor, const char *word, const char *description)
{
	_cleanup_(strbuf_deinit) struct strbuf line = {};

	if (!starts_with(word, cursor->prefix) || !is_inert(word))
		return;
	strbuf_put(&line, cursor->word, cursor->prefix - cursor->word);
	strbuf_puts(&line, word);
	if (description) {
		strbuf_putc(&line, '\t');
		strbuf_puts_escaped(&line, description);
	}
	puts(strbuf_str(&line));
}

static void offer_pids(struct cursor cursor)
{
	_cleanup_(vec_deinitp) pidvec pids = {};
	const char *comma = strrchr(cursor.prefix, ',');
	char comm[COMM_SIZE];

	if (comma)
		cursor.prefix = comma + 1;
	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		_cleanup_(freep) char *word = xasprintf("%d", *pid);

		if (procfs_comm(*pid, comm))
			offer(&cursor, word, comm);
	}
}

/* What an argument can be follows from the name that --help gives it. */
static void offer_values(const struct command *command, const char *placeholder, bool operand,
			 const struct cursor *cursor)
{
	static const char *const dirs[] = { "DIR", "CGROUP", NULL };
	static const char *const files[] = { "PATH", "VMCORE", "IMAGE", NULL };
	_cleanup_(strvec_deinit) strvec words = {};

	if (command->complete)
		command->complete(operand ? NULL : placeholder, cursor->prefix, &words);
	vec_for_each(word, &words)
		offer(cursor, *word, NULL);
	if (words.count)
		return;

	placeholder += *placeholder == '[';
	if (starts_with(placeholder, "PID")) {
		offer_pids(*cursor);
	} else if (is_one_of(placeholder, dirs)) {
		puts(":dirs");
	} else if (starts_with(placeholder, "FILE") || is_one_of(placeholder, files)) {
		puts(":files");
	} else if (islower((unsigned char)*placeholder) && strchr(placeholder, '|')) {
		_cleanup_(freep) char *choices = xstrdup(placeholder);

		for (char *rest = choices, *choice; (choice = strsep(&rest, "|"));)
			offer(cursor, choice, NULL);
	}
}

static bool has_letter(const struct argp_option *option)
{
	return option->key > 0 && option->key < 128 && isgraph(option->key);
}

static void offer_options(const optionvec *options, const struct cursor *cursor)
{
	vec_for_each(option, options) {
		_cleanup_(freep) char *name = xasprintf("--%s", option->name ?: "");

		if (option->flags & OPTION_HIDDEN)
			continue;
		if (option->name)
			offer(cursor, name, option->doc);
		if (has_letter(option))
			offer(cursor, (char[]){ '-', option->key, '\0' }, option->doc);
	}
}

static const struct argp_option *find_long(const optionvec *options, const char *name, size_t len)
{
	vec_for_each(option, options)
		if (option->name && strlen(option->name) == len &&
		    !strncmp(option->name, name, len))
			return option;
	return NULL;
}

/* The option in `word`, if any, whose argument is the next word. */
static const struct argp_option *awaits_argument(const optionvec *options, const char *word)
{
	const struct argp_option *last = NULL;

	if (word[1] == '-')
		last = find_long(options, word + 2, strlen(word + 2));
	for (const char *letter = word + 1; word[1] != '-' && *letter; letter++) {
		if (last && last->arg)
			return NULL;
		last = NULL;
		vec_for_each(option, options)
			if (option->key == *letter)
				last = last ?: option;
	}
	return last && last->arg && !(last->flags & OPTION_ARG_OPTIONAL) ? last : NULL;
}

static void complete_command(const struct command *command, char **words, size_t at)
{
	const char *operands = command->argp->args_doc ?: "";
	/* Where the program is the only operand, it needs no `--`. */
	bool bare_program =
		starts_with(operands, "PROGRAM") || starts_with(operands, "[--] PROGRAM");
	_cleanup_(vec_deinitp) optionvec options = {};
	const struct argp_option *pending = NULL;
	struct cursor cursor;
	const char *equals;

	options_list(command->argp, &options);
	for (;; at++) {
		bool dashes = words[at + 1] && !strcmp(words[at], "--");

		if (!pending && (dashes || (bare_program && words[at][0] != '-'))) {
			printf(":command %zu\n", at + dashes);
			return;
		}
		if (!words[at + 1])
			break;
		pending = !pending && words[at][0] == '-' ? awaits_argument(&options, words[at]) :
							    NULL;
	}

	cursor.word = cursor.prefix = words[at];
	equals = strchr(cursor.word, '=');
	if (!pending && equals && starts_with(cursor.word, "--")) {
		pending = find_long(&options, cursor.word + 2, equals - cursor.word - 2);
		cursor.prefix = equals + 1;
	}
	if (pending)
		offer_values(command, pending->arg ?: "", false, &cursor);
	else if (cursor.word[0] == '-')
		offer_options(&options, &cursor);
	else
		offer_values(command, operands, true, &cursor);
}

int complete_words(char **words)
{
	const struct command *command;
	struct cursor cursor;

	if (!words[0] || !words[1])
		return 0;
	command = command_by_link(basename(words[0]));
	if (command) {
		complete_command(command, words, 1);
	} else if (words[2]) {
		command = command_by_name(words[1]);
		if (command)
			complete_command(command, words, 2);
	} else {
		cursor.word = cursor.prefix = words[1];
		for (const struct command *const *each = commands; *each; each++)
			offer(&cursor, (*each)->name, (*each)->summary);
		if (words[1][0] == '-') {
			offer(&cursor, "--help", "Show the commands");
			offer(&cursor, "--version", "Show the version");
		}
	}
	return 0;
}
