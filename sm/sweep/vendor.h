/*
 * Puts questions to NVIDIA's devices, each as a Get of one vendor attribute. A refusal or silence
 * means that the device lacks the attribute, and is no fault. docs/nvidia.md says what is asked.
 */
#pragma once

#include "sm/core/chores.h"

/* In the order in which one port asks them. */
enum question_id {
	ASK_ADAPTIVE_ROUTING,
	ASK_PRIVATE_TABLES,
	ASK_PLANES,
	ASK_PORT,
	ASK_VIRTUALIZATION,
	ASK_VPORT_STATES,
	ASK_VPORT,
	QUESTIONS,
};

struct question {
	uint16_t attribute;

	/* May be NULL, for a modifier of 0. */
	uint32_t (*modifier)(const struct port *port);

	/* `data` is NULL if the device lacks the attribute. It may ask further questions. */
	void (*take)(struct sm *sm, struct port *port, enum urgency urgency, const uint8_t *data);
};

enum { DEVICE_MODELS = 32 };

struct vendor {
	/* What each DeviceID has made of each question, so that silence is paid for only once. */
	struct device_model {
		uint16_t device_id;
		uint8_t answered; /* a bit for each question */
		uint8_t silences[QUESTIONS];
	} models[DEVICE_MODELS];
	size_t model_count;

	/* See vendor_adaptive.c. */
	unsigned int found_adaptive, turned_static; /* switches, since that was last logged */

	/* See vendor_planes.c. */
	struct statement sign_of_planes; /* empty if there is none */
	uint64_t planes_recheck_at; /* 0 unless they keep us from taking over */

	/* See vendor_virtual.c. */
	uint64_t virtual_poll_at; /* 0 until a port with virtual ports is found */
};

extern const struct chore ask_vendor_chore, ask_vendor_later_chore;

/* Does nothing on another vendor's device. */
void vendor_ask(struct sm *sm, struct port *port, enum question_id question, enum urgency urgency);

/* As vendor_ask, unless the question has been settled since the port's link was found. */
void vendor_ask_once(struct sm *sm, struct port *port, enum question_id question,
		     enum urgency urgency);

void vendor_withdraw(struct port *port, enum question_id question);

/* Another device, or the same with other settings, may be behind a new link. */
void vendor_forget(struct port *port);
