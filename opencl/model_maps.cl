// The functions of `nn::Function` that OpenCL lacks or defines otherwise, and the kernel that does nothing but maps.
#if FLOATING
#if DOUBLE
#define REAL(number) number
#else
#define REAL(number) number##f
#endif

static bool is_missing(Number x) { return isnan(x); }
static Number is_nan_of(Number x) { return isnan(x) ? 1 : 0; }
static Number quantize_of(Number x, Number low, Number high) { return fmin(fmax(rint(x), low), high); }
static Number clip_of(Number x, Number low, Number high) {
  x = x < low ? low : x;
  return high < x ? high : x;
}
static Number relu_of(Number x, Number slope) { return x < 0 ? (slope == 0 ? 0 : slope * x) : x; }
static Number elu_of(Number x, Number slope) { return x < 0 ? slope * expm1(x) : x; }
static Number sigmoid_of(Number x) { return 1 / (1 + exp(-x)); }
static Number softplus_of(Number x) { return fmax(x, 0) + log1p(exp(-fabs(x))); }
static Number gelu_of(Number x) { return REAL(0.5) * x * (1 + erf(x * REAL(0.7071067811865476))); }
static Number gelu_tanh_of(Number x) {
  return REAL(0.5) * x * (1 + tanh(REAL(0.7978845608028654) * (x + REAL(0.044715) * x * x * x)));
}
static Number swish_of(Number x) { return x / (1 + exp(-x)); }
static Number hard_swish_of(Number x) { return x * clip_of(x / 6 + REAL(0.5), 0, 1); }
static Number div_of(Number a, Number b, global Fault* fault) { return a / b; }
static Number fmod_of(Number a, Number b, global Fault* fault) { return fmod(a, b); }
#else
static bool is_missing(Number x) { return false; }
static Number div_of(Number a, Number b, global Fault* fault) {
  if (b == 0) report(fault, FAULT_DIVISION, 0, 0);
  // The least integer divided by -1 traps, just as a division by zero does.
  const bool negates = b < 0 && b == (Number)-1;
  return negates ? (Number)(0 - (ulong)a) : a / (b == 0 || negates ? 1 : b);
}
static Number fmod_of(Number a, Number b, global Fault* fault) { return a - (ulong)div_of(a, b, fault) * b; }
static Number bit_and_of(Number a, Number b) { return a & b; }
static Number bit_or_of(Number a, Number b) { return a | b; }
static Number bit_xor_of(Number a, Number b) { return a ^ b; }
static Number shift_left_of(Number a, Number b) { return (ulong)b < 64 ? a << b : 0; }
static Number shift_right_of(Number a, Number b) { return (ulong)b < 64 ? a >> b : -(Number)(a < 0); }
#endif

static Number abs_of(Number x) { return x <= 0 ? 0 - x : x; }
static Number neg_of(Number x) { return -x; }
static Number sign_of(Number x) { return x > 0 ? 1 : x < 0 ? (Number)-1 : x; }
static Number add_of(Number a, Number b) { return a + b; }
static Number sub_of(Number a, Number b) { return a - b; }
static Number mul_of(Number a, Number b) { return a * b; }
static Number min_of(Number a, Number b) { return a < b || is_missing(a) ? a : b; }
static Number max_of(Number a, Number b) { return a > b || is_missing(a) ? a : b; }
static Number mod_of(Number a, Number b, global Fault* fault) {
  const Number remainder = fmod_of(a, b, fault);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}
static Number prelu_of(Number x, Number slope) { return x < 0 ? x * slope : x; }
static Number equal_of(Number a, Number b) { return a == b; }
static Number less_of(Number a, Number b) { return a < b; }
static Number where_of(Number condition, Number a, Number b) { return condition != 0 ? a : b; }

#ifdef KERNEL_map
// Copies, conversions and whole chains of maps. Neighbouring work items write neighbouring elements.
KERNEL map(RESULT_PARAMETERS, uint count, global const DATA* data, Walk elements) {
  const uint index = get_global_id(0);
  if (index < count) FINISH(index, LOAD_DATA(locate(elements, index)));
}
#endif
