#include "core/stack/format/pprof.h"

#include "core/base/log.h"
#include "core/stack/format/pprof_mappings.h"
#include "core/stack/format/words.h"

#include <unistd.h>
#include <zlib.h>

/* The numbers of profile.proto's fields, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_PATH,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

#define WIRE_VARINT 0
#define WIRE_BYTES 2

struct values {
	uint64_t count, weight;
};

/*
 * Each message is kept encoded, but for its id or its values, and so is stored once. Its id is 1 +
 * its number in the set.
 */
struct pprof {
	struct output out;
	struct intern strings, functions, locations, samples;
	VEC(struct values) values; /* numbered as `samples` */
	struct pprof_mappings mappings;
	/* Room for a message at each depth. */
	struct strbuf profile, outer, inner, innermost;
};

static void put_varint(struct strbuf *buf, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		strbuf_putc(buf, value | 0x80);
	strbuf_putc(buf, value);
}

static void put_number(struct strbuf *buf, unsigned int field, uint64_t value)
{
	put_varint(buf, field << 3 | WIRE_VARINT);
	put_varint(buf, value);
}

static void put_bytes(struct strbuf *buf, unsigned int field, const void *data, size_t size)
{
	put_varint(buf, field << 3 | WIRE_BYTES);
	put_varint(buf, size);
	strbuf_put(buf, data, size);
}

/* This and the next leave `message` empty. */
static void put_message(struct strbuf *buf, unsigned int field, struct strbuf *message)
{
	put_bytes(buf, field, message->data, TAKE(message->len, 0));
}

static uint32_t id_of(struct intern *set, struct strbuf *message)
{
	return 1 + intern_add(set, message->data, TAKE(message->len, 0));
}

/* Of text that is already escaped, or our own. */
static void put_string(struct pprof *pprof, struct strbuf *buf, unsigned int field,
		       const char *text)
{
	put_number(buf, field, intern_add(&pprof->strings, text, strlen(text)));
}

/* A string must be valid UTF-8, and pprof prints it on a terminal as it is. */
static void put_untrusted(struct pprof *pprof, struct strbuf *buf, unsigned int field,
			  const char *text)
{
	_cleanup_(strbuf_deinit) struct strbuf escaped = {};

	strbuf_put_message(&escaped, text, strlen(text));
	put_string(pprof, buf, field, strbuf_str(&escaped));
}

int pprof_open(struct pprof **pprof, const char *path)
{
	int err;

	*pprof = xnew(struct pprof);
	intern_add(&(*pprof)->strings, "", 0);
	err = output_open(&(*pprof)->out, &(struct output_options){ .path = path }, -1);
	if (!err && isatty((*pprof)->out.fd))
		return log_usage("a pprof profile is binary, and %s is a terminal. Name a file.",
				 path);
	return err;
}

void pprof_free(struct pprof *pprof)
{
	if (!pprof)
		return;
	output_deinit(&pprof->out);
	intern_deinit(&pprof->strings);
	intern_deinit(&pprof->functions);
	intern_deinit(&pprof->locations);
	intern_deinit(&pprof->samples);
	vec_deinit(&pprof->values);
	pprof_mappings_deinit(&pprof->mappings);
	strbuf_deinit(&pprof->profile);
	strbuf_deinit(&pprof->outer);
	strbuf_deinit(&pprof->inner);
	strbuf_deinit(&pprof->innermost);
	free(pprof);
}

/* To the location in `inner`. Without a name, pprof shows its mapping's. */
static void add_line(struct pprof *pprof, const struct frame *frame)
{
	struct strbuf *message = &pprof->innermost;
	const char *file = frame_is_method(frame) ? frame->object : frame->file;
	uint32_t function;

	if (!frame->name && !frame->file)
		return;
	put_untrusted(pprof, message, FUNCTION_NAME, frame->name ?: "[unknown]");
	put_untrusted(pprof, message, FUNCTION_FILE, file ?: "");
	function = id_of(&pprof->functions, message);
	put_number(message, LINE_FUNCTION, function);
	put_number(message, LINE_NUMBER, frame->line);
	put_message(&pprof->inner, LOCATION_LINE, message);
}

