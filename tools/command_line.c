/* Reads ibsmquery's command line, and explains it. Options may come before or after the command. */
#include "tools/command_line.h"

#include <assert.h>

#include "sm/base/memory.h"
#include "sm/config/syntax/command_line.h"
#include "sm/fabric/lids.h"
#include "tools/commands/commands.h"

#define IMPORT "import-opensm"
#define SCOPE "[--hosts HOSTLIST [--pattern ring] | --job NAME]"

/*
 * Name, usage, purpose, function, least and most arguments, the keys that only JSON shows, and
 * which managers can answer. The usage also says which of the options without a help text, below,
 * the command takes.
 */
static const struct command commands[] = {
	{ "status", "", "the manager's role and condition", run_status, 0, 0,
	  " time uptime_s version totals counter_interval_s reroute_would_help route_loss faults guid port label ",
	  ANY_MANAGER },
	{ "health", "[--all] [--ignore KINDS] " SCOPE, "what is wrong, and what to do", run_health,
	  0, 0, " faults warnings port ", ANY_MANAGER },
	{ "events", "[NODE] [--follow] [--since TIME] " SCOPE, "what has happened", run_events, 0,
	  1, " serial kind manager guid port far_guid far_port ", ANY_MANAGER },
	{ "nodes", "[NODE]", "switches, adapters and routers", run_nodes, 0, 1, " description ",
	  BETTER_ON_MASTER },
	{ "links", "[NODE]", "cables, with their rates", run_links, 0, 1, " gbps ",
	  BETTER_ON_MASTER },
	{ "lids", "", "who has which LID", run_lids, 0, 0, NULL, BETTER_ON_MASTER },
	{ "routes", "SWITCH | --dump [SWITCH]", "forwarding tables", run_routes, 0, 1, NULL,
	  ONLY_ON_MASTER },
	{ "groups", "[MGID|MLID]", "multicast groups, or the members of one", run_groups, 0, 1,
	  " members ", ONLY_ON_MASTER },
	{ "partitions", "[NAME|PKEY]", "who is in which partition", run_partitions, 0, 1,
	  " members ", ONLY_ON_MASTER },
	{ "isolation", "[NAME...] [--all]", "read the P_Keys back: who can reach whom",
	  run_isolation, 0, ANY_NUMBER, " isolated leaks read_back port ", ONLY_ON_MASTER },
	{ "jobs", "", "the declared jobs, and their bandwidth", run_jobs, 0, 0, NULL, ANY_MANAGER },
	{ "counters", "[NODE] [--all] " SCOPE, "errors and congestion, as rates", run_counters, 0,
	  1, NULL, ONLY_ON_MASTER },
	{ "trace", "A B", "each hop between two nodes, both ways", run_trace, 2, 2,
	  " reachable gbps share_partition ", ONLY_ON_MASTER },
	{ "path", "A B", "the rate, MTU and partitions of a pair", run_path, 2, 2, " reachable ",
	  ONLY_ON_MASTER },
	{ "check", "", "prove the routes, and rate their bandwidth", run_check, 0, 0, " sound ",
	  ONLY_ON_MASTER },
	{ "whatif", "--without LINK|SWITCH ...", "what pulling it would cost", run_whatif, 0, 0,
	  " cut_off_nodes ", ONLY_ON_MASTER },
	{ "load", "[--pattern ring|all-to-all|shift] [--hosts HOSTLIST]",
	  "how a collective would run", run_load, 0, 0, " port ", ONLY_ON_MASTER },
	{ "diff", "OLD [NEW]", "changes between snapshots or captures", run_diff, 1, 2, " guid ",
	  BETTER_ON_MASTER },
	{ "report", "[PLAN] [--ticket]", "an acceptance report, or a technician's ticket",
	  run_report, 0, 1, NULL, BETTER_ON_MASTER },
	{ "map", SCOPE, "a picture, as SVG", run_map, 0, 0, NULL, ONLY_ON_MASTER },
	{ "metrics", "", "Prometheus text", run_metrics, 0, 0, NULL, ANY_MANAGER },
	{ "slurm", "[--hosts HOSTLIST] [--adapters NAMES] [--form tree|block|yaml]",
	  "Slurm's topology", run_slurm, 0, 0, NULL, BETTER_ON_MASTER },
	{ "topology", "[--csv]", "the cabling, in ibnetdiscover's form or as a sheet", run_topology,
	  0, 0, NULL, BETTER_ON_MASTER },
	{ "snapshot", "[FILE]", "save everything, for --file", run_snapshot, 0, 1, NULL,
	  ANY_MANAGER },
	{ "drain", "LINK|SWITCH... [--reason TEXT]", "move the routes off it, and expect no alert",
	  run_drain, 1, ANY_NUMBER, " done ", ANY_MANAGER },
	{ "undrain", "LINK|SWITCH...", "let them return", run_undrain, 1, ANY_NUMBER, " done ",
	  ANY_MANAGER },
	{ "disable", "LINK|HOST... [--reason TEXT]", "drain a port, and switch it off", run_disable,
	  1, ANY_NUMBER, " done ", ANY_MANAGER },
	{ "enable", "LINK|HOST...", "switch it on again", run_enable, 1, ANY_NUMBER, " done ",
	  ANY_MANAGER },
	{ "reset", "LINK|HOST...", "make a link train again", run_reset, 1, ANY_NUMBER, " done ",
	  ANY_MANAGER },
	{ "acknowledge", "LINK|NODE... | --all", "forget the errors of what has been repaired",
	  run_acknowledge, 0, ANY_NUMBER, " done ", ANY_MANAGER },
	{ "users", "LINK|HOST [--all]", "the hosts and jobs whose routes cross it", run_users, 1, 1,
	  NULL, ONLY_ON_MASTER },
	{ "forget", "NODE | --all", "accept that it, or its cable, is gone", run_forget, 0, 1,
	  " done ", ANY_MANAGER },
	{ "partition",
	  "add NAME [--pkey N] [--limited] [--index0] [--mtu N] [--rate N] [--sl N] MEMBER... | remove NAME [MEMBER...] | export",
	  "change a tenant, or write OpenSM's file", run_partition, 1, ANY_NUMBER,
	  " done name pkey existed ports changed absent ", ANY_MANAGER },
	{ "job",
	  "add NAME (--hosts HOSTLIST [--pattern ring|all-to-all] | --pairs FILE) [--expires AGE] | remove NAME",
	  "give a job's flows links of their own", run_job, 2, 2, " done name flows existed ",
	  ANY_MANAGER },
	{ "reroute", "[--dry-run]", "plan the routes afresh", run_reroute, 0, 0, " dry_run done ",
	  ONLY_ON_MASTER },
	{ "resweep", "", "read the whole fabric back, and mend it", run_resweep, 0, 0, " done ",
	  ANY_MANAGER },
	{ "reload", "[--dry-run]", "read the configuration again", run_reload, 0, 0, " done ",
	  ANY_MANAGER },
	{ "handover", "[--undo]", "step down in favour of a standby", run_handover, 0, 0, " done ",
	  ANY_MANAGER },
	{ IMPORT, "DIR ...", "turn OpenSM's files into an ibsmd.conf", NULL, 0, 0, NULL,
	  ANY_MANAGER },
};

