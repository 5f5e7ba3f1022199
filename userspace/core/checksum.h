/* SPDX-License-Identifier: MIT */
#ifndef CORE_CHECKSUM_H
#define CORE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The CRC-32 of gzip and Ethernet. */
uint32_t checksum_crc32(const void *data, size_t size);

#endif
