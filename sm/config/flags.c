/* Reads a command line by a table of settings. */
#include <string.h>

#include "sm/config/settings.h"

enum { HELP_COLUMN = 28 };

/* `following` is the next argument, if any. Returns how many arguments the flag took up. */
static int flag_read(struct reader *reader, const struct setting *table, void *owner, char *flag,
		     char *following)
{
	char *name = flag + strspn(flag, "-"), *value = strchr(name, '=');
	char yes[] = "yes", nothing[] = "";

	if (value)
		*value++ = '\0';
	struct suggestion near = { .typed = strcmp(flag, "-h") != 0 ? name : "help" };
	const struct setting *option = setting_find(table, &near);

	if (name == flag)
		complain(reader, "unexpected argument '%.64s'; see --help", flag);
	else if (!option && near.best)
		complain(reader, "unknown option %.64s; did you mean --%s?", flag, near.best);
	else if (!option)
		complain(reader, "unknown option %.64s; see --help", flag);
	else if (option->place == FILE_ONLY)
		complain(reader, "set %s in the configuration file: every user can see flags",
			 option->name);
	else if (value || !option->argument)
		setting_apply(reader, option, owner, value ? value : yes);
	else
		setting_apply(reader, option, owner,
			      following && strncmp(following, "--", 2) != 0 ? following : nothing);
	return option && option->argument && !value ? 2 : 1;
}

bool flags_read(struct reader *reader, const struct setting *table, void *owner, int argc,
		char **argv, char **operand)
{
	unsigned int errors = reader->errors;

	reader->file = NULL;
	for (int at = 1; at < argc && reader->errors == errors;) {
		if (operand && !*operand && argv[at][0] != '-') {
			*operand = argv[at++];
			continue;
		}
		/* Reading cuts the text up, and a reload needs it again. */
		char *flag = or_die(strdup(argv[at]));
		char *following = at + 1 < argc ? or_die(strdup(argv[at + 1])) : NULL;

		at += flag_read(reader, table, owner, flag, following);
		free(flag);
		free(following);
	}
	return reader->errors == errors;
}

void flags_print(FILE *out, const struct setting *table)
{
	for (const struct setting *option = table; option->name; option++) {
		if (option->place == FILE_ONLY)
			continue;
		int width = fprintf(out, "  --%s %s", option->name,
				    option->argument ? option->argument : "");
		fprintf(out, "%*s  %s\n", HELP_COLUMN - width, "", option->help);
	}
}
