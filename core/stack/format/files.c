#include "core/stack/format/files.h"

int profile_files_open(struct profile_files *files, const char *graph, const char *pprof,
		       const struct output_options *output)
{
	const char *text = output->path ?: OUTPUT_STDOUT;
	int err;

	*files = (struct profile_files){ graph, pprof };
	err = graph ? flamegraph_open(&files->graph, graph) : 0;
	if (!err && pprof)
		err = pprof_open(&files->pprof, pprof);
	err = err ?: out_file_check_apart("flame graph", graph, "output", text);
	err = err ?: out_file_check_apart("flame graph", graph, "timeline", output->timeline);
	err = err ?: out_file_check_apart("profile", pprof, "output", text);
	err = err ?: out_file_check_apart("profile", pprof, "timeline", output->timeline);
	return err ?: out_file_check_apart("profile", pprof, "flame graph", graph);
}

void profile_files_deinit(struct profile_files *files)
{
	flamegraph_freep(&files->graph);
	pprof_freep(&files->pprof);
}

void profile_files_add(struct profile_files *files, const struct profile *profile)
{
	if (files->graph)
		flamegraph_add(files->graph, profile);
	if (files->pprof && profile->exact)
		pprof_add(files->pprof, profile->exact);
}

static void put_path(struct strbuf *told, const char *path, const char *how)
{
	strbuf_put_message(told, path, strlen(path));
	strbuf_printf(told, ". Open it %s.\n", how);
}

int profile_files_write(struct profile_files *files, const struct pprof_run *run,
			const char *events, struct strbuf *told, const char *amount)
{
	int graph_err = files->graph ? flamegraph_write(files->graph, run->title, events) : 0;
	int pprof_err = files->pprof ? pprof_write(files->pprof, run) : 0;

	if (told && files->graph && !graph_err) {
		strbuf_printf(told, "Drew %s in ", amount);
		put_path(told, files->graph_path, "in a browser");
	}
	if (told && files->pprof && !pprof_err) {
		strbuf_printf(told, "Wrote %s to ", amount);
		put_path(told, files->pprof_path, "with go tool pprof");
	}
	return graph_err ?: pprof_err;
}
