// The steps that triroute's own kernels do better than oneDNN. Each gives nothing where they do not.
#pragma once

#include "backends/onednn/assembler.hpp"

namespace triroute::onednn::avx512 {

inline constexpr const char* kFloatingPoint = "triroute:avx512";
inline constexpr const char* kFixedPoint = "triroute:avx512_vnni_i16";

#if defined(__x86_64__)
/// AMX is faster than this.
inline bool has_fixed_point(Precision precision) {
  return precision == Precision::bf16 && is_native(precision) && is_native(Precision::i8) && !has_amx();
}

/// One of the names above.
std::optional<std::string> implementation_for(const nn::Graph& graph, const nn::Node& convolution, Precision precision);
std::optional<Placed> lower_convolution(Assembler& assembler, const nn::Node& node);

/// Whether `multiply_points` can narrow such a convolution. bf16 itself is too coarse for Winograd's transforms.
bool has_narrow_points(std::int64_t outputs, std::int64_t inputs, Precision precision);
/// The products of a convolution by Winograd's method. Both arrays are (points, `tiles` or more, channels).
std::optional<Step> multiply_points(Assembler& assembler, const nn::Node& node, const Placed& points,
                                    const Placed& products, std::int64_t tiles);

bool takes_map(const nn::Map& map);
/// Between dense arrays of one layout, which may be the same.
void add_map(Assembler& assembler, const Placed& from, const Placed& to);

/// Gives each softmax that `lower_softmax` will take the factor and the addend before it, as second and third inputs.
void absorb_into_softmax(nn::Graph& graph);
std::optional<Placed> lower_softmax(Assembler& assembler, const nn::Node& node);
#else
inline std::optional<std::string> implementation_for(const nn::Graph&, const nn::Node&, Precision) { return {}; }
inline std::optional<Placed> lower_convolution(Assembler&, const nn::Node&) { return {}; }
inline std::optional<Step> multiply_points(Assembler&, const nn::Node&, const Placed&, const Placed&, std::int64_t) {
  return {};
}
inline bool has_narrow_points(std::int64_t, std::int64_t, Precision) { return false; }
inline bool takes_map(const nn::Map&) { return false; }
inline void add_map(Assembler&, const Placed&, const Placed&) {}
inline void absorb_into_softmax(nn::Graph&) {}
inline std::optional<Placed> lower_softmax(Assembler&, const nn::Node&) { return {}; }
#endif

}  // namespace triroute::onednn::avx512
