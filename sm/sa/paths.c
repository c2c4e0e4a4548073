/* PathRecords, worked out from the tables in force each time that one is asked for. */
#include "sm/sa/state.h"

enum {
	REVERSIBLE = 0x80,
	MAX_PATHS_PER_PAIR = 0x7f, /* as many as NumbPath can ask for */
	FLOW_LABEL_BITS = 0xfffff << 8,
	HOP_LIMIT_BITS = 0xff,
	SL_BITS = 0xf,
	SOURCE = PATH_SGID | PATH_SLID,
	DESTINATION = PATH_DGID | PATH_DLID,
};

static const struct path_record *asked_of(const struct query *query)
{
	return (const struct path_record *)query->mad.data;
}

/* A path is only late. A host that has named both ends would take "no path" as final. */
static void have_it_ask_again(struct query *query)
{
	if ((query->mask & SOURCE) && (query->mask & DESTINATION) && !query->status)
		query->status = STATUS_NO_REPLY;
}

static bool is_ready(struct query *query, const struct port *port)
{
	if (service_of(port)->in_service && pkeys_are_known(port))
		return true;
	/* A fault at either end of its cable, or of its switch, lasts until it is mended. */
	if (!port->fault && !(port->peer && (port->peer->fault || end_port_of(port->peer)->fault)))
		have_it_ask_again(query);
	return false;
}

/* The SL of the service, or else the one asked for, or else the partition's. -1 if they clash. */
static int choose_sl(const struct query *query, uint16_t pkey)
{
	const struct path_record *asked = asked_of(query);
	int asked_sl = be16toh(asked->qos_sl) & SL_BITS, sl = -1;

	if (query->mask & PATH_SERVICE_ID)
		sl = config_service_sl(query->sa->context->config, be64toh(asked->service_id));
	if (query_has(query, PATH_SL))
		return sl < 0 || sl == asked_sl ? asked_sl : -1;
	return sl < 0 ? query->sa->partition_sl[pkey % PKEY_FULL] : sl;
}

/* A GID goes back with the prefix that it came with. */
static void fill_gids(const struct query *query, const struct port *from, const struct port *to,
		      struct path_record *record)
{
	gid_of_port(query->sa, from, record->sgid);
	gid_of_port(query->sa, to, record->dgid);
	if (query_has(query, PATH_SGID))
		memcpy(record->sgid, asked_of(query)->sgid, GID_SIZE);
	if (query_has(query, PATH_DGID))
		memcpy(record->dgid, asked_of(query)->dgid, GID_SIZE);
}

/*
 * Fills in what all paths between two ports have in common; false if they may not talk. RawTraffic
 * is ignored, since srp_daemon sets it when it only wants to learn a LID.
 */
static bool describe_pair(const struct query *query, const struct port *from, const struct port *to,
			  struct path_record *record)
{
	const struct path_record *asked = asked_of(query);
	uint16_t pkey = query_has(query, PATH_PKEY) ? be16toh(asked->pkey) : shared_pkey(from, to);
	int sl = choose_sl(query, pkey);

	if (sl < 0 || !ports_share(from, to, pkey))
		return false;
	*record = (struct path_record){
		.service_id = query->mask & PATH_SERVICE_ID ? asked->service_id : 0,
		.tclass = query_has(query, PATH_TCLASS) ? asked->tclass : 0,
		.reversible_count = REVERSIBLE,
		.pkey = htobe16(pkey),
		.qos_sl = htobe16(sl),
	};
	if (query_has(query, PATH_FLOW_LABEL))
		record->raw_flow_hop = asked->raw_flow_hop & htobe32(FLOW_LABEL_BITS);
	if (query_has(query, PATH_QOS_CLASS))
		record->qos_sl |= asked->qos_sl & htobe16(0xffff ^ SL_BITS);
	fill_gids(query, from, to, record);
	return true;
}

/* Adds the path if its MTU, rate and life can be brought to what was asked for. */
static void add_if_selected(struct query *query, struct path_record *record)
{
	const struct path_record *asked = asked_of(query);

	if ((query_has(query, PATH_MTU) && !selector_lower(SELECT_MTU, asked->mtu, &record->mtu)) ||
	    (query_has(query, PATH_RATE) &&
	     !selector_lower(SELECT_RATE, asked->rate, &record->rate)) ||
	    (query_has(query, PATH_LIFE) &&
	     !selector_lower(SELECT_LIFE, asked->life, &record->life)) ||
	    (query_has(query, PATH_PREFERENCE) && asked->preference != record->preference))
		return;
	record->mtu = exactly(record->mtu);
	record->rate = exactly(record->rate);
	record->life = exactly(record->life);
	query_add(query, record);
}

