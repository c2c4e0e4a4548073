/* What follows when a node comes, goes or falls silent. */
#pragma once

#include "sm/core/chores.h"

/* A node that is new or was absent has answered at that port. */
void node_arrives(struct sm *sm, struct port *entry, uint8_t hops);
void switch_departs(struct sm *sm, struct node *sw);

/* Frees a node that is absent. */
void node_forget(struct sm *sm, struct node *node);

void node_unanswered(struct sm *sm, struct node *node);
void node_revive(struct sm *sm, struct node *node);

/* Keeps the cabling, but reads every port and table again. */
void distrust_everything(struct sm *sm);

/* Forgets the cabling, and starts again from our own port. */
void rediscover(struct sm *sm);
