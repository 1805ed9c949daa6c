// `matmul` jobs on the CPU.
#pragma once

#include "device/backend.hpp"

namespace triroute::onednn {

class WeightStore;

Support matmul_support(const Work& work, Precision precision, int cores);

std::unique_ptr<Program> make_matmul_program(const Work& work, const ProgramOptions& options, WeightStore& store);

}  // namespace triroute::onednn
