#include "manifest/kernel_steps.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "core/parse.hpp"
#include "core/range.hpp"
#include "core/text.hpp"
#include "manifest/values.hpp"

namespace triroute {
namespace {

using Form = kernel::Argument::Form;
using Origin = kernel::Variable::Source;

constexpr auto kNumberTypes = std::span(kKeywords<DType>).first<static_cast<std::size_t>(DType::boolean)>();

/// The 1 of ".shape[1]".
std::optional<int> axis_in(std::string_view text) {
  constexpr std::string_view kStart = ".shape[";
  if (!text.starts_with(kStart) || !text.ends_with(']')) return std::nullopt;
  return parse_number<int>(text.substr(kStart.size(), text.size() - kStart.size() - 1));
}

std::size_t padded(std::size_t size, std::size_t alignment) { return divide_up(size, alignment) * alignment; }

std::pair<std::string, Node> only_member(const Node& node) {
  if (!node.is_object() || node.members().size() != 1)
    node.fail(R"(expected one type and its value, such as {{"f32": 0.5}} or {{"u32": [3, 3]}})");
  return node.members().front();
}

}  // namespace

std::string KernelStepReader::place_of(const Node& node) const {
  const std::string place = node.place();
  return place.substr(place.find_first_not_of(".: ", job_place_.size()));
}

std::vector<std::string> KernelStepReader::array_names() const {
  std::vector<std::string> names(recipe_.arrays());
  for (int array = 0; array < recipe_.arrays(); ++array) names[array] = recipe_.array_name(array);
  return names;
}

std::optional<int> KernelStepReader::find_array(std::string_view name) const {
  for (int array = 0; array < recipe_.arrays(); ++array) {
    if (recipe_.array_name(array) == name) return array;
  }
  return std::nullopt;
}

int KernelStepReader::array(const Node& node) const {
  const std::string name = node.text();
  if (const auto array = find_array(name)) return *array;
  node.fail("\"{}\" is not an operand or a buffer; {}", name,
            recipe_.arrays() == 0 ? "declare it under \"buffers\"" : suggest(name, array_names()));
}

int KernelStepReader::add_variable(const kernel::Variable& variable) {
  recipe_.variables.push_back(variable);
  return static_cast<int>(recipe_.variables.size()) - 1;
}

Expression::Meaning KernelStepReader::meaning_of(const std::string& name) {
  for (const auto& [counter, variable] : std::views::reverse(counters_)) {
    if (name != counter && name != "iteration") continue;
    named_counter_ = true;
    return variable;
  }
  if (const auto variable = vars_.find(name); variable != vars_.end()) return used_vars_[name] = variable->second;
  if (name == "index") return add_variable({Origin::index});
  if (name == "iteration") throw Error("there is an \"iteration\" only within the steps of a \"repeat\"");
  const std::size_t dot = std::min(name.find('.'), name.size());
  if (const auto array = find_array(name.substr(0, dot))) {
    if (name.substr(dot) == ".size") return add_variable({Origin::size, *array});
    if (const auto axis = axis_in(name.substr(dot))) return add_variable({Origin::extent, *array, *axis});
    throw Error("\"{0}\" is an array; use {0}.size or {0}.shape[0]", name.substr(0, dot));
  }
  std::vector<std::string> known = array_names();
  for (const auto& variable : vars_) known.push_back(variable.first);
  for (const auto& counter : counters_) known.push_back(counter.first);
  known.emplace_back("index");
  throw Error("unknown name \"{}\"; {}", name.substr(0, dot), suggest(name.substr(0, dot), known));
}

kernel::Formula KernelStepReader::formula(const Node& node) {
  if (!node.is_number() && !node.is_string()) node.fail(R"(expected a number, or an expression such as "n * 2")");
  std::string text = node.text();
  const Expression::Names names = [this](const std::string& name) { return meaning_of(name); };
  return {at_place(node.place(), [&] { return Expression(std::move(text), names); }), place_of(node)};
}

std::vector<kernel::Formula> KernelStepReader::formulas(const Node& node) {
  std::vector<kernel::Formula> all;
  for (const Node& element : node.one_or_many()) all.push_back(formula(element));
  return all;
}

void KernelStepReader::add_buffer(const std::string& name, const Node& node) {
  node.allow_keys({"shape", "dtype", "like"});
  if (find_array(name)) node.fail("an operand has this name already; give the buffer another");
  kernel::Buffer buffer{.name = name, .place = place_of(node)};
  // Keys have no order, so one buffer's shape cannot come from another's.
  std::vector<kernel::Buffer> others = std::exchange(recipe_.buffers, {});
  if (const auto like = node.find("like")) {
    buffer.like = find_array(like->text());
    if (!buffer.like) like->fail("\"{}\" is not an operand; name one, or give a \"shape\"", like->text());
  }
  if (!buffer.like || node.find("shape")) buffer.shape = formulas(node["shape"]);
  if (const auto dtype = node.find("dtype")) buffer.dtype = dtype->keyword<DType>();
  recipe_.buffers = std::move(others);
  recipe_.buffers.push_back(std::move(buffer));
}

std::vector<kernel::Step> KernelStepReader::steps(const Node& node) {
  std::vector<kernel::Step> all;
  for (const Node& element : node.elements()) all.push_back(step(element));
  if (all.empty()) node.fail(R"(the list is empty; add a step such as {{"kernel": "NAME", "global": 64, "args": []}})");
  return all;
}

kernel::Step KernelStepReader::step(const Node& node) {
  node.allow_keys(
      {"kernel", "global", "local", "offset", "args", "repeat", "while", "as", "steps", "swap", "fill", "value"});
  if (node.find("kernel")) {
    named_counter_ = false;
    recipe_.launches.push_back(launch(node));
    recipe_.launches.back().follows_loop = named_counter_;
    return {static_cast<int>(recipe_.launches.size()) - 1};
  }
  if (node.find("repeat")) return {repeat(node)};
  if (const auto swap = node.find("swap")) {
    node.allow_keys({"swap"});
    const std::vector<Node> pair = swap->elements();
    if (pair.size() != 2 || array(pair[0]) == array(pair[1])) swap->fail("expected the names of two arrays");
    return {kernel::Swap{array(pair[0]), array(pair[1])}};
  }
  if (const auto fill = node.find("fill")) {
    node.allow_keys({"fill", "value"});
    return {kernel::Fill{array(*fill), node.find("value") ? formula(node["value"])
                                                          : kernel::Formula{Expression("0", {}), place_of(node)}}};
  }
  if (node.find("while")) node.fail(R"("while" goes on a loop; add "repeat", the most passes to make)");
  node.fail(R"(a step needs one of "kernel", "repeat", "swap" or "fill")");
}

kernel::Repeat KernelStepReader::repeat(const Node& node) {
  node.allow_keys({"repeat", "while", "as", "steps"});
  kernel::Repeat loop{.count = formula(node["repeat"]), .counter = add_variable({Origin::counter})};
  if (const auto flag = node.find("while")) loop.flag = array(*flag);
  const std::string name = node.find("as") ? node["as"].text() : "iteration";
  if (vars_.contains(name))
    node.fail(R"(the loop's counter and one of the "vars" are both called "{}"; rename one)", name);
  counters_.emplace_back(name, loop.counter);
  loop.steps = steps(node["steps"]);
  counters_.pop_back();
  return loop;
}

kernel::Launch KernelStepReader::launch(const Node& node) {
  node.allow_keys({"kernel", "global", "local", "offset", "args"});
  kernel::Launch launch{.kernel = node["kernel"].text(), .place = place_of(node), .global = formulas(node["global"])};
  if (launch.global.empty() || launch.global.size() > 3)
    node["global"].fail("OpenCL launches in 1 to 3 dimensions, and this has {}", launch.global.size());
  for (const auto& [key, sizes] : {std::pair("local", &launch.local), std::pair("offset", &launch.offset)}) {
    if (!node.find(key)) continue;
    *sizes = formulas(node[key]);
    if (sizes->size() != launch.global.size())
      node[key].fail("it has {}, but \"global\" has {}", counted(sizes->size(), "dimension"), launch.global.size());
  }
  if (const auto arguments = node.find("args")) {
    for (const Node& element : arguments->elements()) launch.arguments.push_back(argument(element));
  }
  return launch;
}

kernel::Argument KernelStepReader::argument(const Node& node) {
  kernel::Argument argument{.place = place_of(node)};
  if (const auto named = node.is_string() ? find_array(node.text()) : std::nullopt) {
    argument.array = *named;
  } else if (node.is_string() || node.is_number()) {
    argument.form = Form::number;
    argument.fields.push_back({.elements = {formula(node)}});
  } else if (const auto [key, member] = only_member(node); key == "raw") {
    argument.form = Form::raw_array;
    argument.array = array(member);
  } else if (key == "local") {
    argument.form = Form::local;
    argument.fields.push_back({.elements = {formula(member)}});
  } else {
    if (!find_keyword(kNumberTypes, key)) node.allow_keys({"struct", "local", "raw"}, kNumberTypes);
    argument.form = key == "struct" ? Form::structure : Form::value;
    value(node, argument);
  }
  return argument;
}

std::size_t KernelStepReader::value(const Node& node, kernel::Argument& laid_out) {
  const auto [key, member] = only_member(node);
  if (find_keyword(kNumberTypes, key)) {
    laid_out.fields.push_back({*parse_keyword<DType>(key), formulas(member)});
    const kernel::Field& field = laid_out.fields.back();
    const std::size_t length = field.elements.size();
    if (length != 3 && (!std::has_single_bit(length) || length > 16))
      member.fail("a vector has 2, 3, 4, 8 or 16 elements, and this has {}", length);
    return laid_out.size = std::bit_ceil(length) * size_of(field.dtype);
  }
  node.allow_keys({"struct"}, kNumberTypes);
  std::size_t alignment = 0;
  for (const Node& element : member.elements()) {
    kernel::Argument inner;
    const std::size_t inner_alignment = value(element, inner);
    const std::size_t offset = padded(laid_out.size, inner_alignment);
    for (kernel::Field& field : inner.fields) laid_out.fields.emplace_back(std::move(field)).offset += offset;
    laid_out.size = offset + inner.size;
    alignment = std::max(alignment, inner_alignment);
  }
  if (alignment == 0) member.fail(R"(the list is empty; give each member in turn, such as {{"f32": 0.5}})");
  laid_out.size = padded(laid_out.size, alignment);
  return alignment;
}

}  // namespace triroute
