/* What ibsmd and its clients agree on about the control socket. See docs/formats.md. */
#pragma once

#include <jansson.h>
#include <stdint.h>

enum { PROTOCOL_VERSION = 1 };

/* The owner may name the GUIDs of a whole subnet. */
enum { REQUEST_SIZE_LIMIT = 4096, OWNER_REQUEST_SIZE_LIMIT = 4 << 20 };

/* Holds PORTGUID.sock, with the GUID as 0x and 16 digits, for each instance. */
#define DEFAULT_SOCKET_DIR "/run/ibsm"

/* A string, as many readers keep only 53 bits of a number. */
json_t *guid_json(uint64_t guid);

/* `name`, `guid` and `port`; and `label`, if the name is ambiguous. Null for NULL. */
struct port;
json_t *port_json(const struct port *port);

enum condition {
	CONDITION_NO_LINK,
	CONDITION_DISCOVERING,
	CONDITION_STANDBY, /* or holding back for a second master */
	CONDITION_SWEEPING, /* master, with a sweep under way */
	CONDITION_UP, /* every port with a link is Active and every LID reachable */
	CONDITION_DEGRADED, /* up, but for the unresponsive nodes and faulty ports */
	CONDITION_DRY_RUN_ENDED, /* a dry run has ended */
	CONDITION_UNSUPPORTED, /* the fabric has planes, and is left alone */
};

const char *condition_name(enum condition condition);
