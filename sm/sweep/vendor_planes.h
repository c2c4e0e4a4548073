/* Recognises a fabric of several planes, which static routes cannot serve. */
#pragma once

#include "sm/sweep/vendor.h"

extern const struct question planes_question;

/* Asks what may show the port to be part of a plane. */
void planes_survey(struct sm *sm, struct port *port);

/* The port has just been given MARK_MULTI_PLANE or MARK_MANAGEMENT. */
void planes_note_sign(struct sm *sm, const struct port *port);

/* Once all ports have been asked, and before the election. */
void planes_decide(struct sm *sm);

bool planes_found(const struct sm *sm);

/* Whether the manager must write nothing, and not become master. */
bool planes_bar_takeover(const struct sm *sm);

/* Says why, for the log and the status. */
struct statement planes_refusal(const struct sm *sm);

uint64_t planes_run(struct sm *sm);
