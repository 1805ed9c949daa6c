// The only file that sees protobuf.
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>
#include <functional>

#include "work/infer.hpp"
#include "work/onnx/external_data.hpp"
#include "work/onnx/model.hpp"
#include "work/onnx/signature.hpp"

namespace triroute {
namespace nn {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

bool parse(google::protobuf::MessageLite& message, const Bytes& content) {
  return content.size() <= INT_MAX && message.ParseFromArray(content.data(), static_cast<int>(content.size()));
}

/// Merges all of `content` into `message` but the fields numbered `number`, which go to `take`.
bool parse_except(google::protobuf::MessageLite& message, const Bytes& content, int number,
                  const std::function<bool(const Bytes&)>& take) {
  using google::protobuf::internal::WireFormatLite;
  using google::protobuf::io::CodedInputStream;
  const auto* data = reinterpret_cast<const std::uint8_t*>(content.data());
  int merged = 0;
  const auto merge_up_to = [&](int end) {
    CodedInputStream part(data + merged, end - merged);
    return message.MergeFromCodedStream(&part) && part.ConsumedEntireMessage();
  };
  for (CodedInputStream fields(data, static_cast<int>(content.size()));;) {
    const int start = fields.CurrentPosition();
    const std::uint32_t tag = fields.ReadTag();
    if (tag == 0) return merge_up_to(static_cast<int>(content.size()));
    if (tag != WireFormatLite::MakeTag(number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED)) {
      if (!WireFormatLite::SkipField(&fields, tag)) return false;
      continue;
    }
    int size = 0;
    if (!fields.ReadVarintSizeAsInt(&size) || !fields.Skip(size) || !merge_up_to(start)) return false;
    merged = fields.CurrentPosition();
    if (!take(content.slice(merged - size, size))) return false;
  }
}

using RawWeights = std::map<const TensorProto*, Bytes>;

/// Protobuf would copy each of the weights to a string, and spend most of its time on page faults. Here the large ones
/// go to one block of huge pages.
bool parse_model(onnx::ModelProto& model, const Bytes& content, RawWeights& raw) {
  constexpr std::size_t kAlignment = 64, kLarge = kAlignment * kAlignment;
  if (content.size() > INT_MAX) return false;
  const Bytes block = Bytes::allocate_huge(content.size() + content.size() / kAlignment);
  std::size_t used = 0;
  const auto parse_weights = [&](const Bytes& message) {
    TensorProto& weights = *model.mutable_graph()->add_initializer();
    if (message.size() < kLarge) return parse(weights, message);
    return parse_except(weights, message, TensorProto::kRawDataFieldNumber, [&](const Bytes& elements) {
      raw[&weights] = elements.size() < kLarge ? Bytes::allocate(elements.size()) : block.slice(used, elements.size());
      if (elements.size() >= kLarge) used += (elements.size() / kAlignment + 1) * kAlignment;
      std::copy_n(elements.data(), elements.size(), raw[&weights].data());
      return true;
    });
  };
  return parse_except(model, content, onnx::ModelProto::kGraphFieldNumber, [&](const Bytes& graph) {
    return parse_except(*model.mutable_graph(), graph, onnx::GraphProto::kInitializerFieldNumber, parse_weights);
  });
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Elements that are written out one by one, each in a field at least as wide as itself.
template <typename Field>
Bytes pack(const Field& field, std::size_t element_size) {
  static_assert(std::endian::native == std::endian::little);
  Bytes bytes = Bytes::allocate(field.size() * element_size);
  for (int i = 0; i < field.size(); ++i) std::memcpy(bytes.data() + i * element_size, &field[i], element_size);
  return bytes;
}

Bytes stored_elements(TensorProto& proto, const TensorType& type, const std::string& model_path,
                      const RawWeights& raw) {
  if (proto.data_location() == TensorProto::EXTERNAL) {
    std::map<std::string, std::string> keys;
    for (const auto& entry : proto.external_data()) keys[entry.key()] = entry.value();
    return read_external_data(model_path, keys, type.byte_size());
  }
  if (const auto found = raw.find(&proto); found != raw.end()) return found->second;
  if (proto.has_raw_data()) return Bytes(std::move(*proto.mutable_raw_data()));
  const std::size_t size = size_of(type.dtype);
  if (type.dtype == DType::f32) return pack(proto.float_data(), size);
  if (type.dtype == DType::f64) return pack(proto.double_data(), size);
  if (type.dtype == DType::i64) return pack(proto.int64_data(), size);
  if (type.dtype == DType::u32 || type.dtype == DType::u64) return pack(proto.uint64_data(), size);
  return pack(proto.int32_data(), size);
}

/// Takes the elements out of `proto`, so that weights are not held twice.
Tensor take_tensor(TensorProto& proto, const std::string& model_path, const RawWeights& raw) {
  const TensorType type{dtype_from_onnx(proto.data_type()), {proto.dims().begin(), proto.dims().end()}};
  Bytes bytes = stored_elements(proto, type, model_path, raw);
  if (bytes.size() != type.byte_size()) {
    throw Invalid("expected {} bytes for {}, found {}", type.byte_size(), to_string(type), bytes.size());
  }
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % size_of(type.dtype) != 0) {
    const Bytes unaligned = std::exchange(bytes, Bytes::allocate(bytes.size()));
    std::memcpy(bytes.data(), unaligned.data(), bytes.size());
  }
  return {type.dtype, type.shape, bytes};
}

DType declared_dtype(const onnx::ValueInfoProto& proto) {
  if (!proto.type().has_tensor_type()) throw Refusal("sequences, maps and optional values are not supported");
  return dtype_from_onnx(proto.type().tensor_type().elem_type());
}

std::optional<std::vector<Dimension>> declared_shape(const onnx::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  if (!tensor.has_shape()) return std::nullopt;
  std::vector<Dimension> shape;
  for (const auto& dim : tensor.shape().dim()) {
    shape.push_back({dim.dim_value() > 0 ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return shape;
}

Port read_port(const onnx::ValueInfoProto& proto) {
  try {
    return {proto.name(), describe(ModelInput{proto.name(), declared_dtype(proto), declared_shape(proto)})};
  } catch (const Refusal&) {
    return {proto.name()};
  }
}

class Loader {
 public:
  Loader(std::string path, const RawWeights& raw) : path_(std::move(path)), raw_(raw) {}

  Model read(onnx::ModelProto& proto) {
    for (const auto& set : proto.opset_import()) {
      if (is_standard(set.domain())) model_.opset = set.version();
    }
    model_.graph = read_graph(*proto.mutable_graph());
    for (const auto& input : proto.graph().input()) {
      // Older exporters list the weights among the inputs.
      if (model_.graph.weights.contains(input.name())) continue;
      model_.inputs.push_back(read_input(input));
      model_.input_ports.push_back(read_port(input));
    }
    for (const auto& output : proto.graph().output()) model_.output_ports.push_back(read_port(output));
    return std::move(model_);
  }

 private:
  Tensor read_tensor(TensorProto& proto, const std::string& name) {
    for (const auto& entry : proto.external_data()) {
      if (entry.key() == "location" && proto.data_location() == TensorProto::EXTERNAL)
        model_.weight_files.insert(entry.value());
    }
    try {
      return take_tensor(proto, path_, raw_);
    } catch (const Refusal& refusal) {
      model_.obstacles.push_back(fmt::format("tensor \"{}\": {}", name, refusal.what()));
      return {};
    } catch (const Failure& failure) {
      throw Invalid("{}: tensor \"{}\": {}", path_, name, failure.what());
    }
  }

  ModelInput read_input(const onnx::ValueInfoProto& proto) {
    ModelInput input{.name = proto.name(), .shape = declared_shape(proto)};
    try {
      input.dtype = declared_dtype(proto);
    } catch (const Refusal& refusal) {
      model_.obstacles.push_back(fmt::format("input \"{}\": {}", input.name, refusal.what()));
    }
    return input;
  }

  Attribute read_attribute(AttributeProto& proto, const std::string& node) {
    switch (proto.type()) {
      case AttributeProto::INT:
        return proto.i();
      case AttributeProto::FLOAT:
        return proto.f();
      case AttributeProto::STRING:
        return proto.s();
      case AttributeProto::INTS:
        return std::vector<std::int64_t>(proto.ints().begin(), proto.ints().end());
      case AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case AttributeProto::TENSOR:
        return read_tensor(*proto.mutable_t(), node);
      case AttributeProto::GRAPH:
        return std::make_shared<const OnnxGraph>(read_graph(*proto.mutable_g()));
      default:
        return {};
    }
  }

  OnnxNode read_node(onnx::NodeProto& proto) {
    OnnxNode node{.type = is_standard(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
                  .name = proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name(),
                  .inputs = {proto.input().begin(), proto.input().end()},
                  .outputs = {proto.output().begin(), proto.output().end()}};
    for (auto& attribute : *proto.mutable_attribute()) {
      node.attributes[attribute.name()] = read_attribute(attribute, node.name);
    }
    return node;
  }

  OnnxGraph read_graph(onnx::GraphProto& proto) {
    OnnxGraph graph;
    for (auto& weight : *proto.mutable_initializer()) graph.weights[weight.name()] = read_tensor(weight, weight.name());
    for (const auto& sparse : proto.sparse_initializer()) {
      model_.obstacles.push_back(
          fmt::format("tensor \"{}\": sparse weights are not supported", sparse.values().name()));
    }
    for (auto& node : *proto.mutable_node()) graph.nodes.push_back(read_node(node));
    for (const auto& output : proto.output()) graph.outputs.push_back(output.name());
    return graph;
  }

  std::string path_;
  const RawWeights& raw_;
  Model model_;
};

/// Protobuf keeps what it read before the damage, which says how far a file got.
std::string how_far(const Bytes& content) {
  onnx::ModelProto proto;
  parse(proto, content);
  if (content.view().starts_with("version https://git-lfs")) return "found a Git LFS pointer; run `git lfs pull`";
  const auto& weights = proto.graph().initializer();
  const auto last = std::find_if(weights.rbegin(), weights.rend(), [](const auto& one) { return one.has_name(); });
  if (last == weights.rend()) return fmt::format("found {} bytes that are cut short or something else", content.size());
  return fmt::format("found {} bytes that break off at the tensor \"{}\"; copy or export it again", content.size(),
                     last->name());
}

}  // namespace

Tensor parse_tensor(const Bytes& content) {
  TensorProto proto;
  if (!parse(proto, content)) throw Invalid("not an ONNX tensor");
  return take_tensor(proto, "", {});
}

}  // namespace nn

std::shared_ptr<const Model> load_model(const std::string& path, const Bytes& content) {
  onnx::ModelProto proto;
  nn::RawWeights raw;
  if (!nn::parse_model(proto, content, raw) || proto.graph().output().empty() || proto.opset_import().empty()) {
    throw Invalid("{}: expected a whole ONNX model, {}", path, nn::how_far(content));
  }
  return std::make_shared<const Model>(nn::Loader(path, raw).read(proto));
}

}  // namespace triroute
