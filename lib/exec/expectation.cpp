#include "exec/expectation.hpp"

#include <algorithm>
#include <filesystem>

#include "core/hash.hpp"
#include "exec/result_text.hpp"
#include "io/image.hpp"
#include "io/npy.hpp"
#include "work/result_path.hpp"

namespace triroute::exec {
namespace {

std::string against(const std::string& path, const std::string& how) {
  return how.empty() ? how : fmt::format("it differs from {}: {}", path, how);
}

Tensor tensor_of(const Item& item, const TensorSelection& selection) {
  return item.blob ? decode_npy(item.blob->content()) : item.tensors[selection.first];
}

std::string compare_tensor(const Tensor& found, Tensor wanted, const Strictness& strictness) {
  // A batch axis of one, or a channel axis of one, comes and goes with the tool that saved the file.
  const auto adds_an_axis = [](const Shape& longer, const Shape& shorter) {
    return longer.size() == shorter.size() + 1 &&
           ((longer.front() == 1 && std::ranges::equal(std::span(longer).subspan(1), shorter)) ||
            (longer.back() == 1 && std::ranges::equal(std::span(longer).first(shorter.size()), shorter)));
  };
  if (adds_an_axis(wanted.shape, found.shape) || adds_an_axis(found.shape, wanted.shape)) wanted.shape = found.shape;
  return difference(found, wanted, strictness.tolerance);
}

std::string compare_text(std::string_view found, std::string_view wanted, const Strictness& strictness) {
  if (found == wanted) return {};
  if (!strictness.exact_text) return text_difference(found, wanted, strictness.tolerance);
  const auto first_change = std::ranges::mismatch(found, wanted).in1;
  return fmt::format("the bytes differ from line {} on", std::count(found.begin(), first_change, '\n') + 1);
}

std::string collecting_folder(const Job& job, const std::string& scratch_folder) {
  return fmt::format("{}/{}.expect", scratch_folder, to_hex(quick_hash(job.id())));
}

ResultPath collecting_path(const ResultPath& expect) {
  const std::string name = describe_item(Placeholder::name, 0, expect.fill(0, "", ""));
  return {Pattern((expect.per_tensor() ? "{tensor}" : "found") + name.substr(std::min(name.rfind('.'), name.size())),
                  {}, std::array{Placeholder::tensor})};
}

}  // namespace

bool is_compared_joined(const Job& job) {
  return job.expect && job.joins_into(*job.expect) &&
         (format_of(job.expect->pattern.text()) != FileFormat::npy || job.results_are_batched());
}

std::string collected_results(const Job& job, const std::string& scratch_folder, const TensorSelection& selection) {
  return collecting_folder(job, scratch_folder) + '/' + collecting_path(*job.expect).fill(0, "", selection.name);
}

std::string compare_joined(const Bytes& found, const Bytes& wanted, const std::string& wanted_path,
                           const Strictness& strictness) {
  return against(wanted_path, format_of(wanted_path) == FileFormat::npy
                                  ? compare_tensor(decode_npy(found), decode_npy(wanted), strictness)
                                  : compare_text(found.view(), wanted.view(), strictness));
}

Expectation::Expectation(const Job& job, const std::string& scratch_folder)
    : job_(job),
      strictness_{job.tolerance, job.command() != nullptr},
      selections_(tensor_selections(job, *job.expect)),
      scratch_folder_(scratch_folder) {
  if (is_compared_joined(job)) {
    const std::string folder = collecting_folder(job, scratch_folder);
    std::filesystem::remove_all(folder);  // The job may be starting again.
    text_path_ = collecting_path(*job.expect);
    text_ = std::make_unique<ResultWriter>(job, text_path_, folder, scratch_folder, false);
  } else if (job.joins_into(*job.expect)) {
    for (const TensorSelection& selection : selections_)
      stacks_.push_back(rows_source(job.expect->fill(0, "", selection.name)));
  }
}

std::string Expectation::finish() {
  text_->finish();
  if (job_.part) return {};
  for (const TensorSelection& selection : selections_) {
    const std::string path = job_.expect->fill(0, "", selection.name);
    const Bytes found = read_file(collected_results(job_, scratch_folder_, selection));
    if (std::string how = compare_joined(found, read_file(path), path, strictness_); !how.empty()) return how;
  }
  return {};
}

std::string Expectation::compare(std::int64_t index, const Item& item) const {
  for (std::size_t file = 0; file < selections_.size(); ++file) {
    const TensorSelection& selection = selections_[file];
    const auto path = [&] { return job_.expect->fill(index, job_.naming->name(index), selection.name); };
    std::string how;
    try {
      how = stacks_.empty() ? compare_file(path(), index, item, selection)
                            : compare_tensor(tensor_of(item, selection),
                                             stacks_[file]->read({job_.whole_index(index), 1}).front().tensors.front(),
                                             strictness_);
    } catch (const Error& error) {
      how = error.what();
    }
    if (!how.empty()) return against(path(), how);
  }
  return {};
}

std::string Expectation::compare_file(const std::string& path, std::int64_t index, const Item& item,
                                      const TensorSelection& selection) const {
  const Bytes wanted = read_file(path);
  const FileFormat format = format_of(path);
  if (format == FileFormat::npy) return compare_tensor(tensor_of(item, selection), decode_npy(wanted), strictness_);
  if (item.blob) return compare_text(item.blob->content().view(), wanted.view(), strictness_);
  if (format == FileFormat::png)
    return compare_tensor(item.tensors[selection.first], decode_image_as_saved(wanted), strictness_);
  std::string found;
  for (const Bytes& part : encode_result(job_, format, index, item, selection)) found += part.view();
  // JPEG loses detail, so ours has to lose the same before the two can agree.
  if (format == FileFormat::jpeg)
    return compare_tensor(decode_image_as_saved(Bytes(found)), decode_image_as_saved(wanted), strictness_);
  return compare_text(found, wanted.view(), strictness_);
}

}  // namespace triroute::exec
