#include "exec/inputs.hpp"

#include <filesystem>

#include "io/npy.hpp"
#include "work/kernel.hpp"

namespace triroute::exec {
namespace {

/// The share of the run's memory that one stream may hold, whatever its consumer's appetite.
constexpr double kStreamShare = 0.25;

std::string too_large(std::size_t size, std::size_t limit) {
  return fmt::format("it takes {}, over the memory budget of {}; raise --memory", format_quantity(size, "B"),
                     format_quantity(limit, "B"));
}

}  // namespace

std::string result_extension(const Job& job) {
  return job.output ? std::filesystem::path(job.output->fill(0, job.naming->name(0), "")).extension().native() : "";
}

Inputs::Inputs(std::span<const Job> jobs, int job, const std::string& scratch_folder, std::size_t memory_limit,
               RangeSet wanted)
    : job_(jobs[job]), memory_limit_(memory_limit), wanted_(std::move(wanted)), feeds_(job_.operands.size()) {
  for (std::size_t operand = 0; operand < feeds_.size(); ++operand) {
    const int producer = job_.operands[operand].producer();
    if (producer < 0) continue;
    feeds_[operand].stream =
        std::make_unique<Stream>(scratch_folder, result_extension(jobs[producer]), memory_limit * kStreamShare);
  }
}

void Inputs::receive(int operand, std::int64_t first, std::span<const Item> results, bool spill) {
  const Range made{first, std::ssize(results)};
  for (const Range part : job_.operands[operand].shared ? std::vector{made} : wanted_.within(made)) {
    const std::span<const Item> wanted = results.subspan(part.first - first, part.count);
    std::vector<Item> items(wanted.begin(), wanted.end());
    for (Item& item : items) {
      if (const int output = job_.operands[operand].output; output >= 0 && item.ok())
        item.tensors = {Tensor(item.tensors[output])};
    }
    feeds_[operand].stream->put(part.first, std::move(items), spill);
  }
}

const Item& Inputs::shared_item(std::size_t operand) {
  Feed& feed = feeds_[operand];
  std::call_once(feed.loaded, [&] {
    feed.shared = (feed.stream ? feed.stream->take({0, 1}) : job_.operands[operand].source->read({0, 1})).front();
    if (feed.shared.ok()) feed.shared = decode(std::move(feed.shared));
  });
  return feed.shared;
}

Inputs::Parts Inputs::take(Range range) {
  Parts parts;
  for (std::size_t index = 0; index < feeds_.size(); ++index) {
    const Operand& operand = job_.operands[index];
    const std::size_t size = operand.source->type().value_or(TensorType()).byte_size();
    if (!feeds_[index].stream && size > memory_limit_) {
      parts.emplace_back(range.count, Item{.error = too_large(size, memory_limit_)});
    } else if (operand.shared) {
      parts.emplace_back(range.count, shared_item(index));
    } else {
      parts.push_back(feeds_[index].stream ? feeds_[index].stream->take(range) : operand.source->read(range));
    }
  }
  return parts;
}

void Inputs::give_back(Range range, Parts parts) {
  for (std::size_t index = 0; index < feeds_.size(); ++index) {
    if (feeds_[index].stream && !job_.operands[index].shared)
      feeds_[index].stream->put(range.first, std::move(parts[index]), false);
  }
}

Item Inputs::decode(Item part) const {
  const bool takes_files = job_.command() != nullptr && job_.operands.front().name.empty();
  if (takes_files || job_.work.kind() == Kind::abstract) return part;
  try {
    if (const auto* pixel = std::get_if<PixelWork>(&job_.work.action)) {
      return part.blob ? decode_pixel_input(*pixel, part.blob->content(), memory_limit_)
                       : adopt_pixel_input(*pixel, std::move(part));
    }
    if (!part.blob) return part;
    const Bytes content = part.blob->content();
    if (content.size() > memory_limit_) return {.error = too_large(content.size(), memory_limit_)};
    const KernelRecipe* recipe = recipe_of(job_.work);
    return {
        .tensors = {recipe != nullptr ? decode_kernel_input(*recipe, part.blob->path, content) : decode_npy(content)},
        .geometry = part.geometry};
  } catch (const Error& error) {
    return {.error = error.what()};
  }
}

std::vector<Item> Inputs::assemble(Parts parts, std::vector<bool>& inherited) const {
  std::vector<Item> items = std::move(parts.front());
  inherited.assign(items.size(), false);
  for (std::size_t i = 0; i < items.size(); ++i) {
    for (std::size_t operand = 0; operand < parts.size() && (operand == 0 || items[i].ok()); ++operand) {
      Item part = std::move(operand == 0 ? items[i] : parts[operand][i]);
      inherited[i] = !part.ok() && feeds_[operand].stream;
      if (part.ok()) part = decode(std::move(part));
      if (!part.ok() && parts.size() > 1)
        part.error = fmt::format("operand {}: {}", job_.operands[operand].name, part.error);
      if (operand == 0 || !part.ok()) {
        items[i] = std::move(part);
        continue;
      }
      items[i].tensors.insert(items[i].tensors.end(), part.tensors.begin(), part.tensors.end());
      if (items[i].geometry.source_width == 0) items[i].geometry = part.geometry;
    }
  }
  return items;
}

}  // namespace triroute::exec
