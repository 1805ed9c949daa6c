// The parts of `lower`. Each adds a node's steps, and returns where its result lies.
#pragma once

#include "backends/opencl/model/builder.hpp"

namespace triroute::opencl::model {

Placed lower_convolution(Builder& builder, const nn::Node& node);
Placed lower_matmul(Builder& builder, const nn::Node& node);
Placed lower_pool(Builder& builder, const nn::Node& node);

Placed lower_reduction(Builder& builder, const nn::Node& node, const nn::Reduce& reduce);
Placed lower_softmax(Builder& builder, const nn::Node& node);
Placed lower_layer_norm(Builder& builder, const nn::Node& node);
Placed lower_running_sum(Builder& builder, const nn::Node& node);
Placed lower_sort(Builder& builder, const nn::Node& node);

/// Where the lines along the axes from `first` to `last` start, with the other axes in `order`.
nn::Layout line_starts(const nn::Layout& layout, int first, int last, nn::Axes order);

}  // namespace triroute::opencl::model