/* To the sample in `outer`. A frame and those that were inlined into it are one location. */
static void add_locations(struct pprof *pprof, const framevec *frames, bool is_kernel,
			  uint64_t weight)
{
	bool is_caller = false;

	vec_for_each(frame, frames) {
		uint64_t addr;

		add_line(pprof, frame);
		/* A stack may have been cut within a location. */
		if (frame->inlined && frame + 1 < frames->items + frames->count)
			continue;
		put_number(&pprof->inner, LOCATION_MAPPING,
			   pprof_mappings_add(&pprof->mappings, frame, is_kernel, weight, &addr));
		/* A caller's address is to lie in its call, where other tools look for the line. */
		put_number(&pprof->inner, LOCATION_ADDRESS,
			   addr - (TAKE(is_caller, true) && frame->offset));
		put_number(&pprof->outer, SAMPLE_LOCATION, id_of(&pprof->locations, &pprof->inner));
	}
}

/* It has the text or, if that is NULL, the number. */
static void add_label(struct pprof *pprof, const char *key, const char *text, uint32_t number)
{
	if (!text && !number)
		return;
	put_string(pprof, &pprof->inner, LABEL_KEY, key);
	if (text)
		put_string(pprof, &pprof->inner, LABEL_STRING, text);
	else
		put_number(&pprof->inner, LABEL_NUMBER, number);
	put_message(&pprof->outer, SAMPLE_LABEL, &pprof->inner);
}

static void add_labels(struct pprof *pprof, const struct profile_sample *sample,
		       const struct profile_detail *detail)
{
	_cleanup_(strbuf_deinit) struct strbuf comm = {}, waker = {};

	add_label(pprof, "state", state_name(sample->key.state), 0);
	if (detail->comms) {
		words_put_task(&comm, &sample->key, TASK_NAME);
		add_label(pprof, "comm", strbuf_str(&comm), 0);
		add_label(pprof, "pid", NULL, sample->key.pid);
	}
	if (detail->tids)
		add_label(pprof, "tid", NULL, sample->key.tid);
	if (sample->woken) {
		words_put_waker(&waker, &sample->waker.key, TASK_NAME);
		add_label(pprof, "waker", strbuf_str(&waker), 0);
	}
}

static void add_sample(struct pprof *pprof, const struct profile_sample *sample,
		       const struct profile_detail *detail)
{
	_cleanup_(freep) char *mark = stack_truncation_mark(&sample->stack);
	uint32_t number;

	add_locations(pprof, &sample->stack.kernel, true, sample->weight);
	add_locations(pprof, &sample->stack.user, false, sample->weight);
	if (mark)
		add_locations(pprof, &(framevec){ &(struct frame){ .name = mark }, 1 }, false, 0);
	add_labels(pprof, sample, detail);
	number = id_of(&pprof->samples, &pprof->outer) - 1;
	if (number == pprof->values.count)
		vec_push(&pprof->values, {});
	pprof->values.items[number].count += sample->count;
	pprof->values.items[number].weight += sample->weight;
}

void pprof_add(struct pprof *pprof, const struct profile *profile)
{
	_cleanup_(profile_sample_deinit) struct profile_sample sample = {};

	for (size_t i = 0; i < profile_size(profile); i++) {
		profile_read(profile, i, &sample);
		add_sample(pprof, &sample, &profile->detail);
	}
}

static void put_type(struct pprof *pprof, unsigned int field, const char *name, const char *unit)
{
	put_string(pprof, &pprof->outer, TYPE_NAME, name);
	put_string(pprof, &pprof->outer, TYPE_UNIT, unit);
	put_message(&pprof->profile, field, &pprof->outer);
}

