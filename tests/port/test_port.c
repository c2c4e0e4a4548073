/* Which port is chosen on hosts that ibsim cannot show, and what crosses it. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "mad/port.h"
#include "tests/port/umad.h"

#define BIT(method) (UINT64_C(1) << (method))

static const struct port_wish any = { .number = -1 };
static struct local_port port;
static char notes[4096];

/* Like a real logger, it leaves errno changed. */
static void take_note(void *context, const char *text)
{
	(void)context;
	snprintf(notes + strlen(notes), sizeof(notes) - strlen(notes), "%s\n", text);
	errno = ENOTTY;
}

static bool open_as(struct port_wish wish, bool as_manager)
{
	notes[0] = '\0';
	return local_port_open(&port, &wish, as_manager, take_note, NULL);
}

static void assert_noted(const char *words)
{
	if (!strstr(notes, words))
		fail_msg("'%s' is not in:\n%s", words, notes);
}

static void assert_nothing_held(void)
{
	for (const struct fake_port *each = host.ports; each->ca; each++)
		assert_false(each->is_open || each->is_sm);
}

static void close_port(void)
{
	local_port_close(&port);
	assert_nothing_held();
}

static void assert_chooses(struct port_wish wish, int index)
{
	assert_true(open_as(wish, true));
	assert_string_equal(port.ca, host.ports[index].ca);
	assert_int_equal(port.number, host.ports[index].number);
	assert_int_equal(port.guid, host.ports[index].guid);
	assert_true(host.ports[index].is_sm);
	close_port();
}

static void assert_refuses(struct port_wish wish, const char *advice)
{
	assert_false(open_as(wish, true));
	assert_noted(advice);
	assert_nothing_held();
}

static void passes_over_roce_and_disabled_ports(void **state)
{
	(void)state;
	HOST_WITH(PORT("mlx5_0", 1, .guid = 1, .ethernet = true),
		  PORT("mlx5_1", 1, .guid = 2, .sm_disabled = true), PORT("mlx5_1", 2, .guid = 3),
		  PORT("mlx5_2", 1, .guid = 4));
	assert_chooses(any, 2);
	assert_noted("passing over mlx5_0 port 1: it is Ethernet");
	assert_noted("passing over mlx5_1 port 1: it does not allow a subnet manager");
}

static void takes_only_the_port_that_is_named(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1), PORT("b", 1, .guid = 2), PORT("b", 2, .guid = 3),
		  PORT("c", 1, .guid = 4, .ethernet = true),
		  PORT("nineteen_characters", 0, .guid = 5, .on_switch = true));
	assert_chooses((struct port_wish){ .guid = 3, .number = -1 }, 2);
	assert_chooses((struct port_wish){ .ca = "b", .number = -1 }, 1);
	assert_chooses((struct port_wish){ .ca = "b", .number = 2 }, 2);
	assert_chooses((struct port_wish){ .ca = "nineteen_characters", .number = -1 }, 4);
	assert_refuses((struct port_wish){ .ca = "ibsim0", .number = -1 }, "no such port");
	assert_refuses((struct port_wish){ .guid = 4, .number = -1 }, "no port here can run");
}

static void prefers_a_link_but_does_without(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .no_link = true), PORT("b", 1, .guid = 2));
	assert_true(local_port_any_link(&any));
	assert_chooses(any, 1);
	host.ports[1].no_link = true;
	assert_false(local_port_any_link(&any));
	assert_chooses(any, 0);
	assert_false(port.has_link);
}

static void passes_over_a_virtual_function(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .register_error = EPROTONOSUPPORT),
		  PORT("b", 1, .guid = 2));
	assert_chooses(any, 1);
	assert_noted("passing over a port 1: it takes no SMPs, as with a virtual function");
}

static void says_what_the_host_lacks(void **state)
{
	(void)state;
	host = (struct fake_host){ 0 };
	assert_refuses(any, "no InfiniBand device");
	HOST_WITH(PORT("a", 1, .unreadable = true));
	assert_refuses(any, "/sys/class/infiniband cannot be read");
	HOST_WITH(PORT("a", 1, .guid = 1, .open_error = ENOENT));
	assert_refuses(any, "/dev/infiniband");
	host.no_ib_umad = true;
	assert_refuses(any, "modprobe ib_umad");
}

