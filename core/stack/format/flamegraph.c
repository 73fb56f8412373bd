#include "core/stack/format/flamegraph.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/base/vec.h"
#include "core/out/output.h"
#include "core/stack/format/fold.h"
#include "core/stack/format/words.h"

#include <inttypes.h>

/* The script takes these from the document, and lays it out again to fit the window. */
#define WIDTH 1200
#define MARGIN 10
#define ROW 17
#define TOP 64
#define BOTTOM 34
#define CHARACTER 7.3

/* Narrower boxes are in the data, for zoom and search, but not drawn at first. */
#define DRAWN_MIN 0.5

static const char stylesheet[] = {
#include "flamegraph.css.inc"
};

static const char script[] = {
#include "flamegraph.js.inc"
};

enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_LABEL, /* not code: a process's name, or the mark of a cut stack */
};

/* What has a colour of its own in the stylesheet: a state, by its number, and these. */
enum {
	COLOUR_NONE = STATE_NONE,
	COLOUR_WAKER = STATE_COUNT, /* to which a language adds its number */
	COLOUR_LAST = COLOUR_WAKER + LANGUAGE_JIT,
};

/* A name's key has its colour and its kind as digits, and then its text, already escaped. */
enum {
	KEY_COLOUR,
	KEY_KIND,
	KEY_TEXT,
};

/* A stack, as the names of its boxes. */
struct flame {
	size_t first, depth; /* in `frames` */
	uint64_t count;
};

/* A box that is still growing to the right. */
struct box {
	uint32_t name;
	uint64_t start;
};

struct flamegraph {
	struct output out;
	struct strbuf text;
	struct intern keys;	 /* of names */
	VEC(const char *) names; /* the same, once sorted */
	VEC(uint32_t) frames;	 /* the indexes of names, for all stacks, each from its root */
	VEC(struct flame) stacks;
	size_t depth;
	uint64_t total;
	unsigned int colours_used;
	struct profile_detail detail;
	const char *events; /* what is counted, without a unit */
};

int flamegraph_open(struct flamegraph **graph, const char *path)
{
	*graph = xnew(struct flamegraph);
	return output_open(&(*graph)->out, &(struct output_options){ .path = path }, -1);
}

void flamegraph_free(struct flamegraph *graph)
{
	if (!graph)
		return;
	intern_deinit(&graph->keys);
	vec_deinit(&graph->names);
	vec_deinit(&graph->frames);
	vec_deinit(&graph->stacks);
	output_deinit(&graph->out);
	strbuf_deinit(&graph->text);
	free(graph);
}

static const char *colour_name(unsigned int colour)
{
	if (colour < COLOUR_WAKER)
		return state_name(colour);
	return language_name(colour - COLOUR_WAKER) ?: "waker";
}

static struct strbuf *begin_name(struct flamegraph *graph, enum flame_kind kind,
				 unsigned int colour)
{
	graph->text.len = 0;
	strbuf_putc(&graph->text, '0' + colour);
	strbuf_putc(&graph->text, '0' + kind);
	graph->colours_used |= 1U << colour;
	return &graph->text;
}

static void push_name(struct flamegraph *graph)
{
	const char *key = strbuf_str(&graph->text);

	vec_push(&graph->frames, intern_add(&graph->keys, key, graph->text.len + 1));
}

static void push_label(struct flamegraph *graph, const char *text, unsigned int colour)
{
	if (!text)
		return;
	strbuf_puts_escaped(begin_name(graph, FLAME_LABEL, colour), text);
	push_name(graph);
}

static void push_frame(struct flamegraph *graph, enum flame_kind kind, const struct frame *frame,
		       unsigned int colour)
{
	if (!colour && frame->language)
		colour = COLOUR_WAKER + frame->language;
	frame_put_text(begin_name(graph, kind, colour), frame,
		       graph->detail.style & ~FRAME_ADDRESS);
	push_name(graph);
}

