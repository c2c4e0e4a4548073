/* Reads ibsmquery's command line, and explains it. Options may come before or after the command. */
#include "tools/command_line.h"

#include <getopt.h>

#include "sm/base/memory.h"
#include "sm/fabric/lids.h"
#include "tools/commands/commands.h"

#define IMPORT "import-opensm"

/*
 * Name, usage, purpose, function, least and most arguments, and the keys that only JSON shows.
 * The usage also says which of the options without a purpose, below, the command takes.
 */
static const struct command commands[] = {
	{ "status", "", "the manager's role and condition", run_status, 0, 0,
	  " time uptime_s version totals counter_interval_s reroute_would_help faults guid port " },
	{ "health", "[--all] [--ignore KINDS]", "what is wrong, and what to do", run_health, 0, 0,
	  " faults warnings port " },
	{ "events", "[--follow] [--since TIME]", "what has happened", run_events, 0, 0,
	  " serial kind " },
	{ "nodes", "[NODE]", "switches, adapters and routers", run_nodes, 0, 1, " description " },
	{ "links", "[NODE]", "cables, with their rates", run_links, 0, 1, " gbps " },
	{ "lids", "", "who has which LID", run_lids, 0, 0, NULL },
	{ "routes", "SWITCH | --dump [SWITCH]", "forwarding tables", run_routes, 0, 1, NULL },
	{ "groups", "[MGID|MLID]", "multicast groups, or the members of one", run_groups, 0, 1,
	  " members " },
	{ "partitions", "[NAME|PKEY]", "who is in which partition", run_partitions, 0, 1,
	  " members " },
	{ "counters", "[NODE] [--all]", "errors and congestion, as rates", run_counters, 0, 1,
	  NULL },
	{ "trace", "A B", "each hop between two nodes, both ways", run_trace, 2, 2,
	  " reachable gbps " },
	{ "path", "A B", "the rate, MTU and partitions of a pair", run_path, 2, 2, " reachable " },
	{ "check", "", "prove the routes, and rate their bandwidth", run_check, 0, 0, " sound " },
	{ "whatif", "--without LINK|SWITCH ...", "what pulling it would cost", run_whatif, 0, 0,
	  " cut_off_nodes " },
	{ "load", "[--pattern ring|all-to-all|shift] [--hosts HOSTLIST]",
	  "how a collective would run", run_load, 0, 0, NULL },
	{ "diff", "OLD [NEW]", "changes between snapshots or captures", run_diff, 1, 2, " guid " },
	{ "map", "", "a picture, as SVG", run_map, 0, 0, NULL },
	{ "metrics", "", "Prometheus text", run_metrics, 0, 0, NULL },
	{ "slurm", "[--hosts HOSTLIST] [--adapters NAMES]", "Slurm's topology.conf", run_slurm, 0,
	  0, NULL },
	{ "topology", "", "the cabling, in ibnetdiscover's form", run_topology, 0, 0, NULL },
	{ "snapshot", "[FILE]", "save everything, for --file", run_snapshot, 0, 1, NULL },
	{ "drain", "LINK|SWITCH", "move the routes off it", run_drain, 1, 1, NULL },
	{ "undrain", "LINK|SWITCH", "let them return", run_undrain, 1, 1, NULL },
	{ "forget", "NODE | --all", "accept that it, or its cable, is gone", run_forget, 0, 1,
	  NULL },
	{ "reroute", "[--dry-run]", "plan the routes afresh", run_reroute, 0, 0, " dry_run " },
	{ "reload", "", "read the configuration again", run_reload, 0, 0, NULL },
	{ "handover", "", "step down in favour of a standby", run_handover, 0, 0, NULL },
	{ IMPORT, "DIR ...", "turn OpenSM's files into an ibsmd.conf", NULL, 0, 0, NULL },
};

#define AT(member) offsetof(struct query, member)

