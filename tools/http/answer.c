/* Decides who may ask what, and which function answers. */
#include <string.h>
#include <strings.h>

#include "sm/base/memory.h"
#include "tools/http/exchange.h"

/* A path that ends in a slash takes more after it. Any other may be followed by one slash. */
static const struct route {
	const char *method, *path;
	void (*answer)(struct exchange *exchange);
} routes[] = {
	{ "GET", "", send_map },
	{ "GET", "/map", send_map },
	{ "GET", "/metrics", send_metrics },
	{ "GET", "/health", send_health },
	{ "GET", "/ufmRest/app/ufm_version", send_version },
	{ "GET", "/ufmRest/resources/ports", send_ports },
	{ "GET", "/ufmRest/resources/pkeys", send_pkeys },
	{ "POST", "/ufmRest/resources/pkeys", add_guids },
	{ "POST", "/ufmRest/actions/remove_guids_from_pkey", remove_guids },
	{ "PUT", "/ufmRest/resources/pkeys/qos_conf", change_qos },
	{ "GET", "/ufmRest/resources/pkeys/", send_pkey },
	{ "DELETE", "/ufmRest/resources/pkeys/", delete_pkey_or_guids },
};

/* What follows the route's path; NULL if it does not fit. */
static const char *match(const struct route *route, const char *path)
{
	size_t length = strlen(route->path);

	if (strncmp(path, route->path, length) != 0)
		return NULL;
	const char *rest = path + length;

	if (length && route->path[length - 1] == '/')
		return *rest ? rest : NULL;
	return !*rest || !strcmp(rest, "/") ? "" : NULL;
}

static bool only_reads(const struct exchange *exchange)
{
	return !strcmp(exchange->method, "GET") || !strcmp(exchange->method, "HEAD");
}

/* NULL once the request is refused. */
static const struct route *find_route(struct exchange *exchange)
{
	const char *method = only_reads(exchange) ? "GET" : exchange->method;
	size_t used = 0;

	for (const struct route *route = routes; route < routes + COUNT(routes); route++) {
		exchange->rest = match(route, exchange->path);
		if (exchange->rest && !strcmp(method, route->method))
			return route;
		if (exchange->rest)
			used += sprintf(exchange->allowed + used, "%s%s", used ? ", " : "",
					route->method);
	}
	if (used)
		reply_error(exchange, STATUS_WRONG_METHOD, "this path takes only %s",
			    exchange->allowed);
	else
		reply_error(exchange, STATUS_NOT_FOUND, "there is no such path; see ibsm-http(8)");
	return NULL;
}

static bool is_json(const char *type)
{
	static const char json[] = "application/json";

	return type && strcspn(type, "; \t") == strlen(json) &&
	       !strncasecmp(type, json, strlen(json));
}

/*
 * A browser that has shown the map remembers the password, and any site can make it send a form.
 * But it then says where the request comes from, and a form cannot claim to be JSON.
 */
static bool admit_change(struct exchange *exchange)
{
	if (exchange->origin || exchange->fetch_site)
		return reply_error(exchange, STATUS_FORBIDDEN, "a browser may not change anything");
	if (strcmp(exchange->method, "DELETE") != 0 && !is_json(exchange->content_type))
		return reply_error(exchange, STATUS_WRONG_MEDIA_TYPE,
				   "the body must have Content-Type: application/json");
	return true;
}

bool exchange_admit(struct exchange *exchange)
{
	const struct users *users = exchange->service->users;

	if (users && !users_admit(users, exchange->user, exchange->password))
		return reply_error(exchange, STATUS_UNAUTHORIZED,
				   "the user or the password is missing or wrong");
	if (!find_route(exchange))
		return false;
	if (only_reads(exchange))
		return true;
	if (!users)
		return reply_error(exchange, STATUS_FORBIDDEN,
				   "without --users, ibsm-http only reads");
	return admit_change(exchange);
}

void exchange_answer(struct exchange *exchange)
{
	const struct route *route = find_route(exchange);

	if (route)
		route->answer(exchange);
}
