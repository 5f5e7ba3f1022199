! SPDX-License-Identifier: MIT
! As annotated.c.
program annotated
  use vernier
  implicit none
  type(vernier_bucket) :: buckets(1) = vernier_bucket(0, 0, 0, 0)
  integer :: found

  call vernier_pattern_begin("phase")
  call vernier_pattern_end()
  found = vernier_histogram_read(buckets, pattern="phase", histogram=VERNIER_INSTANCE_DURATIONS)
  print "(i0, 1x, i0, 1x, i0)", merge(1, 0, vernier_active()), found, buckets(1)%count
end program