static const struct flag {
	const char *name;
	enum { SWITCH, TEXT, LIST } kind;
	size_t offset;
	const char *value, *purpose; /* of the options that every command takes */
} flags[] = {
	{ "socket", TEXT, AT(socket), "PATH", "the manager to ask, if there are several" },
	{ "file", TEXT, AT(file), "FILE", "a snapshot or ibnetdiscover's output, with no manager" },
	{ "tables", LIST, AT(tables), "FILE...", "use the routes of dump_fts, ibroute or OpenSM" },
	{ "routing", TEXT, AT(routing), "updn|minhop", "how to plan a file" },
	{ "lmc", TEXT, AT(lmc_text), "N", "plan a capture with 2^N LIDs for each port" },
	{ "names", TEXT, AT(names_file), "FILE", "a node-name-map" },
	{ "json", SWITCH, AT(json), "", "print JSON" },
	{ "output", TEXT, AT(output), "FILE",
	  "replace this file in one step, instead of printing" },
	{ "help", SWITCH, AT(help), "", "show this" },
	{ "version", SWITCH, AT(version), "", "show the version" },
	{ "all", SWITCH, AT(all), NULL, NULL },
	{ "ignore", TEXT, AT(ignore), NULL, NULL },
	{ "follow", SWITCH, AT(follow), NULL, NULL },
	{ "since", TEXT, AT(since), NULL, NULL },
	{ "dump", SWITCH, AT(dump), NULL, NULL },
	{ "without", LIST, AT(without), NULL, NULL },
	{ "pattern", TEXT, AT(pattern), NULL, NULL },
	{ "hosts", TEXT, AT(hosts), NULL, NULL },
	{ "adapters", TEXT, AT(adapters), NULL, NULL },
	{ "dry-run", SWITCH, AT(dry_run), NULL, NULL },
};

enum { ARGUMENT = 1, FIRST_FLAG = 256, HELP_COLUMN = 32 };

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < COUNT(commands); i++)
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	return NULL;
}

int command_line_import_at(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (command_named(argv[i]))
			return strcmp(argv[i], IMPORT) != 0 ? 0 : i;
	return 0;
}

static bool refuse(struct query *query, const char *what, const char *typed,
		   const struct suggestion *near, const char *prefix)
{
	if (near->best)
		return WRONG_CALL(query, "there is no %s %s; did you mean %s%s?", what, typed,
				  prefix, near->best);
	return WRONG_CALL(query, "there is no %s %s; --help lists them", what, typed);
}

/* After an option such as --tables, `list` takes the words up to the next option or the command. */
static bool take_word(struct query *query, struct words **list, const char *word)
{
	struct suggestion near = { .typed = word };

	if (!query->command && command_named(word)) {
		query->command = command_named(word);
		*list = NULL;
	} else if (*list || query->command) {
		struct words *words = *list ? *list : &query->arguments;

		*APPEND(words->items, words->count) = word;
	} else if (!strcmp(word, "help")) {
		query->help = true;
	} else {
		for (size_t i = 0; i < COUNT(commands); i++)
			suggestion_offer(&near, commands[i].name);
		return refuse(query, "command", word, &near, "");
	}
	return true;
}

/* Returns the flag's list, if it has one. */
static struct words *take_flag(struct query *query, const struct flag *flag)
{
	void *member = (char *)query + flag->offset;
	struct words *list = member;

	if (flag->kind == SWITCH)
		*(bool *)member = true;
	else if (flag->kind == TEXT)
		*(const char **)member = optarg;
	else
		*APPEND(list->items, list->count) = optarg;
	return flag->kind == LIST ? list : NULL;
}

static bool refuse_flag(struct query *query, int code, const char *typed)
{
	struct suggestion near = { .typed = typed + strspn(typed, "-") };
	const char letter[] = { '-', (char)optopt, '\0' };

	if (optopt >= FIRST_FLAG)
		return WRONG_CALL(query, "--%s %s value", flags[optopt - FIRST_FLAG].name,
				  code == ':' ? "needs a" : "takes no");
	for (size_t i = 0; !optopt && i < COUNT(flags); i++)
		suggestion_offer(&near, flags[i].name);
	return refuse(query, "option", optopt ? letter : typed, &near, "--");
}

