// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <kselftest_harness.h>

#include "core/config.h"
#include "core/lines.h"
#include "unit/support/dump_rig.h"

#define DEFAULT_SETTINGS                                                            \
	"cluster=\nsocket=/run/vernier/control\nspool=/var/spool/vernier\n"         \
	"checkpoint=60000000000\ncounter=5000000000\nring=1048576\n"                \
	"sources=auto,auto,auto,auto\nattach=1\nsoft_roce=1\nkernel_users=0\n"      \
	"timing=0\ndimensions=1f\nmax_series=65536\nsize=0\ntime=0\nops=ffffffff\n" \
	"min=0\nmax=18446744073709551615\n"

static void patterns_print(FILE *out, const char *name, const config_patterns *patterns)
{
	fprintf(out, "%s=", name);
	for (size_t i = 0; i < patterns->count; i++)
		fprintf(out, "%s%s", i ? "|" : "", patterns->items[i]);
	fputc('\n', out);
}

static void buckets_print(FILE *out, const char *name, const struct buckets *buckets)
{
	fprintf(out, "%s=%u", name, buckets->scale);
	for (size_t i = 0; i < buckets->edge_count; i++)
		fprintf(out, "|%" PRIu64, buckets->edges[i]);
	fputc('\n', out);
}

/* Every member, a line each. Frees @config. Valid until the next call. */
static const char *config_describe(struct config *config)
{
	static const char *const switches[] = { "off", "auto", "on" };
	static char text[2 * LINES_MAX_BYTES];
	FILE *out = fmemopen(text, sizeof(text), "w");

	fprintf(out, "host=%s\ncluster=%s\nsocket=%s\nspool=%s\n", config->host, config->cluster,
		config->socket, config->spool);
	fprintf(out, "checkpoint=%" PRIu64 "\ncounter=%" PRIu64 "\nring=%" PRIu64 "\n",
		config->checkpoint_interval_ns, config->counter_interval_ns,
		config->ring_size_bytes);
	fprintf(out, "sources=%s,%s,%s,%s\n", switches[config->module], switches[config->bpf],
		switches[config->processes], switches[config->counters]);
	fprintf(out, "attach=%d\nsoft_roce=%d\nkernel_users=%d\n", config->attach,
		config->soft_roce, config->kernel_users);
	fprintf(out, "timing=%d\ndimensions=%x\nmax_series=%" PRIu64 "\n", config->timing,
		config->dimensions, config->max_series);
	buckets_print(out, "size", &config->size_buckets);
	buckets_print(out, "time", &config->time_buckets);
	fprintf(out, "ops=%x\nmin=%" PRIu64 "\nmax=%" PRIu64 "\n", config->ops,
		config->min_size_bytes, config->max_size_bytes);
	patterns_print(out, "devices", &config->devices);
	patterns_print(out, "not_devices", &config->exclude_devices);
	patterns_print(out, "jobs", &config->jobs);
	patterns_print(out, "not_jobs", &config->exclude_jobs);
	patterns_print(out, "filters", &config->message_filters);
	for (size_t i = 0; i < config->exclude_users.count; i++)
		fprintf(out, "not_user=%u\n", config->exclude_users.items[i]);
	fclose(out);
	config_free(config);
	return text;
}

/* The library's members in the same way. */
static const char *library_describe(struct config *config)
{
	static char text[4096];
	FILE *out = fmemopen(text, sizeof(text), "w");

	fprintf(out, "segment=%" PRIu64 " sample=%" PRIu64 "x%" PRIu64 "\n",
		config->max_segment_bytes, config->sample_instances, config->sample_steps);
	vector_for_each(pattern, &config->pattern_sections) {
		fprintf(out, "<%s> record=%d timing=%d dimensions=%x sample=%" PRIu64 "x%" PRIu64,
			pattern->name, pattern->record, pattern->timing, pattern->dimensions,
			pattern->sample_instances, pattern->sample_steps);
		buckets_print(out, " size", &pattern->size_buckets);
	}
	fclose(out);
	config_free(config);
	return text;
}

