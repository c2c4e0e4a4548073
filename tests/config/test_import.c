/* ibsmquery import-opensm: what it prints is loaded as ibsmd would load it. */
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sm/intent/state_file.h"
#include "tools/opensm/import.h"

#include "tests/config/checks.h"

static int run_import(const char *flag)
{
	const char *argv[] = { "import-opensm", ".", "--output", "out", "--state-dir=state", flag };

	unlink("out");
	return import_opensm_main(flag ? 6 : 5, (char **)argv);
}

/* `left` is the list of what is not carried, from its first line on. */
static struct config *import(const char *opensm_conf, const char *flag, const char *left)
{
	put_file("opensm.conf", "%s", opensm_conf);
	assert_int_equal(run_import(flag), 0);
	char *text = text_of_file("out");
	const char *list = strstr(text, "#   line");

	assert_string_equal(list ? list : "", left);
	struct config *config = config_of("%s", text);
	free(text);
	return config;
}

TEST(json_has_the_file_and_what_is_left)
{
	put_file("opensm.conf", "sm_priority 3\nsweep_on_trap FALSE\n");
	assert_int_equal(run_import("--json"), 0);
	json_t *result = json_load_file("out", 0, NULL);
	const char *document, *left;

	assert_int_equal(
		json_unpack(result, "{ss s[s!]}", "document", &document, "not_carried", &left), 0);
	assert_string_equal(left, "sweep_on_trap");
	struct config *config = config_of("%s", document);

	assert_int_equal(config->priority, 3);
	config_destroy(config);
	json_decref(result);
}

TEST(settings_are_carried_or_listed)
{
	put_file("partitions.conf", "Default=0x7fff,ipoib : ALL; a=5 : 0xa1=full;");
	put_file("names", "0x1 \"one\"");
	struct config *config =
		import("\xef\xbb\xbfsm_priority 1\r\nSM_PRIORITY\t015 # last wins\r\n"
		       "routing_engine ftree,updn\nlog_flags 0x03\nlfts_file (null)\n"
		       "m_key 0x1234\nvs_key 0x5ec2e7\nsweep_on_trap FALSE\n"
		       "subnet_prefix 0xfe80000000000001\nqos_high_limit 4\n"
		       "node_name_map_name \"/elsewhere/names\"\npolling_retry_number 2",
		       NULL,
		       "#   line 3: routing_engine ftree,updn\n"
		       "#   line 7: vs_key (hidden)\n"
		       "#   line 8: sweep_on_trap FALSE\n"
		       "#   line 10: qos_high_limit 4 (QoS is off; see --qos)\n");

	assert_int_equal(config->priority, 13);
	assert_int_equal(config->subnet_prefix, 0xfe80000000000001);
	assert_int_equal(config->m_key, 0x1234);
	assert_int_equal(config->m_key_lease, 0);
	assert_int_equal(config->m_key_protection, 0);
	assert_int_equal(config->master_timeout, 20);
	assert_int_equal(config->class_count, 0);
	assert_string_equal(keys_text(config, 0xa1), "7fff 8005");
	assert_string_equal(config_node_name(config, 1), "one");
	config_destroy(config);
	unlink("partitions.conf");
}

TEST(weights_become_shares)
{
	struct config *config = import(
		"qos_sl2vl 0,1,2,1,15\nqos_vlarb_high 2:8\nqos_high_limit 3\n"
		"qos_vlarb_low 0:1\nqos_swe_vlarb_low 0:100,1:50,0:100\n",
		"--qos", "#   line 1: qos_sl2vl 0,1,2,1,15\n#   line 4: qos_vlarb_low 0:1\n");

	assert_int_equal(config->class_count, 3);
	assert_int_equal(config->classes[0].share, 20);
	assert_int_equal(config->classes[1].share, 5);
	assert_int_equal(config->classes[1].sls, 0xa);
	assert_int_equal(config->classes[2].share, 75);
	assert_true(config->classes[2].high_priority);
	config_destroy(config);

	config = import("qos TRUE", NULL, "");
	assert_int_equal(config->class_count, 15);
	config_destroy(config);
}

TEST(the_limit_on_lanes_is_a_code_that_becomes_a_count)
{
	static const unsigned int lanes[] = { [1] = 1, 2, 4, 8, 0, 15 };
	char text[32];

	for (unsigned int code = 1; code < COUNT(lanes); code++) {
		snprintf(text, sizeof(text), "max_op_vls %u", code);
		struct config *config = import(text, NULL, "");

		assert_int_equal(config->max_vls, lanes[code]);
		config_destroy(config);
	}
	config_destroy(import("max_op_vls 0", NULL, "#   line 1: max_op_vls 0\n"));
}

TEST(lanes_beyond_the_limit_go_round_again_as_in_opensm)
{
	struct config *config = import("max_op_vls 2\nqos_sl2vl 0,1,2,3\nqos_vlarb_high 0:0,1:0\n"
				       "qos_vlarb_low 0:10,1:20,2:30,3:40\n",
				       "--qos", "");

	assert_int_equal(config->class_count, 2);
	assert_int_equal(config->classes[1].sls, 0xa);
	assert_int_equal(config->classes[1].share, 60);
	config_destroy(config);
}

