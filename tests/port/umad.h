/* A host's adapters behind libibumad's calls, which fail here as they do on Linux's ib_umad. */
#pragma once

#include "mad/wire.h"

enum { FAKE_PORTS = 8, FAKE_AGENTS = 8, FAKE_QUEUE = 4, LONGEST_MESSAGE = 2000 };

struct fake_message {
	ib_mad_addr_t address;
	int agent, status, length, timeout_ms, retries;
	uint8_t mad[LONGEST_MESSAGE];
};

struct fake_port {
	/* What a test sets. A device's ports stand next to each other. */
	const char *ca;
	int number;
	uint64_t guid;
	bool ethernet, sm_disabled, no_link, on_switch, unreadable, no_umad_device;
	int open_error, register_error, issm_error, read_error;
	struct fake_message queue[FAKE_QUEUE];
	int queued;

	/* What it then looks at. */
	bool is_open, is_sm;
	struct fake_agent {
		int mgmt_class, version, rmpp;
		uint64_t methods;
	} agents[FAKE_AGENTS];
	int agent_count, agents_before_issm;
	struct fake_message sent;
};

extern struct fake_host {
	bool no_ib_umad;
	struct fake_port ports[FAKE_PORTS];
} host;

#define HOST_WITH(...) (host = (struct fake_host){ .ports = { __VA_ARGS__ } })
#define PORT(name, n, ...) \
	{ \
		.ca = (name), .number = (n), __VA_ARGS__ \
	}
