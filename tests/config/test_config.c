/* The command line, ibsmd.conf and the node-name-map. */
#include <ctype.h>
#include <sys/stat.h>

#include "sm/config/node_names.h"
#include "sm/config/sections/sections.h"

#include "tests/config/checks.h"

static const char sample[] = "priority = 7  # high\n"
			     "subnet-prefix = fe80:0:0:1::/64\n"
			     "[partition default]\n"
			     "limited = all\n"
			     "[partition blue]\n"
			     "pkey = 0x8010\n"
			     "full = 0xa1, 0000:0000:0000:00a2,\n"
			     "  0xa3\n"
			     "limited = adapters\n"
			     "mtu = 4096\n"
			     "rate = 100\n"
			     "class = storage\n"
			     "[class storage]\n"
			     "sl = 3, 1-2\n"
			     "share = 30%\n"
			     "services = 0x10-0x1f 0x40\n"
			     "[congestion]\n";

static void assert_is_sample(struct config *config)
{
	const struct partition *blue = &config->partitions->list[1];

	assert_int_equal(config->priority, 7);
	assert_int_equal(config->subnet_prefix, 0xfe80000000000001);
	assert_string_equal(keys_text(config, 0xa2), "7fff 8010");
	assert_string_equal(keys_text(config, 0xa3), "7fff 8010");
	assert_string_equal(keys_text(config, 0xa4), "7fff 0010");
	assert_int_equal(blue->sl, 3);
	assert_int_equal(blue->groups[0].sl, 3);
	assert_int_equal(blue->groups[0].mtu, 5);
	assert_int_equal(blue->groups[0].rate, 16);
	assert_memory_equal(blue->groups[0].mgid, "\xff\x12\x40\x1b\x80\x10", 6);
	assert_int_equal(config->classes[0].share, 70);
	assert_int_equal(config->classes[1].sls, 0xe);
	assert_int_equal(config_service_sl(config, 0x1f), 3);
	assert_int_equal(config_service_sl(config, 0x20), -1);
	assert_int_equal(config_service_sl(config, 0x40), 3);
	assert_int_equal(config->congestion->table_size, 128);
	config_destroy(config);
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
	enum { CRLF = 1, BOM = 2, TABS = 4, CAPITALS = 8, UNENDED = 16, WAYS = 32 };

	for (int way = 0; way < WAYS; way++) {
		char text[2 * sizeof(sample)], *end = stpcpy(text, way & BOM ? "\xef\xbb\xbf" : "");

		for (const char *at = sample; at[way & UNENDED ? 1 : 0]; at++) {
			if (*at == '\n' && way & CRLF)
				*end++ = '\r';
			*end++ = *at == ' ' && way & TABS ? '\t'
				 : way & CAPITALS         ? toupper(*at)
							  : *at;
		}
		*end = '\0';
		assert_is_sample(config_of("%s", text));
	}
}

TEST(a_long_line_is_read_whole)
{
	enum { MEMBERS = 40000 };
	char *list = allocate(MEMBERS, sizeof("0x0002c90300000000, ")), *end = list;

	for (int i = 1; i <= MEMBERS; i++)
		end += sprintf(end, "0x0002c903%08x, ", i);
	struct config *config = config_of("[partition p]\npkey = 5\nfull = %s", list);
	assert_string_equal(keys_text(config, 0x0002c90300000000 + MEMBERS), "7fff 8005");
	assert_string_equal(keys_text(config, 0x0002c90300000001 + MEMBERS), "7fff");
	config_destroy(config);
	free(list);
}

