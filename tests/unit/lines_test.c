// SPDX-License-Identifier: MIT
/* The readers of lines, CSV and host lists. */
#include <errno.h>
#include <kselftest_harness.h>

#include "core/csv.h"
#include "core/hostlist.h"

static struct error error;
static char result[256];

static struct lines lines_of(const char *text, size_t size)
{
	*result = '\0';
	return (struct lines){ fmemopen((void *)text, size, "r"), "f", .owns_file = true };
}

static int result_add(void *context, const char *text, struct error *unused)
{
	snprintf(result + strlen(result), sizeof(result) - strlen(result), "<%s>", text);
	return 0;
}

static const char *lines_read(const char *text, size_t size)
{
	struct lines lines = lines_of(text, size);
	int status;

	while ((status = lines_next(&lines, &error)) > 0)
		result_add(NULL, lines.text, NULL);
	lines_close(&lines);
	return status ? error.text : result;
}

#define lines_in(text) lines_read(text, sizeof(text) - 1)

TEST(lines_are_plain_however_they_were_saved)
{
	EXPECT_STREQ("<a b\033[2J>", lines_in("\033[01;31m\033[Ka\033[m\u00a0b\033[2J"));
	EXPECT_STREQ("<a><><b><c><d>", lines_in("\ufeffa\r\n\r\nb\rc\n\ufeffd"));
	EXPECT_STREQ("f:1: the text is UTF-16 or UTF-32; save the file as UTF-8",
		     lines_in("\xff\xfeS\0"));
	EXPECT_EQ(0, strncmp("f:2: found a NUL byte", lines_in("a\nb\0c\n"), 21));
}

TEST(a_line_end_can_straddle_two_reads)
{
	size_t size = (size_t)6 * LINES_MAX_BYTES;
	char *text = malloc(size);
	struct lines lines;

	for (size_t i = 0; i < size; i++)
		text[i] = "x\r\n"[i % 3];
	lines = lines_of(text, size);
	while (lines_next(&lines, &error) > 0)
		ASSERT_STREQ("x", lines.text);
	EXPECT_EQ(size / 3, lines.number);
	lines_close(&lines);
	memset(text, 'x', size);
	EXPECT_EQ(&result[0], lines_read(text, LINES_MAX_BYTES));
	EXPECT_STREQ("f:1: the line is longer than 64 KiB; shorten it", lines_read(text, size));
	free(text);
}

static const char *rows_in(const char *text)
{
	static const struct csv_column columns[] = { { "host_name" },
						     { "count" },
						     { "note", true } };
	struct lines lines = lines_of(text, strlen(text));
	struct csv csv;
	int status = csv_begin(&csv, &lines, columns, ARRAY_SIZE(columns), &error);
	uint64_t count;

	while (!status && (status = csv_next(&csv, &error)) > 0 &&
	       !(status = csv_number(&csv, 1, &count, &error)))
		snprintf(result + strlen(result), sizeof(result) - strlen(result), "<%s|%llu|%s>",
			 csv.values[0], (unsigned long long)count, csv.values[2]);
	csv_free(&csv);
	lines_close(&lines);
	return status ? error.text : result;
}

TEST(a_table_is_read_as_people_save_it)
{
	EXPECT_STREQ("<a|1|><b|20|>", rows_in("host_name,count\na,1\nb,20\n"));
	EXPECT_STREQ("<a|1|><b|20|>",
		     rows_in("\ufeffOur hosts;;\r\n\r\n\"Count\";Rack; Host Name \r\n"
			     "1,0;x;\"a\"\r\n;;\r\n# no\r\n 20 ;y;b\u00a0;\r\n"));
	EXPECT_STREQ("<a|1|><b|20|>", rows_in("host_name\tcount\na\t1\nhost_name\tcount\nb\t20"));
	EXPECT_STREQ("<a,\"b\"|1|two lines>",
		     rows_in("host_name,count,note\n\"a,\"\"b\"\"\",1,\"two\nlines\"\n"));
}

TEST(an_unclear_table_is_refused_with_its_line)
{
	static const char *const cases[][2] = {
		{ "a,1\n", "f:1: found no header; begin with the line host_name,count" },
		{ "title\nhost_name,total\n", "f:2: the header has no column \"count\"" },
		{ "host_name,count,Count\n", "f:1: two columns are named \"count\"" },
		{ "host_name,count\na,1,234\n", "f:2: the row has 3 fields and the header 2" },
		{ "host_name;count\na;1.000\n", "f:2: count: \"1.000\"" },
		{ "host_name,count\na\n", "f:2: the row has no value for \"count\"" },
		{ "host_name,count\n\"a,1\nb,2\n", "f:2: a quote is opened and never closed" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_NE(NULL, strstr(rows_in(cases[i][0]), cases[i][1]))
		TH_LOG("%s", rows_in(cases[i][0]));
	}
}

static const char *names_in(const char *list)
{
	*result = '\0';
	return hostlist_expand(list, result_add, NULL, &error) ? NULL : result;
}

TEST(host_lists_expand_as_in_slurm)
{
	EXPECT_STREQ("<a><n08><n09><n10><n7><b>", names_in("a,n[08-10,7] b,"));
	EXPECT_STREQ("<r1n9-ib><r1n10-ib><r2n9-ib><r2n10-ib>", names_in("r[1-2]n[9-10]-ib"));
	EXPECT_EQ(NULL, names_in("n[2-1]"));
	EXPECT_EQ(NULL, names_in("n[1-2"));
	EXPECT_EQ(NULL, names_in("n1]"));
	EXPECT_EQ(NULL, names_in("n[]"));
	EXPECT_EQ(NULL, names_in("n[1,]"));
	EXPECT_EQ(NULL, names_in("n[a-c]"));
}

TEST_HARNESS_MAIN
