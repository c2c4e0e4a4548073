/* Carries requests from libmicrohttpd to an exchange, and the replies back. */
#include "tools/http/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/protocol/buffer.h"

enum { REQUEST_SECONDS = 10, REPLY_SECONDS = 60, LINGER_SECONDS = 2 };

/* The manager's socket has 64 places, and most stay free for others. */
enum { ANSWERED_AT_ONCE = 16 };

enum { WRONG_PASSWORD_DELAY_US = 250000, LINGER_PAUSE_MS = 200, HEADER_MEMORY = 64 << 10 };

struct upload {
	struct exchange exchange;
	struct buffer body;
	char *user, *password;
	char peer[NI_MAXHOST];
	bool is_too_large, is_cut_short;
};

static int fd_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void allow_time(struct server *server, struct MHD_Connection *connection,
		       unsigned int seconds)
{
	deadline_set(&server->deadlines,
		     MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			     ->socket_context,
		     seconds);
}

static void on_connection(void *owner, struct MHD_Connection *connection, void **deadline,
			  enum MHD_ConnectionNotificationCode code)
{
	struct server *server = owner;

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*deadline = deadline_enter(&server->deadlines, fd_of(connection));
		deadline_set(&server->deadlines, *deadline, REQUEST_SECONDS);
	} else {
		deadline_leave(&server->deadlines, *deadline);
	}
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static struct upload *begin_upload(const struct server *server, struct MHD_Connection *connection,
				   const char *method, const char *path)
{
	struct upload *upload = allocate(1, sizeof(*upload));
	const struct sockaddr *peer =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	getnameinfo(peer,
		    peer->sa_family == AF_INET ? sizeof(struct sockaddr_in)
					       : sizeof(struct sockaddr_in6),
		    upload->peer, sizeof(upload->peer), NULL, 0, NI_NUMERICHOST);
	upload->user = MHD_basic_auth_get_username_password(connection, &upload->password);
	upload->exchange = (struct exchange){
		.service = server->service,
		.method = method,
		.path = path,
		.peer = upload->peer,
		.user = upload->user,
		.password = upload->password,
		.content_type = header(connection, MHD_HTTP_HEADER_CONTENT_TYPE),
		.origin = header(connection, MHD_HTTP_HEADER_ORIGIN),
		.fetch_site = header(connection, "Sec-Fetch-Site"),
		.guids_data = argument(connection, "guids_data"),
		.qos_conf = argument(connection, "qos_conf"),
		.sys_type = argument(connection, "sys_type"),
	};
	return upload;
}

static enum MHD_Result send_reply(struct server *server, struct MHD_Connection *connection,
				  struct exchange *exchange)
{
	struct MHD_Response *response = or_die(MHD_create_response_from_buffer(
		exchange->size, exchange->text, MHD_RESPMEM_MUST_FREE));

	exchange->text = NULL;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->type);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	/* Hosts choose the names in a reply, so a browser must run nothing that it finds there. */
	MHD_add_response_header(response, "Content-Security-Policy",
				"default-src 'none'; style-src 'unsafe-inline'");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (exchange->status == STATUS_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
					"Basic realm=\"ibsm\"");
	if (exchange->status == STATUS_WRONG_METHOD)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->allowed);
	allow_time(server, connection, REPLY_SECONDS);
	enum MHD_Result queued = MHD_queue_response(connection, exchange->status, response);

	MHD_destroy_response(response);
	return queued;
}

static void take_turn(struct server *server)
{
	while (sem_wait(&server->turns))
		continue;
}

/* Before the body is read, so that a stranger cannot make us hold one. */
static bool admit(struct server *server, struct MHD_Connection *connection, struct upload *upload)
{
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	struct exchange *exchange = &upload->exchange;

	allow_time(server, connection, 0);
	take_turn(server);
	bool admitted = exchange_admit(exchange);

	sem_post(&server->turns);
	if (exchange->status == STATUS_UNAUTHORIZED && exchange->user) {
		fprintf(stderr, "a wrong user or password from %s\n", exchange->peer);
		usleep(WRONG_PASSWORD_DELAY_US);
	}
	allow_time(server, connection, REQUEST_SECONDS);
	return admitted && (!length || strtoull(length, NULL, 10) <= BODY_SIZE_LIMIT ||
			    reply_too_large(exchange));
}

static void answer(struct server *server, struct MHD_Connection *connection, struct upload *upload)
{
	struct exchange *exchange = &upload->exchange;

	if (upload->is_too_large) {
		reply_too_large(exchange);
		return;
	}
	exchange->body = (const char *)upload->body.bytes;
	exchange->body_size = upload->body.size;
	allow_time(server, connection, 0);
	take_turn(server);
	exchange_answer(exchange);
	sem_post(&server->turns);
}

static enum MHD_Result on_request(void *owner, struct MHD_Connection *connection, const char *path,
				  const char *method, const char *version, const char *data,
				  size_t *size, void **state)
{
	struct upload *upload = *state;

	(void)version;
	if (!upload) {
		*state = upload = begin_upload(owner, connection, method, path);
		upload->is_cut_short = !admit(owner, connection, upload);
		return upload->is_cut_short ? send_reply(owner, connection, &upload->exchange)
					    : MHD_YES;
	}
	if (!*size) {
		answer(owner, connection, upload);
		return send_reply(owner, connection, &upload->exchange);
	}
	upload->is_too_large |= upload->body.size + *size > BODY_SIZE_LIMIT;
	if (!upload->is_too_large)
		memcpy(buffer_extend(&upload->body, *size), data, *size);
	*size = 0;
	return MHD_YES;
}

/* To close on a client that is still sending would reset the connection, and lose our refusal. */
static void linger(struct server *server, struct MHD_Connection *connection)
{
	struct pollfd client = { fd_of(connection), POLLIN, 0 };
	char unwanted[HEADER_MEMORY];

	allow_time(server, connection, LINGER_SECONDS);
	shutdown(client.fd, SHUT_WR);
	while (poll(&client, 1, LINGER_PAUSE_MS) > 0 &&
	       read(client.fd, unwanted, sizeof(unwanted)) > 0)
		continue;
}

static void on_completion(void *owner, struct MHD_Connection *connection, void **state,
			  enum MHD_RequestTerminationCode code)
{
	struct upload *upload = *state;

	if (upload && upload->is_cut_short && code == MHD_REQUEST_TERMINATED_COMPLETED_OK)
		linger(owner, connection);
	allow_time(owner, connection, REQUEST_SECONDS);
	if (!upload)
		return;
	buffer_free(&upload->body);
	MHD_free(upload->user);
	MHD_free(upload->password);
	free(upload);
	*state = NULL;
}

bool server_start(struct server *server, const struct service *service, int listener)
{
	server->service = service;
	deadlines_init(&server->deadlines);
	sem_init(&server->turns, 0, ANSWERED_AT_ONCE);
	server->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned int)MOST_CONNECTIONS,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEADER_MEMORY,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
		on_completion, server, MHD_OPTION_END);
	return server->daemon;
}

void server_stop(struct server *server)
{
	MHD_stop_daemon(server->daemon);
	sem_destroy(&server->turns);
}
