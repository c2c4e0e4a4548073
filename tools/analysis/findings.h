/* What is wrong with a subnet, worst first. */
#pragma once

#include "tools/input/subnet.h"

/* In order of gravity. Those from FIRST_WARNING on are no fault. */
enum finding_kind {
	FINDING_MANAGER,
	FINDING_LEAK,
	FINDING_TWO_TENANTS,
	FINDING_BAD_CONFIG,
	FINDING_UNSTORED,
	FINDING_SPLIT,
	FINDING_DUPLICATE_GUID,
	FINDING_GONE_SWITCH,
	FINDING_UNRESPONSIVE,
	FINDING_PORT_FAULT,
	FINDING_ADAPTIVE,
	FINDING_FLAPPING,
	FINDING_LOST_CABLE,
	FINDING_GONE_HOST,
	FINDING_ERRORS,
	FINDING_SLOW_LINK,
	FINDING_UNJOINABLE,
	FINDING_MISCABLED,
	FINDING_MISSING_RAIL,
	FINDING_WRONG_RAIL,
	FINDING_UPLINKS,
	FINDING_OLD_VIEW,
	FINDING_KEPT_PARTITIONS,
	FINDING_CONFIG_DIFFERS,
	FINDING_STANDBY_COPY,
	FINDING_HANDOVER,
	FINDING_OVERLAP,
	FINDING_UNENFORCED,
	FINDING_REPLACED_MEMBER,
	FINDING_ABSENT_MEMBER,
	FINDING_PLANES,
	FINDING_VIRTUAL_FUNCTIONS,
	FINDING_ODD_RATE,
	FINDING_ODD_RAILS,
	FINDING_ODD_UPLINKS,
	FINDING_BAD_LID,
	FINDING_LINK_LOSSES,
	FINDING_CONGESTION,
	FINDING_SHARED_LINK,
	FINDING_FEW_ERRORS,
	FINDING_DISCARDS,
	FINDING_OLD_ERRORS,
	FINDING_SATURATED,
	FINDING_DRAINED,
	FINDING_ROUTES,
	FINDING_NO_STANDBY,
	FINDING_KINDS,
	FIRST_WARNING = FINDING_OLD_VIEW,
};

extern const struct finding_class {
	const char *name, *remedy;
} finding_classes[FINDING_KINDS];

enum { FINDING_TEXT_SIZE = 1024 };

struct finding {
	enum finding_kind kind;
	const struct port *port; /* port 0 for a whole node; NULL for the manager or the subnet */
	uint64_t weight; /* within a kind, the heaviest comes first */
	char *text;
};

struct findings {
	struct finding *list;
	size_t count, faults;
};

/* The sections that the checks need, beside the topology. */
#define FINDING_SECTIONS \
	(SECTION(COUNTERS) | SECTION(PORT_INFO) | SECTION(PARTITIONS) | SECTION(PKEYS) | \
	 SECTION(GROUPS))

void findings_collect(struct findings *findings, const struct subnet *subnet);
void findings_free(struct findings *findings);
void findings_sort(struct findings *findings);

/* Drops the findings for which `keeps` is false. */
void findings_filter(struct findings *findings,
		     bool (*keeps)(const struct finding *finding, const void *context),
		     const void *context);

static inline bool is_fault(enum finding_kind kind)
{
	return kind < FIRST_WARNING;
}

static inline const char *finding_severity(enum finding_kind kind)
{
	return is_fault(kind) ? "fault" : "warning";
}

/* For the checks themselves. */

PRINTF_LIKE(5)
void finding_add(struct findings *findings, enum finding_kind kind, const struct port *port,
		 uint64_t weight, const char *format, ...);

/* Finds what differs from its like: slow links and missing uplinks. */
void check_symmetry(struct findings *findings, const struct subnet *subnet);

/* rails.c: adapters on the wrong rail, and servers that lack one. */
void check_rails(struct findings *findings, const struct fabric *fabric);

/* counts.c: errors, discards and congestion at a port that has a link and counters. */
void check_counters(struct findings *findings, const struct port *port);

/* settings.c: where the fabric is at odds with what the manager has been told. */
void check_groups(struct findings *findings, const struct subnet *subnet);
void check_cabling_plan(struct findings *findings, const struct subnet *subnet);
void check_drains(struct findings *findings, const struct subnet *subnet);
