/* A round: observe, plan, and write the difference. Every change to the fabric is one. */
#pragma once

#include "sm/core/chores.h"
#include "sm/core/sm.h"

/* What a round was for, and what it cost. */
struct round_record {
	char cause[160];
	uint64_t started, duration;
	uint64_t smps, blocks;
};

struct deferred_port {
	uint64_t node_guid;
	uint8_t number;
};

struct round {
	struct round_record current, last; /* `last` is the last one that changed something */
	uint64_t finished; /* how many of those have ended */
	const struct stage *stage; /* NULL between rounds */
	char next_cause[160];
	struct deferred_port *deferred;
	size_t deferred_count;
	uint64_t spent_until; /* a storm of rounds is slowed down */
	uint64_t retrained_by; /* the links that we have restarted should be back by then */
	uint64_t blocks_before_pass;
	uint64_t last_event; /* before this round */
	size_t strange_switches; /* found running, and never seen before */
	unsigned int troubles; /* silent nodes and faulty ports */
	char first_trouble[EVENT_TEXT_SIZE / 2];

	/* What the next round, or this one, has been asked to do. */
	bool wanted, must_abort, must_rediscover, must_take_over, must_reconfigure;

	bool observed; /* this round has read something, so it is more than a multicast join */
	bool planned, found_running_ports, opens_trunks;
	bool troubles_changed;
	bool met_overdue; /* this round has waited for a host in vain */
	bool awaits_overdue; /* some host has yet to answer or be reported, so no verdict is due */
	bool hosts_untold; /* to reregister, since our own link was not yet Active */
	bool serving; /* the SA is open */
	bool announced; /* we are master and have logged how things stand, so changes are news */
	bool reroute_would_help;
};

void round_request(struct sm *sm, const char *cause);

/* Names the next round's cause, unless it has one. */
PRINTF_LIKE(2) void round_cause(struct sm *sm, const char *format, ...);

/* As chore_add for an observing chore, but one that must not keep this round from ending. */
void round_defer(struct sm *sm, struct port *port, enum chore_id chore);

/* Makes those of the deferred chores due, and says whether there were any. */
bool round_release_deferred(struct sm *sm, uint32_t chores);

/* Ends the round before its next request. What it has not done stays due. */
void round_abort(struct sm *sm);

void round_rediscover(struct sm *sm, const char *cause);

/* Has every port's settings compared with what they should be. */
void round_reconfigure(struct sm *sm, const char *cause);

/* Suspends the SA. The next round that may write starts from what the fabric has. */
void round_step_down(struct sm *sm);

/* Does a bounded amount of work. The second says when there is more, timeouts aside. */
void round_run(struct sm *sm);
uint64_t round_next_work(const struct sm *sm);

/* No round is under way, and none is due. */
bool round_is_idle(const struct sm *sm);

const char *round_stage_name(const struct round *round);
