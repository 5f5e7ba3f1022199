// SPDX-License-Identifier: MIT
/* trace_flow SOURCE DESTINATION UDP_SOURCE_PORT SWITCHES: print the hops that the daemon would find. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/trace.h"

int main(int argc, char **argv)
{
	char text[INET6_ADDRSTRLEN];
	struct trace_flow flow;
	struct trace trace;
	int status;

	if (argc != 5 || inet_pton(AF_INET6, argv[1], flow.source) != 1 ||
	    inet_pton(AF_INET6, argv[2], flow.destination) != 1)
		return 2;
	flow.udp_source_port = strtoul(argv[3], NULL, 10);
	status = trace_run(&flow, (uint32_t)strtoul(argv[4], NULL, 10), 1000, &trace);
	if (status) {
		puts(strerror(-status));
		return 1;
	}
	for (uint32_t i = 0; i < trace.hop_count; i++)
		printf("%s ", inet_ntop(AF_INET6, trace.hops[i], text, sizeof(text)));
	printf("by %u\n", trace.datagrams);
	return 0;
}
