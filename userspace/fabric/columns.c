// SPDX-License-Identifier: MIT
#include "fabric/columns.h"

#include <ctype.h>

#include "fabric/fabric.h"
#include "fabric/scan.h"

int column_port(const struct csv *csv, size_t column, uint32_t *number, struct error *error)
{
	const char *at = csv->values[column];
	uint64_t whole;

	while (isalpha((unsigned char)*at))
		at++;
	if (!csv_number(csv, column, &whole, NULL))
		*number = min_u64(whole, UINT32_MAX);
	else if (!scan_decimal(&at, number) || *at)
		*number = 0;
	if (*number && *number <= FABRIC_MAX_PORTS)
		return 0;
	return lines_error(
		csv->lines, error,
		"%s: \"%.64s\" is not a port; write a number from 1 to 255, or the "
		"name that the cable list has for a switch's, with a digit, such as Eth1/7",
		csv->columns[column].name, csv->values[column]);
}

bool column_address(const char *text, size_t length, uint8_t gid[16], uint32_t *bits)
{
	char address[SCAN_TEXT_SIZE], *slash;
	const char *at;

	scan_copy(address, text, text + length);
	slash = strchrnul(address, '/');
	at = slash + (*slash == '/');
	*bits = 128;
	if (*slash && (!scan_decimal(&at, bits) || *at))
		return false;
	if (*slash && !strchr(address, ':'))
		*bits += 96;
	*slash = '\0';
	return *bits <= 128 && fabric_gid_parse(address, gid);
}
