// SPDX-License-Identifier: MIT
#include "unit/support/dump_rig.h"

#include <endian.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/frame.h"
#include "core/histogram.h"
#include "core/walk.h"
#include "unit/support/random.h"
#include "unit/support/scene.h"

#define MARK_SIZE_OFFSET 24

static char scratch[] = "/tmp/vernier-dump.XXXXXX";

void rig_require(bool holds)
{
	if (!holds)
		abort();
}

void *rig_message_new(const ProtobufCMessageDescriptor *descriptor, struct arena *arena)
{
	void *message = arena_array(arena, 1, descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

static Vernier__Buckets *edge_encode(uint64_t edge, struct arena *arena)
{
	return buckets_encode(&(struct buckets){ .edge_count = edge > 0, .edges = { edge } },
			      arena);
}

static Vernier__Header *header_make(const struct recipe *recipe, struct arena *arena)
{
	Vernier__Header *header = RIG_NEW(header, arena);
	uint64_t id[2] = { 0, htobe64(recipe->id) };

	header->stream_id = (ProtobufCBinaryData){ sizeof(id), arena_copy(arena, id, sizeof(id)) };
	header->sequence = recipe->sequence;
	header->state = recipe->running ? VERNIER__STREAM_STATE__STREAM_STATE_RUNNING :
					  VERNIER__STREAM_STATE__STREAM_STATE_ENDED;
	header->host = arena_string(arena, recipe->host ? recipe->host : "node");
	header->start_ns = recipe->start_ns;
	header->end_ns = recipe->end_ns;
	header->size_buckets = edge_encode(recipe->size_edge, arena);
	header->time_buckets = edge_encode(recipe->time_edge, arena);
	header->timing = recipe->time_edge > 0;
	header->job = RIG_NEW(job, arena);
	header->job->id = arena_string(arena, recipe->job ? recipe->job : "7");
	header->job->uid = recipe->uid;
	header->job->n_aliases = recipe->alias != NULL;
	header->job->aliases = arena_copy(arena, &recipe->alias, sizeof(char *));
	return header;
}

static Vernier__Series *series_make(uint32_t peer, uint64_t *seed, struct arena *arena)
{
	Vernier__Series *series = RIG_NEW(series, arena);
	struct histogram sizes = { 0 };

	for (int i = 0; i < 3; i++) {
		uint32_t bucket = 1 + random_below(seed, 20);
		uint64_t count = 1 + random_below(seed, 100000);

		histogram_add(&sizes, bucket, count, count << (bucket - 1));
	}
	series->peer = peer;
	series->op = VERNIER__OP__OP_SEND;
	series->sizes = histogram_encode(&sizes, arena);
	histogram_free(&sizes);
	return series;
}

Vernier__Snapshot *rig_snapshot(struct recipe recipe, struct arena *arena)
{
	Vernier__Snapshot *snapshot = RIG_NEW(snapshot, arena);
	uint64_t seed = recipe.seed ^ recipe.id << 32;

	snapshot->header = header_make(&recipe, arena);
	snapshot->n_peers = snapshot->n_series = recipe.series;
	snapshot->peers = arena_array(arena, recipe.series, sizeof(void *));
	snapshot->series = arena_array(arena, recipe.series, sizeof(void *));
	for (size_t i = 0; i < recipe.series; i++) {
		snapshot->peers[i] = RIG_NEW(peer, arena);
		snapshot->peers[i]->qp_number = i + 1;
		snapshot->series[i] = series_make(i + 1, &seed, arena);
	}
	return snapshot;
}

void rig_add(struct dump *dump, struct recipe recipe)
{
	struct arena arena = { 0 };

	rig_require(!dump_add(dump, rig_snapshot(recipe, &arena), NULL));
	arena_free(&arena);
}

void rig_append(byte_vector *bytes, const void *data, size_t size)
{
	rig_require(!vector_reserve(bytes, bytes->count + size + 1));
	memcpy(bytes->items + bytes->count, data, size);
	bytes->count += size;
	bytes->items[bytes->count] = '\0';
}

static void fd_drain(byte_vector *bytes, int fd)
{
	char buffer[4096];
	ssize_t size;

	rig_require(!lseek(fd, 0, SEEK_SET));
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		rig_append(bytes, buffer, size);
	close(fd);
}

void rig_encode(byte_vector *bytes, const struct dump *dump)
{
	int fd = memfd_create("dump", 0);

	rig_require(!dump_write_fd(dump, fd, "output", NULL));
	fd_drain(bytes, fd);
}

void rig_encode_one(byte_vector *bytes, struct recipe recipe)
{
	struct dump *dump = dump_new();

	rig_add(dump, recipe);
	rig_encode(bytes, dump);
	dump_free(dump);
}

bool rig_same(const struct dump *a, const struct dump *b)
{
	byte_vector both = { 0 };
	size_t half;
	bool same;

	rig_encode(&both, a);
	half = both.count;
	rig_encode(&both, b);
	same = half && both.count == 2 * half && !memcmp(both.items, both.items + half, half);
	vector_free(&both);
	return same;
}

int rig_read(struct dump *dump, const void *data, size_t size, unsigned int flags,
	     struct error *error)
{
	int fd = memfd_create("dump", 0);
	int status;

	rig_require(pwrite(fd, data, size, 0) == (ssize_t)size);
	status = dump_read_fd(dump, fd, "input", flags, error);
	close(fd);
	return status;
}

size_t rig_marks(const byte_vector *bytes, size_t *offsets, size_t most)
{
	size_t count = 0;

	for (size_t offset = 0; offset < bytes->count;) {
		uint32_t size;

		rig_require(count < most);
		offsets[count++] = offset;
		memcpy(&size, bytes->items + offset + MARK_SIZE_OFFSET, sizeof(size));
		offset += FRAME_MARK_BYTES + le32toh(size);
	}
	return count;
}

static void bytes_print(FILE *out, const void *data, size_t size)
{
	fputc('"', out);
	for (const uint8_t *byte = data; size; size--, byte++)
		fprintf(out, *byte < ' ' || *byte > '~' ? "\\%03o" : "%c", *byte);
	fputc('"', out);
}

static bool value_is_default(const ProtobufCFieldDescriptor *field, const void *value)
{
	static const ProtobufCBinaryData zeros;

	if (field->type == PROTOBUF_C_TYPE_STRING)
		return !**(char *const *)value;
	return !memcmp(value, &zeros, scene_field_size(field));
}

static void scalar_print(FILE *out, const ProtobufCFieldDescriptor *field, const void *value)
{
	const ProtobufCBinaryData *bytes = value;
	const int32_t *small = value;
	char *const *text = value;

	if (field->type == PROTOBUF_C_TYPE_BYTES)
		bytes_print(out, bytes->data, bytes->len);
	else if (field->type == PROTOBUF_C_TYPE_STRING)
		bytes_print(out, *text, strlen(*text));
	else if (field->type == PROTOBUF_C_TYPE_ENUM)
		fputs(protobuf_c_enum_descriptor_get_value(field->descriptor, *small)->name, out);
	else if (field->type == PROTOBUF_C_TYPE_BOOL)
		fputs(*small ? "true" : "false", out);
	else if (scene_field_size(field) == sizeof(uint64_t))
		fprintf(out, "%" PRIu64, *(const uint64_t *)value);
	else
		fprintf(out, field->type == PROTOBUF_C_TYPE_SINT32 ? "%d" : "%u", *small);
}

void rig_print(FILE *out, const ProtobufCMessage *message, int depth)
{
	for (unsigned int i = 0; i < message->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
		const char *value = (const char *)message + field->offset;
		size_t count;

		if (field->label == PROTOBUF_C_LABEL_REPEATED) {
			count = *(const size_t *)((const char *)message + field->quantifier_offset);
			value = *(const char *const *)value;
		} else {
			count = !value_is_default(field, value);
		}
		for (; count; count--, value += scene_field_size(field)) {
			fprintf(out, "%*s%s", 2 * depth, "", field->name);
			if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
				fputs(" {\n", out);
				rig_print(out, *(ProtobufCMessage *const *)value, depth + 1);
				fprintf(out, "%*s}", 2 * depth, "");
			} else {
				fputs(": ", out);
				scalar_print(out, field, value);
			}
			fputc('\n', out);
		}
	}
}

void rig_enter(void)
{
	rig_require(mkdtemp(scratch) && !chmod(scratch, 0755) && !chdir(scratch));
}

static int entry_remove(const char *path, const struct stat *about, int type, struct FTW *place)
{
	return remove(path);
}

void rig_leave(void)
{
	nftw(scratch, entry_remove, 16, FTW_DEPTH | FTW_PHYS);
}

void rig_file_write(const char *path, const void *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	rig_require(write(fd, data, size) == (ssize_t)size);
	close(fd);
}

void rig_file_read(byte_vector *bytes, const char *path)
{
	fd_drain(bytes, open(path, O_RDONLY));
}

const char *rig_list(const char *path)
{
	static char list[4096];
	int fd = open(path, O_RDONLY | O_DIRECTORY);
	walk_names names;

	if (walk_list(fd, &names))
		return "(cannot list)";
	list[0] = '\0';
	vector_for_each(name, &names) {
		size_t used = strlen(list);

		snprintf(list + used, sizeof(list) - used, "%s%s", used ? " " : "", *name);
	}
	walk_names_free(&names);
	close(fd);
	return list;
}
