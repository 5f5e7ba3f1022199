# SPDX-License-Identifier: MIT
lab-programs: build/tools/segment_actor
