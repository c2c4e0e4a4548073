/* No acknowledged change is lost, unless all who held it are gone or the log says that it lost. */
#include "tests/simulate/ledger.h"

#include <inttypes.h>

#include "sm/base/memory.h"
#include "sm/intent/partitions.h"
#include "sm/intent/tenants.h"
#include "sm/policy/policy.h"
#include "sm/sweep/status.h"

static uint32_t digest_of_partitions(const struct partition_set *set)
{
	char *text = partitions_text(set);
	uint32_t digest = digest_of(text, strlen(text));

	free(text);
	return digest;
}

static void add_entry(struct ledger *ledger, struct model_manager *master,
		      const struct model_port *port, uint32_t wanted)
{
	if (ledger->count == MOST_ENTRIES)
		abort();
	ledger->entries[ledger->count++] = (struct entry){
		.port = port,
		.wanted = wanted,
		.master = master,
		.command = sm_last_command(master->sm),
		.author = sm_context(master->sm)->intent->self,
	};
}

void ledger_note_drain(struct ledger *ledger, struct model_manager *master,
		       const struct model_port *port, bool drained)
{
	add_entry(ledger, master, port, drained);
}

void ledger_note_reload(struct ledger *ledger, struct model_manager *master,
			const struct config *config)
{
	add_entry(ledger, master, NULL, digest_of_partitions(config->partitions));
}

/* For each tenant, a bit if it is among the keys and another if that is as a full member. */
static uint32_t tenants_among(const uint16_t *keys, size_t count)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < count; i++) {
		unsigned int tenant = pkey_base(keys[i]) - FIRST_TENANT_KEY;

		if (tenant < TENANT_COUNT)
			bits |= (keys[i] & PKEY_FULL ? 3U : 1U) << 2 * tenant;
	}
	return bits;
}

void ledger_note_member(struct ledger *ledger, struct model_manager *master,
			const struct model_port *port)
{
	struct port_keys keys = { .count = 0 };

	member_add_keys(sm_context(master->sm)->intent, sm_policy(master->sm)->tenants, port->guid,
			&keys);
	add_entry(ledger, master, port, tenants_among(keys.keys, keys.count));
}

static bool is_about_member(const struct entry *entry)
{
	return entry->port && entry->port->node->kind != MODEL_SWITCH;
}

void ledger_note_edit(struct ledger *ledger)
{
	if (ledger->count < MOST_ENTRIES)
		ledger->entries[ledger->count++] = (struct entry){ 0 };
}

void ledger_note_damage(struct ledger *ledger, const struct model_manager *manager)
{
	for (size_t i = 0; i < ledger->count; i++)
		ledger->entries[i].holders &= ~(1U << manager->index);
}

static bool has_line_with(const json_t *lines, const char *text)
{
	for (size_t i = 0; i < json_array_size(lines); i++)
		if (strstr(json_string_value(json_array_get(lines, i)), text))
			return true;
	return false;
}

/* It goes by what the operator is told: the master, and each peer in its list that no warning
 * names. */
static uint32_t holders_by(const json_t *outcome, const struct entry *entry)
{
	const struct model *model = entry->master->port->node->model;
	json_t *status = status_json(entry->master->sm), *listed;
	const json_t *warnings = json_object_get(outcome, "warnings");
	uint32_t holders =
		has_line_with(warnings, "cannot be stored") ? 0 : 1U << entry->master->index;
	size_t index;

	json_array_foreach(json_object_get(status, "managers"), index, listed) {
		uint64_t guid =
			strtoull(json_string_value(json_object_get(listed, "guid")), NULL, 0);
		char lack[128];

		snprintf(lack, sizeof(lack), "on %s lacks",
			 json_string_value(json_object_get(listed, "name")));
		for (size_t i = 0; index && i < model->manager_count; i++)
			if (model->managers[i]->port->guid == guid &&
			    !has_line_with(warnings, lack))
				holders |= 1U << i;
	}
	json_decref(status);
	return holders;
}

void ledger_watch(struct ledger *ledger, struct model_manager *manager)
{
	for (struct entry *entry = ledger->entries; entry < ledger->entries + ledger->count;
	     entry++) {
		if (entry->master != manager || !entry->command ||
		    entry->author != sm_context(manager->sm)->intent->self)
			continue;
		json_t *outcome = sm_outcome(manager->sm, entry->command);

		if (!outcome)
			continue;
		entry->command = 0;
		if (json_is_true(json_object_get(outcome, "ok")) &&
		    !has_line_with(json_object_get(outcome, "messages"), "not master")) {
			entry->holders = holders_by(outcome, entry);
			entry->acknowledged_at = manager->port->node->model->now;
		}
		json_decref(outcome);
	}
}

