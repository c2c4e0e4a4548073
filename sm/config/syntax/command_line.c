/* Reads the command line of any of our programs by a table of settings. */
#include "sm/config/syntax/command_line.h"

#include <string.h>
#include <sys/param.h>

enum { HELP_COLUMN = 32, LONGEST_FLAG = 64 };

/* The only flag that begins so, or NULL. */
static const struct setting *find_abbreviated(const struct setting *flags, const char *start)
{
	const struct setting *found = NULL;

	for (const struct setting *flag = flags; flag->name; flag++) {
		if (flag->spelt_out || strncmp(flag->name, start, strlen(start)) != 0)
			continue;
		if (found)
			return NULL;
		found = flag;
	}
	return found;
}

/* NULL after a complaint, which leaves out what follows a '=', since that could be a secret. */
static const struct setting *find_flag(struct reader *reader, const struct command_line *syntax,
				       const char *word)
{
	const struct setting *table = syntax->flags;
	char flag[LONGEST_FLAG + 1];

	snprintf(flag, sizeof(flag), "%.*s", (int)strcspn(word, "="), word);
	const char *name = strcmp(flag, "-h") != 0 ? flag + strspn(flag, "-") : "help";
	const struct setting *setting = setting_find(table, name);
	/* One letter is near to every short name, and means none of them. */
	const char *nearest = strlen(name) > 1 ? setting_nearest(table, name).best : NULL;

	if (!setting && syntax->like_getopt && flag[1] == '-')
		setting = find_abbreviated(table, name);
	if (!setting && syntax->explain_foreign && syntax->explain_foreign(reader, flag))
		return NULL;
	if (!setting && nearest)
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

/* `next` is the word after the flag, or NULL. Returns whether that was the flag's value. */
static bool read_flag(struct reader *reader, const struct command_line *syntax, const char *word,
		      const char *next)
{
	const struct setting *flag = find_flag(reader, syntax, word);
	const char *equals = strchr(word, '=');

	if (!flag)
		return false;
	if (syntax->note_flag)
		syntax->note_flag(syntax->owner, flag);
	if (equals || !flag->argument) {
		setting_apply(reader, flag, syntax->owner, equals ? equals + 1 : "yes");
		return false;
	}
	if (!next || (!syntax->like_getopt && !strncmp(next, "--", 2)))
		return complain(reader, "--%s needs a value", flag->name);
	setting_apply(reader, flag, syntax->owner, next);
	return true;
}

bool flags_read(struct reader *reader, const struct command_line *syntax, int argc, char **argv)
{
	unsigned int errors = reader->errors;
	bool flags_ended = false;

	reader->file = NULL;
	for (int at = 1; at < argc && reader->errors == errors; at++) {
		char *word = argv[at];

		if (!flags_ended && !strcmp(word, "--"))
			flags_ended = true;
		else if (!flags_ended && word[0] == '-' && word[1])
			at += read_flag(reader, syntax, word, at + 1 < argc ? argv[at + 1] : NULL);
		else if (!syntax->take_word || !syntax->take_word(reader, syntax->owner, word))
			complain(reader, "unexpected argument '%.*s'; see --help",
				 (int)MIN(strcspn(word, "="), LONGEST_FLAG), word);
	}
	return reader->errors == errors;
}

void help_line(FILE *out, const char *prefix, const char *name, const char *usage,
	       const char *purpose)
{
	int width = fprintf(out, "  %s%s %s", prefix, name, usage);

	if (width >= HELP_COLUMN) {
		fputc('\n', out);
		width = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", purpose);
}

void flags_print(FILE *out, const struct setting *flags)
{
	for (const struct setting *flag = flags; flag->name; flag++)
		if (flag->place != KEY_ONLY && flag->help)
			help_line(out, "--", flag->name, flag->argument ? flag->argument : "",
				  flag->help);
}
