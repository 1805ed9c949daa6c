// Half of the values take one long branch and half take another. The two kernels do the same arithmetic on the same
// values, and differ only in which work items run side by side.
#define TIMES_4(step) step step step step
#define TIMES_256(step) TIMES_4(TIMES_4(TIMES_4(TIMES_4(step))))

void settle(__global float* values, size_t pair, size_t branch) {
  const size_t at = branch * (get_global_size(0) / 2) + pair;
  float x = values[at];
  if (branch == 0) {
    TIMES_256(x = x * 0.99f + 0.01f;)
  } else {
    TIMES_256(x = x * x * -0.001f + x;)
  }
  values[at] = x;
}

// A whole group takes one branch.
__kernel void together(__global float* values) {
  settle(values, get_group_id(0) / 2 * get_local_size(0) + get_local_id(0), get_group_id(0) % 2);
}

// Neighbours disagree, so hardware that runs them in step takes both branches, with half of them idle in each.
__kernel void apart(__global float* values) { settle(values, get_global_id(0) / 2, get_global_id(0) % 2); }