void ledger_read_line(struct ledger *ledger, const struct event *event)
{
	if (strstr(event->text, "a change made apart has lost") &&
	    ledger->loss_count < MOST_ENTRIES)
		memcpy(ledger->losses[ledger->loss_count++].text, event->text, EVENT_TEXT_SIZE);
}

static bool was_logged_as_lost(const struct ledger *ledger, const struct entry *entry)
{
	char subject[64] = "partitions";

	if (is_about_member(entry))
		snprintf(subject, sizeof(subject), "\"member 0x%016" PRIx64, entry->port->guid);
	else if (entry->port)
		snprintf(subject, sizeof(subject), "0x%016" PRIx64 " %u\"", entry->port->node->guid,
			 entry->port->number);
	for (size_t i = 0; i < ledger->loss_count; i++)
		if (strstr(ledger->losses[i].text, subject))
			return true;
	return false;
}

/* A later command may have come into force, whether or not it was acknowledged. */
static bool is_superseded(const struct ledger *ledger, const struct entry *entry)
{
	for (const struct entry *later = entry + 1; later < ledger->entries + ledger->count;
	     later++)
		if (later->port == entry->port)
			return true;
	return false;
}

static bool reaches_a_holder(const struct model_manager *master, const struct entry *entry)
{
	const struct model *model = master->port->node->model;
	const struct fabric *fabric = &sm_context(master->sm)->fabric;

	for (size_t i = 0; i < model->manager_count; i++) {
		const struct port *port = fabric_port(fabric, model->managers[i]->port->guid);

		if ((entry->holders >> i & 1) && model->managers[i]->sm && port &&
		    is_attached(port))
			return true;
	}
	return false;
}

/*
 * A master may die when a new tenant's key is on the ports and nowhere else. With no partition
 * configured, its successor has to keep that key like any other that it finds.
 */
static uint32_t inherited_tenants(const struct model_manager *master)
{
	uint32_t bits = 0;

	for (unsigned int key = FIRST_TENANT_KEY; key < FIRST_TENANT_KEY + TENANT_COUNT; key++)
		if (partitions_find(policy_base(sm_policy(master->sm)), key))
			bits |= tenants_among(&(uint16_t){ key | PKEY_FULL }, 1);
	return bits;
}

/* By what a host holds, or what steers the master's writes; not by its records. */
static bool is_in_force(const struct model_manager *master, const struct entry *entry)
{
	if (!entry->port)
		return digest_of_partitions(policy_configured(sm_policy(master->sm))) ==
		       entry->wanted;
	const struct node *node =
		fabric_node(&sm_context(master->sm)->fabric, entry->port->node->guid);

	if (is_about_member(entry))
		return !node || !is_attached(&node->ports[entry->port->number]) ||
		       entry->port->state != PORT_ACTIVE ||
		       ((tenants_among(entry->port->set.pkeys, entry->port->pkey_cap) ^
			 entry->wanted) &
			~(inherited_tenants(master) & ~entry->wanted)) == 0;
	return !node || !node->present || node->ports[entry->port->number].drained == entry->wanted;
}

const char *ledger_verify(struct ledger *ledger, struct model *model)
{
	static char verdict[200];

	for (size_t i = 0; i < model->manager_count; i++) {
		const struct model_manager *master = model->managers[i];

		for (const struct entry *entry = ledger->entries;
		     master->sm && model_is_master(master) &&
		     entry < ledger->entries + ledger->count;
		     entry++) {
			if (is_superseded(ledger, entry) || !reaches_a_holder(master, entry))
				continue;
			if (is_in_force(master, entry)) {
				ledger->judged++;
			} else if (!was_logged_as_lost(ledger, entry)) {
				snprintf(
					verdict, sizeof(verdict),
					"%s has lost the change of %s that was acknowledged at %.6f",
					master->port->node->name,
					entry->port ? entry->port->node->name : "partitions",
					(double)entry->acknowledged_at / SECONDS);
				return verdict;
			}
		}
	}
	return NULL;
}
