/* Tells the settings of OpenSM and NVIDIA's manager that stand for a feature from mere tuning. */
#include "tools/opensm/losses.h"

#include <stdarg.h>
#include <string.h>

#include "sm/base/memory.h"

/* Many of NVIDIA's keys take 0 to leave a feature alone, 1 to turn it off, and this. */
enum { TURNED_ON = 2, MOST_KEYS = 8 };

#define STATIC_ROUTES \
	"Adaptive routing will stop: routes will be static, so some jobs will get less bandwidth."

typedef bool test_setting(const struct opensm_conf *conf, const struct opensm_entry *entry);

static bool is_on(const struct opensm_conf *conf, const struct opensm_entry *entry)
{
	uint64_t number;

	(void)conf;
	return !strcmp(entry->value, "TRUE") ||
	       (text_c_number(entry->value, &number) && number >= TURNED_ON);
}

static bool names_adaptive_engine(const struct opensm_entry *entry)
{
	return strcasestr(entry->value, "ar_") || strcasestr(entry->value, "dfp");
}

static bool is_adaptive(const struct opensm_conf *conf, const struct opensm_entry *entry)
{
	const struct opensm_entry *mask = opensm_find(conf, "ar_sl_mask");

	return names_adaptive_engine(entry) && (!mask || opensm_is_left(mask));
}

static bool is_static(const struct opensm_conf *conf, const struct opensm_entry *entry)
{
	return !is_adaptive(conf, entry);
}

static bool names_no_engine(const struct opensm_conf *conf)
{
	const struct opensm_entry *engine = opensm_find(conf, "routing_engine");

	return !engine || !strcasecmp(engine->value, "(null)");
}

static bool has_default_engine(const struct opensm_conf *conf, const struct opensm_entry *entry)
{
	(void)entry;
	return names_no_engine(conf);
}

/* NVIDIA's manager writes these keys into every file, but only its adaptive engines heed them. */
static bool has_adaptive_engine(const struct opensm_conf *conf, const struct opensm_entry *entry)
{
	(void)entry;
	return names_no_engine(conf) || names_adaptive_engine(opensm_find(conf, "routing_engine"));
}