static void push_layer(void *context, const struct profile_sample *sample,
		       const struct layer *layer)
{
	struct flamegraph *graph = context;
	unsigned int colour = layer->of_waker ? COLOUR_WAKER : sample->key.state;

	switch (layer->kind) {
	case LAYER_MARK:
		push_label(graph, layer->text, colour);
		break;
	case LAYER_USER:
		push_frame(graph, FLAME_USER, layer->frame, colour);
		break;
	case LAYER_DELIMITER: /* their colours tell the halves apart */
		break;
	case LAYER_KERNEL:
		push_frame(graph, FLAME_KERNEL, layer->frame, colour);
		break;
	case LAYER_WAKEUP:
		push_label(graph, layer->text, COLOUR_NONE);
		break;
	case LAYER_WAKER:
		strbuf_puts(begin_name(graph, FLAME_LABEL, colour), "woken by ");
		words_put_waker(&graph->text, &sample->waker.key,
				graph->detail.comms ? task_style_of(&graph->detail) : TASK_NAME);
		push_name(graph);
		break;
	}
}

static void add_sample(struct flamegraph *graph, const struct profile_sample *sample)
{
	const struct profile_key *key = &sample->key;
	struct flame flame = { .first = graph->frames.count, .count = sample->weight };

	if (graph->detail.comms) {
		words_put_task(begin_name(graph, FLAME_LABEL, COLOUR_NONE), key,
			       task_style_of(&graph->detail));
		push_name(graph);
	}
	for (size_t i = 0; i < ARRAY_SIZE(key->labels); i++)
		push_label(graph, key->labels[i], COLOUR_NONE);
	fold_sample(sample, push_layer, graph);
	flame.depth = graph->frames.count - flame.first;
	vec_push(&graph->stacks, flame);
	graph->depth = MAX(graph->depth, flame.depth);
	graph->total += flame.count;
}

void flamegraph_add(struct flamegraph *graph, const struct profile *profile)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};

	graph->detail = profile->detail;
	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		if (sample.weight)
			add_sample(graph, &sample);
	}
}

static int compare_names(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return strcmp(a + KEY_TEXT, b + KEY_TEXT) ?: strcmp(a, b);
}

static size_t shared_depth(const uint32_t *frames, const struct flame *a, const struct flame *b)
{
	size_t depth = 0;

	while (depth < MIN(a->depth, b->depth) &&
	       frames[a->first + depth] == frames[b->first + depth])
		depth++;
	return depth;
}

/* A stack follows those that extend it, so a function's own count is on its right. */
static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct flame *a = left, *b = right;
	const uint32_t *frames = context;
	size_t depth = shared_depth(frames, a, b);

	if (depth == MIN(a->depth, b->depth))
		return COMPARE(b->depth, a->depth);
	return COMPARE(frames[a->first + depth], frames[b->first + depth]);
}

/* Into the alphabet's order, in which stacks that start alike are neighbours. */
static void sort(struct flamegraph *graph)
{
	_cleanup_(freep) uint32_t *ranks = xcalloc(graph->keys.ends.count, sizeof(*ranks));

	for (size_t i = 0; i < graph->keys.ends.count; i++)
		vec_push(&graph->names, intern_at(&graph->keys, i, NULL));
	vec_sort(&graph->names, compare_names);
	for (size_t i = 0; i < graph->names.count; i++)
		ranks[intern_add(&graph->keys, graph->names.items[i],
				 strlen(graph->names.items[i]) + 1)] = i;
	vec_for_each(frame, &graph->frames)
		*frame = ranks[*frame];
	if (graph->stacks.count)
		qsort_r(graph->stacks.items, graph->stacks.count, sizeof(struct flame),
			compare_stacks, graph->frames.items);
}

/* At most `limit` characters of valid UTF-8 that has no controls. */
static void put_xml(struct strbuf *out, const char *text, size_t limit)
{
	for (; *text && ((*text & 0xc0) == 0x80 || limit--); text++) {
		if (strchr("<>&\"", *text)) {
			strbuf_printf(out, "&#%d;", *text);
		} else if (starts_with(text, "\xef\xbf\xbe") || starts_with(text, "\xef\xbf\xbf")) {
			/* The two characters that UTF-8 has and XML has not. */
			strbuf_printf(out, "\\xef\\xbf\\x%02x", (uint8_t)text[2]);
			text += 2;
		} else {
			strbuf_putc(out, *text);
		}
	}
}

