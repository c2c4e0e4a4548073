/* Talks to ibsmd over its control socket. */
#include "tools/input/client.h"

#include <errno.h>
#include <glob.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/protocol/protocol.h"
#include "tools/input/subnet.h"

#define HOW_TO_START "Start it with `systemctl start ibsmd`, or name a --socket or a --file"

enum { PATIENCE_SECONDS = 20, READ_SIZE = 256 << 10 };

char *client_find_socket(const char *folder, struct problem *problem)
{
	char pattern[sizeof(struct sockaddr_un)], *path = NULL;
	glob_t found = { 0 };

	snprintf(pattern, sizeof(pattern), "%s/*.sock", folder);
	if (glob(pattern, GLOB_ERR, NULL, &found) == GLOB_ABORTED && errno != ENOENT) {
		fail(problem, "cannot look for ibsmd in %s: %s", folder, strerror(errno));
	} else if (!found.gl_pathc) {
		fail(problem, "ibsmd is not running: %s has no socket. " HOW_TO_START, folder);
	} else if (found.gl_pathc == 1) {
		path = or_die(strdup(found.gl_pathv[0]));
	} else {
		fail(problem, "several managers run here; choose one with --socket:");
		for (size_t i = 0; i < found.gl_pathc; i++)
			fail(problem, "%s %s", problem->text, found.gl_pathv[i]);
	}
	globfree(&found);
	return path;
}

static void set_patience(int fd, int seconds)
{
	const struct timeval limit = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

static bool fail_to_reach(const char *path, int error, struct problem *problem)
{
	if (error == ENOENT || error == ECONNREFUSED)
		return fail(problem, "ibsmd is not running at %s. " HOW_TO_START, path);
	if (error == EAGAIN)
		return fail(problem, "ibsmd at %s has not answered for %d s", path,
			    PATIENCE_SECONDS);
	return fail(problem, "no answer from ibsmd at %s: %s", path,
		    error ? strerror(error) : "it hung up");
}

/* -1 on failure, with errno. */
static int send_request(const char *path, const struct buffer *request, int patience)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	errno = ENAMETOOLONG;
	if (strlen(path) >= sizeof(address.sun_path))
		return -1;
	memcpy(address.sun_path, path, strlen(path));
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	set_patience(fd, patience);
	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    send(fd, request->bytes, request->size, MSG_NOSIGNAL) == (ssize_t)request->size)
		return fd;
	int error = errno;
	close(fd);
	errno = error;
	return -1;
}

static bool read_answer(const char *path, FILE *stream, json_t **answer, struct problem *problem)
{
	errno = 0;
	*answer = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL);
	if (!*answer || fgetc(stream) != '\n')
		return fail_to_reach(path, errno, problem);
	const char *error = json_string_value(json_object_get(*answer, "error"));
	return json_is_true(json_object_get(*answer, "ok")) ||
	       fail(problem, "%s", error ? error : "ibsmd refuses, and does not say why");
}

FILE *client_open(const char *path, json_t *request, json_t **answer, struct problem *problem)
{
	bool follows = json_is_true(json_object_get(request, "follow"));
	/* The manager ends each command within a time of its own, which for a resweep may be long.
	 */
	bool awaits = json_object_get(request, "command");
	struct buffer line = { 0 };
	json_t *received = NULL;

	json_object_set_new(request, "version", json_integer(PROTOCOL_VERSION));
	buffer_add_json(&line, request);
	int fd = send_request(path, &line, awaits ? 0 : PATIENCE_SECONDS);
	FILE *stream = fd < 0 ? NULL : or_die(fdopen(fd, "r"));

	if (!stream) {
		fail_to_reach(path, errno, problem);
	} else if (!read_answer(path, stream, &received, problem)) {
		fclose(stream);
		stream = NULL;
	} else if (follows) {
		set_patience(fd, 0);
	}
	buffer_free(&line);
	if (answer)
		*answer = json_incref(received);
	json_decref(received);
	return stream;
}

bool client_ask(const char *path, json_t *request, json_t **answer, struct problem *problem)
{
	FILE *stream = client_open(path, request, answer, problem);

	if (!stream)
		return false;
	fclose(stream);
	return true;
}

bool client_snapshot(const char *path, unsigned int sections, uint64_t node_guid,
		     struct buffer *bytes, struct problem *problem)
{
	json_t *names = json_array();

	for (enum section section = 0; section < SECTION_END; section++)
		if ((sections & ~SUPPLEMENTS) >> section & 1)
			json_array_append_new(names, json_string(section_formats[section].name));
	json_t *request = json_pack("{ss so so*}", "request", "snapshot", "sections", names, "node",
				    node_guid ? guid_json(node_guid) : NULL);
	FILE *stream = client_open(path, request, NULL, problem);

	if (!stream)
		return false;
	bytes->size = 0;
	while (!feof(stream) && !ferror(stream) && bytes->size < INPUT_SIZE_LIMIT) {
		size_t got = fread(buffer_extend(bytes, READ_SIZE), 1, READ_SIZE, stream);

		bytes->size -= READ_SIZE - got;
	}
	bool read = !ferror(stream) || fail_to_reach(path, errno, problem);

	fclose(stream);
	return read;
}
