#include <algorithm>

#include "native.h"

void opweave::native::halves(Array x, Result& low, Result& high) {
  // Results can be made in any order.
  const auto elements = x.elements<int64_t>();
  std::ranges::transform(elements, high.allocate<int32_t>(x.shape()).begin(),
                         [](int64_t element) { return element >> 32; });
  std::ranges::copy(elements, low.allocate<uint32_t>(x.shape()).begin());
}

void opweave::native::flat(Arrays arrays, std::string_view order, Results& results) {
  if (order == "reversed") std::ranges::reverse(arrays);
  for (const Array& x : arrays) {
    dispatch<int64_t, double>(x.dtype(), [&]<class T>() {
      std::ranges::copy(x.elements<T>(), results.append<T>({x.size()}).begin());
    });
  }
}

void opweave::native::widths(Array x, std::optional<Array> y, Result& result) {
  const auto widths = result.allocate<int64_t>({2});
  widths[0] = itemsize(x.dtype());
  widths[1] = y ? itemsize(y->dtype()) : 0;
}

void opweave::native::echo(Array, Array counts, AxisPairs pairs, std::optional<int64_t> n,
                           Array value, std::optional<std::string_view> device, Result& result) {
  Shape seen(counts.elements<int64_t>().begin(), counts.elements<int64_t>().end());
  const auto* lists = std::get_if<1>(&pairs);
  for (const Shape& list :
       {lists ? lists->first : Shape{std::get<0>(pairs)}, lists ? lists->second : Shape()}) {
    seen.insert(seen.end(), list.begin(), list.end());
  }
  seen.insert(seen.end(), {n.value_or(-9), value.elements<int64_t>()[0], device == "cpu"});
  std::ranges::copy(seen, result.allocate<int64_t>({std::ssize(seen)}).begin());
}

void opweave::native::liar(Array x, Result& result) { result.allocate<int64_t>({x.size()}); }
