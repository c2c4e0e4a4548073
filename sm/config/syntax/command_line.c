/* Reads a command line by a table of settings. */
#include "sm/config/syntax/command_line.h"

#include <string.h>

enum { HELP_COLUMN = 28, LONGEST_FLAG = 64 };

/* NULL after a complaint, which leaves out what follows a '=', since that could be a secret. */
static const struct setting *find_flag(struct reader *reader, const struct setting *table,
				       const char *word)
{
	char flag[LONGEST_FLAG + 1];

	snprintf(flag, sizeof(flag), "%.*s", (int)strcspn(word, "="), word);
	const char *name = strcmp(flag, "-h") != 0 ? flag + strspn(flag, "-") : "help";
	const struct setting *setting = setting_find(table, name);
	const char *nearest = setting_nearest(table, name).best;

	if (*flag != '-')
		complain(reader, "unexpected argument '%s'; see --help", flag);
	else if (!setting && nearest)
		complain(reader, "unknown option %s; did you mean --%s?", flag, nearest);
	else if (!setting)
		complain(reader, "unknown option %s; see --help", flag);
	else if (setting->place == KEY_ONLY)
		complain(reader, "set %s in the configuration file: every user can see flags",
			 setting->name);
	else
		return setting;
	return NULL;
}

bool flags_read(struct reader *reader, const struct setting *table, void *owner, int argc,
		char **argv, char **operand)
{
	unsigned int errors = reader->errors;

	reader->file = NULL;
	for (int at = 1; at < argc && reader->errors == errors; at++) {
		if (operand && !*operand && argv[at][0] != '-') {
			*operand = argv[at];
			continue;
		}
		const struct setting *setting = find_flag(reader, table, argv[at]);
		const char *equals = strchr(argv[at], '=');
		bool value_follows = at + 1 < argc && strncmp(argv[at + 1], "--", 2) != 0;

		if (!setting)
			break;
		if (equals)
			setting_apply(reader, setting, owner, equals + 1);
		else if (setting->argument)
			setting_apply(reader, setting, owner, value_follows ? argv[++at] : "");
		else
			setting_apply(reader, setting, owner, "yes");
	}
	return reader->errors == errors;
}

void flags_print(FILE *out, const struct setting *table)
{
	for (const struct setting *setting = table; setting->name; setting++) {
		if (setting->place == KEY_ONLY)
			continue;
		int width = fprintf(out, "  --%s %s", setting->name,
				    setting->argument ? setting->argument : "");
		fprintf(out, "%*s  %s\n", HELP_COLUMN - width, "", setting->help);
	}
}
