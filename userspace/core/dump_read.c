// SPDX-License-Identifier: MIT
/* Putting streams together from frames and records, and salvaging what damage has left. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dump_private.h"
#include "core/frame.h"
#include "core/map.h"
#include "core/message.h"
#include "core/walk.h"

/* A stream whose header has come. If it is not wanted, its stream holds nothing. */
struct assembly {
	struct stream_id key;
	struct stream stream;
	uint32_t parts;
	uint32_t next_part;
	bool has_hole;
};

struct reader {
	const struct dump_selection *selection;
	const char *name;
	struct frame_reader *frames;
	uint64_t frame_offset;

	/* Of the dump being read: a file may hold several, one after another. */
	struct map assemblies;
	uint32_t next_number;
	bool has_wanted;

	size_t damage_count;
	struct error first_damage;
};

static struct wire record_body(const Vernier__Record *record)
{
	return (struct wire){ record->body.data, record->body.len };
}

static int header_read(struct reader *reader, const Vernier__Record *record, struct error *error)
{
	const struct dump_selection *selection = reader->selection;
	struct assembly *assembly = NULL;
	struct stream stream;
	int status = stream_begin(&stream, record_body(record), error);

	if (status)
		return status;
	if (stream.header->sequence != record->sequence ||
	    memcmp(stream.header->stream_id.data, record->stream_id.data, DUMP_STREAM_ID_SIZE) != 0)
		status = error_set(error, -EBADMSG, "a record and its header disagree");
	else if (map_find(&reader->assemblies, record->stream_id.data))
		status = error_set(error, -EBADMSG, "a stream begins twice");
	else
		assembly = map_insert(&reader->assemblies, record->stream_id.data, NULL);
	if (!assembly ||
	    (selection->wanted && !selection->wanted(selection->context, stream.header)))
		stream_free(&stream);
	if (!assembly)
		return status ? status : error_no_memory(error);
	assembly->stream = stream;
	assembly->parts = record->parts;
	assembly->next_part = 1;
	reader->has_wanted |= stream.header != NULL;
	return 0;
}

static int part_read(struct reader *reader, const Vernier__Record *record, struct error *error)
{
	struct assembly *assembly = map_find(&reader->assemblies, record->stream_id.data);
	bool belongs, follows;
	int status;

	if (assembly && !assembly->stream.header)
		return 0;
	belongs = assembly && record->sequence == assembly->stream.header->sequence &&
		  record->parts == assembly->parts && record->part >= assembly->next_part;
	follows = belongs && record->part == assembly->next_part;
	if (!follows && !reader->damage_count)
		return error_set(error, -EBADMSG, "part %u of a stream is out of place",
				 record->part);
	if (!follows && (!belongs || !stream_can_resume(&assembly->stream, record_body(record))))
		return 0;
	status = stream_append(&assembly->stream, record_body(record), error);
	if (status)
		return status;
	assembly->has_hole |= !follows;
	assembly->next_part = record->part + 1;
	return 0;
}

static int record_read(struct reader *reader, const struct frame *frame, struct wire wire,
		       struct error *error)
{
	int status;
	Vernier__Record *record =
		message_decode(&vernier__record__descriptor, wire, NULL, &status, error);

	if (!record)
		return status;
	if (record->stream_id.len != DUMP_STREAM_ID_SIZE || record->part >= record->parts ||
	    (record->part == 0) != (frame->kind == FRAME_HEADERS))
		status = error_set(error, -EBADMSG, "a record has an impossible id or part");
	else if (record->part)
		status = part_read(reader, record, error);
	else
		status = header_read(reader, record, error);
	message_free(record);
	return status;
}

static int records_read(struct reader *reader, const struct frame *frame, struct error *error)
{
	struct wire content = { 0 }, record;
	int status = frame_inflate(reader->frames, frame, &content, error);

	while (!status && content.size) {
		if (!wire_take_delimited(&content, &record))
			return error_set(error, -EBADMSG, "a frame ends within a record");
		status = record_read(reader, frame, record, error);
	}
	return status;
}

static void assemblies_free(struct reader *reader)
{
	map_for_each(struct assembly, assembly, &reader->assemblies)
		stream_free(&assembly->stream);
	map_free(&reader->assemblies);
	reader->next_number = 0;
	reader->has_wanted = false;
}

/* Hand over the streams of one dump: all of them, or none if their edges do not fit. */
static int assemblies_merge(struct reader *reader, struct error *error)
{
	bool headers_only = reader->selection->flags & DUMP_HEADERS_ONLY;
	struct dump *dump = reader->selection->dump;
	int status = 0;

	if (headers_only)
		dump_set_headers_only(dump);
	map_for_each(struct assembly, assembly, &reader->assemblies) {
		if (!status && assembly->stream.header)
			status = dump_check_edges(dump, assembly->stream.header, error);
	}
	map_for_each(struct assembly, assembly, &reader->assemblies) {
		assembly->stream.whole = headers_only || (assembly->next_part == assembly->parts &&
							  !assembly->has_hole);
		if (!status && assembly->stream.header)
			status = dump_take(dump, &assembly->stream, reader->name, error);
	}
	assemblies_free(reader);
	return status;
}

/* Give damage its place. Under DUMP_SALVAGE it is then remembered, and no failure. */
static int damage_meet(struct reader *reader, int status, struct error *error)
{
	if (status != -EBADMSG)
		return status;
	error_prefix(error, status, "byte %llu", (unsigned long long)reader->frame_offset);
	if (!(reader->selection->flags & DUMP_SALVAGE))
		return status;
	if (!reader->damage_count++)
		reader->first_damage = *error;
	return 0;
}

