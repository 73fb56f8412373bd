/* A whole call: which arguments are shown at which stop, and the result. */
#include "cmd/syscalls/decode/decode.h"
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"
#include "cmd/syscalls/task/fdinfo.h"
#include "core/base/strbuf.h"
#include "core/out/json.h"

void decoder_deinit(struct decoder *d)
{
	free(TAKE_PTR(d->before));
	d->before_size = d->before_capacity = 0;
}

static bool is_raw(const struct sys_regs *regs)
{
	return !regs->call || regs->show & SHOW_RAW;
}

static void put_registers(struct decoder *d)
{
	static const char *const keys[SYS_ARGS] = {
		"arg1", "arg2", "arg3", "arg4", "arg5", "arg6"
	};
	const struct sys_regs *regs = d->regs;
	unsigned int used = regs->call ? params_register_set(regs->call->signature->params,
							     regs->abi, 0, NULL) :
					 (1U << SYS_ARGS) - 1;
	/* The name already says which call ipc stands for. */
	unsigned int first = regs->call && regs->call->index >= SYS_IPC_BASE && !regs->operation;

	for (unsigned int i = first; used >> i; i++)
		put_hex(member(d, keys[i - first]), regs->args[i]);
}

static void announce(struct decoder *d, const struct argument *argument)
{
	if (unlikely(argument->param->labelled || d->options->arg_names))
		labelled(d, argument->param->name);
	else
		member(d, argument->param->name);
}

/* Returns whether there will be a second half. */
static bool put_first_half(struct decoder *d, const struct argument *argument)
{
	if (!argument->type->show)
		return put_target(d, argument->type->target, argument->value);
	d->half_shown = true;
	put_value(d, argument->type, argument->value);
	return d->half_shown;
}

static void put_second_half(struct decoder *d, const struct argument *argument)
{
	const struct type *type = argument->type;

	if (type->show)
		put_value(d, type, argument->value);
	else if (!d->error || type->flags & TYPE_ON_ERROR)
		put_target(put_arrow(d), type->target, argument->value);
}

/* A number that the call may change: [128 => 16]. */
static void put_updated(struct decoder *d, const struct type *type, uint64_t addr)
{
	size_t size = type->target->size[d->regs->abi];
	uint64_t before = 0, now = 0;
	int err = decode_before(d, addr, &before, size);

	if (err || decode_terse(d)) {
		put_unread(d, addr, err);
		return;
	}
	put_open(d, GROUP_REF);
	put_value(d, type->target, before);
	if (!d->error || type->flags & TYPE_ON_ERROR) {
		err = decode_read(d, addr, &now, size);
		if (err == -ENODATA)
			put_unread(put_arrow(d), addr, err);
		else if (!err && now != before)
			put_value(put_arrow(d), type->target, now);
	}
	put_close(d);
}

static void put_entry_arguments(struct decoder *d)
{
	const struct arguments *arguments = &d->arguments;

	for (; d->next_argument < arguments->count; d->next_argument++) {
		const struct argument *argument = &arguments->list[d->next_argument];
		enum direction direction = argument->type->direction;

		if (direction == DIR_OUT || direction == DIR_UPDATE) {
			d->announced = !d->json && !argument->late_comma;
			if (d->announced)
				announce(d, argument);
			break;
		}
		announce(d, argument);
		if (direction != DIR_INOUT)
			put_value(d, argument->type, argument->value);
		else if ((d->half_shown = put_first_half(d, argument)))
			break;
	}
	for (unsigned int i = d->next_argument; i < arguments->count; i++) {
		const struct argument *argument = &arguments->list[i];

		if (argument->type->direction == DIR_UPDATE && argument->value)
			keep_before(d, argument->value, type_extent(d, argument->type->target));
	}
}

void decode_enter(struct decoder *d, const struct sys_regs *regs, struct strbuf *out)
{
	char name[32];

	d->regs = regs;
	d->exiting = d->half_shown = d->announced = false;
	d->error = 0;
	d->next_argument = 0;
	d->before_size = 0;
	memset(d->saved, 0, sizeof(d->saved));
	sink_start(d, out, GROUP_CALL);
	if (!d->json)
		strbuf_puts(out, sys_regs_name(regs, name));
	strbuf_putc(out, d->json ? '{' : '(');
	if (unlikely(is_raw(regs))) {
		d->arguments = (struct arguments){ .result = &r_hex };
		put_registers(d);
		return;
	}
	sys_regs_arguments(regs, &d->arguments);
	put_entry_arguments(d);
}

