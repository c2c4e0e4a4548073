/* The stages of a sweep, in their order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct node;
struct port;
struct sm;

struct stage {
	const char *name;
	uint32_t tasks;

	/* Makes the stage's tasks due; false ends the sweep instead. May be NULL. */
	bool (*begin)(struct sm *sm);

	/*
	 * Either may make more due, for each listed node or for each port in use on those, and may
	 * list more nodes. That takes several turns of the loop on a large fabric, and no task
	 * starts before it is done.
	 */
	void (*visit_node)(struct sm *sm, struct node *node);
	void (*visit_port)(struct sm *sm, struct port *port);

	/* When the tasks are done, may add more and return true. May be NULL. */
	bool (*go_on)(struct sm *sm);

	/* Whether what it has left can wait, if a repair is needed. NULL means never. */
	bool (*can_wait)(const struct sm *sm);
};

/* What one stage leaves for a later one. */
struct stages {
	uint64_t configured; /* how many sweeps have begun to write */
	size_t strange_switches; /* found running, and never seen before */
	bool adopts_routes; /* the next plan starts from the tables that were read */
	bool is_visiting;
	bool visits_ports; /* this sweep has read something, so it is more than a multicast join */
	bool found_running_ports; /* that we have not configured */
	bool opens_switch_links;
	bool reregistration_waits; /* for our own link to become Active, so that hosts can reach us
				    */
};

/* Begins the stage after that one, or the first. NULL if the sweep is over. */
const struct stage *stage_begin(struct sm *sm, const struct stage *previous);

/* For a stage that has no task left: does more of it, or returns false if it is over. */
bool stage_go_on(struct sm *sm, const struct stage *stage);

/* The SA is open, but running ports have yet to enter service, so it would wrongly deny them. */
bool stages_are_enrolling(const struct sm *sm);
