// Einsum, as transposes around one matrix product for each further operand.
#include <algorithm>

#include "work/onnx/operators/operators.hpp"

namespace triroute::nn {
namespace {

/// An operand with one character for each axis. The axes under an ellipsis get codes below any letter's.
struct Labelled {
  Term term;
  std::string labels;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

template <typename Test>
std::string select(std::string labels, Test test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

std::string spell_ellipsis(std::string labels, int axes) {
  const std::size_t dots = labels.find("...");
  if (dots == std::string::npos) return labels;
  std::string codes;
  for (int code = axes; code > 0; --code) codes += static_cast<char>(code);
  return labels.replace(dots, 3, codes);
}

Shape extents(const Labelled& x, std::string_view labels) {
  Shape shape;
  for (const char label : labels) shape.push_back(x.term.shape()[x.labels.find(label)]);
  return shape;
}

/// With its axes in the order of `wanted`, summed over the others.
Term arrange(const Labelled& x, const std::string& wanted) {
  Axes summed;
  Axes order;
  for (const char label : wanted) {
    if (!has(x.labels, label)) throw Invalid("its result has an axis that no operand has");
    order.push_back(static_cast<int>(x.labels.find(label)));
  }
  for (int axis = 0; axis < x.term.rank(); ++axis) {
    if (!has(wanted, x.labels[axis])) summed.push_back(axis);
  }
  order.insert(order.end(), summed.begin(), summed.end());
  return reshape(transpose(reduce(x.term, Reduce::Kind::sum, summed), order), extents(x, wanted));
}

Labelled contract(const Labelled& a, const Labelled& b, const std::string& kept) {
  const std::string stack = select(a.labels, [&](char c) { return has(b.labels, c) && has(kept, c); });
  const std::string inner = select(a.labels, [&](char c) { return has(b.labels, c) && !has(kept, c); });
  const std::string rows = select(a.labels, [&](char c) { return !has(b.labels, c) && has(kept, c); });
  const std::string columns = select(b.labels, [&](char c) { return !has(a.labels, c) && has(kept, c); });
  const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    Shape shape = extents(x, stack);
    shape.insert(shape.end(), {element_count(extents(x, down)), element_count(extents(x, across))});
    return reshape(arrange(x, stack + down + across), shape);
  };
  const Term product = matmul(matrices(a, rows, inner), matrices(b, inner, columns));
  Shape shape(product.shape().begin(), product.shape().end() - 2);
  for (const Shape& part : {extents(a, rows), extents(b, columns)}) shape.insert(shape.end(), part.begin(), part.end());
  return {reshape(product, shape), stack + rows + columns};
}

Labelled label(Term term, const std::string& text) {
  Labelled x{term, spell_ellipsis(text, term.rank() + 3 - static_cast<int>(text.size()))};
  if (std::ssize(x.labels) != term.rank()) throw Invalid("\"{}\" does not label {} axes", text, term.rank());
  for (const char c : x.labels) {
    if (x.labels.find(c) != x.labels.rfind(c)) throw Refusal("diagonals, as in \"{}\", are not supported", text);
  }
  return x;
}

}  // namespace

Terms einstein_sum(Call& call) {
  const std::string equation = select(call.text("equation"), [](char c) { return c != ' '; });
  const std::size_t arrow = std::min(equation.find("->"), equation.size());
  std::vector<Labelled> operands;
  std::string all;
  for (std::size_t start = 0, end = 0; start <= arrow; start = end + 1) {
    end = std::min(equation.find(',', start), arrow);
    operands.push_back(label(call[operands.size()], equation.substr(start, end - start)));
    all += operands.back().labels;
  }
  std::string single = select(all, [&](char c) { return c > kMostAxes && all.find(c) == all.rfind(c); });
  std::sort(single.begin(), single.end());
  int ellipsis_axes = 0;
  while (has(all, static_cast<char>(ellipsis_axes + 1))) ++ellipsis_axes;
  const std::string wanted =
      spell_ellipsis(arrow < equation.size() ? equation.substr(arrow + 2) : "..." + single, ellipsis_axes);

  Labelled result = operands.front();
  all.erase(0, result.labels.size());
  for (std::size_t i = 1; i < operands.size(); ++i) {
    all.erase(0, operands[i].labels.size());
    result = contract(result, operands[i], wanted + all);
  }
  return arrange(result, wanted);
}

}  // namespace triroute::nn
