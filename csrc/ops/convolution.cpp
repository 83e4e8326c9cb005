#include "ops/convolution.h"

#include <algorithm>

#include "core/copy.h"
#include "cpu/threads.h"
#include "ops/called.h"
#include "ops/checked.h"
#include "ops/views.h"

namespace opweave::native {
namespace {

// The most elements in a matrix of windows, unless one window has more.
constexpr int64_t kSlabSize = 1 << 21;
// A thread with slabs of its own keeps them in its cache, if they still have enough windows to
// repay the BLAS for packing the filters. Larger filters are better cut up by `matmul`.
constexpr int64_t kCachedSlabSize = 1 << 17, kFewestWindows = 224, kLargestOwnFilters = 1 << 20;

// Windows and the results that go with them. The first has the axes (channel, *kernel, example,
// *positions), and the second (channel, example, *positions).
struct Slab {
  Tensor windows, results;

  // Along an axis of the results.
  Slab part(int axis, int64_t start, int64_t count) const {
    return {sliced(windows, axis + windows.ndim() - results.ndim(), start, count),
            sliced(results, axis, start, count)};
  }

  // Into about equal parts along that axis, and further if one position is too much.
  template <class Function>
  void divide(int axis, int64_t most, const Function& function) const {
    const int64_t size = std::max(windows.size(), results.size());
    if (size <= most || axis == results.ndim()) return function(*this);
    const int64_t length = results.shape()[axis];
    const int64_t longest = std::max<int64_t>(most / (size / length), 1);
    const int64_t parts = (length - 1) / longest + 1, step = (length - 1) / parts + 1;
    for (int64_t start = 0; start < length; start += step) {
      part(axis, start, std::min(step, length - start)).divide(axis + 1, most, function);
    }
  }
};

// Threads take a part each of one axis of the results. With one part, they share each op instead.
struct Sharing {
  int axis = 1;
  int parts = 1;
  int64_t slab_size = kSlabSize;
};

class Convolution {
 public:
  Convolution(const Shape& weight, const Shape& result, const Shape& stride, const Shape& dilation,
              int64_t groups)
      : weight_(weight), result_(result), stride_(stride), dilation_(dilation), groups_(groups) {}

  // A matrix for each group, with so many rows in all.
  Tensor matrices(const Tensor& x, int64_t rows) const {
    return opweave::reshape(x, {groups_, rows / groups_, x.size() / rows});
  }
  Tensor window_matrices(const Slab& slab) const {
    return matrices(slab.windows, groups_ * checked::prod({weight_.begin() + 1, weight_.end()}));
  }
  Tensor channel_matrices(const Tensor& x) const { return matrices(x, weight_[0]); }

  // Windows of different examples never overlap, so only those may be written at once.
  Sharing sharing(Device device, bool writes_windows) const {
    const int64_t filters = checked::prod(weight_);
    if (device.is_cuda() || filters == 0 || filters > kLargestOwnFilters) return {};
    const int64_t window = filters / weight_[0] * groups_;
    const int64_t windows = checked::prod(result_) / weight_[0];
    const int threads = cpu::threads_for(windows * (8.0 * window + filters / 4.0));
    const int64_t size = std::clamp(kFewestWindows * window, kCachedSlabSize, kSlabSize);
    for (int axis = 1; axis <= (writes_windows ? 1 : 2); ++axis) {
      const int64_t length = result_[axis == 1 ? 0 : 2];
      const bool is_even = length % threads == 0 || length >= cpu::kEvenShare * threads;
      if (is_even && 2 * windows >= kFewestWindows * threads) return {axis, threads, size};
    }
    return {};
  }

  // Calls `function(slab, part)`, for each part on a thread of its own.
  template <class Function>
  void for_each_slab(const Tensor& x, const Tensor& y, Sharing how,
                     const Function& function) const {
    if (x.size() == 0 || y.size() == 0) return;
    const Slab whole{windows_of(x), opweave::moveaxis(y, {1}, {0})};
    const int64_t length = whole.results.shape()[how.axis];
    const BlockingScope blocking(how.parts > 1);
    cpu::parallel_for(how.parts, how.parts, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t start = length * part / how.parts, stop = length * (part + 1) / how.parts;
        whole.part(how.axis, start, stop - start).divide(1, how.slab_size, [&](const Slab& slab) {
          function(slab, part);
        });
      }
    });
  }

