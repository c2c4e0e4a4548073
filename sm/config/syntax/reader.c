/* Keeps the place in a file or command line that is being read, and reports mistakes there. */
#include "sm/config/syntax/reader.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "sm/base/memory.h"

static void say(const struct reader *reader, const char *label, const char *format, va_list values)
{
	struct problem cause, line;

	vsnprintf(cause.text, sizeof(cause.text), format, values);
	/* By way of `fail`, which makes the text that is quoted from a file harmless. */
	if (!reader->file)
		fail(&line, "%s%s", label, cause.text);
	else if (!reader->line)
		fail(&line, "%s: %s%s", reader->file, label, cause.text);
	else
		fail(&line, "%s:%u: %s%s", reader->file, reader->line, label, cause.text);
	fprintf(reader->messages, "%s\n", line.text);
}

bool complain(struct reader *reader, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	if (reader->errors < MAX_MESSAGES)
		say(reader, "", format, values);
	else if (reader->errors == MAX_MESSAGES)
		fprintf(reader->messages, "more than %d errors; the rest are not shown\n",
			MAX_MESSAGES);
	va_end(values);
	reader->errors++;
	return false;
}

void remark(struct reader *reader, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	if (reader->notes++ < MAX_MESSAGES)
		say(reader, "note: ", format, values);
	va_end(values);
}

bool reader_open(struct reader *reader, struct lines *lines, const char *path)
{
	struct problem problem;

	reader->file = NULL;
	reader->line = 0;
	if (!lines_open(lines, path, CONFIG_SIZE_LIMIT, &problem))
		return complain(reader, "%s", problem.text);
	reader->file = path;
	return true;
}

char *reader_next_line(struct reader *reader, struct lines *lines)
{
	char *line = reader_gave_up(reader) ? NULL : lines_next(lines);

	reader->line = line ? lines->number : 0;
	return line;
}

static bool is_key_and_value(const char *line)
{
	const char *gap = line + strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");
	const char *value = gap + strspn(gap, " \t");

	return islower((unsigned char)*line) && value > gap && !strchr("=:,;#", *value);
}

bool reader_refuses_opensm_conf(struct reader *reader, const struct lines *lines,
				const char *expected)
{
	struct lines copy = { .text = or_die(strdup(lines->next)) };
	unsigned int first = 0;
	long majority = 0;

	copy.next = copy.text;
	for (char *line; (line = lines_next(&copy));) {
		line = text_trim(line);
		if (!*line || strchr("#;", *line))
			continue;
		majority += is_key_and_value(line) ? 1 : -1;
		first = first || !is_key_and_value(line) ? first : copy.number;
	}
	lines_close(&copy);
	if (majority <= 0)
		return false;
	reader->line = first;
	complain(reader,
		 "expected %s, but this looks like an opensm.conf; `ibsmquery import-opensm` "
		 "turns that into an ibsmd.conf",
		 expected);
	return true;
}

struct hint did_you_mean(const struct suggestion *suggestion)
{
	struct hint hint = { "" };

	if (suggestion->best)
		snprintf(hint.text, sizeof(hint.text), "; did you mean %s?", suggestion->best);
	return hint;
}
