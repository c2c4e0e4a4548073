/* What all records have in common: methods, trust, component masks and the reply. */
#include "sm/sa/query.h"

#include "sm/sa/state.h"

enum { RMPP_RETRIES = 3 };

static const struct record_type *const types[] = {
	&path_type,
	&member_type,
	&class_port_info_type,
	&node_type,
	&port_info_type,
	&switch_info_type,
	&link_type,
	&lft_type,
	&mft_type,
	&sm_info_type,
	&pkey_table_type,
	&guid_info_type,
	&sl_to_vl_type,
	&vl_arbitration_type,
	&service_type,
	&inform_info_type,
	&inform_record_type,
	&multipath_type,
};

const struct record_type *record_type_of(const struct umad_hdr *header)
{
	static const struct record_type not_served;

	for (size_t i = 0; i < COUNT(types); i++)
		if (types[i]->attribute == be16toh(header->attr_id))
			return types[i];
	return &not_served;
}

static void set_bits(uint8_t *bytes, unsigned int first, unsigned int count)
{
	if (first % 8 == 0 && count % 8 == 0)
		memset(bytes + first / 8, 0xff, count / 8);
	else
		for (unsigned int bit = first; bit < first + count; bit++)
			bytes[bit / 8] |= 0x80 >> bit % 8;
}

static void choose_compared_bits(struct query *query)
{
	const struct record_type *type = query->type;
	uint64_t mask = query->mask & ~type->not_compared;
	unsigned int first = 0;

	if (type->begins_with_lid)
		mask &= ~(uint64_t)BY_LID;
	memset(query->compared, 0, type->size);
	for (const uint16_t *width = type->widths; width && *width; first += *width++, mask >>= 1)
		if (mask & 1)
			set_bits(query->compared, first, *width);
}

void query_only(struct query *query, const struct port *port)
{
	query->next_lid = port ? port->lid : 0;
	query->end_lid = port ? port->lid + 1 : 0;
}

static int begin_search(struct query *query)
{
	const struct record_type *type = query->type;

	query->next_lid = 1;
	query->end_lid = query->sa->fabric->top_lid + 1;
	if (type->begins_with_lid && query_has(query, BY_LID))
		query_only(query, port_with_lid(query->sa, get_be(query->mad.data, 2)));
	return type->begin ? type->begin(query) : 0;
}

static int dispatch(struct query *query)
{
	const struct record_type *type = query->type;
	uint64_t key = get_be(query->mad.sm_key, sizeof(query->mad.sm_key));
	int (*handler)(struct query *);

	/* A wrong key gets no answer at all (IBA C15-0.1.5). */
	if (key && key != query->sa->context->config->sa_key)
		return STATUS_NO_REPLY;
	query->trusted = key != 0;
	if (query->mad.mad_hdr.class_version != UMAD_SA_CLASS_VERSION)
		return UMAD_STATUS_BAD_VERSION;
	switch (query->mad.mad_hdr.method) {
	case UMAD_METHOD_GET:
	case UMAD_SA_METHOD_GET_TABLE:
		handler = type->begin || type->visit_port ? begin_search : NULL;
		break;
	case UMAD_SA_METHOD_GET_MULTI:
		handler = type->get_multi;
		break;
	case UMAD_METHOD_SET:
		handler = type->set;
		break;
	case UMAD_SA_METHOD_DELETE:
		handler = type->remove;
		break;
	default:
		return UMAD_STATUS_METHOD_NOT_SUPPORTED;
	}
	if (!handler)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	choose_compared_bits(query);
	return handler(query);
}

static void make_answer_room(struct query *query, size_t size)
{
	if (size > query->room) {
		query->room = 2 * size;
		query->answer = reallocate(query->answer, query->room, 1);
	}
}

void query_open(struct query *query, struct sa *sa, struct sa_client *asker,
		const struct sa_request *request)
{
	query->mad = request->mad;
	query->sa = sa;
	query->asker = asker;
	query->type = record_type_of(&query->mad.mad_hdr);
	query->address = request->address;
	query->mask = be64toh(query->mad.comp_mask);
	query->next_lid = query->end_lid = 0;
	query->count = 0;
	query->status = 0;
	make_answer_room(query, MAD_SIZE);

	/* The handler may have set a status of its own, in adding records. */
	int status = dispatch(query);

	if (status)
		query->status = status;
}

void query_clear(struct query *query)
{
	free(query->answer);
	*query = (struct query){ 0 };
}

bool query_may_see(const struct query *query, const struct port *port)
{
	return port == query->asker->port || shared_pkey(query->asker->port, port);
}