static void put_untrusted(struct flamegraph *graph, const char *text)
{
	graph->text.len = 0;
	strbuf_put_escaped(&graph->text, text, strlen(text));
	put_xml(&graph->out.buf, strbuf_str(&graph->text), SIZE_MAX);
}

/* The kind and then its colour or, without one, one of five shades so that neighbours differ. */
static void put_class(struct strbuf *out, const char *key)
{
	const char *colour = colour_name(key[KEY_COLOUR] - '0');
	unsigned int hash;

	HASH_VALUE(key + KEY_KIND, strlen(key + KEY_KIND), hash);
	strbuf_putc(out, "ukl"[key[KEY_KIND] - '0']);
	if (colour)
		strbuf_printf(out, " %s", colour);
	else
		strbuf_put_uint(out, hash % 5);
}

/* The script has the same in amount(). */
static void put_amount(struct flamegraph *graph, uint64_t amount)
{
	struct strbuf *out = &graph->out.buf;
	unsigned int power = amount ? (63 - __builtin_clzll(amount)) / 10 : 0;

	if (!graph->detail.unit) {
		strbuf_printf(out, "%" PRIu64 " ", amount);
		put_untrusted(graph, graph->events);
	} else if (graph->detail.unit == UNIT_BYTES && power) {
		strbuf_printf(out, "%.1f %ciB", (double)amount / (1ULL << 10 * power),
			      " KMGTPE"[power]);
	} else {
		words_put_weight(out, amount, graph->detail.unit);
	}
}

static unsigned int height(const struct flamegraph *graph)
{
	return TOP + (graph->depth + 1) * ROW + BOTTOM;
}

/* The picture for viewers that run no script. Row 0 is the whole. */
static void draw(struct flamegraph *graph, const char *key, size_t row, uint64_t start,
		 uint64_t count)
{
	double scale = (WIDTH - 2.0 * MARGIN) / graph->total, width = count * scale;
	double x = MARGIN + start * scale;
	size_t y = height(graph) - BOTTOM - (row + 1) * ROW;
	struct strbuf *out = &graph->out.buf;
	const char *text = key + KEY_TEXT;

	if (width < DRAWN_MIN)
		return;
	strbuf_puts(out, "<g class=\"");
	put_class(out, key);
	strbuf_puts(out, "\"><title>");
	put_xml(out, text, SIZE_MAX);
	strbuf_puts(out, key[KEY_KIND] == '0' + FLAME_KERNEL ? " [kernel] (" : " (");
	put_amount(graph, count);
	strbuf_printf(out,
		      ", %.2f%%)</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\"/>",
		      100.0 * count / graph->total, x, y, width, ROW - 1);
	if (width > 4 * CHARACTER) {
		size_t room = (width - 6) / CHARACTER;
		bool cut = strlen(text) > room;

		strbuf_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + 3, y + 12);
		put_xml(out, text, room - cut);
		strbuf_printf(out, "%s</text>", cut ? "\u2026" : "");
	}
	strbuf_puts(out, "</g>\n");
	output_commit(&graph->out);
}

static void put_boxes(struct flamegraph *graph)
{
	_cleanup_(freep) struct box *open = xcalloc(graph->depth, sizeof(*open));
	const struct flame none = {}, *last = &none;
	uint64_t at = 0;

	strbuf_puts(&graph->out.buf, "<g id=\"boxes\">\n");
	if (graph->total)
		draw(graph, "02all", 0, 0, graph->total);
	for (size_t i = 0; i <= graph->stacks.count; i++) {
		const struct flame *stack =
			i < graph->stacks.count ? &graph->stacks.items[i] : &none;
		size_t shared = shared_depth(graph->frames.items, last, stack);

		for (size_t row = shared; row < last->depth; row++)
			draw(graph, graph->names.items[open[row].name], row + 1, open[row].start,
			     at - open[row].start);
		for (size_t row = shared; row < stack->depth; row++)
			open[row] = (struct box){ graph->frames.items[stack->first + row], at };
		at += stack->count;
		last = stack;
	}
	strbuf_puts(&graph->out.buf, "</g>\n");
}

/*
 * For the script, as text that is never run. A name is a line of its class, a tab and its text. A
 * stack is a line of its count, how many frames it shares with the one before, and its other names.
 */
