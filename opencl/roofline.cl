// Kernels that do nothing but reach a device's limits.
// Defined by the host: F32, and where the device has them F64 and F16, as its best vector type of that precision.

// Eight independent chains of multiply-adds hide the latency of each.
#define PEAK_KERNEL(name, Scalar, Vector)                                                             \
  kernel void name(global Vector* restrict sink, uint rounds) {                                       \
    const Vector seed = sink[get_global_id(0)];                                                       \
    const Vector gain = seed + (Scalar)0.5f, step = seed + (Scalar)0.25f;                             \
    Vector a = seed, b = a + step, c = b + step, d = c + step;                                        \
    Vector e = d + step, f = e + step, g = f + step, h = g + step;                                    \
    for (uint round = 0; round < rounds; ++round) {                                                   \
      FOUR_TIMES(a = a * gain + step; b = b * gain + step; c = c * gain + step; d = d * gain + step;  \
                 e = e * gain + step; f = f * gain + step; g = g * gain + step; h = h * gain + step;) \
    }                                                                                                 \
    sink[get_global_id(0)] = seed * (a + b + c + d + e + f + g + h);                                  \
  }
#define FOUR_TIMES(statements) statements statements statements statements

PEAK_KERNEL(peak_f32, float, F32)

#ifdef F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
PEAK_KERNEL(peak_f64, double, F64)
#endif

#ifdef F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
PEAK_KERNEL(peak_f16, half, F16)
#endif

kernel void copy(global const uint4* restrict from, global uint4* restrict to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}
