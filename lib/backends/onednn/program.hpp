#pragma once

#include "device/backend.hpp"

namespace triroute::onednn {

class WeightStore;

std::unique_ptr<Program> make_program(const InferWork& work, const ProgramOptions& options, std::int64_t items_per_lane,
                                      WeightStore& store);

}  // namespace triroute::onednn