static void add_word(struct words *words, const char *word)
{
	*APPEND(words->items, words->count) = or_die(strdup(word));
}

static void read_word(struct reader *reader, const struct setting *flag, void *words, char *text)
{
	(void)reader, (void)flag;
	add_word(words, text);
}

#define AT(member) FIELD(struct query, member)
#define TEXT(member, what) read_text, AT(member), .argument = (what), .may_be_empty = true

/* Every command takes the options that have a help text. */
static const struct setting flags[] = {
	{ "socket", TEXT(socket, "PATH"), .help = "the manager to ask, if there are several" },
	{ "file", TEXT(file, "FILE"),
	  .help = "a snapshot or ibnetdiscover's output, with no manager" },
	{ "tables", read_word, AT(tables), .argument = "FILE...",
	  .help = "use the routes of dump_fts, ibroute or OpenSM" },
	{ "routing", TEXT(routing, "updn|minhop"), .help = "how to plan a file" },
	{ "lmc", read_number, AT(lmc), .most = MAX_LMC, .argument = "N",
	  .help = "plan a capture with 2^N LIDs for each port" },
	{ "names", TEXT(names_file, "FILE"), .help = "a node-name-map" },
	{ "json", read_yes_no, AT(json), .help = "print JSON" },
	{ "output", TEXT(output, "FILE"),
	  .help = "replace this file in one step, instead of printing" },
	{ "help", read_yes_no, AT(help), .help = "show this" },
	{ "version", read_yes_no, AT(version), .help = "show the version" },
	{ "all", read_yes_no, AT(all) },
	{ "ignore", TEXT(ignore, "KINDS") },
	{ "follow", read_yes_no, AT(follow) },
	{ "since", TEXT(since, "TIME") },
	{ "dump", read_yes_no, AT(dump) },
	{ "without", read_word, AT(without), .argument = "LINK|SWITCH" },
	{ "pattern", TEXT(pattern, "PATTERN") },
	{ "hosts", TEXT(hosts, "HOSTLIST") },
	{ "adapters", TEXT(adapters, "NAMES") },
	{ "form", TEXT(form, "FORM"), .spelt_out = true },
	{ "dry-run", read_yes_no, AT(dry_run) },
	{ "undo", read_yes_no, AT(undo) },
	{ "csv", read_yes_no, AT(csv), .spelt_out = true },
	{ "ticket", read_yes_no, AT(ticket), .spelt_out = true },
	{ "pairs", TEXT(pairs, "FILE"), .spelt_out = true },
	{ "job", TEXT(job, "NAME"), .spelt_out = true },
	{ "reason", TEXT(reason, "TEXT"), .spelt_out = true },
	{ "expires", TEXT(expires, "AGE"), .spelt_out = true },
	{ "pkey", read_number, AT(partition.pkey), .least = 1, .most = UINT16_MAX, .argument = "N",
	  .spelt_out = true },
	{ "limited", read_yes_no, AT(partition.limited), .spelt_out = true },
	{ "index0", read_yes_no, AT(partition.index0), .spelt_out = true },
	{ "mtu", read_choice, AT(partition.mtu), .least = 1, .argument = MTU_CHOICES,
	  .spelt_out = true },
	{ "rate", read_rate, AT(partition.rate), .argument = "N", .spelt_out = true },
	{ "sl", read_number, AT(partition.sl), .most = SL_COUNT - 1, .argument = "N",
	  .spelt_out = true },
	{ 0 },
};

