/* The frames and registers that crash prints. */
#include "cmd/bt/paste/words.h"

/* "name", "name+28" or "name+0x1c". On big-endian powerpc it begins with a dot. */
static void take_name(struct paste_line *line, const char *word)
{
	size_t length = strcspn(word, "+]");

	if (isalpha((unsigned char)*word) || *word == '_' || *word == '.')
		line->name = xstrndup(word, length);
	line->has_offset = word[length] == '+';
	if (line->has_offset)
		line->offset = strtoull(word + length + 1, NULL, 0);
}

static void take_number(struct paste_line *line, const struct words *words, const char *word)
{
	const char *hash = strrchr(word, '#');

	if (!hash || !hash[1] || hash[1 + strspn(hash + 1, DIGITS)])
		return;
	line->number_at = hash - words->copy;
	line->number_end = line->number_at + strlen(hash);
	line->number = id_in(hash + 1);
	line->is_first = !line->number;
	if (strlen(hash) == 2 && line->number_at && line->text[line->number_at - 1] == ' ')
		line->number_at--;
}

static uint64_t slot_in(const char *word)
{
	const char *bracket = strrchr(word, '[');

	return bracket ? address(bracket + 1, "]") : 0;
}

/* On s390, whose stacks lie low, crash does not pad it. Elsewhere a short one has been cut. */
static uint64_t code_address(const char *word, uint64_t slot)
{
	if (slot && slot >> 60 == 0 && !word[strspn(word, HEX_DIGITS)])
		return strtoull(word, NULL, 16);
	return address(word, "");
}

/* [#N] [SLOT] NAME at ADDRESS [MODULE] */
static bool parse_frame(struct paste_line *line, const struct words *words)
{
	for (size_t i = 2; i < words->count; i++) {
		const char *module = words->at[i + 2];
		uint64_t slot, addr;

		if (strcmp(words->at[i], "at"))
			continue;
		slot = slot_in(words->at[i - 2]);
		addr = code_address(words->at[i + 1], slot);
		if (!addr || (!slot && !ends_with(words->at[i - 2], "START:")))
			continue;
		line->kind = slot ? LINE_FRAME : LINE_START;
		line->slot = slot;
		line->addr = addr;
		take_name(line, words->at[i - 1]);
		if (module[0] == '[' && module[1] != '<')
			line->module = xstrndup(module + 1, strcspn(module + 1, "]"));
		if (i > 2)
			take_number(line, words, words->at[i - 3]);
		return true;
	}
	return false;
}

static bool parse_registers(struct paste_line *line, const struct words *words)
{
	static const char *const leaders[] = { "RAX:", "RDX:", "RBP:", "R10:",	 "R13:", "X29:",
					       "X26:", "X23:", "X20:", "X17:",	 "X14:", "X11:",
					       "X8:",  "X5:",  "X2:",  "PSTATE:" };

	if (strstr(line->text, "[exception")) {
		const char *name = after(words, strstr(line->text, "RIP:") ? "RIP:" : "PC:");

		line->kind = LINE_INTERRUPTED;
		take_name(line, strcmp(name, "unknown") ? name : "");
		return true;
	}
	line->kind = LINE_REGISTERS;
	if (*after(words, "RFLAGS:")) {
		line->addr = address(after(words, "RIP:"), "");
		line->sp = address(after(words, "RSP:"), "");
		return true;
	}
	if (address(after(words, "PC:"), "") && address(after(words, "SP:"), "") &&
	    *after(words, "LR:")) {
		line->addr = address(after(words, "PC:"), "");
		line->sp = address(after(words, "SP:"), "");
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(leaders); i++)
		if (strspn(after(words, leaders[i]), HEX_DIGITS) >= 8)
			return true;
	line->kind = LINE_OTHER;
	return false;
}

bool paste_parse_crash(struct paste_line *line, const struct words *words)
{
	line->from_crash = parse_frame(line, words) || parse_registers(line, words);
	return line->from_crash;
}

void paste_parse_cut_crash(struct paste_line *line, const struct words *words)
{
	for (size_t i = MAX(words->count, 5) - 4; i < words->count; i++)
		if (slot_in(words->at[i]) >= KERNEL_HALF)
			take_number(line, words, words->at[i - 1]);
	if (line->number_end)
		line->verdict = VERDICT_UNVERIFIED;
}