TEST(each_mistake_is_named_with_its_line)
{
	static const char *const rows[][2] = {
		{ "\nprioriy = 1", "f:2: unknown key 'prioriy'; did you mean priority?" },
		{ "priority = 16", "f:1: priority must be a number from 0 to 15, not '16'" },
		{ "priority =", "f:1: priority needs a value" },
		{ "lmc = 1\nLMC = 1", "f:2: lmc is already set on line 1" },
		{ "lmc = 1\n[global]\nlmc = 1", "f:3: lmc is already set on line 1" },
		{ "# cat f\nlmc 1", "f:2: expected KEY = VALUE" },
		{ "max-vls = 3", "f:1: max-vls must be 1, 2, 4, 8 or 15 lanes, not '3'" },
		{ "max-vls = 0", "f:1: max-vls must be" },
		{ "once = yes", "f:1: once is only a flag" },
		{ "routing = ftree", "f:1: routing must be one of updn|minhop" },
		{ "guid = 0002090300000011", "f:1: guid must look like" },
		{ "guid = 0x1\nca = mlx5_0", "f:1: choose the port by guid, or" },
		{ "subnet-prefix = fe80::1", "f:1: subnet-prefix must look like" },
		{ "m-key = 5\nm-key-lease = 10", "must be longer than sweep-interval" },
		{ "partitions = gone", "gone: No such file" },
		{ "[partiton a]", "f:1: unknown section 'partiton'; did you mean partition?" },
		{ "[partition]", "f:1: write [partition NAME]" },
		{ "[partition a", "f:1: a heading ends with ']'" },
		{ "[congestion]\n[congestion]", "f:2: this section is already on line 1" },
		{ "[congestion]\nlmc = 1", "f:2: lmc belongs under [global]" },
		{ "[congestion]\ntable = 4:1", "f:2: table takes SHIFT:MULTIPLIER" },
		{ "[partition a]\nfull = all", "f:1: partition a needs a pkey" },
		{ "[partition a]\npkey = 0x8000\nfull = all", "f:1: partition a needs a pkey" },
		{ "[partition default]\nmtu = 4096", "f:1: partition default needs members" },
		{ "[partition default]\npkey = 1\nfull = all",
		  "default partition's pkey is 0x7fff" },
		{ "[partition a]\npkey = 1\nfull = n01", "f:3: a member is a port GUID" },
		{ "[partition a]\npkey = 1\nfull = 0x1\nlimited = 0x1", "f:4: a member is both" },
		{ "[partition a]\npkey = 1\nfull = all\nrate = 3",
		  "f:4: rate must be a link rate" },
		{ "[partition a]\npkey = 1\nfull = all\nclass = x", "f:4: there is no [class x]" },
		{ "[partition a]\npkey = 1\nfull = all\n[partition b]\npkey = 0x8001\nfull = all",
		  "f:4: P_Key 0x0001 already belongs to a, on line 1" },
		{ "partitions = p\n[partition default]\nfull = all", "sections, not both" },
		{ "[class a]\nsl = 1", "f:1: class a needs a share" },
		{ "[class a]\nsl = 16\nshare = 1", "f:2: sl takes numbers from 0 to 15" },
		{ "[class a]\nsl = 1\nshare = 100", "leave nothing for SL 0" },
		{ "[class a]\nsl = 1\nshare = 60\n[class default]\nshare = 60", "add up to 120%" },
		{ "[class a]\nsl = 0-2\nshare = 6\n[class b]\nsl = 2\nshare = 6",
		  "f:4: SL 2 already belongs to class a" },
		{ "[class a]\nsl = 1\nshare = 6\nservices = 1-9\nservices = 9",
		  "f:5: service ID 0x9 is also on line 4" },
		{ "\033[2J = 1", "f:1: unknown key '?[2J'" },
	};

	assert_all_refused("--config f", rows, COUNT(rows));
}

TEST(a_class_beyond_the_limit_on_lanes_is_pointed_out)
{
	put_file("f", "[class a]\nsl = 1\nshare = 5\n[class b]\nsl = 2\nshare = 5\n");
	struct loaded loaded = load_arguments("--config f --max-vls 2");

	assert_non_null(loaded.config);
	assert_contains(loaded.messages, "max-vls = 2 leaves no lane for class b");
	config_destroy(loaded.config);
}

