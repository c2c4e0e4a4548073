/* OpenSM's partitions.conf. */
#include <time.h>

#include "sm/config/partitions.h"

#include "tests/config/checks.h"

#define ARGUMENTS "--config /dev/null --partitions f"

TEST(members_are_as_in_opensm)
{
	static const char *const rows[][2] = {
		/* A file, and the keys of port 0xa1. */
		{ "Default=0x7fff, ipoib : ALL=full ;", "ffff" },
		{ "\xef\xbb\xbf"
		  "DEFAULT=0X7FFF,\tIPOIB:\r\n\tall=Full\r\n;\r\n",
		  "ffff" },
		{ "a=0x8010 :\xc2\xa0"
		  "0xa1",
		  "7fff 0010" },
		{ "a=16, defmember=f : 161; b=021 : 0241=both;", "7fff 8010 8011" },
		{ "a=1, defmember=full : 0xa1=limi; a=1 : NONE,;", "7fff 0001" },
		{ "a=1, defmember=full : ; a=1 : 0xa1;", "7fff 0001" },
		{ "a=1 : 0xa1=full, ALL_CAS;", "7fff 0001" },
		{ "a=1 : ALL, 0xa1=full, ALL_SWITCHES, ALL_ROUTERS, SELF;", "7fff 8001" },
		{ "a=1 : ; b : ; c : ALL; b : ALL=full; default : ALL=full;", "ffff 8002 0003" },
		{ "0x22 : 0xa2 # no comma\n 0xa1,\n;", "7fff 0022" },
		{ "a=1 : 0xa1; b=1 : 0xa1=full;", "7fff 8001" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct config *config = partitions_of("%s", rows[i][0]);

		assert_string_equal(keys_text(config, 0xa1), rows[i][1]);
		config_destroy(config);
	}
}

TEST(the_last_mention_of_a_port_counts)
{
	static const char *const names[] = {
		"ALL", "ALL_CAS", "0xa1", "0xa2", "SELF", "ALL_ROUTERS"
	};
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		char text[1024], *end = text;
		uint16_t expected[5] = { 0 }, found[5] = { 0 };
		struct port_keys keys;

		for (int rule = 0; rule < 12; rule++) {
			int pkey = 1 + rand_r(&seed) % 4, name = rand_r(&seed) % 6;
			bool full = rand_r(&seed) % 2;

			end += sprintf(end, "p=%d : %s=%s;", pkey, names[name],
				       full ? "full" : "limited");
			if (name < 3)
				expected[pkey] = pkey | (full ? PKEY_FULL : 0);
		}
		struct config *config = partitions_of("%s", text);
		partitions_keys(config->partitions, 0xa1, MEMBER_ADAPTERS, false, &keys);
		for (size_t i = 1; i < keys.count; i++)
			found[keys.keys[i] & DEFAULT_PKEY] = keys.keys[i];
		assert_memory_equal(found, expected, sizeof(found));
		config_destroy(config);
	}
}

TEST(groups_take_their_rule_s_flags)
{
	struct config *config =
		partitions_of("a=0x10, ipoib, mtu=5, rate=7, sl=2, TClass=8,scope=2,scope=5:\n"
			      "  mgid=ff12:601b::1\n"
			      "  mgid=ff12:401b::2, mtu=4 # unlike the broadcast group\n"
			      "  mgid=ff12:401b:8011::3 # another partition's\n"
			      "  mgid=fe80::4\n"
			      "  ALL;\n"
			      "b=0x11 : mgid=ff12::5, Q_Key=0x99, rate=2;");
	const struct partition *a = &config->partitions->list[1], *b = &config->partitions->list[2];

	assert_int_equal(a->sl, 2);
	assert_int_equal(a->group_count, 4);
	assert_memory_equal(a->groups[1].mgid, "\xff\x15\x40\x1b\x80\x10", 6);
	assert_int_equal(a->groups[1].tclass, 8);
	assert_memory_equal(a->groups[2].mgid, "\xff\x12\x60\x1b\x80\x10", 6);
	assert_int_equal(a->groups[2].qkey, 0x0b1b);
	assert_int_equal(a->groups[2].mtu, 5);
	assert_int_equal(a->groups[2].rate, 7);
	assert_int_equal(a->groups[2].tclass, 0);
	assert_int_equal(b->group_count, 1);
	assert_int_equal(b->groups[0].qkey, 0x99);
	assert_int_equal(b->groups[0].rate, 2);
	config_destroy(config);
}

TEST(a_default_partition_without_ipoib_is_pointed_out)
{
	put_file("f", "a=1 : ALL;");
	struct loaded loaded = load_arguments(ARGUMENTS);
	assert_contains(loaded.messages,
			"f: note: the default partition (0x7fff) is not mentioned");
	assert_int_equal(loaded.config->partitions->list[0].group_count, 1);
	config_destroy(loaded.config);

	put_file("f", "\nDefault : ALL=full;");
	loaded = load_arguments(ARGUMENTS);
	assert_contains(loaded.messages, "f:2: note: the default partition has no ipoib");
	assert_int_equal(loaded.config->partitions->list[0].group_count, 0);
	config_destroy(loaded.config);
}

