/*
 * bio_replay text|long|json|summary ROWS <RECORDING: format recorded I/Os over and over, as
 * `ktrace bio` does, and print the CPU seconds that ROWS of them took. Each line of the recording
 * is COMM PID DISK WRITES SECTOR BYTES QUEUE_NS LATENCY_NS FILE, separated by spaces.
 */
#include "cmd/bio/rows.h"
#include "cmd/bio/summary.h"
#include "core/base/clock.h"

static const char *next_word(char **line)
{
	return strsep(line, " \n") ?: "";
}

static uint64_t next_number(char **line)
{
	return strtoull(next_word(line), NULL, 10);
}

static struct bio_event parse(char *line, struct files *files, uint64_t id)
{
	struct bio_event io = { .event.flags = BIO_RANDOM,
				.cause.kind = BIO_KIND_DATA,
				.queued = 1 };
	struct bio_owner *owner = &io.cause.owner;
	_cleanup_(freep) struct bio_name *name = xcalloc(1, sizeof(*name) + strlen(line) + 1);

	snprintf(owner->comm, COMM_SIZE, "%s", next_word(&line));
	memcpy(owner->process, owner->comm, COMM_SIZE);
	owner->pid = owner->tid = next_number(&line);
	snprintf(io.disk, sizeof(io.disk), "%s", next_word(&line));
	io.op = next_number(&line) ? BIO_OP_WRITE : BIO_OP_READ;
	io.sector = next_number(&line);
	io.bytes = io.owner_bytes = io.file_bytes = next_number(&line);
	io.issued = io.queued + next_number(&line);
	io.event.time = io.issued + next_number(&line);
	name->size = stpcpy(name->path, next_word(&line)) - name->path;
	if (name->size) {
		name->id = io.cause.file = id;
		files_add(files, name, 0);
	}
	return io;
}

int main(int argc, char **argv)
{
	_cleanup_(io_summary_deinit) struct io_summary summary = {};
	_cleanup_(vec_deinitp) VEC(struct bio_event) recording = {};
	_cleanup_(output_deinit) struct output out = {};
	_cleanup_(files_deinit) struct files files = {};
	_cleanup_(rows_deinit) struct rows rows = {};
	_cleanup_(freep) char *line = NULL;
	uint64_t count, start, time = clock_ns(CLOCK_REALTIME);
	uint32_t epoch = 0;
	size_t size = 0;
	bool sums;

	if (argc != 3 || output_open(&out,
				     &(struct output_options){ .path = "/dev/null",
							       .json = !strcmp(argv[1], "json") },
				     -1))
		return 2;
	count = strtoull(argv[2], NULL, 10);
	sums = !strcmp(argv[1], "summary");
	rows_init(&rows, &out, strcmp(argv[1], "long") ? 0 : ROWS_LONG, TABLE_TIME_ELAPSED);
	files_init(&files, &epoch);
	while (getline(&line, &size, stdin) > 0)
		vec_push(&recording, parse(line, &files, recording.count + 1));
	if (!recording.count)
		return 2;

	start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (uint64_t i = 0; i < count; i++, time += NS_PER_US) {
		const struct bio_event *io = &recording.items[i % recording.count];
		const struct file_name *file = files_find(&files, io->cause.file, time);

		rows_print(&rows, time, io, file, false);
		if (sums)
			io_summary_add(&summary, io, file);
	}
	output_flush(&out);
	printf("%f\n", (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / NS_PER_SEC);
	return 0;
}
