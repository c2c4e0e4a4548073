/* QoS and congestion control on the model. */
#include "tests/config/files.h"
#include "tests/model/testing.h"

enum { LOW, HIGH = 2, PATH_SL_AT = 53 };
enum { CC_SWITCH = 0x14, CC_ADAPTER = 0x16, CC_TABLE };

static struct config *classes(unsigned int storage_share)
{
	return config_of("[class storage]\nsl = 1, 4\nshare = %u\nservices = 0x1000-0x1fff\n"
			 "[class control]\nsl = 15\nshare = 10\npriority = high\n"
			 "[partition default]\nfull = all\n"
			 "[partition ops]\npkey = 2\nfull = all\nclass = control\n",
			 storage_share);
}

static unsigned int weight_of(const struct model_port *port, int table, unsigned int vl)
{
	unsigned int weight = 0;

	assert_non_null(port->set.arbitration);
	for (size_t i = 0; i < 32; i++)
		if (port->set.arbitration[table][2 * i] == vl)
			weight += port->set.arbitration[table][2 * i + 1];
	return weight;
}

static void assert_classes(const struct model_port *port, unsigned int storage_share)
{
	unsigned int inputs = port->node->kind == MODEL_SWITCH ? port->node->port_count : 0;

	for (unsigned int input = 0; input <= inputs; input++)
		for (unsigned int sl = 0; sl < 16; sl++)
			assert_int_equal(model_vl(port, input, sl),
					 sl == 15 ? 2 : sl == 1 || sl == 4);
	assert_int_not_equal(weight_of(port, LOW, 0), 0);
	assert_int_equal(weight_of(port, LOW, 0) * storage_share,
			 weight_of(port, LOW, 1) * (90 - storage_share));
	assert_int_not_equal(weight_of(port, HIGH, 2), 0);
	assert_int_equal(weight_of(port, HIGH, 0) + weight_of(port, LOW, 2), 0);
	assert_int_equal(port->set.high_limit, 1);
}

static void assert_classes_everywhere(const struct model *model, unsigned int storage_share)
{
	for (size_t i = 0; i < model->node_count; i++)
		for (int number = 1; number <= model->nodes[i]->port_count; number++)
			if (model->nodes[i]->ports[number].peer)
				assert_classes(&model->nodes[i]->ports[number], storage_share);
}

static uint64_t sets(const struct model_manager *manager, uint16_t attribute)
{
	return model_sent(manager, 1, UMAD_METHOD_SET, attribute);
}

static struct model_manager *start_classes(struct model *model)
{
	model_tree(model, 2, 1, 2);
	model->switches[0]->bulk_sl2vl = false;
	model->switches[1]->enhanced_port0 = true;
	struct model_manager *manager = model_start(model->hosts[0], classes(30));
	assert_settles(model);
	return manager;
}

TEST(every_port_gets_the_classes_and_gets_them_again_after_a_reset)
{
	start_classes(model);
	assert_classes_everywhere(model, 30);
	model_reset(model->switches[0]);
	model_reset(model->hosts[3]->node);
	assert_settles(model);
	assert_classes_everywhere(model, 30);
}

TEST(only_the_tables_that_differ_are_written)
{
	struct model_manager *manager = start_classes(model);

	model_mark(manager);
	model_reconfigure(manager, classes(30));
	assert_settles(model);
	assert_int_equal(model_sent(manager, 1, 0, UMAD_SM_ATTR_VL_ARB_TABLE), 0);
	model_kill(manager);
	model_start(model->hosts[0], classes(30));
	assert_settles(model);
	assert_int_equal(sets(manager, UMAD_SM_ATTR_VL_ARB_TABLE), 0);

	model_reconfigure(manager, classes(5));
	assert_settles(model);
	assert_classes_everywhere(model, 5);
	assert_int_equal(sets(manager, UMAD_SM_ATTR_SLVL_TABLE), 0);
	assert_int_equal(sets(manager, UMAD_SM_ATTR_VL_ARB_TABLE), 2 * 6 + 1);
}

TEST(a_reload_in_the_midst_of_another_leaves_no_mixture)
{
	struct model_manager *manager = start_classes(model);

	for (int round = 0; round < 40; round++) {
		unsigned int share = 1 + model_random(model, 89);

		model_reconfigure(manager, config_of("[class other]\nsl = 2-9\nshare = 50"));
		model_run(model, model_random(model, 3000));
		model_reconfigure(manager, classes(share));
		assert_settles(model);
		assert_classes_everywhere(model, share);
	}
}

