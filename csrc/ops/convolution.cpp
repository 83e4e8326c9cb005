#include "ops/convolution.h"

#include <algorithm>

#include "core/copy.h"
#include "cpu/matmul/unfolded.h"
#include "ops/called.h"
#include "ops/checked.h"
#include "ops/views.h"
#include "ops/window_slabs.h"

namespace opweave::native {
namespace {

// Halves compute in float32 and round once.
struct Precision {
  Precision(const Tensor& first, const Tensor& second)
      : result(promote(first.dtype(), second.dtype())), working(promote(result, DType::float32)) {}

  Tensor widened(const Tensor& x) const {
    return conformed(x, working, x.device(), !x.is_aligned());
  }

  // And in row-major order.
  Tensor rounded(const Tensor& x) const {
    if (x.dtype() == result && x.is_contiguous()) return x;
    const Tensor copy(x.shape(), result, x.device());
    copy_into(copy, x);
    return copy;
  }

  DType result, working;
};

// A matrix for each group, whose rows are the first `row_axes` axes.
Tensor matrices(const Tensor& x, int row_axes, int64_t groups) {
  const int64_t rows = checked::prod({x.shape().begin(), x.shape().begin() + row_axes});
  return opweave::reshape(x, {groups, rows / groups, x.size() / rows});
}

Tensor window_matrices(const Slab& slab, int64_t groups) {
  return matrices(slab.windows, slab.results.ndim() - 1, groups);
}

// One group's part of a tensor whose first axis is channels.
Tensor group_of(const Tensor& x, int64_t group, int64_t groups) {
  const int64_t channels = x.shape()[0] / groups;
  return sliced(x, 0, group * channels, channels);
}

// With its first `count` axes moved to the end.
Tensor rotated(const Tensor& x, int count) {
  Shape shape = x.shape();
  Strides strides = x.strides();
  std::rotate(shape.begin(), shape.begin() + count, shape.end());
  std::rotate(strides.begin(), strides.begin() + count, strides.end());
  return x.view(std::move(shape), std::move(strides));
}

// Their axis of channels is the innermost in memory, as `cpu::add_product` needs it.
Tensor zeros_by_channel(Shape shape, int axis, DType dtype) {
  std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  return opweave::moveaxis(zeros(shape, dtype), {-1}, {axis});
}

// The axes of a tensor that a sum goes over: its first so many, or else its last.
struct SummedAxes {
  int first = 0, last = 0;
};

// Adds to each channel `totals[c]` the sum of `factors[c] * terms` over those axes of `terms`, as
// `numpy.tensordot` would give it. All three have channels first, and each group takes its own.
void add_products(const Tensor& totals, const Tensor& factors, const Tensor& terms,
                  SummedAxes summed, int64_t groups) {
  const int kept_axes = terms.ndim() - summed.first - summed.last;
  const int64_t channels = totals.shape()[0] / groups;
  for (int64_t group = 0; group < groups; ++group) {
    const Tensor result = rotated(group_of(totals, group, groups), 1);
    const Tensor left = rotated(group_of(terms, group, groups), summed.first);
    const Tensor right = opweave::reshape(group_of(factors, group, groups), {channels, -1});
    cpu::add_product(result, {left, kept_axes}, matrix_transpose(right));
  }
}

// Calls `function` with both tensors at each place in the kernel, which their axes from 1 to
// `last_axis` span. Windows overlap each other, but not at one such place.
template <class Function>
void for_each_tap(const Tensor& first, const Tensor& second, int last_axis,
                  const Function& function) {
  if (last_axis == 0) return function(first, second);
  for (int64_t i = 0; i < first.shape()[last_axis]; ++i) {
    for_each_tap(sliced(first, last_axis, i, 1), sliced(second, last_axis, i, 1), last_axis - 1,
                 function);
  }
}

// The filters with the axes (image's channel, *kernel, group's filter), in the order in memory in
// which each tap's are dense.
Tensor filters_by_tap(const Tensor& weight, int64_t groups) {
  Shape shape = weight.shape();
  shape[0] = weight.shape()[1] * groups;
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  shape[shape.size() - 1] = weight.shape()[0] / groups;
  const Tensor filters = zeros_by_channel(shape, 0, weight.dtype());
  for (int64_t group = 0; group < groups; ++group) {
    copy_into(group_of(filters, group, groups), rotated(group_of(weight, group, groups), 1));
  }
  return filters;
}

}  // namespace

Tensor convolve(const Tensor& x, const Tensor& weight, const Shape& stride, const Shape& dilation,
                int64_t groups, const Shape& shape) {
  check_same_device(x.device(), weight.device());
  const Precision precision(x, weight);
  if (x.size() == 0) return zeros(shape, precision.result, x.device());
  const Slabs slabs({weight.shape(), shape, stride, dilation, groups}, Sought::results, x.device());
  const Tensor y(shape, precision.result, x.device()), filters = dense(precision.widened(weight));
  slabs.for_each(precision.widened(x), y, [&](const Slab& slab, int) {
    if (slabs.are_in_place()) {
      const Tensor totals = zeros_by_channel(slab.results.shape(), 0, precision.working);
      add_products(totals, filters, slab.windows, {.first = x.ndim() - 1}, groups);
      copy_into(slab.results, totals);
    } else {
      const Tensor product =
          opweave::matmul(matrices(filters, 1, groups), window_matrices(slab, groups));
      copy_into(slab.results, opweave::reshape(product, slab.results.shape()));
    }
  });
  return y;
}

Tensor convolve_transposed(const Tensor& y, const Tensor& weight, const Shape& lengths,
                           const Shape& stride, const Shape& dilation, int64_t groups,
                           const Shape& shape) {
  check_same_device(y.device(), weight.device());
  const Precision precision(y, weight);
  const Slabs slabs({weight.shape(), y.shape(), stride, dilation, groups}, Sought::image,
                    y.device());
  const int rank = lengths.size();
  if (slabs.are_in_place()) {
    const Tensor x = zeros_by_channel(shape, 1, precision.working);
    const Tensor filters = filters_by_tap(precision.widened(weight), groups);
    slabs.for_each(x, precision.widened(y), [&](const Slab& slab, int) {
      for_each_tap(slab.windows, filters, rank, [&](const Tensor& pixels, const Tensor& tap) {
        add_products(pixels, tap, slab.results, {.first = 1}, groups);
      });
    });
    return precision.rounded(x);
  }
  const Tensor x = zeros(shape, precision.working, y.device());
  const Tensor filters = dense(precision.widened(weight));
  slabs.for_each(x, y, [&](const Slab& slab, int) {
    const Tensor terms = opweave::matmul(matrix_transpose(matrices(filters, 1, groups)),
                                         matrices(slab.results, 1, groups));
    for_each_tap(slab.windows, opweave::reshape(terms, slab.windows.shape()), rank,
                 [](const Tensor& pixels, const Tensor& tap) { pixels += tap; });
  });
  return precision.rounded(x);
}

Tensor convolve_filters(const Tensor& x, const Tensor& y, const Shape& /*kernel*/,
                        const Shape& stride, const Shape& dilation, int64_t groups,
                        const Shape& shape) {
  check_same_device(x.device(), y.device());
  const Precision precision(x, y);
  const Slabs slabs({shape, y.shape(), stride, dilation, groups}, Sought::filters, x.device());
  std::vector<std::optional<Tensor>> totals(slabs.parts());
  const auto add = [](std::optional<Tensor>& total, const Tensor& terms) {
    if (total) {
      *total += terms;
    } else {
      total = terms;
    }
  };
  slabs.for_each(precision.widened(x), y, [&](const Slab& slab, int part) {
    if (slabs.are_in_place()) {
      if (!totals[part]) totals[part] = zeros_by_channel(shape, 0, precision.working);
      add_products(*totals[part], precision.widened(slab.results), slab.windows,
                   {.last = x.ndim() - 1}, groups);
    } else {
      add(totals[part], opweave::matmul(matrices(slab.results, 1, groups),
                                        matrix_transpose(window_matrices(slab, groups))));
    }
  });
  if (!totals[0]) return zeros(shape, precision.result, x.device());
  for (int part = 1; part < slabs.parts(); ++part) add(totals[0], *totals[part]);
  return precision.rounded(opweave::reshape(*totals[0], shape));
}

}  // namespace opweave::native
