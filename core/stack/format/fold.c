#include "core/stack/format/fold.h"

#include "core/stack/format/words.h"

typedef VEC(struct layer) layervec;

/* Root first. */
static void push_stack(layervec *layers, const struct stack *stack, const char *mark)
{
	if (mark)
		vec_push(layers, { LAYER_MARK, .text = mark });
	for (size_t i = stack->user.count; i--;)
		vec_push(layers, { LAYER_USER, &stack->user.items[i] });
	if (stack->user.count && stack->kernel.count)
		vec_push(layers, { LAYER_DELIMITER, .text = "-" });
	for (size_t i = stack->kernel.count; i--;)
		vec_push(layers, { LAYER_KERNEL, &stack->kernel.items[i] });
}

static void fold_waker(const struct profile_sample *sample, layer_fn *put, void *context)
{
	_cleanup_(freep) char *mark = stack_truncation_mark(&sample->waker.stack);
	_cleanup_(vec_deinitp) layervec layers = {};

	vec_push(&layers, { LAYER_WAKER });
	push_stack(&layers, &sample->waker.stack, mark);
	put(context, sample, &(struct layer){ LAYER_WAKEUP, .text = "--" });
	for (size_t i = layers.count; i--;) {
		layers.items[i].of_waker = true;
		put(context, sample, &layers.items[i]);
	}
}

void fold_sample(const struct profile_sample *sample, layer_fn *put, void *context)
{
	enum stack_state state = sample->key.state;
	_cleanup_(freep) char *mark = stack_truncation_mark(&sample->stack);
	_cleanup_(freep) char *state_mark = NULL;
	_cleanup_(vec_deinitp) layervec layers = {};

	if (state && state != STATE_LIVE) {
		state_mark = xasprintf("[%s]", state_name(state));
		vec_push(&layers, { LAYER_MARK, .text = state_mark });
	}
	push_stack(&layers, &sample->stack, mark);
	vec_for_each(layer, &layers)
		put(context, sample, layer);
	if (sample->woken)
		fold_waker(sample, put, context);
}
