// A checked call of an indexed kernel, for a back end.
#pragma once

#include <vector>

#include "core/definition.h"
#include "core/nest.h"

namespace opweave {

struct NestArgument {
  const Tensor* tensor;   // Null for a gradient that is not wanted.
  Strides batch_strides;  // In bytes.
  Strides strides;        // In elements, for each subscript.
  // Elements that share a gradient add to it in order. Each group of them has its own copy.
  int64_t group_stride = 0;
};

struct NestJob {
  const OpDefinition& op;
  const Kernel& kernel;
  Device device;
  std::vector<Value> attributes = {};
  int own_attributes = 0;  // The others are lengths, and say which gradients are wanted.
  std::vector<int64_t> lengths = {};
  std::vector<NestArgument> arguments = {};  // The outputs, then the inputs.
  Shape batch = {};                          // It has at least one axis.
  int64_t elements = 0;
  int64_t groups = 0;
  bool shares_gradient = false;  // Otherwise each element is a group.
  bool may_fail = false;

  const NestTensor& described(int argument) const {
    const Nest& nest = *kernel.nest;
    return argument < nest.outputs.count ? nest.outputs[argument]
                                         : nest.inputs[argument - nest.outputs.count];
  }

  int64_t first_of(int64_t group) const { return nests::boundary(elements, groups, group); }

  // A declared length may be negative, and then nothing loops over it.
  int64_t extent(int32_t length) const { return std::max<int64_t>(lengths[length], 0); }

  Shape shape_of(const NestTensor& local) const {
    Shape shape;
    for (const int32_t length : local.lengths) shape.push_back(extent(length));
    return shape;
  }
};

}  // namespace opweave
