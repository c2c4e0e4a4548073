/* ibsm-http: reads its flags, listens, and serves until it is told to stop. */
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "sm/config/syntax/command_line.h"
#include "tools/http/server.h"

#define DEFAULT_ADDRESS "127.0.0.1:9415"

enum { EXIT_WRONG_CALL = 2 };

struct options {
	char *socket, *listen, *users;
	bool help, version;
};

#define AT(member) FIELD(struct options, member)

static const struct setting flags[] = {
	{ "socket", read_text, AT(socket), .argument = "PATH",
	  .help = "the manager to ask, if there are several" },
	{ "listen", read_text, AT(listen), .argument = "ADDRESS:PORT",
	  .help = "where to listen; " DEFAULT_ADDRESS " by default" },
	{ "users", read_text, AT(users), .argument = "FILE",
	  .help = "lines of USER:PASSWORD; without it, nothing can be changed" },
	{ "help", read_yes_no, AT(help), .help = "show this" },
	{ "version", read_yes_no, AT(version), .help = "show the version" },
	{ 0 },
};

/* "127.0.0.1:80", "[::1]:80" or "localhost:80". Free the result with freeaddrinfo. */
static struct addrinfo *read_address(const char *text, struct problem *problem)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(text, ':');
	size_t bracket = *text == '[' && colon && colon[-1] == ']';
	struct addrinfo *found = NULL;
	char host[NI_MAXHOST];
	uint64_t port;

	if (!colon || colon == text || !text_number(colon + 1, &port) || port > UINT16_MAX) {
		fail(problem, "--listen is ADDRESS:PORT, such as " DEFAULT_ADDRESS ", not %s",
		     text);
		return NULL;
	}
	snprintf(host, sizeof(host), "%.*s", (int)(colon - text - 2 * bracket), text + bracket);
	int error = getaddrinfo(host, colon + 1, &hints, &found);

	if (error)
		fail(problem, "--listen %s: %s", text, gai_strerror(error));
	return found;
}

/* Port 0 means any, so the log names the one that was given to us. */
static void announce(int listener, const struct service *service)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getsockname(listener, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	fprintf(stderr, "listening on %s%s%s:%s%s\n", strchr(host, ':') ? "[" : "", host,
		strchr(host, ':') ? "]" : "", port,
		service->users ? "" : ", only to read, as there is no --users");
}

static bool serve(const struct service *service, const struct addrinfo *address, const char *name,
		  struct problem *problem)
{
	int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct server server;
	sigset_t stops;

	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(listener, address->ai_addr, address->ai_addrlen) ||
	    listen(listener, MOST_CONNECTIONS))
		return fail(problem, "cannot listen on %s: %s", name, strerror(errno));
	sigemptyset(&stops);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stops, NULL);
	signal(SIGPIPE, SIG_IGN);
	json_object_seed(0);
	if (!server_start(&server, service, listener))
		return fail(problem, "cannot start to serve: %s", strerror(errno));
	announce(listener, service);
	while (sigtimedwait(&stops, NULL, &(struct timespec){ .tv_sec = 1 }) < 0)
		deadlines_enforce(&server.deadlines);
	server_stop(&server);
	return true;
}

static int run(const struct options *options)
{
	const char *name = options->listen ? options->listen : DEFAULT_ADDRESS;
	struct service service = { .socket = options->socket };
	struct problem problem;
	struct addrinfo *address = read_address(name, &problem);
	int status = EXIT_WRONG_CALL;

	if (address && options->users)
		service.users = users_load(options->users, &problem);
	if (address && (service.users || !options->users))
		status = serve(&service, address, name, &problem) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (status != EXIT_SUCCESS)
		fprintf(stderr, "ibsm-http: %s\n", problem.text);
	users_free(service.users);
	if (address)
		freeaddrinfo(address);
	return status;
}

static void print_help(void)
{
	puts("Usage: ibsm-http [--socket PATH] [--listen ADDRESS:PORT] [--users FILE]\n"
	     "Serves ibsmd's metrics, health and map, and UFM's P_Key calls, over HTTP.\n\nOptions:");
	flags_print(stdout, flags);
	puts("\nSee ibsm-http(8).");
}

int main(int argc, char **argv)
{
	struct options options = { 0 };
	struct reader reader = { .messages = stderr };
	int status = EXIT_SUCCESS;

	if (!flags_read(&reader, &(struct command_line){ .flags = flags, .owner = &options }, argc,
			argv))
		status = EXIT_WRONG_CALL;
	else if (options.help)
		print_help();
	else if (options.version)
		puts("ibsm-http " IBSM_VERSION);
	else
		status = run(&options);
	free(options.socket);
	free(options.listen);
	free(options.users);
	return status;
}
