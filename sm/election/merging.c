/* What follows for the manager when a peer's copy is merged, and the log of the changes that lost.
 */
#include "sm/election/election.h"

#include "sm/base/memory.h"
#include "sm/intent/merge.h"
#include "sm/intent/partitions.h"
#include "sm/intent/words.h"

struct merging {
	struct election *election;
	const struct intent *theirs;
	unsigned int lids_lost, facts_lost;
	bool partitions_are_settled; /* they are the same, or the master's stand */
};

/* A master's ports keep their LIDs, and the record is written again to say so. */
static void follow_lid(struct merging *merging, const struct record *record)
{
	struct election *election = merging->election;
	struct guid2lid *cache = &election->context->stored.lids;
	struct lid_record lid;

	if (!lid_record_read(record, &lid))
		return;
	const struct port *port = lid.guid ? fabric_port(election->fabric, lid.guid) : NULL;
	bool clashes = port && port->lid;

	for (unsigned int i = 0; i < 1U << lid.lmc; i++)
		clashes |= election->fabric->by_lid[lid.lid + i] != NULL;
	if (clashes && !is_taking_over(election))
		guid2lid_mark(cache, lid.lid, true);
	else
		merging->lids_lost += !lids_follow_record(cache, election->context->intent, record);
}

static void follow_record(void *context, const struct record *record)
{
	struct election *election = ((struct merging *)context)->election;

	if (record->kind == RECORD_LID)
		follow_lid(context, record);
	else if (record->kind == RECORD_DRAIN)
		change_note(election->context, CHANGE_DRAINS_MERGED);
	else if (record->kind == RECORD_PARTITIONS)
		change_note(election->context, CHANGE_PARTITIONS_MERGED);
	else if (record->kind == RECORD_TENANT || record->kind == RECORD_MEMBER)
		change_note(election->context, CHANGE_TENANTS_MERGED);
	else if (record->kind == RECORD_JOB)
		change_note(election->context, CHANGE_JOBS_MERGED);
	else if (record->kind == RECORD_HANDOVER)
		election_follow_handover(election);
	else if (record->kind == RECORD_EVENT)
		history_recall(&election->context->history, record);
	else if (record->kind != RECORD_UNKNOWN)
		change_note(election->context, CHANGE_FACTS_MERGED);
}

/* The name of the manager that made a change, as far as it is still known. */
static struct label maker_of(const struct merging *merging, const struct record *record)
{
	const struct election *election = merging->election;
	const struct author *author =
		author_find(&election->context->intent->authors, record->stamp.author);
	struct label label = { "an earlier manager" };

	if (!author)
		author = author_find(&merging->theirs->authors, record->stamp.author);
	if (author && fabric_port(election->fabric, author->port_guid))
		label = port_label(fabric_port(election->fabric, author->port_guid));
	else if (author && author->port_guid)
		snprintf(label.text, sizeof(label.text), GUID_WORD, author->port_guid);
	return label;
}

static void report_loser(void *context, const struct record *loser, const struct record *winner)
{
	struct merging *merging = context;
	bool is_fact = loser->kind == RECORD_MLID || loser->kind == RECORD_SERVICES;

	merging->lids_lost += loser->kind == RECORD_LID;
	merging->facts_lost += is_fact;
	/* What is gone, the settings and the events say what was seen, not what is wanted. */
	if ((loser->kind > RECORD_PARTITIONS && loser->kind != RECORD_UNKNOWN) ||
	    loser->kind == RECORD_LID ||
	    (loser->kind == RECORD_PARTITIONS && merging->partitions_are_settled))
		return;
	report(merging->election->context, SEVERITY_WARNING, EVENT_COMMAND,
	       "a change made apart has lost: %s %s \"%s\", and the later change by %s stands",
	       maker_of(merging, loser).text, loser->removed ? "had removed" : "had set",
	       loser->key, maker_of(merging, winner).text);
}

/*
 * A manager that has come from another subnet, or was first started while cut off, must not change
 * the partitions of a running fabric merely because its own are newer. Returns the record's value
 * that is to stand whatever the merge decides, or NULL. Free it.
 */
static char *partitions_of_master(const struct merging *merging, const struct peer_manager *peer)
{
	const struct intent *intent = election_state(merging->election) == SM_MASTER
					      ? merging->election->context->intent
				      : peer->state == SM_MASTER ? merging->theirs
								 : NULL;

	return intent ? or_die(strdup(intent_value(intent, PARTITIONS_KEY))) : NULL;
}

void merge_peer_copy(struct election *election, const struct peer_manager *peer,
		     const struct copy *copy)
{
	struct context *context = election->context;
	struct merging merging = { .election = election, .theirs = copy->intent };
	const struct merge_listener listener = { &merging, follow_record, report_loser };
	uint64_t ours = partitions_lineage(context->intent),
		 theirs = partitions_lineage(copy->intent);
	uint64_t digest = authors_digest(&context->intent->authors);
	char *standing =
		ours && theirs && ours != theirs ? partitions_of_master(&merging, peer) : NULL;
	bool are_same =
		ours && theirs &&
		!strcmp(partitions_stored(context->intent), partitions_stored(copy->intent));

	merging.partitions_are_settled = standing || are_same;
	if (standing && !are_same)
		report_at(
			context, peer->port, SEVERITY_WARNING, EVENT_COMMAND,
			"a change made apart has lost: this manager and the one on %s have run different subnets, so the master's partitions stand",
			port_label(peer->port).text);
	merge(context->intent, copy, &listener);
	if (standing && intent_set(context->intent, PARTITIONS_KEY, standing))
		change_note(context, CHANGE_PARTITIONS_MERGED);
	free(standing);
	if (merging.lids_lost || merging.facts_lost)
		report_at(
			context, peer->port, SEVERITY_WARNING, EVENT_STATE,
			"changes made apart from the manager on %s have lost: %u of LIDs, and %u of MLIDs and services",
			port_label(peer->port).text, merging.lids_lost, merging.facts_lost);
	if (digest == authors_digest(&context->intent->authors))
		return;
	change_note(context, CHANGE_STORED_STATE);
	/* A takeover that is between two of its stages may have followed the intent already. */
	if (election->role == ROLE_MASTER && is_taking_over(election) &&
	    !election->scheduler->allowed)
		change_note(context, CHANGE_SWEEP_OVERTAKEN);
}
