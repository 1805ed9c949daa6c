#include "exec/result_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace triroute::exec {
namespace {

/// The shortest digits that read back the same. JSON has no infinity or NaN, so there they are null.
void append_element(std::string& out, const Tensor& tensor, std::size_t index, bool json) {
  visit_dtype(tensor.dtype, [&]<typename T>(T /*element*/) {
    const T value = tensor.elements<T>()[index];
    if constexpr (std::is_integral_v<T>) {
      fmt::format_to(std::back_inserter(out), "{}", +value);
    } else if (const auto number = static_cast<std::conditional_t<sizeof(T) == 8, double, float>>(value);
               json && !std::isfinite(number)) {
      out += "null";
    } else {
      // fmt's own way to keep the point gives "1." from version 10, which is not JSON.
      const std::size_t start = out.size();
      fmt::format_to(std::back_inserter(out), "{}", number);
      if (out.find_first_not_of("-0123456789", start) == std::string::npos) out += ".0";
    }
  });
}

void append_nested(std::string& out, const Tensor& tensor, std::size_t axis, std::size_t& next) {
  if (axis == tensor.shape.size()) return append_element(out, tensor, next++, true);
  out += '[';
  for (std::int64_t i = 0; i < tensor.shape[axis]; ++i) {
    if (i > 0) out += ", ";
    append_nested(out, tensor, axis + 1, next);
  }
  out += ']';
}

/// Always quoted, and never a formula to a spreadsheet.
std::string csv_quoted(std::string_view text) {
  std::string out = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char c : as_utf8(text)) out.append(c == '"' ? 2 : 1, c);
  return out + '"';
}

std::vector<std::size_t> ranked(const Ranking& ranking, const Tensor& scores) {
  const std::vector<double> values = to_doubles(scores);
  if (!ranking.labels.empty() && ranking.labels.size() != values.size()) {
    throw Error("the model gives {}, but there are {}", counted(values.size(), "score"),
                counted(ranking.labels.size(), "label"));
  }
  return best_classes(values, ranking.top_k);
}

/// A line's fractional numbers, and the rest of it with their places marked.
std::pair<std::string, Tensor> split_numbers(std::string_view line) {
  std::string rest;
  std::vector<double> numbers;
  for (bool quoted = false; !line.empty();) {
    double number = 0;
    const bool starts_number = !quoted && line.find_first_of("-0123456789") == 0;
    const std::size_t length =
        starts_number ? std::from_chars(line.data(), line.data() + line.size(), number).ptr - line.data() : 0;
    const std::string_view token = line.substr(0, std::max<std::size_t>(length, quoted && line[0] == '\\' ? 2 : 1));
    if (token == "\"") quoted = !quoted;
    if (length > 0 && token.find_first_of(".e") != std::string_view::npos) {
      numbers.push_back(number);
      rest += '#';
    } else if (quoted || token != " ") {
      rest += token;
    }
    line.remove_prefix(token.size());
  }
  const Tensor tensor = Tensor::allocate(DType::f64, {std::ssize(numbers)});
  std::ranges::copy(numbers, tensor.elements<double>().begin());
  return {rest, tensor};
}

}  // namespace

std::vector<std::size_t> best_classes(std::span<const double> scores, std::size_t count) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](std::size_t index) {
    return std::pair<double, std::size_t>(std::isnan(scores[index]) ? INFINITY : -scores[index], index);
  };
  std::ranges::partial_sort(order, order.begin() + std::min(count, order.size()), {}, rank);
  order.resize(std::min(count, order.size()));
  return order;
}

std::string jsonl_line(const Ranking& ranking, std::string_view item, std::span<const std::string> names,
                       std::span<const Tensor> tensors) {
  std::string out = "{\"item\": " + json_quoted(item);
  if (ranking.top_k > 0) {
    out += ", \"top\": [";
    for (const std::size_t index : ranked(ranking, tensors.front())) {
      out += fmt::format(R"({}{{"index": {}, "label": {}, "score": )", out.ends_with('[') ? "" : ", ", index,
                         json_quoted(ranking.labels.empty() ? std::to_string(index) : ranking.labels[index]));
      append_element(out, tensors.front(), index, true);
      out += '}';
    }
    return out + "]}\n";
  }
  const bool several = tensors.size() > 1;
  out += several ? ", \"outputs\": {" : ", \"values\": ";
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (several) out += fmt::format("{}{}: ", i > 0 ? ", " : "", json_quoted(names[i]));
    std::size_t next = 0;
    append_nested(out, tensors[i], 0, next);
  }
  return out + (several ? "}}\n" : "}\n");
}

std::string csv_header(const Ranking& ranking, std::span<const std::string> names, std::span<const Tensor> tensors) {
  if (ranking.top_k > 0) return "item,rank,index,label,score\n";
  std::string out = "item";
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    for (std::int64_t column = 0; column < element_count(tensors[i].shape); ++column) {
      out += ',' + csv_quoted(fmt::format("{}_{}", names[i], column));
    }
  }
  return out + '\n';
}

std::string csv_rows(const Ranking& ranking, std::string_view item, std::span<const Tensor> tensors) {
  std::string out;
  if (ranking.top_k > 0) {
    int rank = 0;
    for (const std::size_t index : ranked(ranking, tensors.front())) {
      out += fmt::format("{},{},{},{},", csv_quoted(item), ++rank, index,
                         csv_quoted(ranking.labels.empty() ? std::to_string(index) : ranking.labels[index]));
      append_element(out, tensors.front(), index, false);
      out += '\n';
    }
    return out;
  }
  out = csv_quoted(item);
  for (const Tensor& tensor : tensors) {
    for (std::int64_t column = 0, count = element_count(tensor.shape); column < count; ++column)
      append_element(out += ',', tensor, column, false);
  }
  return out + '\n';
}

std::string text_difference(std::string_view found, std::string_view wanted, const Tolerance& tolerance) {
  const std::vector<std::string_view> ours = split_lines(found);
  const std::vector<std::string_view> theirs = split_lines(wanted);
  if (ours.size() != theirs.size())
    return fmt::format("it has {}, not {}", counted(ours.size(), "line"), theirs.size());
  for (std::size_t line = 0; line < ours.size(); ++line) {
    const auto [our_text, our_numbers] = split_numbers(ours[line]);
    const auto [their_text, their_numbers] = split_numbers(theirs[line]);
    const std::string how = our_text == their_text ? difference(our_numbers, their_numbers, tolerance)
                                                   : fmt::format("it is {}", ours[line].substr(0, 200));
    if (!how.empty()) return fmt::format("at line {}, {}", line + 1, how);
  }
  return {};
}

}  // namespace triroute::exec
