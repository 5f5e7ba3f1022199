// SPDX-License-Identifier: MIT
/* The threads that read for the daemon, under ThreadSanitizer. */
#include <kselftest_harness.h>
#include <sched.h>

#include "daemon/adapters.h"
#include "identity/identity.h"

TEST(samples_are_asked_for_taken_and_left_behind_at_any_moment)
{
	const struct config config = { .counters = CONFIG_AUTO };

	for (int round = 0; round < 50; round++) {
		struct adapters *adapters;

		ASSERT_EQ(0, adapters_open(&config, "/dev/null/none", &adapters, NULL));
		for (int taken = 0; taken < round % 5; sched_yield()) {
			struct adapter_sample *sample;

			adapters_request(adapters, SAMPLE_PORTS);
			sample = adapters_take(adapters);
			if (sample) {
				EXPECT_EQ(0, sample->parts);
				EXPECT_NE(NULL, strstr(sample->problem.text, "Not a directory"));
				taken++;
			}
			adapter_sample_free(sample);
		}
		adapters_request(adapters, SAMPLE_QUEUE_PAIRS);
		adapters_close(adapters);
	}
}

TEST(a_process_is_read_on_a_thread_each_time)
{
	const struct vernier_event event = { .pid = getpid() };
	struct identity first, again;

	identity_resolve("", &event, &first);
	for (int round = 0; round < 50; round++) {
		identity_resolve("", &event, &again);
		ASSERT_STREQ(first.job, again.job);
	}
}

TEST_HARNESS_MAIN
