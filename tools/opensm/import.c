/* Prints the ibsmd.conf that matches a folder of OpenSM's files, and stores its LIDs if asked. */
#include "tools/opensm/import.h"

#include <errno.h>
#include <glob.h>
#include <jansson.h>
#include <libgen.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sm/config/syntax/command_line.h"
#include "sm/intent/state_file.h"
#include "tools/opensm/translate.h"

enum { EXIT_WRONG_CALL = 2 };

struct import {
	const char *argument; /* a folder, or an opensm.conf by any name */
	char *folder, *guid2lid, *state_dir, *output;
	bool take_lids, qos, json, help;

	struct path conf_path;
	struct reader reader;
	struct opensm_conf conf;
	size_t lids_taken;
};

#define AT(member) FIELD(struct import, member)

static const struct setting flags[] = {
	{ "take-lids", read_yes_no, AT(take_lids), .help = "store guid2lid's LIDs for ibsmd" },
	{ "guid2lid", read_text, AT(guid2lid), .argument = "FILE",
	  .help = "if it is not in DIR; often /var/cache/opensm/guid2lid" },
	{ "state-dir", read_text, AT(state_dir), .argument = "DIR",
	  .help = "where to store them (" DEFAULT_STATE_DIR ")" },
	{ "qos", read_yes_no, AT(qos), .help = "OpenSM is started with --qos" },
	{ "output", read_text, AT(output), .argument = "FILE",
	  .help = "replace this file, instead of printing" },
	{ "json", read_yes_no, AT(json), .help = "print JSON" },
	{ "help", read_yes_no, AT(help), .help = "show this" },
	{ 0 },
};

static bool is_one_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode));
}

/* Red Hat's launcher starts an OpenSM for each opensm.conf.N, and then ignores the plain file. */
static void mention_numbered_files(struct import *import, bool has_plain_file)
{
	struct problem advice;
	glob_t found;

	if (glob(path_in(import->folder, "opensm.conf.[0-9]*").text, 0, NULL, &found))
		return;
	fail(&advice, "%s", found.gl_pathv[0]);
	for (size_t i = 1; i < found.gl_pathc; i++)
		fail(&advice, "%s, %s", advice.text, basename(found.gl_pathv[i]));
	fail(&advice,
	     "Red Hat's launcher starts an OpenSM for each numbered file, in place of opensm.conf; "
	     "to import one, give it in place of the folder: %s",
	     advice.text);
	if (has_plain_file)
		remark(&import->reader, "%s", advice.text);
	else
		complain(&import->reader, "%s", advice.text);
	globfree(&found);
}

static void read_folder(struct import *import)
{
	bool has_plain_file = !access(import->conf_path.text, F_OK);

	mention_numbered_files(import, has_plain_file);
	if (has_plain_file)
		opensm_conf_read(&import->conf, import->conf_path.text);
	else if (!import->reader.errors &&
		 access(path_in(import->folder, "partitions.conf").text, F_OK) &&
		 access(import->guid2lid, F_OK))
		complain(&import->reader, "%s holds no opensm.conf, partitions.conf or guid2lid",
			 import->folder);
}

static void read_one_file(struct import *import)
{
	opensm_conf_read(&import->conf, import->argument);
	if (!import->conf.count && !import->reader.errors)
		complain(&import->reader,
			 "no setting of OpenSM; give an opensm.conf or its folder");
}

/* What the site would lose comes first, but is known last. Free the result. */
static char *translate(struct import *import)
{
	const struct opensm_conf *conf = &import->conf;
	char *settings, *text;
	size_t size;
	FILE *out = or_die(open_memstream(&settings, &size));

	opensm_translate(&import->conf, import->folder, import->qos, out);
	fclose(out);
	out = or_die(open_memstream(&text, &size));
	fputs("# Made from OpenSM's files by ibsmquery import-opensm. See ibsmd.conf(5).\n", out);
	if (conf->loss_count)
		fputs("#\n# What this site would lose:\n", out);
	for (size_t i = 0; i < conf->loss_count; i++)
		fprintf(out, "# - %s\n", conf->losses[i]);
	fprintf(out, "%s%s", conf->loss_count && *settings != '\n' ? "\n" : "", settings);
	fclose(out);
	free(settings);
	return text;
}

static bool take_number(char **line, uint64_t *number)
{
	const char *word = strtok_r(*line, " \t", line);

	return word && text_c_number(word, number);
}

/* "GUID FIRST LAST". Like OpenSM, it passes over a range that no port can have. */
static void read_lids(struct import *import, struct guid2lid *cache, char *line)
{
	uint64_t guid, first, last;

	if (!take_number(&line, &guid) || !take_number(&line, &first) ||
	    !take_number(&line, &last) || *text_trim(line)) {
		complain(&import->reader, "expected a port GUID, its first LID and its last LID");
		return;
	}
	uint64_t size = last - first + 1;
	bool unicast = first && first <= last && last < LID_LIMIT;
	bool fits_an_lmc =
		size && size <= 1U << MAX_LMC && !(size & (size - 1)) && first % size == 0;

	if (!guid || !unicast || !fits_an_lmc) {
		remark(&import->reader, "skipped LIDs that no port can have");
		return;
	}
	guid2lid_enter(cache, guid, (uint16_t)first, (uint8_t)(ffs((int)size) - 1));
	import->lids_taken++;
}

/* In one step, and for its owner alone, since it may hold keys. */
static void replace_file(struct import *import, const char *path, const char *bytes, size_t size)
{
	struct problem problem;

	import->reader.file = NULL;
	if (!import->reader.errors && !state_file_write(path, bytes, size, &problem))
		complain(&import->reader, "%s", problem.text);
}

