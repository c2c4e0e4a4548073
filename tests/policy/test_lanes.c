/* The limit on virtual lanes. The model sees any Active link that is restarted. */
#include "tests/config/files.h"
#include "tests/model/testing.h"

/* As OperationalVLs has them. */
enum { TWO_LANES = 2, FOUR_LANES, EIGHT_LANES };

static struct model_manager *start(struct model *model, int host, struct config *config)
{
	struct model_manager *manager = model_start(model->hosts[host], config);

	assert_settles(model);
	return manager;
}

static struct model_manager *start_limiting_rival(struct model *model, int host, uint8_t priority)
{
	struct model_manners manners = { .priority = priority, .sm_key = 1, .max_vls = TWO_LANES };
	struct model_manager *rival = model_start_rival_as(model->hosts[host], manners);

	model_run(model, 25 * SECONDS);
	assert_settles(model);
	assert_true(model_is_master(rival));
	return rival;
}

static void assert_every_link_has(const struct model *model, unsigned int code)
{
	for (size_t i = 0; i < model->node_count; i++)
		for (int number = 1; number <= model->nodes[i]->port_count; number++)
			if (model->nodes[i]->ports[number].peer)
				assert_int_equal(model->nodes[i]->ports[number].set.vls, code);
}

static void bounce(struct model *model, struct model_port *port)
{
	model_cut(port);
	assert_settles(model);
	model_mend(port);
	assert_settles(model);
}

TEST(each_limit_is_given_to_every_link)
{
	static const int lanes[] = { [1] = 1, 2, 4, 8, 15 };

	(void)model;
	for (unsigned int code = 1; code <= 5; code++) {
		struct model *each = model_create(code);

		model_tree(each, 2, 2, 2);
		model_hosts_on(each);
		start(each, 0, config_of("max-vls = %d", lanes[code]));
		assert_every_link_has(each, code < EIGHT_LANES ? code : EIGHT_LANES);
		model_destroy(each);
	}
}

TEST(a_manager_with_the_same_limit_restarts_no_link_after_us)
{
	model_tree(model, 4, 2, 4);
	start(model, 0, config_of("max-vls = 2"));
	start_limiting_rival(model, 5, 9);
}

TEST(without_the_limit_that_manager_restarts_every_host_link)
{
	model_tree(model, 4, 2, 4);
	start(model, 0, NULL);
	model->tolerated = 1 << RULE_LINK_BOUNCED;
	start_limiting_rival(model, 5, 9);
	assert_int_equal(model->violations[RULE_LINK_BOUNCED].count, 16);
}

TEST(the_limit_that_running_links_show_is_kept)
{
	model_tree(model, 4, 2, 4);
	model_kill(start_limiting_rival(model, 5, 9));
	struct model_manager *ours = start(model, 0, NULL);

	assert_int_equal(model_logged(ours, "max-vls = 2"), 1);
	bounce(model, model->hosts[3]);
	assert_int_equal(model->hosts[3]->counters[MODEL_LINK_DOWNED], 2);
	model_add_host(model_node(model, "leaf2"));
	model_reset(model_node(model, "spine1"));
	model_reconfigure(ours, config_create());
	assert_settles(model);
	assert_every_link_has(model, TWO_LANES);
	assert_int_equal(model_logged(ours, "max-vls"), 1);
	start_limiting_rival(model, 5, 9);
}

TEST(neither_narrow_devices_nor_one_odd_link_are_taken_for_a_limit)
{
	model_tree(model, 2, 1, 4);
	for (int host = 0; host < 7; host++)
		model->hosts[host]->vl_cap = TWO_LANES;
	model_kill(start(model, 0, NULL));
	model->hosts[7]->set.vls = model->hosts[7]->peer->set.vls = FOUR_LANES;
	struct model_manager *ours = start(model, 0, NULL);
	struct model_port *newcomer = model_add_host(model_node(model, "leaf1"));

	assert_settles(model);
	assert_int_equal(newcomer->set.vls, EIGHT_LANES);
	assert_int_equal(model_logged(ours, "max-vls"), 0);
}

TEST(a_new_limit_waits_for_each_link_to_come_up_again)
{
	model_tree(model, 2, 2, 2);
	struct model_manager *ours = start(model, 0, NULL);

	model_reconfigure(ours, config_of("max-vls = 2"));
	assert_settles(model);
	assert_every_link_has(model, EIGHT_LANES);
	assert_int_equal(model_logged(ours, "8 running links have other lanes"), 1);
	bounce(model, model->hosts[3]);
	bounce(model, model_port(model, "leaf1", 3));
	assert_int_equal(model->hosts[3]->set.vls, TWO_LANES);
	assert_int_equal(model_port(model, "leaf1", 3)->set.vls, TWO_LANES);
	model_reconfigure(ours, config_of("max-vls = 15"));
	assert_settles(model);
	assert_int_equal(model->hosts[3]->set.vls, TWO_LANES);
	bounce(model, model->hosts[3]);
	assert_int_equal(model->hosts[3]->set.vls, EIGHT_LANES);
}

static struct config *three_classes(const char *limit)
{
	return config_of("%s\n[class a]\nsl = 1\nshare = 20\n[class b]\nsl = 2\nshare = 30\n",
			 limit);
}

static void assert_class_b_shares_lane_0(const struct model_port *host)
{
	assert_int_equal(model_vl(host, 0, 1), 1);
	assert_int_equal(model_vl(host, 0, 2), 0);
	assert_int_equal(model_vl(host->peer, 1, 2), 0);
}

TEST(a_class_beyond_the_limit_shares_lane_0_once_its_link_has_the_limit)
{
	model_tree(model, 2, 1, 2);
	struct model_manager *ours = start(model, 0, three_classes(""));

	model_reconfigure(ours, three_classes("max-vls = 2"));
	assert_settles(model);
	assert_int_equal(model_logged(ours, "class b"), 1);
	assert_int_equal(model_vl(model->hosts[3], 0, 2), 2);
	bounce(model, model->hosts[3]);
	assert_class_b_shares_lane_0(model->hosts[3]);
}

TEST(a_class_beyond_a_limit_that_was_found_is_named)
{
	model_tree(model, 2, 1, 2);
	model_kill(start_limiting_rival(model, 1, 9));
	assert_int_equal(model_logged(start(model, 0, three_classes("")), "class b"), 1);
	assert_class_b_shares_lane_0(model->hosts[3]);
}
