// Which models and products run on OpenCL, and how. Answered from a description, so no driver is needed.
#pragma once

#include "device/backend.hpp"

namespace triroute::opencl {

/// A second route on Intel's GPUs, for `infer` and `matmul` only: the same kernels, with oneDNN in place of CLBlast.
inline constexpr std::string_view kOneDnnRuntime = "onednn";
std::optional<Description> onednn_route(const Description& opencl);

Support model_support(const Description& description, const Work& work, Precision precision);
std::vector<SupportEntry> model_entries(const Description& description, const Work* work);

Support matmul_support(const Description& description, const Work& work, Precision precision);
std::vector<SupportEntry> matmul_entries(const Description& description, const Work* work);

}  // namespace triroute::opencl
