#include "core/positions.h"

#include "core/copy.h"

namespace opweave {
namespace {

int64_t* write_positions(int64_t* to, const Tensor& positions, const char* from, int axis) {
  if (axis == positions.ndim()) {
    *to = position_at(from);
    return to + 1;
  }
  for (int64_t i = 0; i < positions.shape()[axis]; ++i) {
    to = write_positions(to, positions, from + i * positions.strides()[axis], axis + 1);
  }
  return to;
}

}  // namespace

Tensor positions_in(const Shape& shape, Device device) {
  checked_size(shape, sizeof(int64_t));
  Strides strides = Strides::filled(shape.size(), 0);
  for (int64_t axis = shape.size() - 1, stride = 1 << kPositionShift; axis >= 0; --axis) {
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  const Allocation nowhere{nullptr, reinterpret_cast<char*>(1)};
  return Tensor(nowhere, shape, strides, DType::int64, device, Access::read_only);
}

Tensor stored_positions(const Tensor& positions) {
  const Tensor stored(positions.shape(), DType::int64);
  write_positions(reinterpret_cast<int64_t*>(stored.data()), positions, positions.data(), 0);
  return to_device(stored, positions.device());
}

}  // namespace opweave
