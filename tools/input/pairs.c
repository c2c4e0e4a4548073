/* Reads a file of flows. A field is a port GUID, or the name of an adapter or its server. */
#include "tools/input/pairs.h"

#include <ctype.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"
#include "sm/fabric/servers.h"
#include "sm/protocol/protocol.h"
#include "tools/source.h"

enum { PAIRS_SIZE_LIMIT = 16 << 20 };

struct pairs_file {
	struct query *query;
	struct lines lines;
	json_t *names; /* in lower case: the port's GUID, or null if several have that name */
	json_t *ports;
};

static struct label lower_case(const char *name)
{
	struct label label = { "" };

	for (size_t i = 0; name[i] && i + 1 < sizeof(label.text); i++)
		label.text[i] = (char)tolower((unsigned char)name[i]);
	return label;
}

static void index_name(json_t *names, const char *name, const struct port *port)
{
	struct label key = lower_case(name);
	json_t *guid = guid_json(port->guid), *earlier = json_object_get(names, key.text);

	json_object_set(names, key.text,
			earlier && !json_equal(earlier, guid) ? json_null() : guid);
	json_decref(guid);
}

static bool index_names(struct pairs_file *file)
{
	if (!query_load(file->query, TOPOLOGY))
		return false;
	file->names = json_object();
	FOR_EACH_NODE(node, &file->query->subnet.fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (!is_host(node) || !is_attached(port))
				continue;
			index_name(file->names, node->name, port);
			index_name(file->names, port_label(port).text, port);
			index_name(file->names, server_name(node).text, port);
		}
	}
	return true;
}

static bool take_field(struct pairs_file *file, char *field)
{
	const char *text = text_unquote(text_trim(field));
	uint64_t guid;

	if (text_guid(text, &guid))
		return !json_array_append_new(file->ports, guid_json(guid));
	if (!file->names && !index_names(file))
		return false;
	json_t *found = *text ? json_object_get(file->names, lower_case(text).text) : NULL;

	if (!json_is_string(found))
		return WRONG_CALL(
			file->query, "%s:%u: \"%s\" is %s", file->lines.name, file->lines.number,
			text,
			found ? "the name of several ports; name one, as `ibsmquery lids` does"
			      : "neither a port GUID nor a host on the fabric");
	return !json_array_append(file->ports, found);
}

/* With only blanks between them, both may have one blank inside, as "gpu01 mlx5_0" has. */
static char *split_at_blanks(char *line)
{
	char *gaps[3];
	size_t count = 0;

	for (char *at = line; (at = strchr(at, ' ')); at += strspn(at, " ")) {
		if (count == COUNT(gaps))
			return NULL;
		gaps[count++] = at;
	}
	return count % 2 ? gaps[count / 2] : NULL;
}

static bool is_heading(const char *field)
{
	static const char *const words[] = { "from", "sender", "source", "src" };

	for (size_t i = 0; i < COUNT(words); i++)
		if (text_same_name(field, words[i]))
			return true;
	return false;
}

/* As "$ cat pairs" or "root@host:~# cat pairs", above what was copied from a terminal. */
static bool is_prompt(const char *line)
{
	const char *end = strpbrk(line, "$#");

	return end && end[1] == ' ' && (end == line || memchr(line, '@', end - line));
}

static bool take_line(struct pairs_file *file, char *line)
{
	static const char separators[] = ",;\t";
	size_t length = strlen(line);

	while (length && (line[length - 1] == ' ' || strchr(separators, line[length - 1])))
		line[--length] = '\0';
	if (!length || (!json_array_size(file->ports) && is_prompt(line)) || *line == '#')
		return true;
	char *gap = strpbrk(line, separators);

	gap = gap ? gap : split_at_blanks(line);
	if (!gap || strpbrk(gap + strspn(gap, separators), separators))
		return WRONG_CALL(file->query,
				  "%s:%u: a line has a sender and a receiver, and nothing else",
				  file->lines.name, file->lines.number);
	*gap = '\0';
	if (!json_array_size(file->ports) && is_heading(text_unquote(text_trim(line))))
		return true;
	if (json_array_size(file->ports) / 2 == MOST_JOB_FLOWS)
		return fail(&file->query->problem, "%s:%u: a job has at most %d flows",
			    file->lines.name, file->lines.number, MOST_JOB_FLOWS);
	return take_field(file, line) && take_field(file, gap + 1);
}

bool pairs_read(struct query *query, const char *path, json_t *ports)
{
	struct pairs_file file = { .query = query, .ports = ports };
	bool is_read = true;

	if (!lines_open(&file.lines, strcmp(path, "-") != 0 ? path : "/dev/stdin", PAIRS_SIZE_LIMIT,
			&query->problem))
		return false;
	for (char *line; is_read && (line = lines_next(&file.lines));)
		is_read = take_line(&file, text_trim(line));
	lines_close(&file.lines);
	json_decref(file.names);
	return is_read && (json_array_size(ports) || WRONG_CALL(query, "%s has no pair", path));
}
