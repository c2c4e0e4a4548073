/* What NVIDIA's own attributes have shown of nodes and ports, as verdicts and in words. */
#include "sm/fabric/vendor.h"

#include <stdarg.h>
#include <stdio.h>

#include "sm/base/memory.h"
#include "sm/base/text.h"
#include "sm/fabric/fabric.h"

struct link_rate vendor_rate(const struct port *port, struct link_rate shown)
{
	if (shown.speed == QDR && link_has_mark(port, MARK_FDR10_ACTIVE))
		shown.speed = FDR10;
	return shown;
}

bool link_has_mark(const struct port *port, unsigned int marks)
{
	return port->peer && ((port->vendor.marks | port->peer->vendor.marks) & marks);
}

bool has_virtual_functions(const struct port *port)
{
	const struct virtual_ports *found = port->vendor.virtual_ports;

	return found && port->peer && found->down < found->top_index;
}

const char *vport_proof_name(enum vport_proof proof)
{
	static const char *const names[PROOFS] = {
		[PROOF_UNANSWERED] = "unanswered", [PROOF_HOLDS] = "agrees",
		[PROOF_WRONG_GUID] = "wrong-guid", [PROOF_WRONG_STATE] = "wrong-state",
		[PROOF_NO_STATES] = "no-states",   [PROOF_UNKNOWN_REVISION] = "unknown-revision",
	};

	return proof < PROOFS ? names[proof] : "unknown";
}

PRINTF_LIKE(2) static void add_words(struct statement *statement, const char *format, ...)
{
	size_t used = strlen(statement->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(statement->text + used, sizeof(statement->text) - used, format, arguments);
	va_end(arguments);
}

struct statement adaptive_statement(const struct port *port_0)
{
	static const struct {
		enum adaptive_mode mode;
		const char *name;
	} modes[] = {
		{ ADAPTIVE_ROUTING, "adaptive routing" },
		{ ADAPTIVE_FAST_RECOVERY, "SHIELD" },
		{ ADAPTIVE_NOTIFICATIONS, "routing notifications" },
		{ ADAPTIVE_HASHING, "hashing" },
		{ ADAPTIVE_PRIVATE_TABLES, "private tables" },
	};
	const struct node *sw = port_0->node;
	struct statement statement = { "" };
	const char *separator = "";

	add_words(&statement, "switch %s %s adaptive (", node_label(sw).text,
		  sw->vendor.rewritten ? "is still" : "was left");
	for (size_t i = 0; i < COUNT(modes); i++) {
		if (sw->vendor.adaptive_modes & modes[i].mode) {
			add_words(&statement, "%s%s", separator, modes[i].name);
			separator = ", ";
		}
	}
	add_words(&statement, ")%s, so its routes are unverified",
		  sw->vendor.rewritten ? " after its whole table was written" : "");
	return statement;
}

static void add_proof(struct statement *statement, const struct virtual_ports *found)
{
	if (found->proof == PROOF_UNKNOWN_REVISION)
		add_words(statement, "revision %u is unknown, and was read no further",
			  found->revision);
	else if (found->proof == PROOF_NO_STATES)
		add_words(statement, "VPortState is not answered");
	else
		add_words(statement, "VPortInfo %s index %u",
			  found->proof == PROOF_HOLDS         ? "agrees up to"
			  : found->proof == PROOF_WRONG_GUID  ? "shows the wrong GUID at"
			  : found->proof == PROOF_WRONG_STATE ? "shows another state at"
							      : "is not answered at",
			  found->proof_index);
}

struct statement virtual_ports_statement(const struct port *port)
{
	const struct virtual_ports *found = port->vendor.virtual_ports;
	struct statement statement = { "" };

	if (found->waiting || found->active)
		add_words(&statement, "%s has virtual functions, %u waiting and %u Active",
			  port_label(port).text, found->waiting, found->active);
	else
		add_words(&statement, "%s may have virtual functions waiting",
			  port_label(port).text);
	add_words(&statement, " (virtualization %s, top index %u, capacity %u; ",
		  found->enabled ? "on" : "off", found->top_index, found->capacity);
	add_proof(&statement, found);
	add_words(&statement, ")");
	return statement;
}

struct statement plane_statement(const struct port *port)
{
	struct statement statement = { "" };

	add_words(&statement, "%s %s", port_label(port).text,
		  port->vendor.marks & MARK_MULTI_PLANE
			  ? "is a multi-plane adapter"
			  : "is a management link of a multi-plane switch");
	return statement;
}
