// SPDX-License-Identifier: MIT
/* Any file is a usable configuration, or is refused in printable words. */
#include <string.h>

#include "core/config.h"
#include "core/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	struct arena arena = { 0 };
	struct buckets buckets;
	struct config config;
	struct error error;
	int status = config_read_file(&config, file, "input", &error);

	fclose(file);
	if (status) {
		if (strncmp(error.text, "input:", 6) != 0 ||
		    error.text[text_clean_length(error.text)])
			abort();
		return 0;
	}
	if (buckets_decode(&buckets, buckets_encode(&config.size_buckets, &arena)) ||
	    buckets_decode(&buckets, buckets_encode(&config.time_buckets, &arena)) ||
	    config.cluster[text_clean_length(config.cluster)] ||
	    config.min_size_bytes > config.max_size_bytes)
		abort();
	config_wants_device(&config, "mlx5_0");
	config_wants_job(&config, "4711", 1000);
	config_free(&config);
	arena_free(&arena);
	return 0;
}
