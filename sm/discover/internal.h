/* What discovery keeps, and what its files ask of each other. */
#pragma once

#include "sm/base/memory.h"
#include "sm/discover/discovery.h"

struct port_discovery {
	uint32_t missed_at; /* in seconds since the start; see overdue.c */
	uint8_t misses;
	uint8_t doubted_answers; /* NodeInfo from its neighbour, in a row, that was not believed */
	uint8_t reported_fault;
	bool unconfirmed; /* its neighbour is to be read once more when the link is Active */
	bool may_have_misled; /* directed routes left by it, and it has not been seen Down since */
	bool is_own; /* the manager runs on it */
	bool link_announced; /* its link has been Active */
};

struct node_discovery {
	bool reported_unresponsive, reported_gone;
	bool ports_unread; /* of a switch: read them all, whatever PortStateChange says */
	struct port_discovery ports[];
};

struct discovery {
	struct context *context;
	struct fabric *fabric;
	struct scheduler *scheduler;
	struct election *election;
	struct multicast *multicast;
	struct sa *sa;
	struct vendor *vendor;

	uint64_t own_port_at, light_sweep_at, light_swept_at;
	uint64_t retry_at, retry_delay;
	uint64_t hold_ends; /* the first hold-down to run out */
	uint64_t counters_due, counters_turn;
	bool met_overdue; /* this sweep has waited for a host in vain */

	struct link_loss {
		uint64_t node_guids[2];
		uint8_t numbers[2];
	} * losses; /* that are yet to be logged */
	size_t loss_count;

	struct succession {
		uint64_t old_guid, new_guid;
	} * successions; /* one for each cable that has moved from one switch to another */
	size_t succession_count;
};

static inline struct port_discovery *discovery_of(const struct port *port)
{
	return &port->node->discovery->ports[port->number];
}

static inline bool field_differs(const uint8_t *a, const uint8_t *b, enum MAD_FIELDS name)
{
	return field(a, name) != field(b, name);
}

extern const struct task read_switch_task, read_port_task, read_name_task, read_neighbour_task,
	identify_task, check_state_task, retry_neighbour_task, counters_task;

/* The `failed` of a Get that every node must serve. */
bool read_failed(void *owner, struct port *port, const struct request *request, int status);

/* Gives a node that has just been added to the fabric its record in each layer. */
void node_attach_records(struct node *node);

/* faults.c */

/* The port, or the whole switch, no longer holds what we wrote. */
void port_invalidate(struct discovery *discovery, struct port *port);
void switch_invalidate(struct discovery *discovery, struct node *sw);

/* Its link is gone, and with that its tasks and faults. */
void port_reset(struct discovery *discovery, struct port *port);

/* links.c */

void link_found(struct discovery *discovery, struct port *near, struct port *far);

/* Forgets the cable, without a word to the log or a look at the far end. */
void link_unplug(struct discovery *discovery, struct port *port);

/* nodes.c */

/* A node that is new or was absent has answered at that port. */
void node_arrives(struct discovery *discovery, struct port *ingress, uint8_t hops);
void node_unanswered(struct discovery *discovery, struct node *node);
void node_revive(struct discovery *discovery, struct node *node);

/* Has every port of the switch read, whatever its PortStateChange says. */
void switch_doubt_ports(struct node *sw);

/* Keeps the cabling, but reads every port and table again. */
void distrust_everything(struct discovery *discovery);

/* replacement.c */

/* The cable at that port, which led to the switch with that GUID, now leads to `far`. */
void succession_note(struct discovery *discovery, uint64_t old_guid, const struct port *far);

/* overdue.c; see struct failure_handlers. */

bool overdue_allows(const void *owner, const struct port *port, const struct request *request);
void overdue_begin(void *owner, struct port *port, const struct request *request);
bool overdue_is_decided_by(const struct port *port, enum task_id task);

/* flapping.c */

/* Call while the port still has its peer. */
void flapping_note_loss(struct discovery *discovery, struct port *port);

/* The port has sent trap 129, 130 or 131. */
void flapping_note_errors(struct discovery *discovery, struct port *port);

/* These two are joined by a cable that is new to them, or has been repaired. */
void flapping_forget(struct port *a, struct port *b);

/* Ends the hold-downs that have run out, and says when the next one does. */
uint64_t flapping_run(struct discovery *discovery);
