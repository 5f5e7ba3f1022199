// SPDX-License-Identifier: MIT
#include "segment/switch.h"

#include <errno.h>
#include <unistd.h>

#include "core/attribute.h"
#include "segment/place.h"

static const char *const markers[] = { SWITCH_MARKERS };

bool switch_marker(size_t index, char *path)
{
	const char *own = segment_directory_override();

	if (index >= (own ? 1 : ARRAY_SIZE(markers)))
		return false;
	attribute_path(path, "%s%s", own ?: markers[index], own ? ".disabled" : "");
	return true;
}

bool switch_is_off(char *path)
{
	int saved_errno = errno;
	bool off = segment_directory_override() && switch_marker(0, path) && !access(path, F_OK);

	for (size_t i = 0; i < ARRAY_SIZE(markers) && !off; i++) {
		attribute_path(path, "%s", markers[i]);
		off = !access(path, F_OK);
	}
	errno = saved_errno;
	return off;
}