static void put_data(struct flamegraph *graph)
{
	const struct flame none = {}, *last = &none;
	struct strbuf *out = &graph->out.buf;

	strbuf_puts(out, "<metadata id=\"names\">");
	vec_for_each(name, &graph->names) {
		put_class(out, *name);
		strbuf_putc(out, '\t');
		put_xml(out, *name + KEY_TEXT, SIZE_MAX);
		strbuf_putc(out, '\n');
		output_commit(&graph->out);
	}
	strbuf_puts(out, "</metadata>\n<metadata id=\"stacks\">");
	vec_for_each(stack, &graph->stacks) {
		size_t shared = shared_depth(graph->frames.items, TAKE(last, stack), stack);

		strbuf_put_uint(out, stack->count);
		strbuf_putc(out, ' ');
		strbuf_put_uint(out, shared);
		for (size_t row = shared; row < stack->depth; row++) {
			strbuf_putc(out, ' ');
			strbuf_put_uint(out, graph->frames.items[stack->first + row]);
		}
		/* Some XML parsers refuse ten megabytes of text in a run; a comment ends it. */
		strbuf_puts(out, (stack - graph->stacks.items) % 1024 == 1023 ? "\n<!---->" : "\n");
		output_commit(&graph->out);
	}
	strbuf_puts(out, "</metadata>\n");
}

static void put_swatch(struct strbuf *out, unsigned int *x, const char *kind, const char *colour,
		       const char *text)
{
	strbuf_printf(out,
		      "<g class=\"%s%s\"><rect x=\"%u\" y=\"37\" width=\"12\" height=\"12\"/>"
		      "<text x=\"%u\" y=\"47\">%s</text></g>\n",
		      kind, colour, *x, *x + 17, text);
	*x += 33 + strlen(text) * CHARACTER;
}

static void put_legend(struct flamegraph *graph)
{
	struct strbuf *out = &graph->out.buf;
	const char *first = NULL;
	unsigned int x = MARGIN;

	strbuf_puts(out, "<g id=\"legend\">\n");
	for (unsigned int i = 1; i <= COLOUR_LAST; i++) {
		if (graph->colours_used & 1U << i) {
			put_swatch(out, &x, "u ", colour_name(i), colour_name(i));
			if (!first && i <= COLOUR_WAKER)
				first = colour_name(i);
		}
	}
	if (!first) {
		put_swatch(out, &x, "u2", "", "user");
		put_swatch(out, &x, "k2", "", "kernel");
	} else if (graph->detail.unit == UNIT_NS) {
		put_swatch(out, &x, "k ", first, "paler: kernel");
	}
	strbuf_puts(out, "</g>");
}

static void put_heading(struct flamegraph *graph, const char *title)
{
	struct strbuf *out = &graph->out.buf;

	strbuf_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"data-margin=\"%d\" data-row=\"%d\" data-top=\"%d\" data-bottom=\"%d\" data-unit=\"",
		WIDTH, height(graph), MARGIN, ROW, TOP, BOTTOM);
	put_untrusted(graph, unit_name(graph->detail.unit) ?: graph->events);
	strbuf_printf(out, "\">\n<style>\n%.*s</style>\n", (int)sizeof(stylesheet), stylesheet);
	strbuf_printf(out,
		      "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
		      "<g id=\"bar\"><rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
		      "<text id=\"heading\" x=\"10\" y=\"24\">",
		      TOP - 4);
	put_untrusted(graph, title);
	strbuf_puts(out, "</text>\n");
	put_legend(graph);
	strbuf_puts(out, "</g>\n");
	if (!graph->total)
		strbuf_printf(out, "<text x=\"10\" y=\"%d\">No stacks were counted.</text>\n",
			      TOP + 12);
}

int flamegraph_write(struct flamegraph *graph, const char *title, const char *events)
{
	graph->events = events;
	sort(graph);
	put_heading(graph, title);
	put_boxes(graph);
	put_data(graph);
	strbuf_printf(&graph->out.buf, "<script><![CDATA[\n%.*s]]></script>\n</svg>\n",
		      (int)sizeof(script), script);
	return output_close(&graph->out);
}
