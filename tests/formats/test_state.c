/* A state file as it was released. Never change state-1: add a file for a new version. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "sm/intent/state_file.h"

/* Last, as its macro `fail` would hide the product's function. */
#include <cmocka.h>

static void version_1_opens_whole(void **state)
{
	struct problem problem;
	struct stored stored;

	assert_int_equal(state_file_read(*state, false, &stored, &problem), STATE_FILE_READ);
	assert_int_equal(guid2lid_find(&stored.lids, 0x0200000000000011), 1);
	assert_int_equal(guid2lid_find(&stored.lids, 0x0200000000000021), 8);
	assert_int_equal(stored.lids.owner[11], 0x0200000000000021);
	assert_int_equal(stored.lids.owner[12], 0);
	assert_non_null(intent_value(stored.intent, drain_key(0x0200000000000100, 7).text));
	assert_non_null(intent_value(stored.intent, drain_key(0x0200000000000200, 0).text));
	assert_null(intent_value(stored.intent, drain_key(0x0200000000000100, 0).text));
	assert_string_equal(intent_value(stored.intent, mlid_key(0xc000).text),
			    "ff12401bffff000000000000ffffffff");
	assert_int_equal(stored.m_keys[0], 0xb2);
	assert_int_equal(stored.m_keys[1], 0xa1);
	stored_free(&stored);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(version_1_opens_whole, argv[argc - 1]),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
