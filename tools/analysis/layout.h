/* Folds a fabric into a picture that a person can read: a column of boxes for each tier. */
#pragma once

#include "tools/analysis/findings.h"

enum { BOX_HEIGHT = 26, DOT_PITCH = 12, DOTS_PER_ROW = 18, BOX_GAP = 8 };

enum mark { MARK_NONE, MARK_WARNING, MARK_FAULT };

/* One switch; or, in a crowded tier, all those that are cabled alike. */
struct box {
	struct node **switches;
	size_t count;
	uint32_t tier;
	uint32_t order; /* by name */
	double place; /* where it would best be, by which its tier is sorted */
	int middle, height;
	enum mark mark;
};

/* All the cables between two boxes. */
struct band {
	uint64_t key; /* the indices of the two */
	const struct box *low, *high;
	unsigned int cables, lost;
	double load; /* of the busiest, if all hosts send to all: 1 is full */
	enum mark mark;
};

struct layout {
	struct box *boxes; /* by tier, from the top down in each */
	struct band **bands; /* those with a mark come last, to be drawn on top */
	struct index bands_by_key;
	size_t box_count, band_count;
	uint32_t tier_count;
	int height;

	/* By node index. */
	struct box **box_of;
	enum mark *marks;
	double *loads;
};

void layout_make(struct layout *layout, struct fabric *fabric, const struct findings *findings);
void layout_free(struct layout *layout);
