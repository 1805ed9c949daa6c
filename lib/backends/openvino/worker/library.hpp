// OpenVINO's types and errors in triroute's terms.
#pragma once

#include <openvino/runtime/core.hpp>

#include "core/tensor.hpp"

namespace triroute::openvino {

ov::Core& core();

/// Throws Error for a type that triroute has not.
DType dtype_of(const ov::element::Type& type);

/// The cause in one of OpenVINO's messages, on one line and without the places in its source.
std::string gist_of(const std::exception& exception);

}  // namespace triroute::openvino
