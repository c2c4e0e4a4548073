/* Traps. Each repeats until it is repressed, and holds back the port's later ones meanwhile. */
#include "tests/model/private.h"

#define TRAP_DELAY 50
#define TRAP_INTERVAL (500 * MILLISECONDS)

/* More than chance explains, even if a tenth of all MADs is lost at each hop. */
enum { DELIVERY_LIMIT = 20 };

struct model_traps {
	struct model_timer timer;
	unsigned int waiting; /* a bit for each enum model_trap */
	enum model_trap current;
	uint64_t tid; /* 0 between traps */
	unsigned int deliveries;
	uint64_t delivered_at;
};

static uint64_t new_tid(struct model *model)
{
	return UINT64_C(0x7ea9) << 40 | ++model->own->serial;
}

static void send_trap(struct model_port *about, uint16_t number, uint8_t changes, uint64_t tid)
{
	struct model_port *port = addressed(about);

	if (port->node->mute || port->node->trapless || !port->set.lid)
		return;
	struct model_mad *mad =
		model_request(port, CLASS_SMP, UMAD_METHOD_TRAP, UMAD_ATTR_NOTICE, MAD_SIZE);
	uint8_t *notice = mad->bytes + AT_DATA;

	put_be(mad->bytes + AT_TID, 8, tid);
	notice[0] = 0x80 | (number >= 256 ? 2 : number >= 144 ? 4 : 1);
	notice[3] = port->node->kind;
	put_be(notice + 4, 2, number);
	put_be(notice + 6, 2, port->set.lid);
	put_be(notice + (number == 128 ? 10 : 12), 2, port->set.lid);
	if (number > 128 && number <= 131)
		notice[14] = about->number;
	if (number == 144) {
		notice[15] = changes != 0;
		put_be(notice + 16, 4, capability_mask(port));
		put_be(notice + 20, 2, changes);
	}
	if (number == 145)
		put_be(notice + 16, 8, port->node->system_guid);
	wire_send(mad, 0);
}

void model_trap(struct model_port *port, uint16_t number)
{
	send_trap(port, number, 0, new_tid(model_of(port)));
}

static void repeat(struct model *model, void *subject)
{
	static const struct {
		uint16_t number;
		uint8_t changes;
	} kinds[] = {
		[TRAP_LINK] = { 128, 0 },        [TRAP_CAPABILITIES] = { 144, 0 },
		[TRAP_DESCRIPTION] = { 144, 1 }, [TRAP_PRIORITY] = { 144, 8 },
		[TRAP_BAD_KEY] = { 256, 0 },
	};
	struct model_port *port = subject;
	struct model_traps *traps = port->traps;

	if (!traps->tid) {
		traps->current = __builtin_ctz(traps->waiting);
		traps->waiting &= traps->waiting - 1;
		traps->tid = new_tid(model);
		traps->deliveries = 0;
	}
	timer_set(model, &traps->timer, model->now + TRAP_INTERVAL);
	send_trap(port, kinds[traps->current].number, kinds[traps->current].changes, traps->tid);
}

void trap_raise(struct model_port *port, enum model_trap trap)
{
	if (!port->set.sm_lid || port->node->trapless)
		return;
	if (!port->traps) {
		port->traps = zeroed(sizeof(*port->traps));
		port->traps->timer = (struct model_timer){ .fire = repeat, .subject = port };
		timer_set(model_of(port), &port->traps->timer, model_of(port)->now + TRAP_DELAY);
	}
	port->traps->waiting |= 1 << trap;
}

void traps_forget(struct model_port *port)
{
	if (port->traps)
		timer_clear(model_of(port), &port->traps->timer);
	free(port->traps);
	port->traps = NULL;
}

static struct model_traps *traps_awaiting(const struct model_port *port,
					  const struct model_mad *mad)
{
	return port->traps && port->traps->tid == get_be(mad->bytes + AT_TID, 8) ? port->traps
										 : NULL;
}

void trap_repress(const struct model_mad *mad)
{
	struct model_port *port = addressed(mad->to);
	struct model_traps *traps = traps_awaiting(port, mad);

	if (!traps)
		return;
	traps->tid = 0;
	if (traps->waiting)
		timer_set(model_of(port), &traps->timer, model_of(port)->now + TRAP_DELAY);
	else
		traps_forget(port);
}

/* Called when a master reads a trap. It counts only if a repress could get back. */
void trap_note_delivery(const struct model_mad *mad)
{
	struct model_traps *traps = traps_awaiting(mad->from, mad);
	struct journey back = { .dlid = mad->slid, .management = true };
	struct model_port *end = travel(addressed(mad->to), &back);

	if (!traps || !end || addressed(end) != mad->from || mad->from->node->mute)
		return;
	/* A manager that was stalled reads many copies at once. */
	if (traps->delivered_at + TRAP_INTERVAL / 2 > model_of(end)->now)
		return;
	traps->delivered_at = model_of(end)->now;
	if (++traps->deliveries == DELIVERY_LIMIT)
		violate(model_of(mad->from), RULE_TRAP_UNREPRESSED,
			"a trap from %s is not repressed", mad->from->node->name);
}
