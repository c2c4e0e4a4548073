/* A cabling plan: read from a sheet, and compared with a fabric. See docs/cabling.md. */
#pragma once

#include "sm/base/text.h"
#include "sm/fabric/fabric.h"

enum { SHEET_SIZE_LIMIT = 32 << 20, MAX_PLANNED_CABLES = 250000 };

struct planned_end {
	char *name; /* NULL as the far end of a port that is to stay empty */
	uint32_t node; /* the same for all ends of one name, and below the plan's node_count */
	uint8_t port; /* 0 if the sheet leaves it open */
};

struct planned_cable {
	struct planned_end ends[2]; /* From and To */
	unsigned int line;
	char *notes; /* the other columns, as "Rack: A3; U: 12"; or NULL */
};

/* All its text is safe to print. */
struct cabling_plan {
	struct planned_cable *cables;
	size_t cable_count;
	uint32_t node_count;
};

/* Whether the bytes are meant as a sheet, though perhaps a faulty one. */
bool cabling_is_sheet(const char *bytes, size_t size);

/* `name` is for messages. The bytes are not kept. After a failure the plan is empty. */
bool cabling_plan_read(struct cabling_plan *plan, const char *name, const char *bytes, size_t size,
		       struct problem *problem);
void cabling_plan_free(struct cabling_plan *plan);

enum difference_kind {
	DIFFERENCE_MOVED, /* `at` leads to `found` */
	DIFFERENCE_SWAPPED, /* two cables each lead where the other should */
	DIFFERENCE_NO_CABLE,
	DIFFERENCE_EXTRA_CABLE, /* in a port that is to stay empty */
	DIFFERENCE_NO_NODE, /* that of `expected`; told once for all its cables */
	/* With these, the row cannot be checked. */
	DIFFERENCE_NO_PORT, /* the node of `at` has no port of that number */
	DIFFERENCE_AMBIGUOUS, /* neither end is one certain port */
	DIFFERENCE_CONFLICT, /* two rows give `at` different peers, under two of its names */
};

struct named_end {
	const struct port *port; /* NULL unless it is one certain port of the fabric */
	struct label label; /* empty if there is no such end */
	uint8_t number; /* 0 if not known */
};

/* A planned cable as seen from its end `at`. */
struct wrong_cable {
	const struct planned_cable *planned;
	struct named_end at, expected, found;
};

struct cabling_difference {
	enum difference_kind kind;
	struct wrong_cable cable, other; /* the second only for a swap or a conflict */
	struct named_end occupant; /* of a moved cable: where `expected` leads meanwhile */
	const char *absent; /* the name of a node that is not there */
	size_t cable_count; /* and how many cables are planned for it */
};

/* It points into the plan and the fabric, so it holds only until either changes. */
struct cabling_comparison {
	struct cabling_difference *differences; /* in the order of the sheet */
	size_t count;
	size_t planned, in_place; /* cables */
	size_t by_place, by_shared_name; /* those in place, if an end's name is no proof of it */
	const char **names; /* by node index: the plan's name for a node with none of its own */
	const struct planned_cable **by_port; /* see planned_cable_at */
	struct port_numbering numbering; /* of that list */
};

/* Changes nothing, and takes time in proportion to the plan and the fabric, but for sorting. */
struct cabling_comparison cabling_compare(const struct cabling_plan *plan,
					  const struct fabric *fabric);
void cabling_comparison_free(struct cabling_comparison *comparison);

/* The row that is about that port, or NULL. */
const struct planned_cable *planned_cable_at(const struct cabling_comparison *comparison,
					     const struct port *port);

struct sentence {
	char text[768];
};

struct wording {
	struct sentence what; /* it has no line number, so it lasts as long as the difference */
	struct sentence remedy;
};

struct wording difference_wording(const struct cabling_difference *difference);

/* As "cable-moved". */
const char *difference_name(enum difference_kind kind);

/* "leaf1[7]", as the sheet has it. */
struct label planned_label(const struct planned_end *end);