 private:
  Tensor windows_of(const Tensor& x) const {
    Shape shape;
    Strides strides;
    const auto add_axis = [&](int64_t length, int axis, int64_t step) {
      shape.push_back(length);
      strides.push_back(length == 1 ? 0 : step * x.strides()[axis]);  // Or it could overflow.
    };
    add_axis(x.shape()[1], 1, 1);
    for (int axis = 2; axis < x.ndim(); ++axis) add_axis(weight_[axis], axis, dilation_[axis - 2]);
    add_axis(x.shape()[0], 0, 1);
    for (int axis = 2; axis < x.ndim(); ++axis) add_axis(result_[axis], axis, stride_[axis - 2]);
    return x.view(shape, strides);
  }

  Shape weight_, result_, stride_, dilation_;
  int64_t groups_;
};

// Halves compute in float32 and round once.
struct Precision {
  Precision(const Tensor& first, const Tensor& second)
      : result(promote(first.dtype(), second.dtype())), working(promote(result, DType::float32)) {}

  Tensor widened(const Tensor& x) const { return conformed(x, working, x.device(), false); }
  Tensor rounded(const Tensor& x) const { return conformed(x, result, x.device(), false); }

  DType result, working;
};

// Windows overlap each other, but not at one place in the kernel, so those go in turn.
void add_to_windows(const Tensor& windows, const Tensor& terms, int kernel_axis) {
  if (kernel_axis == 0) {
    windows += terms;
    return;
  }
  for (int64_t i = 0; i < windows.shape()[kernel_axis]; ++i) {
    add_to_windows(sliced(windows, kernel_axis, i, 1), sliced(terms, kernel_axis, i, 1),
                   kernel_axis - 1);
  }
}

}  // namespace

Tensor convolve(const Tensor& x, const Tensor& weight, const Shape& stride, const Shape& dilation,
                int64_t groups, const Shape& shape) {
  check_same_device(x.device(), weight.device());
  const Convolution convolution(weight.shape(), shape, stride, dilation, groups);
  const Precision precision(x, weight);
  if (x.size() == 0) return zeros(shape, precision.result, x.device());
  const Tensor y(shape, precision.result, x.device());
  const Tensor filters = dense(precision.widened(weight));
  const Sharing sharing = convolution.sharing(x.device(), false);
  convolution.for_each_slab(precision.widened(x), y, sharing, [&](const Slab& slab, int) {
    const Tensor product =
        opweave::matmul(convolution.channel_matrices(filters), convolution.window_matrices(slab));
    copy_into(slab.results, opweave::reshape(product, slab.results.shape()));
  });
  return y;
}

Tensor convolve_transposed(const Tensor& y, const Tensor& weight, const Shape& lengths,
                           const Shape& stride, const Shape& dilation, int64_t groups,
                           const Shape& shape) {
  check_same_device(y.device(), weight.device());
  const Convolution convolution(weight.shape(), y.shape(), stride, dilation, groups);
  const Precision precision(y, weight);
  const Tensor x = zeros(shape, precision.working, y.device());
  const Tensor filters = dense(precision.widened(weight));
  const Sharing sharing = convolution.sharing(y.device(), true);
  convolution.for_each_slab(x, y, sharing, [&](const Slab& slab, int) {
    const Tensor terms = opweave::matmul(matrix_transpose(convolution.channel_matrices(filters)),
                                         convolution.channel_matrices(slab.results));
    add_to_windows(slab.windows, opweave::reshape(terms, slab.windows.shape()), lengths.size());
  });
  return precision.rounded(x);
}

Tensor convolve_filters(const Tensor& x, const Tensor& y, const Shape& /*kernel*/,
                        const Shape& stride, const Shape& dilation, int64_t groups,
                        const Shape& shape) {
  check_same_device(x.device(), y.device());
  const Convolution convolution(shape, y.shape(), stride, dilation, groups);
  const Precision precision(x, y);
  const Sharing sharing = convolution.sharing(x.device(), false);
  std::vector<std::optional<Tensor>> totals(sharing.parts);
  const auto add = [](std::optional<Tensor>& total, const Tensor& terms) {
    total ? void(*total += terms) : void(total = terms);
  };
  convolution.for_each_slab(precision.widened(x), y, sharing, [&](const Slab& slab, int part) {
    add(totals[part], opweave::matmul(convolution.channel_matrices(slab.results),
                                      matrix_transpose(convolution.window_matrices(slab))));
  });
  if (!totals[0]) return zeros(shape, precision.result, x.device());
  for (int part = 1; part < sharing.parts; ++part) add(totals[0], *totals[part]);
  return precision.rounded(opweave::reshape(*totals[0], shape));
}

}  // namespace opweave::native
