/*
 * A wrong guess costs only some idle probes. But it must not name a file that the command writes
 * before it runs it, as the probes would then be in the wrong places. So it looks no further than
 * the first program that is no wrapper.
 */
#include "cmd/stacks/probe/user/wrappers.h"

#include "core/base/text.h"
#include "core/event/spawn.h"

static bool is_shell(const char *word)
{
	return is_one_of(basename(word), WORDS("sh", "bash", "dash", "ash", "ksh", "zsh"));
}

static bool is_wrapper(const char *word)
{
	return is_one_of(basename(word), WORDS("chrt", "env", "exec", "ionice", "nice", "nohup",
					       "numactl", "prlimit", "setarch", "setpriv", "setsid",
					       "stdbuf", "taskset", "time", "timeout"));
}

/* The words of the first command, as far as they need no shell to be understood. */
static void split_script(const char *script, strvec *words)
{
	_cleanup_(freep) char *command = xstrndup(script, strcspn(script, ";&|<>()`#\n"));

	for (char *rest = command, *word; (word = strtok_r(rest, " \t'\"", &rest));)
		vec_push(words, xstrdup(word));
	vec_push(words, NULL);
}

static void take_variable(char **value, const char *word, const char *prefix)
{
	if (starts_with(word, prefix))
		free(TAKE(*value, xstrdup(word + strlen(prefix))));
}

/* Whatever a wrapper is given that is no program is taken for one of its options. */
static void find_program(struct wrapped *wrapped, char *const *words)
{
	for (; *words && !wrapped->path; words++) {
		if (is_shell(*words)) {
			_cleanup_(strvec_deinit) strvec script = {};

			if (!words[1] || *words[1] != '-' || !ends_with(words[1], "c") || !words[2])
				return;
			split_script(words[2], &script);
			find_program(wrapped, script.items);
			return;
		}
		take_variable(&wrapped->preload, *words, "LD_PRELOAD=");
		take_variable(&wrapped->library_path, *words, "LD_LIBRARY_PATH=");
		if (!is_wrapper(*words) && !strchr(*words, '='))
			wrapped->path = spawn_find(*words);
	}
}

void wrapped_find(struct wrapped *wrapped, char *const *argv)
{
	*wrapped = (struct wrapped){};
	if (is_shell(*argv) || is_wrapper(*argv))
		find_program(wrapped, argv);
}

void wrapped_deinit(struct wrapped *wrapped)
{
	free(wrapped->path);
	free(wrapped->preload);
	free(wrapped->library_path);
}
