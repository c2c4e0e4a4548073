/* One HTTP request and its reply, with no trace of the network. */
#pragma once

#include <jansson.h>

#include "sm/base/text.h"
#include "tools/http/users.h"

enum { BODY_SIZE_LIMIT = 1 << 20 };

enum status {
	STATUS_OK = 200,
	STATUS_BAD_REQUEST = 400,
	STATUS_UNAUTHORIZED = 401,
	STATUS_FORBIDDEN = 403,
	STATUS_NOT_FOUND = 404,
	STATUS_WRONG_METHOD = 405,
	STATUS_TOO_LARGE = 413,
	STATUS_WRONG_MEDIA_TYPE = 415,
	STATUS_NOT_DONE = 500,
	STATUS_UNAVAILABLE = 503,
};

/* What the program was started with. */
struct service {
	char *socket; /* NULL to look for it at each request */
	struct users *users; /* NULL if there is no such file */
};

/* Any text is NULL if the request lacks it. */
struct exchange {
	const struct service *service;
	const char *method, *path, *peer;
	const char *user, *password, *content_type, *origin, *fetch_site;
	const char *guids_data, *qos_conf, *sys_type; /* from the query string */
	const char *body;
	size_t body_size;
	const char *rest; /* of the path, after that of its route */

	/* The reply. */
	enum status status;
	const char *type;
	char allowed[32]; /* the path's methods, with STATUS_WRONG_METHOD */
	char *text; /* the caller frees it */
	size_t size;
};

/* answer.c */

/* Needs no body. False if the reply is made, and the request must go no further. */
bool exchange_admit(struct exchange *exchange);

/* Makes the reply to a request that was admitted. */
void exchange_answer(struct exchange *exchange);

/* reply.c */

/* Takes over the value. */
void reply_json(struct exchange *exchange, enum status status, json_t *value);

/* Always false. */
PRINTF_LIKE(3)
bool reply_error(struct exchange *exchange, enum status status, const char *format, ...);
bool reply_too_large(struct exchange *exchange);

struct query;

/* Prepares a run of ibsmquery's code, and finds the manager. End with query_free in any case. */
bool begin_query(struct exchange *exchange, struct query *query);

/* pages.c */

void send_metrics(struct exchange *exchange);
void send_health(struct exchange *exchange);
void send_map(struct exchange *exchange);

/* ufm_lists.c */

void send_version(struct exchange *exchange);
void send_pkeys(struct exchange *exchange);
void send_pkey(struct exchange *exchange);
void send_ports(struct exchange *exchange);

/* Each refuses the request if it returns false. */
bool read_pkey(struct exchange *exchange, const char *text, size_t length, uint16_t *pkey);
bool require_partition(struct exchange *exchange, uint16_t pkey);

/* ufm_changes.c */

void add_guids(struct exchange *exchange);
void remove_guids(struct exchange *exchange);
void change_qos(struct exchange *exchange);
void delete_pkey_or_guids(struct exchange *exchange);
