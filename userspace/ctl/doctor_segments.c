// SPDX-License-Identifier: MIT
/* Checks of the daemon's directory of segments, and of what it has found there. */
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "ctl/doctor.h"

#define LOW_BYTES (UINT64_C(16) << 20)

static void check_room(struct doctor *doctor, const char *directory)
{
	struct stat place, run;
	struct statvfs disk;
	uint64_t free_bytes;

	if (stat(directory, &place) || statvfs(directory, &disk)) {
		doctor_problem(doctor, 0, "restart the daemon", "%s has gone, or is closed to you",
			       directory);
		return;
	}
	free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
	if (disk.f_blocks && free_bytes < LOW_BYTES)
		doctor_problem(doctor, 0, "run \"vernierctl collect\", or see who has filled it",
			       "%s is nearly full (%s free), and processes cannot count there",
			       directory, value_string(value_bytes(free_bytes)));
	else if (!strncmp(directory, "/run/", 5) && !stat("/run", &run) &&
		 run.st_dev == place.st_dev)
		doctor_note(doctor, "mount a tmpfs there, as vernierd.service does",
			    "any user can fill /run through %s", directory);
	else
		doctor_ok(doctor, "%s is watched", directory);
}

static void check_counts(struct doctor *doctor, struct json_object *segments)
{
	static const struct {
		const char *key;
		const char *meaning;
	} troubles[] = {
		{ "waiting", "segments that wait unread, as a user or the node has too many" },
		{ "damaged",
		  "segments that were overwritten, cut short or larger than max_segment" },
		{ "unverified", "segments whose process had gone before its job was known" },
		{ "refused", "files that were named like segments, and were none" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(troubles); i++)
		if (status_number(segments, troubles[i].key))
			doctor_note(
				doctor, NULL, "%s: %s", troubles[i].meaning,
				value_string(status_value(segments, troubles[i].key, VALUE_COUNT)));
}

void check_segments(struct doctor *doctor)
{
	struct json_object *source;

	for (size_t i = 0; (source = status_item(doctor->status, "sources", i)); i++) {
		if (!status_member(source, "segments"))
			continue;
		check_room(doctor, status_text(source, "directory"));
		check_counts(doctor, status_member(source, "segments"));
	}
}
