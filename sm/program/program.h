/*
 * Brings the fabric to what is wanted of it, with Sets. Each attribute has one task, which compares
 * what is wanted with what sm/held says the device holds, and sends only the difference.
 */
#pragma once

#include "sm/discover/discovery.h"
#include "sm/fabric/graph.h"

struct program *program_create(struct election *election, struct policy *policy,
			       struct multicast *multicast, struct sa *sa,
			       struct discovery *discovery);
void program_destroy(struct program *program);

/* At the end of a sweep: logs how many running ports have gained and lost each P_Key. */
void program_report_sweep(struct program *program);

/* The first of its settings that a running port has not acknowledged, or NULL. */
const char *port_lacks(const struct program *program, const struct port *port);
const char *port_lacks_pkeys(const struct program *program, const struct port *port);

/* pkeys.c */

/* How many P_Keys an end port can have, and its switch port still enforce them. */
size_t pkeys_room(const struct program *program, const struct port *port);

/* Has the next sweep bring this one port's table up to date. */
void pkeys_update(struct program *program, struct port *port);

/* audit.c */

/* Says when to call again. */
uint64_t audit_run(struct program *program, bool sweep_is_idle);

enum audit_scope { AUDIT_EVERYTHING, AUDIT_PKEYS };

/* Reads that back at full speed. Ports that it could not read keep their `audit_owed`. */
void audit_now(struct program *program, enum audit_scope scope);
bool audit_is_hurrying(const struct program *program);

/* addresses.c */

/* Forgets which port has which LID, so that the fabric and guid2lid decide again. */
void addresses_forget(struct program *program);

/* Takes the subnet prefix and the LMC from the configuration, or else from the running ports. */
void addresses_choose_policy(struct program *program);

/*
 * See that each port of the listed nodes has a LID. In a degraded subnet some may be waiting. The
 * second is called until it returns false.
 */
void addresses_begin_assigning(struct program *program, bool degraded);
bool addresses_assign_further(struct program *program);

/* For a standby: learns the LIDs in use, to keep for hosts that are away when it takes over. */
void addresses_note(struct program *program);

/* port_info.c */

/* Before the subnet is first called up: whether a link that we have restarted may yet return. */
bool awaits_restarted_link(const struct program *program);

/* Between sweeps: ends that wait when its time is up. */
void restarts_run(struct program *program);

/* physical_state.c */

/* Has the next sweep give a switch's port that order, or with none disable it if it is to be. */
void port_order(struct program *program, struct port *port, enum port_order order);
bool port_awaits_switching(const struct program *program, const struct port *port);

/* lft_reading.c */

/* For a switch that is new or was reset: reads its LFT if that is in use, else writes all. */
void lft_begin_reading(struct program *program, struct node *sw);

/* If a sweep was cut short while a block was on its way to the switch, reads what it holds there.
 */
void lft_read_unanswered(struct program *program, struct node *sw);

/* lft.c */

/*
 * The LFTs are to follow this plan, which was made for those switches, up to that LID. `whole` says
 * that any block may differ, and not only those that the plan names. It must be withdrawn before
 * it is released.
 */
void lft_follow_plan(struct program *program, const struct plan *plan,
		     const struct fabric_graph *built, uint16_t top_lid, bool whole);
void lft_withdraw_plan(struct program *program);

/* Whether a switch in the plan may still hold something else. */
bool lft_is_behind(const struct program *program, const struct node *sw);

/* How many blocks of the plan the switch has not acknowledged, whether or not it answers. */
unsigned int lft_blocks_left(const struct program *program, const struct node *sw);

/*
 * Begins the passes over the running switches. The second says whether another is worthwhile. With
 * `losses_first`, routes that end at a lost cable get passes of their own, before all others.
 */
void lft_begin_passes(struct program *program, bool losses_first);
bool lft_next_pass(struct program *program);

/*
 * A port may now lead elsewhere than when the LFT was written. Drops the entries that would loop
 * once the switch's new cables are Active, and says whether the LFT must be filled for that.
 */
bool lft_cut_loops(struct node *sw);

/* Its cable leads to a switch, and is about to become Active. */
static inline bool opens_to_switch(const struct port *port)
{
	return port->peer && is_switch(port->node) && is_switch(port->peer->node) &&
	       !link_is_active(port) && port->state >= PORT_ARMED &&
	       port->peer->state >= PORT_ARMED;
}

/* mft.c */

/*
 * Called in each sweep once the LFTs are in place, and again when the tasks that it has added are
 * done, until it returns false.
 */
bool mft_next_pass(struct program *program);

/* Has a sweep come when the trees have changed, and says when to call again. */
uint64_t mft_run(struct program *program);

/* The SA has closed, and the trees are gone. */
void mft_stop(struct program *program);
