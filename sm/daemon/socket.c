/* The control socket: one request for each connection, and never a wait for a client. */
#include "sm/daemon/socket.h"

#include <errno.h>
#include <libgen.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "sm/base/memory.h"

enum { MAX_CLIENTS = 64, STALL_SECONDS = 30, COPY_LIMIT = 64 << 20 };

/* For the port, the loop, the log, the state file, the configuration and the watchdog. */
enum { OTHER_DESCRIPTORS = 32, LEAST_CLIENTS = 2 };

#define PAUSE_WITHOUT_DESCRIPTORS 0.1

struct client {
	struct control_socket *control;
	size_t slot;
	struct caller caller;
	enum { ASKING, QUEUED, RECEIVING, FOLLOWING, AWAITING } stage;
	ev_io io;
	ev_timer stall;
	ev_tstamp progressed_at;
	size_t request_size, sent;
	struct reply reply;
	char *request; /* until it is carried out */
};

struct control_socket {
	struct ev_loop *loop;
	struct sm *sm;
	struct sockaddr_un address;
	ev_io listener;
	ev_timer turn, pause;
	size_t most_clients;
	struct client *clients[MAX_CLIENTS];
};

static void drop_client(struct client *client)
{
	struct control_socket *control = client->control;

	ev_io_stop(control->loop, &client->io);
	ev_timer_stop(control->loop, &client->stall);
	close(client->io.fd);
	reply_free(&client->reply);
	free(client->request);
	control->clients[client->slot] = NULL;
	free(client);
}

/*
 * Notes progress. A follower is watched for input only to learn that it has left. One that awaits a
 * command is not, since it may have shut its side after the request.
 */
static void enter_stage(struct client *client, int stage)
{
	struct ev_loop *loop = client->control->loop;

	client->progressed_at = ev_now(loop);
	if (stage >= FOLLOWING)
		ev_timer_stop(loop, &client->stall);
	else
		ev_timer_again(loop, &client->stall);
	client->stage = stage;
	ev_io_stop(loop, &client->io);
	ev_io_set(&client->io, client->io.fd, stage == RECEIVING ? EV_WRITE : EV_READ);
	if (stage != QUEUED && stage != AWAITING)
		ev_io_start(loop, &client->io);
}

/* Who loses out when room is short: the untrusted, then those that have stalled the longest. */
static bool goes_before(const struct client *a, const struct client *b)
{
	if (a->caller.trusted != b->caller.trusted)
		return b->caller.trusted;
	if ((a->stage >= FOLLOWING) != (b->stage >= FOLLOWING))
		return b->stage >= FOLLOWING;
	return a->progressed_at < b->progressed_at;
}

static void limit_copies(struct control_socket *control)
{
	for (;;) {
		struct client *victim = NULL;
		size_t total = 0, holders = 0;

		for (size_t i = 0; i < MAX_CLIENTS; i++) {
			struct client *client = control->clients[i];

			if (!client || client->reply.then != THEN_SNAPSHOT)
				continue;
			total += client->reply.piece.size;
			holders++;
			if (!victim || goes_before(client, victim))
				victim = client;
		}
		if (total <= COPY_LIMIT || holders < 2)
			return;
		drop_client(victim);
	}
}

/* One request for each turn of the loop, so that many at once cannot hold it. */
static void on_turn(struct ev_loop *loop, ev_timer *turn, int events)
{
	struct control_socket *control = turn->data;
	struct client *next = NULL;

	(void)events;
	for (size_t i = 0; i < MAX_CLIENTS; i++) {
		struct client *client = control->clients[i];

		if (client && client->stage == QUEUED &&
		    (!next || client->progressed_at < next->progressed_at))
			next = client;
	}
	if (!next)
		return;
	ev_tstamp started = ev_time();
	reply_begin(&next->reply, control->sm, next->caller, next->request, next->request_size);
	free(next->request);
	next->request = NULL;
	enter_stage(next, RECEIVING);
	limit_copies(control);
	/* The fabric then gets at least as long as the request took. */
	ev_tstamp took = ev_time() - started;
	ev_timer_set(turn, took > 0 && took < 1 ? 2 * took : 0, 0);
	ev_timer_start(loop, turn);
}

static bool would_block(void)
{
	return errno == EAGAIN || errno == EINTR;
}

static bool read_request(struct client *client)
{
	struct control_socket *control = client->control;
	size_t limit = request_size_limit(client->caller);
	size_t room =
		MIN(limit - client->request_size, MAX(client->request_size, REQUEST_SIZE_LIMIT));

	client->request = reallocate(client->request, client->request_size + room, 1);
	char *end = client->request + client->request_size;
	ssize_t got = recv(client->io.fd, end, room, 0);

	if (got < 0)
		return would_block();
	client->request_size += got;
	if (got && client->request_size < limit && !memchr(end, '\n', got))
		return true;
	enter_stage(client, QUEUED);
	if (!ev_is_active(&control->turn) && !ev_is_pending(&control->turn)) {
		ev_timer_set(&control->turn, 0, 0);
		ev_timer_start(control->loop, &control->turn);
	}
	return true;
}

static bool write_reply(struct client *client)
{
	const struct buffer *piece = &client->reply.piece;

	if (client->sent == piece->size) {
		client->sent = 0;
		if (!reply_continue(&client->reply, client->control->sm))
			return false;
	}
	if (!piece->size) {
		enter_stage(client, client->reply.then == THEN_FOLLOW ? FOLLOWING : AWAITING);
		return true;
	}
	ssize_t put = send(client->io.fd, piece->bytes + client->sent, piece->size - client->sent,
			   MSG_NOSIGNAL);
	if (put < 0)
		return would_block();
	client->sent += put;
	enter_stage(client, RECEIVING);
	return true;
}

