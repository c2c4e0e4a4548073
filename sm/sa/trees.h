/*
 * Multicast forwarding. trees.c works out what each switch should forward, and mft.c brings the
 * switches' tables to that. An MLID is given by its index: how far it is above the first.
 */
#pragma once

#include <sys/queue.h>

#include "sm/core/manager.h"

enum { MLID_COUNT = PERMISSIVE_LID - LID_LIMIT, MFT_BLOCK = 32, MFT_POSITION = 16 };

/*
 * Read what an earlier manager left, clear the ports that are to go, then set the new ones. Each
 * pass is complete on all switches before the next begins, so that no write closes a cycle.
 */
enum pass { PASS_NONE, PASS_READ, PASS_CLEAR, PASS_SET };

struct multicast_switch {
	LIST_ENTRY(multicast_switch) link;
	struct node *node; /* NULL once it has gone; this lasts until nothing refers to it */

	struct uplink {
		struct multicast_switch *parent;
		uint8_t port, parent_port;
	} uplinks[ROUTE_TREES];
	struct index branches; /* by MLID */
	uint32_t weight; /* while a tree is drawn: the switches with members, here and below */
	struct multicast_switch *root; /* likewise */

	struct mft_block *blocks;
	uint16_t block_count;
	uint16_t top; /* the MulticastFDBTop that it has accepted from us, or 0 */
	uint8_t positions;
	bool dirty; /* its table may differ from what is wanted */
	bool inherited; /* it may be forwarding for an earlier manager: read before writing */
	bool stuck; /* silent or refusing: its table stays as it is */
	bool refuses_top; /* it claims MulticastFDBTop, but has never accepted one */
	bool reported_too_small;
	uint64_t refused_until;
};

/* For one MLID. */
struct tree {
	LIST_HEAD(, branch) branches; /* one for each switch that it touches */
	bool dirty, inherited;
};

/* All the trees, and how far the switches have followed them. */
struct forest {
	LIST_HEAD(, multicast_switch) switches;
	uint32_t switch_count;
	unsigned int capacity; /* 0 if it must be worked out again */
	unsigned int tree_end; /* no tree from here on has been in use */
	unsigned int next_to_draw;
	unsigned int block_count; /* that we keep in order on every switch */

	bool changed; /* there is work for a round */
	bool round_coming;
	bool drawn; /* in this round */
	enum pass pass;
	uint64_t rest_until; /* so that joins gather into batches */
	uint64_t retry_at; /* for switches that refused; 0 if none did */

	bool in_grace; /* hosts have yet to tell us of the groups that they were in */
	uint64_t grace_until; /* NEVER until the tables have first been put in order */
	struct tree trees[MLID_COUNT];
};

/* The switch port at which a member meets its tree. Hosts back to back have no branch. */
struct seat {
	struct branch *branch;
	uint8_t port;
	bool listening;
};

void seat_take(struct forest *forest, struct seat *seat, unsigned int index,
	       const struct port *port);
void seat_listen(struct forest *forest, struct seat *seat, bool listening);
void seat_leave(struct forest *forest, struct seat *seat);

struct multicast_switch *forest_switch(struct forest *forest, struct node *node);

/* How many MLIDs all the switches have room for. */
unsigned int forest_capacity(struct forest *forest);

/* Keeps a port that an earlier manager's tree led to in the tree, until forest_end_grace. */
void tree_inherit(struct forest *forest, struct multicast_switch *sw, unsigned int index,
		  unsigned int port);
void forest_begin_grace(struct forest *forest);
void forest_end_grace(struct forest *forest);

void forest_redraw_all(struct forest *forest);

/* Draws the trees that have changed. False if it must be called again, to finish. */
bool forest_draw(struct forest *forest);

/* Once no member has a seat: forgets the trees, and what the switches hold. */
void forest_clear(struct forest *forest);
void forest_free(struct forest *forest);

static inline bool tree_is_inherited(const struct forest *forest, unsigned int index)
{
	return forest->trees[index].inherited;
}

/* What a switch should forward. */
void mft_want(struct multicast_switch *sw, unsigned int index, unsigned int port, bool wanted);
void mft_want_none(struct multicast_switch *sw, unsigned int index);

/* Whether it may be forwarding to a port that it should not. */
bool mft_strays(const struct multicast_switch *sw, unsigned int index, unsigned int port);

/* One block as on the wire, if we know what the switch holds. */
bool mft_held(const struct multicast_switch *sw, unsigned int block, unsigned int position,
	      uint8_t *data);

void mft_forget(struct multicast_switch *sw);

/* Has a round come when there is work for one, and says when to call again. */
uint64_t multicast_run(struct sm *sm);
