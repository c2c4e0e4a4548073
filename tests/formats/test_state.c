/* State files as they were released. Never change one: add a file for a new version. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "sm/intent/drains.h"
#include "sm/intent/partitions.h"
#include "sm/intent/state_file.h"
#include "sm/intent/tenants.h"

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

static void version_2_opens_whole(void **state)
{
	struct problem problem;
	struct stored stored;
	struct tenant tenant;

	assert_int_equal(state_file_read(*state, false, &stored, &problem), STATE_FILE_READ);
	assert_int_equal(guid2lid_find(&stored.lids, 0x020000000091b761), 5);
	assert_non_null(intent_value(stored.intent, drain_key(0x0200000000180730, 3).text));
	assert_true(former_tenant_named(stored.intent, "red", &tenant));
	assert_true(tenant_named(stored.intent, "blue", &tenant));
	assert_int_equal(tenant.pkey, 0x2134);
	struct member member = member_with_guid(stored.intent, 0x020000000091b761);
	struct partition_set *set = partitions_of_text(partitions_stored(stored.intent));
	const struct seat *seat = member_seat(&member, &tenant);

	assert_string_equal(member.name, "node1");
	assert_true(seat && seat->full && seat->index0);
	assert_true(set && set->count == 1 && !set->members[0].full);
	partitions_destroy(set);
	free(member.seats);
	stored_free(&stored);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(version_1_opens_whole, argv[argc - 2]),
		cmocka_unit_test_prestate(version_2_opens_whole, argv[argc - 1]),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
