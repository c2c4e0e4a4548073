/* The spelling of values on the control socket. */
#include "sm/protocol/protocol.h"

#include <inttypes.h>

#include "sm/fabric/fabric.h"

json_t *guid_json(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

json_t *port_json(const struct port *port)
{
	if (!port)
		return json_null();
	return json_pack("{ss so si ss*}", "name", port_name(port).text, "guid",
			 guid_json(port->node->guid), "port", port->number, "label",
			 name_is_ambiguous(port->node) ? port_label(port).text : NULL);
}

const char *condition_name(enum condition condition)
{
	static const char *const names[] = {
		[CONDITION_NO_LINK] = "no link",
		[CONDITION_DISCOVERING] = "discovering",
		[CONDITION_STANDBY] = "standby",
		[CONDITION_SWEEPING] = "sweeping",
		[CONDITION_UP] = "up",
		[CONDITION_DEGRADED] = "degraded",
		[CONDITION_DRY_RUN_ENDED] = "dry run",
		[CONDITION_UNSUPPORTED] = "unsupported",
	};

	return names[condition];
}
