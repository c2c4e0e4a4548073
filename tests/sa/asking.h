/* What the SA's tests share: raw requests from the model's ports, and a fabric to send them on. */
#pragma once

#include "mad/sa.h"
#include "sm/base/memory.h"

#include "tests/model/testing.h"

enum {
	GET = UMAD_METHOD_GET,
	SET = UMAD_METHOD_SET,
	TABLE = UMAD_SA_METHOD_GET_TABLE,
	DELETE = UMAD_SA_METHOD_DELETE,
	SILENCE = -1,
	FULL = 1,
	NON_MEMBER = 2,
	SEND_ONLY = 4,
	SEND_ONLY_FULL = 8,
	BY_GIDS = PATH_SGID | PATH_DGID,
	JOIN = MCM(MGID) | MCM(PORT_GID) | MCM(JOIN_STATE),
	CREATE = JOIN | MCM(QKEY) | MCM(PKEY) | MCM(TCLASS) | MCM(SL) | MCM(FLOW_LABEL),
};

#define BROADCAST "ff12:401b:ffff::ffff:ffff"

struct answer {
	int status; /* or SILENCE */
	size_t count, stride;
	const void *records;
};

/* Three leaves of two hosts under two spines, with nothing started. */
void build_tree(struct model *model);

/* Starts a manager on the first host, and waits for the fabric. NULL means the defaults. */
struct model_manager *bring_up(struct model *model, struct config *config);

/* Hosts 1 and 2 are full members of 0x11 with SL 3, 3 and 4 limited ones, and 5 is in 0x22. */
struct config *tenants(const struct model *model);
struct config *config_with_partitions(const char *text);

struct answer answer_to(struct model_mad *request);
struct answer ask_with_key(struct model_port *from, uint64_t key, uint8_t method,
			   uint16_t attribute, uint64_t mask, const void *record, size_t size);

#define ask(from, method, attribute, mask, record) \
	ask_with_key(from, 0, method, attribute, mask, record, sizeof(*(record)))
#define ask_trusted(from, method, attribute, mask, record) \
	ask_with_key(from, 1, method, attribute, mask, record, sizeof(*(record)))

const uint8_t *record_at(struct answer answer, size_t index);
void put_gid(uint8_t *gid, const struct model_port *port);
struct path_record path_between(const struct model_port *from, const struct model_port *to);

/* Enough to create the group in the default partition. */
member_record membership(const struct model_port *port, const char *mgid, uint8_t state);

/* Creates the group if need be, and returns its MLID. */
uint16_t join(struct model_port *port, const char *mgid, uint8_t state);
void leave(struct model_port *port, const char *mgid, uint8_t state);
