/* The faults that a schedule is drawn from. Each does nothing if it finds no victim. */
#include "tests/simulate/schedule.h"

#include <stdio.h>

#include "sm/base/memory.h"
#include "sm/policy/policy.h"

enum { MOST_STEPS = 12, GROUPS = 4 };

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

static struct ledger *ledger_of(const struct model *model)
{
	return &((struct site *)model->context)->ledger;
}

static struct config *read_config(struct model_manager *manager)
{
	struct model *model = manager->port->node->model;
	const struct site *site = model->context;

	return site_config(model, site->editions[manager->index]);
}

static void watch_ledger(struct model_manager *manager)
{
	ledger_watch(ledger_of(manager->port->node->model), manager);
}

static void read_line(struct model_manager *manager, const struct event *event)
{
	ledger_read_line(ledger_of(manager->port->node->model), event);
}

static void start(struct model_port *port)
{
	struct model *model = port->node->model;
	struct site *site = model->context;

	if (port->node->off || (port->manager && model_is_running(port->manager)))
		return;
	unsigned int *edition =
		&site->editions[port->manager ? port->manager->index : model->manager_count];

	if (!port->manager)
		*edition = model_random(model, 2);
	struct model_manager *manager = model_start(port, site_config(model, *edition));

	manager->read_config = read_config;
	if (manager->state_refused)
		ledger_note_damage(&site->ledger, manager);
	/* It was killed before it had stored a reload, so its file counts as newly edited. */
	if (sm_policy(manager->sm)->prefers_files)
		ledger_note_edit(&site->ledger);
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
	else if (one_in(model, 3))
		manager->crash_at_save = between(model, 1, 2);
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

/* A master, if there is one and if the dice do not say otherwise. NULL if it cannot be asked. */
static struct model_manager *manager_to_ask(struct model *model)
{
	struct model_manager *manager = any_manager(model);

	for (int tries = 0; tries < 3 && !model_is_master(manager); tries++)
		manager = any_manager(model);
	if (!manager->sm || manager->stalled)
		return NULL;
	say(model, manager->port->node->name, "gets a command");
	model_wake(manager);
	if (one_in(model, 8))
		manager->crash_after = between(model, 1, 60);
	return manager;
}

/* Commands often return to a port, so that they undo each other and meet across a split. */
static const struct model_port *port_to_drain(struct model *model)
{
	const struct ledger *ledger = ledger_of(model);
	const struct model_port *port = NULL;

	if (ledger->count && !one_in(model, 3))
		port = ledger->entries[model_random(model, ledger->count)].port;
	for (int tries = 0;
	     tries < 5 && !(port && port->peer && port->peer->node->kind == MODEL_SWITCH &&
			    port->node->kind == MODEL_SWITCH);
	     tries++)
		port = any_port(model, true);
	return port;
}

static void toggle_drain(struct model *model)
{
	struct model_manager *manager = manager_to_ask(model);
	const struct model_port *port = port_to_drain(model);
	const struct node *node =
		manager && port ? fabric_node(&sm_context(manager->sm)->fabric, port->node->guid)
				: NULL;
	struct problem problem;

	if (!node)
		return;
	const struct port *near = &node->ports[port->number];
	const struct port *far = near->peer ? near->peer : near->last_peer;
	bool drained = !near->drained, far_was_drained = far && far->drained;

	if (!sm_drain(manager->sm, node->guid, port->number, drained, &problem))
		return;
	ledger_note_drain(ledger_of(model), manager, port, drained);
	for (size_t i = 0; !drained && far_was_drained && i < model->switch_count; i++)
		if (model->switches[i]->guid == far->node->guid)
			ledger_note_drain(ledger_of(model), manager,
					  &model->switches[i]->ports[far->number], false);
}

static void reload(struct model *model)
{
	struct model_manager *manager = manager_to_ask(model);
	struct site *site = model->context;

	if (!manager)
		return;
	site->editions[manager->index] = model_random(model, 4);
	struct config *config = read_config(manager);

	sm_reload(manager->sm, false);
	ledger_note_reload(&site->ledger, manager, config);
	config_destroy(config);
}

/* Few names, so that jobs are replaced and removed too. */
static void change_job(struct model *model)
{
	struct model_manager *manager = manager_to_ask(model);
	const char name[] = { (char)('a' + model_random(model, 3)), '\0' };
	uint64_t guids[16];
	struct job_request request = { name, guids, COUNT(guids), .all_to_all = one_in(model, 4) };
	struct problem problem;

	if (!manager)
		return;
	request.seconds = model_random(model, 20);
	for (size_t i = 0; i < COUNT(guids); i++)
		guids[i] = model->hosts[model_random(model, model->host_count)]->guid;
	if (one_in(model, 4))
		sm_remove_job(manager->sm, name, &problem);
	else
		sm_add_job(manager->sm, &request, &problem);
}

/* A few hosts get most of the commands, so that those meet across a split. */
static void change_tenant(struct model *model)
{
	struct model_manager *manager = manager_to_ask(model);
	const struct model_port *port =
		model->hosts[model_random(model, one_in(model, 4) ? model->host_count : 2)];
	struct tenant_change change = { "the schedule", .mtu = NOT_GIVEN, .rate = NOT_GIVEN,
					.sl = NOT_GIVEN, .ipoib = NOT_GIVEN };
	struct problem problem;
	bool adds = !one_in(model, 3);

	if (!manager)
		return;
	json_t *members = json_pack("[o]", guid_json(port->guid));

	change.pkey = FIRST_TENANT_KEY + model_random(model, TENANT_COUNT);
	change.limited = one_in(model, 3);
	change.members = members;
	if ((adds ? sm_add_to_tenant : sm_remove_from_tenant)(manager->sm, &change, &problem))
		ledger_note_member(ledger_of(model), manager, port);
	json_decref(members);
}

static void give_command(struct model *model)
{
	static bool (*const commands[])(struct sm *,
					struct problem *) = { sm_reroute, sm_resweep, sm_read_pkeys,
							      sm_hand_over, sm_undo_handover };
	struct model_manager *manager = manager_to_ask(model);
	struct problem problem;

	if (manager)
		commands[model_random(model, COUNT(commands))](manager->sm, &problem);
}

static bool is_on_first_side(const struct model_node *node, uint32_t sides)
{
	return sides >> node->index % 31 & 1;
}

/* Cuts every cable between two random sets of switches. */
static void split(struct model *model)
{
	uint32_t sides = one_in(model, 2) ? model_random(model, UINT32_C(1) << 31)
					  : (1U << between(model, 1, 30)) - 1;

	for (size_t i = 0; i < model->switch_count; i++) {
		struct model_node *sw = model->switches[i];

		for (struct model_port *port = sw->ports + 1; port <= sw->ports + sw->port_count;
		     port++)
			if (port->peer && !port->cut && port->peer->node->kind == MODEL_SWITCH &&
			    is_on_first_side(sw, sides) !=
				    is_on_first_side(port->peer->node, sides))
				model_cut(port);
	}
}

static void mend_cables(struct model *model)
{
	for (size_t i = 0; i < model->node_count; i++)
		for (int number = 1; number <= model->nodes[i]->port_count; number++)
			if (model->nodes[i]->ports[number].cut)
				model_mend(&model->nodes[i]->ports[number]);
}

static void (*const faults[])(struct model *) = {
	toggle_cable, toggle_cable,      toggle_cable,
	flap_cable,   move_cable,        replace_adapter,
	toggle_power, reset_node,        reset_node,
	toggle_mute,  toggle_traps,      change_noise,
	raise_storm,  restart,           kill_or_start,
	toggle_stall, change_membership, change_membership,
	toggle_disk,  give_command,      toggle_drain,
	reload,       change_tenant,     change_job,
	change_job,
};

/* One schedule in four is drawn from these, which bear on the intent. */
static void (*const changes[])(struct model *) = {
	toggle_drain,  toggle_drain,  toggle_drain,  reload,        reload,        give_command,
	kill_or_start, kill_or_start, restart,       split,         mend_cables,   toggle_stall,
	toggle_disk,   change_noise,  change_tenant, change_tenant, change_tenant,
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
	}
	if (repair)
		mend_cables(model);
	for (size_t i = 0; i < model->manager_count; i++) {
		model->managers[i]->crash_after = model->managers[i]->crash_at_save = 0;
		if (model->managers[i]->stalled)
			model_stall(model->managers[i], false);
	}
	start(model->managers[0]->port);
}

