/* Stands in for the disk, by the linker's --wrap, so that no input can name a real file. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sm/base/lines.h"
#include "tests/fuzz/fuzz.h"

static struct file {
	const char *path, *bytes;
	size_t size;
} files[4];
static size_t file_count;

int access_offered(const char *path, int mode) __asm__("__wrap_access");
__typeof__(read_file) read_offered __asm__("__wrap_read_file");
__typeof__(read_marked_file) read_marked __asm__("__wrap_read_marked_file");
__typeof__(lines_open) open_offered __asm__("__wrap_lines_open");
__typeof__(lines_visit) visit_offered __asm__("__wrap_lines_visit");
__typeof__(lines_visit) visit_file __asm__("__real_lines_visit");

void offer_file(const char *path, const void *bytes, size_t size)
{
	require(file_count < COUNT(files), "too many files are offered");
	files[file_count++] = (struct file){ path, bytes, size };
}

void withdraw_files(void)
{
	file_count = 0;
}

static struct file file_at(const char *path)
{
	for (size_t i = 0; i < file_count; i++)
		if (!strcmp(path, files[i].path))
			return files[i];
	return (struct file){ NULL, "", 0 };
}

int access_offered(const char *path, int mode)
{
	(void)mode;
	errno = ENOENT;
	return file_at(path).path ? 0 : -1;
}

char *read_offered(const char *path, size_t limit, size_t *size, struct problem *problem)
{
	struct file file = file_at(path);

	(void)limit, (void)problem;
	*size = file.size;
	return duplicate(file.bytes, file.size);
}

char *read_marked(const char *path, size_t limit, const char *mark, size_t marked_limit,
		  size_t *size, struct problem *problem)
{
	(void)mark, (void)marked_limit;
	return read_offered(path, limit, size, problem);
}

bool open_offered(struct lines *lines, const char *path, size_t limit, struct problem *problem)
{
	struct file file = file_at(path);

	(void)limit;
	return lines_from(lines, path, file.bytes, file.size, problem);
}

/* Cutting the file into pieces is part of what is tried, so it must be a real one. */
bool visit_offered(struct lines *lines, const char *path, size_t limit, line_visitor *visit,
		   void *context, struct problem *problem)
{
	static char name[32];
	struct file file = file_at(path);
	int fd = memfd_create("offered", MFD_CLOEXEC);

	require(write(fd, file.bytes, file.size) == (ssize_t)file.size, "cannot offer a file");
	snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	bool good = visit_file(lines, name, limit, visit, context, problem);

	close(fd);
	return good;
}
