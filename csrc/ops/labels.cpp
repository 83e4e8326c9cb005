#include "ops/labels.h"

#include "core/copy.h"
#include "ops/bounds.h"
#include "ops/called.h"
#include "ops/checked.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

// One more than the largest label, or 0 if there is none.
int64_t class_count(const Tensor& labels) {
  if (labels.size() == 0) return 0;
  if (const Scalar least = min(labels).item(); least.is_negative()) {
    checked::refuse("a label cannot be negative, as ", least, " is");
  }
  return checked::add(max(labels).item().as<int64_t>(), 1);
}

}  // namespace

Tensor bincount(const Tensor& labels, const std::optional<Tensor>& weights, int64_t minlength) {
  if (kind_of(labels.dtype()) > Kind::integer) {
    fail(Error::Kind::type, "x must hold integers, not ", labels.dtype());
  }
  if (labels.ndim() != 1) checked::refuse("x must be 1-D, but has shape ", labels.shape());
  if (weights && weights->shape() != labels.shape()) {
    checked::refuse("weights must have shape ", labels.shape(), ", not ", weights->shape());
  }
  if (minlength < 0) checked::refuse("minlength cannot be negative, as ", minlength, " is");
  const Device device = labels.device();
  const Shape shape{std::max(class_count(labels), minlength)};
  const Tensor positions = conformed(labels, DType::int64, device, false);
  if (!weights) return index_add(zeros(shape, DType::int64, device), positions, 1);
  // A float32 total stops growing at 2^24 terms.
  const Tensor totals = index_add(zeros(shape, DType::float64, device), positions, *weights);
  const bool are_floats = kind_of(weights->dtype()) == Kind::floating;
  return are_floats ? conformed(totals, weights->dtype(), device, false) : totals;
}

Tensor one_hot(const Tensor& labels, int64_t num_classes, const std::optional<Shape>& shape) {
  const int64_t count = shape ? num_classes : class_count(labels);
  const Tensor column =
      checked::view(bounded(labels, 0, count - 1), {checked::Ellipsis(), checked::NewAxis()});
  const Tensor result(shape.value_or(checked::joined<Shape>(labels.shape(), count)), DType::int64,
                      labels.device());
  const Tensor classes = arange(count, std::nullopt, 1, DType::int64, labels.device());
  return equal(column, classes, &result);
}

}  // namespace opweave::native
