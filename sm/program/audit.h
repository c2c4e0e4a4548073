/* The audit's state, and what each attribute contributes to it. Only this folder sees it. */
#pragma once

#include "sm/smp/task.h"

struct program;

enum audit_finding {
	AUDIT_SAME,
	AUDIT_DIFFERS, /* and sm/held now says so, which has the next sweep mend it */
	AUDIT_OVERTAKEN, /* something has happened that discovery must read first */
};

/* One attribute. Its blocks are numbered below AUDIT_BLOCKS. */
struct audit_part {
	const char *what;

	/* Fills in a Get of the first block from `*block` on that the port has confirmed, if any.
	 */
	bool (*ask)(const struct program *program, const struct port *port, unsigned int *block,
		    struct request *request);

	enum audit_finding (*compare)(struct program *program, struct port *port,
				      unsigned int block, const struct request *request,
				      const uint8_t *data);
};

enum { AUDIT_BLOCKS = 1 << 13, AUDITED_AT_ONCE = 8 };

extern const struct audit_part switch_info_audit, port_info_audit, pkeys_audit, qos_audit,
	lft_audit, mft_audit;

struct audit {
	struct audited_node {
		uint64_t guid; /* 0 if the place is free */
		uint32_t sets_ended; /* when its last Get was made */
		const struct port *reported_port; /* with the part: what the log last named */
		const struct audit_part *reported_part;
	} nodes[AUDITED_AT_ONCE];
	uint32_t next_node; /* an index into the fabric's */
	uint64_t round_began, spent_until;

	/* Of an audit at full speed. */
	unsigned int passes_left;
	uint32_t next_hurried;
	bool only_pkeys;
};
