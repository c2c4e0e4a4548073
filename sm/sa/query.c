/* What all records have in common: methods, trust, component masks, selectors and the reply. */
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
	for (size_t i = 0; i < COUNT(types); i++)
		if (types[i]->attribute == be16toh(header->attr_id))
			return types[i];
	return NULL;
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
	uint64_t mask = query->mask & ~(type->not_compared | type->begins_with_lid);
	unsigned int first = 0;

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

	if (!type->begin && !type->visit_port)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	query->next_lid = 1;
	query->end_lid = query->sm->fabric.top_lid + 1;
	if (type->begins_with_lid && query_has(query, 1))
		query_only(query, port_with_lid(query->sm, get_be(query->mad.data, 2)));
	return type->begin ? type->begin(query) : 0;
}

static int dispatch(struct query *query)
{
	const struct record_type *type = query->type;
	uint64_t key = get_be(query->mad.sm_key, sizeof(query->mad.sm_key));
	int (*handler)(struct query *);

	/* A wrong key gets no answer at all (IBA C15-0.1.5). */
	if (key && key != query->sm->config->sa_key)
		return STATUS_NOT_READY;
	query->trusted = key != 0;
	if (query->mad.mad_hdr.class_version != UMAD_SA_CLASS_VERSION)
		return UMAD_STATUS_BAD_VERSION;
	switch (query->mad.mad_hdr.method) {
	case UMAD_METHOD_GET:
	case UMAD_SA_METHOD_GET_TABLE:
		handler = type ? begin_search : NULL;
		break;
	case UMAD_SA_METHOD_GET_MULTI:
		handler = type ? type->get_multi : NULL;
		break;
	case UMAD_METHOD_SET:
		handler = type ? type->set : NULL;
		break;
	case UMAD_SA_METHOD_DELETE:
		handler = type ? type->remove : NULL;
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

void query_open(struct query *query, struct sm *sm, struct sa_client *asker,
		const struct request *request)
{
	memcpy(&query->mad, request->mad, request->length);
	query->sm = sm;
	query->asker = asker;
	query->type = record_type_of(&query->mad.mad_hdr);
	query->address = request->address;
	query->mask = be64toh(query->mad.comp_mask);
	query->next_lid = query->end_lid = 0;
	query->count = 0;
	query->status = 0;
	make_answer_room(query, MAD_SIZE);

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
	const struct port *port = port_with_lid(query->sm, lid);
	const struct group *group;

	query->sm->sa->work += WORK_RECORD;
	if (port && port->lid == lid && query_may_see(query, port))
		query->type->visit_port(query, port);
	if (lid >= LID_LIMIT)
		LIST_FOREACH(group, &query->sm->sa->groups.mlids[lid - LID_LIMIT].groups, link)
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
	query->sm->sa->work += WORK_RECORD;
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
	struct sm *sm = query->sm;
	struct umad_sa_packet *reply = (struct umad_sa_packet *)query->answer;
	struct packet packet = { .address = query->address, .mad = query->answer };
	int status = query->status;

	if (status == STATUS_NOT_READY) {
		sm->totals.sa_dropped++;
		return;
	}
	if (!status && !query->count && !wants_table(query))
		status = SA_STATUS(NO_RECORDS);
	sm->totals.sa_refused += status && status != SA_STATUS(NO_RECORDS);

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
	if (!sm->host.send(sm->host.context, &packet, 0, table ? RMPP_RETRIES : 0))
		sm->totals.sa_dropped++;
}

/* Rate codes are not in order of speed. */
static uint32_t magnitude(enum measure measure, uint8_t code)
{
	return measure == MEASURE_RATE ? rate_code_mbps(code) : code;
}

static bool is_valid(enum measure measure, uint8_t code)
{
	if (measure == MEASURE_LIFE)
		return code == without_selector(code);
	return (measure == MEASURE_MTU ? mtu_bytes(code) : rate_code_mbps(code)) != 0;
}

bool selector_allows(enum measure measure, uint8_t asked, uint8_t code)
{
	unsigned int selector = asked >> UMAD_SA_SELECTOR_SHIFT;
	uint32_t bound = magnitude(measure, without_selector(asked));
	uint32_t value = magnitude(measure, without_selector(code));

	if (selector == UMAD_SA_SELECTOR_LARGEST_AVAIL)
		return true;
	if (!is_valid(measure, without_selector(asked)))
		return false;
	if (selector == UMAD_SA_SELECTOR_EXACTLY)
		return value == bound;
	return selector == UMAD_SA_SELECTOR_LESS_THAN ? value < bound : value > bound;
}

bool selector_lower(enum measure measure, uint8_t asked, uint8_t *code)
{
	uint8_t lower = without_selector(asked);

	if (selector_allows(measure, asked, *code))
		return true;
	if (asked >> UMAD_SA_SELECTOR_SHIFT == UMAD_SA_SELECTOR_LESS_THAN)
		lower = measure == MEASURE_RATE ? path_rate_code(rate_code_mbps(lower) - 1, 0)
						: lower - 1;
	if (!is_valid(measure, lower) || magnitude(measure, lower) > magnitude(measure, *code))
		return false;
	*code = lower;
	return selector_allows(measure, asked, lower);
}

uint8_t rate_for_ports(const struct sm *sm, uint32_t mbps, const struct port *a,
		       const struct port *b)
{
	uint64_t ceiling = sm->config->max_path_gbps * UINT64_C(1000);

	if (ceiling && ceiling < mbps)
		mbps = ceiling;
	return path_rate_code(mbps, port_capabilities(a) & port_capabilities(b));
}

void gid_of_port(const struct sm *sm, const struct port *port, uint8_t *gid)
{
	put_be(gid, 8, sm->fabric.subnet_prefix);
	put_be(gid + 8, 8, port->guid);
}

bool gid_is_local(const struct sm *sm, const uint8_t *gid)
{
	uint64_t prefix = get_be(gid, 8);

	return prefix == sm->fabric.subnet_prefix || prefix == DEFAULT_SUBNET_PREFIX;
}

static struct port *if_addressable(struct port *port)
{
	return port && port->lid && is_attached(port) ? port : NULL;
}

struct port *port_with_gid(const struct sm *sm, const uint8_t *gid)
{
	if (!gid_is_local(sm, gid))
		return NULL;
	return if_addressable(fabric_port(&sm->fabric, get_be(gid + 8, 8)));
}

struct port *port_with_lid(const struct sm *sm, unsigned int lid)
{
	return if_addressable(fabric_port_at_lid(&sm->fabric, lid));
}
