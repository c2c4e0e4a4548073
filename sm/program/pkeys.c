/* P_Key tables: those of end ports, and the copies with which switch ports check their hosts. */
#include "sm/program/internal.h"

#include <sys/param.h>

#include "sm/intent/tenants.h"

enum { KEYS_PER_BLOCK = 32, MOST_SLOTS = 1024 };
enum { WHOLE_KEY = 0xffff, EITHER_MEMBERSHIP = 0x7fff }; /* masks for find_slot */

struct key_table {
	uint16_t slots[MOST_SLOTS];
	size_t size;
	size_t unplaced; /* keys for which there is no room */
};

static size_t table_size(const struct port *port)
{
	size_t size = is_end_port(port)
			      ? field(port->node->info, IB_NODE_PARTITION_CAP_F)
			      : field(port->node->tables->info, IB_SW_PARTITION_ENFORCE_CAP_F);

	if (!size && is_end_port(port))
		return 1; /* whatever it claims, it has room for the default key */
	return size < MOST_SLOTS ? size : MOST_SLOTS;
}

static size_t block_count(const struct port *port)
{
	return (table_size(port) + KEYS_PER_BLOCK - 1) / KEYS_PER_BLOCK;
}

static uint32_t block_modifier(const struct port *port, size_t block)
{
	return (is_switch(port->node) ? (uint32_t)port->number << 16 : 0) | (uint32_t)block;
}

static uint16_t key_at(const struct port *port, size_t slot)
{
	return slot < port->pkey_count ? port->pkeys[slot] : 0;
}

/* `pkeys` reaches only as far as the last slot in use. */
static void keep_key(struct port *port, size_t slot, uint16_t key)
{
	if (!pkey_base(key))
		key = 0;
	if (slot >= port->pkey_count && key) {
		port->pkeys = reallocate(port->pkeys, slot + 1, sizeof(*port->pkeys));
		while (port->pkey_count <= slot)
			port->pkeys[port->pkey_count++] = 0;
	}
	if (slot < port->pkey_count)
		port->pkeys[slot] = key;
}

static void count_changes(struct program *program, const struct port *port, const uint16_t *before,
			  size_t count)
{
	if (is_end_port(port) && is_live(port) && !program->context->config->dry_run)
		key_changes_count(&program->key_changes, before, count, port->pkeys,
				  port->pkey_count);
}

static void take_block(void *owner, struct port *port, const struct request *request,
		       const uint8_t *data)
{
	size_t block = request->modifier & 0xffff, first = block * KEYS_PER_BLOCK;
	size_t size = table_size(port), count_before = port->pkey_count;
	uint16_t before[MOST_SLOTS];

	for (size_t slot = 0; slot < count_before; slot++)
		before[slot] = port->pkeys[slot];
	if (request->method == UMAD_METHOD_SET)
		data = request->data; /* a write counts as held, whatever reads back */
	if (request->method == UMAD_METHOD_SET || block + 1 == block_count(port))
		held_confirm(&held_by(port)->pkeys);
	for (size_t i = 0; i < KEYS_PER_BLOCK && first + i < size; i++)
		keep_key(port, first + i, (uint16_t)get_be(data + 2 * i, 2));
	while (port->pkey_count && (port->pkey_count > size || !port->pkeys[port->pkey_count - 1]))
		port->pkey_count--;
	if (request->method == UMAD_METHOD_SET)
		count_changes(owner, port, before, count_before);
}

static bool read_block(const struct port *port, struct request *request)
{
	if (request->step >= block_count(port))
		request->step = 0;
	request->attribute = UMAD_SM_ATTR_PKEY_TABLE;
	request->modifier = block_modifier(port, request->step);
	return true;
}

/* A switch port's table is read only when it has to be written. */
static bool next_read(void *owner, struct port *port, struct request *request)
{
	(void)owner;
	return is_end_port(port) && !pkeys_are_known(port) && read_block(port, request);
}

const struct task read_pkeys_task = {
	.what = "P_Key table",
	.next = next_read,
	.answered = take_block,
};

/* A running port keeps its keys for as long as no partition is configured. */
static bool is_left_alone(const struct program *program, const struct port *port)
{
	return !policy_configured(program->policy) && is_live(port) && !held_by(port)->pkeys_spoilt;
}

static bool can_enforce(const struct port *port)
{
	const uint8_t *info = port->node->tables->info;

	return table_size(port) &&
	       (field(info, IB_SW_PARTITION_ENF_INB_F) || field(info, IB_SW_PARTITION_ENF_OUTB_F));
}

/* Leaves aside whether the keys fit. */
static bool should_enforce(const struct program *program, const struct port *port)
{
	if (!faces_host(port) || !can_enforce(port))
		return false;
	if (is_left_alone(program, port))
		return is_enforcing(port);
	return policy_configured(program->policy) || program->policy->enforced;
}

