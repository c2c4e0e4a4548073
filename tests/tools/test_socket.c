/* The control socket, its requests and its snapshots, with clients that misbehave. */
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/daemon/socket.h"
#include "tests/config/files.h"
#include "tools/analysis/layout.h"
#include "tools/input/client.h"

/* After the product's headers. */
#include "tests/tools/serving.h"

#define REQUEST(rest) "{\"version\": 1, \"request\": " rest "}\n"

enum { MANY_CLIENTS = 80, NOBODY = 65534 };

static struct model_manager *serve_tree(struct model *model)
{
	model_tree(model, 3, 2, 3);
	return serve(model, config_of("priority = 1"));
}

static int connect_with(const char *request)
{
	const struct sockaddr_un address = { AF_UNIX, SOCKET_NAME };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof(address)), 0);
	for (size_t left = strlen(request), turns = 0; left; turns++) {
		ssize_t sent = send(fd, request, left, MSG_NOSIGNAL);

		assert_true(turns < 1000);
		request += sent > 0 ? sent : 0;
		left -= sent > 0 ? sent : 0;
		if (left)
			serve_turn();
	}
	return fd;
}

/* Whether that text arrives before the manager hangs up, or a second passes. */
static bool receives(int fd, const char *wanted)
{
	static char text[1 << 16];
	size_t size = 0;
	ssize_t got = -1;

	for (int turn = 0; turn < 1000 && got; turn++) {
		serve_turn();
		got = recv(fd, text + size, sizeof(text) - size, 0);
		size += got > 0 ? got : 0;
		if (memmem(text, size, wanted, strlen(wanted)))
			return true;
		usleep(MILLISECONDS);
	}
	return false;
}

static void assert_answer(const char *request, const char *wanted)
{
	int fd = connect_with(request);

	if (!receives(fd, wanted))
		fail_msg("no \"%s\" in the answer to %s", wanted, request);
	close(fd);
}

TEST(the_only_manager_is_found_and_several_are_listed)
{
	struct problem problem;

	(void)model;
	assert_null(client_find_socket("run", &problem));
	assert_non_null(strstr(problem.text, "ibsmd is not running"));

	assert_int_equal(mkdir("run", 0700), 0);
	put_file("run/0xa1.sock", "%s", "");
	char *path = client_find_socket("run", &problem);

	assert_string_equal(path, "run/0xa1.sock");
	free(path);

	put_file("run/0xa2.sock", "%s", "");
	assert_null(client_find_socket("run", &problem));
	assert_non_null(strstr(problem.text, "--socket: run/0xa1.sock run/0xa2.sock"));
}

TEST(bad_requests_are_refused_with_the_cause)
{
	static char huge[OWNER_REQUEST_SIZE_LIMIT + 1];

	serve_tree(model);
	assert_answer(REQUEST("\"status\""), "\"condition\":\"up\"");
	assert_answer("status\n", "bad request");
	assert_answer("\xff\xfe\n", "bad request");
	assert_answer("{\"version\": 2, \"novelty\": 1}\n", "only protocol 1");
	assert_answer(REQUEST("\"explode\""), "no request called explode");
	assert_answer(REQUEST("\"forget\", \"nod\": \"0x1\""), "bad request");
	assert_answer(REQUEST("\"forget\", \"node\": \"0x0\""), "not a GUID");
	assert_answer(REQUEST("\"drain\", \"node\": \"0x1\", \"port\": 256"), "ports are numbered");
	assert_answer(REQUEST("\"snapshot\", \"sections\": [\"keys\"]"),
		      "no section is called keys");
	assert_answer(memset(huge, ' ', sizeof(huge) - 1), "under 4194304 bytes");
	serve_end();
}

static struct buffer reply_to(struct sm *sm, bool trusted, const char *request)
{
	struct buffer whole = { 0 };
	struct reply reply;

	reply_begin(&reply, sm, (struct caller){ .trusted = trusted }, request, strlen(request));
	do
		memcpy(buffer_extend(&whole, reply.piece.size), reply.piece.bytes,
		       reply.piece.size);
	while (reply_continue(&reply, sm));
	reply_free(&reply);
	return whole;
}

TEST(other_users_may_read_but_not_change)
{
	static const char *const changes[] = { REQUEST("\"reroute\""), REQUEST("\"handover\""),
					       REQUEST("\"reload\""),  REQUEST("\"forget\""),
					       REQUEST("\"drain\""),   REQUEST("\"undrain\"") };
	struct model_manager *manager = serve_tree(model);

	for (size_t i = 0; i < COUNT(changes); i++) {
		struct buffer reply = reply_to(manager->sm, false, changes[i]);

		assert_non_null(memmem(reply.bytes, reply.size, "only root", strlen("only root")));
		buffer_free(&reply);
	}
	/* Only root can try it as another user. */
	if (!geteuid() && !chmod(".", 0711) && !seteuid(NOBODY)) {
		int changer = connect_with(changes[0]),
		    reader = connect_with(REQUEST("\"status\""));

		assert_int_equal(seteuid(0), 0);
		assert_true(receives(changer, "only root"));
		assert_true(receives(reader, "\"ok\":true"));
		close(changer);
		close(reader);
	}
	serve_end();
}

