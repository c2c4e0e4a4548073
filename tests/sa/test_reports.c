/* Reports to subscribers that are slow or dead. The model sees more than 16 left waiting. */
#include "tests/sa/asking.h"

enum { LIVING_QP = 9, DEAD_QP = 10, CREATED = 66, DELETED = 67 };

static int subscribe(struct model_port *host, uint32_t qp, uint16_t trap)
{
	struct inform_info info = {
		.first_lid = 0xffff,
		.is_generic = 1,
		.subscribe = 1,
		.type = 0xffff,
		.trap = htobe16(trap),
		.producer = { 0xff, 0xff, 0xff },
	};
	struct model_mad *request =
		model_sa_request(host, SET, UMAD_ATTR_INFORM_INFO, 0, &info, sizeof(info));

	request->source_qp = qp;
	return answer_to(request).status;
}

static size_t subscriptions(struct model *model)
{
	return ask_trusted(model->hosts[0], TABLE, UMAD_SA_ATTR_INFORM_INFO_REC, 0,
			   &(struct inform_record){ 0 })
		.count;
}

static bool is_report(const struct model_mad *mad)
{
	return mad_class(mad) == UMAD_CLASS_SUBN_ADM && mad_method(mad) == UMAD_METHOD_REPORT;
}

static enum model_fate lose_at_dead_qps(struct model *model, struct model_mad *mad)
{
	(void)model;
	return is_report(mad) && mad->target_qp >= DEAD_QP ? FATE_LOSE : FATE_DELIVER;
}

/* Each group brings a notice of its creation, and then one of its end. */
static void make_news(struct model *model, int first, int groups)
{
	for (int i = first; i < first + groups; i++) {
		char mgid[32];

		snprintf(mgid, sizeof(mgid), "ff12::%x", i);
		join(model->hosts[0], mgid, FULL);
		leave(model->hosts[0], mgid, FULL);
	}
}

/* A Report whose answer was lost comes twice in a row. */
static void assert_heard_in_order(struct model_port *host, int first, int groups)
{
	int expected = 2 * first;

	for (const struct model_mad *mad; (mad = model_receive(host));) {
		const struct notice *notice = (const struct notice *)(mad->bytes + SA_HEADER);
		int heard = 2 * (int)get_be(notice->gid + 14, 2) + be16toh(notice->trap) - CREATED;

		assert_true(is_report(mad));
		assert_in_range(heard, expected - 1, expected);
		expected = heard + 1;
	}
	assert_int_equal(expected, 2 * (first + groups));
}

static struct model_manager *bring_up_subscribers(struct model *model, int dead_on_each)
{
	model_tree(model, 5, 2, 10);
	struct model_manager *manager = bring_up(model, NULL);

	for (size_t i = 1; i < model->host_count; i++) {
		for (int dead = 0; dead < dead_on_each; dead++)
			assert_int_equal(subscribe(model->hosts[i], DEAD_QP + dead, ALL_TRAPS), 0);
		assert_int_equal(subscribe(model->hosts[i], LIVING_QP, CREATED), 0);
		assert_int_equal(subscribe(model->hosts[i], LIVING_QP, DELETED), 0);
	}
	model->meddle = lose_at_dead_qps;
	return manager;
}

static void assert_all_heard(struct model *model, int first, int groups)
{
	for (size_t i = 1; i < model->host_count; i++)
		assert_heard_in_order(model->hosts[i], first, groups);
	assert_null(model_broken_rule(model));
}

TEST(dead_subscribers_hold_up_no_others_and_are_given_up)
{
	struct model_manager *manager = bring_up_subscribers(model, 1);

	make_news(model, 1, 50);
	model_run(model, SECONDS);
	assert_all_heard(model, 1, 50);
	for (int group = 51; group < 150; group++) {
		make_news(model, group, 1);
		model_run(model, 5 * MILLISECONDS);
		assert_all_heard(model, group, 1);
		model_run(model, SECONDS);
	}
	assert_int_equal(subscriptions(model), 2 * 49);
	assert_true(model_logged(manager, "answers no Report"));
	assert_int_equal(sm_context(manager->sm)->totals.sa_dropped, 0);
}

TEST(a_host_whose_programs_have_died_can_subscribe_again)
{
	bring_up(model, NULL);
	for (int dead = 0; dead < 32; dead++)
		assert_int_equal(subscribe(model->hosts[1], DEAD_QP + dead, CREATED), 0);
	model->meddle = lose_at_dead_qps;
	make_news(model, 1, 1);
	model_run(model, 90 * SECONDS);
	assert_int_equal(subscribe(model->hosts[1], LIVING_QP, CREATED), 0);
	assert_null(model_broken_rule(model));
}

static enum model_fate lose_all_reports(struct model *model, struct model_mad *mad)
{
	(void)model;
	return is_report(mad) ? FATE_LOSE : FATE_DELIVER;
}

TEST(a_subscriber_that_pauses_for_half_a_minute_misses_nothing)
{
	bring_up_subscribers(model, 0);
	model->meddle = lose_all_reports;
	make_news(model, 1, 10);
	model_run(model, 30 * SECONDS);
	model->meddle = NULL;
	model_run(model, 60 * SECONDS);
	assert_all_heard(model, 1, 10);
	assert_int_equal(subscriptions(model), 2 * 49);
}

static enum model_fate disturb_reports(struct model *model, struct model_mad *mad)
{
	if ((mad_method(mad) & ~UMAD_METHOD_RESP_MASK) != UMAD_METHOD_REPORT ||
	    model_random(model, 25))
		return lose_at_dead_qps(model, mad);
	if (is_report(mad))
		return model_random(model, 2) ? FATE_LOSE : FATE_VANISH;
	return model_random(model, 2) ? FATE_LOSE : FATE_DELAY;
}

TEST(reports_keep_their_order_whatever_is_lost)
{
	bring_up_subscribers(model, 2);
	model->meddle = disturb_reports;
	make_news(model, 1, 30);
	model_run(model, 200 * SECONDS);
	assert_all_heard(model, 1, 30);
	assert_int_equal(subscriptions(model), 2 * 49);
}

TEST(subscribers_may_go_down_while_their_reports_are_under_way)
{
	bring_up_subscribers(model, 1);
	make_news(model, 1, 5);
	for (size_t i = 2; i < model->host_count; i++)
		model_power(model->hosts[i]->node, false);
	make_news(model, 6, 5);
	model_run(model, 90 * SECONDS);
	assert_heard_in_order(model->hosts[1], 1, 10);
	assert_int_equal(subscriptions(model), 2);
	assert_null(model_broken_rule(model));
}

TEST(a_subscriber_that_falls_too_far_behind_loses_the_oldest_notices)
{
	enum { KEPT = 65536 / 2 };
	struct model_manager *manager = bring_up(model, NULL);

	assert_int_equal(subscribe(model->hosts[1], LIVING_QP, ALL_TRAPS), 0);
	model->meddle = lose_all_reports;
	make_news(model, 1, KEPT + 10);
	model->meddle = NULL;
	model_run(model, 60 * SECONDS);
	assert_heard_in_order(model->hosts[1], 11, KEPT);
	assert_true(model_logged(manager, "the oldest is dropped"));
}
