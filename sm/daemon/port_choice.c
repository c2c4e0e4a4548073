/* The file that remembers which port ibsmd chose for itself. */
#include "sm/daemon/port_choice.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "sm/base/lines.h"
#include "sm/intent/state_file.h"

#define MAGIC "ibsm-port"
#define FILE_NAME "chosen-port"

enum { VERSION = 1, SIZE_LIMIT = 4096 };

/* Managers that share a state directory are told different things, and so get a file each. */
static void name_file(struct port_choice *choice, const char *state_dir)
{
	const struct port_wish *wish = &choice->wish;

	if (wish->ca)
		snprintf(choice->path, PATH_MAX, "%s/" FILE_NAME ".%s", state_dir, wish->ca);
	else if (wish->number >= 0)
		snprintf(choice->path, PATH_MAX, "%s/" FILE_NAME ".%d", state_dir, wish->number);
	else
		snprintf(choice->path, PATH_MAX, "%s/" FILE_NAME, state_dir);
}

static char *next_filled_line(struct lines *lines)
{
	for (char *line; (line = lines_next(lines));)
		if (*(line = text_trim(line)))
			return line;
	return NULL;
}

/* What follows the keyword on the next line, or "" if that line is another. */
static const char *next_value(struct lines *lines, const char *keyword)
{
	char *line = next_filled_line(lines);
	size_t length = strlen(keyword);

	return line && !strncasecmp(line, keyword, length) ? text_trim(line + length) : "";
}

static bool take_file(struct lines *lines, uint64_t *guid, struct problem *problem)
{
	uint64_t version;

	if (!text_number(next_value(lines, MAGIC), &version))
		return fail(problem, "%s: it does not start with '" MAGIC " %d'", lines->name,
			    VERSION);
	if (version != VERSION)
		return fail(problem, "%s: version %" PRIu64 ", but this ibsmd reads version %d",
			    lines->name, version, VERSION);
	if (!text_guid(next_value(lines, "guid"), guid) || next_filled_line(lines))
		return fail(problem,
			    "%s:%u: one line such as 'guid 0x0002c90300000011' must end it",
			    lines->name, lines->number);
	return true;
}

static bool read_guid(const char *path, uint64_t *guid, struct problem *problem)
{
	struct lines lines;

	if (!lines_open(&lines, path, SIZE_LIMIT, problem))
		return false;
	bool taken = take_file(&lines, guid, problem);

	lines_close(&lines);
	return taken;
}

bool port_choice_recall(struct port_choice *choice, const char *state_dir,
			const struct port_wish *configured, struct problem *problem)
{
	struct port_wish remembered = *configured;

	*choice = (struct port_choice){ .wish = *configured, .state = CHOICE_NONE };
	if (configured->guid || (configured->ca && local_port_count(configured) < 2))
		return true;
	choice->state = CHOICE_OPEN;
	name_file(choice, state_dir);
	if (access(choice->path, F_OK))
		return true;
	if (!read_guid(choice->path, &remembered.guid, problem))
		return false;
	/* An adapter's ports come together, so a named one that lacks this port was replaced. */
	if (configured->ca && !local_port_count(&remembered))
		return true;
	choice->wish = remembered;
	choice->state = CHOICE_REMEMBERED;
	return true;
}

bool port_choice_store(const struct port_choice *choice, uint64_t guid, struct problem *problem)
{
	char text[64];
	int length =
		snprintf(text, sizeof(text), MAGIC " %d\nguid 0x%016" PRIx64 "\n", VERSION, guid);

	return state_file_write(choice->path, text, length, problem);
}
