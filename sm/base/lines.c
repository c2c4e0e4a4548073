/* Reads a text file line by line, however it was saved: any line ending, a BOM, or UTF-16. */
#include "sm/base/lines.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "sm/base/memory.h"

enum { FIRST_READ = 4096 };

static bool starts_with(const char *bytes, size_t size, const char *mark)
{
	return size >= strlen(mark) && !memcmp(bytes, mark, strlen(mark));
}

/* Reads on until there are `room` bytes or the file ends. */
static int read_more(FILE *file, size_t room, char **bytes, size_t *size)
{
	char *larger = realloc(*bytes, room);

	if (!larger)
		return ENOMEM;
	*bytes = larger;
	*size += fread(larger + *size, 1, room - *size, file);
	return ferror(file) ? errno : 0;
}

static int read_rest(FILE *file, size_t limit, char **bytes, size_t *size)
{
	struct stat status;
	int error = 0;

	if (!fstat(fileno(file), &status) && S_ISREG(status.st_mode) &&
	    (uint64_t)status.st_size > limit)
		return EFBIG;
	/* No format starts with a NUL, and the first piece of /dev/zero shows what is wrong. */
	while (!error && !feof(file) && **bytes && *size <= limit)
		error = read_more(file, *size > limit / 2 ? limit + 1 : 2 * *size, bytes, size);
	return *size > limit ? EFBIG : error;
}

char *read_file(const char *path, size_t limit, size_t *size, struct problem *problem)
{
	return read_marked_file(path, limit, "", limit, size, problem);
}

char *read_marked_file(const char *path, size_t limit, const char *mark, size_t marked_limit,
		       size_t *size, struct problem *problem)
{
	FILE *file = fopen(path, "re");
	char *bytes = NULL;

	*size = 0;
	int error = file ? read_more(file, FIRST_READ, &bytes, size) : errno;
	if (bytes && starts_with(bytes, *size, mark))
		limit = marked_limit;
	if (bytes && !error)
		error = read_rest(file, limit, &bytes, size);
	if (file)
		fclose(file);
	if (!error)
		return bytes;
	if (error == EFBIG)
		fail(problem, "%s: larger than the limit of %zu KiB", path, limit / 1024);
	else
		fail(problem, "%s: %s", path, strerror(error));
	free(bytes);
	errno = error;
	return NULL;
}

/* As PowerShell saves it. Only names and comments lie beyond ASCII, so '?' will do there. */
static size_t narrow_utf16(char *out, const uint8_t *bytes, size_t size)
{
	size_t low = bytes[0] == 0xff ? 0 : 1, count = 0;

	for (size_t at = 2; at + 1 < size; at += 2)
		out[count++] =
			bytes[at + 1 - low] || bytes[at + low] > 0x7f ? '?' : bytes[at + low];
	return count;
}

bool lines_from(struct lines *lines, const char *name, const char *bytes, size_t size,
		struct problem *problem)
{
	char *text = allocate(size + 1, 1);

	if (starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff"))
		size = narrow_utf16(text, (const uint8_t *)bytes, size);
	else if (size)
		memcpy(text, bytes, size);
	*lines = (struct lines){ .name = name, .text = text, .next = text };
	if (starts_with(text, size, "\xef\xbb\xbf"))
		lines->next += 3;
	if (strlen(text) == size)
		return true;
	unsigned int line = 1;
	for (const char *at = text; *at; at++)
		line += *at == '\n';
	lines_close(lines);
	return fail(problem, "%s:%u: a NUL byte, so this is not a text file", name, line);
}

bool lines_open(struct lines *lines, const char *path, size_t limit, struct problem *problem)
{
	size_t size;
	char *bytes = read_file(path, limit, &size, problem);
	bool opened = bytes && lines_from(lines, path, bytes, size, problem);

	free(bytes);
	return opened;
}

char *lines_next(struct lines *lines)
{
	char *line = lines->next;

	if (!*line)
		return NULL;
	char *end = line + strcspn(line, "\r\n");
	/* A terminal log may have several CRs before its LF. */
	char *feed = end + (end[0] == '\r') + (end[0] == '\r' && end[1] == '\r');
	lines->next = *feed == '\n' ? feed + 1 : end + (*end == '\r');
	*end = '\0';
	lines->number++;
	return line;
}

void lines_close(struct lines *lines)
{
	free(lines->text);
	lines->text = lines->next = NULL;
}
