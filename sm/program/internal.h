/* What the files that write to the fabric keep, and what they ask of each other. */
#pragma once

#include "sm/base/memory.h"
#include "sm/program/audit.h"
#include "sm/program/program.h"

/*
 * Read what an earlier manager left, clear the ports that are to go, then set the new ones. Each
 * pass is complete on all switches before the next begins, so that no write closes a cycle.
 */
enum pass { PASS_NONE, PASS_READ, PASS_CLEAR, PASS_SET };

struct program {
	struct context *context;
	struct fabric *fabric;
	struct scheduler *scheduler;
	struct election *election;
	struct policy *policy;
	struct multicast *multicast;
	struct sa *sa;
	struct discovery *discovery;

	uint8_t lmc; /* in force */
	bool is_assigning; /* this sweep has found ports without a LID */
	struct lid_queue lid_queue;
	uint64_t retrained_by; /* the links that we have restarted should be back by then */

	struct {
		const struct plan *plan;
		uint16_t top_lid; /* that the LFTs must reach */
		bool in_order; /* this pass writes an entry only once its onward route is in place
				*/
		bool pass_has_written;
		bool urgent_only; /* this pass writes only the urgent LIDs, in the urgent blocks */
		uint64_t urgent_lids[LID_LIMIT / 64];
	} lft;

	struct {
		enum pass pass;
		bool sweep_coming;
		uint64_t rest_until; /* so that joins gather into batches */
	} mft;

	struct key_changes key_changes; /* of running ports, in this sweep */
	struct audit audit;
};

extern const struct task configure_task, activate_task, claim_switch_task, read_lft_task,
	write_lft_task, mft_task, read_pkeys_task, write_pkeys_task, write_qos_task,
	congestion_task, audit_task, switch_port_task;

/* Each says whether the port may hold something else than it should. */
bool port_info_is_behind(const struct program *program, const struct port *port);
bool pkeys_are_behind(const struct program *program, const struct port *port);
bool qos_is_behind(const struct program *program, const struct port *port);
bool congestion_is_behind(const struct program *program, const struct port *port);

/* A Set of PortInfo that changes nothing yet but the state, unless that is PORT_UNKNOWN. */
void request_set_port(struct request *request, const struct port *port, enum port_state state);

/* Set partition enforcement, and VLHighLimit, in a PortInfo that is about to be written. */
void enforcement_port_info(const struct program *program, const struct port *port, uint8_t *info);
void qos_port_info(const struct program *program, const struct port *port, uint8_t *info);

/*
 * For a setting without which the port still works, so that it gets no fault: has it retried all
 * the same. Returns whether this is its first failure, which is the one to report.
 */
bool setting_failed(struct program *program, struct held *held);
