/* A Set of PortInfo: what firmware refuses, what it keeps, and the events that the host gets. */
#include <string.h>

#include "tests/linux/fabric/fabric.h"

#define WANTED(field) mad_get_field(wanted, 0, IB_PORT_##field##_F)

static bool is_unicast(unsigned lid)
{
	return lid && lid < FIRST_MLID;
}

static bool may_enter(struct port *port, unsigned state)
{
	if (state == ARMED)
		return GET(port, STATE) == INIT;
	if (state == ACTIVE)
		return GET(port, STATE) == ARMED &&
		       (!port->peer || GET(port->peer, STATE) >= ARMED);
	return state == 0 || (state == DOWN && port->number);
}

static bool is_valid(struct port *port, uint8_t *wanted)
{
	if (port == end_port(port->node) && !(is_unicast(WANTED(LID)) && is_unicast(WANTED(SMLID))))
		return false;
	if (!port->number && !SWITCH_GET(port->node, ENHANCED_PORT0))
		return !WANTED(STATE);
	return may_enter(port, WANTED(STATE)) && WANTED(PHYS_STATE) <= DISABLED &&
	       WANTED(NEIGHBOR_MTU) && WANTED(NEIGHBOR_MTU) <= GET(port, MTU_CAP) &&
	       WANTED(OPER_VLS) <= GET(port, VL_CAP);
}

/* Takes what only an end port has, and returns the events that this causes. */
static unsigned set_address(struct port *port, uint8_t *wanted)
{
	uint8_t *info = port->tables.info;
	unsigned events = (WANTED(LID) != GET(port, LID) ? NEW_LID : 0) |
			  (memcmp(info + 8, wanted + 8, 8) ? NEW_GID : 0) |
			  (WANTED(CLIENT_REREG) ? REREGISTER : 0);

	if (events & REREGISTER)
		note(port->node, "is told to reregister");
	memcpy(info, wanted, 20); /* M_Key, prefix, LID and the manager's LID */
	SET(port, MKEY_LEASE, WANTED(MKEY_LEASE));
	SET(port, MKEY_PROT_BITS, WANTED(MKEY_PROT_BITS));
	SET(port, LMC, WANTED(LMC));
	SET(port, SMSL, WANTED(SMSL));
	SET(port, SUBN_TIMEOUT, WANTED(SUBN_TIMEOUT));
	return events;
}

int set_port_info(struct port *port, uint8_t *wanted)
{
	static const int settings[] = { IB_PORT_NEIGHBOR_MTU_F,   IB_PORT_VL_HIGH_LIMIT_F,
					IB_PORT_VL_STALL_COUNT_F, IB_PORT_HOQ_LIFE_F,
					IB_PORT_PART_EN_INB_F,    IB_PORT_PART_EN_OUTB_F,
					IB_PORT_LOCAL_PHYS_ERR_F, IB_PORT_OVERRUN_ERR_F };
	unsigned events = WANTED(STATE) == ACTIVE ? WENT_ACTIVE : 0;

	if (!is_valid(port, wanted))
		return INVALID;
	if (port == end_port(port->node))
		events |= set_address(port, wanted);
	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
		mad_set_field(port->tables.info, 0, settings[i],
			      mad_get_field(wanted, 0, settings[i]));
	if (WANTED(OPER_VLS))
		SET(port, OPER_VLS, WANTED(OPER_VLS));
	if (WANTED(STATE) >= ARMED)
		SET(port, STATE, WANTED(STATE));
	tell_driver(port, events);
	if (port->number && (WANTED(STATE) == DOWN || WANTED(PHYS_STATE))) {
		SET(port, PHYS_STATE, WANTED(PHYS_STATE) == DISABLED ? DISABLED : POLLING);
		restart_link(port);
	}
	return 0;
}
