// SPDX-License-Identifier: MIT
#include <json-c/json.h>
#include <kselftest_harness.h>
#include <locale.h>

#include "core/text.h"
#include "ctl/options.h"
#include "ctl/printer.h"
#include "unit/support/random.h"

#define EXPECT_READS(expected, value)                             \
	do {                                                      \
		char _buffer[VALUE_TEXT_SIZE];                    \
		const char *_text = value_format(value, _buffer); \
		EXPECT_STREQ(expected, _text);                    \
	} while (0)

/* Two rows, the first named @name, and a field. The caller frees the result. */
static char *sample_print(struct printer printer, const char *name)
{
	static const struct column columns[] = {
		{ "end.name", "NAME", 0 },
		{ "end.pid", "PID", COLUMN_OPTIONAL },
		{ "bytes", "BYTES", COLUMN_RIGHT },
	};
	size_t size;
	char *text;

	printer.stream = open_memstream(&text, &size);
	print_table(&printer,
		    &(struct table){ .key = "rows", .title = "", TABLE_COLUMNS(columns) });
	print_row(&printer,
		  (struct value[]){ value_text(name), value_null(NULL), value_bytes(UINT64_MAX) });
	print_row(&printer,
		  (struct value[]){ value_text("b"), value_null(NULL), value_null("unseen") });
	print_table_end(&printer);
	print_field(&printer, "note", "Note", value_styled(STYLE_BAD, value_text(name)));
	if (printer_finish(&printer, NULL))
		abort();
	fclose(printer.stream);
	return text;
}

#define EXPECT_PRINTS(expected, name, ...)                                         \
	do {                                                                       \
		char *_text = sample_print((struct printer){ __VA_ARGS__ }, name); \
		EXPECT_STREQ(expected, _text);                                     \
		free(_text);                                                       \
	} while (0)

TEST(one_description_gives_text_and_json)
{
	EXPECT_PRINTS("NAME     BYTES\na     16.0 EiB\nb       unseen\n\nNote         a\n", "a",
		      .json = false);
	EXPECT_PRINTS("{\"rows\": [{\"end\": {\"name\": \"a\", \"pid\": null}, "
		      "\"bytes\": 18446744073709551615}],\n"
		      " \"rows_omitted\": 1,\n \"note\": \"a\"}\n",
		      "a", .json = true, .top = 1);
}

TEST(wide_characters_keep_columns_aligned)
{
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		SKIP(return, "no C.UTF-8 locale");
	EXPECT_PRINTS(
		"NAME       BYTES\n計算機  16.0 EiB\nb         unseen\n\nNote         計算機\n",
		"計算機", .json = false);
	EXPECT_PRINTS(
		"NAME             BYTES\n\\xe2\\x80\\xae  16.0 EiB\nb               unseen\n\n"
		"Note         \\xe2\\x80\\xae\n",
		((char[]){ '\xe2', '\x80', '\xae', 0 }), .json = false);
}

TEST(no_name_reaches_the_terminal_or_breaks_the_json)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		char name[12] = "", *text, *json, *rest;
		struct json_object *parsed;
		size_t lines = 0;

		setlocale(LC_CTYPE, round % 2 ? "C.UTF-8" : "C");
		for (size_t i = 0; i < sizeof(name) - 1; i++)
			name[i] = (char)(1 + random_below(&seed, round % 3 ? 255 : 127));
		text = sample_print((struct printer){ .json = false }, name);
		for (char *line = strtok_r(text, "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest), lines++)
			ASSERT_EQ(strlen(line), text_clean_length(line));
		ASSERT_EQ(4, lines);
		json = sample_print((struct printer){ .json = true }, name);
		parsed = json_tokener_parse(json);
		ASSERT_NE(NULL, parsed);
		if (round % 3 == 0)
			ASSERT_STREQ(name, json_object_get_string(
						   json_object_object_get(parsed, "note")));
		json_object_put(parsed);
		free(json);
		free(text);
	}
}

TEST(values_read_with_units)
{
	EXPECT_READS("18,868,124", value_count(18868124));
	EXPECT_READS("999", value_count(999));
	EXPECT_READS("1023 B", value_bytes(1023));
	EXPECT_READS("4 KiB", value_bytes(4096));
	EXPECT_READS("4.00 KiB", value_bytes(4097));
	EXPECT_READS("18.0 MiB", value_bytes(18868124));
	EXPECT_READS("2.50 ms", value_duration(2500000));
	EXPECT_READS("1h 01m", value_duration(3660 * NS_PER_SECOND));
	EXPECT_READS("<0.1%", value_share(VALUE_SHARE, 1, 100000));
	EXPECT_READS("-", value_share(VALUE_SHARE, 0, 0));
}

/* In seconds, at noon UTC on 2026-03-01 and one hour east; -1 where it is refused. */
static int64_t time_read(const char *text)
{
	uint64_t time_ns;

	setenv("TZ", "CET-1", 1);
	tzset();
	if (parse_time("--since", text, 1772366400 * NS_PER_SECOND, &time_ns, NULL))
		return -1;
	return (int64_t)(time_ns / NS_PER_SECOND);
}

TEST(times_are_ages_dates_or_hours)
{
	const int64_t noon = 1772366400;

	EXPECT_EQ(noon, time_read("now"));
	EXPECT_EQ(noon - 7200, time_read("2h"));
	EXPECT_EQ(0, time_read("9999w"));
	EXPECT_EQ(noon, time_read("13:00"));
	EXPECT_EQ(noon - 13 * 3600, time_read("2026-03-01"));
	EXPECT_EQ(noon + 5, time_read("2026-03-01 13:00:05"));
	EXPECT_EQ(noon, time_read("2026-03-01T12:00:00Z"));
	EXPECT_EQ(noon, time_read("2026-03-01T07:00-05:00"));
	EXPECT_EQ(noon, time_read("@1772366400"));
	EXPECT_EQ(-1, time_read("2026-02-30"));
	EXPECT_EQ(-1, time_read("2026-03-01T25:00"));
	EXPECT_EQ(-1, time_read("9999-01-01"));
	EXPECT_EQ(-1, time_read("2"));
	EXPECT_EQ(-1, time_read("yesterday"));
}

TEST_HARNESS_MAIN
