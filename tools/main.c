/* ibsmquery: runs one command, and sees that its output arrives whole or not at all. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "tools/command_line.h"
#include "tools/import_opensm.h"
#include "tools/render.h"

enum { EXIT_WRONG_CALL = 2 };

struct output {
	FILE *file;
	char *draft; /* the name that it has until it is complete, if it is to replace a file */
};

static bool fail_to_write(struct query *query)
{
	return fail(&query->problem, "cannot write %s: %s",
		    query->output ? query->output : "the output", strerror(errno));
}

static bool open_output(struct query *query, struct output *output)
{
	struct stat status;

	if (!query->output || !strcmp(query->output, "-")) {
		output->file = stdout;
	} else if (!lstat(query->output, &status) && !S_ISREG(status.st_mode)) {
		output->file = fopen(query->output, "we");
	} else if (asprintf(&output->draft, "%s.%ld.part", query->output, (long)getpid()) > 0) {
		output->file = fopen(output->draft, "wxe");
	}
	return output->file || fail_to_write(query);
}

static bool close_output(struct query *query, struct output *output, bool keep)
{
	bool written = !ferror(output->file);

	written = !fclose(output->file) && written;
	if (keep && (!written || (output->draft && rename(output->draft, query->output))))
		keep = fail_to_write(query);
	if (!keep && output->draft)
		unlink(output->draft);
	return keep;
}

/* With --json, a document in a format of its own becomes one member of the result. */
static bool run_command(struct query *query, FILE *out)
{
	struct style style = style_for(out, query->json, query->command->json_only);
	bool wraps = query->json && !query->follow;
	char *document = NULL;
	size_t size = 0;

	query->out = wraps ? or_die(open_memstream(&document, &size)) : out;
	bool done = query->command->run(query);

	if (wraps) {
		fclose(query->out);
		if (done && query->own_format)
			query_set(query, "document", json_stringn(document, size));
		free(document);
	}
	if (done && (wraps || !query->own_format))
		render(out, query->result, &style);
	return done;
}

static bool run(struct query *query)
{
	struct output output = { 0 };

	if (query->help) {
		command_line_help(query, stdout);
		return true;
	}
	if (query->version)
		return puts("ibsmquery " IBSM_VERSION) > 0;
	if (query->names_file && (query->names = names_load(query->names_file, stderr)) == NULL)
		return fail(&query->problem, "cannot use the names in %s", query->names_file);
	if (query->command->run == run_snapshot && query->arguments.count)
		query->output = query->arguments.items[0];
	bool done = open_output(query, &output) &&
		    close_output(query, &output, run_command(query, output.file));

	free(output.draft);
	return done;
}

static void free_query(struct query *query)
{
	free(query->arguments.items);
	free(query->tables.items);
	free(query->without.items);
	free(query->found_socket);
	names_free(query->names);
	subnet_free(&query->subnet);
	json_decref(query->result);
}

int main(int argc, char **argv)
{
	int import_at = command_line_import_at(argc, argv);

	/* A reader that has seen enough ends us quietly, even if our parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	if (import_at) {
		char *name = argv[import_at];

		memmove(argv + 2, argv + 1, (import_at - 1) * sizeof(*argv));
		argv[1] = name;
		return import_opensm_main(argc - 1, argv + 1);
	}
	struct query query = { .result = json_object() };

	subnet_init(&query.subnet);
	bool done = command_line_read(&query, argc, argv) && run(&query);

	if (!done)
		fprintf(stderr, "ibsmquery: %s\n", query.problem.text);
	free_query(&query);
	return query.wrong_call ? EXIT_WRONG_CALL : !done || query.fault;
}
