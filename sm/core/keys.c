/* M_Keys. A port ignores a wrong one, so each key that we ever set is stored first and tried. */
#include "sm/core/keys.h"

#include "sm/core/manager.h"

static bool is_stored(const struct sm *sm, uint64_t key)
{
	for (int i = 0; i < STORED_KEYS; i++)
		if (sm->stored.m_keys[i] == key)
			return true;
	return false;
}

void keys_configure(struct sm *sm)
{
	uint64_t *stored = sm->stored.m_keys, key = sm->config->m_key;

	if (!sm->keys.likely)
		sm->keys.likely = stored[0] ? stored[0] : key;
	if (!key || key == stored[0])
		return;
	int last = 0;
	while (last < STORED_KEYS - 1 && stored[last] != key)
		last++;
	memmove(stored + 1, stored, last * sizeof(*stored));
	stored[0] = key;
	sm->keys.unsaved = !sm->config->dry_run;
	sm_save_soon(sm);
}

void keys_saved(struct sm *sm, bool succeeded)
{
	if (!sm->keys.unsaved)
		return;
	/* With a lease, a key that is forgotten wears off, so it is safer set than not. */
	if (!succeeded && !sm->config->m_key_lease) {
		report(sm, SEVERITY_ERROR, EVENT_POLICY,
		       "the M_Key is not set until it can be stored, as it has no lease");
		return;
	}
	sm->keys.unsaved = false;
	/* A port that is half-way through its Sets would seem to have refused the new settings. */
	round_abort(sm);
	round_reconfigure(sm, "new M_Key");
}

static unsigned int list_candidates(const struct sm *sm, const struct port *port, uint64_t *keys)
{
	unsigned int count = 1;

	/* A port without a key accepts any, and another manager may have given it ours since. */
	keys[0] = port && port->m_key_known && port->m_key ? port->m_key : sm->keys.likely;
	for (int i = 0; i < STORED_KEYS; i++)
		if (sm->stored.m_keys[i] && sm->stored.m_keys[i] != keys[0])
			keys[count++] = sm->stored.m_keys[i];
	return count;
}

unsigned int keys_count(const struct sm *sm, const struct port *port)
{
	uint64_t keys[STORED_KEYS + 1];

	return list_candidates(sm, port, keys);
}

uint64_t keys_guess(const struct sm *sm, const struct port *port, unsigned int attempt)
{
	uint64_t keys[STORED_KEYS + 1];
	unsigned int count = list_candidates(sm, port, keys);

	return keys[attempt % count];
}

/* An answer to the first try of a Get proves nothing: most levels let any key read. */
void keys_note_answer(struct sm *sm, struct port *port, const struct flight *flight)
{
	bool was_set = flight->call.method == UMAD_METHOD_SET;

	if (flight->call.attribute == UMAD_SM_ATTR_SM_INFO || (!was_set && !flight->losses))
		return;
	if (flight->m_key && (!port || !port->m_key_known))
		sm->keys.likely = flight->m_key;
	if (port && was_set && flight->losses) {
		port->m_key = flight->m_key;
		port->m_key_known = true;
	}
}

/* What we took for its key may have come from another port, through a cable moved unseen. */
void keys_note_hidden(const struct sm *sm, struct port *port)
{
	if (port->m_key && !is_stored(sm, port->m_key) && port->m_key != sm->config->m_key)
		port->m_key_known = false;
}

void keys_port_info(const struct sm *sm, const struct port *port, uint8_t *info)
{
	const struct config *config = sm->config;
	bool foreign = port->m_key_known && port->m_key && !is_stored(sm, port->m_key);

	/* Another manager's key stays if we have none. */
	if (sm->keys.unsaved || (foreign && !config->m_key)) {
		bool has_key = port->m_key_known ? port->m_key != 0
						 : field(info, IB_PORT_MKEY_PROT_BITS_F) != 0;

		set_field64(info, IB_PORT_MKEY_F, has_key ? keys_guess(sm, port, 0) : 0);
		return;
	}
	set_field64(info, IB_PORT_MKEY_F, config->m_key);
	set_field(info, IB_PORT_MKEY_LEASE_F, config->m_key ? config->m_key_lease : 0);
	set_field(info, IB_PORT_MKEY_PROT_BITS_F, config->m_key ? config->m_key_protection : 0);
}