/* The gravest come first. A key counts if it is neither carried nor off, and passes any test. */
static const struct feature {
	const char *keys[MOST_KEYS];
	test_setting *test;
	const char *loss;
} features[] = {
	{ { "m_key_per_port" },
	  is_on,
	  "ibsmd may be locked out of the fabric: each port has its own M_Key, and ibsmd knows "
	  "only one. Turn this off, and let the present manager sweep, before a takeover." },
	{ { "nvlink_enable" }, is_on, "ibsmd cannot manage NVLink. Keep the present manager." },
	{ { "planarized_routing_enabled" },
	  is_on,
	  "ibsmd does not take over a fabric that has planes. Keep the present manager for one." },
	{ { "partition_config_file" },
	  NULL,
	  "The file of partitions that this names was not found. Copy it into the folder and "
	  "import again, or new hosts will not get their partitions." },
	{ { "tenants_policy_enabled" },
	  is_on,
	  "The tenants policy will not be applied. Make its tenants with `ibsmquery partition "
	  "add`." },
	{ { "virt_enabled" },
	  is_on,
	  "Virtual functions (SR-IOV) and the second half of Socket Direct adapters will stay "
	  "down, as ibsmd serves only physical ports." },
	{ { "routing_engine", "adv_routing_engine" }, is_adaptive, STATIC_ROUTES },
	{ { "ar_sl_mask" },
	  has_default_engine,
	  STATIC_ROUTES " NVIDIA's manager routes adaptively when no engine is named." },
	{ { "sharp_enabled" },
	  is_on,
	  "SHARP will stop, as ibsmd does not set it up: hosts will compute collectives "
	  "themselves." },
	{ { "shield_mode" },
	  has_adaptive_engine,
	  "SHIELD will stop: traffic will avoid a failed link only once ibsmd has moved its "
	  "routes." },
	{ { "hbf_sl_mask" },
	  has_adaptive_engine,
	  "Hash-based forwarding will stop: a switch will have one route to each LID." },
	{ { "mlnx_congestion_control" },
	  is_on,
	  "NVIDIA's congestion control will not be set up. ibsmd has only the standard kind, in "
	  "[congestion]." },
	{ { "rtr_aguid_enable", "router_policy_enabled", "global_flid_start", "local_flid_start",
	    "prefix_routes_file" },
	  NULL,
	  "Paths through routers to other subnets will not be set up." },
	{ { "allowed_sm_guids" },
	  NULL,
	  "ibsmd has no list of allowed managers, and trusts any that has its SM_Key. Add its port "
	  "to this list before it stands by." },
	{ { "ignore_other_sm" },
	  is_on,
	  "ibsmd never ignores another manager. Turn this off before ibsmd runs, or both may be "
	  "master." },
	{ { "cc_key_enable", "vs_key_enable", "n2n_key_enable" },
	  is_on,
	  "The keys that guard congestion control, vendor and node-to-node management will not be "
	  "set, so a device that restarts will be without them." },
	{ { "sa_enhanced_trust_model", "sa_rate_threshold", "service_name2key_map_file" },
	  NULL,
	  "These restrictions on hosts' requests will end. ibsmd has fixed limits of its own." },
	{ { "allow_both_pkeys" },
	  is_on,
	  "No port will be both a full and a limited member of a partition: `both` will mean "
	  "full." },
	{ { "part_enforce", "no_partition_enforcement" },
	  NULL,
	  "Switches will enforce configured partitions in both directions, which cannot be turned "
	  "off." },
	{ { "held_back_sw_file", "hm_ports_health_policy_file" },
	  NULL,
	  "The switches and ports that this file keeps out of service will carry traffic. Use "
	  "`ibsmquery drain` on them." },
	{ { "hm_unhealthy_ports_checks", "babbling_port_policy" },
	  is_on,
	  "Unhealthy ports will not be isolated or disabled. ibsmd only routes round links that "
	  "flap, and reports the rest in `ibsmquery health`." },
	{ { "fast_recovery_enabled", "port_recovery_policy_enabled" },
	  is_on,
	  "Switches will not be set up to recover or shut off bad links by themselves." },
	{ { "topo_config_enabled" },
	  is_on,
	  "Links that differ from the topology file will not be kept out of service." },
	{ { "issu_mode" },
	  is_on,
	  "Switches will not be upgraded in service. Drain a switch before its upgrade." },
	{ { "qos_policy_file" },
	  NULL,
	  "The QoS policy that this names was not found, so its SLs are not carried over." },
	{ { "enhanced_qos_policy_file" },
	  NULL,
	  "Limits on the bandwidth of ports will not be set." },
	{ { "routing_engine" },
	  is_static,
	  "ibsmd does not have this routing engine. It keeps the tables that it finds if they are "
	  "sound, and plans new routes with its own updn." },
	{ { "rch_policy_file", "topo_policy_file" },
	  NULL,
	  "Routing chains will end: one engine will route the whole fabric." },
	{ { "root_guid_file", "cn_guid_file", "io_guid_file", "guid_routing_order_file",
	    "hop_weights_file", "port_search_ordering_file", "ids_guid_file", "lfts_file" },
	  NULL,
	  "Files that steer the routing will not be read. ibsmd finds roots and order by itself." },
	{ { "force_link_speed", "force_link_speed_ext", "force_link_width" },
	  NULL,
	  "Link speeds and widths will not be forced, so a device that restarts uses its own." },
	{ { "max_op_vls_ca", "max_op_vls_sw", "max_op_vls_rtr" },
	  NULL,
	  "There will be one limit on virtual lanes, max-vls, for all kinds of port." },
	{ { "adaptive_timeout_sl_mask" },
	  NULL,
	  "Adaptive timeouts will not be set up on adapters." },
	{ { "device_configuration_file", "fabric_mode_policy_file" },
	  NULL,
	  "The device settings in this file will not be applied." },
	{ { "disable_multicast" }, is_on, "Multicast cannot be turned off." },
	{ { "sm_sl" }, NULL, "Hosts will reach the manager on SL 0." },
	{ { "master_sm_lid" },
	  NULL,
	  "The master will not have a fixed LID, but that of its port." },
	{ { "event_plugin_name", "plugin_name" },
	  NULL,
	  "Plugins will not be loaded, so whatever they feed, such as UFM, will get no data. ibsmd "
	  "has `ibsmquery events` and `ibsmquery metrics`." },
};

void opensm_lose(struct opensm_conf *conf, const char *source, unsigned int line,
		 const char *format, ...)
{
	struct problem sentence, loss;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence.text, sizeof(sentence.text), format, arguments);
	va_end(arguments);
	fail(&loss, "%s (%s, line %u)", sentence.text, source, line);
	/* A rule with several ranges would say the same for each. */
	if (!conf->loss_count || strcmp(conf->losses[conf->loss_count - 1], loss.text) != 0)
		*APPEND(conf->losses, conf->loss_count) = or_die(strdup(loss.text));
}

static void judge(struct opensm_conf *conf, const struct feature *feature)
{
	for (size_t i = 0; i < MOST_KEYS && feature->keys[i]; i++) {
		const struct opensm_entry *entry = opensm_find(conf, feature->keys[i]);

		if (entry && opensm_is_left(entry) &&
		    (!feature->test || feature->test(conf, entry))) {
			opensm_lose(conf, feature->keys[i], entry->line, "%s", feature->loss);
			return;
		}
	}
}

void opensm_find_lost_features(struct opensm_conf *conf)
{
	char **others = conf->losses;
	size_t count = conf->loss_count;

	conf->losses = NULL;
	conf->loss_count = 0;
	for (size_t i = 0; i < COUNT(features); i++)
		judge(conf, &features[i]);
	for (size_t i = 0; i < count; i++)
		*APPEND(conf->losses, conf->loss_count) = others[i];
	free(others);
}
