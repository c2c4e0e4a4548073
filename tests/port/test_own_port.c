/* Which port the daemon takes from one start to the next, while adapters come and go. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "sm/daemon/own_port.h"
#include "tests/port/umad.h"

/* Last, as its macro `fail` would hide the product's function. */
#include <cmocka.h>

static char folder[64], file[128], said[4096];
static struct config config;
static struct own_port port;
static struct log log_of_start;
static struct ev_loop *loop;

static int set_up(void **state)
{
	(void)state;
	snprintf(folder, sizeof(folder), "/tmp/ibsm-XXXXXX");
	assert_non_null(mkdtemp(folder));
	snprintf(file, sizeof(file), "%s/chosen-port", folder);
	config = (struct config){ .state_dir = folder, .port = -1 };
	HOST_WITH(PORT("a", 1, .guid = 1), PORT("b", 1, .guid = 2));
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
	(void)status, (void)type, (void)where;
	return remove(path);
}

static int tear_down(void **state)
{
	(void)state;
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static enum port_opening start(void)
{
	memset(said, 0, sizeof(said));
	log_of_start = (struct log){ .file = fmemopen(said, sizeof(said), "w") };
	enum port_opening opening = own_port_open(&port, &config, &log_of_start);

	if (opening == PORT_OPEN) {
		loop = ev_loop_new(EVFLAG_NOENV);
		own_port_start(&port, loop);
	} else {
		fclose(log_of_start.file);
	}
	return opening;
}

static void stop(void)
{
	own_port_stop(&port);
	ev_loop_destroy(loop);
	local_port_close(&port.device);
	fclose(log_of_start.file);
}

static void assert_runs_on(uint64_t guid)
{
	assert_int_equal(start(), PORT_OPEN);
	assert_int_equal(port.device.guid, guid);
	stop();
}

static void assert_said(const char *words)
{
	if (!strstr(said, words))
		fail_msg("'%s' is not in:\n%s", words, said);
}

static void write_file(const char *text)
{
	FILE *out = fopen(file, "w");

	fputs(text, out);
	assert_int_equal(fclose(out), 0);
}

static void waits_for_its_port_under_any_name(void **state)
{
	(void)state;
	assert_runs_on(1);
	assert_said("b port 1 (0x0000000000000002) has a link");
	HOST_WITH(PORT("b", 1, .guid = 2));
	assert_int_equal(start(), PORT_ABSENT);
	assert_said("waiting for port 0x0000000000000001");
	assert_said("--guid");
	assert_said(file);
	host = (struct fake_host){ 0 };
	assert_int_equal(start(), PORT_ABSENT);
	assert_null(strstr(said, "modprobe"));
	HOST_WITH(PORT("b", 1, .guid = 2), PORT("c", 1, .guid = 1));
	assert_int_equal(own_port_await(&port), 0);
	assert_runs_on(1);
}

static void keeps_to_its_port_while_only_another_has_a_link(void **state)
{
	(void)state;
	assert_runs_on(1);
	host.ports[0].no_link = true;
	assert_int_equal(start(), PORT_OPEN);
	assert_int_equal(port.device.guid, 1);
	assert_false(own_port_has_alternative(&port, &config));
	stop();
	assert_said("keeping to port 0x0000000000000001");
	assert_said(file);
}

static void remembers_a_port_only_once_it_has_a_link(void **state)
{
	(void)state;
	host.ports[0].no_link = host.ports[1].no_link = true;
	assert_int_equal(start(), PORT_OPEN);
	assert_false(own_port_has_alternative(&port, &config));
	host.ports[1].no_link = false;
	assert_true(own_port_has_alternative(&port, &config));
	stop();
	assert_int_equal(access(file, F_OK), -1);

	host.ports[1].no_link = true;
	assert_int_equal(start(), PORT_OPEN);
	own_port_keep(&port);
	stop();
	host.ports[1].no_link = false;
	assert_runs_on(1);
}

static void an_administrator_can_choose_another(void **state)
{
	(void)state;
	assert_runs_on(1);
	HOST_WITH(PORT("b", 1, .guid = 2));
	config.guid = 2;
	assert_runs_on(2);
	config.guid = 0;
	config.ca = "b";
	assert_runs_on(2);
	config.ca = NULL;
	assert_int_equal(start(), PORT_ABSENT);
	assert_int_equal(remove(file), 0);
	assert_runs_on(2);
}

static void remembers_a_port_of_a_named_adapter_until_that_is_replaced(void **state)
{
	(void)state;
	HOST_WITH(PORT("a", 1, .guid = 1, .no_link = true), PORT("a", 2, .guid = 2));
	config.ca = "a";
	assert_runs_on(2);
	host.ports[0].no_link = false;
	assert_runs_on(2);
	assert_int_equal(access(file, F_OK), -1);
	HOST_WITH(PORT("a", 1, .guid = 3), PORT("a", 2, .guid = 4));
	assert_runs_on(3);
	host.ports[0].no_link = true;
	assert_runs_on(3);
}

static void a_single_run_does_not_wait_and_a_dry_run_stores_nothing(void **state)
{
	(void)state;
	config.dry_run = true;
	assert_runs_on(1);
	assert_int_equal(access(file, F_OK), -1);
	write_file("ibsm-port 1\nguid 0x0000000000000003\n");
	assert_int_equal(start(), PORT_UNUSABLE);
	config.dry_run = false;
	config.once = true;
	assert_int_equal(start(), PORT_UNUSABLE);
	assert_said("error: cannot use port 0x0000000000000003");
}

static void reads_the_file_as_an_editor_saves_it(void **state)
{
	(void)state;
	write_file("\ufeffibsm-port 1\r\n\r\n  GUID\t0x2 \r\n\r\n");
	assert_runs_on(2);
}

static void takes_no_port_on_a_file_that_it_cannot_read(void **state)
{
	static const char *const cases[][2] = {
		{ "", "does not start with 'ibsm-port 1'" },
		{ "ibsm-port 2\nguid 0x2\n", "version 2, but" },
		{ "ibsm-port 1\n", "one line such as" },
		{ "ibsm-port 1\nguid 0x0\n", "one line such as" },
		{ "ibsm-port 1\nguid 0x2\nguid 0x1\n", "one line such as" },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		write_file(cases[i][0]);
		assert_int_equal(start(), PORT_UNUSABLE);
		assert_said(cases[i][1]);
		assert_said("to use another port");
	}
	config.dry_run = true;
	assert_runs_on(1);
	assert_said("warning: cannot tell which port");
}

static void runs_on_if_it_cannot_remember(void **state)
{
	(void)state;
	write_file("a file where the state directory should be");
	config.state_dir = file;
	assert_runs_on(1);
	assert_said("cannot remember the port");
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_FOLDER(waits_for_its_port_under_any_name),
		IN_A_FOLDER(keeps_to_its_port_while_only_another_has_a_link),
		IN_A_FOLDER(remembers_a_port_only_once_it_has_a_link),
		IN_A_FOLDER(an_administrator_can_choose_another),
		IN_A_FOLDER(remembers_a_port_of_a_named_adapter_until_that_is_replaced),
		IN_A_FOLDER(a_single_run_does_not_wait_and_a_dry_run_stores_nothing),
		IN_A_FOLDER(reads_the_file_as_an_editor_saves_it),
		IN_A_FOLDER(takes_no_port_on_a_file_that_it_cannot_read),
		IN_A_FOLDER(runs_on_if_it_cannot_remember),
	};

	/* The wait tells a service manager that it is ready, which must not be the caller's. */
	unsetenv("NOTIFY_SOCKET");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
