/* Requests that are wrong, too many, or sent to a manager that is not master. */
#include "tests/sa/asking.h"

static struct model_mad *plain(struct model_port *from, uint8_t method, uint16_t attribute)
{
	return model_sa_request(from, method, attribute, 0, NULL, 0);
}

TEST(what_is_not_served_gets_its_status)
{
	bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	struct model_mad *trace =
		plain(host, UMAD_SA_METHOD_GET_TRACE_TABLE, UMAD_SA_ATTR_PATH_REC);

	assert_int_equal(answer_to(trace).status, UMAD_STATUS_METHOD_NOT_SUPPORTED);
	assert_int_equal(answer_to(plain(host, GET, 0x7777)).status,
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(answer_to(plain(host, SET, UMAD_SA_ATTR_NODE_REC)).status,
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(answer_to(plain(host, GET, UMAD_ATTR_INFORM_INFO)).status,
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(sm_context(model->managers[0]->sm)->totals.sa_refused, 4);
}

TEST(a_wrong_key_and_a_short_request_are_dropped_and_counted)
{
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port *host = model->hosts[1];
	struct model_mad *request = plain(host, TABLE, UMAD_SA_ATTR_NODE_REC);

	assert_int_equal(ask_with_key(host, 2, TABLE, UMAD_SA_ATTR_NODE_REC, 0, NULL, 0).status,
			 SILENCE);
	request->length = SA_HEADER + 8;
	put_be(request->bytes + 24, 3, 0x010107);
	assert_int_equal(answer_to(request).status, SILENCE);
	assert_int_equal(sm_context(manager->sm)->totals.sa_dropped, 2);
}

TEST(a_standby_stays_silent)
{
	bring_up(model, model_priority(9));
	model_start(model->hosts[5], NULL);
	assert_settles(model);
	struct model_mad *request = plain(model->hosts[1], GET, UMAD_ATTR_CLASS_PORT_INFO);

	request->dlid = model->hosts[5]->set.lid;
	assert_int_equal(answer_to(request).status, SILENCE);
}

static size_t count_answers(struct model_port *port)
{
	size_t count = 0;

	while (model_receive(port))
		count++;
	return count;
}

TEST(a_flood_loses_only_its_own_requests_and_holds_nobody_up)
{
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port *loud = model->hosts[1], *quiet = model->hosts[2];

	model_stall(manager, true);
	for (int i = 0; i < 300; i++)
		model_send(plain(loud, TABLE, UMAD_SA_ATTR_PATH_REC));
	model_run(model, MILLISECONDS);
	for (int i = 0; i < 64; i++)
		model_send(plain(quiet, GET, UMAD_ATTR_CLASS_PORT_INFO));
	model_run(model, MILLISECONDS);
	model_stall(manager, false);

	size_t to_quiet = 0, to_loud = 0;

	while (to_quiet < 64 && model_step(model, model->now + SECONDS)) {
		to_quiet += count_answers(quiet);
		to_loud += count_answers(loud);
	}
	assert_int_equal(to_quiet, 64);
	assert_in_range(to_loud, 0, 64);
	model_run(model, SECONDS);
	to_loud += count_answers(loud);
	assert_in_range(to_loud, 128, 300);
	assert_int_equal(to_loud + sm_context(manager->sm)->totals.sa_dropped, 300);
}

TEST(a_host_may_vanish_with_requests_waiting)
{
	struct model_manager *manager = bring_up(model, NULL);

	for (int i = 0; i < 8; i++)
		model_send(plain(model->hosts[3], TABLE, UMAD_SA_ATTR_SLVL_REC));
	model_run(model, 200);
	model_power(model->hosts[3]->node, false);
	assert_settles(model);
	assert_int_equal(sm_context(manager->sm)->totals.sa_refused, 4);
	assert_int_equal(answer_to(plain(model->hosts[1], TABLE, UMAD_SA_ATTR_SLVL_REC)).status, 0);
}

TEST(random_requests_leave_the_fabric_sound)
{
	static const uint8_t methods[] = { GET, TABLE, SET, SET, DELETE, UMAD_SA_METHOD_GET_MULTI };
	static const uint8_t attributes[] = { 0x01, 0x03, 0x11, 0x12, 0x13, 0x14, 0x15,
					      0x17, 0x18, 0x20, 0x30, 0x31, 0x33, 0x35,
					      0x35, 0x36, 0x38, 0x38, 0x38, 0x3a, 0xf3 };

	build_tree(model);
	model_hosts_on(model);
	struct model_manager *manager = bring_up(model, NULL);
	struct model_port *from = model->switches[0]->ports;

	for (int i = 0; i < 5000; i++) {
		uint8_t attribute = attributes[model_random(model, COUNT(attributes))];
		struct model_mad *request =
			plain(from, methods[model_random(model, COUNT(methods))], attribute);
		member_record member = membership(from, "ff12::1", 1 + model_random(model, 15));
		struct path_record path = path_between(from, model->hosts[i % 6]);
		uint8_t *data = request->bytes + SA_HEADER;

		if (attribute == UMAD_SA_ATTR_MCMEMBER_REC)
			memcpy(data, &member, sizeof(member));
		else
			memcpy(data, &path, sizeof(path));
		for (uint32_t changes = model_random(model, 4); changes > 0; changes--)
			data[model_random(model, 64)] = model_random(model, 256);
		put_be(request->bytes + 48, 8,
		       model_random(model, 1 << 23) >> model_random(model, 23) |
			       (i % 2 ? CREATE : 0));
		request->bytes[43] = i % 3 == 0;
		model_send(request);
		model_run(model, MILLISECONDS);
		count_answers(from);
	}
	assert_true(sm_context(manager->sm)->totals.sa_requests >= 5000);
	assert_settles(model);
}