TEST(classes_are_fitted_to_the_lanes_of_each_link)
{
	model_tree(model, 1, 1, 3);
	struct model_port *two = model->hosts[1], *one = model->hosts[2];

	two->vl_cap = 2;
	one->vl_cap = 1;
	model_start(model->hosts[0], classes(30));
	assert_settles(model);
	assert_int_equal(model_vl(two->peer, 1, 4), 1);
	assert_int_equal(model_vl(two->peer, 1, 15), 0);
	assert_int_equal(weight_of(two, LOW, 0) * 30, weight_of(two, LOW, 1) * 70);
	assert_int_equal(model_vl(one->peer, 1, 4), 0);
}

static unsigned int path_sl(const struct model *model, uint16_t pkey, uint64_t service)
{
	uint8_t record[64] = { 0 };

	put_be(record, 8, service);
	put_be(record + 40, 2, model->hosts[3]->set.lid);
	put_be(record + 42, 2, model->hosts[1]->set.lid);
	put_be(record + 50, 2, pkey);
	const struct model_mad *answer = model_ask(model_sa_request(
		model->hosts[1], UMAD_METHOD_GET, 0x35, 0x2033, record, sizeof(record)));
	assert_int_equal(mad_status(answer), 0);
	return answer->bytes[56 + PATH_SL_AT] & 0xf;
}

TEST(paths_get_the_sl_of_their_service_or_else_their_partition)
{
	start_classes(model);
	assert_int_equal(path_sl(model, 0xffff, 0x2000), 0);
	assert_int_equal(path_sl(model, 0x8002, 0x2000), 15);
	assert_int_equal(path_sl(model, 0x8002, 0x1fff), 1);
}

TEST(tables_that_are_no_longer_configured_stay_and_are_pointed_out)
{
	struct model_manager *manager = start_classes(model);

	model_reconfigure(manager, config_create());
	assert_settles(model);
	assert_int_equal(model_logged(manager, "QoS tables stay as they are"), 1);
	model_kill(manager);
	model_start(model->hosts[0], NULL);
	assert_settles(model);
	assert_int_equal(model_logged(manager, "configure [class] sections"), 1);
	assert_classes_everywhere(model, 30);

	model_reconfigure(manager, config_of("[class default]\nshare = 100"));
	assert_settles(model);
	assert_int_equal(model_vl(model->hosts[1], 0, 4), 0);
}

TEST(factory_tables_are_not_taken_for_a_policy)
{
	model_tree(model, 1, 1, 2);
	model_start_rival(model->hosts[0], 0, 1);
	assert_settles(model);
	struct model_manager *manager = model_start(model->hosts[1], model_priority(5));
	assert_converges(model, 60 * SECONDS);
	assert_true(model_is_master(manager));
	assert_int_not_equal(model_sent(manager, 1, UMAD_METHOD_GET, UMAD_SM_ATTR_SLVL_TABLE), 0);
	assert_int_equal(model_logged(manager, "found "), 0);
	/* Groups cannot be read off the fabric, so that one setting is always pointed out. */
	assert_int_equal(model_logged(manager, "configure ["), 1);
	assert_int_equal(model_logged(manager, "IPoIB gets MTU 2048"), 1);
}

static struct config *congestion(unsigned int threshold)
{
	char table[200 * sizeof(" 1:199")], *end = table;

	for (int i = 0; i < 200; i++)
		end += sprintf(end, " 1:%d", i);
	return config_of(
		"[congestion]\nthreshold = %u\nmarking-rate = 9\nccti-timer = 70\ntable =%s",
		threshold, table);
}

static void assert_adapter_setting(const struct model_port *host)
{
	const uint8_t *setting = model_congestion(host, CC_ADAPTER, 0);
	const uint8_t *block = model_congestion(host, CC_TABLE, 1);

	assert_true(setting && block);
	assert_int_equal(get_be(setting + 2, 2), 0xffff);
	assert_int_equal(get_be(setting + 4 + 15 * 8, 3), 70 << 8 | 1);
	assert_int_equal(get_be(block, 2), 127); /* the model holds two blocks */
	assert_int_equal(get_be(block + 4 + 63 * 2, 2), 1 << 14 | 127);
}

