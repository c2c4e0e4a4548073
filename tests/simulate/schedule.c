/* The faults that a schedule is drawn from. Each does nothing if it finds no victim. */
#include "tests/simulate/schedule.h"

#include <stdio.h>

enum { MOST_MANAGERS = 3, MOST_STEPS = 12, GROUPS = 4 };

/* Longer than a silent master gets, and than any hold-down that a schedule can earn. */
#define RECOVERY_TIME (200 * SECONDS)

/* A hand moves the cable, and the new link trains. */
#define PLUGGING_TIME (3 * SECONDS)

static void say(const struct model *model, const char *subject, const char *what)
{
	if (model->verbose)
		fprintf(stderr, "%11.6f * %s %s\n", (double)model->now / SECONDS, subject, what);
}

static void pause_a_while(struct model *model)
{
	static const uint32_t longest[] = { 100, 3000, 30000, 500000, 3000000, 15000000, 45000000 };

	model_run(model, model_random(model, longest[between(model, 0, 6)]));
}

static struct model_manager *any_manager(struct model *model)
{
	return model->managers[model_random(model, model->manager_count)];
}

static void start(struct model_port *port)
{
	struct model *model = port->node->model;

	if (!port->node->off && !(port->manager && model_is_running(port->manager)))
		model_start(port, site_config(model));
}

static void toggle_cable(struct model *model)
{
	struct model_port *port = any_port(model, true);

	if (port)
		(port->cut ? model_mend : model_cut)(port);
}

static void flap_cable(struct model *model)
{
	struct model_port *port = any_port(model, true);

	for (int flaps = between(model, 1, 4); port && flaps > 0; flaps--) {
		model_cut(port);
		model_run(model, model_random(model, one_in(model, 2) ? 500 : 500000));
		model_mend(port);
		model_run(model, model_random(model, one_in(model, 2) ? 5000 : 500000));
	}
}

static void move_cable(struct model *model)
{
	struct model_port *port = any_port(model, true), *spare = any_port(model, false);

	if (!port || !spare)
		return;
	model_unplug(port);
	model_run(model, PLUGGING_TIME);
	pause_a_while(model);
	model_connect(port, spare);
}

static void replace_adapter(struct model *model)
{
	struct model_port *old = any_host(model), *socket = old->peer;

	if (!socket || old->manager)
		return;
	model_unplug(old);
	model_run(model, PLUGGING_TIME);
	pause_a_while(model);
	struct model_node *node = model_add(model, MODEL_ADAPTER, 1, "new%zu", model->node_count);

	model_host_on(&node->ports[1]);
	model_connect(&node->ports[1], socket);
}

static void toggle_power(struct model *model)
{
	struct model_node *node = any_node(model);

	model_power(node, node->off);
}

static void reset_node(struct model *model)
{
	model_reset(any_node(model));
}

static void toggle_mute(struct model *model)
{
	struct model_node *node = any_node(model);

	node->mute = !node->mute && !node->ports[1].manager;
	say(model, node->name, node->mute ? "falls silent" : "answers");
}

static void wake_adapter(struct model *model, void *subject)
{
	struct model_node *node = subject;

	node->mute = false;
	say(model, node->name, "answers");
}

/* A host's agent stops in the middle of a sweep, as when its driver loads, and soon returns. */
static enum model_fate let_adapters_doze(struct model *model, struct model_mad *mad)
{
	const struct site *site = model->context;
	struct model_node *node = mad->to->node;

	if (!site->dozing || mad_class(mad) != UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    node->kind != MODEL_ADAPTER || node->mute || node->ports[1].manager ||
	    model_random(model, 1000) >= site->dozing)
		return FATE_DELIVER;
	node->mute = true;
	say(model, node->name, "dozes");
	model_after(model, model_random(model, 3 * SECONDS), wake_adapter, node);
	return FATE_DELIVER;
}

static void toggle_traps(struct model *model)
{
	struct model_node *node = any_node(model);

	node->trapless = !node->trapless;
	say(model, node->name, node->trapless ? "loses its traps" : "sends traps");
}

static void change_noise(struct model *model)
{
	bool noisy = !one_in(model, 3);

	for (int fate = FATE_LOSE; fate <= FATE_VANISH; fate++)
		model->noise[fate] = noisy && one_in(model, 2) ? model_random(model, 50) : 0;
	say(model, "the wire", noisy ? "is noisy" : "is clean");
}