void enforcement_port_info(const struct program *program, const struct port *port, uint8_t *info)
{
	struct port_keys keys;

	if (is_end_port(port) || is_left_alone(program, port))
		return;
	const uint8_t *switch_info = port->node->tables->info;
	bool on = should_enforce(program, port);

	if (on) {
		policy_keys(program->policy, port->peer, &keys);
		on = keys.count <= table_size(port);
	}
	set_field(info, IB_PORT_PART_EN_INB_F, on && field(switch_info, IB_SW_PARTITION_ENF_INB_F));
	set_field(info, IB_PORT_PART_EN_OUTB_F,
		  on && field(switch_info, IB_SW_PARTITION_ENF_OUTB_F));
}

/* The first slot whose bits under `mask` are those of `key`, or else the table's size. */
static size_t find_slot(const uint16_t *slots, size_t size, uint16_t key, uint16_t mask)
{
	size_t slot = 0;

	while (slot < size && (slots[slot] ^ key) & mask)
		slot++;
	return slot;
}

/* Queue pairs hold slot numbers, so a slot that was another key's is the last to be used again. */
static void place_new_key(struct key_table *table, const struct port *port, uint16_t key)
{
	size_t used = pkey_base(key) == DEFAULT_PKEY ? 0 : port->pkey_count;
	size_t slot = used + find_slot(table->slots + used, table->size - used, 0, WHOLE_KEY);

	if (slot == table->size)
		slot = find_slot(table->slots, table->size, 0, WHOLE_KEY);
	if (slot < table->size)
		table->slots[slot] = key;
	else
		table->unplaced++;
}

static bool keeps_other_keys(const struct program *program, const struct port *port)
{
	return is_left_alone(program, port) ||
	       (!policy_configured(program->policy) && !program->policy->inherited);
}

static void place_missing_keys(struct key_table *table, const struct port *port,
			       const struct port_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (find_slot(table->slots, table->size, keys->keys[i], WHOLE_KEY) == table->size)
			place_new_key(table, port, keys->keys[i]);
}

/* NCCL and IPoIB's own interface use slot 0, so this one key moves even on a running port. */
static void place_first(struct key_table *table, const struct port *port, uint16_t key)
{
	size_t slot = find_slot(table->slots, table->size, key, WHOLE_KEY);
	uint16_t displaced = table->slots[0];

	if (slot < table->size)
		table->slots[slot] = 0;
	table->slots[0] = key;
	if (displaced && displaced != key)
		place_new_key(table, port, displaced);
}

static void plan_table(struct key_table *table, const struct program *program,
		       const struct port *port, const struct port_keys *keys)
{
	bool keeps_others = keeps_other_keys(program, port);

	*table = (struct key_table){ .size = table_size(port) };
	for (size_t slot = 0; keeps_others && slot < port->pkey_count; slot++)
		if (!is_tenant_key(program->context->intent, port->pkeys[slot]))
			table->slots[slot] = port->pkeys[slot];

	/* A key that stays keeps its slot, even if it changes between full and limited. */
	for (size_t i = 0; i < keys->count; i++) {
		size_t slot = find_slot(port->pkeys, port->pkey_count, keys->keys[i], WHOLE_KEY);

		if (slot == port->pkey_count)
			slot = find_slot(port->pkeys, port->pkey_count, keys->keys[i],
					 EITHER_MEMBERSHIP);
		if (slot < port->pkey_count)
			table->slots[slot] = keys->keys[i];
	}
	if (is_end_port(port) && (keys->index0 || !keeps_others || !table->slots[0]))
		place_first(table, port, keys->index0 ? keys->index0 : keys->keys[0]);
	place_missing_keys(table, port, keys);
}

/* From the last block down, so that new keys are placed before old slots fall free. */
static bool write_difference(const struct key_table *table, const struct port *port,
			     struct request *request)
{
	size_t end = table->size;

	while (end && table->slots[end - 1] == key_at(port, end - 1))
		end--;
	if (!end)
		return false;
	size_t block = (end - 1) / KEYS_PER_BLOCK;
	request_set(request, UMAD_SM_ATTR_PKEY_TABLE, block_modifier(port, block));
	for (size_t i = 0; i < KEYS_PER_BLOCK; i++)
		put_be(request->data + 2 * i, 2, table->slots[block * KEYS_PER_BLOCK + i]);
	return true;
}

static void report_shortfalls(struct program *program, const struct port *port,
			      const struct port_keys *keys, const struct key_table *table)
{
	struct label label = port_label(port);

	if (table->unplaced)
		report_at(program->context, port, SEVERITY_ERROR, EVENT_POLICY,
			  "%s: its P_Key table is too small: %zu slots for %zu partitions",
			  label.text, table->size, keys->count);
	if (program->policy->inherited && !policy_configured(program->policy) && !keys->listed &&
	    !is_switch(port->node))
		report_at(
			program->context, port, SEVERITY_WARNING, EVENT_POLICY,
			"%s: its partitions are not known, so it is only a %s member of the default "
			"one: configure [partition] sections or --partitions",
			label.text, keys->keys[0] & PKEY_FULL ? "full" : "limited");
}

struct key_list {
	char text[128];
};

static struct key_list list_keys(const uint16_t *slots, size_t size)
{
	struct key_list list = { " nothing" };
	char *end = list.text;