static size_t paths_wanted(const struct query *query)
{
	size_t count = asked_of(query)->reversible_count & MAX_PATHS_PER_PAIR;

	if (query->mad.mad_hdr.method == UMAD_METHOD_GET)
		return 1;
	return query_has(query, PATH_COUNT) && count ? count : MAX_PATHS_PER_PAIR;
}

/* With LMC, the paths that have no LID in common come first, and are preferred. */
static void add_pair(struct query *query, const struct port *from, const struct port *to)
{
	bool one_source = query_has(query, PATH_SLID), one_target = query_has(query, PATH_DLID);
	unsigned int first_slid = one_source ? be16toh(asked_of(query)->slid) : from->lid;
	unsigned int first_dlid = one_target ? be16toh(asked_of(query)->dlid) : to->lid;
	unsigned int slids = one_source ? 1 : 1U << from->lmc;
	unsigned int dlids = one_target ? 1 : 1U << to->lmc;
	size_t enough = query->count + paths_wanted(query), before = query->count;
	struct path_record record;
	bool broken = false;

	if (!is_ready(query, from) || !is_ready(query, to) ||
	    !describe_pair(query, from, to, &record))
		return;
	for (unsigned int i = 0; i < slids * dlids && i < MAX_PATHS_PER_PAIR; i++) {
		unsigned int shift = i / dlids;
		unsigned int slid = first_slid + (i % dlids + shift) % slids;
		unsigned int dlid = first_dlid + i % dlids;
		struct path path;

		query->sa->work += WORK_WALK;
		if (!path_walk(from, slid, to, dlid, &path)) {
			broken = true;
			continue;
		}
		record.slid = htobe16(slid);
		record.dlid = htobe16(dlid);
		record.mtu = path.mtu;
		record.rate = rate_for_ports(query->sa, path.mbps, from, to);
		record.life = from == to ? 0 : PACKET_LIFE;
		record.preference = shift;
		add_if_selected(query, &record);
		if (query->count == enough)
			return;
	}
	if (broken && query->count == before)
		have_it_ask_again(query);
}

/* `port` is the end that was left open, or the source if both were. */
static void visit_port(struct query *query, const struct port *port)
{
	const struct sa *sa = query->sa;
	const struct port *source = port_with_lid(sa, query->source_lid);
	const struct port *destination = port_with_lid(sa, query->destination_lid);

	if (source)
		add_pair(query, source, port);
	if (destination)
		add_pair(query, port, destination);
	if (query->mask & (SOURCE | DESTINATION))
		return;
	FOR_EACH_NODE(node, sa->fabric)
		FOR_EACH_PORT(to, node)
			if (to->lid && is_attached(to) && query_may_see(query, to))
				add_pair(query, port, to);
}

static void visit_group(struct query *query, const struct group *group)
{
	const member_record *facts = &group->record;
	const struct path_record *asked = asked_of(query);
	const struct port *from = port_with_lid(query->sa, query->source_lid);
	struct path_record record = {
		.dlid = facts->mlid,
		.slid = query_has(query, PATH_SLID) ? asked->slid : htobe16(query->source_lid),
		.raw_flow_hop = facts->sl_flow_hop & htobe32(FLOW_LABEL_BITS | HOP_LIMIT_BITS),
		.tclass = facts->tclass,
		.pkey = facts->pkey,
		.qos_sl = htobe16(group_sl(group)),
		.mtu = without_selector(facts->mtu),
		.rate = without_selector(facts->rate),
		.life = without_selector(facts->pkt_life),
	};

	if (!from || !group_admits(group, from) || !group_admits(group, query->asker->port) ||
	    (query_has(query, PATH_DLID) && asked->dlid != facts->mlid) ||
	    (query_has(query, PATH_PKEY) && !group_has_pkey(group, asked->pkey)) ||
	    (query_has(query, PATH_SL) && (be16toh(asked->qos_sl) & SL_BITS) != group_sl(group)))
		return;
	memcpy(record.dgid, facts->mgid, GID_SIZE);
	gid_of_port(query->sa, from, record.sgid);
	add_if_selected(query, &record);
}

static void begin_multicast(struct query *query, const struct port *from)
{
	const struct path_record *asked = asked_of(query);
	const struct group *group = group_find(query->sa, asked->dgid);

	query->source_lid = (from ? from : query->asker->port)->lid;
	if (query_has(query, PATH_DGID)) {
		if (group)
			visit_group(query, group);
	} else if (be16toh(asked->dlid) != PERMISSIVE_LID) {
		query->next_lid = be16toh(asked->dlid);
		query->end_lid = query->next_lid + 1;
	}
}

/* The port that a GID, a LID or both name, if the asker may see it. */
static const struct port *find_end(struct query *query, const uint8_t *gid, const __be16 *lid)
{
	const struct port *by_lid = lid ? port_with_lid(query->sa, be16toh(*lid)) : NULL;
	const struct port *port = gid ? query->asker->port : by_lid;

	/* One end is nearly always the asker, which saves a search. */
	if (gid && guid_in(gid) != port->guid)
		port = port_with_gid(query->sa, gid);
	if (!port || (lid && port != by_lid))
		return NULL;
	return is_ready(query, port) && query_may_see(query, port) ? port : NULL;
}

