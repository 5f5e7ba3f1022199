// SPDX-License-Identifier: MIT
#include "ctl/collect_run.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/salvage.h"
#include "core/attribute.h"
#include "ctl/command.h"

static int stream_order(const struct dump *a, size_t i, const struct dump *b, size_t k)
{
	return memcmp(dump_header(a, i)->stream_id.data, dump_header(b, k)->stream_id.data,
		      DUMP_STREAM_ID_SIZE);
}

static bool file_shares_stream(const char *path, const struct dump *dump)
{
	struct dump *other = dump_new();
	int order = 1;

	if (other && !dump_read(other, path, DUMP_HEADERS_ONLY | DUMP_PLAIN_FILE, NULL)) {
		for (size_t i = 0, k = 0;
		     order && i < dump_stream_count(dump) && k < dump_stream_count(other);) {
			order = stream_order(dump, i, other, k);
			i += order < 0;
			k += order > 0;
		}
	}
	dump_free(other);
	return !order;
}

static bool file_is_older(const struct stat *file, const struct dump *dump)
{
	uint64_t written_ns =
		(uint64_t)file->st_mtim.tv_sec * NS_PER_SECOND + file->st_mtim.tv_nsec;

	for (size_t i = 0; i < dump_stream_count(dump); i++)
		if (dump_header(dump, i)->start_ns < written_ns)
			return false;
	return true;
}

/* The file may hold more of this run, or an earlier run, or by now a later one, which stays. */
static int file_choose(const struct parts *parts, struct dump *dump, char path[PATH_MAX],
		       struct error *error)
{
	struct stat file;

	attribute_path(path, "%s", parts->file);
	if (stat(path, &file))
		return 0;
	if (S_ISREG(file.st_mode) && file_shares_stream(path, dump))
		return dump_read(dump, path, DUMP_PLAIN_FILE, error);
	if (S_ISREG(file.st_mode) && file_is_older(&file, dump))
		return 0;
	attribute_path(path, "%.*s" DUMP_SUFFIX,
		       (int)(strlen(parts->directory) - strlen(PARTS_SUFFIX)), parts->directory);
	return stat(path, &file) ? 0 : dump_read(dump, path, DUMP_PLAIN_FILE, error);
}

static bool run_is_over(const struct parts *parts, const struct collected_run *result, bool named)
{
	if (result->roll.awaited || result->roll.running)
		return false;
	if (named)
		return true;
	if (parts_shared(parts))
		return result->processes && !result->roll.unheard;
	return !parts_claimed(parts, PARTS_OWNER);
}

static int parts_merge(const struct parts *parts, const struct parts_listing *listing, bool named,
		       struct collected_run *result, struct error *error)
{
	struct dump *dump = dump_new();
	int status = dump ? parts_read(parts, listing, dump, error) : error_no_memory(error);

	if (!status && dump_stream_count(dump))
		status = file_choose(parts, dump, result->file, error) ?:
				 salvage_mark(dump, error)	       ?:
				 dump_replace(dump, result->file, error);
	roll_free(&result->roll);
	if (!status)
		status = roll_call(&result->roll, dump, listing, error);
	if (!status) {
		for (size_t i = 0; i < dump_damage_count(dump); i++)
			command_message("warning: %s", dump_damage(dump, i));
		result->processes = dump_stream_count(dump);
		result->kept = dump_damage_count(dump) || !run_is_over(parts, result, named);
		if (!result->kept)
			parts_remove(parts, listing);
	}
	dump_free(dump);
	return status;
}

int collect_run(const struct parts *parts, bool named, struct collected_run *result,
		struct error *error)
{
	struct parts_listing listing = { 0 };
	size_t merged;
	int status;

	do {
		status = parts_claim(parts, PARTS_LOCK);
		if (status == -EBUSY || status == -ENOENT)
			break;
		if (status) {
			error_system(error, status, "%s: cannot write there", parts->directory);
			break;
		}
		status = parts_list(parts, &listing, error) ?:
				 parts_merge(parts, &listing, named, result, error);
		merged = result->kept ? listing.dump_count : 0;
		parts_disclaim(parts, PARTS_LOCK);
		/* Whoever found the lock taken had put its dumps there before. */
		if (!status)
			status = parts_list(parts, &listing, error);
	} while (!status && listing.dump_count > merged && result->kept);
	parts_listing_free(&listing);
	/* Another host has just finished it. */
	return status == -ENOENT && !parts_recognise(&(struct parts){ "", "" }, parts->directory) ?
		       0 :
		       status;
}