void query_advance(struct query *query)
{
	unsigned int lid = query->next_lid++;
	const struct port *port = port_with_lid(query->sa, lid);
	const struct group *group;

	query->sa->work += WORK_RECORD;
	if (port && port->lid == lid && query_may_see(query, port))
		query->type->visit_port(query, port);
	if (lid >= LID_LIMIT)
		LIST_FOREACH(group, &query->sa->groups.mlids[lid - LID_LIMIT].groups, link)
			query->type->visit_group(query, group);
}

bool query_matches(const struct query *query, const void *record)
{
	const uint8_t *bytes = record;
	uint8_t differences = 0;

	for (size_t i = 0; i < query->type->size; i++)
		differences |= (bytes[i] ^ query->mad.data[i]) & query->compared[i];
	return !differences;
}

static bool wants_table(const struct query *query)
{
	return query->mad.mad_hdr.method == UMAD_SA_METHOD_GET_TABLE ||
	       query->mad.mad_hdr.method == UMAD_SA_METHOD_GET_MULTI;
}

void query_add(struct query *query, const void *record)
{
	size_t size = query->type->size, used = SA_HEADER + query->count * size;

	if (query->count && !wants_table(query))
		query->status = SA_STATUS(TOO_MANY_RECORDS);
	else if (used + size > MAX_ANSWER)
		query->status = SA_STATUS(NO_RESOURCES);
	if (query->status)
		return;
	make_answer_room(query, used + size);
	memcpy(query->answer + used, record, size);
	query->count++;
}

void query_offer(struct query *query, const void *record)
{
	query->sa->work += WORK_RECORD;
	if (query_matches(query, record))
		query_add(query, record);
}

static uint8_t response_method(uint8_t method)
{
	if (method == UMAD_METHOD_SET)
		return UMAD_METHOD_GET_RESP;
	if (method == UMAD_SA_METHOD_GET_TRACE_TABLE)
		return UMAD_SA_METHOD_GET_TABLE_RESP;
	return method | UMAD_METHOD_RESP_MASK;
}

void query_reply(struct query *query)
{
	struct sa *sa = query->sa;
	struct umad_sa_packet *reply = (struct umad_sa_packet *)query->answer;
	struct packet packet = { .address = query->address, .mad = query->answer };
	int status = query->status;

	if (status == STATUS_NO_REPLY) {
		sa->context->totals.sa_dropped++;
		return;
	}
	if (!status && !query->count && !wants_table(query))
		status = SA_STATUS(NO_RECORDS);
	sa->context->totals.sa_refused += status && status != SA_STATUS(NO_RECORDS);

	size_t size = status ? 0 : query->type->size;
	bool table = !status && wants_table(query);

	memset(reply, 0, SA_HEADER);
	reply->mad_hdr = query->mad.mad_hdr;
	reply->mad_hdr.method = response_method(query->mad.mad_hdr.method);
	reply->mad_hdr.status = htobe16(status);
	reply->attr_offset = htobe16((size + 7) / 8);
	reply->comp_mask = query->mad.comp_mask;
	if (table) {
		reply->rmpp_hdr.rmpp_version = UMAD_RMPP_VERSION;
		reply->rmpp_hdr.rmpp_type = SA_RMPP_DATA;
		reply->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	} else {
		memset(reply->data + size, 0, sizeof(reply->data) - size);
	}
	/* Clients count a table's records by its length. */
	packet.length = table ? SA_HEADER + query->count * size : MAD_SIZE;
	packet.address.qkey = htobe32(UMAD_QKEY);
	if (!context_send(sa->context, &packet, 0, table ? RMPP_RETRIES : 0))
		sa->context->totals.sa_dropped++;
}

void gid_of_port(const struct sa *sa, const struct port *port, uint8_t *gid)
{
	struct gid halves = { htobe64(sa->fabric->subnet_prefix), htobe64(port->guid) };

	memcpy(gid, &halves, sizeof(halves));
}

bool gid_is_local(const struct sa *sa, const uint8_t *gid)
{
	uint64_t prefix = be64toh(gid_at(gid).prefix);

	return prefix == sa->fabric->subnet_prefix || prefix == DEFAULT_SUBNET_PREFIX;
}

static struct port *if_addressable(struct port *port)
{
	return port && port->lid && is_attached(port) ? port : NULL;
}

struct port *port_with_gid(const struct sa *sa, const uint8_t *gid)
{
	if (!gid_is_local(sa, gid))
		return NULL;
	return if_addressable(fabric_port(sa->fabric, guid_in(gid)));
}

struct port *port_with_lid(const struct sa *sa, unsigned int lid)
{
	return if_addressable(fabric_port_at_lid(sa->fabric, lid));
}
