#include "exec/result_writer.hpp"

#include <algorithm>
#include <filesystem>

#include "exec/result_text.hpp"
#include "io/image.hpp"
#include "io/npy.hpp"
#include "io/system.hpp"
#include "io/temporary.hpp"

namespace triroute::exec {
namespace {

namespace fs = std::filesystem;

/// For each core, since any of them may end a chunk ahead of its turn.
constexpr std::size_t kEarlyResultsHeld = std::size_t{1} << 19;

void start_with(OrderedFile& file, std::string header) {
  file.reserve_header(header.size());
  file.write_header(std::move(header));
}

}  // namespace

std::string stacked_header(TensorType row, std::int64_t rows) {
  row.shape.insert(row.shape.begin(), rows);
  return npy_header(row);
}

std::vector<TensorSelection> tensor_selections(const Job& job, const ResultPath& path) {
  if (!path.per_tensor()) return {{0, job.result_names.size(), {}}};
  std::vector<TensorSelection> selections;
  selections.reserve(job.result_names.size());
  for (const std::string& name : job.result_names) selections.push_back({selections.size(), 1, name});
  return selections;
}

std::vector<Bytes> encode_result(const Job& job, FileFormat format, std::int64_t index, const Item& item,
                                 const TensorSelection& selection) {
  const std::span<const Tensor> tensors = selection.of(item.tensors);
  const std::span<const std::string> names = selection.of(job.result_names);
  const auto* pixel = std::get_if<PixelWork>(&job.work.action);
  switch (format) {
    case FileFormat::png:
      return {encode_png(tensors.front())};
    case FileFormat::jpeg:
      return {encode_jpeg(tensors.front(), (pixel != nullptr ? *pixel : PixelWork()).jpeg_quality)};
    case FileFormat::jsonl:
      return {Bytes(jsonl_line(job.ranking, job.naming->name(index), names, tensors))};
    case FileFormat::csv:
      return {Bytes(csv_header(job.ranking, names, tensors)),
              Bytes(csv_rows(job.ranking, job.naming->name(index), tensors))};
    default:
      return encode_npy(tensors.front());
  }
}

ResultWriter::Joined::Joined(const std::string& path, const std::string& scratch_folder)
    : file(path, unique_path(scratch_folder, ".early"), kEarlyResultsHeld * available_cores()) {}

ResultWriter::ResultWriter(const Job& job, const ResultPath& path, std::string folder,
                           const std::string& scratch_folder, bool may_move)
    : job_(job),
      path_(path),
      folder_(std::move(folder)),
      may_move_(may_move),
      joined_format_(format_of(path.pattern.text())),
      selections_(tensor_selections(job, path)) {
  if (!job.joins_into(path)) return;
  for (const TensorSelection& selection : selections_) {
    Joined& joined = joined_.emplace_back(folder_ + '/' + path.fill(0, "", selection.name), scratch_folder);
    if (job.header) start_with(joined.file, *job.header + (job.header->ends_with('\n') ? "" : "\n"));
  }
}

std::vector<WrittenFiles> ResultWriter::write(Range range, std::span<Item> items, std::span<const Blob> filed) {
  for (std::size_t file = 0; file < joined_.size(); ++file) join(file, range, items);
  std::vector<WrittenFiles> written(joined_.empty() ? range.count : 0);
  for (std::int64_t i = 0; i < std::ssize(written); ++i) {
    const bool is_filed = !filed.empty() && !filed[i].path.empty();
    if (items[i].ok()) written[i] = write_files(range.first + i, items[i], is_filed ? &filed[i] : nullptr);
  }
  return written;
}

WrittenFiles ResultWriter::write_files(std::int64_t index, Item& item, const Blob* filed) const {
  WrittenFiles files;
  for (const TensorSelection& selection : selections_) {
    const std::string name = path_.fill(index, job_.naming->name(index), selection.name);
    const std::string path = folder_ + '/' + name;
    if (item.blob) {
      place(*item.blob, path);
      return {{name}};
    }
    if (filed != nullptr) {
      place(*filed, path);
      return {{name, encode_npy(item.tensors.front())}};
    }
    if (format_of(path) == FileFormat::npz) {
      fs::create_directories(fs::path(path).parent_path());
      write_npz(path, selection.of(job_.result_names), selection.of(item.tensors));
      continue;
    }
    try {
      files.push_back({name, encode_result(job_, format_of(path), index, item, selection)});
    } catch (const Error& error) {
      item = {.error = error.what()};
      return {};
    }
  }
  for (const auto& [name, content] : files) File::create(folder_ + '/' + name).write(0, content);
  const auto names_its_item = [](const WrittenFile& file) {
    return format_of(file.path) == FileFormat::jsonl || format_of(file.path) == FileFormat::csv;
  };
  if (std::ranges::any_of(files, names_its_item)) files.clear();
  return files;
}

void ResultWriter::place(const Blob& blob, const std::string& path) const {
  if (blob.path.empty()) return File::create(path).write(0, {&blob.bytes, 1});
  fs::create_directories(fs::path(path).parent_path());
  if (fs::exists(fs::symlink_status(path)))
    throw Error("cannot create {}: something else has already written it", path);
  // A link would dangle once the temporary file that it may point to is gone.
  if (may_move_ && !fs::is_symlink(blob.path)) {
    fs::rename(blob.path, path);
  } else {
    fs::copy(blob.path, path, fs::copy_options::recursive);
  }
}

void ResultWriter::join(std::size_t file, Range range, std::span<Item> items) {
  Joined& joined = joined_[file];
  std::vector<Bytes> parts;
  for (std::int64_t i = 0; i < range.count; ++i) {
    Item& item = items[i];
    if (!item.ok() || (job_.results_are_batched() && item.blob->path.empty() && item.blob->bytes.empty())) continue;
    if (joined_format_ == FileFormat::csv && !item.blob && job_.ranking.top_k == 0)
      fit_columns(joined, range.first + i, selections_[file].of(item.tensors));
    Tensor decoded;
    try {
      if (joined_format_ != FileFormat::npy) {
        append_text(joined, range.first + i, item, selections_[file], parts);
        continue;
      }
      if (item.blob) decoded = decode_npy(item.blob->content());
    } catch (const Error& error) {
      item = {.error = fmt::format("its result cannot go in {}: {}", path_.pattern.text(), error.what())};
      continue;
    }
    const Tensor& tensor = item.blob ? decoded : item.tensors[selections_[file].first];
    stack(joined, range.first + i, tensor);
    parts.push_back(tensor.bytes);
  }
  joined.file.add(range, std::move(parts));
}

void ResultWriter::append_text(Joined& joined, std::int64_t index, const Item& item, const TensorSelection& selection,
                               std::vector<Bytes>& parts) const {
  if (item.blob) {
    const std::string_view text = parts.emplace_back(item.blob->content()).view();
    const bool has_records = joined_format_ == FileFormat::csv || joined_format_ == FileFormat::jsonl;
    if (has_records && !text.empty() && !text.ends_with('\n')) parts.emplace_back("\n");
    return;
  }
  if (joined_format_ == FileFormat::jsonl)
    return parts.push_back(encode_result(job_, joined_format_, index, item, selection).front());
  parts.emplace_back(csv_rows(job_.ranking, job_.naming->name(index), selection.of(item.tensors)));
  const std::scoped_lock lock(joined.mutex);
  if (!std::exchange(joined.started, true))
    start_with(joined.file, csv_header(job_.ranking, selection.of(job_.result_names), selection.of(item.tensors)));
}

/// A table has one heading, which has to be true of every row.
void ResultWriter::fit_columns(Joined& joined, std::int64_t index, std::span<const Tensor> tensors) const {
  const auto width = [](const Tensor& tensor) { return element_count(tensor.shape); };
  const std::scoped_lock lock(joined.mutex);
  if (joined.columns.empty()) {
    std::ranges::transform(tensors, std::back_inserter(joined.columns), width);
    joined.first_index = index;
  }
  if (std::ranges::equal(tensors, joined.columns, {}, width)) return;
  throw Error(
      "cannot join {}: {} and {} give different numbers of values, so no heading fits both; write .jsonl, or put "
      "{{stem}} in \"output\" for a file each",
      path_.pattern.text(), job_.naming->name(joined.first_index), job_.naming->name(index));
}

void ResultWriter::stack(Joined& joined, std::int64_t index, const Tensor& tensor) const {
  // A batch's one array already has an axis of items.
  const std::size_t item_axes = job_.results_are_batched() && !tensor.shape.empty() ? 1 : 0;
  const std::span<const std::int64_t> shape = std::span(tensor.shape).subspan(item_axes);
  const std::scoped_lock lock(joined.mutex);
  if (!joined.row) {
    joined.row = {tensor.dtype, {shape.begin(), shape.end()}};
    joined.first_index = index;
    joined.file.reserve_header(stacked_header(*joined.row, 0).size());
  }
  if (tensor.dtype != joined.row->dtype || !std::ranges::equal(shape, joined.row->shape)) {
    throw Error(
        "cannot stack {}: {} gives {}, but {} gives {}; make them the same size, or put {{stem}} in \"output\" for a "
        "file each",
        path_.pattern.text(), job_.naming->name(joined.first_index), to_string(*joined.row), job_.naming->name(index),
        to_string(tensor.type()));
  }
  joined.rows += item_axes == 1 ? tensor.shape.front() : 1;
}

void ResultWriter::finish() {
  for (Joined& joined : joined_) {
    if (joined_format_ == FileFormat::npy)
      joined.file.write_header(stacked_header(joined.row.value_or(TensorType{DType::f32}), joined.rows));
  }
  joined_.clear();
}

}  // namespace triroute::exec