static_assert(COUNT(flags) <= 64, "each flag has a bit in flags_given");

const struct command *command_named(const char *name)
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

/* After an option such as --tables, its list takes the words up to the next option or the command.
 */
static void note_flag(void *owner, const struct setting *flag)
{
	struct query *query = owner;

	query->flags_given |= UINT64_C(1) << (flag - flags);
	query->open_list = flag->read == read_word ? (void *)((char *)query + flag->offset) : NULL;
}

static bool take_word(struct reader *reader, void *owner, char *word)
{
	struct query *query = owner;
	struct suggestion near = { .typed = word };

	if (!query->command && command_named(word)) {
		query->command = command_named(word);
		query->open_list = NULL;
	} else if (query->open_list || query->command) {
		add_word(query->open_list ? query->open_list : &query->arguments, word);
	} else if (!strcmp(word, "help")) {
		query->help = true;
	} else {
		for (size_t i = 0; i < COUNT(commands); i++)
			suggestion_offer(&near, commands[i].name);
		complain(reader, "there is no command %s%s", word,
			 near.best ? did_you_mean(&near).text : "; --help lists them");
	}
	return true;
}

static bool read_words(struct query *query, int argc, char **argv)
{
	const struct command_line syntax = { .flags = flags,
					     .owner = query,
					     .take_word = take_word,
					     .note_flag = note_flag,
					     .like_getopt = true };
	char *complaint = NULL;
	size_t size;
	struct reader reader = { .messages = or_die(open_memstream(&complaint, &size)) };

	bool understood = flags_read(&reader, &syntax, argc, argv);

	fclose(reader.messages);
	if (!understood)
		WRONG_CALL(query, "%.*s", (int)strcspn(complaint, "\n"), complaint);
	free(complaint);
	return understood;
}

