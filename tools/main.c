/* ibsmquery: runs one command, and sees that its output arrives whole or not at all. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/command_line.h"
#include "tools/opensm/import.h"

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
	bool done = open_output(query, &output) &&
		    close_output(query, &output, query_run(query, output.file));

	free(output.draft);
	return done;
}

int main(int argc, char **argv)
{
	/* It lasts until the exit, as freeing a large fabric would take a quarter of the run. */
	static struct query query;
	int import_at = command_line_import_at(argc, argv);

	/* A reader that has seen enough ends us quietly, even if our parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	if (import_at) {
		char *name = argv[import_at];

		memmove(argv + 2, argv + 1, (import_at - 1) * sizeof(*argv));
		argv[1] = name;
		return import_opensm_main(argc - 1, argv + 1);
	}
	query_init(&query);
	bool done = command_line_read(&query, argc, argv) && run(&query);

	if (!done)
		fprintf(stderr, "ibsmquery: %s\n", query.problem.text);
	return query.wrong_call ? EXIT_WRONG_CALL : !done || query.fault;
}
