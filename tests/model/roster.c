/* Whom a master holds to be in each multicast group, as its snapshot shows an operator. */
#include "sm/control/snapshot.h"
#include "tests/model/private.h"

static int by_group_and_port(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct roster_entry));
}

/* Returns the records of the section of that name. */
static const void *find_section(const struct buffer *snapshot, const char *name, size_t *count)
{
	const uint8_t *at = snapshot->bytes + sizeof(struct snapshot_header);

	for (*count = 0; at < snapshot->bytes + snapshot->size;) {
		const struct section_header *header = (const void *)at;

		at += sizeof(*header);
		if (!strncmp((const char *)header->name, name, sizeof(header->name))) {
			*count = GET(header->record_count);
			return at;
		}
		at += GET(header->record_count) * GET(header->record_size);
	}
	return NULL;
}

struct roster roster_read(const struct model_manager *master)
{
	struct snapshot_writer writer;
	struct buffer snapshot = { 0 };
	struct roster roster;
	size_t group_count, next = 0;

	snapshot_begin(&writer, master->sm, SECTION(GROUPS) | SECTION(MEMBERS), 0, &snapshot);
	const struct group_record *groups = find_section(&snapshot, "groups", &group_count);
	const struct member_record *members = find_section(&snapshot, "members", &roster.count);

	roster.entries = zeroed(roster.count * sizeof(*roster.entries));
	for (size_t group = 0; group < group_count; group++) {
		for (size_t i = GET(groups[group].member_count); i > 0; i--, next++) {
			memcpy(roster.entries[next].mgid, groups[group].mgid, 16);
			memcpy(roster.entries[next].port_guid, members[next].port_guid, 8);
		}
	}
	qsort(roster.entries, roster.count, sizeof(*roster.entries), by_group_and_port);
	snapshot_writer_free(&writer);
	buffer_free(&snapshot);
	return roster;
}

bool roster_has(const struct roster *roster, const uint8_t *mgid, const struct model_port *port)
{
	struct roster_entry wanted;

	memcpy(wanted.mgid, mgid, sizeof(wanted.mgid));
	put_be(wanted.port_guid, 8, port->guid);
	return bsearch(&wanted, roster->entries, roster->count, sizeof(wanted), by_group_and_port);
}
