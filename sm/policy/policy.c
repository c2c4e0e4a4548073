/* Decides which policy is in force. */
#include "sm/policy/policy.h"

#include "sm/base/memory.h"
#include "sm/core/manager.h"

struct policy {
	struct partition partition;
	struct group_setting broadcast;
};

struct policy *policy_create(void)
{
	struct policy *policy = allocate(1, sizeof(*policy));

	policy->broadcast = (struct group_setting){ .mgid = { 0xff, 0x12, 0x40, 0x1b, 0xff,
							      0xff, [12] = 0xff, 0xff, 0xff, 0xff },
						    .qkey = 0x0b1b,
						    .mtu = 4,
						    .rate = 3 };
	policy->partition = (struct partition){ .name = "default",
						.pkey = DEFAULT_PKEY,
						.groups = &policy->broadcast,
						.group_count = 1 };
	return policy;
}

void policy_destroy(struct policy *policy)
{
	free(policy);
}

void policy_settle(struct sm *sm)
{
	(void)sm;
}

void policy_port_info(const struct sm *sm, const struct port *port, uint8_t *info)
{
	(void)sm, (void)port, (void)info;
}

const struct partition *policy_partitions(const struct sm *sm, size_t *count)
{
	*count = 1;
	return &sm->policy->partition;
}

static bool read_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm;
	call->attribute = UMAD_SM_ATTR_PKEY_TABLE;
	return is_end_port(port) && !port->pkeys_known;
}

static void take_block(struct sm *sm, struct port *port, const struct call *call,
		       const uint8_t *data)
{
	(void)sm, (void)call;
	port->pkeys = reallocate(port->pkeys, 32, sizeof(*port->pkeys));
	port->pkey_count = 0;
	for (uint16_t i = 0; i < 32; i++)
		if ((port->pkeys[i] = get_be(data + 2 * i, 2)) & DEFAULT_PKEY)
			port->pkey_count = i + 1;
	port->pkeys_known = true;
}

static bool write_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm;
	call_set(call, UMAD_SM_ATTR_PKEY_TABLE, 0);
	put_be(call->data, 2, DEFAULT_PKEY | PKEY_FULL);
	return is_end_port(port) && !call->step && (!port->pkey_count || port->pkeys[0] != 0xffff);
}

static bool nothing_next(struct sm *sm, struct port *port, struct call *call)
{
	(void)sm, (void)port, (void)call;
	return false;
}

const struct chore read_pkeys_chore = { "P_Key table", read_next, take_block, NULL };
const struct chore write_pkeys_chore = { "P_Key table", write_next, take_block, NULL };
const struct chore write_qos_chore = { "QoS tables", nothing_next, NULL, NULL };
const struct chore congestion_chore = { "congestion control", nothing_next, NULL, NULL };
