#include "ops/fft.h"

#include <cmath>

#include "core/copy.h"
#include "cpu/fft/fft.h"
#include "ops/called.h"
#include "ops/shape_rules.h"

namespace opweave::native {
namespace {

using cpu::Direction;

constexpr int64_t kWholeAxis = -1;

// Which side of a transform is real. The other side then has half a spectrum.
enum class Real { neither, operand, result };

double factor_of(std::string_view norm, Direction direction, const Shape& shape,
                 const Shape& axes) {
  double points = 1;
  for (const int64_t axis : axes) points *= shape[axis];
  if (norm == "ortho") return 1 / std::sqrt(points);
  return (norm == "forward") == (direction == Direction::forward) ? 1 / points : 1;
}

Tensor transform(const Tensor& x, const std::optional<Shape>& s, const Axes& given_axes,
                 std::string_view norm, const Shape& shape, Direction direction, Real real) {
  if (x.device().is_cuda()) {
    fail(Error::Kind::value, "Fourier transforms run only on the CPU; ",
         "move the tensor with to_device(\"cpu\")");
  }
  const Shape axes = checked::axis_indices(given_axes, x.ndim());
  const DType complex = promote(x.dtype(), DType::complex64);
  const DType part = complex == DType::complex64 ? DType::float32 : DType::float64;
  if (axes.empty()) return converted(x, complex);
  const Tensor result(shape, real == Real::result ? part : complex);
  if (result.size() == 0) return result;

  const int64_t last = checked::item(axes, -1), asked = s ? checked::item(*s, -1) : kWholeAxis;
  Shape taken = shape;
  if (real == Real::operand) taken[last] = asked == kWholeAxis ? x.shape()[last] : asked;
  if (real == Real::result) taken[last] = shape[last] / 2 + 1;
  const Tensor points = resized(x, taken);
  const Shape& signal = real == Real::result ? shape : taken;
  cpu::fourier_transform(
      real == Real::operand ? points : conformed(points, complex, x.device(), false), result, axes,
      direction, factor_of(norm, direction, signal, axes));
  return result;
}

}  // namespace

Tensor fftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes, std::string_view norm,
            const Shape& shape) {
  return transform(x, s, axes, norm, shape, Direction::forward, Real::neither);
}

Tensor ifftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes,
             std::string_view norm, const Shape& shape) {
  return transform(x, s, axes, norm, shape, Direction::inverse, Real::neither);
}

Tensor rfftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes,
             std::string_view norm, const Shape& shape) {
  return transform(x, s, axes, norm, shape, Direction::forward, Real::operand);
}

Tensor irfftn(const Tensor& x, const std::optional<Shape>& s, const Axes& axes,
              std::string_view norm, const Shape& shape) {
  return transform(x, s, axes, norm, shape, Direction::inverse, Real::result);
}

Tensor resized(const Tensor& x, const Shape& shape) {
  Shape kept = shape;
  for (int axis = 0; axis < x.ndim(); ++axis) kept[axis] = std::min(shape[axis], x.shape()[axis]);
  const Tensor corner = x.view(kept, x.strides());
  if (kept == shape) return corner;
  const Tensor result = opweave::zeros(shape, x.dtype(), x.device());
  copy_into(result.view(kept, result.strides()), corner);
  return result;
}

}  // namespace opweave::native
