// How a model's items are best spread over batches and threads.
#pragma once

#include "work/onnx/graph.hpp"

namespace triroute::onednn {

/// The number of items to run together, where each lane has `items_per_lane` in all. 1 for a model that mixes them.
std::int64_t best_batch(const nn::Graph& single, std::int64_t items_per_lane);

/// Whether packing weights afresh for each item costs less than keeping a packed copy.
inline bool are_few(std::int64_t items_per_lane) { return items_per_lane <= 2; }

/// 1 where there are enough items to keep every core busy, or they are too small to share out.
int best_threads(const nn::Graph& single, std::int64_t items, int cores);

}  // namespace triroute::onednn
