#include "manifest/values.hpp"

#include "core/text.hpp"

namespace triroute {

Quantity read_quantity(const Node& node, Dimension dimension) {
  const std::string text = node.text();
  return at_place(node.place(), [&] { return parse_quantity(text, dimension); });
}

Placed<Quantity> positive_quantity(const std::string& text, const std::string& place, Dimension dimension) {
  const Quantity quantity = at_place(place, [&] { return parse_quantity(text, dimension); });
  if (quantity.value == 0)
    throw Invalid("{}: nothing can keep a limit of zero; give a larger one, or leave it out", place);
  return {quantity, place};
}

std::vector<Selector> read_selectors(const Node& node) {
  std::vector<Selector> selectors;
  for (const Node& selector : node.one_or_many())
    selectors.push_back({lowercase(trim(selector.text())), selector.place()});
  if (selectors.empty()) node.fail("the list is empty; name a device such as \"cpu\", or leave the key out");
  return selectors;
}

}  // namespace triroute
