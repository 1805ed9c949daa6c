// Tensors as lines of .jsonl and .csv.
#pragma once

#include <span>
#include <string>

#include "work/job.hpp"

namespace triroute::exec {

/// The classes with the `count` highest scores, best first; of equal scores, the lower index.
std::vector<std::size_t> best_classes(std::span<const double> scores, std::size_t count);

/// `names` are those of `tensors`. With `top_k`, the first tensor is ranked in place of being listed.
std::string jsonl_line(const Ranking& ranking, std::string_view item, std::span<const std::string> names,
                       std::span<const Tensor> tensors);
std::string csv_header(const Ranking& ranking, std::span<const std::string> names, std::span<const Tensor> tensors);
std::string csv_rows(const Ranking& ranking, std::string_view item, std::span<const Tensor> tensors);

/// Empty where two such texts say the same, their fractional numbers within the tolerance line by line.
std::string text_difference(std::string_view found, std::string_view wanted, const Tolerance& tolerance);

}  // namespace triroute::exec
