/* Targets for what comes off the wire: SMPs, SA requests, and answers to the manager's requests. */
#include "mad/sa.h"
#include "tests/fuzz/fuzz.h"

/* An input is this, and then a MAD, which is filled up with zeroes unless it is `CUT`. */
struct envelope {
	uint8_t lid, pkey_index, flags;
	uint8_t pause; /* milliseconds that the fabric runs afterwards */
};

enum { CUT = 1, WITH_GRH = 2, UNDELIVERED = 4, DIRECTED = 8 };

struct letter {
	struct envelope envelope;
	uint8_t mad[MAD_SIZE];
};

enum { AT_CLASS = 1, AT_METHOD = 3, AT_TID = 8, AT_ATTRIBUTE = 16, AT_MODIFIER = 20 };
enum { AT_KEY = 24, AT_SA_KEY = 36, AT_MASK = 48, M_KEY = 0x1234 };

#define SA_RULES (1U << RULE_MULTICAST_CYCLE | 1U << RULE_LINK_BOUNCED | 1U << RULE_LID_MOVED)

/* Returns whether the manager sent anything of that class. */
static bool deliver(struct model *model, uint8_t class, const uint8_t *bytes, size_t size)
{
	struct model_manager *manager = model->managers[0];
	struct envelope envelope;

	if (size < sizeof(envelope) + sizeof(struct umad_hdr))
		return false;
	memcpy(&envelope, bytes, sizeof(envelope));
	size -= sizeof(envelope);
	size_t room = size < MAD_SIZE ? MAD_SIZE : size;
	uint8_t *mad = memcpy(allocate(room, 1), bytes + sizeof(envelope), size);
	struct packet packet = {
		.address = { .lid = htobe16(envelope.lid == 255 ? PERMISSIVE_LID : envelope.lid),
			     .qpn = htobe32(class == UMAD_CLASS_SUBN_ADM),
			     .pkey_index = envelope.pkey_index,
			     .grh_present = !!(envelope.flags & WITH_GRH) },
		.undelivered = envelope.flags & UNDELIVERED,
		.length = envelope.flags & CUT ? size : room,
		.mad = mad,
	};

	mad[AT_CLASS] = class | (envelope.flags & DIRECTED ? 0x80 : 0);
	mad[AT_TID] = 0; /* so that no host of the model takes the reply for its own */
	model_mark(manager);
	sm_receive(manager->sm, &packet, model->now);
	free(mad);
	model_wake(manager);
	model_run(model, envelope.pause * MILLISECONDS);
	return model_sent(manager, class, 0, 0);
}

static struct letter letter_from(const struct model_port *port, uint8_t version, uint8_t method,
				 uint16_t attribute)
{
	struct letter letter = { { .lid = port->set.lid, .pause = 20 }, { 1, 0, version, method } };

	put_be(letter.mad + AT_ATTRIBUTE, 2, attribute);
	return letter;
}

/* Without the zeroes at its end, so that mutations fall where they matter. */
static void sow_letter(const struct letter *letter, size_t length)
{
	sow(letter, sizeof(letter->envelope) + length);
}

static bool try_smp(const uint8_t *bytes, size_t size)
{
	return deliver(shared_fabric(0), UMAD_CLASS_SUBN_LID_ROUTED, bytes, size);
}

static void sow_trap(const struct model_port *port, uint16_t number)
{
	struct letter letter = letter_from(port, 1, UMAD_METHOD_TRAP, UMAD_ATTR_NOTICE);
	uint8_t *notice = letter.mad + SMP_DATA;

	set_field(notice, IB_NOTICE_IS_GENERIC_F, 1);
	set_field(notice, IB_NOTICE_PRODUCER_F, port->node->kind);
	set_field(notice, IB_NOTICE_TRAP_NUMBER_F, number);
	set_field(notice, IB_NOTICE_ISSUER_LID_F, port->set.lid);
	set_field(notice, IB_NOTICE_DATA_LID_F, port->set.lid);
	set_field(notice, IB_NOTICE_DATA_144_LID_F, port->set.lid);
	sow_letter(&letter, SMP_DATA + 24);
}

static void sow_sm_info(const struct model_port *port, uint8_t control)
{
	struct letter letter = letter_from(port, 1, control ? UMAD_METHOD_SET : UMAD_METHOD_GET,
					   UMAD_SM_ATTR_SM_INFO);
	uint8_t *info = letter.mad + SMP_DATA;

	put_be(letter.mad + AT_MODIFIER, 4, control);
	put_be(letter.mad + AT_KEY, 8, M_KEY);
	set_field64(info, IB_SMINFO_GUID_F, port->guid);
	set_field64(info, IB_SMINFO_KEY_F, 1);
	set_field(info, IB_SMINFO_PRIO_F, 9);
	set_field(info, IB_SMINFO_STATE_F, SM_MASTER);
	sow_letter(&letter, SMP_DATA + 24);
	letter.envelope.flags = DIRECTED;
	put_be(letter.mad + 32, 4, UINT32_MAX);
	sow_letter(&letter, 2 * SMP_DATA + 4);
}

