/*
 * The model's hardware. Tests may read any field, and may write those that say how a device is
 * made or what an earlier manager left in it.
 */
#pragma once

#include "mad/wire.h"
#include "tests/model/vendor.h"

struct model;

enum { MODEL_PKEYS = 64 };

enum model_kind { MODEL_ADAPTER = 1, MODEL_SWITCH, MODEL_ROUTER };

enum model_speed {
	MODEL_SDR,
	MODEL_DDR,
	MODEL_QDR,
	MODEL_FDR,
	MODEL_EDR,
	MODEL_HDR,
	MODEL_NDR,
	MODEL_XDR,
};

/* In the order of PortCounters. */
enum model_counter {
	MODEL_SYMBOL_ERRORS,
	MODEL_LINK_RECOVERIES,
	MODEL_LINK_DOWNED,
	MODEL_RCV_ERRORS,
	MODEL_RCV_REMOTE_ERRORS,
	MODEL_RCV_RELAY_ERRORS,
	MODEL_XMIT_DISCARDS,
	MODEL_XMIT_CONSTRAINT_ERRORS,
	MODEL_RCV_CONSTRAINT_ERRORS,
	MODEL_INTEGRITY_ERRORS,
	MODEL_BUFFER_OVERRUNS,
	MODEL_VL15_DROPPED,
	MODEL_XMIT_DATA,
	MODEL_RCV_DATA,
	MODEL_XMIT_PACKETS,
	MODEL_RCV_PACKETS,
	MODEL_XMIT_WAIT,
	MODEL_COUNTERS,
};

struct model_timer {
	uint64_t at, order;
	size_t place; /* in the queue, from 1; 0 if it is not set */
	void (*fire)(struct model *model, void *subject);
	void *subject;
};

/* All that a reset wipes from a port. */
struct model_settings {
	uint64_t m_key, prefix;
	uint64_t lease_ends; /* 0 unless a wrong key has started the lease */
	uint16_t lid, sm_lid, lease, key_violations;
	uint8_t lmc, sm_sl, protection, subnet_timeout;
	uint8_t mtu, vls; /* NeighborMTU, and OperationalVLs (0 until written), as codes */
	uint8_t hoq_life, stall_count, error_limits, high_limit;
	bool enforce_in, enforce_out, disabled;
	uint16_t pkeys[MODEL_PKEYS];
	uint8_t (*sl2vl)[8]; /* by input port; NULL until written; see model_vl */
	uint8_t (*arbitration)[64]; /* blocks 1 to 4, from index 0; NULL until written */
	struct model_record *congestion; /* see model_congestion */
};

struct model_port {
	struct model_node *node;
	struct model_port *peer; /* the cable's other end, whether or not it is cut */
	uint64_t guid;
	uint8_t number;

	/* How it is made. A link runs at the lower speed and width of its ends. */
	uint8_t speed; /* enum model_speed; HDR */
	uint8_t lanes; /* 4 */
	uint8_t mtu_cap, vl_cap; /* codes; 5 (4096 bytes) and 4 (8 VLs) */
	uint8_t pkey_cap; /* 64 on adapters, 8 on port 0, 32 on other switch ports */
	struct model_vendor_port vendor;

	bool cut;
	uint8_t state; /* enum port_state */
	struct model_settings set;
	uint64_t counters[MODEL_COUNTERS];
	unsigned int reregistrations; /* how often it got ClientReregister */
	struct model_host *host; /* NULL until model_host_on */
	struct model_manager *manager; /* NULL until model_start */

	/* The model's own. */
	uint16_t last_lid;
	uint64_t trains_at;
	uint64_t recabled_at,
		fell_at; /* when its cable was last unplugged, and its link last lost */
	uint64_t shown_at; /* when a manager last learned of a change of its link */
	uint32_t changes; /* of its link, up or down */
	uint32_t shown_to; /* a bit for each manager that has read its state since the last one */
	uint32_t lid_known_to; /* likewise for each that gave `last_lid`, or has it on disk */
	struct model_traps *traps;
	struct model_mad *inbox, *inbox_last;
	uint32_t mark, copies;
	struct model_port *reached_from;
};

