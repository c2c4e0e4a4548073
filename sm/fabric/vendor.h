/* What NVIDIA's own attributes have shown of nodes and ports. The daemon and ibsmquery share it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mad/speed.h"

struct port;

/* Snapshots hold the values of all the enumerations in this file. */

/* With any of these on, a switch's forwarding table does not say where packets go. */
enum adaptive_mode {
	ADAPTIVE_ROUTING = 1,
	ADAPTIVE_FAST_RECOVERY = 2,
	ADAPTIVE_NOTIFICATIONS = 4,
	ADAPTIVE_HASHING = 8,
	ADAPTIVE_PRIVATE_TABLES = 16,
};

#define ADAPTIVE_FAULT "is adaptive, so its routes are unverified"

/* All zero unless the device has told it. */
struct firmware {
	uint32_t version[3];
	char psid[16 + 1]; /* names the board that it is made for; safe to print */
};

struct vendor_node {
	struct firmware firmware;
	uint8_t adaptive_modes; /* of a switch, as last read */
	bool rewritten; /* an adaptive switch has been sent its whole table */
	bool aggregation; /* it is the aggregation node inside a switch */
	bool awaits_whole_table; /* its LFT may be false, so no entry of it is worth keeping */
};

enum vendor_mark {
	MARK_FDR10_ENABLED = 1,
	MARK_FDR10_ACTIVE = 2,
	MARK_MANAGEMENT = 4, /* its link joins the chips of one switch, and is not for data */
	MARK_SPECIAL = 8, /* its link leads to an aggregation node or a switch's own router */
	MARK_MULTI_PLANE = 16, /* its adapter spreads one port over several planes */
};

/* Whether VPortInfo, asked for by index, bears out the other attributes. */
enum vport_proof {
	PROOF_UNANSWERED,
	PROOF_HOLDS,
	PROOF_WRONG_GUID,
	PROOF_WRONG_STATE,
	PROOF_NO_STATES,
	PROOF_UNKNOWN_REVISION,
	PROOFS,
};

/* The outcome of one check of a port's virtual ports. Index 0, the port itself, is not counted. */
struct virtual_ports {
	uint16_t capacity, top_index;
	uint16_t waiting, active, down; /* waiting is Init or Armed */
	uint16_t proof_index; /* the last that VPortInfo was asked for */
	uint8_t proof; /* enum vport_proof */
	uint8_t revision;
	bool enabled; /* some manager has turned virtualization on */
};

/* A link that is found anew starts with all of this at zero. */
struct vendor_port {
	struct virtual_ports *virtual_ports; /* NULL until checked; one allocation */
	uint8_t marks; /* enum vendor_mark */
};

/* A rate from PortInfo, which shows FDR10 as QDR, corrected by the port's marks. */
struct link_rate vendor_rate(const struct port *port, struct link_rate shown);

/* Whether either end of the port's link has one of those marks. */
bool link_has_mark(const struct port *port, unsigned int marks);

/* Whether the check found functions that need a manager's help, or could not rule them out. */
bool has_virtual_functions(const struct port *port);

const char *vport_proof_name(enum vport_proof proof);

/* These make whole statements, which the log and `ibsmquery health` both print. */
struct statement {
	char text[320];
};

struct statement adaptive_statement(const struct port *port_0);
struct statement virtual_ports_statement(const struct port *port);

/* For a port with MARK_MULTI_PLANE or MARK_MANAGEMENT. */
struct statement plane_statement(const struct port *port);
