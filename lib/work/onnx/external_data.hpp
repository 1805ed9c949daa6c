#pragma once

#include <map>
#include <string>

#include "core/bytes.hpp"

namespace triroute::nn {

/// The `size` bytes of a tensor that the model at `model_path` keeps in another file, which `keys` locate.
/// Throws Failure where that file is missing, is too short, or lies outside the model's folder.
Bytes read_external_data(const std::string& model_path, const std::map<std::string, std::string>& keys,
                         std::size_t size);

}  // namespace triroute::nn