struct model_node {
	struct model *model;
	enum model_kind kind;
	uint64_t guid, system_guid;
	char name[65]; /* its NodeDescription */
	uint8_t port_count;
	struct model_port *ports; /* 0 to port_count; only a switch uses port 0 */

	/* How it is made. */
	uint16_t lft_cap, mft_cap; /* 0xc000 and 1024 */
	bool enhanced_port0;
	bool has_mft_top, bulk_sl2vl, can_enforce, has_congestion_control, wide_counters; /* true */
	bool wide_errors; /* PortCountersExtended has the error and wait counters too */
	bool fussy; /* refuses a Set that changes both the state and the LID, MTU or VLs */
	struct model_vendor_node vendor;

	/* What ails it. */
	bool mute; /* forwards, but answers nothing and sends no trap */
	bool trapless; /* its traps are lost */
	bool refuses_sets;
	bool excused; /* model_verify passes over it, as over a mute one */
	unsigned int loss; /* per thousand MADs that reach or cross it */
	bool off; /* see model_power */

	/* Switches; see model_lft and model_mft. */
	uint16_t lft_top, mft_top;
	uint8_t lifetime;
	bool state_changed;
	uint8_t unwritten_route; /* what LFT entries hold at first; 255 */
	uint16_t unwritten_mask; /* and each word of the MFT; 0 */

	/* The model's own. */
	uint8_t *lft;
	uint16_t *mft;
	uint32_t lft_size, mft_size;
	uint64_t agent_free_at, relay_free_at;
	struct model_manager *owner; /* who wrote to it last */
	uint64_t owned_at;
	uint64_t unheard_at; /* when it last ignored an SMP, for being mute or for its M_Key */
	uint64_t misled_at; /* when it last got a request that was meant for another node */
	uint64_t rerouted_at; /* when its LFT last changed */
	uint32_t index, resets, mark;
};

/* A MAD and its packet headers. */
struct model_mad {
	struct model_port *from, *to;
	uint16_t slid, dlid, pkey;
	uint32_t source_qp, target_qp, qkey;
	uint8_t sl;
	bool grh;
	size_t length;

	/* The model's own. */
	struct model_timer timer;
	struct model_mad *next;
	struct model_manager *sender;
	struct model_port *shown; /* whose PortInfo this answer holds */
	uint32_t resets, shown_changes;
	uint8_t fate;
	bool undelivered;
	bool misled; /* it crossed a cable that its sender may not know to have moved */

	_Alignas(8) uint8_t bytes[]; /* at least MAD_SIZE */
};

static inline uint8_t mad_class(const struct model_mad *mad)
{
	return mad->bytes[1];
}

static inline uint8_t mad_method(const struct model_mad *mad)
{
	return mad->bytes[3];
}

static inline uint16_t mad_status(const struct model_mad *mad)
{
	return get_be(mad->bytes + 4, 2) & 0x7fff;
}

static inline uint16_t mad_attribute(const struct model_mad *mad)
{
	return get_be(mad->bytes + 16, 2);
}

static inline uint32_t mad_modifier(const struct model_mad *mad)
{
	return get_be(mad->bytes + 20, 4);
}

/* What a switch does with a LID, heeding its top: a port, or 255. */
uint8_t model_lft(const struct model_node *sw, unsigned int lid);
void model_set_lft(struct model_node *sw, unsigned int lid, uint8_t port);

/* Whether a switch copies that MLID to that port, heeding its top. */
bool model_mft(const struct model_node *sw, unsigned int mlid, unsigned int port);

/* The VL on which that SL leaves a port; `input` is 0 on an adapter. */
uint8_t model_vl(const struct model_port *port, unsigned int input, unsigned int sl);

/* A congestion control attribute as last Set through that end port, or NULL. */
const uint8_t *model_congestion(const struct model_port *port, uint16_t attribute,
				uint32_t modifier);

/* The 64 bytes that a Get with the right M_Key would return. */
void model_port_info(const struct model_port *port, uint8_t *info);