TEST(every_error_is_reported_and_no_key_is)
{
	put_file("f",
		 "m-key = 0x5ec2e7zz\nsm-key 0x5ec2e7\nsa-kye = 0x5ec2e7\nsa-key 0x5ec2e7 = 1\n"
		 "[partition a]\nfull = all\nm-key 0x5ec2e7\nm-key = 0x5ec2e7\n"
		 "[congestion]\ncc-key = -0x5ec2e7\n");
	struct loaded loaded = load_arguments("--config f");
	static const char *const lines[] = {
		"f:1:", "f:2:", "f:3:", "f:4:", "f:7:", "f:8:", "f:10:"
	};

	for (size_t i = 0; i < COUNT(lines); i++)
		assert_contains(loaded.messages, lines[i]);
	assert_null(strstr(loaded.messages, "5ec2e7"));
}

TEST(a_wrong_call_is_told_from_a_wrong_file)
{
	static const char *const rows[][2] = {
		{ "--m-key 0x5ec2e7", "set m-key in the configuration file" },
		{ "--sm-key=0x5ec2e7", "set sm-key in the configuration file" },
		{ "--mkey=0x5ec2e7", "unknown option --mkey" },
		{ "--dryrun", "did you mean --dry-run?" },
		{ "--lmc 8", "lmc must be a number from 0 to 7" },
		{ "--config --once", "config needs a value" },
		{ "--guid 0x1 --port 1", "but not both" },
		{ "start", "unexpected argument 'start'" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		struct loaded loaded = load_arguments(rows[i][0]);

		assert_int_equal(loaded.outcome, CONFIG_BAD_CALL);
		assert_contains(loaded.messages, rows[i][1]);
		assert_null(strstr(loaded.messages, "5ec2e7"));
	}
	assert_int_equal(load_arguments("--config missing").outcome, CONFIG_BAD_FILE);
	assert_int_equal(load_arguments("--config .").outcome, CONFIG_BAD_FILE);
}

TEST(flags_override_the_file_whose_paths_start_from_its_folder)
{
	assert_int_equal(mkdir("etc", 0700), 0);
	put_file("etc/names", "0x1 one");
	put_file("etc/f",
		 "priority = 3\nlmc = 2\nca = mlx5_0\nport = 2\nnode_name_map = \"names\"");
	struct config *config =
		load_arguments("--priority=9 --config etc/f --guid 0x7 --once").config;

	assert_int_equal(config->priority, 9);
	assert_int_equal(config->lmc, 2);
	assert_int_equal(config->guid, 7);
	assert_null(config->ca);
	assert_int_equal(config->port, -1);
	assert_true(config->once);
	assert_string_equal(config_node_name(config, 1), "one");
	config_destroy(config);
}

TEST(quotes_protect_a_comment_mark)
{
	struct config *config = config_of("state-dir = \"/rack #4\" # a \"comment\"\n"
					  "socket = /it's # Bob's\n"
					  "# lmc = \"9\"\n");

	assert_string_equal(config->state_dir, "/rack #4");
	assert_string_equal(config->socket, "/it's");
	config_destroy(config);
}

TEST(damaged_files_are_refused_with_a_cause_or_read)
{
	static const char marks[] = "[]=:;#,-\"%0x \n\xff";
	unsigned int seed = 1, refused = 0;

	for (int round = 0; round < 2000; round++) {
		char text[sizeof(sample)];

		memcpy(text, sample, sizeof(sample));
		for (int i = 0; i < 3; i++)
			text[rand_r(&seed) % (sizeof(text) - 1)] =
				marks[rand_r(&seed) % sizeof(marks)];
		put_file("f", "%s", text);
		struct loaded loaded = load_arguments("--config f");
		assert_true(loaded.config || !strncmp(loaded.messages, "f:", 2));
		refused += !loaded.config;
		config_destroy(loaded.config);
	}
	assert_in_range(refused, 1000, 1999);
}

TEST(the_manual_lists_every_key)
{
	char *manual = text_of_file(SOURCE_DIR "/man/ibsmd.conf.5"), item[64];

	for (size_t i = 0; section_kinds[i]; i++) {
		const struct section_kind *kind = section_kinds[i];

		for (const struct setting *key = kind->keys; key->name; key++) {
			assert_true(key - kind->keys < MAX_SECTION_KEYS);
			snprintf(item, sizeof(item), "\n.It Ic %s No =", key->name);
			if (key->place != FLAG_ONLY)
				assert_contains(manual, item);
		}
	}
	free(manual);
}

TEST(the_example_is_valid_with_its_settings_turned_on)
{
	char *example = text_of_file(SOURCE_DIR "/sm/config/ibsmd.conf");

	for (char *at = example; (at = strstr(at, "\n#")); at++) {
		bool is_prose = at[2] == ' ' && at[3] != ' ';

		if (!is_prose && !memchr(at, '/', strcspn(at + 1, "\n")))
			at[1] = ' ';
	}
	struct config *config = config_of("%s", example);
	assert_string_equal(keys_text(config, 0x0002c90300000041), "7fff 8010 0020");
	assert_int_equal(config_service_sl(config, 0x01060000 + 4420), 1);
	config_destroy(config);
	free(example);
}

TEST(names_are_read_with_or_without_quotes)
{
	put_file("f", "\xef\xbb\xbf# map\r\n0x1 \"rack #4\" # old\r\n\t0X2\tleaf 2  # new\n\n"
		      "0x1 again\n0x3\n0x4 \"a\033[0mb");
	struct names *names = names_load("f", stderr);

	assert_string_equal(names_find(names, 1), "rack #4");
	assert_string_equal(names_find(names, 2), "leaf 2");
	assert_null(names_find(names, 3));
	assert_string_equal(names_find(names, 4), "a?[0mb");
	names_free(names);
	assert_all_refused(
		"--config /dev/null --node-name-map f",
		(const char *const[][2]){ { "0x1 a\nleaf 0x2", "f:2: expected a node GUID" } }, 1);
}

static void put_bytes(const char *name, const char *bytes, size_t size)
{
	FILE *file = or_die(fopen(name, "w"));

	assert_int_equal(fwrite(bytes, 1, size, file), size);
	fclose(file);
}

TEST(utf16_is_read_whole_or_refused)
{
	/* "1", a no-break space, and then a name beyond ASCII. */
	static const char little[] = "\xff\xfe\x31\0\xa0\0Z\0\xfc\0\n\0";
	static const char big[] = "\xfe\xff\0\x31\0\xa0\0Z\0\xfc\0\n";

	for (int order = 0; order < 2; order++) {
		put_bytes("f", order ? big : little, sizeof(big) - 1);
		struct names *names = names_load("f", stderr);

		assert_string_equal(names_find(names, 1), "Z\xc3\xbc");
		names_free(names);
	}
	put_bytes("f", little, sizeof(little));
	assert_contains(load_arguments("--config /dev/null --node-name-map f").messages,
			"f:2: cannot read this as UTF-16");
}

TEST(a_site_name_map_is_read)
{
	struct names *names = names_load(site_file("voltaire.node-name-map"), stderr);

	assert_string_equal(names_find(names, 0x0008f10400411a28),
			    "SW2  (Rack  3) ISR9024 Voltaire 9024D");
	names_free(names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
		cmocka_unit_test(a_long_line_is_read_whole),
		cmocka_unit_test(each_mistake_is_named_with_its_line),
		cmocka_unit_test(a_class_beyond_the_limit_on_lanes_is_pointed_out),
		cmocka_unit_test(every_error_is_reported_and_no_key_is),
		cmocka_unit_test(a_wrong_call_is_told_from_a_wrong_file),
		cmocka_unit_test(flags_override_the_file_whose_paths_start_from_its_folder),
		cmocka_unit_test(quotes_protect_a_comment_mark),
		cmocka_unit_test(damaged_files_are_refused_with_a_cause_or_read),
		cmocka_unit_test(the_manual_lists_every_key),
		cmocka_unit_test(the_example_is_valid_with_its_settings_turned_on),
		cmocka_unit_test(names_are_read_with_or_without_quotes),
		cmocka_unit_test(utf16_is_read_whole_or_refused),
		cmocka_unit_test(a_site_name_map_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