	for (size_t slot = 0; slot < size; slot++) {
		if (slots[slot] && end + sizeof(" 0xffff ...") <= list.text + sizeof(list.text))
			end += sprintf(end, " 0x%04x", slots[slot]);
		else if (slots[slot])
			memcpy(end, " ...", sizeof(" ..."));
	}
	return list;
}

static void report_dry_run(struct program *program, const struct port *port,
			   const struct key_table *table)
{
	report_at(program->context, port, SEVERITY_INFO, EVENT_POLICY,
		  "%s: P_Keys would change from%s to%s", port_label(port).text,
		  list_keys(port->pkeys, port->pkey_count).text,
		  list_keys(table->slots, table->size).text);
}

/* A switch port that faces a host gets a copy of that host's keys. False if the table is not ours.
 */
static bool find_wanted_keys(const struct program *program, const struct port *port,
			     struct port_keys *keys)
{
	const struct port *holder = is_end_port(port) ? port : port->peer;

	/* Whatever else stays, tenants come and go, and the manager has to be a full member. */
	if ((is_left_alone(program, port) && holder != program->fabric->local &&
	     !policy_has_known_tenants(program->policy)) ||
	    (holder != port && !should_enforce(program, port)))
		return false;
	policy_keys(program->policy, holder, keys);
	return true;
}

static bool cannot_enforce(const struct port *port, const struct port_keys *keys)
{
	return !is_end_port(port) && keys->count > table_size(port);
}

static bool next_write(void *owner, struct port *port, struct request *request)
{
	struct program *program = owner;
	struct port_keys keys;
	struct key_table table;

	/* A write that was given up may still have been done. */
	if (held_by(port)->pkeys.state == HELD_IN_DOUBT)
		return read_block(port, request);
	if (!find_wanted_keys(program, port, &keys))
		return false;
	if (cannot_enforce(port, &keys)) {
		report_at(
			program->context, port, SEVERITY_ERROR, EVENT_POLICY,
			"%s: its P_Key table is too small to enforce %s's partitions: %zu slots for %zu",
			port_label(port).text, node_label(port->peer->node).text, table_size(port),
			keys.count);
		return false;
	}
	if (!pkeys_are_known(port))
		return read_block(port, request);
	plan_table(&table, program, port, &keys);
	if (!write_difference(&table, port, request)) {
		held_by(port)->pkeys_spoilt = false;
		if (is_end_port(port)) {
			report_shortfalls(program, port, &keys, &table);
			groups_follow_pkeys(program->sa, port);
		}
		return false;
	}
	if (is_end_port(port) && program->context->config->dry_run && !request->step)
		report_dry_run(program, port, &table);
	held_doubt(&held_by(port)->pkeys);
	return true;
}

const struct task write_pkeys_task = {
	.what = "P_Key table",
	.next = next_write,
	.answered = take_block,
};

bool pkeys_are_behind(const struct program *program, const struct port *port)
{
	struct request request;
	struct port_keys keys;
	struct key_table table;

	if (!find_wanted_keys(program, port, &keys) || cannot_enforce(port, &keys))
		return false;
	if (!is_confirmed(&held_by(port)->pkeys))
		return true;
	plan_table(&table, program, port, &keys);
	return write_difference(&table, port, &request);
}

size_t pkeys_room(const struct program *program, const struct port *port)
{
	bool is_enforced = port->peer && should_enforce(program, port->peer);

	return is_enforced ? MIN(table_size(port), table_size(port->peer)) : table_size(port);
}

void pkeys_update(struct program *program, struct port *port)
{
	task_add(program->scheduler, port, TASK_WRITE_PKEYS);
	/* For enforcement, and for a host that must join its groups again. */
	if (held_by(port)->configured && !port->fault)
		task_add(program->scheduler, port, TASK_CONFIGURE);
}

static bool ask_for_audit(const struct program *program, const struct port *port,
			  unsigned int *block, struct request *request)
{
	(void)program;
	request->attribute = UMAD_SM_ATTR_PKEY_TABLE;
	request->modifier = block_modifier(port, *block);
	return is_confirmed(&held_by(port)->pkeys) && *block < block_count(port);
}

static enum audit_finding compare_for_audit(struct program *program, struct port *port,
					    unsigned int block, const struct request *request,
					    const uint8_t *data)
{
	size_t first = (size_t)block * KEYS_PER_BLOCK;
	bool differs = false;

	for (size_t i = 0; i < KEYS_PER_BLOCK && first + i < table_size(port); i++) {
		uint16_t key = get_be(data + 2 * i, 2);

		differs |= (pkey_base(key) ? key : 0) != key_at(port, first + i);
	}
	if (!differs)
		return AUDIT_SAME;
	take_block(program, port, request, data);
	program->context->totals.pkey_differences++;
	held_by(port)->pkeys_spoilt = is_end_port(port);
	task_add(program->scheduler, port, TASK_WRITE_PKEYS);
	return AUDIT_DIFFERS;
}

const struct audit_part pkeys_audit = { "P_Keys", ask_for_audit, compare_for_audit };