/* The description of what @text configures, or the message that refuses it. */
static const char *bytes_outcome(const char *text, size_t size,
				 const char *(*describe)(struct config *config))
{
	static struct error error;
	FILE *file = fmemopen((char *)text, size, "r");
	struct config config;
	int status = config_read_file(&config, file, "f", &error);

	fclose(file);
	return status ? error.text : describe(&config);
}

static const char *outcome(const char *text)
{
	return bytes_outcome(text, strlen(text), config_describe);
}

static const char *library_outcome(const char *text)
{
	return bytes_outcome(text, strlen(text), library_describe);
}

struct example {
	const char *text;
	const char *expected;
};

#define EXPECT_OUTCOMES(examples)                         \
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) \
	EXPECT_CONTAINS(outcome((examples)[i].text), (examples)[i].expected)

/* The samples never change: every later release must read them so. */
TEST(the_samples_read_as_they_always_have)
{
	struct config config;

	ASSERT_EQ(0, config_read(&config, "tests/samples/every-key.conf", NULL));
	EXPECT_STREQ("host=node01.example\ncluster=Alps #2\nsocket=/run/vernier/other\n"
		     "spool=/scratch/vernier spool\ncheckpoint=90000000000\ncounter=2500000000\n"
		     "ring=4194304\nsources=on,off,on,off\nattach=0\nsoft_roce=0\nkernel_users=1\n"
		     "timing=1\ndimensions=b\nmax_series=1000\nsize=0|64|4096|1572864\ntime=2\n"
		     "ops=6\nmin=8\nmax=1073741824\ndevices=mlx5_*|rxe[0-3]\n"
		     "not_devices=mlx5_bond_0\njobs=47*|kernel:*\nnot_jobs=4711|4712[3]\n"
		     "filters=ops = send, write|min_size = 8|max_size = 1GiB\n"
		     "not_user=0\nnot_user=1234\n",
		     config_describe(&config));
	ASSERT_EQ(0, config_read(&config, "tests/samples/other-buckets.conf", NULL));
	EXPECT_NE(NULL, strstr(config_describe(&config),
			       "\nsize=3\ntime=0|500|10000|1000000|2000000000\n"));
}

TEST(an_empty_file_gives_the_defaults)
{
	char host[128] = "host=";

	gethostname(host + 5, 100);
	host[strcspn(host, ".")] = '\0';
	EXPECT_CONTAINS(outcome(""), host);
	EXPECT_CONTAINS(outcome(""),
			DEFAULT_SETTINGS "devices=\nnot_devices=\njobs=\nnot_jobs=\nfilters=\n");
}

TEST(the_shipped_file_shows_the_true_defaults)
{
	byte_vector bytes = { 0 };
	size_t keys = 0;
	char *text;

	rig_file_read(&bytes, "packaging/vernier.conf");
	text = (char *)bytes.items;
	EXPECT_CONTAINS(outcome(text), DEFAULT_SETTINGS);
	for (char *at = text; (at = strstr(at, "\n#")); at++) {
		if (at[2] != ' ') {
			at[1] = ' ';
			keys++;
		}
	}
	EXPECT_EQ(58, keys);
	EXPECT_STREQ("segment=67108864 sample=4x256\n", library_outcome(""));
	EXPECT_STREQ("segment=67108864 sample=4x256\n", library_outcome(text));
	EXPECT_CONTAINS(outcome(text),
			DEFAULT_SETTINGS "devices=*\nnot_devices=\njobs=*\nnot_jobs=\nfilters=\n");
	vector_free(&bytes);
}