const char *schedule_run(struct model *model, unsigned int *changes_judged)
{
	struct site site;
	bool is_about_intent = one_in(model, 4);

	model->tolerated |= 1 << RULE_WRITERS_MET;
	random_fabric(model);
	random_site(model, &site);
	model->meddle = let_adapters_doze;
	model->after_turn = watch_ledger;
	model->read_line = read_line;
	model_hosts_on(model);
	for (int managers = between(model, 1 + is_about_intent, MOST_MANAGERS); managers > 0;
	     managers--) {
		start(any_host(model));
		pause_a_while(model);
	}
	for (int steps = between(model, 0, MOST_STEPS); steps > 0; steps--) {
		(is_about_intent ? changes[model_random(model, COUNT(changes))]
				 : faults[model_random(model, COUNT(faults))])(model);
		pause_a_while(model);
	}
	stop_faults(model);

	/* The fabric has to be sound, and still so after the next light sweep. */
	const char *verdict = model_converge(model, RECOVERY_TIME);

	if (!verdict) {
		model_run(model, 12 * SECONDS);
		verdict = model_converge(model, RECOVERY_TIME);
	}
	if (!verdict)
		verdict = ledger_verify(&site.ledger, model);
	*changes_judged = site.ledger.judged;
	return verdict;
}
