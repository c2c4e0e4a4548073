/* Builds the MADs that a manager sends, other than the SA's. */
#include "mad/smp.h"

static void start(struct outgoing *out, uint16_t lid, uint8_t mgmt_class, uint8_t class_version)
{
	*out = (struct outgoing){
		.packet = { .address.lid = htobe16(lid),
			    .length = MAD_SIZE,
			    .mad = (const uint8_t *)&out->smp },
		.smp = { .base_version = UMAD_BASE_VERSION,
			 .mgmt_class = mgmt_class,
			 .class_version = class_version },
	};
}

void smp_directed(struct outgoing *out, const struct directed_route *route)
{
	start(out, PERMISSIVE_LID, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1);
	out->smp.dr_slid = out->smp.dr_dlid = htobe16(PERMISSIVE_LID);
	out->smp.hop_cnt = route->hops;
	memcpy(out->smp.initial_path + 1, route->ports + 1, route->hops);
}

void smp_by_lid(struct outgoing *out, uint16_t lid)
{
	start(out, lid, UMAD_CLASS_SUBN_LID_ROUTED, 1);
}

void general_mad(struct outgoing *out, uint16_t lid, uint8_t mgmt_class, uint8_t class_version)
{
	start(out, lid, mgmt_class, class_version);
	out->packet.address.qpn = htobe32(1);
	out->packet.address.qkey = htobe32(UMAD_QKEY);
}

void smp_reply(struct outgoing *out, const struct packet *request, uint8_t method, uint16_t status)
{
	bool directed = header_of(request)->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

	smp_by_lid(out, PERMISSIVE_LID);
	if (!directed)
		out->packet.address = request->address;
	memcpy(&out->smp, request->mad, MAD_SIZE);
	out->smp.method = method;
	out->smp.status = htobe16(status | (directed ? UMAD_SMP_DIRECTION : 0));
}