TEST(congestion_control_is_carried)
{
	struct config *config =
		import("congestion_control TRUE\ncc_sw_cong_setting_threshold 0x0a\n"
		       "cc_ca_cong_setting_ccti_timer 0 90\n"
		       "cc_ca_cong_setting_ccti_timer 1 70\ncc_cct 0:0,1:5\n",
		       NULL, "#   line 4: cc_ca_cong_setting_ccti_timer 1 70\n");

	assert_int_equal(config->congestion->threshold, 10);
	assert_int_equal(config->congestion->ccti_timer, 90);
	assert_int_equal(config->congestion->table[1], 0x4005);
	config_destroy(config);
}

TEST(lids_are_taken_only_when_asked)
{
	struct problem problem;
	struct stored stored;

	put_file("opensm.conf", "\n");
	put_file("guid2lid",
		 "0x00a1 0x0004 0x0007\r\n\r\n0x00a2 0x0009 0x000a\n\n0x00a3 0x000b 0x000b");
	assert_int_equal(run_import(NULL), 0);
	assert_int_equal(access("state", F_OK), -1);
	assert_int_equal(run_import("--take-lids"), 0);
	char *text = text_of_file("state/" IMPORTED_STATE_NAME);
	assert_true(stored_decode(&stored, "state", text, strlen(text), &problem));
	assert_int_equal(guid2lid_find(&stored.lids, 0xa1), 4);
	assert_int_equal(stored.lids.owner[7], 0xa1);
	assert_int_equal(guid2lid_find(&stored.lids, 0xa2), 0);
	assert_int_equal(guid2lid_find(&stored.lids, 0xa3), 11);
	stored_free(&stored);
	free(text);
}

TEST(a_short_key_is_hidden_too)
{
	config_destroy(import("cc_key 0x7\nallow_both_pkeys TRUE\n", NULL,
			      "#   line 1: cc_key (hidden)\n#   line 2: allow_both_pkeys TRUE\n"));
}

TEST(an_output_that_is_no_plain_file_is_not_replaced)
{
	struct stat status;

	put_file("opensm.conf", "sm_priority 3");
	assert_int_equal(symlink("target", "link"), 0);
	assert_int_equal(run_import("--output=link"), 0);
	assert_int_equal(lstat("link", &status), 0);
	assert_true(S_ISLNK(status.st_mode));
	struct config *config = load_arguments("--config target").config;

	assert_int_equal(config->priority, 3);
	config_destroy(config);
	unlink("opensm.conf");
}

TEST(a_faulty_file_gives_no_output)
{
	static const char *const rows[][2] = {
		{ "opensm.conf", "sm_priority 16" },
		{ "opensm.conf", "lmc two" },
		{ "opensm.conf", "qos TRUE\nqos_sl2vl 0,16" },
		{ "opensm.conf", "congestion_control TRUE\ncc_cct 9:1" },
		{ "opensm.conf", "congestion_control TRUE\ncc_ca_cong_setting_ccti_min 0 1" },
		{ "partitions.conf", "a=1 : node01;" },
		{ "guid2lid", "0xa1 0x4" },
	};

	for (size_t i = 0; i < COUNT(rows); i++) {
		put_file("guid2lid", "\n");
		put_file(rows[i][0], "%s", rows[i][1]);
		assert_int_equal(run_import("--take-lids"), 1);
		assert_int_equal(access("out", F_OK), -1);
		unlink(rows[i][0]);
	}
	assert_int_equal(run_import(NULL), 1);
	assert_int_equal(run_import("--take-lid"), 2);
}

TEST(site_files_are_carried)
{
	char *text = text_of_file(site_file("two-lanes.opensm.conf"));
	struct config *config = import(text, NULL, "#   line 6: qos_max_vls 2\n");

	assert_true(config->classes[0].high_priority);
	assert_int_equal(config->classes[0].share, 98);
	assert_int_equal(config->classes[1].sls, 0x2);
	config_destroy(config);
	free(text);

	text = text_of_file(site_file("scinet10.opensm.conf"));
	put_file("opensm.conf", "%s", text);
	assert_int_equal(run_import(NULL), 0);
	config = load_arguments("--config out").config;
	assert_int_equal(config->subnet_prefix, 0x200104681f07b005);
	assert_int_equal(config->priority, 15);
	assert_int_equal(config->class_count, 0);
	config_destroy(config);
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_has_the_file_and_what_is_left),
		cmocka_unit_test(settings_are_carried_or_listed),
		cmocka_unit_test(weights_become_shares),
		cmocka_unit_test(the_limit_on_lanes_is_a_code_that_becomes_a_count),
		cmocka_unit_test(lanes_beyond_the_limit_go_round_again_as_in_opensm),
		cmocka_unit_test(congestion_control_is_carried),
		cmocka_unit_test(lids_are_taken_only_when_asked),
		cmocka_unit_test(a_short_key_is_hidden_too),
		cmocka_unit_test(an_output_that_is_no_plain_file_is_not_replaced),
		cmocka_unit_test(a_faulty_file_gives_no_output),
		cmocka_unit_test(site_files_are_carried),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
