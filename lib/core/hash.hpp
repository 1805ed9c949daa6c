#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace triroute {

/// A quick hash for cache keys. Chain several values by passing one result as the next `seed`.
std::uint64_t quick_hash(std::string_view bytes, std::uint64_t seed = 0);

/// Sixteen hexadecimal digits.
std::string to_hex(std::uint64_t hash);

std::string sha256_hex(std::string_view bytes);

}  // namespace triroute
