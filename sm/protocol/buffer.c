/* Bytes on their way to a client. */
#include "sm/protocol/buffer.h"

#include <string.h>

#include "sm/base/memory.h"

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
	if (!buffer->bytes || size > buffer->room - buffer->size) {
		buffer->room += buffer->room / 2 + size;
		buffer->bytes = reallocate(buffer->bytes, buffer->room, 1);
	}
	buffer->size += size;
	return buffer->bytes + buffer->size - size;
}

static int add_text(const char *text, size_t size, void *buffer)
{
	memcpy(buffer_extend(buffer, size), text, size);
	return 0;
}

void buffer_add_json(struct buffer *buffer, json_t *value)
{
	json_dump_callback(or_die(value), add_text, buffer, JSON_COMPACT | JSON_REAL_PRECISION(15));
	add_text("\n", 1, buffer);
	json_decref(value);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