TEST(filters_choose_devices_and_jobs)
{
	struct config config;

	ASSERT_EQ(0, config_read(&config, "tests/samples/every-key.conf", NULL));
	EXPECT_TRUE(config_wants_device(&config, "mlx5_1"));
	EXPECT_TRUE(config_wants_device(&config, "rxe3"));
	EXPECT_FALSE(config_wants_device(&config, "rxe4"));
	EXPECT_FALSE(config_wants_device(&config, "mlx5_bond_0"));
	EXPECT_TRUE(config_wants_job(&config, "4712", 1000));
	EXPECT_FALSE(config_wants_job(&config, "4712", 1234));
	EXPECT_FALSE(config_wants_job(&config, "4712[3]", 1000));
	EXPECT_FALSE(config_wants_job(&config, "4711", 1000));
	EXPECT_FALSE(config_wants_job(&config, "5000", 1000));
	config_free(&config);
	ASSERT_EQ(0, config_read(&config, "/dev/null", NULL));
	EXPECT_TRUE(config_wants_device(&config, "any") && config_wants_job(&config, "any", 0));
	config_free(&config);
	EXPECT_STREQ("process", config_dimension_name(DIMENSION_PROCESS));
	EXPECT_STREQ("pattern", config_dimension_name(DIMENSION_PATTERN));
}

TEST(files_are_read_as_people_type_and_save_them)
{
	static const struct example examples[] = {
		{ "\xef\xbb\xbf[daemon]\r\nhost = a\r\ncluster = b\r\n", "host=a\ncluster=b\n" },
		{ "[daemon]\rhost = a\rcluster = b", "host=a\ncluster=b\n" },
		{ "  [ DAEMON ]  \n\tHost\t=\tA  \n    CLUSTER: b\n", "host=A\ncluster=b\n" },
		{ "[daemon]# c\nhost=a # c\ncluster='b'; it's c\n", "host=a\ncluster=b\n" },
		{ "[daemon]\nhost\xc2\xa0=\xc2\xa0n\n", "host=n\n" },
		{ "[daemon]\nhost                                                   = a",
		  "host=a\n" },
		{ "; caf\xe9\n[daemon]\ncluster = caf\xc3\xa9 # caf\xe9", "cluster=caf\xc3\xa9\n" },
		{ "[daemon]\ncluster = \"a ; b = 'c'\"", "cluster=a ; b = 'c'\n" },
		{ "[daemon]\ncluster = O'Hare # c", "cluster=O'Hare\n" },
		{ "[daemon]\nspool = /a#b;c:d=e", "spool=/a#b;c:d=e\n" },
		{ "[daemon]\n[filter]\n[daemon]\nhost = a", "host=a\n" },
		{ "[daemon]\ndevices = a b,c , d,", "\ndevices=a|b|c|d\n" },
		{ "[daemon]\ndevices = \"a\", 'b', \"c, d\"", "\ndevices=a|b|c|d\n" },
		{ "[daemon]\ndevices = m[0,1],n", "\ndevices=m[0,1]|n\n" },
		{ "[daemon]\ncheckpoint_interval = 1.5 MIN", "checkpoint=90000000000\n" },
		{ "[sources]\nmodule = YES\nbpf = 0\nattach = \"False\"",
		  "sources=on,off,auto,auto\nattach=0\n" },
		{ "[sources]\nring_size = 4096", "ring=4096\n" },
		{ "[sources]\nring_size = 1 gib", "ring=1073741824\n" },
		{ "[histograms]\nsize_edges = 1 B 1 KiB, 2K 4096", "size=0|1|1024|2048|4096\n" },
		{ "[histograms]\ndimensions = none", "dimensions=0\n" },
		{ "[daemon]\ncluster = a\u00a0b", "cluster=a b\n" },
		{ "[filter]\nops = \"send, read\"", "filters=ops = send, read\n" },
		{ "[filter]\nmax_size = 0", "filters=max_size = 0\n" },
	};

	EXPECT_OUTCOMES(examples);
}

