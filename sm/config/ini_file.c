/*
 * inih reports only its first error, and its line buffer is small and fixed when it is built.
 * So it gets one line at a time, and a value is taken from the uncut line.
 */
#include "sm/config/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

enum { MAX_SECTIONS = 5000, INIH_LINE = 150 };

struct ini_file {
	struct reader *reader;
	const struct section_kind *kinds;
	struct section *sections;
	size_t count;
	struct section *current; /* NULL under a wrong heading */
	const struct setting *list; /* the last key, if its value may go on */
	char *line;
};

unsigned int section_key_line(const struct section *section, const char *key)
{
	struct suggestion near = { .typed = key };

	return section->key_lines[setting_find(section->kind->keys, &near) - section->kind->keys];
}

static struct section *add_section(struct ini_file *file, const struct section_kind *kind,
				   const char *name)
{
	for (struct section *other = file->sections; other < file->sections + file->count;
	     other++) {
		if (other->kind != kind || strcasecmp(other->name, name) != 0)
			continue;
		if (kind == file->kinds)
			return other;
		complain(file->reader, "this section is already on line %u", other->line);
		return NULL;
	}
	struct section *section = APPEND(file->sections, file->count);

	section->kind = kind;
	section->line = file->reader->line;
	section->values = duplicate(kind->defaults, kind->size);
	text_clean(section->name, sizeof(section->name), name, strlen(name));
	return section;
}

static int take_heading(void *context, const char *heading, const char *key, const char *value)
{
	struct ini_file *file = context;
	const struct section_kind *kind = file->kinds;
	char text[MAX_HEADING + 1];

	(void)key, (void)value;
	text_clean(text, sizeof(text), heading, strlen(heading));
	char *rest = text;
	struct suggestion near = { .typed = strsep(&rest, " ") };
	const char *name = rest ? text_trim(rest) : "";

	for (; kind->word && !same_name(kind->word, near.typed); kind++)
		suggestion_offer(&near, kind->word);
	if (!kind->word)
		complain(file->reader, "unknown section '%s'%s", near.typed, hint_of(&near).text);
	else if (kind->named != (*name != '\0'))
		complain(file->reader, "write [%s%s]", kind->word, kind->named ? " NAME" : "");
	else
		file->current = add_section(file, kind, name);
	return true;
}

static void read_heading(struct ini_file *file)
{
	size_t length = strcspn(file->line, "]");
	char text[INIH_LINE];

	file->current = NULL;
	if (!file->line[length] || file->line[length + 1]) {
		complain(file->reader, "a heading ends with ']', and has its line to itself");
	} else if (length - 1 > MAX_HEADING) {
		complain(file->reader, "a heading has at most %d characters", MAX_HEADING);
	} else if (file->count == MAX_SECTIONS) {
		complain(file->reader, "more than %d sections", MAX_SECTIONS);
	} else {
		/* inih tells of a section only along with a key. */
		snprintf(text, sizeof(text), "%.*s]\nkey=", (int)length, file->line);
		if (ini_parse_string(text, take_heading, file))
			complain(file->reader, "a heading looks like [partition NAME]");
	}
}

static void complain_of_key(struct ini_file *file, const struct suggestion *near)
{
	for (const struct section_kind *kind = file->kinds; kind->word; kind++) {
		struct suggestion elsewhere = { .typed = near->typed };
		const struct setting *key = setting_find(kind->keys, &elsewhere);

		if (key) {
			complain(file->reader, "%s belongs under [%s%s]", key->name, kind->word,
				 kind->named ? " NAME" : "");
			return;
		}
	}
	/* Only the first word, since the rest could be a secret. */
	complain(file->reader, "unknown key '%.*s'%s", (int)strcspn(near->typed, " \t"),
		 near->typed, hint_of(near).text);
}

static char *unquoted(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

static int take_key(void *context, const char *heading, const char *name, const char *cut_value)
{
	struct ini_file *file = context;
	struct section *section = file->current;
	struct suggestion near = { .typed = name };
	const struct setting *key = setting_find(section->kind->keys, &near);
	char *value = unquoted(text_trim(file->line + strcspn(file->line, "=:") + 1));

	(void)heading, (void)cut_value;
	if (!key) {
		complain_of_key(file, &near);
		return true;
	}
	unsigned int *first_line = &section->key_lines[key - section->kind->keys];
	if (key->place == FLAG_ONLY)
		complain(file->reader, "%s is only a flag: --%s", key->name, key->name);
	else if (*first_line && !key->list)
		complain(file->reader, "%s is already set on line %u", key->name, *first_line);
	else
		setting_apply(file->reader, key, section->values, value);
	if (!*first_line)
		*first_line = file->reader->line;
	file->list = key->list ? key : NULL;
	return true;
}

static void read_entry(struct ini_file *file, bool indented)
{
	struct section *section = file->current;
	unsigned int errors = file->reader->errors;
	char head[INIH_LINE];

	if (file->list && !strchr(file->line, '=') &&
	    (indented || isdigit((unsigned char)*file->line))) {
		setting_apply(file->reader, file->list, section->values, file->line);
	} else {
		snprintf(head, sizeof(head), "%s", file->line);
		file->list = NULL;
		if (ini_parse_string(head, take_key, file))
			complain(file->reader, "expected KEY = VALUE");
	}
	section->faulty |= file->reader->errors > errors;
}

static void cut_comment(char *line)
{
	char *mark = strpbrk(line, "#;");

	while (mark && mark > line && !isspace((unsigned char)mark[-1]))
		mark = strpbrk(mark + 1, "#;");
	if (mark)
		*mark = '\0';
}

static void finish_sections(struct ini_file *file, struct config *config)
{
	for (const struct section_kind *kind = file->kinds; kind->word; kind++) {
		for (size_t i = 0; i < file->count; i++) {
			file->reader->line = file->sections[i].line;
			if (file->sections[i].kind == kind)
				kind->finish(file->reader, config, &file->sections[i]);
		}
	}
	for (size_t i = 1; i < file->count; i++)
		free(file->sections[i].values);
	free(file->sections);
}

void ini_file_read(struct reader *reader, struct config *config, const char *path,
		   const struct section_kind *kinds)
{
	struct ini_file file = { .reader = reader, .kinds = kinds };
	struct lines lines;

	if (!reader_open(reader, &lines, path))
		return;
	file.current = APPEND(file.sections, file.count);
	*file.current = (struct section){ .kind = kinds, .values = config };
	for (char *line; reader->errors <= MAX_MESSAGES && (line = lines_next(&lines));) {
		reader->line = lines.number;
		cut_comment(line);
		file.line = text_trim(line);
		if (*file.line == '[') {
			file.list = NULL;
			read_heading(&file);
		} else if (*file.line && file.current) {
			read_entry(&file, file.line != line);
		}
	}
	lines_close(&lines);
	finish_sections(&file, config);
}