static void sow_smps(void)
{
	static const uint16_t traps[] = { 128, 129, 130, 131, 144, 145, 256, 257, 258, 259 };
	struct model *model = shared_fabric(0);

	for (size_t i = 0; i < COUNT(traps); i++)
		sow_trap(i < 4 ? model->switches[0]->ports : model->hosts[1], traps[i]);
	for (int control = 0; control <= SM_DISCOVER; control++)
		sow_sm_info(model->hosts[2], control);
}

const struct target smp_target = { "smp", try_smp, sow_smps, 1000 };

static bool try_sa(const uint8_t *bytes, size_t size)
{
	return deliver(shared_fabric(SA_RULES), UMAD_CLASS_SUBN_ADM, bytes, size);
}

static void sow_query(const struct model_port *port, uint8_t method, uint16_t attribute,
		      uint64_t mask, const void *record, size_t size)
{
	struct letter letter = letter_from(port, UMAD_SA_CLASS_VERSION, method, attribute);

	put_be(letter.mad + AT_SA_KEY, 8, 1);
	put_be(letter.mad + AT_MASK, 8, mask);
	memcpy(letter.mad + SA_HEADER, record, size);
	sow_letter(&letter, SA_HEADER + size);
}

static void gid_of(uint8_t *gid, const struct model_port *port)
{
	put_be(gid, 8, DEFAULT_SUBNET_PREFIX);
	put_be(gid + 8, 8, port->guid);
}

static void sow_paths(const struct model_port *from, const struct model_port *to)
{
	struct path_record path = { .dlid = htobe16(to->set.lid), .slid = htobe16(from->set.lid) };
	/* One source and one destination, whose GIDs follow 24 bytes of parameters. */
	uint8_t multipath[24 + 2 * GID_SIZE] = { [5] = 2, [15] = 1, [16] = 1 };

	gid_of(path.sgid, from);
	gid_of(path.dgid, to);
	sow_query(from, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, PATH_DGID | PATH_SGID, &path,
		  sizeof(path));
	sow_query(from, UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC, PATH_SLID, &path,
		  sizeof(path));
	gid_of(multipath + 24, from);
	gid_of(multipath + 24 + GID_SIZE, to);
	sow_query(from, UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC, 3 << 19 | 1 << 6,
		  multipath, sizeof(multipath));
}

static void sow_changes(const struct model_port *port, uint8_t method)
{
	const uint64_t join = MCM(MGID) | MCM(PORT_GID) | MCM(JOIN_STATE);
	const uint64_t found = MCM(QKEY) | MCM(PKEY) | MCM(SL) | MCM(FLOW_LABEL) | MCM(TCLASS);
	uint8_t member[sizeof(port->host->groups->record)];
	uint8_t service[176] = { [7] = 1, [24] = 0xff, 0xff, [31] = 1, [48] = 's' };
	uint8_t inform[36] = { [16] = 0xff, 0xff,        [22] = 1, method == UMAD_METHOD_SET,
			       0xff,        0xff,        0xff,     0xff,
			       [30] = 1,    [33] = 0xff, 0xff,     0xff };

	memcpy(member, port->host->groups->record, sizeof(member));
	sow_query(port, method, UMAD_SA_ATTR_MCMEMBER_REC, join, member, sizeof(member));
	member[GID_SIZE - 1] = 1;
	sow_query(port, method, UMAD_SA_ATTR_MCMEMBER_REC, join | found, member, sizeof(member));
	gid_of(service + 8, port);
	sow_query(port, method, UMAD_SA_ATTR_SERVICE_REC, 0x57, service, sizeof(service));
	sow_query(port, UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, inform, sizeof(inform));
}

static void sow_sa_requests(void)
{
	static const uint16_t tables[] = {
		UMAD_SA_ATTR_NODE_REC,       UMAD_SA_ATTR_PORT_INFO_REC,
		UMAD_SA_ATTR_SLVL_REC,       UMAD_SA_ATTR_SWITCH_INFO_REC,
		UMAD_SA_ATTR_LINEAR_FT_REC,  UMAD_SA_ATTR_MCAST_FT_REC,
		UMAD_SA_ATTR_SM_INFO_REC,    UMAD_SA_ATTR_LINK_REC,
		UMAD_SA_ATTR_GUID_INFO_REC,  UMAD_SA_ATTR_SERVICE_REC,
		UMAD_SA_ATTR_PKEY_TABLE_REC, UMAD_SA_ATTR_VL_ARB_REC,
		UMAD_SA_ATTR_MCMEMBER_REC,   UMAD_SA_ATTR_INFORM_INFO_REC,
	};
	struct model *model = shared_fabric(SA_RULES);
	const struct model_port *port = model->hosts[1];
	const uint8_t record[8] = { 0, model->switches[0]->ports->set.lid };

	for (size_t i = 0; i < COUNT(tables); i++)
		sow_query(port, UMAD_SA_METHOD_GET_TABLE, tables[i], 0, record, sizeof(record));
	sow_query(port, UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, 1, record, sizeof(record));
	sow_query(port, UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0, record, 0);
	sow_paths(port, model->hosts[2]);
	sow_changes(port, UMAD_METHOD_SET);
	sow_changes(port, UMAD_SA_METHOD_DELETE);
}

