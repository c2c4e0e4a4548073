/*
 * Reads an INI file into sections. inih reports only its first error, passes over a section with
 * no keys, and cuts long lines. So it gets the KEY = VALUE lines alone, one at a time, and a value
 * is taken from the uncut line.
 */
#include "sm/config/syntax/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

enum { MAX_SECTIONS = 5000, INIH_LINE = 150 };

struct ini_file {
	struct reader *reader;
	const struct section_kind *const *kinds;
	struct section *sections; /* the global one is first */
	size_t count;
	struct section *current; /* NULL under a wrong heading */
	const struct setting *open_list; /* the last key, if its value may go on */
	char *line;
};

unsigned int section_key_line(const struct section *section, const char *key)
{
	const struct setting *keys = section->kind->keys;

	return section->key_lines[setting_find(keys, key) - keys];
}

/* This and the next two return NULL after a complaint. */
static const struct section_kind *find_kind(const struct ini_file *file, const char *word)
{
	struct suggestion near = { .typed = word };

	for (size_t i = 0; file->kinds[i]; i++) {
		if (text_same_name(file->kinds[i]->word, word))
			return file->kinds[i];
		suggestion_offer(&near, file->kinds[i]->word);
	}
	complain(file->reader, "unknown section '%s'%s", word, did_you_mean(&near).text);
	return NULL;
}

static struct section *open_section(struct ini_file *file, const struct section_kind *kind,
				    const char *name)
{
	if (kind->named != (*name != '\0')) {
		complain(file->reader, "write [%s%s]", kind->word, kind->named ? " NAME" : "");
		return NULL;
	}
	if (kind == file->kinds[0])
		return &file->sections[0];
	for (size_t i = 0; i < file->count; i++) {
		const struct section *other = &file->sections[i];

		if (other->kind == kind && !strcasecmp(other->name, name)) {
			complain(file->reader, "this section is already on line %u", other->line);
			return NULL;
		}
	}
	struct section *section = APPEND(file->sections, file->count);

	section->kind = kind;
	section->line = file->reader->line;
	section->values = duplicate(kind->defaults, kind->size);
	snprintf(section->name, sizeof(section->name), "%s", name);
	return section;
}

static struct section *read_heading(struct ini_file *file, char *after_bracket)
{
	char *heading = strsep(&after_bracket, "]");

	if (!after_bracket || *after_bracket) {
		complain(file->reader, "a heading ends with ']', and has its line to itself");
	} else if (strlen(heading) > MAX_HEADING) {
		complain(file->reader, "a heading has at most %d characters", MAX_HEADING);
	} else if (file->count == MAX_SECTIONS) {
		complain(file->reader, "more than %d sections", MAX_SECTIONS);
	} else {
		text_clean(heading, strlen(heading) + 1, heading, strlen(heading));
		const struct section_kind *kind = find_kind(file, strsep(&heading, " "));

		if (kind)
			return open_section(file, kind, heading ? text_trim(heading) : "");
	}
	return NULL;
}

static void complain_of_key(const struct ini_file *file, const char *name)
{
	for (size_t i = 0; file->kinds[i]; i++) {
		const struct section_kind *kind = file->kinds[i];
		const struct setting *key = setting_find(kind->keys, name);

		if (key) {
			complain(file->reader, "%s belongs under [%s%s]", key->name, kind->word,
				 kind->named ? " NAME" : "");
			return;
		}
	}
	struct suggestion near = setting_nearest(file->current->kind->keys, name);

	/* Only the first word, since the rest could be a secret. */
	complain(file->reader, "unknown key '%.*s'%s", (int)strcspn(name, " \t"), name,
		 did_you_mean(&near).text);
}

/* inih's handler. It complains by itself, and so always returns success. */
static int take_key(void *context, const char *heading, const char *name, const char *cut_value)
{
	struct ini_file *file = context;
	struct section *section = file->current;
	const struct setting *key = setting_find(section->kind->keys, name);
	const char *value = text_unquote(text_trim(strpbrk(file->line, "=:") + 1));

	(void)heading, (void)cut_value;
	if (!key) {
		complain_of_key(file, name);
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
	file->open_list = key->list ? key : NULL;
	return true;
}

static void read_entry(struct ini_file *file, bool indented)
{
	unsigned int errors = file->reader->errors;
	bool may_be_items =
		(indented || isdigit((unsigned char)*file->line)) && !strchr(file->line, '=');
	char head[INIH_LINE];

	if (file->open_list && may_be_items) {
		setting_apply(file->reader, file->open_list, file->current->values, file->line);
	} else {
		file->open_list = NULL;
		snprintf(head, sizeof(head), "%s", file->line);
		if (ini_parse_string(head, take_key, file))
			complain(file->reader, "expected KEY = VALUE");
	}
	file->current->faulty |= file->reader->errors > errors;
}

/* The closing quote, if the line's value is in quotes, or else the line's start. */
static char *skip_quoted_value(char *line)
{
	char *at = line + strcspn(line, "=#;");

	if (*at != '=')
		return line;
	at += 1 + strspn(at + 1, " \t");
	char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;

	return closing ? closing : line;
}

/* A comment starts at the start of a line or after a blank, so a path may hold '#' or ';'. */
static void cut_comment(char *line)
{
	char *mark = strpbrk(skip_quoted_value(line), "#;");

	while (mark && mark > line && !isspace((unsigned char)mark[-1]))
		mark = strpbrk(mark + 1, "#;");
	if (mark)
		*mark = '\0';
}

static void add_sections(const struct ini_file *file, struct config *config)
{
	for (const struct section_kind *const *kind = file->kinds; *kind; kind++) {
		for (size_t i = 0; i < file->count; i++) {
			file->reader->line = file->sections[i].line;
			if (file->sections[i].kind == *kind)
				(*kind)->add(file->reader, config, &file->sections[i]);
		}
	}
	for (const struct section_kind *const *kind = file->kinds; *kind; kind++) {
		file->reader->line = 0;
		if ((*kind)->finish)
			(*kind)->finish(file->reader, config);
	}
}

void ini_file_read(struct reader *reader, struct config *config, const char *path,
		   const struct section_kind *const *kinds)
{
	struct ini_file file = { .reader = reader, .kinds = kinds };
	struct lines lines;

	if (!reader_open(reader, &lines, path))
		return;
	if (reader_refuses_opensm_conf(reader, &lines, "KEY = VALUE")) {
		lines_close(&lines);
		return;
	}
	file.current = APPEND(file.sections, file.count);
	*file.current = (struct section){ .kind = kinds[0], .values = config };
	for (char *line; (line = reader_next_line(reader, &lines));) {
		cut_comment(line);
		file.line = text_trim(line);
		if (*file.line == '[') {
			file.open_list = NULL;
			file.current = read_heading(&file, file.line + 1);
		} else if (*file.line && file.current) {
			read_entry(&file, file.line != line);
		}
	}
	lines_close(&lines);

	add_sections(&file, config);
	for (size_t i = 1; i < file.count; i++)
		free(file.sections[i].values);
	free(file.sections);
}
