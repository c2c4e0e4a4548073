/* One request on its way to an answer, and the table that says how each record is served. */
#pragma once

#include <sys/queue.h>

#include "mad/sa.h"
#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "sm/held/held.h"
#include "sm/sa/sa.h"

enum {
	MAX_ANSWER = 24 << 20, /* bytes */
	MAX_RECORDS_READ = 20000, /* that must be read from the fabric */
	PACKET_LIFE = 18, /* 4.096 us x 2^18: about a second */
	STATUS_NO_REPLY =
		-1, /* no answer: a host would take any error as final, but now asks again */
	BY_LID = 1 << 0, /* the first component of a record that begins with a LID */
};

#define WIDTHS(...) ((const uint16_t[]){ __VA_ARGS__, 0 })

struct group;

struct sa_request {
	STAILQ_ENTRY(sa_request) link;
	ib_mad_addr_t address;
	struct umad_sa_packet mad;
};

struct query {
	struct sa *sa;
	struct sa_client *asker;
	const struct record_type *type;
	ib_mad_addr_t address;
	struct umad_sa_packet mad;
	uint64_t mask;
	bool trusted;
	uint8_t compared[UMAD_LEN_SA_DATA]; /* the bits in which a record must equal mad.data */

	unsigned int next_lid, end_lid; /* those still to be visited, unicast or multicast */
	uint16_t source_lid; /* paths: of the source, if one was named */
	uint16_t destination_lid; /* likewise */

	int status; /* as on the wire, or STATUS_SILENCE */
	size_t count, room;
	uint8_t *answer; /* room for the header, then `count` records */
};

struct record_type {
	uint16_t attribute;
	uint8_t size; /* with the padding of a table */
	const uint16_t *widths; /* of its components in bits, in the order of the mask, then 0 */
	uint64_t not_compared; /* components that mean something other than "equal" */
	bool begins_with_lid; /* the first component names the port, by any of its LIDs */

	/*
	 * Get and GetTable visit every end port that the asker may see, unless `begin` chooses
	 * other LIDs. It is called again for a search that had to wait its turn. Every int that
	 * is returned here is a status.
	 */
	int (*begin)(struct query *query);
	void (*visit_port)(struct query *query, const struct port *port);
	void (*visit_group)(struct query *query, const struct group *group);

	/* For records read by SMP: asks for this one, unless the port has no such table. */
	bool (*table_read)(const uint8_t *record, const struct port *port, struct request *request);

	int (*get_multi)(struct query *query);
	int (*set)(struct query *query);
	int (*remove)(struct query *query);
};

extern const struct record_type class_port_info_type, node_type, port_info_type, switch_info_type,
	link_type, lft_type, mft_type, sm_info_type, pkey_table_type, guid_info_type, sl_to_vl_type,
	vl_arbitration_type, path_type, multipath_type, member_type, service_type, inform_info_type,
	inform_record_type;

/* One that has no methods, if the attribute is not served. */
const struct record_type *record_type_of(const struct umad_hdr *header);

/* Does all of a Set or Delete, or begins a search. The query is zeroed, or has been used before. */
void query_open(struct query *query, struct sa *sa, struct sa_client *asker,
		const struct sa_request *request);

/* Visits the next LID. */
void query_advance(struct query *query);

/* Sends the answer, if there is to be one. */
void query_reply(struct query *query);

/* Frees the answer, and zeroes the query. */
void query_clear(struct query *query);

static inline bool query_is_done(const struct query *query)
{
	return query->status || query->next_lid >= query->end_lid;
}

static inline bool query_has(const struct query *query, uint64_t components)
{
	return (query->mask & components) == components;
}

/* Has it visit this port alone, or none for NULL. */
void query_only(struct query *query, const struct port *port);

bool query_matches(const struct query *query, const void *record);
void query_add(struct query *query, const void *record);

/* Adds the record if it matches. */
void query_offer(struct query *query, const void *record);

bool query_may_see(const struct query *query, const struct port *port);

enum selector_kind { SELECT_MTU, SELECT_RATE, SELECT_LIFE };

/* Whether a code satisfies the selector and value in `asked`. */
bool selector_allows(enum selector_kind kind, uint8_t asked, uint8_t code);

/* The same, after lowering the code if that helps. */
bool selector_lower(enum selector_kind kind, uint8_t asked, uint8_t *code);

/* The code for a rate within `mbps` and the configured ceiling that both ports know. */
uint8_t rate_for_ports(const struct sa *sa, uint32_t mbps, const struct port *a,
		       const struct port *b);

void gid_of_port(const struct sa *sa, const struct port *port, uint8_t *gid);
bool gid_is_local(const struct sa *sa, const uint8_t *gid);

/* NULL unless it is attached and has a LID. */
struct port *port_with_gid(const struct sa *sa, const uint8_t *gid);
struct port *port_with_lid(const struct sa *sa, unsigned int lid);
