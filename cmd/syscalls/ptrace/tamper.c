#include "cmd/syscalls/ptrace/tamper.h"

#include "cmd/syscalls/decode/layouts.h"
#include "cmd/syscalls/task/tracee.h"
#include "core/base/log.h"

#include <sys/uio.h>

void tamper_deinit(struct tamper *tamper)
{
	vec_deinit(&tamper->counts);
	vec_deinit(&tamper->exit_pokes);
}

static uint64_t count_call(struct tamper *tamper, const struct inject_rule *rule,
			   const struct sys_call *call)
{
	vec_for_each(known, &tamper->counts)
		if (known->rule == rule && known->call == call)
			return ++known->count;
	vec_push(&tamper->counts, { rule, call, 1 });
	return 1;
}

static void apply_poke(struct tamper_plan *plan, const struct poke *poke,
		       const struct sys_regs *regs, struct live_view *live)
{
	size_t written;
	char name[32];

	if (!poke_fits(poke, regs)) {
		log_note("cannot poke argument %u of %s in %d: in this call it is no pointer.",
			 poke->arg + 1, sys_regs_name(regs, name), regs->tid);
		return;
	}
	written = live_view_write(live, regs->args[poke->arg], poke->data.data, poke->data.len);
	if (written)
		plan->marks |= SYS_MARK_POKED;
	if (written < poke->data.len)
		log_note("%s argument %u of %s in %d: it does not point to %zu bytes.",
			 written ? "poked only the start of" : "cannot poke", poke->arg + 1,
			 sys_regs_name(regs, name), regs->tid, poke->data.len);
}

static void cancel_call(const struct inject_rule *rule, const struct sys_regs *regs)
{
	const struct sys_call *substitute =
		rule->substitute ? sys_call_by_name(regs->abi, rule->substitute) : NULL;

	arch_set_number(regs->tid, substitute ? substitute->index : -1);
}

/* Where rules that fire together differ, the later one has its way; delays add up. */
static void fire(struct tamper *tamper, struct inject_rule *rule, const struct sys_regs *regs,
		 struct live_view *live)
{
	struct tamper_plan *plan = &tamper->plan;

	if (rule->has_result) {
		plan->marks |= SYS_MARK_RESULT;
		plan->result = rule->result;
		cancel_call(rule, regs);
	}
	if (rule->delays)
		plan->marks |= SYS_MARK_DELAYED;
	plan->enter_delay += rule->enter_delay;
	plan->exit_delay += rule->exit_delay;
	plan->signal = rule->signal ?: plan->signal;
	if (rule->shortens)
		plan->shortening = rule;
	vec_for_each(poke, &rule->pokes) {
		if (poke->at_exit)
			vec_push(&tamper->exit_pokes, poke);
		else
			apply_poke(plan, poke, regs, live);
	}
	/* A shortening counts once it has proved to make a difference. */
	rule->fired += rule->has_result || rule->delays || rule->signal || rule->pokes.count;
}

void tamper_enter(struct tamper *tamper, const inject_rules *rules, const struct sys_regs *regs,
		  struct live_view *live)
{
	vec_for_each(each, rules) {
		struct inject_rule *rule = *each;

		if (!inject_rule_matches(rule, regs))
			continue;
		rule->matched++;
		if (inject_rule_is_due(rule, count_call(tamper, rule, regs->call)))
			fire(tamper, rule, regs, live);
	}
}

static bool read_long(const struct sys_regs *regs, uint64_t addr, uint64_t *value)
{
	*value = 0;
	return !mem_read(regs->mem, addr, value, abi_word(regs->abi));
}

static bool lower_long(struct tamper_plan *plan, const struct sys_regs *regs,
		       struct live_view *live, struct tamper_undo former, uint64_t value)
{
	if (value == former.value)
		return true;
	if (live_view_write(live, former.addr, &value, abi_word(regs->abi)) < abi_word(regs->abi))
		return false;
	plan->undo[plan->undo_count++] = former;
	return true;
}

static void lower_register(struct tamper_plan *plan, const struct sys_regs *regs, int index,
			   uint64_t value)
{
	plan->changed_register = index + 1;
	plan->register_value = arch_swap_argument(regs->tid, regs->abi, index, value);
}

/* Cut the buffer in which the limit falls. Returns how many are left, or 0 if all of them fit. */
static uint64_t cut_vector(struct tamper_plan *plan, const struct sys_regs *regs,
			   struct live_view *live, uint64_t vector, uint64_t count)
{
	uint64_t room = plan->shortening->short_size;

	for (uint64_t i = 0; count <= UIO_MAXIOV && i < count; i++) {
		struct tamper_undo length = { vector + i * LAYOUT_SIZE(regs->abi, range) +
					      LAYOUT_OFFSET(regs->abi, range, iov_len) };

		if (!read_long(regs, length.addr, &length.value))
			break;
		if (length.value > room)
			return lower_long(plan, regs, live, length, room) ? i + 1 : 0;
		room -= length.value;
	}
	return 0;
}

static bool shorten(struct tamper_plan *plan, const struct sys_regs *regs, struct live_view *live)
{
	int index = inject_size_register(regs->call);
	uint64_t size = plan->shortening->short_size, vector;

	if (index < 0)
		return false;
	if (regs->call->signature->classes & CALL_MSGHDR) {
		struct tamper_undo count = { regs->args[index] +
					     LAYOUT_OFFSET(regs->abi, msghdr, msg_iovlen) };

		if (!read_long(regs, regs->args[index] + LAYOUT_OFFSET(regs->abi, msghdr, msg_iov),
			       &vector) ||
		    !read_long(regs, count.addr, &count.value))
			return false;
		size = cut_vector(plan, regs, live, vector, count.value);
		return size && lower_long(plan, regs, live, count, size);
	}
	if (regs->call->signature->classes & CALL_IOVEC) {
		size = cut_vector(plan, regs, live, regs->args[1], (uint32_t)regs->args[index]);
		if (!size)
			return false;
	} else if (regs->args[index] <= size) {
		return false;
	}
	lower_register(plan, regs, index, size);
	return true;
}

void tamper_shorten(struct tamper *tamper, const struct sys_regs *regs, struct live_view *live)
{
	struct tamper_plan *plan = &tamper->plan;

	if (!(plan->marks & SYS_MARK_RESULT) && shorten(plan, regs, live)) {
		plan->marks |= SYS_MARK_SHORT;
		plan->shortening->fired++;
	}
	plan->shortening = NULL;
}

void tamper_exit(struct tamper *tamper, struct sys_regs *regs, struct live_view *live)
{
	struct tamper_plan *plan = &tamper->plan;

	if (plan->changed_register)
		arch_swap_argument(regs->tid, regs->abi, plan->changed_register - 1,
				   plan->register_value);
	for (unsigned int i = 0; i < plan->undo_count; i++)
		live_view_write(live, plan->undo[i].addr, &plan->undo[i].value,
				abi_word(regs->abi));
	vec_for_each(poke, &tamper->exit_pokes)
		apply_poke(plan, *poke, regs, live);
	tamper->exit_pokes.count = 0;
	if (plan->marks & SYS_MARK_RESULT) {
		regs->ret = abi_long(regs->abi, plan->result);
		arch_set_result(regs->tid, regs->ret);
	}
}
