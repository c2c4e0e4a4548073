/*
 * "ask ADAPTER WHAT GUID": SA requests that no packaged tool sends. GUID is the manager's port.
 *
 *	grh	a Get with a global route header; the kernel drops an answer that has none
 *	multi	a GetMulti, which is RMPP both ways
 *	long	the same, padded to several segments, so that it does not fit the first read
 *	reports	subscribes to all traps, and prints the number of each Report until it is killed
 */
#include <endian.h>
#include <err.h>
#include <infiniband/umad_sa.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER = offsetof(struct umad_sa_packet, data), ROOM = 8192, TIMEOUT_MS = 2000 };

static int port, agent;
static void *umad;
static struct umad_sa_packet *mad;

static int receive(int timeout_ms)
{
	int length = ROOM;

	if (umad_recv(port, umad, &length, timeout_ms) < 0 || umad_status(umad))
		errx(1, "no answer");
	return length;
}

/* Returns the size of the answer's records. */
static int ask(int method, int attribute, uint64_t mask, int size)
{
	mad->mad_hdr = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
					  .mgmt_class = UMAD_CLASS_SUBN_ADM,
					  .class_version = UMAD_SA_CLASS_VERSION,
					  .method = method,
					  .tid = htobe64(1),
					  .attr_id = htobe16(attribute) };
	mad->comp_mask = htobe64(mask);
	if (umad_send(port, agent, umad, HEADER + size, TIMEOUT_MS, 0))
		err(1, "send");
	size = receive(2 * TIMEOUT_MS) - HEADER;
	if (mad->mad_hdr.status)
		errx(1, "status %#x", be16toh(mad->mad_hdr.status));
	return size;
}

static void ask_for_paths(const __be64 from[2], const __be64 to[2], int size)
{
	enum { NUMBER_OF_PATHS = 1 << 6, GID_COUNTS = 1 << 19 | 1 << 20, PATH_SIZE = 64 };

	mad->rmpp_hdr =
		(struct umad_rmpp_hdr){ UMAD_RMPP_VERSION, 1, UMAD_RMPP_FLAG_ACTIVE, 0, 0, 0 };
	mad->data[5] = mad->data[15] = mad->data[16] = 1; /* one path, source and destination */
	memcpy(mad->data + 24, from, 16);
	memcpy(mad->data + 40, to, 16);
	size = ask(UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC,
		   NUMBER_OF_PATHS | GID_COUNTS, size);
	if (size != PATH_SIZE)
		errx(1, "%d bytes of paths", size);
}

static void print_reports(void)
{
	memset(mad->data + 16, 0xff, 2); /* any LID */
	mad->data[22] = mad->data[23] = 1; /* generic, subscribe */
	memset(mad->data + 24, 0xff, 4); /* any type and number */
	mad->data[30] = 1; /* QP1 */
	mad->data[31] = 18; /* the time that we may take to answer */
	memset(mad->data + 33, 0xff, 3); /* any producer */
	ask(UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, UMAD_LEN_SA_DATA);
	for (puts("subscribed"); !fflush(stdout);) {
		receive(-1);
		printf("%d\n", mad->data[4] << 8 | mad->data[5]);
		mad->mad_hdr.method = UMAD_METHOD_REPORT_RESP;
		((struct ib_user_mad *)umad)->addr.qkey = htobe32(UMAD_QKEY);
		umad_send(port, agent, umad, sizeof(*mad), 0, 0);
	}
}

int main(int argc, char **argv)
{
	long methods[16 / sizeof(long)] = { 1 << UMAD_METHOD_REPORT };
	umad_port_t own;

	if (argc != 4 || umad_get_port(argv[1], 1, &own) || (port = umad_open_port(argv[1], 1)) < 0)
		errx(2, "usage: ask ADAPTER grh|multi|long|reports GUID");
	agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 1, methods);
	umad = umad_alloc(1, umad_size() + ROOM);
	mad = umad_get_mad(umad);
	umad_set_addr(umad, own.sm_lid, 1, own.sm_sl, UMAD_QKEY);

	struct ib_mad_addr *address = umad_get_mad_addr(umad);
	__be64 gid[2] = { own.gid_prefix, own.port_guid };
	__be64 manager[2] = { own.gid_prefix, htobe64(strtoull(argv[3], NULL, 0)) };

	if (!strcmp(argv[2], "reports")) {
		print_reports();
	} else if (!strcmp(argv[2], "grh")) {
		address->grh_present = 1;
		memcpy(address->gid, manager, sizeof(manager));
		ask(UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0, UMAD_LEN_SA_DATA);
	} else {
		ask_for_paths(gid, manager, strcmp(argv[2], "long") ? 56 : 1000);
	}
}
