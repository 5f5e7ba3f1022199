/* SPDX-License-Identifier: MIT */
/* Valid as C89 and as C++. Prints whether it is recorded, and how many instances it has had. */
#include <vernier.h>

#include <stdio.h>

int main(void)
{
	struct vernier_bucket bucket = { 0, 0, 0, 0 };
	struct vernier_query query;
	int found;

	vernier_pattern_begin("phase");
	vernier_pattern_end();
	vernier_query_init(&query);
	query.pattern = "phase";
	query.histogram = VERNIER_INSTANCE_DURATIONS;
	found = vernier_histogram_read(&query, &bucket, 1);
	printf("%d %d %d\n", vernier_active(), found, bucket.count == 1);
	return 0;
}
