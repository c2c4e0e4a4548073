/* Reads the file of users, and checks a password against it. */
#include "tools/http/users.h"

#include <crypt.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"

enum { USERS_SIZE_LIMIT = 1 << 20 };

struct users {
	struct lines lines; /* the list points into them */
	struct user {
		const char *name, *secret;
	} * list;
	size_t count;
};

/* "$6$salt$..." and its like, or htpasswd's "{SHA}...". */
static bool is_hash(const char *secret)
{
	return (secret[0] == '$' && strchr(secret + 1, '$')) ||
	       !strncmp(secret, "{SHA}", strlen("{SHA}"));
}

static const struct user *find_user(const struct users *users, const char *name)
{
	for (size_t i = 0; i < users->count; i++)
		if (!strcmp(users->list[i].name, name))
			return &users->list[i];
	return NULL;
}

/* Why the line is unfit, or NULL. */
static const char *take_line(struct users *users, char *line)
{
	const char *name = text_trim(strsep(&line, ":"));
	const char *secret = line ? text_trim(line) : "";

	if (!*name || !*secret)
		return "a line is USER:PASSWORD, and neither may be empty";
	if (find_user(users, name))
		return "this user has an earlier line";
	if (is_hash(secret) && crypt_checksalt(secret) == CRYPT_SALT_INVALID)
		return "crypt(3) does not know this kind of hash; make one with `openssl passwd -6`";
	*APPEND(users->list, users->count) = (struct user){ name, secret };
	return NULL;
}

static bool take_lines(struct users *users, struct problem *problem)
{
	struct lines *lines = &users->lines;

	for (char *line; (line = lines_next(lines));) {
		line = text_trim(line);
		const char *fault = *line && *line != '#' ? take_line(users, line) : NULL;

		if (fault)
			return fail(problem, "%s:%u: %s", lines->name, lines->number, fault);
	}
	return users->count || fail(problem, "%s has no user", lines->name);
}

static bool is_private(const char *path, struct problem *problem)
{
	struct stat status;

	if (stat(path, &status))
		return fail(problem, "%s: %s", path, strerror(errno));
	return !(status.st_mode & (S_IROTH | S_IWOTH | S_IWGRP)) ||
	       fail(problem, "%s can be read or changed by others: run `chmod 600` on it", path);
}

struct users *users_load(const char *path, struct problem *problem)
{
	struct users *users = allocate(1, sizeof(*users));

	if (is_private(path, problem) &&
	    lines_open(&users->lines, path, USERS_SIZE_LIMIT, problem) &&
	    take_lines(users, problem))
		return users;
	users_free(users);
	return NULL;
}

void users_free(struct users *users)
{
	if (!users)
		return;
	lines_close(&users->lines);
	free(users->list);
	free(users);
}

/* The time that it takes depends only on what was given. */
static bool is_secret(const char *given, const char *secret)
{
	size_t length = strlen(secret), given_length = strlen(given);
	size_t difference = length ^ given_length;

	for (size_t i = 0; i < given_length; i++)
		difference |= (unsigned char)(given[i] ^ secret[i % length]);
	return !difference;
}

bool users_admit(const struct users *users, const char *name, const char *password)
{
	const struct user *user = name && password ? find_user(users, name) : NULL;

	if (!user || !is_hash(user->secret))
		return user && is_secret(password, user->secret);
	struct crypt_data *scratch = allocate(1, sizeof(*scratch));
	const char *hash = crypt_rn(password, user->secret, scratch, sizeof(*scratch));
	bool matches = hash && is_secret(hash, user->secret);

	free(scratch);
	return matches;
}
