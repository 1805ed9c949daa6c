// Both kernels update every element of a square matrix in the same way, and differ only in the order of their visits.

// Neighbouring work items touch neighbouring addresses, so one transaction serves many of them.
__kernel void along_rows(__global float* matrix) {
  const size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
  matrix[at] = matrix[at] * 0.9f + 1;
}

// Neighbouring work items are a row apart, so each uses 4 bytes of a whole transaction.
__kernel void down_columns(__global float* matrix) {
  const size_t at = get_global_id(0) * get_global_size(1) + get_global_id(1);
  matrix[at] = matrix[at] * 0.9f + 1;
}