/* `given` gets a bit for each flag. */
static bool read_words(struct query *query, int argc, char **argv, unsigned int *given)
{
	struct option options[COUNT(flags) + 1] = { 0 };
	struct words *list = NULL;

	for (size_t i = 0; i < COUNT(flags); i++)
		options[i] = (struct option){ flags[i].name, flags[i].kind != SWITCH, NULL,
					      FIRST_FLAG + (int)i };
	for (int code; (code = getopt_long(argc, argv, "-:h", options, NULL)) != -1;) {
		if (code >= FIRST_FLAG) {
			list = take_flag(query, &flags[code - FIRST_FLAG]);
			*given |= 1U << (code - FIRST_FLAG);
		} else if (code == 'h') {
			query->help = true;
		} else if (code != ARGUMENT) {
			return refuse_flag(query, code, argv[optind - 1]);
		} else if (!take_word(query, &list, optarg)) {
			return false;
		}
	}
	for (list = NULL; optind < argc; optind++)
		if (!take_word(query, &list, argv[optind]))
			return false;
	return true;
}

static bool check_values(struct query *query)
{
	uint64_t lmc = LMC_UNSET;

	if (query->socket && query->file)
		return WRONG_CALL(query, "give --socket or --file, not both");
	if (query->routing && strcmp(query->routing, "updn") != 0 &&
	    strcmp(query->routing, "minhop") != 0)
		return WRONG_CALL(query, "--routing is updn or minhop, not %s", query->routing);
	if (query->lmc_text && (!text_number(query->lmc_text, &lmc) || lmc > MAX_LMC))
		return WRONG_CALL(query, "--lmc is from 0 to %d, not %s", MAX_LMC, query->lmc_text);
	query->lmc = lmc;
	if (query->command->run == run_snapshot && query_argument(query)) {
		if (query->output)
			return WRONG_CALL(query, "give FILE or --output, not both");
		query->output = query_argument(query);
	}
	return true;
}

bool command_line_read(struct query *query, int argc, char **argv)
{
	unsigned int given = 0;

	if (!read_words(query, argc, argv, &given))
		return false;
	if (query->help || query->version)
		return true;
	const struct command *command = query->command;
	if (!command || !command->run)
		return WRONG_CALL(query,
				  "give a command, such as status or health; --help lists them");
	for (size_t i = 0; i < COUNT(flags); i++) {
		char spelt[16];

		snprintf(spelt, sizeof(spelt), "--%s", flags[i].name);
		if ((given >> i & 1) && !flags[i].purpose && !strstr(command->usage, spelt))
			return WRONG_CALL(query, "%s does not take %s", command->name, spelt);
	}
	if (query->arguments.count < command->least_arguments ||
	    query->arguments.count > command->most_arguments)
		return WRONG_CALL(query, "usage: ibsmquery %s %s", command->name, command->usage);
	return check_values(query);
}

static void help_line(FILE *out, const char *prefix, const char *name, const char *usage,
		      const char *purpose)
{
	int width = fprintf(out, "  %s%s %s", prefix, name, usage);

	if (width >= HELP_COLUMN) {
		fputc('\n', out);
		width = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", purpose);
}

void command_line_help(const struct query *query, FILE *out)
{
	fputs("Usage: ibsmquery [OPTION...] COMMAND [ARGUMENT...]\n"
	      "Answers questions about an InfiniBand fabric, live or from a file.\n\n",
	      out);
	for (const struct command *each = commands; each < commands + COUNT(commands); each++)
		if (!query->command || query->command == each)
			help_line(out, "", each->name, each->usage, each->purpose);
	fputs("\nOptions:\n", out);
	for (size_t i = 0; i < COUNT(flags); i++)
		if (flags[i].purpose)
			help_line(out, "--", flags[i].name, flags[i].value, flags[i].purpose);
	fputs("\nName a node by its description, LID or GUID, and a link as NODE[PORT] or NODE:PORT.\n"
	      "Exit status: 0 fine, 1 a fault or failure, 2 a wrong call. See ibsmquery(8).\n",
	      out);
}