static void on_client(struct ev_loop *loop, ev_io *io, int events)
{
	struct client *client = io->data;

	(void)loop;
	(void)events;
	if (client->stage == ASKING ? read_request(client)
				    : client->stage == RECEIVING && write_reply(client))
		return;
	drop_client(client);
}

static void on_stall(struct ev_loop *loop, ev_timer *stall, int events)
{
	(void)loop;
	(void)events;
	drop_client(stall->data);
}

static struct caller caller_at(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return (struct caller){ .trusted = false };
	return (struct caller){ peer.uid == 0 || peer.uid == geteuid(), peer.uid, peer.pid };
}

/* MAX_CLIENTS if there is nobody whom the newcomer may push out. */
static size_t find_slot(struct control_socket *control, bool trusted)
{
	size_t slot = 0;

	for (size_t i = 0; i < control->most_clients; i++) {
		if (!control->clients[i])
			return i;
		if (goes_before(control->clients[i], control->clients[slot]))
			slot = i;
	}
	if (control->clients[slot]->caller.trusted && !trusted)
		return MAX_CLIENTS;
	drop_client(control->clients[slot]);
	return slot;
}

static void on_connection(struct ev_loop *loop, ev_io *listener, int events)
{
	struct control_socket *control = listener->data;
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	(void)events;
	/* The listener stays ready for as long as a connection cannot be taken. */
	if (fd < 0 && !would_block()) {
		ev_io_stop(loop, listener);
		ev_timer_set(&control->pause, PAUSE_WITHOUT_DESCRIPTORS, 0);
		ev_timer_start(loop, &control->pause);
	}
	if (fd < 0)
		return;
	struct caller caller = caller_at(fd);
	size_t slot = find_slot(control, caller.trusted);
	if (slot == MAX_CLIENTS) {
		close(fd);
		return;
	}
	struct client *client = control->clients[slot] = allocate(1, sizeof(*client));

	client->control = control;
	client->slot = slot;
	client->caller = caller;
	ev_io_init(&client->io, on_client, fd, EV_READ);
	ev_timer_init(&client->stall, on_stall, 0, STALL_SECONDS);
	client->io.data = client->stall.data = client;
	enter_stage(client, ASKING);
}

static void on_pause_end(struct ev_loop *loop, ev_timer *pause, int events)
{
	(void)events;
	ev_io_start(loop, &((struct control_socket *)pause->data)->listener);
}

/* Clients must not take the descriptors that the manager needs for its own work. */
static size_t count_room(void)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(MAX(limit.rlim_cur, OTHER_DESCRIPTORS + LEAST_CLIENTS) - OTHER_DESCRIPTORS,
		   MAX_CLIENTS);
}

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool clear_path(const struct sockaddr_un *address, struct problem *problem)
{
	const char *path = address->sun_path;
	struct sockaddr_un folder = *address;
	struct stat status;

	if (lstat(path, &status)) {
		/* If this fails, so will bind, with the better message. */
		mkdir(dirname(folder.sun_path), 0755);
		return true;
	}
	if (!S_ISSOCK(status.st_mode))
		return fail(problem, "%s is in the way: it is not a socket", path);
	int probe = new_socket();
	bool stale = connect(probe, (const struct sockaddr *)address, sizeof(*address)) &&
		     errno == ECONNREFUSED;
	close(probe);
	if (!stale)
		return fail(problem, "%s is in use: is another ibsmd running?", path);
	return !unlink(path) || fail(problem, "cannot replace %s: %s", path, strerror(errno));
}

/* Anyone may connect: what a client may do depends on who it is. */
static int listen_at(const struct sockaddr_un *address, struct problem *problem)
{
	int fd = new_socket();

	if (fd >= 0 && !bind(fd, (const struct sockaddr *)address, sizeof(*address)) &&
	    !chmod(address->sun_path, 0666) && !listen(fd, MAX_CLIENTS))
		return fd;
	fail(problem, "cannot listen at %s: %s; --socket names another place", address->sun_path,
	     strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

struct control_socket *control_socket_open(struct ev_loop *loop, const char *path, struct sm *sm,
					   struct problem *problem)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path)) {
		fail(problem, "a socket's path has at most %zu bytes, unlike %s",
		     sizeof(address.sun_path) - 1, path);
		return NULL;
	}
	memcpy(address.sun_path, path, strlen(path));
	int fd = clear_path(&address, problem) ? listen_at(&address, problem) : -1;
	if (fd < 0)
		return NULL;
	struct control_socket *control = allocate(1, sizeof(*control));

	*control = (struct control_socket){
		.loop = loop, .sm = sm, .address = address, .most_clients = count_room()
	};
	ev_io_init(&control->listener, on_connection, fd, EV_READ);
	ev_init(&control->turn, on_turn);
	ev_init(&control->pause, on_pause_end);
	control->listener.data = control->turn.data = control->pause.data = control;
	ev_io_start(loop, &control->listener);
	return control;
}

void control_socket_wake(struct control_socket *control)
{
	for (size_t i = 0; control && i < MAX_CLIENTS; i++)
		if (control->clients[i] && control->clients[i]->stage >= FOLLOWING)
			enter_stage(control->clients[i], RECEIVING);
}

void control_socket_close(struct control_socket *control)
{
	if (!control)
		return;
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		if (control->clients[i])
			drop_client(control->clients[i]);
	ev_io_stop(control->loop, &control->listener);
	ev_timer_stop(control->loop, &control->turn);
	ev_timer_stop(control->loop, &control->pause);
	close(control->listener.fd);
	unlink(control->address.sun_path);
	free(control);
}
