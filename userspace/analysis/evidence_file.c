// SPDX-License-Identifier: MIT
#include "analysis/evidence_file.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/locate.h"
#include "core/csv.h"
#include "fabric/part.h"

enum { COLUMN_SOURCE, COLUMN_DESTINATION, COLUMN_SENT, COLUMN_FAILED, COLUMN_LATENCY, COLUMN_JOB };

static const struct csv_column columns[] = {
	{ "src", false },    { "dst", false },	     { "sent", false },
	{ "failed", false }, { "latency_ns", true }, { "job", true },
};

struct reader {
	struct evidence *evidence;
	struct locator locator;
	struct csv csv;
	struct span job; /* of the latest row that had one */
};

static int reader_port(struct reader *reader, size_t column, port_id *port, struct error *error)
{
	const char *name = reader->csv.values[column];
	const port_id *ports;
	size_t count = locate_host(&reader->locator, name, &ports);
	struct part part;
	int status;

	if (count == 1) {
		*port = ports[0];
		return 0;
	}
	if (count)
		return lines_error(reader->csv.lines, error,
				   "\"%s\" has %zu ports in the fabric; name one by its GUID, or "
				   "as HOST/DEVICE:PORT",
				   name, count);
	status = part_find(reader->evidence->fabric, name, &part, error);
	if (status)
		return lines_blame(reader->csv.lines, status, error);
	return lines_error(
		reader->csv.lines, error,
		"\"%s\" is not a host with a cable; %s must be a host or its port's GUID", name,
		columns[column].name);
}

static int reader_job(struct reader *reader, struct span *jobs)
{
	struct evidence *evidence = reader->evidence;
	const char *id = reader->csv.values[COLUMN_JOB];

	if (!*id)
		return 0;
	if ((!reader->job.count || strcmp(evidence->jobs.items[reader->job.first], id) != 0) &&
	    evidence_keep_jobs(evidence, &id, 1, &reader->job))
		return -ENOMEM;
	*jobs = reader->job;
	return 0;
}

static int reader_row(struct reader *reader, struct error *error)
{
	struct observation row = { .kind = OBSERVED_ROUND_TRIPS, .witness = WITNESS_OPERATOR };
	const struct csv *csv = &reader->csv;
	int status = reader_port(reader, COLUMN_SOURCE, &row.source, error);

	status = status ?: reader_port(reader, COLUMN_DESTINATION, &row.destination, error);
	status = status ?: csv_number(csv, COLUMN_SENT, &row.sent, error);
	status = status ?: csv_number(csv, COLUMN_FAILED, &row.failed, error);
	if (!status && *csv->values[COLUMN_LATENCY])
		status = csv_number(csv, COLUMN_LATENCY, &row.latency_ns, error);
	if (status || row.source == row.destination)
		return status;
	if (row.failed > row.sent)
		return lines_error(csv->lines, error,
				   "%" PRIu64 " failed of %" PRIu64
				   " sent; \"sent\" must count the failed too",
				   row.failed, row.sent);
	row.timed = row.latency_ns ? row.sent - row.failed : 0;
	if (reader_job(reader, &row.jobs) || evidence_add(reader->evidence, &row))
		return error_no_memory(error);
	return 0;
}

int evidence_read(struct evidence *evidence, struct lines *lines, struct error *error)
{
	struct reader reader = { .evidence = evidence };
	size_t before = evidence->observations.count;
	int status = csv_begin(&reader.csv, lines, columns, ARRAY_SIZE(columns), error);

	if (!status && locator_init(&reader.locator, evidence->fabric))
		status = error_no_memory(error);
	while (!status && (status = csv_next(&reader.csv, error)) > 0)
		status = reader_row(&reader, error);
	if (!status && evidence->observations.count == before)
		status = lines_error(lines, error, "the file has no row for a pair of hosts");
	locator_free(&reader.locator);
	csv_free(&reader.csv);
	return status;
}