TEST(bad_lines_are_refused_with_place_cause_and_way_out)
{
	static const struct example examples[] = {
		{ "\r\n\r\n[deamon]\r\n", "f:3: unknown section [deamon]; did you mean [daemon]?" },
		{ "[graphite]", "f:1: unknown section [graphite]; there are [daemon], " },
		{ "[daemon", "f:1: \"[daemon\" is not a section" },
		{ "[]", "is not a section" },
		{ "[daemon] host = a", "is not a section; write \"[name]\" on a line of its own" },
		{ "host = a", "f:1: \"host\" belongs in [daemon]" },
		{ "[daemon]\nmodule = on", "f:2: \"module\" belongs in [sources]" },
		{ "[daemon]\nhots = a",
		  "f:2: unknown key \"hots\"; did you mean \"host\" in [daemon]?" },
		{ "[sources]\nring-size = 1M", "did you mean \"ring_size\"" },
		{ "[sources]\nring_size_bytes = 1M", "did you mean \"ring_size\"" },
		{ "[daemon]\ncheckpoint = 1s", "did you mean \"checkpoint_interval\"" },
		{ "[daemon]\nverbosity = 1", "unknown key \"verbosity\"; Documentation/" },
		{ "[daemon]\nhost a", "f:2: \"host a\" is not a setting" },
		{ "[daemon]\n= a", "f:2: \"= a\" is not a setting" },
		{ "[daemon]\ndevices = a,\n  b", "f:3: \"b\" is not a setting" },
		{ "[daemon]\nhost = a\n\nHOST = a", "f:4: \"host\" is already set on line 2" },
		{ "[histograms]\nsize_scale = 0\nsize_edges = 1",
		  "f:3: \"size_edges\" contradicts \"size_scale\" on line 2" },
		{ "[daemon]\ncluster = caf\xe9", "f:2: byte 0xe9 in column 14 is not printable" },
		{ "\xff\xfe[", "f:1: the text is UTF-16 or UTF-32; save the file as UTF-8" },
		{ "\xfe\xff", "f:1: the text is UTF-16" },
	};

	EXPECT_OUTCOMES(examples);
	EXPECT_CONTAINS(bytes_outcome("[daemon]\nhost = a\0b", 19, config_describe),
			"f:2: found a NUL byte");
}

TEST(bad_values_are_refused_with_place_cause_and_way_out)
{
	static const struct example examples[] = {
		{ "[daemon]\nhost =", "f:2: host: no value; give one, or remove the line" },
		{ "[daemon]\ndevices = , # none", "f:2: devices: no value" },
		{ "[daemon]\nhost = a/b", "host: \"a/b\" is not a host name" },
		{ "[daemon]\ncluster = \"a", "do not pair up" },
		{ "[daemon]\ncluster = \"a\" b", "do not pair up" },
		{ "[daemon]\ndevices = 'a, b", "is not closed" },
		{ "[daemon]\ndevices = \u201ca\u201d", "curly quotes" },
		{ "[daemon]\ndevices = a;b", "\"a;b\" is not a name or a shell pattern" },
		{ "[daemon]\ndevices = [a, b]", "is not a name or a shell pattern" },
		{ "[daemon]\ndevices = [a,b]", "is not a name or a shell pattern" },
		{ "[daemon]\ndevices = m{0,1}", "is not a name or a shell pattern" },
		{ "[daemon]\ndevices = mlx5_0:1", "\":1\" names a port; give the device alone" },
		{ "[daemon]\nexclude_devices = a, b/2", "\"/2\" names a port" },
		{ "[daemon]\ndevices = !a", "is not a name or a shell pattern" },
		{ "[daemon]\nspool = ~/spool", "is not an absolute path" },
		{ "[daemon]\nspool = /home/$USER", "variables are not expanded" },
		{ "[daemon]\ncheckpoint_interval = 60",
		  "\"60\" is not a duration; write a number" },
		{ "[daemon]\ncheckpoint_interval = 99ms", "out of range; choose from 1s to 24h" },
		{ "[daemon]\ncheckpoint_interval = 2d", "2d is out of range" },
		{ "[sources]\nmodule = maybe", "\"maybe\" is not one of: auto, on, off" },
		{ "[sources]\nattach = auto", "\"auto\" is not one of: on, off" },
		{ "[sources]\nring_size = 1MB", "\"1MB\" is not a size; write whole bytes, or" },
		{ "[sources]\nring_size = 100K", "not a power of two; choose 64KiB or 128KiB" },
		{ "[sources]\nring_size = 2KiB", "out of range; choose from 4KiB to 1GiB" },
		{ "[histograms]\nlevel = on", "is not one of: counts, timing" },
		{ "[histograms]\ndimensions = op, none", "\"none\" contradicts the rest" },
		{ "[histograms]\nsize_scale = 5", "out of range; choose from 0 to 4" },
		{ "[histograms]\nsize_scale = -1", "is not a whole number" },
		{ "[histograms]\nsize_edges = 0, 1", "0 is not above 0" },
		{ "[histograms]\nsize_edges = 1K, 1024", "1024 is not above 1K" },
		{ "[histograms]\nsize_edges = 1,024", "\"024\" has a leading zero" },
		{ "[histograms]\ntime_edges = 1, 2ms", "\"1\" is not a duration" },
		{ "[histograms]\nmax_series = 0", "out of range" },
		{ "[histograms]\nmax_series = 65,536", "is not a whole number" },
		{ "[filter]\nops = sned", "is not one of: send, write, read, atomic, recv" },
		{ "[filter]\nmax_size = 1\nmin_size = 2",
		  "f:3: min_size: min_size is above max_size" },
		{ "[filter]\nexclude_users = no-such-user", "there is no user \"no-such-user\"" },
	};

	EXPECT_OUTCOMES(examples);
}

