#pragma once

#include "backends/cublas/worker/card.hpp"
#include "device/backend.hpp"

namespace triroute::cublas {

std::unique_ptr<Program> make_program(Card& card, const Work& work, const ProgramOptions& options);

}  // namespace triroute::cublas