static bool has_too_many_pairs(const struct query *query)
{
	uint64_t lids = (uint64_t)query->sa->fabric->node_count << query->asker->port->lmc;

	return lids * lids > MAX_ANSWER / sizeof(struct path_record);
}

/* Ends that are named are dealt with here, and an open end is left to visit_port. */
static int begin(struct query *query)
{
	const struct path_record *asked = asked_of(query);
	const uint8_t *sgid = query_has(query, PATH_SGID) ? asked->sgid : NULL;
	const uint8_t *dgid = query_has(query, PATH_DGID) ? asked->dgid : NULL;
	const __be16 *slid = query_has(query, PATH_SLID) ? &asked->slid : NULL;
	const __be16 *dlid = query_has(query, PATH_DLID) ? &asked->dlid : NULL;
	bool multicast = dgid ? dgid[0] == MULTICAST_GID : dlid && be16toh(*dlid) >= LID_LIMIT;

	if ((sgid && !gid_is_local(query->sa, sgid)) ||
	    (dgid && !multicast && !gid_is_local(query->sa, dgid)))
		return SA_STATUS(INVALID_GID);
	const struct port *from = find_end(query, sgid, slid);
	const struct port *to = find_end(query, dgid, dlid);
	bool impossible = (!from && (sgid || slid)) || (!to && !multicast && (dgid || dlid));

	query->source_lid = from ? from->lid : 0;
	query->destination_lid = to ? to->lid : 0;
	if (impossible || multicast || (from && to))
		query_only(query, NULL);
	if (impossible)
		return 0;
	if (multicast)
		begin_multicast(query, from);
	else if (from && to)
		add_pair(query, from, to);
	else if (!from && !to && has_too_many_pairs(query))
		return SA_STATUS(NO_RESOURCES);
	return 0;
}

const struct record_type path_type = {
	.attribute = UMAD_SA_ATTR_PATH_REC,
	.size = sizeof(struct path_record),
	.begin = begin,
	.visit_port = visit_port,
	.visit_group = visit_group,
};

/* Rewrites the query as one for PathRecords, as yet without its GIDs. */
static void translate(struct query *query, const struct multipath_record *multi)
{
	struct path_record path = { 0 };
	uint64_t service_id =
		(uint64_t)multi->service_id_high << 56 | get_be(multi->service_id_low, 7);

	path.service_id = htobe64(service_id);
	memcpy((uint8_t *)&path + offsetof(struct path_record, raw_flow_hop), multi->common,
	       sizeof(multi->common));
	memcpy(query->mad.data, &path, sizeof(path));
	query->mask = (query->mask & MULTIPATH_COMMON) << MULTIPATH_COMMON_SHIFT | PATH_SGID |
		      PATH_DGID | (query->mask & MULTIPATH_SERVICE_ID ? PATH_SERVICE_ID : 0);
	query->mad.mad_hdr.attr_id = htobe16(UMAD_SA_ATTR_PATH_REC);
}

/* NumbPath is shared out over the pairs. Their independence is whatever the routes give. */
static int get_multi(struct query *query)
{
	struct multipath_record multi = *(const struct multipath_record *)query->mad.data;
	struct path_record *path = (struct path_record *)query->mad.data;
	size_t pairs = (size_t)multi.sgid_count * multi.dgid_count;
	int status = 0;

	if (!query_has(query, MULTIPATH_GID_COUNTS) || !pairs)
		return SA_STATUS(INSUF_COMPS);
	if ((size_t)multi.sgid_count + multi.dgid_count > COUNT(multi.gids))
		return SA_STATUS(NO_RESOURCES);
	translate(query, &multi);
	size_t wanted = paths_wanted(query);

	query->mask |= PATH_COUNT;
	for (size_t i = 0; i < pairs && query->count < wanted && !status; i++) {
		size_t target = i % multi.dgid_count;
		size_t source = (target + i / multi.dgid_count) % multi.sgid_count;

		memcpy(path->sgid, multi.gids[source], GID_SIZE);
		memcpy(path->dgid, multi.gids[multi.sgid_count + target], GID_SIZE);
		path->reversible_count = (wanted - query->count + pairs - i - 1) / (pairs - i);
		status = path->dgid[0] == MULTICAST_GID ? SA_STATUS(INVALID_GID) : begin(query);
	}
	return status;
}

const struct record_type multipath_type = {
	.attribute = UMAD_SA_ATTR_MULTI_PATH_REC,
	.size = sizeof(struct path_record),
	.get_multi = get_multi,
};
