# SPDX-License-Identifier: MIT
"""plug_ins.py SERIAL RING STEP...: a host with one plug-in on serial stubs and one on a real MPI."""
import _ctypes
import ctypes
import sys

for step in sys.argv[3:]:
    if step == "close":
        _ctypes.dlclose(plug_in._handle)
    elif step == "open":
        ctypes.CDLL(sys.argv[1])
    elif step == "serial":
        plug_in = ctypes.CDLL(sys.argv[1])
        assert plug_in.solve() == 4123
    else:
        plug_in = ctypes.CDLL(sys.argv[2])
        assert plug_in.main(0, None) == 0
