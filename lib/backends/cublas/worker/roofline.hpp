#pragma once

#include "backends/cublas/worker/card.hpp"
#include "work/roofline.hpp"

namespace triroute::cublas {

/// A peak is that of bare cuBLAS, on large square matrices that are already on the card.
Roofline measure_roofline(Card& card, std::span<const Precision> precisions);

}  // namespace triroute::cublas
