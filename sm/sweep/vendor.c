/* Puts questions to NVIDIA's devices, and tells an attribute that is absent from a lost SMP. */
#include "sm/sweep/vendor.h"

#include <stdlib.h>
#include <strings.h>

#include "mad/vendor.h"
#include "sm/core/manager.h"
#include "sm/sweep/vendor_adaptive.h"
#include "sm/sweep/vendor_planes.h"
#include "sm/sweep/vendor_ports.h"
#include "sm/sweep/vendor_virtual.h"

enum {
	SILENCES_OF_A_DEAF_MODEL = 3,
	CALLS = 2, /* each of which the exchange tries twice */
	CALLS_IF_IN_DOUBT = 4,
};

static const struct question *const questions[QUESTIONS] = {
	[ASK_ADAPTIVE_ROUTING] = &adaptive_routing_question,
	[ASK_PRIVATE_TABLES] = &private_tables_question,
	[ASK_PLANES] = &planes_question,
	[ASK_PORT] = &port_question,
	[ASK_VIRTUALIZATION] = &virtualization_question,
	[ASK_VPORT_STATES] = &vport_states_question,
	[ASK_VPORT] = &vport_question,
};

/* Another vendor may mean something else by the same attribute. */
static bool is_nvidia(const struct node *node)
{
	return field(node->info, IB_NODE_VENDORID_F) == MELLANOX_VENDOR_ID;
}

void vendor_ask(struct sm *sm, struct port *port, enum question_id question, enum urgency urgency)
{
	if (!is_nvidia(port->node))
		return;
	port->vendor.pending[urgency] |= 1U << question;
	chore_add(sm, port, urgency == FOREGROUND ? CHORE_ASK_VENDOR : CHORE_ASK_VENDOR_LATER);
}

void vendor_ask_once(struct sm *sm, struct port *port, enum question_id question,
		     enum urgency urgency)
{
	if (!(port->vendor.settled >> question & 1))
		vendor_ask(sm, port, question, urgency);
}

void vendor_withdraw(struct port *port, enum question_id question)
{
	for (enum urgency urgency = FOREGROUND; urgency < URGENCIES; urgency++)
		port->vendor.pending[urgency] &= ~(1U << question);
}

void vendor_forget(struct port *port)
{
	free(port->vendor.virtual_ports);
	port->vendor = (struct vendor_port){ 0 };
	if (port->rate.speed == FDR10)
		port->rate.speed = QDR;
}

/* NULL past the limit on models, whose devices are then asked one by one. */
static struct device_model *model_of(struct sm *sm, const struct port *port)
{
	struct vendor *vendor = &sm->vendor;
	uint16_t device_id = field(port->node->info, IB_NODE_DEVID_F);

	for (size_t i = 0; i < vendor->model_count; i++)
		if (vendor->models[i].device_id == device_id)
			return &vendor->models[i];
	if (vendor->model_count == DEVICE_MODELS)
		return NULL;
	vendor->models[vendor->model_count].device_id = device_id;
	return &vendor->models[vendor->model_count++];
}

static bool is_deaf(const struct device_model *model, enum question_id question)
{
	return model && !(model->answered >> question & 1) &&
	       model->silences[question] == SILENCES_OF_A_DEAF_MODEL;
}

static void settle(struct sm *sm, struct port *port, enum question_id question,
		   enum urgency urgency, const uint8_t *data)
{
	port->vendor.pending[urgency] &= ~(1U << question);
	port->vendor.settled |= 1U << question;
	port->vendor.silences[urgency] = 0;
	questions[question]->take(sm, port, urgency, data);
}

static bool ask_next(struct sm *sm, struct port *port, enum urgency urgency, struct call *call)
{
	while (port->vendor.pending[urgency] && is_nvidia(port->node) && !port->node->silent) {
		enum question_id id = ffs(port->vendor.pending[urgency]) - 1;

		if (is_deaf(model_of(sm, port), id)) {
			settle(sm, port, id, urgency, NULL);
			continue;
		}
		call->attribute = questions[id]->attribute;
		call->modifier = questions[id]->modifier ? questions[id]->modifier(port) : 0;
		return true;
	}
	return false;
}

/* Taking a lost SMP for an absent attribute would have a false table adopted. */
static bool silence_is_final(struct sm *sm, struct port *port, enum question_id question,
			     enum urgency urgency)
{
	struct device_model *model = model_of(sm, port);
	bool in_doubt =
		sm->now < sm->exchange.lossy_until || (model && model->answered >> question & 1);

	if (++port->vendor.silences[urgency] < (in_doubt ? CALLS_IF_IN_DOUBT : CALLS))
		return false;
	if (model && model->silences[question] < SILENCES_OF_A_DEAF_MODEL)
		model->silences[question]++;
	return true;
}

static void take_outcome(struct sm *sm, struct port *port, enum urgency urgency,
			 const struct call *call, int status, const uint8_t *data)
{
	struct device_model *model = model_of(sm, port);
	enum question_id id = 0;

	if (urgency == FOREGROUND)
		port->vendor.may_be_mute = status == CALL_UNANSWERED;
	if (!is_vendor_attribute(call->attribute))
		return;
	while (questions[id]->attribute != call->attribute)
		id++;
	if (model && status != CALL_UNANSWERED)
		model->answered |= 1U << id;
	if (!(port->vendor.pending[urgency] >> id & 1))
		return;
	if (status != CALL_UNANSWERED || silence_is_final(sm, port, id, urgency))
		settle(sm, port, id, urgency, data);
}

/* A node that is mute altogether fails an ordinary Get too, and is asked again once it is back. */
static bool ask_now(struct sm *sm, struct port *port, struct call *call)
{
	if (port->vendor.may_be_mute && port->vendor.silences[FOREGROUND]) {
		call->attribute = UMAD_SM_ATTR_NODE_DESC;
		return true;
	}
	return ask_next(sm, port, FOREGROUND, call);
}

static void answered_now(struct sm *sm, struct port *port, const struct call *call,
			 const uint8_t *data)
{
	take_outcome(sm, port, FOREGROUND, call, 0, data);
}

static bool failed_now(struct sm *sm, struct port *port, const struct call *call, int status)
{
	take_outcome(sm, port, FOREGROUND, call, status, NULL);
	return true;
}

const struct chore ask_vendor_chore = { "vendor attributes", ask_now, answered_now, failed_now };

static bool ask_later(struct sm *sm, struct port *port, struct call *call)
{
	return ask_next(sm, port, BACKGROUND, call);
}

static void answered_later(struct sm *sm, struct port *port, const struct call *call,
			   const uint8_t *data)
{
	take_outcome(sm, port, BACKGROUND, call, 0, data);
}

static bool failed_later(struct sm *sm, struct port *port, const struct call *call, int status)
{
	take_outcome(sm, port, BACKGROUND, call, status, NULL);
	return true;
}

const struct chore ask_vendor_later_chore = { "vendor attributes", ask_later, answered_later,
					      failed_later };