static bool check_values(struct query *query)
{
	if (query->socket && query->file)
		return WRONG_CALL(query, "give --socket or --file, not both");
	if (query->routing && strcmp(query->routing, "updn") != 0 &&
	    strcmp(query->routing, "minhop") != 0)
		return WRONG_CALL(query, "--routing is updn or minhop, not %s", query->routing);
	if (query->command->run == run_snapshot && query_argument(query)) {
		if (query->output)
			return WRONG_CALL(query, "give FILE or --output, not both");
		query->output = or_die(strdup(query_argument(query)));
	}
	return true;
}

bool command_line_read(struct query *query, int argc, char **argv)
{
	if (!read_words(query, argc, argv))
		return false;
	if (query->help || query->version)
		return true;
	const struct command *command = query->command;
	if (!command || !command->run)
		return WRONG_CALL(query,
				  "give a command, such as status or health; --help lists them");
	for (size_t i = 0; flags[i].name; i++) {
		char spelt[16];

		snprintf(spelt, sizeof(spelt), "--%s", flags[i].name);
		if ((query->flags_given >> i & 1) && !flags[i].help &&
		    !strstr(command->usage, spelt))
			return WRONG_CALL(query, "%s does not take %s", command->name, spelt);
	}
	if (query->arguments.count < command->least_arguments ||
	    (query->arguments.count > command->most_arguments &&
	     command->most_arguments != ANY_NUMBER))
		return WRONG_CALL(query, "usage: ibsmquery %s %s", command->name, command->usage);
	return check_values(query);
}

static void list_commands(FILE *out)
{
	static const char *const tasks[][2] = {
		{ "See how things stand", "status health events nodes links lids map" },
		{ "Find out why a job is slow", "load counters trace path users jobs job" },
		{ "Take something out, and bring it back",
		  "whatif drain undrain disable enable reset acknowledge forget" },
		{ "Check the cabling", "diff report topology" },
		{ "Keep tenants apart", "partition partitions isolation groups" },
		{ "Look after the routes and the managers",
		  "check routes reroute resweep reload handover" },
		{ "Work with other programs", "metrics slurm snapshot " IMPORT },
	};

	for (size_t i = 0; i < COUNT(tasks); i++) {
		char *names = or_die(strdup(tasks[i][1]));

		fprintf(out, "%s%s:\n", i ? "\n" : "", tasks[i][0]);
		for (char *rest = names; rest;) {
			const struct command *command = command_named(strsep(&rest, " "));

			help_line(out, "", command->name, command->usage, command->purpose);
		}
		free(names);
	}
}

void command_line_help(const struct query *query, FILE *out)
{
	fputs("Usage: ibsmquery [OPTION...] COMMAND [ARGUMENT...]\n"
	      "Answers questions about an InfiniBand fabric, live or from a file.\n\n",
	      out);
	if (query->command)
		help_line(out, "", query->command->name, query->command->usage,
			  query->command->purpose);
	else
		list_commands(out);
	fputs("\nOptions:\n", out);
	flags_print(out, flags);
	fputs("\nName a node by its description, LID or GUID, and a link as NODE[PORT] or NODE:PORT.\n"
	      "Exit status: 0 fine, 1 a fault or failure, 2 a wrong call. See ibsmquery(8).\n",
	      out);
}