static void raise_storm(struct model *model)
{
	static const uint16_t numbers[] = { 128, 129, 131, 144, 145, 257, 999 };
	struct model_port *port = any_port(model, true);
	uint16_t number = numbers[between(model, 0, 6)];

	for (int traps = between(model, 1, 40); port && traps > 0; traps--) {
		model_trap(port, number);
		model_run(model, 100);
	}
}

static void change_membership(struct model *model)
{
	uint8_t mgid[16] = { 0xff, 0x12, 0x40, 0x1b };

	for (int changes = between(model, 1, 6); changes > 0; changes--) {
		struct model_port *host = any_host(model);

		put_be(mgid + 4, 2, site_pkey(host));
		mgid[15] = between(model, 1, GROUPS);
		if (model_membership(host, mgid))
			model_leave(host, mgid);
		else
			model_join(host, mgid, one_in(model, 4) ? 8 : 1);
	}
}

static void kill_or_start(struct model *model)
{
	struct model_manager *manager = any_manager(model);

	if (!model_is_running(manager))
		start(manager->port);
	else if (one_in(model, 2))
		model_kill(manager);
	else
		manager->crash_after = between(model, 1, 100);
}

static void restart(struct model *model)
{
	struct model_manager *manager = any_manager(model);

	if (manager->sm && !manager->stalled && one_in(model, 2))
		model_stop(manager);
	model_kill(manager);
	if (manager->state && one_in(model, 4))
		manager->state_size = model_random(model, manager->state_size);
	start(manager->port);
}

static void toggle_stall(struct model *model)
{
	struct model_manager *manager = any_manager(model);

	if (manager->sm)
		model_stall(manager, !manager->stalled);
}

static void toggle_disk(struct model *model)
{
	struct model_manager *manager = any_manager(model);

	manager->disk_failure = manager->disk_failure ? NULL : "No space left on device";
}

static void give_command(struct model *model)
{
	struct model_manager *manager = any_manager(model);
	struct model_port *port = any_port(model, true);
	int command = between(model, 0, 3);
	struct problem problem;

	if (!manager->sm || manager->stalled || !port)
		return;
	say(model, manager->port->node->name, "gets a command");
	if (command == 0)
		sm_reroute(manager->sm, &problem);
	else if (command == 1)
		sm_hand_over(manager->sm, &problem);
	else if (command == 2)
		sm_drain(manager->sm, port->node->guid, port->number, !one_in(model, 3), &problem);
	else
		model_reconfigure(manager, site_config(model));
	model_wake(manager);
}

static void (*const faults[])(struct model *) = {
	toggle_cable,    toggle_cable,      toggle_cable,      flap_cable,  move_cable,
	replace_adapter, toggle_power,      reset_node,        reset_node,  toggle_mute,
	toggle_traps,    change_noise,      raise_storm,       restart,     kill_or_start,
	toggle_stall,    change_membership, change_membership, toggle_disk, give_command,
};

/* Half the time, what was cut or switched off stays so. */
static void stop_faults(struct model *model)
{
	bool repair = one_in(model, 2);

	say(model, "the faults", "stop");
	memset(model->noise, 0, sizeof(model->noise));
	model->meddle = NULL;
	for (size_t i = 0; i < model->node_count; i++) {
		struct model_node *node = model->nodes[i];

		node->mute = node->trapless = false;
		if (repair || node == model->managers[0]->port->node)
			model_power(node, true);
		for (int number = 1; repair && number <= node->port_count; number++)
			if (node->ports[number].cut)
				model_mend(&node->ports[number]);
	}
	for (size_t i = 0; i < model->manager_count; i++) {
		model->managers[i]->crash_after = 0;
		if (model->managers[i]->stalled)
			model_stall(model->managers[i], false);
	}
	start(model->managers[0]->port);
}

const char *schedule_run(struct model *model)
{
	struct site site;

	model->tolerated |= 1 << RULE_WRITERS_MET;
	random_fabric(model);
	random_site(model, &site);
	model->meddle = let_adapters_doze;
	model_hosts_on(model);
	for (int managers = between(model, 1, MOST_MANAGERS); managers > 0; managers--) {
		start(any_host(model));
		pause_a_while(model);
	}
	for (int steps = between(model, 0, MOST_STEPS); steps > 0; steps--) {
		faults[model_random(model, sizeof(faults) / sizeof(*faults))](model);
		pause_a_while(model);
	}
	stop_faults(model);

	/* The fabric has to be sound, and still so after the next light sweep. */
	const char *verdict = model_converge(model, RECOVERY_TIME);

	if (verdict)
		return verdict;
	model_run(model, 12 * SECONDS);
	return model_converge(model, RECOVERY_TIME);
}
