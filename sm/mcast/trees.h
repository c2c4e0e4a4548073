/*
 * Multicast forwarding. trees.c works out which ports each switch should forward each MLID to, and
 * mft.c keeps that beside what the switch holds. This layer sends nothing: sm/program/mft.c writes
 * the difference. An MLID is given by its index: how far it is above the first.
 */
#pragma once

#include "routing/plan.h"
#include "sm/base/list.h"
#include "sm/context/context.h"

enum { MLID_COUNT = PERMISSIVE_LID - LID_LIMIT, MFT_BLOCK = 32, MFT_POSITION = 16 };

/* Sixteen ports, for each MLID of a block. */
struct masks {
	uint16_t held[MFT_BLOCK], wanted[MFT_BLOCK];
};

struct mft_block {
	struct masks *masks; /* by position; NULL while all are zero */
	uint16_t known; /* a bit for each position */
	uint16_t doubtful; /* a write got no answer: `held` has the ports of both outcomes */
	bool dirty;
};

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
	bool unwritable; /* it is unresponsive or refuses Sets, so its MFT stays as it is */
	bool refuses_top; /* it claims MulticastFDBTop, but has never accepted one */
	bool reported_too_small;
};

/* For one MLID. */
struct tree {
	LIST_HEAD(, branch) branches; /* one for each switch that it touches */
	bool dirty, inherited;
};

/* All the trees, and how far the switches have followed them. */
struct multicast {
	LIST_HEAD(, multicast_switch) switches;
	uint32_t switch_count;
	unsigned int capacity; /* 0 if it must be worked out again */
	unsigned int tree_end; /* no tree from here on has been in use */
	unsigned int next_to_draw;
	unsigned int block_count; /* that we keep in order on every switch */

	bool changed; /* there is work for a sweep */
	bool drawn; /* in this sweep */

	bool in_grace; /* hosts have yet to tell us of the groups that they were in */
	uint64_t grace_until; /* NEVER until the tables have first been put in order */
	struct tree trees[MLID_COUNT];
};

/* The switch port at which a member meets its tree. Hosts back to back have no branch. */
struct attachment {
	struct branch *branch;
	uint8_t port;
	bool listening;
};

struct multicast *multicast_create(void);

/* A switch is new to us, or its tables can no longer be trusted. See tables->running. */
void multicast_switch_found(struct multicast *multicast, struct node *node);

/* It has left the fabric. Nothing may refer to it afterwards. */
void multicast_switch_gone(struct multicast *multicast, struct node *node);

/* A new plan is in force, whose spanning trees the multicast trees must follow. */
void multicast_replanned(struct multicast *multicast, const struct plan *plan);

void attachment_make(struct multicast *multicast, struct attachment *attachment, unsigned int index,
		     const struct port *port);
void attachment_listen(struct multicast *multicast, struct attachment *attachment, bool listening);
void attachment_end(struct multicast *multicast, struct attachment *attachment);

struct multicast_switch *multicast_switch_of(struct multicast *multicast, struct node *node);

/* How many MLIDs all the switches have room for. */
unsigned int multicast_capacity(struct multicast *multicast);

/* Keeps a port that an earlier manager's tree led to in the tree, until forest_end_grace. */
void tree_inherit(struct multicast *multicast, struct multicast_switch *sw, unsigned int index,
		  unsigned int port);
void multicast_begin_grace(struct multicast *multicast);
void multicast_end_grace(struct multicast *multicast);

void multicast_redraw_all(struct multicast *multicast);

/* Draws the trees that have changed. False if it must be called again, to finish. */
bool multicast_draw(struct multicast *multicast);

/* Once no member is attached: forgets the trees, and what the switches hold. */
void multicast_clear(struct multicast *multicast);
void multicast_destroy(struct multicast *multicast);

static inline bool tree_is_inherited(const struct multicast *multicast, unsigned int index)
{
	return multicast->trees[index].inherited;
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

/* The masks at one position of a block. The second marks the block as one to compare again. */
const struct masks *masks_in(const struct mft_block *block, unsigned int position);
struct masks *masks_to_change(struct multicast_switch *sw, unsigned int number,
			      unsigned int position);

bool multicast_is_refused(const struct node *sw);
