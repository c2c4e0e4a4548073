/* cmocka, and the assertions that the tests of files share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "sm/base/lines.h"
#include "sm/base/memory.h"
#include "tests/config/files.h"

/* Last, as its macro `fail` would hide the product's function. */
#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("expected \"%s\" in:\n%s", part, text);
}

/* Each row is a file, and a part of the message with which it is refused. */
static inline void assert_all_refused(const char *arguments, const char *const (*rows)[2],
				      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		put_file("f", "%s", rows[i][0]);
		struct loaded loaded = load_arguments(arguments);

		assert_contains(loaded.messages, rows[i][1]);
		assert_int_equal(loaded.outcome, CONFIG_BAD_FILE);
		assert_null(loaded.config);
	}
}

/* Free the result. */
static inline char *text_of_file(const char *path)
{
	struct problem problem;
	struct lines lines;

	if (!lines_open(&lines, path, 1 << 20, &problem))
		fail_msg("%s", problem.text);
	return lines.text;
}

/* Real sites' files are not part of the source; without $IBSM_SHARED the test is skipped. */
static inline const char *site_file(const char *name)
{
	static char path[256];

	if (!getenv("IBSM_SHARED"))
		skip();
	snprintf(path, sizeof(path), "%s/configs/%s", getenv("IBSM_SHARED"), name);
	return path;
}
