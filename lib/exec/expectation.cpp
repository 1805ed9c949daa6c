#include "exec/expectation.hpp"

#include <algorithm>

#include "exec/result_text.hpp"
#include "io/image.hpp"
#include "io/npy.hpp"
#include "io/temporary.hpp"
#include "work/result_path.hpp"

namespace triroute::exec {
namespace {

std::string against(const std::string& path, const std::string& how) {
  return how.empty() ? how : fmt::format("it differs from {}: {}", path, how);
}

Tensor tensor_of(const Item& item, const TensorSelection& selection) {
  return item.blob ? decode_npy(item.blob->content()) : item.tensors[selection.first];
}

}  // namespace

Expectation::Expectation(const Job& job, const std::string& scratch_folder)
    : job_(job), selections_(tensor_selections(job, *job.expect)) {
  const ResultPath& expect = *job.expect;
  if (!job.joins_into(expect)) return;
  if (format_of(expect.pattern.text()) == FileFormat::npy && !job.results_are_batched()) {
    for (const TensorSelection& selection : selections_)
      stacks_.push_back(rows_source(expect.fill(0, "", selection.name)));
    return;
  }
  const std::string name = describe_item(Placeholder::name, 0, expect.fill(0, "", ""));
  text_folder_ = unique_path(scratch_folder, ".expect");
  text_path_.pattern =
      Pattern((expect.per_tensor() ? "{tensor}" : "found") + name.substr(std::min(name.rfind('.'), name.size())), {},
              std::array{Placeholder::tensor});
  text_ = std::make_unique<ResultWriter>(job, text_path_, text_folder_, scratch_folder, false);
}

std::string Expectation::finish() {
  text_->finish();
  for (const TensorSelection& selection : selections_) {
    const std::string path = job_.expect->fill(0, "", selection.name);
    const Bytes found = read_file(text_folder_ + '/' + text_path_.fill(0, "", selection.name));
    const Bytes wanted = read_file(path);
    const std::string how = format_of(path) == FileFormat::npy ? compare_tensor(decode_npy(found), decode_npy(wanted))
                                                               : compare_text(found.view(), wanted.view());
    if (!how.empty()) return against(path, how);
  }
  return {};
}

std::string Expectation::compare(std::int64_t index, const Item& item) const {
  for (std::size_t file = 0; file < selections_.size(); ++file) {
    const TensorSelection& selection = selections_[file];
    const auto path = [&] { return job_.expect->fill(index, job_.naming->name(index), selection.name); };
    std::string how;
    try {
      how = stacks_.empty()
                ? compare_file(path(), index, item, selection)
                : compare_tensor(tensor_of(item, selection), stacks_[file]->read({index, 1}).front().tensors.front());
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
  if (format == FileFormat::npy) return compare_tensor(tensor_of(item, selection), decode_npy(wanted));
  if (item.blob) return compare_text(item.blob->content().view(), wanted.view());
  if (format == FileFormat::png) return compare_tensor(item.tensors[selection.first], decode_image_as_saved(wanted));
  std::string found;
  for (const Bytes& part : encode_result(job_, format, index, item, selection)) found += part.view();
  // JPEG loses detail, so ours has to lose the same before the two can agree.
  if (format == FileFormat::jpeg)
    return compare_tensor(decode_image_as_saved(Bytes(found)), decode_image_as_saved(wanted));
  return compare_text(found, wanted.view());
}

std::string Expectation::compare_tensor(const Tensor& found, Tensor wanted) const {
  // A batch axis of one, or a channel axis of one, comes and goes with the tool that saved the file.
  const auto adds_an_axis = [](const Shape& longer, const Shape& shorter) {
    return longer.size() == shorter.size() + 1 &&
           ((longer.front() == 1 && std::ranges::equal(std::span(longer).subspan(1), shorter)) ||
            (longer.back() == 1 && std::ranges::equal(std::span(longer).first(shorter.size()), shorter)));
  };
  if (adds_an_axis(wanted.shape, found.shape) || adds_an_axis(found.shape, wanted.shape)) wanted.shape = found.shape;
  return difference(found, wanted, job_.tolerance);
}

std::string Expectation::compare_text(std::string_view found, std::string_view wanted) const {
  if (found == wanted) return {};
  if (job_.command() == nullptr) return text_difference(found, wanted, job_.tolerance);
  const auto first_change = std::ranges::mismatch(found, wanted).in1;
  return fmt::format("the bytes differ from line {} on", std::count(found.begin(), first_change, '\n') + 1);
}

}  // namespace triroute::exec
