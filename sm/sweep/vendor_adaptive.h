/* Finds the switches that another manager left routing adaptively, whose tables may be false. */
#pragma once

#include "sm/sweep/vendor.h"

extern const struct question adaptive_routing_question, private_tables_question;

/* For a switch that is new or was reset, just after table_survey. */
void adaptive_survey(struct sm *sm, struct node *sw);

/* Once the tables are written: asks whether that has ended the switch's adaptive mode. */
void adaptive_confirm(struct sm *sm, struct node *sw);

/* Logs how many switches have been found adaptive since the last call, and returns whether any. */
bool adaptive_report_found(struct sm *sm);

/* Likewise for those that have turned static. */
void adaptive_report_ended(struct sm *sm);
