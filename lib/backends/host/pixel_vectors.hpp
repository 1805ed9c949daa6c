// Vectors as wide as the instruction set of the file that includes this. Everything has internal linkage, and nothing
// uses the standard library's functions, so that the linker can never hand one build's code to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace triroute {
namespace {

using std::size_t;
using std::uint8_t;

#if defined(__AVX512BW__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

/// Of 32 bits.
constexpr int kLanes = kBytes / 4;

using U8 [[gnu::vector_size(kBytes)]] = std::uint8_t;
using U16 [[gnu::vector_size(kBytes)]] = std::uint16_t;
using I16 [[gnu::vector_size(kBytes)]] = std::int16_t;
using U32 [[gnu::vector_size(kBytes)]] = std::uint32_t;
using I32 [[gnu::vector_size(kBytes)]] = std::int32_t;
using F32 [[gnu::vector_size(kBytes)]] = float;
using U8x16 [[gnu::vector_size(16)]] = std::uint8_t;

/// The widest vector whose bytes one instruction can put in any order.
#if defined(__AVX512VBMI__)
using Shuffled = U8;
#else
using Shuffled = U8x16;
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are taken out of wider lanes by shifting");

template <typename Vector>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

/// For a loop that may be the first to touch an image. The processor's own prefetching stops at the end of each page;
/// this does not, and cannot fault.
template <typename Vector>
Vector load_streaming(const uint8_t* from) {
  __builtin_prefetch(from + 4096);
  return load<Vector>(from);
}

template <typename Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <typename To, typename From>
To bits_as(From vector) {
  return __builtin_bit_cast(To, vector);
}

template <typename T>
T smaller(T a, T b) {
  return a < b ? a : b;
}

// Bytes are widened where they lie, which needs no shuffle: a vector of them becomes two of 16 bits (the even bytes
// and the odd ones), or four of 32.

struct Halves {
  U16 even, odd;

  static Halves load_from(const uint8_t* from) {
    const U16 pairs = load<U16>(from);
    return {pairs & 0xFF, pairs >> 8};
  }
  friend Halves operator+(Halves a, Halves b) { return {a.even + b.even, a.odd + b.odd}; }
  friend Halves operator-(Halves a, Halves b) { return {a.even - b.even, a.odd - b.odd}; }
};

inline I32 quarter(U32 bytes, int index) { return bits_as<I32>((bytes >> (8 * index)) & 0xFF); }

inline U32 join_quarters(I32 a, I32 b, I32 c, I32 d) {
  return bits_as<U32>(a) | bits_as<U32>(b) << 8 | bits_as<U32>(c) << 16 | bits_as<U32>(d) << 24;
}

template <typename Vector>
constexpr int kCountOf = sizeof(Vector) / sizeof(Vector{}[0]);

template <auto kSource, typename Vector, int... kIndex>
Vector shuffle(Vector a, Vector b, std::integer_sequence<int, kIndex...> /*indices*/) {
  return __builtin_shufflevector(a, b, kSource(kIndex)...);
}

/// Element i is element `kSource(i)` of `a` followed by `b`.
template <auto kSource, typename Vector>
Vector shuffle(Vector a, Vector b) {
  return shuffle<kSource>(a, b, std::make_integer_sequence<int, kCountOf<Vector>>());
}

/// Transposes a square of vectors: interleaving its two halves log2(side) times does that.
template <typename Vector, int kSide>
[[gnu::always_inline]] inline void transpose(Vector (&square)[kSide]) {
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    Vector next[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      const Vector upper = square[i];
      const Vector lower = square[i + kSide / 2];
      next[2 * i] = shuffle<[](int at) { return at / 2 + at % 2 * kSide; }>(upper, lower);
      next[2 * i + 1] = shuffle<[](int at) { return (at + kSide) / 2 + at % 2 * kSide; }>(upper, lower);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) square[i] = next[i];
  }
}

#if defined(__AVX2__)
#if defined(__AVX512BW__)
using Native = __m512i;
#define NATIVE(name) _mm512_##name
#else
using Native = __m256i;
#define NATIVE(name) _mm256_##name
#endif

/// A pixel in each lane; with three channels, its top byte is of no use.
template <int kChannels>
U32 load_pixels(const uint8_t* from) {
  const U32 packed = load_streaming<U32>(from);
  if (kChannels == 4) return packed;
  // First four pixels to each 16 bytes, since bytes move cheaply only within those.
  const U8 fours = bits_as<U8>(shuffle<[](int at) { return at - at / 4; }>(packed, packed));
  return bits_as<U32>(shuffle<[](int at) { return at - at % 16 / 4; }>(fours, fours));
}

/// In each lane, the sum of two products of 16 bits.
inline I32 multiply_pairs(U32 pairs, int weights) {
  return bits_as<I32>(NATIVE(madd_epi16)(bits_as<Native>(pairs), bits_as<Native>(I32{} + weights)));
}

/// The lanes of four vectors of levels, one vector after another.
inline U32 narrow(I32 a, I32 b, I32 c, I32 d) {
  const auto pack = [](I32 x, I32 y) { return NATIVE(packus_epi32)(bits_as<Native>(x), bits_as<Native>(y)); };
  const U32 mixed = bits_as<U32>(NATIVE(packus_epi16)(pack(a, b), pack(c, d)));
  return shuffle<[](int at) { return at % (kLanes / 4) * 4 + at / (kLanes / 4); }>(mixed, mixed);
}
#undef NATIVE
#else
inline U32 narrow(I32 a, I32 b, I32 c, I32 d) {
  const I32 lanes[] = {a, b, c, d};
  U8 levels;
#pragma omp simd
  for (int i = 0; i < kBytes; ++i) levels[i] = load<std::int32_t>(reinterpret_cast<const uint8_t*>(lanes) + 4 * i);
  return bits_as<U32>(levels);
}
#endif

/// Calls `function.operator()<kChannels>()`.
template <typename Function>
void with_channels(int channels, Function function) {
  if (channels == 1) function.template operator()<1>();
  if (channels == 3) function.template operator()<3>();
  if (channels == 4) function.template operator()<4>();
}

}  // namespace
}  // namespace triroute
