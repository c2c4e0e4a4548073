/* Link widths and speeds, SDR to XDR, and the rate codes of the SA. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* PortInfo shows FDR10 as QDR. It has the same rate, but a leaner code that carries more data. */
enum speed { SPEED_UNKNOWN, SDR, DDR, QDR, FDR, EDR, HDR, NDR, XDR, FDR10, SPEEDS };

struct link_rate {
	uint8_t lanes; /* 1, 2, 4, 8 or 12; 0 if not known */
	uint8_t speed; /* enum speed */
};

/* `capabilities` are those of the port, or on a switch those of port 0. */
struct link_rate link_rate_active(const uint8_t *port_info, uint64_t capabilities);

/* The best that both ends of a cable support. */
struct link_rate link_rate_possible(const uint8_t *info_a, uint64_t capabilities_a,
				    const uint8_t *info_b, uint64_t capabilities_b);

/* The signalling rate that the link is sold by: 200,000 for 4x HDR. */
uint32_t link_rate_mbps(struct link_rate rate);

bool link_rate_is_below(struct link_rate rate, struct link_rate other);

const char *speed_name(enum speed speed);

/* Rate codes are not in order of speed. 0 for a code that means nothing. */
uint32_t rate_code_mbps(unsigned int code);

/* The code of the fastest rate that is no faster than `mbps`, or else of the slowest. */
uint8_t rate_code_at_most(uint32_t mbps);