static void put_run(struct pprof *pprof, const struct pprof_run *run)
{
	put_type(pprof, PROFILE_SAMPLE_TYPE, run->events, "count");
	if (run->weight)
		put_type(pprof, PROFILE_SAMPLE_TYPE, run->weight,
			 run->unit == UNIT_BYTES ? "bytes" : "nanoseconds");
	if (run->period)
		put_type(pprof, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	else
		put_type(pprof, PROFILE_PERIOD_TYPE, run->events, "count");
	put_number(&pprof->profile, PROFILE_PERIOD, run->period ?: 1);
	put_number(&pprof->profile, PROFILE_TIME, run->began);
	put_number(&pprof->profile, PROFILE_DURATION, run->ended - MIN(run->began, run->ended));
	put_untrusted(pprof, &pprof->profile, PROFILE_COMMENT, run->title);
}

/* Begin a message with what the set has of it. */
static struct strbuf *recall(struct pprof *pprof, const struct intern *set, uint32_t number)
{
	size_t size;
	const void *data = intern_at(set, number, &size);

	strbuf_put(&pprof->outer, data, size);
	return &pprof->outer;
}

static void put_samples(struct pprof *pprof, const struct pprof_run *run)
{
	for (size_t i = 0; i < pprof->values.count; i++) {
		const struct values *values = &pprof->values.items[i];
		struct strbuf *message = recall(pprof, &pprof->samples, i);

		put_number(message, SAMPLE_VALUE, values->count);
		if (run->weight)
			put_number(message, SAMPLE_VALUE,
				   run->unit ? values->weight : values->count * run->period);
		put_message(&pprof->profile, PROFILE_SAMPLE, message);
	}
}

static void put_set(struct pprof *pprof, unsigned int field, const struct intern *set,
		    unsigned int id_field)
{
	for (size_t i = 0; i < set->ends.count; i++) {
		struct strbuf *message = recall(pprof, set, i);

		if (id_field)
			put_number(message, id_field, i + 1);
		put_message(&pprof->profile, field, message);
	}
}

static void put_mapping(struct pprof *pprof, const struct pprof_mapping *mapping)
{
	_cleanup_(strbuf_deinit) struct strbuf id = {};
	struct strbuf *message = &pprof->outer;

	for (size_t i = 0; i < mapping->build_id.size; i++)
		strbuf_put_hex(&id, mapping->build_id.bytes[i], 2);
	put_number(message, MAPPING_ID, mapping->id);
	put_number(message, MAPPING_START, mapping->start);
	put_number(message, MAPPING_LIMIT, mapping->limit);
	put_number(message, MAPPING_OFFSET, mapping->offset);
	put_untrusted(pprof, message, MAPPING_PATH, mapping->path);
	put_string(pprof, message, MAPPING_BUILD_ID, strbuf_str(&id));
	put_number(message, MAPPING_HAS_FUNCTIONS, mapping->has_functions);
	for (unsigned int field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINES; field++)
		put_number(message, field, mapping->has_lines);
	put_message(&pprof->profile, PROFILE_MAPPING, message);
}

static int put_gzipped(struct output *out, const struct strbuf *data)
{
	z_stream stream = { .next_in = (Bytef *)data->data, .avail_in = data->len };
	/* The 16 asks for gzip's header in place of zlib's. */
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	if (status == Z_OK) {
		stream.avail_out = deflateBound(&stream, data->len);
		stream.next_out = (Bytef *)strbuf_reserve(&out->buf, stream.avail_out);
		status = deflate(&stream, Z_FINISH);
		out->buf.len = stream.total_out;
		deflateEnd(&stream);
	}
	if (status != Z_STREAM_END || stream.total_in != data->len)
		return log_error(-EFBIG, "the profile is too large to compress. Narrow the scope.");
	return 0;
}

int pprof_write(struct pprof *pprof, const struct pprof_run *run)
{
	put_run(pprof, run);
	put_samples(pprof, run);
	pprof_mappings_finish(&pprof->mappings);
	vec_for_each(mapping, &pprof->mappings.list)
		put_mapping(pprof, mapping);
	put_set(pprof, PROFILE_LOCATION, &pprof->locations, LOCATION_ID);
	put_set(pprof, PROFILE_FUNCTION, &pprof->functions, FUNCTION_ID);
	put_set(pprof, PROFILE_STRING, &pprof->strings, 0);
	return put_gzipped(&pprof->out, &pprof->profile) ?: output_close(&pprof->out);
}
