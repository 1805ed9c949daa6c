// Between an item's tensors and the arrangement that the card wants.
#pragma once

#include "backends/cublas/arrangement.hpp"

namespace triroute::cublas {

/// Of each line of a factor of bytes, as it is stored. Empty unless the other factor is unsigned.
using LineSums = std::vector<std::uint32_t>;

/// Writes factor `side` of an item to `to`. cuBLAS has no unsigned bytes, so those are stored less 128.
LineSums pack(const Arrangement& arrangement, int side, const Tensor& tensor, std::byte* to);

/// One item's result: without padding, with what storing unsigned bytes took off, and with c.
Tensor unpack(const Arrangement& arrangement, const std::byte* from, std::array<const LineSums*, 2> sums,
              std::span<const Tensor> operands);

}  // namespace triroute::cublas