static void close_arguments(struct decoder *d)
{
	if (unlikely(d->regs->operation) && d->regs->operation->partial)
		put_more(d);
	sink_finish(d);
	strbuf_putc(d->out, d->json ? '}' : ')');
}

void decode_exit(struct decoder *d, const struct sys_regs *regs, struct strbuf *out)
{
	d->regs = regs;
	d->out = out;
	d->exiting = true;
	d->error = sys_regs_error(regs);
	d->interrupted = d->error == ERESTART_RESTARTBLOCK ? regs->call : NULL;
	if (TAKE(d->half_shown, false))
		put_second_half(d, &d->arguments.list[d->next_argument++]);
	for (; d->next_argument < d->arguments.count; d->next_argument++) {
		const struct argument *argument = &d->arguments.list[d->next_argument];
		const struct type *type = argument->type;

		if (!TAKE(d->announced, false))
			announce(d, argument);
		if (type->direction == DIR_UPDATE && !type->show && type_is_value(type->target))
			put_updated(d, type, argument->value);
		else
			put_value(d, type, argument->value);
	}
	close_arguments(d);
}

void decode_abandon(struct decoder *d, struct strbuf *out)
{
	bool unfinished = d->next_argument < d->arguments.count;

	d->out = out;
	for (unsigned int i = 0; i < d->arguments.count; i++)
		unfinished |= d->arguments.list[i].type->direction == DIR_IN_AGAIN;
	if (unfinished)
		put_raw(d, " <unfinished ...>");
	close_arguments(d);
}

static void put_error_text(struct decoder *d)
{
	const char *restart = is_raw(d->regs) ? NULL : restart_text(d->error);
	const char *name = sys_errno_name(d->error);
	const char *text = restart ?: strerrordesc_np(d->error);

	put_raw(d, restart ? "? " : "-1 ");
	if (name) {
		put_raw(d, name);
		put_raw(d, " (");
	}
	put_raw(d, !name ? "(errno " : text ?: "Unknown error ");
	if (!name || !text)
		put_uint(d, d->error);
	put_raw(d, ")");
}

static void put_result_json(struct decoder *d, const struct type *type, uint64_t value)
{
	struct json json = { d->out, .after_value = true };
	const char *name = sys_errno_name(d->error);
	struct fdinfo info;

	if (restart_text(d->error))
		json_null(&json, "ret");
	else if (d->error)
		json_int(&json, "ret", -1);
	else if (type->format == FORMAT_ADDRESS)
		json_hex(&json, "ret", value);
	else
		json_uint(&json, "ret",
			  d->regs->operation ? (uint32_t)d->regs->operation->res : value);
	if (d->error && !name)
		json_int(&json, "errno", d->error);
	else
		json_string(&json, "errno", name);
	if (!d->error && type->flags & TYPE_FD && d->options->fd_details &&
	    decode_describe_fd(d, value, FDINFO_PATH, &info))
		json_bytes(&json, "ret_path", info.path, info.path_len);
}

void decode_result(struct decoder *d, const struct sys_regs *regs, struct strbuf *out)
{
	const struct result *result = d->arguments.result;
	uint64_t value = low_bytes(regs->ret, abi_word(regs->abi));

	d->regs = regs;
	if (d->options->json) {
		sink_start(d, out, GROUP_BARE);
		put_result_json(d, result->type, value);
		sink_follow(d);
	} else {
		sink_start(d, out, GROUP_TEXT);
		strbuf_puts(out, "= ");
		if (d->error)
			put_error_text(d);
		else /* only an injected result can be too large for a descriptor */
			put_value(d,
				  result->type->flags & TYPE_FD && value > INT32_MAX ? &t_ulong :
										       result->type,
				  value);
	}
	if (result->note && !d->error) {
		result->note(d);
		sink_finish(d);
	}
}

void decode_siginfo(const struct decode_options *options, struct sys_view *view, int tid,
		    const void *siginfo, struct strbuf *out)
{
	const struct sys_regs regs = { .abi = ABI_NATIVE, .tid = tid, .view = view };
	struct decoder d = { .options = options, .regs = &regs };

	sink_start(&d, out, GROUP_TEXT);
	put_data(&d, &t_siginfo, siginfo, SIGINFO_SIZE);
}
