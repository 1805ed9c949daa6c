// An n x n matrix whose row r has 1 + r % 15 entries, so that every 15 rows hold 120.
uint start_of(uint row) { return row / 15 * 120 + row % 15 * (row % 15 + 1) / 2; }

__kernel void scatter(__global uint* starts, __global uint* columns, __global float* values, uint n) {
  const uint row = get_global_id(0);
  starts[row] = start_of(row);
  if (row == n) return;
  for (uint k = 0; k <= row % 15; ++k) {
    columns[start_of(row) + k] = (row + k * k * 37) % n;
    values[start_of(row) + k] = 1.0f / (1 + k);
  }
}

// y = A x, with a work item for each row.
__kernel void multiply(__global const uint* starts, __global const uint* columns, __global const float* values,
                       __global const float* x, __global float* y) {
  const size_t row = get_global_id(0);
  float sum = 0;
  for (uint at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  y[row] = sum;
}
