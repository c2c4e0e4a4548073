/*
 * Finds out what the fabric has, with Gets: by following cables, on traps, and by a light sweep.
 * It keeps struct fabric up to date, and notes each change that it sees.
 */
#pragma once

#include "sm/held/held.h"
#include "sm/sa/sa.h"
#include "sm/vendor/vendor.h"

struct discovery *discovery_create(struct election *election, struct multicast *multicast,
				   struct sa *sa, struct vendor *vendor);
void discovery_destroy(struct discovery *discovery);

/* For the conductor. */

/* Forgets the cabling, and starts again from our own port. */
void rediscover(struct discovery *discovery);
void discovery_begin_sweep(struct discovery *discovery);

/* An unresponsive switch reports no moved cable, so each switch behind it must say who it is. */
void identify_behind_unresponsive(struct discovery *discovery);

/* After dr_paths_refresh: the switches that no directed route reaches have left the fabric. */
void drop_unreachable_switches(struct discovery *discovery);

/*
 * Works out whether the switch is carrying traffic. False if it has stopped, and was invalidated.
 */
bool switch_check_running(struct discovery *discovery, struct node *sw);

/* Frees a node that is absent. */
void node_forget(struct discovery *discovery, struct node *node);

/* Writes the records of what is gone. The second adds them to the fabric, and may free nodes. */
void gone_store(struct discovery *discovery);
void gone_recall(struct discovery *discovery);

/*
 * Finds the switches that have replaced others, which are then freed. At a takeover, the first adds
 * what the drains' records show; a standby, which may not write records, drops what it has seen.
 */
void successions_recall(struct discovery *discovery);
void successions_decide(struct discovery *discovery);
void successions_drop(struct discovery *discovery);

/* The cable has been repaired, so its errors, losses and hold-down no longer count. */
void link_acknowledge(struct discovery *discovery, struct port *port);

/* Logs the links that were lost, once it is known which went with a whole switch. */
void links_report_losses(struct discovery *discovery);

/* From the name map or the NodeDescription. */
void node_rename(const struct discovery *discovery, struct node *node);

void trap_receive(struct discovery *discovery, const struct packet *packet);

/* Each of these says when to call it again. */
uint64_t own_port_run(struct discovery *discovery, bool sweep_is_idle);
uint64_t light_sweep_run(struct discovery *discovery); /* only between sweeps */

/* Only once the subnet has come up. */
uint64_t counters_run(struct discovery *discovery, bool sweep_is_idle);

/* Something may have changed, and we do not know where. */
void light_sweep_soon(struct discovery *discovery);

/* The configured interval may have become shorter. */
void light_sweep_reschedule(struct discovery *discovery);

/* There is a new fault, which may well pass. */
void retry_faults_soon(struct discovery *discovery);

/* A host that has missed one try and is making the rest, behind a known link or a new one. */
bool node_is_overdue(const struct node *node);
bool neighbour_is_overdue(const struct port *port);

/* Its neighbour's NodeInfo is to be read once more when the link is Active. */
bool link_is_unconfirmed(const struct port *port);

/* Nothing is wrong with either end of the port's cable, and yet it is not Active. */
bool link_lags(const struct port *port);

/* For sm/program, whose Sets are answered with the attribute as it then is. */

/* Takes the answer to a Get or a Set of PortInfo. */
void port_take_info(struct discovery *discovery, struct port *port, const struct request *request,
		    const uint8_t *data);

/* Takes the answer to a Get of SwitchInfo, in which a changed LinearFDBTop shows a reboot. */
void switch_take_info(struct discovery *discovery, struct node *sw, const uint8_t *data);

/* Starts a Set of SwitchInfo that changes nothing yet but the packets' lifetime. */
void request_set_switch_info(struct request *request, const struct node *sw);
bool switch_has_our_life_time(const struct node *sw);

/* The switch may have lost links that we have yet to read of. */
bool switch_has_unread_ports(const struct node *sw);

/* Nothing known keeps the port from becoming Active. */
bool port_is_fit(const struct port *port);
bool may_be_disabled(const struct port *port);

/* Gives the port a fault, which degrades the subnet and keeps it from Active; reports it once. */
void port_set_fault(struct discovery *discovery, struct port *port, enum port_fault fault,
		    const char *detail);
void port_clear_fault(struct discovery *discovery, struct port *port);

/* The fault that the log last named, which may have been cleared since. */
enum port_fault port_reported_fault(const struct port *port);

void link_lost(struct discovery *discovery, struct port *port);

/* Call when either end may have become Active. */
void link_note_state(struct discovery *discovery, struct port *port);