const struct target sa_target = { "sa", try_sa, sow_sa_requests, 2000 };

/* An input is a list of these. Each changes one byte in some of the answers about an attribute. */
struct lie {
	uint8_t attribute;
	uint8_t first, count; /* of those answers */
	uint8_t offset, value; /* from the start of an SMP's attribute, and round to its header */
};

enum { MOST_LIES = 32 };

struct liar {
	struct lie lies[MOST_LIES];
	unsigned int answers[UINT8_MAX + 1], told;
};

static enum model_fate tell_lies(struct model *model, struct model_mad *mad)
{
	struct liar *liar = model->context;
	uint8_t attribute = mad_attribute(mad);

	if (mad_method(mad) != UMAD_METHOD_GET_RESP || mad_class(mad) == UMAD_CLASS_SUBN_ADM)
		return FATE_DELIVER;
	unsigned int serial = liar->answers[attribute]++;

	for (struct lie *lie = liar->lies; lie < liar->lies + MOST_LIES; lie++) {
		if (lie->attribute != attribute || serial - lie->first >= lie->count)
			continue;
		size_t at = (SMP_DATA + lie->offset) % MAD_SIZE;

		/* The kernel has matched the bytes before these with the request. */
		if (at >= AT_ATTRIBUTE || at == 4 || at == 5)
			mad->bytes[at] = lie->value;
		liar->told++;
	}
	return FATE_DELIVER;
}

/* The lies fall on a cold start, a repair, the first poll of the counters, and a restart. */
static bool try_answers(const uint8_t *bytes, size_t size)
{
	static const char snapshot[] = "{\"version\": 1, \"request\": \"snapshot\"}";
	struct model *model = fabric_create();
	struct liar liar = { 0 };

	memcpy(liar.lies, bytes, size < sizeof(liar.lies) ? size : sizeof(liar.lies));
	model->meddle = tell_lies;
	model->context = &liar;
	model_run(model, SECONDS);
	model_cut(model_port(model, "leaf1", 3));
	model_run(model, 11 * SECONDS);
	free(reply_to(model, false, snapshot, strlen(snapshot)).bytes);
	model_kill(model->managers[0]);
	model_start(model->hosts[0], load_config(full_config, strlen(full_config)));
	model_run(model, SECONDS);
	fabric_destroy(model, 0);
	return liar.told;
}

static void sow_lies(void)
{
	static const struct lie lies[][2] = {
		{ { UMAD_SM_ATTR_NODE_DESC, 0, 9, 0, 0x1b } },
		{ { UMAD_SM_ATTR_NODE_INFO, 2, 1, 2, 1 },
		  { UMAD_SM_ATTR_NODE_INFO, 4, 2, 3, 255 } },
		{ { UMAD_SM_ATTR_NODE_INFO, 3, 1, 19, 31 },
		  { UMAD_SM_ATTR_NODE_INFO, 5, 1, 36, 2 } },
		{ { UMAD_SM_ATTR_NODE_INFO, 3, 1, 19, 0 },
		  { UMAD_SM_ATTR_NODE_INFO, 5, 1, 36, 0 } },
		{ { UMAD_SM_ATTR_NODE_INFO, 1, 9, 28, 255 },
		  { UMAD_SM_ATTR_NODE_INFO, 6, 3, 27, 0 } },
		{ { UMAD_SM_ATTR_SWITCH_INFO, 1, 4, 0, 0 },
		  { UMAD_SM_ATTR_SWITCH_INFO, 0, 9, 6, 255 } },
		{ { UMAD_SM_ATTR_SWITCH_INFO, 0, 9, 4, 255 },
		  { UMAD_SM_ATTR_SWITCH_INFO, 0, 9, 14, 255 } },
		{ { UMAD_SM_ATTR_PORT_INFO, 0, 40, 16, 0xbf },
		  { UMAD_SM_ATTR_PORT_INFO, 9, 9, 34, 7 } },
		{ { UMAD_SM_ATTR_PORT_INFO, 9, 9, 37, 0xff },
		  { UMAD_SM_ATTR_PORT_INFO, 5, 30, 23, 0xff } },
		{ { UMAD_SM_ATTR_PKEY_TABLE, 0, 9, 2, 0xff },
		  { UMAD_SM_ATTR_LINEAR_FT, 0, 40, 2, 200 } },
		{ { UMAD_SM_ATTR_MCAST_FT, 0, 40, 0, 0xff },
		  { UMAD_ATTR_CLASS_PORT_INFO, 0, 9, 2, 0 } },
	};

	for (size_t i = 0; i < COUNT(lies); i++)
		sow(lies[i], sizeof(lies[i]));
}

const struct target answers_target = { "answers", try_answers, sow_lies, 40 };
