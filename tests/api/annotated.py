# SPDX-License-Identifier: MIT
"""As annotated.c, through ctypes. The structure is that of the first release, and stays so."""
import ctypes
import struct

vernier = ctypes.CDLL(None)
if hasattr(vernier, "vernier_pattern_begin"):
    vernier.vernier_pattern_begin(b"phase")
    vernier.vernier_pattern_end()
    name = ctypes.create_string_buffer(b"phase")
    query = struct.pack("IiiiiIP", 32, 3, 0, 0, -1, 0, ctypes.addressof(name))
    bucket = (ctypes.c_uint64 * 4)()
    found = vernier.vernier_histogram_read(query, bucket, 1)
    print(vernier.vernier_active(), found, bucket[2])
else:
    print(0, -1, 0)
