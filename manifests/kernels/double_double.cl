#include "double_double.h"

// Leaves a group's total in sums[group]. The group's size is a power of two.
void reduce(wide mine, __local wide* scratch, __global wide* sums) {
  const size_t lane = get_local_id(0);
  scratch[lane] = mine;
  for (size_t reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < reach) scratch[lane] = wide_add(scratch[lane], scratch[lane + reach]);
  }
  if (lane == 0) sums[get_group_id(0)] = scratch[0];
}

__kernel void sum_doubles(__global const double* values, ulong count, __local wide* scratch, __global wide* sums) {
  wide mine = 0;
  for (size_t at = get_global_id(0); at < count; at += get_global_size(0)) mine = wide_add(mine, (wide)(values[at], 0));
  reduce(mine, scratch, sums);
}

__kernel void sum_wides(__global const wide* values, __local wide* scratch, __global wide* sums) {
  reduce(values[get_global_id(0)], scratch, sums);
}
