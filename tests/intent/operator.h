/* Commands given straight to a manager on the model, and the pair that many tests begin with. */
#pragma once

#include "tests/tools/serving.h"

#include "tests/config/files.h"
#include "tests/core/scenes.h"

struct pair {
	struct model_manager *first, *second;
};

/* The usual tree, with the master on host0 and its standby on host11. NULL means the defaults. */
struct pair start_pair(struct model *model, struct config *first, struct config *second);

enum { POLL = 10 }; /* seconds between two readings of the counters */

/* Serves the model's fabric, with its hosts on, and returns once the counters have rates. */
struct model_manager *serve_polled(struct model *model, const char *settings);

/* Runs until the last command has ended. The result lasts until the next call. */
json_t *outcome_of(struct model_manager *manager);

/* The command must be accepted. */
json_t *drain(struct model_manager *manager, const struct model_port *port, bool drained);
json_t *command(struct model_manager *manager,
		bool (*give)(struct sm *sm, struct problem *problem));

/* Takes over `config`, as if the files had been edited to say that. */
json_t *reload(struct model_manager *manager, struct config *config);

/* Lasts until the next call. */
json_t *status_of(const struct model_manager *manager);

/* How many routes cross the cable, both ways. */
unsigned int routes_on(const struct model_port *port);

/* Hosts 1 to 4 in two tenants, or else together in one. */
struct config *tenants(const struct model *model, bool apart, int priority);
bool tenants_are_apart(struct model *model);

#define assert_done(outcome) assert_ptr_equal(at(outcome, "ok"), json_true())

/* The usual configuration of a site with tenants: hosts reach only the manager by default. */
#define CLOSED "[partition default]\nlimited = all\n"

/* `members` is one host list. The command must be accepted. */
json_t *change_tenant(struct model_manager *manager, bool adds, const char *name,
		      const char *members);
