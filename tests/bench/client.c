/*
 * Sends requests to ibsim as fast as they are answered, and prints their number and the seconds.
 *
 *   client replay FILE   the directed SMPs that tap.c recorded, with no manager's work between
 *   client paths FILE    for two seconds, IPoIB's query for each port GUID of FILE in turn
 */
#include <infiniband/umad_sa.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "mad/vendor.h"

#define SIMULATED_ADAPTER "ibsim0"

enum { SMP_WINDOW = 64, QUERY_WINDOW = 32, QUERY_SECONDS = 2, TIMEOUT_MS = 10000, GUID_SIZE = 8 };

/* Offsets in a PathRecord, and the mask bits of DGID, SGID, TClass, NumbPath and P_Key. */
enum { DGID = 8, SGID = 24, DLID = 40, PATH_COUNT = 49, PKEY = 50 };
enum { IPOIB_MASK = 1 << 2 | 1 << 3 | 1 << 10 | 1 << 12 | 1 << 13 };

struct client {
	bool replays;
	const uint8_t *input;
	size_t input_size;
	umad_port_t self;
	int fd, agent;
	void *umad;
};

static void require(bool holds, const char *failure)
{
	if (holds)
		return;
	fprintf(stderr, "client: %s\n", failure);
	_Exit(EXIT_FAILURE); /* the simulator's library can hang at an exit with MADs under way */
}

static double seconds_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void map_input(struct client *client, const char *path)
{
	FILE *file = fopen(path, "r");
	struct stat status = { 0 };

	require(file && !fstat(fileno(file), &status), "cannot read the file");
	client->input_size = status.st_size;
	client->input = mmap(NULL, client->input_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE,
			     fileno(file), 0);
	require(client->input != MAP_FAILED, "cannot map the file");
	fclose(file);
}

static void open_port(struct client *client)
{
	client->fd = umad_open_port(SIMULATED_ADAPTER, 1);
	require(client->fd >= 0 && !umad_get_port(SIMULATED_ADAPTER, 1, &client->self),
		"this runs only on ibsim");
	client->agent =
		client->replays
			? umad_register(client->fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL)
			: umad_register(client->fd, UMAD_CLASS_SUBN_ADM, 2, 1, NULL);
	client->umad = calloc(1, umad_size() + MAD_SIZE);
	require(client->agent >= 0 && client->umad, "cannot register");
}

static void write_query(const struct client *client, size_t serial)
{
	struct umad_sa_packet *query = umad_get_mad(client->umad);

	*query = (struct umad_sa_packet){ .mad_hdr = { .base_version = UMAD_BASE_VERSION,
						       .mgmt_class = UMAD_CLASS_SUBN_ADM,
						       .class_version = UMAD_SA_CLASS_VERSION,
						       .method = UMAD_METHOD_GET,
						       .tid = htobe64(serial + 1),
						       .attr_id = htobe16(UMAD_SA_ATTR_PATH_REC) },
					  .comp_mask = htobe64(IPOIB_MASK) };
	put_be(query->data + DGID, GUID_SIZE, DEFAULT_SUBNET_PREFIX);
	memcpy(query->data + DGID + GUID_SIZE,
	       client->input + serial * GUID_SIZE % client->input_size, GUID_SIZE);
	put_be(query->data + SGID, GUID_SIZE, DEFAULT_SUBNET_PREFIX);
	put_be(query->data + SGID + GUID_SIZE, GUID_SIZE, be64toh(client->self.port_guid));
	query->data[PATH_COUNT] = 1;
	put_be(query->data + PKEY, 2, 0xffff);
	umad_set_addr(client->umad, (int)client->self.sm_lid, 1, 0, UMAD_QKEY);
}

static void send_request(const struct client *client, size_t serial)
{
	if (client->replays) {
		memcpy(umad_get_mad(client->umad), client->input + serial * MAD_SIZE, MAD_SIZE);
		umad_set_addr(client->umad, PERMISSIVE_LID, 0, 0, 0);
	} else {
		write_query(client, serial);
	}
	require(!umad_send(client->fd, client->agent, client->umad, MAD_SIZE, TIMEOUT_MS, 0),
		"cannot send");
}

static void take_answer(const struct client *client)
{
	const struct umad_sa_packet *answer = umad_get_mad(client->umad);
	int length = MAD_SIZE;

	require(umad_recv(client->fd, client->umad, &length, TIMEOUT_MS) >= 0, "nothing came back");
	/* The manager asks for some of NVIDIA's attributes, which ibsim does not have. */
	if (is_vendor_attribute(be16toh(answer->mad_hdr.attr_id)))
		return;
	require(!umad_status(client->umad), "a request was not answered");
	require(!(be16toh(answer->mad_hdr.status) & ~UMAD_SMP_DIRECTION), "a request was refused");
	require(client->replays || get_be(answer->data + DLID, 2), "a path has no LID");
}

static bool has_more(const struct client *client, size_t sent, double start)
{
	return client->replays ? sent < client->input_size / MAD_SIZE
			       : seconds_now() < start + QUERY_SECONDS;
}

int main(int argc, char **argv)
{
	require(argc == 3 && (!strcmp(argv[1], "replay") || !strcmp(argv[1], "paths")),
		"usage: client replay|paths FILE");
	struct client client = { .replays = !strcmp(argv[1], "replay") };
	size_t window = client.replays ? SMP_WINDOW : QUERY_WINDOW, sent = 0, answered = 0;

	map_input(&client, argv[2]);
	open_port(&client);
	double start = seconds_now();

	do {
		while (sent < answered + window && has_more(&client, sent, start))
			send_request(&client, sent++);
		take_answer(&client);
	} while (++answered < sent);
	printf("%zu %f\n", answered, seconds_now() - start);
	free(client.umad);
	umad_release_port(&client.self);
	return umad_close_port(client.fd);
}
