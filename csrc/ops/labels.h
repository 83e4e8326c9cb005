// The native ops whose results have a place for each label, up to the largest that is given.
#pragma once

#include "ops/parameters.h"

namespace opweave::native {

Tensor bincount(const Tensor& labels, const std::optional<Tensor>& weights, int64_t minlength);
Tensor one_hot(const Tensor& labels, int64_t num_classes, const std::optional<Shape>& shape);

}  // namespace opweave::native