TEST(clients_that_stall_keep_nobody_out)
{
	int stalled[MANY_CLIENTS];

	model_tree(model, 20, 10, 20);
	serve(model, config_of("lmc = 4"));
	int follower = connect_with(REQUEST("\"events\", \"follow\": true"));
	assert_true(receives(follower, "SUBNET UP"));
	for (int i = 0; i < 3; i++)
		serve_turn();
	for (int i = 0; i < MANY_CLIENTS; i++) {
		stalled[i] = connect_with(i % 2 ? REQUEST("\"snapshot\"") : "{\"vers");
		serve_turn();
	}
	assert_number(query_json(0, "check"), "hosts", 400);
	model_cut(model->hosts[7]);
	assert_true(receives(follower, "host7"));
	for (int i = 0; i < MANY_CLIENTS; i++)
		close(stalled[i]);
	close(follower);
	assert_text(query_json(0, "status"), "role", "master");
	serve_end();
}

TEST(only_a_dead_socket_is_replaced)
{
	const struct sockaddr_un address = { AF_UNIX, "dead.sock" };
	struct sm *sm = serve_tree(model)->sm;
	struct ev_loop *loop = ev_loop_new(0);
	struct problem problem;
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	assert_null(control_socket_open(loop, SOCKET_NAME, sm, &problem));
	assert_holds(problem.text, "in use");
	put_file("precious", "text");
	assert_null(control_socket_open(loop, "precious", sm, &problem));
	assert_int_equal(access("precious", F_OK), 0);

	assert_int_equal(bind(fd, (const struct sockaddr *)&address, sizeof(address)), 0);
	close(fd);
	assert_holds(query_text(1, "status --socket dead.sock"), "systemctl start ibsmd");
	assert_holds(query_text(1, "metrics --socket dead.sock"), "\nibsm_up 0\n");
	struct control_socket *control = control_socket_open(loop, "dead.sock", sm, &problem);
	assert_non_null(control);
	control_socket_close(control);
	assert_int_equal(access("dead.sock", F_OK), -1);
	ev_loop_destroy(loop);
	serve_end();
}

TEST(a_snapshot_holds_no_key)
{
	model_tree(model, 3, 2, 3);
	struct model_manager *manager =
		serve(model, config_of("m-key = 0x5ec2e7015ec2e701\nsm-key = 0x5ec2e7015ec2e702\n"
				       "sa-key = 0x5ec2e7015ec2e703\nm-key-protection = 0"));
	struct buffer reply = reply_to(manager->sm, true, REQUEST("\"snapshot\""));

	assert_int_equal(model->hosts[3]->set.m_key, 0x5ec2e7015ec2e701);
	assert_null(memmem(reply.bytes, reply.size, "\x5e\xc2\xe7\x01", 4));
	assert_null(memmem(reply.bytes, reply.size, "\x01\xe7\xc2\x5e", 4));
	assert_null(memmem(reply.bytes, reply.size, "5ec2e701", 8));
	buffer_free(&reply);
	serve_end();
}

TEST(the_map_marks_the_leaf_of_a_silent_adapter_that_has_a_spare_port)
{
	static const char capture[] = "Switch 4 \"leaf\"\n[1] \"host\"[1]\n"
				      "Hca 2 \"host\"\n[1] \"leaf\"[1]\n";
	struct findings findings;
	struct problem problem;
	struct subnet subnet;
	struct layout layout;

	(void)model;
	subnet_init(&subnet);
	assert_true(subnet_read(&subnet, "file", capture, strlen(capture), &problem));
	subnet.fabric.nodes[1]->unresponsive = true;
	findings_collect(&findings, &subnet);
	layout_make(&layout, &subnet.fabric, &findings);
	assert_int_equal(layout.boxes[0].mark, MARK_FAULT);
	layout_free(&layout);
	findings_free(&findings);
	subnet_free(&subnet);
}

/* The map draws on nearly every analysis. */
static void run_reports(struct subnet *subnet)
{
	struct findings findings;
	struct layout layout;

	findings_collect(&findings, subnet);
	layout_make(&layout, &subnet->fabric, &findings);
	layout_free(&layout);
	findings_free(&findings);
}

static bool reads(const uint8_t *bytes, size_t size)
{
	char *exact = duplicate(bytes, size);
	struct problem problem;
	struct subnet subnet;

	subnet_init(&subnet);
	bool read = subnet_read(&subnet, "file", exact, size, &problem);

	if (read)
		run_reports(&subnet);
	subnet_free(&subnet);
	free(exact);
	return read;
}

TEST(a_cut_snapshot_is_refused_and_a_damaged_one_does_no_harm)
{
	model_tree(model, 3, 2, 3);
	model_hosts_on(model);
	struct model_manager *manager = serve(model, config_of("counter-interval = 1"));
	unsigned int refused = 0;

	model_cut(model_port(model, "leaf1", 4));
	model_run(model, 10 * SECONDS);
	struct buffer reply = reply_to(manager->sm, true, REQUEST("\"snapshot\""));
	uint8_t *bytes = memmem(reply.bytes, reply.size, SNAPSHOT_MAGIC, strlen(SNAPSHOT_MAGIC));
	size_t size = reply.size - (bytes - reply.bytes);

	assert_true(reads(bytes, size));
	for (size_t cut = 1; cut < size; cut += 1 + cut / 8)
		assert_false(reads(bytes, size - cut));
	for (int i = 0; i < 400; i++) {
		uint8_t *damaged = duplicate(bytes, size);

		for (int hits = 0; hits < 6; hits++)
			damaged[model_random(model, size)] ^= 1U << model_random(model, 8);
		refused += !reads(damaged, size);
		free(damaged);
	}
	assert_in_range(refused, 1, 399);
	buffer_free(&reply);
	serve_end();
}
