/*
 * What the model's devices make of NVIDIA's own attributes. It has the same sources as the product,
 * so it shares any mistake in them. All zero is an NVIDIA device that has none of the attributes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct model_node;
struct model_port;

/* The three things that a Set of the ordinary table may do to an adaptive switch. */
enum model_lft_set {
	LFT_SET_ENDS_ADAPTING, /* and the rest of the table that it showed takes effect */
	LFT_SET_CHANGES_STATIC_PORTS,
	LFT_SET_DOES_NOTHING,
};

struct model_vendor_node {
	bool foreign; /* it has another VendorID, and must be sent no vendor attribute */
	bool deaf; /* it drops vendor SMPs */
	bool modern; /* it has the attributes below; any other device says "unsupported" */
	uint16_t firmware[3]; /* GeneralInfo is unsupported without it */
	uint8_t planes; /* of an adapter */

	/* What makes a switch adaptive, by the bytes of ARInfo and PrivateLFTInfo. */
	uint8_t ar_byte_3, ar_byte_22, private_mode;
	enum model_lft_set lft_set;
	uint8_t *shown_lft; /* what a Get shows of each LID meanwhile, whatever is in force */
	uint32_t adaptive_since; /* the count of resets, the next of which ends it */
};

enum { MODEL_VPORTS = 200 };

/* How a port that is not as inferred reads the modifier of VPortInfo. */
enum model_vport_reading { VPORT_INDEX_HIGH, VPORT_INDEX_IGNORED, VPORT_INDEX_REFUSED };

struct model_vendor_port {
	bool fdr10_enabled, fdr10_active; /* on a port of MODEL_QDR */
	bool management;
	uint8_t special; /* 1 for an aggregation node, 2 for a router */

	uint16_t vport_capacity; /* 0 without virtual ports */
	uint16_t vport_top;
	uint8_t *vport_states; /* MODEL_VPORTS of them, which the test owns */
	uint8_t vport_revision;
	bool virtualized;
	enum model_vport_reading vport_reading;
};

/* Turns adaptive routing on. The switch forwards as before, and for now shows the same table. */
void model_make_adaptive(struct model_node *sw, enum model_lft_set lft_set);
bool model_is_adaptive(const struct model_node *sw);

/* Sends one trap of the vendor's form. */
void model_vendor_trap(struct model_port *port, uint16_t number);
