/* What the operator has been told is done, to be compared with what is in force at the end. */
#pragma once

#include "tests/model/model.h"

enum { MOST_ENTRIES = 64 };

/* The tenants of a schedule have the P_Keys from this one on. */
enum { FIRST_TENANT_KEY = 0x101, TENANT_COUNT = 2 };

struct ledger {
	struct entry {
		/* A switch's that is drained or undrained, or a host's that changes tenants. */
		const struct model_port *port; /* NULL for the partitions of the files */
		uint32_t wanted; /* whether it is drained, or a digest of the partitions or tenants
				  */
		struct model_manager *master;
		uint64_t command, author; /* the second tells one run of the master from another */
		uint32_t holders; /* a bit for each manager whose state file has it, once it is
				     acknowledged */
		uint64_t acknowledged_at; /* 0 until then */
	} entries[MOST_ENTRIES];
	size_t count;
	struct lost_change {
		char text[EVENT_TEXT_SIZE];
	} losses[MOST_ENTRIES]; /* the log's lines on changes that lost */
	size_t loss_count;
	unsigned int judged; /* changes that were found in force at the end */
};

/* Call when the manager has accepted a command. */
void ledger_note_drain(struct ledger *ledger, struct model_manager *master,
		       const struct model_port *port, bool drained);
void ledger_note_reload(struct ledger *ledger, struct model_manager *master,
			const struct config *config);
void ledger_note_member(struct ledger *ledger, struct model_manager *master,
			const struct model_port *port);

/* A manager starts with a file that it has not seen before, which may come into force. */
void ledger_note_edit(struct ledger *ledger);

/* The manager's state file has been damaged, so it holds nothing any more. */
void ledger_note_damage(struct ledger *ledger, const struct model_manager *manager);

/* Call after each turn of a manager's loop, and with each line that it logs. */
void ledger_watch(struct ledger *ledger, struct model_manager *manager);
void ledger_read_line(struct ledger *ledger, const struct event *event);

/* NULL, or the first acknowledged change that some master has lost without excuse. */
const char *ledger_verify(struct ledger *ledger, struct model *model);
