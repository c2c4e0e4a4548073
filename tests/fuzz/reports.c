/* Targets for the files that ibsmquery reads. An input's first byte chooses the report to run. */

#include "tests/fuzz/fuzz.h"
#include "tools/command_line.h"

/* Those that a capture can answer come first. */
static const char *const reports[] = {
	"check",
	"health --all",
	"nodes",
	"links leaf0",
	"lids",
	"routes leaf0",
	"routes --dump",
	"trace host0 host3",
	"path host0 host3",
	"whatif --without spine0",
	"whatif --without leaf0:3",
	"load",
	"load --pattern all-to-all --hosts host[0-3]",
	"diff sound",
	"map",
	"slurm",
	"topology",
	"topology --csv",
	"report",
	"status",
	"events",
	"groups",
	"groups 0xc000",
	"partitions",
	"partitions blue",
	"isolation",
	"partition export",
	"counters --all",
	"metrics",
	"check --routing minhop",
};

enum { CAPTURE_REPORTS = 19, AS_JSON = 0x80, MOST_WORDS = 16 };

/* As ibsmquery's main does. There is always a --file, so no manager is ever asked. */
static bool run_query(const char *report, const char *options, FILE *out)
{
	struct query query;
	char line[160], *argv[MOST_WORDS];
	int argc = 0;

	snprintf(line, sizeof(line), "ibsmquery %s --file %s", report, options);
	for (char *rest = line; rest;)
		argv[argc++] = strsep(&rest, " ");
	query_init(&query);
	require(command_line_read(&query, argc, argv), query.problem.text);
	bool done = query_run(&query, out);

	require(done || query.problem.text[0], "a failure has no message");
	query_free(&query);
	return done;
}

static struct seed snapshot, capture, tables;

static struct seed output_of(const char *report)
{
	char *text;
	size_t size;
	FILE *out = or_die(open_memstream(&text, &size));

	offer_file("sound", snapshot.bytes, snapshot.size);
	require(run_query(report, "sound", out), "a sound snapshot is refused");
	withdraw_files();
	fclose(out);
	return (struct seed){ (uint8_t *)text, size };
}

/* The fabric has lost a cable and has had its counters read, so that no section is missing. */
static void make_sound_files(void)
{
	static const char request[] = "{\"version\": 1, \"request\": \"snapshot\"}";
	static const char tenant[] =
		"{\"version\": 1, \"request\": \"partition-add\", \"partition\": "
		"{\"name\": \"red\", \"members\": [\"host[1-2]\", \"0x99\"]}}";

	if (snapshot.bytes)
		return;
	struct model *model = fabric_bring_up(fabric_create());

	free(reply_to(model, true, tenant, strlen(tenant)).bytes);
	model_cut(model_port(model, "leaf1", 4));
	model_run(model, 130 * SECONDS);
	struct buffer reply = reply_to(model, false, request, strlen(request));
	uint8_t *start = (uint8_t *)rawmemchr(reply.bytes, '\n') + 1;

	snapshot.size = reply.bytes + reply.size - start;
	snapshot.bytes = memmove(reply.bytes, start, snapshot.size);
	fabric_destroy(model, 0);
	capture = output_of("topology");
	tables = output_of("routes --dump");
}

static bool try_one_of(const char *const *list, size_t choices, const uint8_t *bytes, size_t size,
		       const char *files)
{
	FILE *real_stderr = stderr;
	char options[64];

	if (!size)
		return false;
	make_sound_files();
	offer_file("input", bytes + 1, size - 1);
	offer_file("sound", capture.bytes, capture.size);
	snprintf(options, sizeof(options), "%s%s", files, bytes[0] & AS_JSON ? " --json" : "");
	stderr = nowhere();
	bool done = run_query(list[bytes[0] % AS_JSON % choices], options, nowhere());

	stderr = real_stderr;
	withdraw_files();
	return done;
}

static bool try_report(const uint8_t *bytes, size_t size, size_t choices, const char *files)
{
	return try_one_of(reports, choices, bytes, size, files);
}

static void sow_for_reports(const void *bytes, size_t size, size_t choices)
{
	uint8_t *input = allocate(1 + size, 1);

	memcpy(input + 1, bytes, size);
	for (size_t i = 0; i < choices; i++) {
		input[0] = i;
		sow(input, 1 + size);
	}
	free(input);
}

static bool try_capture(const uint8_t *bytes, size_t size)
{
	return try_report(bytes, size, CAPTURE_REPORTS, "input");
}

static void sow_captures(void)
{
	static const char ports[] = "SW 1 1 0x10 4x HDR - CA 2 1 0x21 ( 'leaf0' - 'host0' )\n"
				    "CA 2 1 0x21 4x HDR - SW 1 1 0x10 ( 'host0' - 'leaf0' )\n";
	static const char by_hand[] = "Switch 4 \"leaf0\"\n[1] \"host0\"[1]\n[2] \"host3\"[1]\n\n"
				      "Hca 2 \"host0\"\n[1] \"leaf0\"[1]\n\n"
				      "Hca 1 \"host3\"\n[1] \"leaf0\"[2]\n";

	make_sound_files();
	sow_for_reports(capture.bytes, capture.size, CAPTURE_REPORTS);
	sow_for_reports(ports, strlen(ports), 3);
	sow_for_reports(by_hand, strlen(by_hand), 3);
}

const struct target capture_target = { "capture", try_capture, sow_captures, 1000 };

static bool try_tables(const uint8_t *bytes, size_t size)
{
	return try_report(bytes, size, CAPTURE_REPORTS, "sound --tables input");
}

static void sow_tables(void)
{
	make_sound_files();
	sow_for_reports(tables.bytes, tables.size, CAPTURE_REPORTS);
}

const struct target tables_target = { "tables", try_tables, sow_tables, 600 };

static const char *const sheet_reports[] = { "diff input", "report input",
					     "report input --ticket" };

static bool try_sheet(const uint8_t *bytes, size_t size)
{
	return try_one_of(sheet_reports, COUNT(sheet_reports), bytes, size, "sound");
}

static void sow_sheets(void)
{
	static const char by_hand[] =
		"sep=;\r\nHall 2\r\nRack;from;From_Port;To;Port\r\n"
		"\"A\n1\";leaf0;P1;host1;1.0\r\n\xe9;leaf0;2;host0;\r\n"
		";leaf1;1;n9;mlx5_0\r\n;leaf1;2;spare;\r\n;0x99;3;leaf0;3\r\n";

	make_sound_files();
	struct seed sheet = output_of("topology --csv");

	sow_for_reports(sheet.bytes, sheet.size, COUNT(sheet_reports));
	sow_for_reports(by_hand, strlen(by_hand), COUNT(sheet_reports));
	free(sheet.bytes);
}

const struct target sheet_target = { "sheet", try_sheet, sow_sheets, 1000 };

static bool try_snapshot(const uint8_t *bytes, size_t size)
{
	return try_report(bytes, size, COUNT(reports), "input");
}

static void sow_snapshots(void)
{
	make_sound_files();
	sow_for_reports(snapshot.bytes, snapshot.size, COUNT(reports));
}

const struct target snapshot_target = { "snapshot", try_snapshot, sow_snapshots, 600 };
