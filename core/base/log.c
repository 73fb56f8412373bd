#include "core/base/log.h"

#include "core/base/stall.h"
#include "core/base/strbuf.h"

#include <string.h>

bool log_verbose;

static bool withholding;
static struct strbuf withheld;

_printf_(2, 0) static void log_line(const char *reason, const char *format, va_list args)
{
	_cleanup_(strbuf_deinit) struct strbuf message = {}, line = {};

	strbuf_vprintf(&message, format, args);
	strbuf_printf(&line, "%s: ", program_invocation_short_name);
	strbuf_put_message(&line, message.data, message.len);
	if (reason)
		strbuf_printf(&line, ": %s", reason);
	strbuf_putc(&line, '\n');
	if (withholding)
		strbuf_put(&withheld, line.data, line.len);
	else
		stall_write(STDERR_FILENO, line.data, line.len);
}

void log_withhold(void)
{
	withholding = !log_verbose;
}

void log_release(bool wanted)
{
	withholding = false;
	if (wanted)
		stall_write(STDERR_FILENO, withheld.data, withheld.len);
	strbuf_deinit(&withheld);
}

void log_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	log_line(NULL, format, args);
	va_end(args);
}

int log_errno(const char *format, ...)
{
	int err = errno ?: EIO;
	va_list args;

	va_start(args, format);
	log_line(strerror(err), format, args);
	va_end(args);
	return -err;
}
