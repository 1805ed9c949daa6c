// Numbers of about 32 digits, as the unevaluated sum of two doubles.
#pragma once
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double2 wide;

// Knuth's two-sum: the rounded sum, and exactly what the rounding lost.
wide two_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return (wide)(sum, (a - (sum - from_b)) + (b - from_b));
}

wide wide_add(wide a, wide b) {
  const wide high = two_sum(a.x, b.x);
  const wide low = two_sum(a.y, b.y);
  const wide rough = two_sum(high.x, high.y + low.x);
  return two_sum(rough.x, rough.y + low.y);
}
