#include "core/base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Returns what follows the digits. strtoull() alone would also take a sign or spaces. */
static const char *parse_digits(const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return errno ? NULL : end;
}

bool parse_uint(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	const char *end = parse_digits(text, value);

	return end && !*end && *value >= min && *value <= max;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	const char *end = parse_digits(text, bytes), *unit;

	if (!end || !*end)
		return end;
	unit = strchr(units, toupper((unsigned char)*end++));
	if (!unit || (*end && strcasecmp(end, "B") && strcasecmp(end, "iB")))
		return false;
	return !__builtin_mul_overflow(*bytes, 1ULL << 10 * (unit - units + 1), bytes);
}

bool parse_time(const char *text, uint64_t unit, uint64_t *ns)
{
	char *end;
	double value = strtod(text, &end) * (double)unit + 0.5;

	if (end == text || *end || text[strspn(text, "0123456789.")] || value > 0x1p62)
		return false;
	*ns = value;
	return true;
}
