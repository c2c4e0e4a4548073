/* What the SA's tests share: raw requests from the model's ports, and a fabric to send them on. */
#include <inttypes.h>
#include <unistd.h>

#include "tests/sa/asking.h"

void build_tree(struct model *model)
{
	model_tree(model, 3, 2, 2);
}

struct model_manager *bring_up(struct model *model, struct config *config)
{
	if (!model->node_count)
		build_tree(model);
	struct model_manager *manager = model_start(model->hosts[0], config);

	assert_settles(model);
	return manager;
}

struct config *config_with_partitions(const char *text)
{
	char path[] = "/tmp/ibsm-partitions-XXXXXX";
	char *argv[] = { "ibsmd", "--config", "/dev/null", "--partitions", path, NULL };
	int file = mkstemp(path);
	struct config *config;

	assert_int_equal(write(file, text, strlen(text)), strlen(text));
	close(file);
	enum config_outcome outcome = config_load(&config, COUNT(argv) - 1, argv, stderr);

	unlink(path);
	assert_int_equal(outcome, CONFIG_LOADED);
	return config;
}

struct config *tenants(const struct model *model)
{
	struct model_port **hosts = model->hosts;
	char text[512];

	snprintf(text, sizeof(text),
		 "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"
		 "red=0x11, ipoib, sl=3 : %#" PRIx64 "=full, %#" PRIx64 "=full, %#" PRIx64
		 "=limited, %#" PRIx64 "=limited;\n"
		 "blue=0x22, ipoib : %#" PRIx64 "=full;\n",
		 hosts[1]->guid, hosts[2]->guid, hosts[3]->guid, hosts[4]->guid, hosts[5]->guid);
	return config_with_partitions(text);
}

struct answer answer_to(struct model_mad *request)
{
	const struct model_mad *reply = model_ask(request);

	if (!reply)
		return (struct answer){ .status = SILENCE };
	struct answer answer = {
		.status = mad_status(reply),
		.stride = 8 * get_be(reply->bytes + 44, 2),
		.records = reply->bytes + SA_HEADER,
	};

	assert_int_equal(get_be(reply->bytes + 36, 8), 0);
	if (!answer.status && (reply->bytes[26] & UMAD_RMPP_FLAG_ACTIVE)) {
		assert_int_equal((reply->length - SA_HEADER) % answer.stride, 0);
		answer.count = (reply->length - SA_HEADER) / answer.stride;
	} else {
		answer.count = !answer.status;
	}
	return answer;
}

struct answer ask_with_key(struct model_port *from, uint64_t key, uint8_t method,
			   uint16_t attribute, uint64_t mask, const void *record, size_t size)
{
	struct model_mad *request = model_sa_request(from, method, attribute, mask, record, size);

	put_be(request->bytes + 36, 8, key);
	return answer_to(request);
}

const uint8_t *record_at(struct answer answer, size_t index)
{
	assert_int_equal(answer.status, 0);
	assert_true(index < answer.count);
	return (const uint8_t *)answer.records + index * answer.stride;
}

void put_gid(uint8_t *gid, const struct model_port *port)
{
	put_be(gid, 8, DEFAULT_SUBNET_PREFIX);
	put_be(gid + 8, 8, port->guid);
}

struct path_record path_between(const struct model_port *from, const struct model_port *to)
{
	struct path_record path = { .slid = htobe16(from->set.lid), .dlid = htobe16(to->set.lid) };

	put_gid(path.sgid, from);
	put_gid(path.dgid, to);
	return path;
}

member_record membership(const struct model_port *port, const char *mgid, uint8_t state)
{
	member_record record = { .qkey = htobe32(0xb1b), .pkey = 0xffff, .scope_state = state };

	assert_int_equal(inet_pton(AF_INET6, mgid, record.mgid), 1);
	put_gid(record.portgid, port);
	return record;
}

uint16_t join(struct model_port *port, const char *mgid, uint8_t state)
{
	member_record record = membership(port, mgid, state);
	struct answer answer = ask(port, SET, UMAD_SA_ATTR_MCMEMBER_REC, CREATE, &record);

	return be16toh(((const member_record *)record_at(answer, 0))->mlid);
}

void leave(struct model_port *port, const char *mgid, uint8_t state)
{
	member_record record = membership(port, mgid, state);

	assert_int_equal(ask(port, DELETE, UMAD_SA_ATTR_MCMEMBER_REC, JOIN, &record).status, 0);
}