TEST(lines_and_lists_are_read_whole_up_to_their_limits)
{
	static char text[2 * LINES_MAX_BYTES];
	size_t length = sprintf(text, "[filter]\njobs = ");

	memset(text + length, ' ', LINES_MAX_BYTES - 11);
	sprintf(text + length + LINES_MAX_BYTES - 11, "last\r\n");
	EXPECT_CONTAINS(outcome(text), "\njobs=last\n");
	sprintf(text + length + LINES_MAX_BYTES - 11, "later");
	EXPECT_CONTAINS(outcome(text), "f:2: the line is longer than 64 KiB");

	length = sprintf(text, "[histograms]\nsize_edges =");
	for (int edge = 1; edge <= BUCKETS_MAX_EDGES; edge++)
		length += sprintf(text + length, " %d,", edge);
	EXPECT_CONTAINS(outcome(text), "|255|256\n");
	sprintf(text + length, "257");
	EXPECT_CONTAINS(outcome(text), "more than 256 edges");

	sprintf(text, "[daemon]\nsocket = /%0107d", 0);
	EXPECT_CONTAINS(outcome(text), "socket: 108 bytes are too many; the most is 101");
}

TEST(patterns_inherit_what_they_leave_out)
{
	struct config config;

	ASSERT_EQ(0, config_read(&config, "tests/samples/library.conf", NULL));
	EXPECT_STREQ("halo[xyz]", config_find_pattern(&config, "haloy")->name);
	EXPECT_STREQ("halo[xyz]", config_find_pattern(&config, "halo[xyz]")->name);
	EXPECT_STREQ("*", config_find_pattern(&config, "halo")->name);
	config_set_level(&config, true);
	EXPECT_TRUE(config.timing && config_find_pattern(&config, "other")->timing);
	config_set_level(&config, false);
	EXPECT_STREQ("segment=1572864 sample=2x50\n"
		     "<halo[xyz]> record=1 timing=1 dimensions=1b sample=16x1000 size=0|64|4096\n"
		     "<read input, slowly> record=0 timing=0 dimensions=1b sample=2x50 size=2\n"
		     "<*> record=1 timing=0 dimensions=12 sample=2x50 size=0\n",
		     library_describe(&config));
}

