/* Reads a text file line by line, however it was saved: any line ending, a BOM, or UTF-16. */
#include "sm/base/lines.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "sm/base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum { FIRST_READ = 4096, PIECE = 256 << 10 };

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

static bool is_larger(FILE *file, size_t limit)
{
	struct stat status;

	return !fstat(fileno(file), &status) && S_ISREG(status.st_mode) &&
	       (uint64_t)status.st_size > limit;
}

static bool fail_to_read(const char *path, int error, size_t limit, struct problem *problem)
{
	if (error == EFBIG)
		return fail(problem, "%s: larger than the limit of %zu KiB", path, limit / 1024);
	return fail(problem, "%s: %s", path, strerror(error));
}

static int read_rest(FILE *file, size_t limit, char **bytes, size_t *size)
{
	int error = 0;

	if (is_larger(file, limit))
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
	fail_to_read(path, error, limit, problem);
	free(bytes);
	errno = error;
	return NULL;
}

/* As PowerShell saves it. `text` has room for twice the bytes. */
static bool decode_utf16(char *text, const char *bytes, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *from = (char *)bytes, *to = text;
	size_t room = 2 * *size;

	if ((intptr_t)converter == -1)
		return false;
	bool decoded = iconv(converter, &from, size, &to, &room) != (size_t)-1;

	iconv_close(converter);
	*size = (size_t)(to - text);
	return decoded;
}

/* Text that is pasted from a web page brings them along. */
static void replace_no_break_spaces(char *text)
{
	char *to = strstr(text, NO_BREAK_SPACE);

	if (!to)
		return;
	for (const char *from = to; *from; to++) {
		bool no_break = !strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		*to = no_break ? ' ' : *from;
		from += no_break ? strlen(NO_BREAK_SPACE) : 1;
	}
	*to = '\0';
}

/* The mistake is where the text ends. */
static bool refuse_text(struct lines *lines, const char *mistake, struct problem *problem)
{
	unsigned int line = lines->number + 1;

	for (const char *at = lines->text; *at; at++)
		line += *at == '\n';
	lines_close(lines);
	fail(problem, "%s:%u: %s", lines->name, line, mistake);
	return false;
}

static bool is_utf16(const char *bytes, size_t size)
{
	return starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff");
}

static bool take_text(struct lines *lines, const char *bytes, size_t size, struct problem *problem)
{
	bool utf16 = is_utf16(bytes, size);
	char *text = allocate(size + 1, utf16 ? 2 : 1);

	lines->text = lines->next = text;
	if (utf16 && !decode_utf16(text, bytes, &size))
		return refuse_text(lines, "cannot read this as UTF-16; save it as UTF-8", problem);
	if (!utf16 && size)
		memcpy(text, bytes, size);
	if (strlen(text) != size)
		return refuse_text(lines, "a NUL byte, so this is not a text file", problem);
	if (starts_with(text, size, BYTE_ORDER_MARK))
		lines->next += strlen(BYTE_ORDER_MARK);
	replace_no_break_spaces(text);
	return true;
}

bool lines_from(struct lines *lines, const char *name, const char *bytes, size_t size,
		struct problem *problem)
{
	*lines = (struct lines){ .name = name };
	return take_text(lines, bytes, size, problem);
}

bool lines_open(struct lines *lines, const char *path, size_t limit, struct problem *problem)
{
	size_t size;
	char *bytes = read_file(path, limit, &size, problem);
	bool opened = bytes && lines_from(lines, path, bytes, size, problem);

	free(bytes);
	return opened;
}

static size_t ending_length(const char *end)
{
	if (*end != '\r')
		return *end == '\n';
	if (end[1] == '\n')
		return 2;
	/* A terminal's log may double the CR. */
	return end[1] == '\r' && end[2] == '\n' ? 3 : 1;
}

char *lines_next(struct lines *lines)
{
	char *line = lines->next;
	char *end = line + strcspn(line, "\r\n");

	if (!*line)
		return NULL;
	lines->next = end + ending_length(end);
	*end = '\0';
	lines->number++;
	return line;
}

void lines_close(struct lines *lines)
{
	free(lines->text);
	lines->text = lines->next = NULL;
}

/* How many of the bytes make whole lines. What is no text counts too, to be refused at once. */
static size_t whole_lines(const char *bytes, size_t size)
{
	size_t width = is_utf16(bytes, size) ? 2 : 1, end = size - size % width;
	const char *newline = width == 2 && bytes[0] == '\xfe' ? "\0\n" : "\n";

	if (width == 1 && memchr(bytes, '\0', size))
		return size;
	while (end && memcmp(bytes + end - width, newline, width) != 0)
		end -= width;
	return end;
}

static bool visit_text(struct lines *lines, const char *bytes, size_t size, line_visitor *visit,
		       void *context, struct problem *problem)
{
	bool good = true;

	if (!take_text(lines, bytes, size, problem))
		return false;
	for (char *line; good && (line = lines_next(lines));)
		good = visit(context, line);
	lines_close(lines);
	return good || fail(problem, "%s:%u: %s", lines->name, lines->number, problem->text);
}

bool lines_visit(struct lines *lines, const char *path, size_t limit, line_visitor *visit,
		 void *context, struct problem *problem)
{
	FILE *file = fopen(path, "re");
	char *bytes = NULL;
	size_t size = 0, visited = 0;
	bool good = true;

	*lines = (struct lines){ .name = path };
	if (!file)
		return fail_to_read(path, errno, limit, problem);
	int error = is_larger(file, limit) ? EFBIG : 0;

	while (good && !error && !feof(file)) {
		error = read_more(file, 2 * size + PIECE, &bytes, &size);
		if (visited + size > limit)
			error = EFBIG;
		size_t whole = error ? 0 : feof(file) ? size : whole_lines(bytes, size);

		if (!whole)
			continue;
		/* Every piece needs the mark that tells its byte order. */
		size_t mark = is_utf16(bytes, size) ? 2 : 0;

		good = visit_text(lines, bytes, whole, visit, context, problem);
		memmove(bytes + mark, bytes + whole, size - whole);
		visited += whole - mark;
		size -= whole - mark;
	}
	free(bytes);
	fclose(file);
	return error ? fail_to_read(path, error, limit, problem) : good;
}