static void take_lids(struct import *import)
{
	struct path path = path_in(import->state_dir, IMPORTED_STATE_NAME);
	struct stored stored;
	struct lines lines;
	size_t size;

	if (!reader_open(&import->reader, &lines, import->guid2lid))
		return;
	stored_init(&stored);
	for (char *line; (line = reader_next_line(&import->reader, &lines));) {
		line[strcspn(line, "#")] = '\0';
		if (*text_trim(line))
			read_lids(import, &stored.lids, line);
	}
	/* The lowest serials, so that whatever a running manager has stored outranks them. */
	intent_begin_author(stored.intent,
			    digest_of(stored.lids.owner, LID_LIMIT * sizeof(uint64_t)), 0);
	lids_store(&stored.lids, stored.intent);
	char *bytes = stored_encode(&stored, &size);
	replace_file(import, path.text, bytes, size);
	if (!import->reader.errors)
		remark(&import->reader, "stored the LIDs of %zu ports in %s", import->lids_taken,
		       path.text);
	free(bytes);
	stored_free(&stored);
	lines_close(&lines);
}

/* A device, a pipe or a link is written to, as it must not be replaced. */
static void write_output(struct import *import, const char *text)
{
	const char *path =
		import->output && strcmp(import->output, "-") != 0 ? import->output : NULL;
	struct stat status;

	if (path && (lstat(path, &status) || S_ISREG(status.st_mode))) {
		replace_file(import, path, text, strlen(text));
		return;
	}
	FILE *out = path ? fopen(path, "we") : stdout;

	if (!out || fprintf(out, "%s%s", text, import->json ? "\n" : "") < 0 || fflush(out))
		complain(&import->reader, "cannot write %s: %s", path ? path : "the output",
			 strerror(errno));
	if (out && path)
		fclose(out);
}

static void write_json(struct import *import, const char *text, json_t *not_carried)
{
	json_t *losses = json_array();

	for (size_t i = 0; i < import->conf.loss_count; i++)
		json_array_append_new(losses, json_string(import->conf.losses[i]));
	json_t *result =
		json_pack("{s:o, s:s, s:O, s:I}", "losses", losses, "document", text, "not_carried",
			  not_carried, "lids_taken", (json_int_t)import->lids_taken);
	char *json = json_dumps(result, JSON_INDENT(2));

	if (json)
		write_output(import, json);
	else
		complain(&import->reader, "JSON cannot hold a file name that is not UTF-8");
	free(json);
	json_decref(result);
}

static void deliver(struct import *import, const char *text)
{
	json_t *not_carried = json_array();

	for (size_t i = 0; i < import->conf.count; i++)
		if (opensm_is_left(&import->conf.entries[i]))
			json_array_append_new(not_carried,
					      json_string(import->conf.entries[i].key));
	import->reader.file = NULL;
	/* Whoever does not see the file go by must hear of the losses too. */
	if (import->output || !isatty(STDOUT_FILENO))
		for (size_t i = 0; i < import->conf.loss_count; i++)
			remark(&import->reader, "%s", import->conf.losses[i]);
	if (import->json)
		write_json(import, text, not_carried);
	else
		write_output(import, text);
	if (json_array_size(not_carried) && !import->reader.errors)
		remark(&import->reader, "settings not carried over, and listed at the end: %zu",
		       json_array_size(not_carried));
	json_decref(not_carried);
}

static void run(struct import *import)
{
	bool one_file = is_one_file(import->argument);
	char *copy = or_die(strdup(import->argument));

	import->folder = one_file ? dirname(copy) : copy;
	import->conf_path = path_in(import->folder, "opensm.conf");
	import->conf.reader = &import->reader;
	if (!import->guid2lid)
		import->guid2lid = or_die(strdup(path_in(import->folder, "guid2lid").text));
	if (one_file)
		read_one_file(import);
	else
		read_folder(import);
	char *text = translate(import);

	if (import->take_lids)
		take_lids(import);
	if (!import->reader.errors)
		deliver(import, text);
	free(text);
	free(copy);
	opensm_conf_free(&import->conf);
}

static bool take_folder(struct reader *reader, void *owner, char *word)
{
	struct import *import = owner;

	(void)reader;
	if (import->argument)
		return false;
	import->argument = word;
	return true;
}

int import_opensm_main(int argc, char **argv)
{
	struct import import = { .reader.messages = stderr,
				 .state_dir = or_die(strdup(DEFAULT_STATE_DIR)) };
	const struct command_line syntax = { .flags = flags,
					     .owner = &import,
					     .take_word = take_folder };
	bool understood = flags_read(&import.reader, &syntax, argc, argv);

	if (understood && !import.argument && !import.help)
		understood = complain(&import.reader,
				      "import-opensm needs a folder, such as /etc/opensm");
	if (understood && import.help) {
		puts("Usage: ibsmquery import-opensm DIR|FILE [OPTION]...\n"
		     "Prints the ibsmd.conf that matches OpenSM's files in DIR, and says first what\n"
		     "the site would lose. FILE is an opensm.conf by another name.\n");
		flags_print(stdout, flags);
	} else if (understood) {
		run(&import);
	}
	free(import.guid2lid);
	free(import.state_dir);
	free(import.output);
	if (!understood)
		return EXIT_WRONG_CALL;
	return import.reader.errors ? EXIT_FAILURE : EXIT_SUCCESS;
}
