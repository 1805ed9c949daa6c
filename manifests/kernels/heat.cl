// One explicit step of the heat equation on an N x N plate whose edges keep their temperature.
__kernel void diffuse(__global const float* now, __global float* next, float rate) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x >= N || y >= N) return;
  const int at = y * N + x;
  float value = now[at];
  if (x > 0 && y > 0 && x < N - 1 && y < N - 1)
    value += rate * (now[at - 1] + now[at + 1] + now[at - N] + now[at + N] - 4 * value);
  next[at] = value;
}
