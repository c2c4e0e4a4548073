/* M_Keys. A port ignores a wrong one, so each key that we ever set is stored first and tried. */
#pragma once

#include "sm/smp/transaction.h"

struct m_keys {
	uint64_t likely; /* for ports whose key we have yet to learn */
	bool unsaved; /* the configured key is not on disk, and so is not set anywhere yet */
};

/* Call when the configuration is new, and when the state that holds its key has been saved. */
void m_keys_configure(struct scheduler *scheduler);
void m_keys_saved(struct scheduler *scheduler, bool succeeded);

/* How many keys are worth trying on an end port, and which on each try. It may be NULL. */
unsigned int m_keys_count(const struct scheduler *scheduler, const struct port *port);
uint64_t m_key_guess(const struct scheduler *scheduler, const struct port *port,
		     unsigned int attempt);

/* Learns a port's key from the try that was answered, or from the PortInfo in an answer. */
void m_key_note_answer(struct scheduler *scheduler, struct port *port,
		       const struct transaction *transaction);
void m_key_note_port_info(const struct scheduler *scheduler, struct port *port,
			  const struct request *request, const uint8_t *data);

/* Whether the port is known to hold the configured key. */
bool m_key_is_held(const struct scheduler *scheduler, const struct port *port);

/* Sets the key, its lease and its level in an end port's PortInfo that is about to be written. */
void m_key_fill_port_info(const struct scheduler *scheduler, const struct port *port,
			  uint8_t *info);
