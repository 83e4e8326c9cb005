#include "ops/shape_rules.h"

namespace opweave::checked {
namespace {

AxisSet set_of(const Axes& axes, int64_t ndim) {
  if (ndim < 0 || ndim > kMaxDimensions) {
    refuse("a tensor has at most ", kMaxDimensions, " dimensions, not ", ndim);
  }
  return axes.among(ndim);
}

void check_per_axis(const char* name, const Shape& given, int count) {
  if (given.size() != count || std::ranges::any_of(given, [](int64_t each) { return each < 1; })) {
    refuse(name, " must be ", count, " integer(s) of at least 1, not ", given);
  }
}

}  // namespace

Shape axis_indices(const Axes& axes, int64_t ndim) {
  set_of(axes, ndim);
  if (axes.all()) return range(ndim);
  return each<Shape>(axes.listed(), [&](int64_t axis) { return axis_index(axis, ndim); });
}

Shape without(const Shape& shape, const Shape& axes) {
  const AxisSet is_dropped = set_of(axes, shape.size());
  Shape result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_dropped[axis]) result.push_back(shape[axis]);
  }
  return result;
}

Shape inserted(const Shape& shape, const Shape& axes, const Shape& lengths) {
  exactly(lengths, axes.size());
  const int ndim = shape.size() + axes.size();
  const AxisSet is_new = set_of(axes, ndim);
  Shape result;
  for (int axis = 0, old = 0; axis < ndim; ++axis)
    result.push_back(is_new[axis] ? 0 : shape[old++]);
  for (int i = 0; i < axes.size(); ++i) result[axis_index(axes[i], ndim)] = lengths[i];
  return result;
}

Shape replaced(const Shape& shape, int64_t axis, const Shape& lengths) {
  const int64_t* place = shape.begin() + axis_index(axis, shape.size());
  return joined<Shape>(Shape(shape.begin(), place), lengths, Shape(place + 1, shape.end()));
}

Shape broadcast(const Shapes& shapes) {
  Shape result;
  for (const Shape& shape : shapes) result = broadcast_shapes(result, shape);
  return result;
}

// There is one for each result, so only memory limits their number.
Shapes repeated(const Shapes& shapes, int64_t times) {
  if (std::cmp_greater(times, Tensors().max_size())) {
    fail(Error::Kind::memory, "cannot make ", times, " tensors");
  }
  return Shapes(std::max<int64_t>(times, 0), item(shapes, 0));
}

std::optional<int64_t> known_count(const Operand& counts) {
  const Scalar& number = counts.number();
  if (counts.tensor() || number.kind() != Kind::integer || !number.fits(DType::int64)) return {};
  return number.as<int64_t>();
}

Shape window_counts(const Shape& lengths, const Shape& kernel, const Shape& stride,
                    const Shape& dilation) {
  check_per_axis("stride", stride, lengths.size());
  check_per_axis("dilation", dilation, lengths.size());
  check_per_axis("the kernel's lengths", kernel, lengths.size());
  Shape counts;
  for (int i = 0; i < lengths.size(); ++i) {
    const int64_t reach = multiply(kernel[i] - 1, dilation[i]);
    if (reach >= lengths[i]) {
      refuse("a kernel of ", kernel, " with dilation ", dilation, " is larger than ", lengths);
    }
    counts.push_back((lengths[i] - reach - 1) / stride[i] + 1);
  }
  return counts;
}

}  // namespace opweave::checked

namespace opweave::detail {

void check_possible(std::span<const Shape> shapes) {
  for (const Shape& shape : shapes) check_possible(shape);
}

void refuse_result(const Tensor& result, const Shape& shape) {
  fail(Error::Kind::runtime, "its shape rule gives ", shape, ", but it made ", result.shape());
}

void check_declared(std::span<const Tensor> results, std::span<const Shape> shapes) {
  if (results.size() != shapes.size()) {
    fail(Error::Kind::runtime, "its shape rule gives ", shapes.size(), " result(s), but it made ",
         results.size());
  }
  for (size_t i = 0; i < shapes.size(); ++i) check_declared(results[i], shapes[i]);
}

}  // namespace opweave::detail
