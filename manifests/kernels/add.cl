// Dimension 0 runs along a row, so neighbouring work items touch neighbouring addresses.
__kernel void add(__global const float* a, __global const float* b, __global float* sum, int width) {
  const size_t at = get_global_id(1) * width + get_global_id(0);
  sum[at] = a[at] + b[at];
}
