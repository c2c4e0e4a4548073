/* Represses every trap, and sends the next round to where it came from. */
#pragma once

#include "mad/wire.h"

struct sm;

void trap_receive(struct sm *sm, const struct packet *packet);
