/* What the manager's tests have in common. */
#pragma once

#include "tests/model/testing.h"

#define LIGHT_SWEEP (11 * SECONDS)

/* Starts a manager on the first host, with Linux on all, and marks it once the fabric is up. */
struct model_manager *bring_up(struct model *model, struct config *config);

/* Four leaves with three hosts each, on ports 1 to 3, and two spines, on ports 4 and 5. */
void usual_tree(struct model *model);
struct model_manager *bring_up_tree(struct model *model);

uint64_t smps(const struct model_manager *manager);
uint64_t sets(const struct model_manager *manager, uint16_t attribute);
uint64_t blocks(const struct model_manager *manager);

/* Lines of that kind that contain the text. */
size_t events(const struct model_manager *manager, enum event_kind kind, const char *text);

/* Runs until it is master, and returns how long that took; NEVER after two minutes. */
uint64_t time_to_mastery(struct model_manager *manager);

bool is_manager_set(const struct model_mad *mad, uint16_t attribute);

/* Each of these fails the test if what it waits for has not come after two minutes. */

/* Runs until the manager has logged that text since its last mark. */
void run_until_logged(struct model_manager *manager, const char *text);

/* Runs until the port has reached that state. */
void run_until_state(const struct model_port *port, enum port_state state);

/*
 * Runs until such an SMP is on its way, and has yet to arrive. NULL and 0 match anything. The
 * model's `meddle` is not called meanwhile.
 */
void run_until_smp(struct model *model, const struct model_node *from, const struct model_node *to,
		   uint8_t method, uint16_t attribute);

#define assert_condition(manager, wanted) \
	assert_string_equal(condition_name(sm_condition((manager)->sm)), condition_name(wanted))
