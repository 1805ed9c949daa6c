#include "backends/openvino/worker/compiler.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "backends/openvino/ability.hpp"
#include "io/file.hpp"
#include "io/surroundings.hpp"

namespace triroute::openvino {
namespace {

namespace fs = std::filesystem;

/// Each variant holds the weights again, in memory and on disk.
constexpr std::size_t kBytesInMemory = std::size_t{1} << 30;
constexpr std::size_t kBytesOnDisk = std::size_t{2} << 30;
constexpr std::size_t kMostVariants = 128;

ov::AnyMap settings_for(const Work& work, const Device& device, const ProgramOptions& options) {
  if (device.device_class == DeviceClass::npu) return {};
  const int streams = std::clamp<std::int64_t>(device.slots / options.threads, 1, work.items);
  // Left to itself it would use bf16, quantise activations, and take and pin every core.
  return {ov::hint::inference_precision(ov::element::Type(std::string(name_of(options.precision)))),
          ov::hint::dynamic_quantization_group_size(0),
          ov::num_streams(streams),
          ov::inference_num_threads(streams * options.threads),
          ov::hint::enable_cpu_pinning(false),
          ov::hint::enable_hyper_threading(true)};
}

/// Empty where there is none that can be written to.
std::string folder_of_compiled_models() {
  if (cache_folder().empty()) return "";
  const std::string folder = cache_folder() + "/openvino/compiled";
  std::error_code failed;
  fs::create_directories(folder, failed);
  return failed ? "" : folder;
}

/// Keeps the newest files that fit, and always one.
void trim_folder(const std::string& folder) {
  std::error_code gone;
  std::multimap<fs::file_time_type, std::string, std::greater<>> newest_first;
  for (const std::string& path : entries_of(folder)) newest_first.emplace(fs::last_write_time(path, gone), path);
  std::size_t bytes = 0;
  for (const auto& [time, path] : newest_first) {
    const std::size_t size = fs::file_size(path, gone);
    if (gone) continue;
    if (bytes > 0 && bytes + size > kBytesOnDisk) fs::remove(path, gone);
    bytes += size;
  }
}

void require_placement(const ov::CompiledModel& compiled, const std::string& plugin) {
  // A list from most plugins, and a single name from some.
  const auto placed = compiled.get_property(ov::execution_devices.name()).as<std::string>();
  std::istringstream names(placed);
  const std::vector<std::string> devices(std::istream_iterator<std::string>{names}, {});
  if (devices.empty() || !std::ranges::all_of(devices, [&](const auto& name) { return name.starts_with(plugin); }))
    throw Error("OpenVINO was asked for {}, but placed the model on \"{}\"", plugin, placed);
}

}  // namespace

Compiler::Compiler(const Work& work, const Device& device, const ProgramOptions& options)
    : network_(work), device_(device), settings_(settings_for(work, device, options)) {
  if (network_.typical()) variant_for(*network_.typical());
}

std::shared_ptr<Variant> Compiler::variant_for(const std::vector<TensorType>& inputs) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(variants_, inputs, &Variant::inputs);
  if (known != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, known);
  } else {
    variants_.push_front(
        std::make_shared<Variant>(Variant{inputs, compile(inputs), std::vector<ov::InferRequest>(device_.slots)}));
    if (variants_.size() > std::clamp<std::size_t>(kBytesInMemory / (network_.weight_bytes() + 1), 2, kMostVariants))
      variants_.pop_back();
  }
  return variants_.front();
}

ov::CompiledModel Compiler::compile(const std::vector<TensorType>& inputs) const {
  // For the CPU, writing a rare shape out takes longer than compiling it again would.
  const bool worth_keeping = device_.device_class == DeviceClass::npu || inputs == network_.typical();
  const std::string folder = worth_keeping ? folder_of_compiled_models() : "";
  ov::AnyMap settings = settings_;
  if (!folder.empty()) settings.insert(ov::cache_dir(folder));
  ov::CompiledModel compiled = core().compile_model(network_.bound_to(inputs), plugin_for(device_), settings);
  require_placement(compiled, plugin_for(device_));
  trim_folder(folder);
  return compiled;
}

}  // namespace triroute::openvino
