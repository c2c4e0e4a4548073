/* Link widths and speeds, SDR to XDR, and the rate codes of the SA. */
#include "mad/speed.h"

#include "mad/wire.h"

/* libibmad has no names for LinkSpeedExt2: active is bits 6:5 of this byte, supported 4:3. */
enum { SPEED2_BYTE = 56, SPEED2_ACTIVE_SHIFT = 5, SPEED2_SUPPORTED_SHIFT = 3 };

static const struct {
	const char *name;
	uint32_t lane_mbps;
} speeds[] = {
	[SPEED_UNKNOWN] = { "???", 0 }, [SDR] = { "SDR", 2500 },   [DDR] = { "DDR", 5000 },
	[QDR] = { "QDR", 10000 },       [FDR] = { "FDR", 14000 },  [EDR] = { "EDR", 25000 },
	[HDR] = { "HDR", 50000 },       [NDR] = { "NDR", 100000 }, [XDR] = { "XDR", 200000 },
	[FDR10] = { "FDR10", 10000 },
};

static const uint32_t code_mbps[] = {
	[2] = 2500,    [3] = 10000,   [4] = 30000,   [5] = 5000,    [6] = 20000,    [7] = 40000,
	[8] = 60000,   [9] = 80000,   [10] = 120000, [11] = 14000,  [12] = 56000,   [13] = 112000,
	[14] = 168000, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 28000,
	[20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000, [25] = 1600000,
};

enum { SLOWEST_CODE = 2, CODES = sizeof(code_mbps) / sizeof(*code_mbps) };

static uint8_t most_lanes(unsigned int widths)
{
	static const uint8_t bit_and_lanes[][2] = {
		{ 8, 12 }, { 4, 8 }, { 2, 4 }, { 16, 2 }, { 1, 1 }
	};

	for (size_t i = 0; i < sizeof(bit_and_lanes) / sizeof(*bit_and_lanes); i++)
		if (widths & bit_and_lanes[i][0])
			return bit_and_lanes[i][1];
	return 0;
}

/* Joins the three speed fields of PortInfo into one set, with a bit for each enum speed. */
static unsigned int speed_set(const uint8_t *info, uint64_t capabilities, enum MAD_FIELDS basic,
			      enum MAD_FIELDS extended, int shift2)
{
	unsigned int set = (field(info, basic) & 7) << SDR;

	if (capabilities & CAP_EXTENDED_SPEEDS)
		set |= field(info, extended) << FDR;
	/* Whatever follows XDR counts as XDR, since too low a rate would throttle it. */
	if ((capabilities & CAP_EXTENDED_SPEEDS2) && (info[SPEED2_BYTE] >> shift2 & 3))
		set |= 1U << XDR;
	return set;
}

static uint8_t fastest(unsigned int set)
{
	uint8_t speed = XDR;

	while (speed > SPEED_UNKNOWN && !(set >> speed & 1))
		speed--;
	return speed;
}

struct link_rate link_rate_active(const uint8_t *port_info, uint64_t capabilities)
{
	return (struct link_rate){
		.lanes = most_lanes(field(port_info, IB_PORT_LINK_WIDTH_ACTIVE_F)),
		.speed = fastest(speed_set(port_info, capabilities, IB_PORT_LINK_SPEED_ACTIVE_F,
					   IB_PORT_LINK_SPEED_EXT_ACTIVE_F, SPEED2_ACTIVE_SHIFT)),
	};
}

static unsigned int supported_speeds(const uint8_t *info, uint64_t capabilities)
{
	return speed_set(info, capabilities, IB_PORT_LINK_SPEED_SUPPORTED_F,
			 IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, SPEED2_SUPPORTED_SHIFT);
}

struct link_rate link_rate_possible(const uint8_t *info_a, uint64_t capabilities_a,
				    const uint8_t *info_b, uint64_t capabilities_b)
{
	return (struct link_rate){
		.lanes = most_lanes(field(info_a, IB_PORT_LINK_WIDTH_SUPPORTED_F) &
				    field(info_b, IB_PORT_LINK_WIDTH_SUPPORTED_F)),
		.speed = fastest(supported_speeds(info_a, capabilities_a) &
				 supported_speeds(info_b, capabilities_b)),
	};
}

uint32_t link_rate_mbps(struct link_rate rate)
{
	return rate.speed < SPEEDS ? rate.lanes * speeds[rate.speed].lane_mbps : 0;
}

bool link_rate_is_below(struct link_rate rate, struct link_rate other)
{
	if (link_rate_mbps(rate) != link_rate_mbps(other))
		return link_rate_mbps(rate) < link_rate_mbps(other);
	return rate.speed == QDR && other.speed == FDR10;
}

const char *speed_name(enum speed speed)
{
	return speeds[speed < SPEEDS ? speed : SPEED_UNKNOWN].name;
}

uint32_t rate_code_mbps(unsigned int code)
{
	return code < CODES ? code_mbps[code] : 0;
}

uint8_t rate_code_at_most(uint32_t mbps)
{
	uint8_t best = SLOWEST_CODE;

	for (unsigned int code = SLOWEST_CODE; code < CODES; code++)
		if (code_mbps[code] <= mbps && code_mbps[code] > code_mbps[best])
			best = code;
	return best;
}