/* Notice frames that are missing, and a dump that begins before the last has ended. */
static int number_check(struct reader *reader, const struct frame *frame, struct error *error)
{
	int status;

	if (frame->number == reader->next_number)
		return 0;
	if (frame->number)
		error_set(error, -EBADMSG, "corrupt: frame %u comes where frame %u should",
			  frame->number, reader->next_number);
	else
		error_set(error, -EBADMSG, "truncated: another dump begins before this one's end");
	status = damage_meet(reader, -EBADMSG, error);
	if (!status && frame->number < reader->next_number)
		status = assemblies_merge(reader, error);
	return status;
}

static bool parts_wanted(const struct reader *reader)
{
	if (reader->selection->flags & DUMP_HEADERS_ONLY)
		return false;
	return reader->has_wanted || !reader->selection->wanted;
}

static int frame_use(struct reader *reader, const struct frame *frame, struct error *error)
{
	int status = number_check(reader, frame, error);

	if (status)
		return status;
	if (frame->kind == FRAME_END)
		return assemblies_merge(reader, error);
	reader->next_number = frame->number + 1;
	if (frame->kind == FRAME_HEADERS || (frame->kind == FRAME_PARTS && parts_wanted(reader)))
		return damage_meet(reader, records_read(reader, frame, error), error);
	return 0;
}

static int frames_read(struct reader *reader, struct error *error)
{
	for (;;) {
		struct frame frame = { 0 };
		int status;

		reader->frame_offset = reader->frames->offset;
		status = frame_read(reader->frames, &frame, error);
		if (!status)
			return 0;
		if (status > 0) {
			status = frame_use(reader, &frame, error);
		} else {
			status = damage_meet(reader, status, error);
			if (!status)
				status = frame_resynchronize(reader->frames, error);
		}
		if (status)
			return status;
	}
}

static int input_finish(struct reader *reader, struct error *error)
{
	int status = 0;

	if (!reader->frames->offset)
		return error_set(error, -EBADMSG,
				 "byte 0: empty: truncated, or not a Vernier dump");
	if (!reader->frames->found_mark) {
		*error = reader->first_damage;
		return -EBADMSG;
	}
	if (reader->next_number) {
		error_set(error, -EBADMSG, "truncated: the end mark is missing");
		status = damage_meet(reader, -EBADMSG, error);
	}
	if (!status)
		status = assemblies_merge(reader, error);
	if (status || !reader->damage_count)
		return status;
	error_prefix(&reader->first_damage, 0, "%s", reader->name);
	return dump_note_damage(reader->selection->dump, reader->first_damage.text, error);
}

static int input_read(const struct dump_selection *selection, int fd, const char *name,
		      struct error *error)
{
	struct reader reader = {
		.selection = selection,
		.name = name,
		.frames = dump_frame_reader(selection->dump),
		.assemblies = MAP_OF(struct assembly),
	};
	struct error cause = { "" };
	int status;

	frame_reader_restart(reader.frames, fd);
	status = frames_read(&reader, &cause);
	if (!status)
		status = input_finish(&reader, &cause);
	assemblies_free(&reader);
	return status ? error_set(error, status, "%s: %s", name, cause.text) : 0;
}

int dump_read_fd(struct dump *dump, int fd, const char *name, unsigned int flags,
		 struct error *error)
{
	return input_read(&(struct dump_selection){ .dump = dump, .flags = flags }, fd, name,
			  error);
}

int dump_read_member(void *selection, int fd, const char *path, struct error *error)
{
	const struct dump_selection *chosen = selection;
	struct error cause;
	int status = input_read(chosen, fd, path, &cause);

	if ((status == -EBADMSG || status == -EPROTONOSUPPORT) && (chosen->flags & DUMP_SALVAGE))
		return dump_note_damage(chosen->dump, cause.text, error);
	return status ? error_set(error, status, "%s", cause.text) : 0;
}

static int directory_read(struct dump *dump, int fd, const char *path, unsigned int flags,
			  struct error *error)
{
	struct dump_selection selection = { .dump = dump, .flags = flags };
	struct walk walk = {
		.suffix = DUMP_SUFFIX,
		.follow_links = true,
		.visit = dump_read_member,
		.context = &selection,
	};
	int status = walk_directory(&walk, fd, path, error);

	if (!status && !walk.visited)
		return error_set(error, -ENOENT,
				 "%s: no dumps (*" DUMP_SUFFIX ") in or below this directory",
				 path);
	return status;
}

int dump_read(struct dump *dump, const char *path, unsigned int flags, struct error *error)
{
	struct stat file;
	int fd, status;

	if (!strcmp(path, "-"))
		return dump_read_fd(dump, STDIN_FILENO, "standard input", flags, error);
	fd = open(path,
		  O_RDONLY | O_NOCTTY | O_CLOEXEC | (flags & DUMP_PLAIN_FILE ? O_NONBLOCK : 0));
	if (fd < 0)
		return error_system(error, -errno, "%s: cannot open", path);
	if (fstat(fd, &file))
		status = error_system(error, -errno, "%s: cannot open", path);
	else if (flags & DUMP_PLAIN_FILE && !S_ISREG(file.st_mode))
		status = error_set(error, -EINVAL, "%s: is not a plain file", path);
	else if (S_ISDIR(file.st_mode))
		status = directory_read(dump, fd, path, flags, error);
	else
		status = dump_read_fd(dump, fd, path, flags, error);
	close(fd);
	return status;
}
