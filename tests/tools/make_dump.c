// SPDX-License-Identifier: MIT
/* make_dump FILE: write the snapshots on standard input, each ended by ";". See scene.h. */
#include "unit/support/scene.h"

int main(int argc, char **argv)
{
	struct error error = { "usage: make_dump FILE <SNAPSHOTS" };
	struct dump *dump = argc == 2 ? dump_new() : NULL;
	int status = dump ? 0 : -EINVAL;
	char *text = NULL;
	size_t size = 0;

	while (!status && getdelim(&text, &size, ';', stdin) > 0) {
		text[strcspn(text, ";")] = '\0';
		if (text[strspn(text, SCENE_SPACES)])
			status = scene_add(dump, text, &error);
	}
	status = status ?: dump_write(dump, argv[1], &error);
	if (status)
		fprintf(stderr, "make_dump: %s\n", error.text);
	free(text);
	dump_free(dump);
	return status ? 2 : 0;
}
