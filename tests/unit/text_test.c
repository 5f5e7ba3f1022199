// SPDX-License-Identifier: MIT
#include <errno.h>
#include <kselftest_harness.h>
#include <locale.h>
#include <wchar.h>

#include "core/text.h"
#include "unit/support/random.h"

TEST(repair_replaces_what_is_not_printable_utf8)
{
	char text[] = "a\xc3\xbc\xe2\x82\xac\xf0\x9f\x98\x80|\t\x7f|\xc2\x9b|\xc0\xaf|\xed\xa0\x80|"
		      "\xf4\x90\x80\x80|\x80|\xe2\x82";

	EXPECT_EQ(11, text_clean_length(text));
	text_repair(text);
	EXPECT_EQ(0, strncmp("a\u00fc\u20ac\U0001f600|", text, 11));
	EXPECT_STREQ("?\?|?\?|?\?|??\?|???\?|?|??", text + 11);
}

TEST(repaired_text_is_utf8_to_the_c_library)
{
	uint64_t seed = 5;

	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		SKIP(return, "there is no C.UTF-8 locale");
	for (int round = 0; round < 50000; round++) {
		uint64_t words[2] = { random_next(&seed) | 0x8080808080, 0 };
		char *text = (char *)words;
		size_t length = strlen(text);

		text_repair(text);
		ASSERT_EQ(length, text_clean_length(text));
		ASSERT_NE((size_t)-1, mbstowcs(NULL, text, 0));
	}
}

TEST(quantities_are_exact_or_refused)
{
	static const struct {
		int (*parse)(const char *text, uint64_t *value, struct error *error);
		const char *text;
		int status;
		uint64_t value;
	} cases[] = {
		{ text_parse_number, "18446744073709551615", 0, UINT64_MAX },
		{ text_parse_number, "18446744073709551616", -ERANGE },
		{ text_parse_number, "010", 0, 10 },
		{ text_parse_number, "", -EINVAL },
		{ text_parse_number, "-1", -EINVAL },
		{ text_parse_number, "0x10", -EINVAL },
		{ text_parse_size, "4096", 0, 4096 },
		{ text_parse_size, "1.5 kib", 0, 1536 },
		{ text_parse_size, "16777215.5T", 0, UINT64_MAX - (UINT64_C(1) << 39) + 1 },
		{ text_parse_size, "16777216T", -ERANGE },
		{ text_parse_size, "0.1KiB", -EINVAL },
		{ text_parse_size, "1.000", -EINVAL },
		{ text_parse_size, "1,5K", -EINVAL },
		{ text_parse_size, "1.K", -EINVAL },
		{ text_parse_size, "1KB", -EINVAL },
		{ text_parse_size, "K", -EINVAL },
		{ text_parse_duration, "0", 0, 0 },
		{ text_parse_duration, "3\u00b5s", 0, 3000 },
		{ text_parse_duration, "0.000000001s", 0, 1 },
		{ text_parse_duration, "2m", 0, 120 * NS_PER_SECOND },
		{ text_parse_duration, "1.5 days", 0, 129600 * NS_PER_SECOND },
		{ text_parse_duration, "999999w", -ERANGE },
		{ text_parse_duration, "5", -EINVAL },
		{ text_parse_duration, "1h30m", -EINVAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value = 0;

		EXPECT_EQ(cases[i].status, cases[i].parse(cases[i].text, &value, NULL))
		TH_LOG("%s", cases[i].text);
		EXPECT_EQ(cases[i].value, value);
	}
}

TEST(distance_counts_edits)
{
	EXPECT_EQ(0, text_distance("Host", "hOST"));
	EXPECT_EQ(1, text_distance("host", "hots"));
	EXPECT_EQ(3, text_distance("kitten", "sitting"));
	EXPECT_EQ(4, text_distance("", "host"));
}

TEST_HARNESS_MAIN