static void advises_modprobe_only_for_a_missing_module(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .no_umad_device = true), PORT("b", 1, .guid = 2));
	assert_refuses(any, "a port 1 has no umad device though ib_umad is loaded");
	assert_null(strstr(notes, "modprobe"));
	host = (struct fake_host){ 0 };
	assert_refuses(any, "no InfiniBand device");
	assert_null(strstr(notes, "modprobe"));
}

static void passes_over_a_port_with_no_guid(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 0), PORT("b", 1, .guid = 2));
	assert_chooses(any, 1);
	assert_noted("passing over a port 1: its GUID is 0");
}

static const char *others_beside(struct port_wish wish)
{
	assert_true(open_as(wish, true));
	notes[0] = '\0';
	local_port_note_others(&port, &wish, take_note, NULL);
	close_port();
	return notes;
}

static void names_the_other_ports_that_have_a_link(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1), PORT("a", 2, .guid = 2, .no_link = true),
		  PORT("b", 1, .guid = 3, .ethernet = true), PORT("c", 1, .guid = 4),
		  PORT("d", 1, .guid = 5, .no_link = true));
	assert_string_equal(others_beside((struct port_wish){ .ca = "a", .number = -1 }), "");
	assert_string_equal(others_beside((struct port_wish){ .guid = 1, .number = -1 }), "");
	others_beside(any);
	assert_noted("c port 1 (0x0000000000000004) has a link, but");
	assert_noted("only the fabric of a port 1: choose with guid");
	host.ports[4].no_link = false;
	others_beside(any);
	assert_noted("c port 1 (0x0000000000000004) and 1 more have a link");
}

static void says_how_to_get_permission(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .open_error = EACCES));
	assert_refuses(any, "run as root");
	HOST_WITH(PORT("a", 1, .guid = 1, .issm_error = EPERM));
	assert_refuses(any, "run as root");
}

/* The next port is likely on another fabric, which nobody asked us to manage. */
static void stops_at_a_port_that_another_manager_holds(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .issm_error = EAGAIN), PORT("b", 1, .guid = 2));
	assert_refuses(any, "another subnet manager holds a port 1");
	host.ports[0].register_error = EINVAL;
	assert_refuses(any, "another subnet manager holds a port 1");
	host.ports[0].register_error = ENOMEM;
	assert_refuses(any, "a port 1 refuses management agents");
}

static void a_dry_run_fits_beside_another_manager(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .issm_error = EAGAIN, .register_error = EINVAL));
	assert_true(open_as(any, false));
	assert_false(host.ports[0].is_sm);
	close_port();
}

static void assert_agent(int mgmt_class, int version, int rmpp, uint64_t methods)
{
	const struct fake_agent *agent = &host.ports[0].agents[port.agents[mgmt_class]];

	assert_int_equal(agent->mgmt_class, mgmt_class);
	assert_int_equal(agent->version, version);
	assert_int_equal(agent->rmpp, rmpp);
	assert_int_equal(agent->methods, methods);
}

static void registers_every_class_before_it_shows_itself(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1));
	assert_true(open_as(any, true));
	assert_agent(0x81, 1, 0, BIT(1) | BIT(2));
	assert_agent(0x01, 1, 0, BIT(1) | BIT(2) | BIT(5));
	assert_agent(0x03, 2, 1, BIT(1) | BIT(2) | BIT(0x12) | BIT(0x13) | BIT(0x14) | BIT(0x15));
	assert_agent(0x04, 1, 0, 0);
	assert_agent(0x21, 2, 0, 0);
	assert_int_equal(host.ports[0].agents_before_issm, 6);
	close_port();
}

static void assert_leaves_by(int index, uint8_t mgmt_class, size_t length)
{
	_Alignas(8) uint8_t mad[LONGEST_MESSAGE] = { 1, mgmt_class };
	const struct packet packet = {
		.address = { .lid = htobe16(9), .pkey_index = 3, .grh_present = 1, .gid_index = 2 },
		.length = length,
		.mad = mad,
	};
	const struct fake_message *sent = &host.ports[index].sent;

	mad[length - 1] = 0x5a;
	assert_true(local_port_send(&port, &packet, 200, 3));
	assert_int_equal(host.ports[index].agents[sent->agent].mgmt_class, mgmt_class);
	assert_int_equal(sent->length, length);
	assert_memory_equal(sent->mad, mad, length);
	assert_memory_equal(&sent->address, &packet.address, sizeof(packet.address));
	assert_int_equal(sent->timeout_ms, 200);
	assert_int_equal(sent->retries, 3);
}

