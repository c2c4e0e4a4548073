/* M_Keys. A port ignores a wrong one, so each key that we ever set is stored first and tried. */
#pragma once

#include "sm/core/exchange.h"

struct keys {
	uint64_t likely; /* for ports whose key we have yet to learn */
	bool unsaved; /* the configured key is not on disk, and so is not set anywhere yet */
};

/* Call when the configuration is new. */
void keys_configure(struct sm *sm);
void keys_saved(struct sm *sm, bool succeeded);

/* How many keys are worth trying on an end port, and which on each try. It may be NULL. */
unsigned int keys_count(const struct sm *sm, const struct port *port);
uint64_t keys_guess(const struct sm *sm, const struct port *port, unsigned int attempt);

void keys_note_answer(struct sm *sm, struct port *port, const struct flight *flight);

/* Sets the key, its lease and its level in an end port's PortInfo that is about to be written. */
void keys_port_info(const struct sm *sm, const struct port *port, uint8_t *info);

/* The port's PortInfo has hidden its M_Key, so the Get did not carry the right one. */
void keys_note_hidden(const struct sm *sm, struct port *port);
