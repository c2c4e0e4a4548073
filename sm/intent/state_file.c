/* The stored state on disk: one file for each port, replaced whole. */
#include "sm/intent/state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sm/base/lines.h"

enum { MOST_SET_ASIDE = 1000 };

static bool write_all(int fd, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(fd, bytes, size);

		if (written < 0 && errno != EINTR)
			return false;
		bytes += written > 0 ? written : 0;
		size -= written > 0 ? written : 0;
	}
	return !fsync(fd);
}

static void make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

/* The rename is lasting only once the folder is on disk too. */
static void sync_folder(char *path)
{
	int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

bool state_file_write(const char *path, const char *bytes, size_t size, struct problem *problem)
{
	char draft[PATH_MAX];

	if (snprintf(draft, sizeof(draft), "%s.new", path) >= (int)sizeof(draft))
		return fail(problem, "%s: %s", path, strerror(ENAMETOOLONG));
	make_folders(draft);
	unlink(draft);
	/* It may hold M_Keys. */
	int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool written = fd >= 0 && write_all(fd, bytes, size) && !rename(draft, path);
	int error = errno;

	if (fd >= 0)
		close(fd);
	if (!written) {
		unlink(draft);
		return fail(problem, "%s: %s", path, strerror(error));
	}
	sync_folder(draft);
	return true;
}

static enum state_file_outcome set_aside(const char *path, struct problem *problem)
{
	char aside[PATH_MAX];

	for (int n = 1; n <= MOST_SET_ASIDE; n++) {
		snprintf(aside, sizeof(aside), "%s.unreadable-%d", path, n);
		if (!access(aside, F_OK))
			continue;
		if (rename(path, aside))
			break;
		fail(problem, "%s; it is kept as %s", problem->text, aside);
		return STATE_FILE_SET_ASIDE;
	}
	fail(problem, "%s; it cannot be set aside either (%s)", problem->text, strerror(errno));
	return STATE_FILE_IN_THE_WAY;
}

enum state_file_outcome state_file_read(const char *path, bool may_move, struct stored *stored,
					struct problem *problem)
{
	size_t size;
	char *bytes = read_file(path, STORED_SIZE_LIMIT, &size, problem);
	bool read = !bytes && (errno == ENOENT || errno == ENOTDIR);

	if (bytes)
		read = stored_decode(stored, path, bytes, size, problem);
	else
		stored_init(stored);
	free(bytes);
	if (read)
		return STATE_FILE_READ;
	return may_move ? set_aside(path, problem) : STATE_FILE_IN_THE_WAY;
}
