/* Targets for the files that the daemon reads, and for those that it takes over from OpenSM. */
#include "sm/config/node_names.h"
#include "sm/config/partitions.h"
#include "tests/fuzz/fuzz.h"
#include "tools/opensm/import.h"

static bool use_config(struct config *config)
{
	struct port_keys keys;

	if (!config)
		return false;
	if (config->partitions) {
		partitions_keys(config->partitions, 0xa1, MEMBER_ADAPTERS, true, &keys);
		require(keys.count && keys.keys[0] == (DEFAULT_PKEY | PKEY_FULL),
			"the manager is shut out of the default partition");
	}
	require(config_service_sl(config, 0x1061144) < SL_COUNT, "a service has no valid SL");
	config_destroy(config);
	return true;
}

static bool try_ini(const uint8_t *bytes, size_t size)
{
	return use_config(load_config(bytes, size));
}

static void sow_ini(void)
{
	sow_text(full_config);
	sow_text(
		"\xef\xbb\xbf[global]\r\nguid = 0002:c903:0000:0011\r\nrouting = minhop\r\nlmc = 2\r\n"
		"subnet-prefix = 0xfe80000000000001\nsweep-interval = 5 # a comment\n"
		"node-name-map = n\nm-key-lease = 60\nsa-key = 2\nsocket = /s\n");
	sow_text("ca = mlx5_0\nport = 1\n[partition a]\npkey = 0x8020\nfull = 0xa1, switches,\n"
		 "  0xa2\nlimited = all\nindex0 = yes\nipoib = no\n[partition b]\npkey = 3\n"
		 "mtu = 4096\nrate = 100\nsl = 2\nfull = routers\n");
	sow_text("[class a]\nsl = 1, 2\nshare = 20\npriority = high\nservices = 1-9, 0x20\n"
		 "[class b]\nsl = 3\nshare = 10\n[congestion]\ntable = 0:0, 1:20,\n 2:300\n"
		 "cc-key = 7\nccti-timer = 9\nccti-min = 1\nmarking-rate = 3\n");
}

const struct target ini_target = { "ini", try_ini, sow_ini, 3000 };

static bool try_partitions(const uint8_t *bytes, size_t size)
{
	static const char ini[] = "partitions = /partitions.conf";

	offer_file("/partitions.conf", bytes, size);
	return use_config(load_config(ini, strlen(ini)));
}

static void sow_partitions(void)
{
	sow_text(
		"Default=0x7fff, ipoib : ALL=full, SELF=full ;\n# a comment\n"
		"a=16, defmember=full, indx0 : 0xa1=limited, ALL_CAS, 0241=both;\nb : ALL_SWITCHES;");
	sow_text("a=0x10, ipoib, mtu=5, rate=7, sl=2, TClass=8, scope=2, scope=5 :\r\n"
		 "  mgid=ff12:601b::1, Q_Key=0xb1b, FlowLabel=3\r\n  mgid=ff12::2, mtu=4\r\n"
		 "  ALL_ROUTERS, NONE;\r\n");
}

const struct target partitions_target = { "partitions", try_partitions, sow_partitions, 3000 };

static bool try_names(const uint8_t *bytes, size_t size)
{
	offer_file("names", bytes, size);
	struct names *names = names_load("names", nowhere());
	const char *name = names_find(names, 1);
	bool taken = names;

	require(!name || !strpbrk(name, "\033\r\n"), "a name has control characters");
	names_free(names);
	withdraw_files();
	return taken;
}

static void sow_names(void)
{
	static const char utf16[] = "\xff\xfe"
				    "1\0 \0\"\0a\0\"\0\r\0\n\0";

	sow_text("# a comment\n0x1 \"leaf \xc3\xa9\" # another\n0x0002c90300000100\t\"spine\"\n");
	sow(utf16, sizeof(utf16) - 1);
}

const struct target names_target = { "names", try_names, sow_names, 3000 };

/* Whatever is imported without complaint must be something that ibsmd accepts. */
static bool try_import(const uint8_t *bytes, size_t size)
{
	char *argv[] = { "import-opensm", "/dev/null" }, *text;
	FILE *real_stdout = stdout, *real_stderr = stderr;
	size_t length;

	offer_file("/dev/null/opensm.conf", bytes, size);
	stdout = or_die(open_memstream(&text, &length));
	stderr = nowhere();
	bool taken = import_opensm_main(COUNT(argv), argv) == EXIT_SUCCESS;

	fclose(stdout);
	stdout = real_stdout;
	stderr = real_stderr;
	withdraw_files();
	require(!taken || try_ini((uint8_t *)text, length), text);
	free(text);
	return taken;
}

static void sow_import(void)
{
	sow_text("guid 0xa1\nsm_priority 015\nlmc 1\nrouting_engine minhop\nsweep_interval 30\n"
		 "m_key 0x1234\nm_key_lease_period 40\nm_key_protection_level 2\nsa_key 2\n"
		 "subnet_prefix 0xfe80000000000001\nnode_name_map_name /dev/null\n");
	sow_text("qos TRUE\nqos_max_vls 8\nqos_high_limit 4\nqos_vlarb_high 0:0,2:64\n"
		 "qos_vlarb_low 0:96,1:32\nqos_sl2vl 0,1,2,0,0,0,0,0,0,0,0,0,0,0,0,0\n");
	sow_text("congestion_control TRUE # on\ncc_key 0x7\ncc_sw_cong_setting_threshold 0x0f\n"
		 "cc_sw_cong_setting_marking_rate 10\ncc_ca_cong_setting_ccti_timer 0 150\n"
		 "cc_ca_cong_setting_ccti_min 0 1\ncc_cct 0:0,1:20,2:300\nlog_file \"(null)\"\n");
}

const struct target import_target = { "import", try_import, sow_import, 3000 };

static bool holds_records_of(const struct intent *a, const struct intent *b)
{
	const struct record *record;

	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		TAILQ_FOREACH(record, &b->records[kind], link) {
			const struct record *twin = intent_find(a, record->key);

			if (!twin || strcmp(twin->value, record->value) != 0 ||
			    twin->removed != record->removed ||
			    memcmp(&twin->stamp, &record->stamp, sizeof(twin->stamp)) != 0)
				return false;
		}
	}
	return true;
}

static bool same_state(const struct stored *a, const struct stored *b)
{
	return holds_records_of(a->intent, b->intent) && holds_records_of(b->intent, a->intent) &&
	       authors_digest(&a->intent->authors) == authors_digest(&b->intent->authors) &&
	       !memcmp(a->lids.owner, b->lids.owner, LID_LIMIT * sizeof(*a->lids.owner)) &&
	       !memcmp(a->m_keys, b->m_keys, sizeof(a->m_keys));
}

static bool try_state(const uint8_t *bytes, size_t size)
{
	struct stored first, second;
	struct problem problem;
	bool taken = stored_decode(&first, "state", (const char *)bytes, size, &problem);

	if (taken) {
		char *text = stored_encode(&first, &size);

		require(stored_decode(&second, "state", text, size, &problem), problem.text);
		require(same_state(&first, &second), "the state changes when it is stored");
		stored_free(&second);
		free(text);
	}
	stored_free(&first);
	return taken;
}

static void sow_state(void)
{
	sow_text("ibsm-state 1\nlid 0xa1 1 0\nlid 0xa2 49024 7\ndrain 0xb0 3\n"
		 "group ff12:401b:ffff::1 0xc000\nm_key 0x1234\nend 5\n");
}

const struct target state_target = { "state", try_state, sow_state, 1000 };
