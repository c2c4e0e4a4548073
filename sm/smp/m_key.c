/* M_Keys. A port ignores a wrong one, so each key that we ever set is stored first and tried. */
#include "sm/smp/m_key.h"

#include "sm/smp/scheduler.h"

static bool is_stored(const struct scheduler *scheduler, uint64_t key)
{
	for (int i = 0; i < STORED_KEYS; i++)
		if (scheduler->context->stored.m_keys[i] == key)
			return true;
	return false;
}

void m_keys_configure(struct scheduler *scheduler)
{
	uint64_t *stored = scheduler->context->stored.m_keys,
		 key = scheduler->context->config->m_key;

	if (!scheduler->m_keys.likely)
		scheduler->m_keys.likely = stored[0] ? stored[0] : key;
	if (!key || key == stored[0])
		return;
	int last = 0;
	while (last < STORED_KEYS - 1 && stored[last] != key)
		last++;
	memmove(stored + 1, stored, last * sizeof(*stored));
	stored[0] = key;
	scheduler->m_keys.unsaved = !scheduler->context->config->dry_run;
	change_note(scheduler->context, CHANGE_STORED_STATE);
}

void m_keys_saved(struct scheduler *scheduler, bool succeeded)
{
	if (!scheduler->m_keys.unsaved)
		return;
	/* With a lease, a key that is forgotten wears off, so it is safer set than not. */
	if (!succeeded && !scheduler->context->config->m_key_lease) {
		report(scheduler->context, SEVERITY_ERROR, EVENT_POLICY,
		       "the M_Key is not set until it can be stored, as it has no lease");
		return;
	}
	scheduler->m_keys.unsaved = false;
	change_note_because(scheduler->context, CHANGE_M_KEY, "new M_Key");
}

static unsigned int list_candidates(const struct scheduler *scheduler, const struct port *port,
				    uint64_t *keys)
{
	unsigned int count = 1;

	/* A port without a key accepts any, and another manager may have given it ours since. */
	keys[0] = port && tasks_of(port)->m_key_known && tasks_of(port)->m_key
			  ? tasks_of(port)->m_key
			  : scheduler->m_keys.likely;
	for (int i = 0; i < STORED_KEYS; i++)
		if (scheduler->context->stored.m_keys[i] &&
		    scheduler->context->stored.m_keys[i] != keys[0])
			keys[count++] = scheduler->context->stored.m_keys[i];
	return count;
}

unsigned int m_keys_count(const struct scheduler *scheduler, const struct port *port)
{
	uint64_t keys[STORED_KEYS + 1];

	return list_candidates(scheduler, port, keys);
}

uint64_t m_key_guess(const struct scheduler *scheduler, const struct port *port,
		     unsigned int attempt)
{
	uint64_t keys[STORED_KEYS + 1];
	unsigned int count = list_candidates(scheduler, port, keys);

	return keys[attempt % count];
}

/*
 * An answer to the first try of a Get proves no M_Key right, since protection levels 0 and 1 let
 * any key read.
 */
void m_key_note_answer(struct scheduler *scheduler, struct port *port,
		       const struct transaction *transaction)
{
	bool was_set = transaction->request.method == UMAD_METHOD_SET;

	if (transaction->request.attribute == UMAD_SM_ATTR_SM_INFO ||
	    (!was_set && !transaction->losses))
		return;
	if (transaction->m_key && (!port || !tasks_of(port)->m_key_known))
		scheduler->m_keys.likely = transaction->m_key;
	if (port && was_set && transaction->losses) {
		tasks_of(port)->m_key = transaction->m_key;
		tasks_of(port)->m_key_known = true;
	}
}

void m_key_note_port_info(const struct scheduler *scheduler, struct port *port,
			  const struct request *request, const uint8_t *data)
{
	struct port_tasks *known = tasks_of(port);
	bool was_set = request->method == UMAD_METHOD_SET;
	uint64_t key = field64(was_set ? request->data : data, IB_PORT_MKEY_F);

	if (was_set || key || !field(data, IB_PORT_MKEY_PROT_BITS_F)) {
		known->m_key_known = was_set || key;
		known->m_key = key;
		return;
	}
	/*
	 * A protected port shows 0 to a Get with the wrong key. A foreign key that we took for its
	 * own then came from another port, through a cable that was moved unseen.
	 */
	if (known->m_key && !is_stored(scheduler, known->m_key) &&
	    known->m_key != scheduler->context->config->m_key)
		known->m_key_known = false;
}

bool m_key_is_held(const struct scheduler *scheduler, const struct port *port)
{
	return scheduler->context->config->m_key && tasks_of(port)->m_key_known &&
	       tasks_of(port)->m_key == scheduler->context->config->m_key;
}

void m_key_fill_port_info(const struct scheduler *scheduler, const struct port *port, uint8_t *info)
{
	const struct config *config = scheduler->context->config;
	bool foreign = tasks_of(port)->m_key_known && tasks_of(port)->m_key &&
		       !is_stored(scheduler, tasks_of(port)->m_key);

	/* Another manager's key stays if we have none. */
	if (scheduler->m_keys.unsaved || (foreign && !config->m_key)) {
		bool has_key = tasks_of(port)->m_key_known
				       ? tasks_of(port)->m_key != 0
				       : field(info, IB_PORT_MKEY_PROT_BITS_F) != 0;

		set_field64(info, IB_PORT_MKEY_F, has_key ? m_key_guess(scheduler, port, 0) : 0);
		return;
	}
	set_field64(info, IB_PORT_MKEY_F, config->m_key);
	set_field(info, IB_PORT_MKEY_LEASE_F, config->m_key ? config->m_key_lease : 0);
	set_field(info, IB_PORT_MKEY_PROT_BITS_F, config->m_key ? config->m_key_protection : 0);
}
