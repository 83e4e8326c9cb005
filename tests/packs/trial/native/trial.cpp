#include <algorithm>

#include "native.h"

void opweave::native::window_sums(Array x, int64_t width, std::optional<double> scale,
                                  Result& result) {
  if (width == 0) throw std::invalid_argument("width must not be 0");
  if (width == -1) return;
  dispatch<int32_t, double>(x.dtype(), [&]<class T>() {
    const auto elements = x.elements<T>();
    const auto sums = result.allocate<T>({x.size() - width + 1});
    for (size_t start = 0; start < sums.size(); ++start) {
      for (T element : elements.subspan(start, width)) sums[start] += element * scale.value_or(1);
    }
  });
}

void opweave::native::echo(Array x, Array y, Array like, Shape shape, std::optional<Shape> axes,
                           bool flag, std::optional<DType> dtype, Result& result) {
  Shape seen = {itemsize(x.dtype()), y.elements<int16_t>()[0], itemsize(like.dtype()), flag,
                dtype ? itemsize(*dtype) : -1};
  for (const Shape& list : {shape, axes.value_or(Shape{-9})}) {
    seen.insert(seen.end(), list.begin(), list.end());
  }
  std::ranges::copy(seen, result.allocate<int64_t>({std::ssize(seen)}).begin());
}