TEST(congestion_control_reaches_the_devices_that_have_it)
{
	model_tree(model, 2, 1, 2);
	struct model_node *leaf = model_node(model, "leaf0");

	model->hosts[2]->node->has_congestion_control = false;
	struct model_manager *manager = model_start(model->hosts[0], congestion(12));
	assert_settles(model);
	const uint8_t *setting = model_congestion(leaf->ports, CC_SWITCH, 0);
	assert_non_null(setting);
	assert_int_equal(get_be(setting, 4), 0x15);
	assert_int_equal(setting[35], 0x06); /* the ports that face hosts */
	assert_int_equal(setting[68], 12 << 4);
	assert_int_equal(get_be(setting + 74, 2), 9);
	assert_adapter_setting(model->hosts[3]);
	assert_int_equal(model_sent(manager, UMAD_CLASS_CONG_MGMT, UMAD_METHOD_SET, 0), 3 + 3 * 3);

	model_mark(manager);
	model_reconfigure(manager, congestion(0));
	assert_settles(model);
	assert_int_equal(setting[68], 0);
	assert_int_equal(model_sent(manager, UMAD_CLASS_CONG_MGMT, UMAD_METHOD_SET, 0), 3);

	model_reset(model->hosts[3]->node);
	struct model_port *newcomer = model_add_host(leaf);
	assert_settles(model);
	assert_adapter_setting(model->hosts[3]);
	assert_adapter_setting(newcomer);
	assert_int_equal(setting[35], 0x06 | 1 << newcomer->peer->number);
}

/* Both disturb only the requests to the node in model->context. */
static enum model_fate lose_congestion_mads(struct model *model, struct model_mad *mad)
{
	return mad_class(mad) == UMAD_CLASS_CONG_MGMT && mad->to->node == model->context
		       ? FATE_LOSE
		       : FATE_DELIVER;
}

static enum model_fate refuse_arbitration(struct model *model, struct model_mad *mad)
{
	if (mad->fate == FATE_FEIGN)
		put_be(mad->bytes + 4, 2, UMAD_SMP_DIRECTION | UMAD_STATUS_INVALID_ATTR_VALUE);
	return mad_method(mad) == UMAD_METHOD_SET && mad->to->node == model->context &&
			       mad_attribute(mad) == UMAD_SM_ATTR_VL_ARB_TABLE
		       ? FATE_FEIGN
		       : FATE_DELIVER;
}

TEST(congestion_settings_that_were_lost_are_sent_again)
{
	model_tree(model, 2, 1, 2);
	model->context = model->hosts[3]->node;
	model->meddle = lose_congestion_mads;
	model_start(model->hosts[0], congestion(12));
	model_run(model, SECONDS);
	assert_null(model_congestion(model->hosts[3], CC_ADAPTER, 0));
	model->meddle = NULL;
	model_run(model, 20 * SECONDS);
	assert_adapter_setting(model->hosts[3]);
}

TEST(a_device_that_never_answers_about_congestion_is_asked_ever_more_rarely)
{
	model_tree(model, 2, 1, 2);
	model->context = model->hosts[3]->node;
	model->meddle = lose_congestion_mads;
	struct model_manager *manager = model_start(model->hosts[0], congestion(12));

	model_run(model, 1200 * SECONDS);
	model_mark(manager);
	model_run(model, 1300 * SECONDS);
	assert_in_range(model_sent(manager, UMAD_CLASS_CONG_MGMT, 0, 0), 2, 6);
	assert_int_equal(manager->log_count, 0);
}

TEST(refused_qos_tables_are_reported_once_and_tried_again)
{
	model_tree(model, 2, 1, 2);
	model->context = model->hosts[3]->node;
	model->meddle = refuse_arbitration;
	struct model_manager *manager = model_start(model->hosts[0], classes(30));

	model_run(model, 100 * MILLISECONDS);
	assert_int_not_equal(model_logged(manager, "host3 refused its VL arbitration"), 0);
	model_mark(manager);
	model_run(model, 10 * SECONDS);
	assert_int_equal(manager->log_count, 0);
	model->meddle = NULL;
	model_run(model, 120 * SECONDS);
	assert_classes(model->hosts[3], 30);
}
