/* The umad device: which port to use, and MADs in and out of it. */
#pragma once

#include "mad/wire.h"

/* NULL, 0 and -1 leave the choice open. */
struct port_wish {
	const char *ca;
	uint64_t guid;
	int number;
};

enum { CHANNELS = 2, PORT_MESSAGE_SIZE = 320 };

struct local_port {
	char ca[UMAD_CA_NAME_LEN];
	int number;
	uint64_t guid;
	bool has_link; /* when it was chosen */

	/* SMPs use the first. The rest do too, unless the adapter has a second device for them. */
	int channels[CHANNELS];
	int channel_count;
	int agents[256]; /* by class */
	int issm;
	void *send_buffer;
	size_t send_room;
};

/* Takes each reason why a port was passed over, and lastly why none could be opened. */
typedef void port_note(void *context, const char *text);

/*
 * Opens the first InfiniBand port with a link that fits the wish, or else the first without.
 * A manager's port gets the fabric's requests, and shows IsSM for as long as it is open.
 */
bool local_port_open(struct local_port *port, const struct port_wish *wish, bool as_manager,
		     port_note *note, void *context);
void local_port_close(struct local_port *port);

/* Names, in one note, the other ports that fit the wish and have a link. */
void local_port_note_others(const struct local_port *port, const struct port_wish *wish,
			    port_note *note, void *context);

/* How many InfiniBand ports fit the wish now. */
int local_port_count(const struct port_wish *wish);

/* Whether any port that fits the wish has a link now. */
bool local_port_any_link(const struct port_wish *wish);

bool local_port_send(struct local_port *port, const struct packet *packet, int timeout_ms,
		     int retries);

struct received {
	struct packet packet; /* `mad` is left for the caller to point at `bytes` */
	_Alignas(8) uint8_t bytes[MAD_SIZE];
};

enum reception { RECEIVED, RECEIVED_NOTHING, RECEPTION_FAILED };

/* For one thread on each channel. A message longer than one MAD is cut to that. */
enum reception local_port_receive(const struct local_port *port, int channel,
				  struct received *received, int timeout_ms);
