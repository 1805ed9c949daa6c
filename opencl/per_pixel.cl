// A chain of per-pixel ops in one pass: table, gray, table, tensor, each of them optional. Follows pixel_math.h.
//
// Defined by the host: CHANNELS and RESULT_CHANNELS (fewer means gray); FIRST_TABLE, SECOND_TABLE, TENSOR, PLANAR and
// SWAP_RED_BLUE, each 0 or 1.
//
// A work item takes a quad, four pixels, so that it moves whole aligned words and its neighbours move the next ones.
// The host pads every image, and every result, to whole quads.

static inline int4 look_up(global const uchar* restrict table, int4 levels) {
  return (int4)(table[levels.x], table[levels.y], table[levels.z], table[levels.w]);
}

static inline int4 gray_of(int4 red, int4 green, int4 blue) {
  return (int4)(pixel_gray(red.x, green.x, blue.x), pixel_gray(red.y, green.y, blue.y),
                pixel_gray(red.z, green.z, blue.z), pixel_gray(red.w, green.w, blue.w));
}

static inline float4 normalized(int4 levels, float gain, float bias) {
  return (float4)(pixel_normalize(levels.x, gain, bias), pixel_normalize(levels.y, gain, bias),
                  pixel_normalize(levels.z, gain, bias), pixel_normalize(levels.w, gain, bias));
}

/// A quad, with a vector for each channel.
typedef struct {
  int4 red, green, blue, alpha;
} Quad;

static inline Quad load_quad(global const uchar4* restrict words) {
  const int4 a = convert_int4(words[0]);
#if CHANNELS == 1
  const Quad quad = {a, a, a, a};
#elif CHANNELS == 3
  const int4 b = convert_int4(words[1]), c = convert_int4(words[2]);
  const Quad quad = {(int4)(a.x, a.w, b.z, c.y), (int4)(a.y, b.x, b.w, c.z), (int4)(a.z, b.y, c.x, c.w), a};
#else
  const int4 b = convert_int4(words[1]), c = convert_int4(words[2]), d = convert_int4(words[3]);
  const Quad quad = {(int4)(a.x, b.x, c.x, d.x), (int4)(a.y, b.y, c.y, d.y), (int4)(a.z, b.z, c.z, d.z),
                     (int4)(a.w, b.w, c.w, d.w)};
#endif
  return quad;
}

#if TENSOR
typedef float Sample;
typedef float4 Samples;
#define SAMPLES(levels, channel) normalized(levels, gain.channel, bias.channel)
#else
typedef uchar Sample;
typedef uchar4 Samples;
#define SAMPLES(levels, channel) convert_uchar4(levels)
#endif

static inline void store_interleaved(global Samples* restrict words, Samples r, Samples g, Samples b, Samples a) {
#if RESULT_CHANNELS == 1
  words[0] = r;
#elif RESULT_CHANNELS == 3
  words[0] = (Samples)(r.x, g.x, b.x, r.y);
  words[1] = (Samples)(g.y, b.y, r.z, g.z);
  words[2] = (Samples)(b.z, r.w, g.w, b.w);
#else
  words[0] = (Samples)(r.x, g.x, b.x, a.x);
  words[1] = (Samples)(r.y, g.y, b.y, a.y);
  words[2] = (Samples)(r.z, g.z, b.z, a.z);
  words[3] = (Samples)(r.w, g.w, b.w, a.w);
#endif
}

/// Planes follow each other with no padding, so they are aligned only where `pixels` is a multiple of four.
static inline void store_in_plane(global Sample* restrict plane, uint pixels, uint first, Samples samples) {
  if (pixels % 4 == 0) {
    *(global Samples*)(plane + first) = samples;
    return;
  }
  plane[first] = samples.x;
  if (first + 1 < pixels) plane[first + 1] = samples.y;
  if (first + 2 < pixels) plane[first + 2] = samples.z;
  if (first + 3 < pixels) plane[first + 3] = samples.w;
}

/// `quads` in all, from images of `pixels` each. `tables` holds the two tables.
kernel void per_pixel(global const uchar* restrict input, global uchar* restrict output, uint pixels, uint quads,
                      global const uchar* restrict tables, float4 gain, float4 bias) {
  const uint index = get_global_id(0);
  if (index >= quads) return;

  Quad quad = load_quad((global const uchar4*)input + (size_t)index * CHANNELS);
#if FIRST_TABLE
  quad.red = look_up(tables, quad.red);
  quad.green = look_up(tables, quad.green);
  quad.blue = look_up(tables, quad.blue);
#endif
#if RESULT_CHANNELS < CHANNELS
  quad.red = gray_of(quad.red, quad.green, quad.blue);
#endif
#if SECOND_TABLE
  quad.red = look_up(tables + 256, quad.red);
#endif
  const Samples first = SAMPLES(SWAP_RED_BLUE ? quad.blue : quad.red, x);
  const Samples second = SAMPLES(quad.green, y);
  const Samples third = SAMPLES(SWAP_RED_BLUE ? quad.red : quad.blue, z);
  const Samples fourth = SAMPLES(quad.alpha, w);

  global Samples* const results = (global Samples*)output;
#if PLANAR && RESULT_CHANNELS > 1
  const uint position = index % ((pixels + 3) / 4);
  global Sample* const image = (global Sample*)(results + (size_t)(index - position) * RESULT_CHANNELS);
  store_in_plane(image, pixels, position * 4, first);
  store_in_plane(image + pixels, pixels, position * 4, second);
  store_in_plane(image + (size_t)pixels * 2, pixels, position * 4, third);
  if (RESULT_CHANNELS == 4) store_in_plane(image + (size_t)pixels * 3, pixels, position * 4, fourth);
#else
  store_interleaved(results + (size_t)index * RESULT_CHANNELS, first, second, third, fourth);
#endif
}