TEST(pattern_sections_are_read_or_refused)
{
	static const struct example examples[] = {
		{ "[ PATTERN   Halo  x ] # c\nLEVEL: timing", "<Halo  x> record=1 timing=1" },
		{ "[pattern 'a] #b']; c", "<a] #b>" },
		{ "[pattern Bob's step]", "<Bob's step>" },
		{ "[pattern \"all\"]", "<all>" },
		{ "[pattern a]\nrecord = no\n[pattern *]\n[pattern a]\nlevel = timing",
		  "<a> record=0 timing=1" },
		{ "[pattern a?]\n[pattern a*]", "<a*>" },
		{ "[histograms]\nsize_edges = 8\n[pattern a]\nsize_edges = 4", "size=0|4\n" },
		{ "[pattern]", "f:1: [pattern] needs a name" },
		{ "[pattern \"\"]", "f:1: [pattern] needs a name" },
		{ "[pattern all]", "write [pattern *] for every pattern" },
		{ "[pattern a, b]", "\"a, b\" is not one name or shell pattern" },
		{ "[pattern = a]", "is not one name or shell pattern" },
		{ "[pattern \"a]", "do not pair up" },
		{ "[pattern a[0]", "is not a section" },
		{ "[pattern a] level = [b]", "is not a section" },
		{ "[pattern.a]", "unknown section [pattern.a]; did you mean [pattern NAME]?" },
		{ "[patern a]", "did you mean [pattern NAME]?" },
		{ "[library a]", "f:1: [library] takes no name; remove \"a\"" },
		{ "[pattern *]\n\n[pattern a]",
		  "f:3: [pattern a] would never apply, as [pattern *] on line 1 matches first" },
		{ "[pattern a*]\n[pattern ab*]", "would never apply" },
		{ "[pattern a]\nlevel = timing\n[pattern b]\nlevel = timing\n[pattern a]\nlevel = counts",
		  "f:6: \"level\" is already set on line 2" },
		{ "[pattern a]\nsize_edges = 1\nsize_scale = 1",
		  "f:3: \"size_scale\" contradicts" },
		{ "[pattern a]\nlevle = timing", "did you mean \"level\" in [pattern NAME]?" },
		{ "[pattern a]\ntime_scale = 1", "\"time_scale\" belongs in [histograms]" },
		{ "[library]\nrecord = off", "\"record\" belongs in [pattern NAME]" },
		{ "[library]\nlevel = timing", "\"level\" belongs in [histograms]" },
		{ "[library]\nmax_segment = 255KiB", "out of range; choose from 256KiB to 1GiB" },
		{ "[library]\nmax_segment_size = 1MiB", "did you mean \"max_segment\"" },
		{ "[pattern a]\nsample_steps = 0", "f:2: sample_steps: 0 is out of range" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		EXPECT_CONTAINS(library_outcome(examples[i].text), examples[i].expected);
}

TEST(pattern_sections_have_limits)
{
	static char text[4097 * 16];
	size_t length = 0;

	sprintf(text, "[pattern %0255d]", 7);
	EXPECT_CONTAINS(library_outcome(text), "0007> record=1");
	sprintf(text, "[pattern %0256d]", 7);
	EXPECT_CONTAINS(library_outcome(text), "f:1: a pattern's name has at most 255 bytes");
	for (int i = 0; i < 4097; i++)
		length += sprintf(text + length, "[pattern %d]\n", i);
	EXPECT_CONTAINS(library_outcome(text), "f:4097: more than 4096 [pattern] sections");
}

TEST(a_file_that_cannot_be_read_is_named)
{
	struct config config;
	struct error error;

	EXPECT_EQ(-ENOENT, config_read(&config, "missing.conf", &error));
	EXPECT_CONTAINS(error.text, "missing.conf: cannot open the configuration: No such file");
	EXPECT_EQ(-EISDIR, config_read(&config, "tests", &error));
	EXPECT_CONTAINS(error.text, "cannot read: Is a directory");
}

TEST_HARNESS_MAIN