static void sends_the_exact_length_to_the_whole_address(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1));
	assert_true(open_as(any, true));
	assert_leaves_by(0, UMAD_CLASS_SUBN_ADM, 56);
	assert_leaves_by(0, UMAD_CLASS_SUBN_ADM, LONGEST_MESSAGE);
	assert_leaves_by(0, UMAD_CLASS_SUBN_DIRECTED_ROUTE, MAD_SIZE);
	close_port();
}

static void uses_two_devices_with_one_guid_as_one_port(void **state)
{
	(void)state;
	HOST_WITH(PORT("mlx5_0", 1, .guid = 7, .sm_disabled = true), PORT("smi0", 1, .guid = 7));
	assert_true(open_as(any, true));
	assert_string_equal(notes, "");
	assert_leaves_by(1, UMAD_CLASS_SUBN_DIRECTED_ROUTE, MAD_SIZE);
	assert_leaves_by(1, UMAD_CLASS_SUBN_LID_ROUTED, MAD_SIZE);
	assert_leaves_by(0, UMAD_CLASS_SUBN_ADM, MAD_SIZE);
	assert_leaves_by(0, UMAD_CLASS_PERF_MGMT, MAD_SIZE);
	close_port();
	assert_chooses((struct port_wish){ .ca = "mlx5_0", .number = 1 }, 1);
}

static void enqueue(uint8_t filler, int length, int status)
{
	struct fake_message *message = &host.ports[0].queue[host.ports[0].queued++];

	*message =
		(struct fake_message){ .address.lid = filler, .length = length, .status = status };
	memset(message->mad, filler, length);
}

static void assert_receives(uint8_t filler, size_t length, bool undelivered)
{
	uint8_t expected[MAD_SIZE] = { 0 };
	struct received received;

	memset(&received, 0xff, sizeof(received));
	memset(expected, filler, length);
	assert_int_equal(local_port_receive(&port, 0, &received, 1), RECEIVED);
	assert_int_equal(received.packet.length, length);
	assert_int_equal(received.packet.undelivered, undelivered);
	assert_int_equal(received.packet.address.lid, filler);
	assert_memory_equal(received.bytes, expected, MAD_SIZE);
}

static void a_long_message_does_not_block_the_queue(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1));
	assert_true(open_as(any, true));
	enqueue(1, LONGEST_MESSAGE, 0);
	enqueue(2, MAD_SIZE, 0);
	enqueue(3, sizeof(struct umad_hdr), ETIMEDOUT);
	assert_receives(1, MAD_SIZE, false);
	assert_receives(2, MAD_SIZE, false);
	assert_receives(3, sizeof(struct umad_hdr), true);
	close_port();
}

static void tells_silence_from_a_dead_device(void **state)
{
	struct received received;

	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1));
	assert_true(open_as(any, true));
	assert_int_equal(local_port_receive(&port, 0, &received, 1), RECEIVED_NOTHING);
	assert_int_equal(local_port_receive(&port, 0, &received, 0), RECEIVED_NOTHING);
	host.ports[0].read_error = EINTR;
	assert_int_equal(local_port_receive(&port, 0, &received, 1), RECEIVED_NOTHING);
	host.ports[0].read_error = EIO;
	assert_int_equal(local_port_receive(&port, 0, &received, 1), RECEPTION_FAILED);
	close_port();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_over_roce_and_disabled_ports),
		cmocka_unit_test(takes_only_the_port_that_is_named),
		cmocka_unit_test(prefers_a_link_but_does_without),
		cmocka_unit_test(passes_over_a_virtual_function),
		cmocka_unit_test(says_what_the_host_lacks),
		cmocka_unit_test(advises_modprobe_only_for_a_missing_module),
		cmocka_unit_test(passes_over_a_port_with_no_guid),
		cmocka_unit_test(names_the_other_ports_that_have_a_link),
		cmocka_unit_test(says_how_to_get_permission),
		cmocka_unit_test(stops_at_a_port_that_another_manager_holds),
		cmocka_unit_test(a_dry_run_fits_beside_another_manager),
		cmocka_unit_test(registers_every_class_before_it_shows_itself),
		cmocka_unit_test(sends_the_exact_length_to_the_whole_address),
		cmocka_unit_test(uses_two_devices_with_one_guid_as_one_port),
		cmocka_unit_test(a_long_message_does_not_block_the_queue),
		cmocka_unit_test(tells_silence_from_a_dead_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
