#include "backends/opencl/kernel/user_program.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <sstream>

#include "backends/opencl/type_names.hpp"
#include "core/text.hpp"

namespace triroute::opencl {
namespace {

constexpr std::array<std::size_t, 6> kLengths{1, 2, 3, 4, 8, 16};
constexpr auto kQualifiers = keywords("const", "volatile", "restrict", "signed", "__global", "__constant", "__local");

/// Built-in types are numbered by element and then by length.
ValueType built_in(std::size_t number) {
  const auto element = static_cast<DType>(number / kLengths.size());
  const std::size_t length = kLengths[number % kLengths.size()];
  return {element, length, size_of(element) * std::bit_ceil(length)};
}
constexpr std::size_t kBuiltIns = static_cast<std::size_t>(DType::boolean) * kLengths.size();

std::optional<ValueType> find_built_in(std::string_view name) {
  if (name == "void") return ValueType{};
  for (std::size_t number = 0; number < kBuiltIns; ++number) {
    if (const ValueType type = built_in(number); name == opencl_name(*type.element, type.length)) return type;
  }
  return std::nullopt;
}

/// Drivers differ in how they spell one type: "uint*", "const unsigned int *".
std::string plain_name(const Parameter& parameter) {
  std::istringstream words(parameter.type.substr(0, parameter.type.find('*')));
  std::string name;
  for (std::string word; words >> word;) {
    if (std::ranges::count(kQualifiers, word) > 0) continue;
    if (name == "unsigned")
      name = "u";
    else if (!name.empty())
      name += ' ';
    name += word;
  }
  return name;
}

/// A kernel that writes each type's size, and one more than its number where it is a built-in type by another name.
std::string type_query(const std::map<std::string, ValueType>& types) {
  std::string text = "\n__kernel void triroute_types(__global ulong* triroute_facts) {\n";
  for (const auto& entry : types) {
    text += fmt::format("*triroute_facts++ = sizeof({});\n*triroute_facts++ = 0\n", entry.first);
    for (std::size_t number = 0; number < kBuiltIns; ++number) {
      const ValueType type = built_in(number);
      if (type.element == DType::f16) continue;  // naming these takes a pragma that the program may not have
      text += fmt::format("#if defined(__clang__){}\n+ {} * __builtin_types_compatible_p({}, {})\n#endif\n",
                          type.element == DType::f64 ? " && defined(cl_khr_fp64)" : "", number + 1, entry.first,
                          opencl_name(*type.element, type.length));
    }
    text += ";\n";
  }
  return text + "}\n";
}

std::string run_type_query(const Unit& unit, const cl::Program& query, std::size_t bytes) {
  const cl::Buffer buffer(unit.context(), CL_MEM_WRITE_ONLY, bytes);
  cl::Kernel kernel(query, "triroute_types");
  kernel.setArg(0, buffer);
  const cl::CommandQueue queue = unit.new_queue();
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, 1, 1);
  std::string facts(bytes, '\0');
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, facts.data());
  return facts;
}

SignedProgram compile(const Unit& unit, const std::string& text, const std::string& options) {
  try {
    return unit.build_with_signatures(text, options);
  } catch (const BuildFailure& failure) {
    const std::string_view log = trim(std::string_view(failure.log).substr(0, failure.log.find('\0')));
    throw Error("its source does not compile{}:\n{}", options.empty() ? "" : " with the options " + options,
                log.empty() ? trim(failure.what()) : log);
  }
}

}  // namespace

bool is_opaque(const Parameter& parameter) {
  const std::string name = plain_name(parameter);
  return name == "sampler_t" || name == "queue_t" ||
         (parameter.space != AddressSpace::by_value && name.find("image") != std::string::npos &&
          parameter.type.find('*') == std::string::npos);
}

UserProgram::UserProgram(Unit unit, const std::string& text, const std::string& options)
    : unit_(std::move(unit)), built_(compile(unit_, text, options)) {
  for (const auto& signature : built_.signatures) {
    for (const Parameter& parameter : signature.second) {
      const std::string name = plain_name(parameter);
      if (!find_built_in(name) && !is_opaque(parameter) && parameter.space != AddressSpace::local) declared_[name];
    }
  }
  if (!declared_.empty()) ask_compiler(text, options);
}

void UserProgram::ask_compiler(const std::string& text, const std::string& options) {
  std::vector<cl_ulong> facts(2 * declared_.size());
  const std::size_t bytes = facts.size() * sizeof(cl_ulong);
  try {
    unit_
        .answer_of(text + type_query(declared_), options + " -w",
                   [&](const cl::Program& query) { return run_type_query(unit_, query, bytes); })
        .copy(reinterpret_cast<char*>(facts.data()), bytes);
  } catch (const BuildFailure&) {
    return;  // one has no name or no size, so only the driver's own check of sizes is left
  }
  auto fact = facts.begin();
  for (auto& entry : declared_) {
    entry.second.size = *fact++;
    if (const cl_ulong number = *fact++; number > 0 && number <= kBuiltIns) entry.second = built_in(number - 1);
  }
}

ValueType UserProgram::type_of(const Parameter& parameter) const {
  const std::string name = plain_name(parameter);
  const auto declared = declared_.find(name);
  return declared != declared_.end() ? declared->second : find_built_in(name).value_or(ValueType{});
}

}  // namespace triroute::opencl