TEST(what_opensm_would_guess_at_is_refused)
{
	static const char *const rows[][2] = {
		{ "# nothing\n", "f: no rule" },
		{ "a=1 : node01;", "f:1: a member is a port GUID" },
		{ "a=1 : a;", "f:1: a member is a port GUID" },
		{ "a=1 : 0x1 0x2;", "f:1: a member is a port GUID" },
		{ "a=1 : 0x1=;", "f:1: expected full, limited or both" },
		{ "a=1 : 0x1=fulll;", "did you mean full?" },
		{ "a=1 ALL;", "f:1: a rule starts with" },
		{ "a=1 : ALL\nb=2 : ALL;",
		  "f:2: a ':' among the members; is the ';' before it missing?" },
		{ "a=1, qkey=5 : ALL;", "f:1: unknown flag 'qkey'; did you mean Q_Key?" },
		{ "a=1, rate=1 : ALL;", "f:1: rate must be a code from 2 to 25" },
		{ "a=1, mtu=4096 : ALL;", "f:1: mtu must be a code from 1 to 5" },
		{ "a=1, ipoib=0 : ALL;", "f:1: ipoib takes no value" },
		{ "a=0x10001 : ALL;", "f:1: a P_Key is a number up to 0xffff" },
		{ "a : 0x1;\nb=1 : 0x2;", "f:2: P_Key 0x0001 already went to a" },
		{ ": 0x1;\n1 : 0x2;", "f:2: P_Key 0x0001 already went to 0x0001" },
	};

	assert_all_refused(ARGUMENTS, rows, COUNT(rows));
}

TEST(too_many_partitions_are_refused)
{
	char *text = allocate(MAX_PARTITIONS, sizeof("4096:ALL;\n")), *end = text;

	for (int pkey = 1; pkey <= MAX_PARTITIONS; pkey++)
		end += sprintf(end, "%d:ALL;\n", pkey);
	assert_all_refused(
		ARGUMENTS,
		(const char *const[][2]){ { text, "f:4096: more than 4096 partitions" } }, 1);
	free(text);
}

TEST(rules_with_one_long_name_make_one_partition)
{
	struct config *config = partitions_of(
		"n%070d : ALL; n%070d : 0xa1=full; n%070d : ALL; n%070d=1 : ;", 1, 1, 2, 1);

	assert_string_equal(keys_text(config, 0xa1), "7fff 8001 0002");
	config_destroy(config);
}

/* `line` has a conversion for a number, which runs up to `kinds` and then starts again. */
static struct config *repeated(const char *start, const char *line, int kinds, int count)
{
	FILE *file = or_die(fopen("f", "w"));

	fputs(start, file);
	for (int i = 0; i < count; i++)
		fprintf(file, line, i % kinds);
	fclose(file);
	return load_arguments(ARGUMENTS).config;
}

TEST(a_group_may_be_repeated_in_a_partition_that_is_full)
{
	struct config *config = repeated("a=1 :\n", "mgid=ff12::%x\n", MAX_PARTITION_GROUPS,
					 MAX_PARTITION_GROUPS + 1);

	assert_non_null(config);
	assert_int_equal(config->partitions->list[1].group_count, MAX_PARTITION_GROUPS);
	config_destroy(config);
}

static clock_t time_to_read_rules(int names)
{
	clock_t start = clock();
	struct config *config = repeated("", "tenant%04d : ;\n", names, 100000);

	assert_int_equal(config->partitions->count, 1 + names);
	config_destroy(config);
	return clock() - start;
}

TEST(a_rule_is_found_by_name_without_a_look_at_every_partition)
{
	clock_t with_few = time_to_read_rules(4);

	assert_in_range(time_to_read_rules(4000), 0, 8 * with_few);
}

TEST(site_files_are_read)
{
	static const struct {
		const char *name, *keys;
		uint64_t guid;
		uint8_t mtu, rate;
	} rows[] = {
		{ "backbone.partitions.conf", "ffff 8001", 0x2c9000100d00056d, 4, 3 },
		{ "esos.partitions.conf", "ffff", 1, 4, 3 },
		{ "five-pkeys.partitions.conf", "ffff 8001 8002 8003 9000", 1, 4, 3 },
		{ "full-limited.partitions.conf", "ffff 8001 0002 0003", 0x1c34da0300002229, 5, 3 },
		{ "mtu4k.partitions.conf", "ffff", 1, 5, 3 },
		{ "slow-link.partitions.conf", "ffff", 1, 4, 2 },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct config *config = config_of("partitions = %s", site_file(rows[i].name));

		assert_string_equal(keys_text(config, rows[i].guid), rows[i].keys);
		assert_int_equal(config->partitions->list[0].groups[0].mtu, rows[i].mtu);
		assert_int_equal(config->partitions->list[0].groups[0].rate, rows[i].rate);
		config_destroy(config);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(members_are_as_in_opensm),
		cmocka_unit_test(the_last_mention_of_a_port_counts),
		cmocka_unit_test(groups_take_their_rule_s_flags),
		cmocka_unit_test(a_default_partition_without_ipoib_is_pointed_out),
		cmocka_unit_test(what_opensm_would_guess_at_is_refused),
		cmocka_unit_test(too_many_partitions_are_refused),
		cmocka_unit_test(rules_with_one_long_name_make_one_partition),
		cmocka_unit_test(a_group_may_be_repeated_in_a_partition_that_is_full),
		cmocka_unit_test(a_rule_is_found_by_name_without_a_look_at_every_partition),
		cmocka_unit_test(site_files_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
