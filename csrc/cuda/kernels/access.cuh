// Finding, loading and storing elements.
#pragma once

#include "cuda/kernels/arguments.h"
#include "math/cast.h"

namespace opweave::cuda {

// What the launcher chose for a call. Out and Stored are the element types in memory.
template <class IndexType, int vector_width, bool is_aligned, class OutType, class... Stored>
struct Access {
  using Index = IndexType;  // 32 bits wherever they are enough.
  using Out = OutType;
  static constexpr int width = vector_width;
  static constexpr bool aligned = is_aligned;
};

// Byte offsets into the first `slot_count` slots, and how many of a vector's elements exist.
template <class Index, int slot_count>
struct Position {
  Index offsets[slot_count];
  int valid;
};

OPWEAVE_INLINE int32_t quotient(int32_t index, const Divisor& divisor) {
  const uint32_t n = static_cast<uint32_t>(index);
  return static_cast<int32_t>((__umulhi(n, divisor.multiplier) + n) >> divisor.shift);
}

OPWEAVE_INLINE int64_t quotient(int64_t index, const Divisor& divisor) {
  return index / divisor.length;
}

// Moves `position` by the `index`th step of the dimensions from `first`. If `width` is more than
// one, `first` is the vectorised dimension.
template <int first, int most, int width, class Index, int slot_count, class Arguments>
OPWEAVE_INLINE Position<Index, slot_count> advance(Position<Index, slot_count> position,
                                                   Index index, int rank,
                                                   const Arguments& arguments) {
#pragma unroll
  for (int i = 0; i < most; ++i) {
    const Divisor& divisor = arguments.geometry.lengths[first + i];
    const bool is_outermost = i + 1 == rank;
    const Index rest = is_outermost ? 0 : quotient(index, divisor);
    const Index step = index - rest * static_cast<Index>(divisor.length);
#pragma unroll
    for (int slot = 0; slot < slot_count; ++slot) {
      position.offsets[slot] += step * static_cast<Index>(arguments.slots[slot].strides[first + i]);
    }
    if (width > 1 && i == 0) {
      const Index left = static_cast<Index>(arguments.geometry.row_elements) - step * width;
      position.valid = left < width ? static_cast<int>(left) : width;
    }
    if (is_outermost) break;
    index = rest;
  }
  return position;
}

template <class T, int width>
struct Items {
  T at[width];
};

// Any non-zero byte is true, which a C++ bool does not allow.
template <class T>
struct InMemory {
  using Type = T;
};
template <>
struct InMemory<bool> {
  using Type = uint8_t;
};

// Aligned to its whole size, so that it moves in one instruction.
template <class T, int width>
struct alignas(sizeof(T) * width) Vector {
  typename InMemory<T>::Type at[width];
};

template <class T, int width, bool aligned>
OPWEAVE_INLINE Vector<T, width> read(const char* address) {
  if constexpr (aligned) {
    return *reinterpret_cast<const Vector<T, width>*>(address);
  } else {
    Vector<T, width> vector;
    memcpy(&vector, address, sizeof(vector));
    return vector;
  }
}

template <bool aligned, class T, int width>
OPWEAVE_INLINE void write(char* address, const Vector<T, width>& vector) {
  if constexpr (aligned) {
    *reinterpret_cast<Vector<T, width>*>(address) = vector;
  } else {
    memcpy(address, &vector, sizeof(vector));
  }
}

// A vector of an input along `dimension`, converted to what the formula takes. Elements past
// `valid` repeat the first. `plain` promises a whole vector in memory, and so needs no branch.
template <class Loaded, class Stored, class Access, int dimension, bool plain>
OPWEAVE_INLINE Items<Loaded, Access::width> load(const Slot& slot, typename Access::Index offset,
                                                 int valid) {
  constexpr int width = Access::width;
  Items<Loaded, width> items;
  if (!plain && slot.data == nullptr) {
    Loaded constant;
    memcpy(&constant, &slot.value, sizeof(Loaded));
#pragma unroll
    for (int i = 0; i < width; ++i) items.at[i] = constant;
    return items;
  }

  const char* address = slot.data + offset;
  Vector<Stored, width> vector;
  if (plain || width == 1 || (valid == width && slot.strides[dimension] != 0)) {
    vector = read<Stored, width, Access::aligned>(address);
  } else {
    const int distinct = slot.strides[dimension] != 0 ? valid : 1;
    vector.at[0] = read<Stored, 1, Access::aligned>(address).at[0];
#pragma unroll
    for (int i = 1; i < width; ++i) {
      vector.at[i] = i < distinct
                         ? read<Stored, 1, Access::aligned>(address + i * sizeof(Stored)).at[0]
                         : vector.at[0];
    }
  }
#pragma unroll
  for (int i = 0; i < width; ++i)
    items.at[i] = math::cast<Loaded>(static_cast<Stored>(vector.at[i]));
  return items;
}

template <class Stored, bool aligned, class T>
OPWEAVE_INLINE void store_one(char* address, T value) {
  write<aligned>(address, Vector<Stored, 1>{{math::cast<Stored>(value)}});
}

template <class Access, class T>
OPWEAVE_INLINE void store(char* address, const Items<T, Access::width>& items, int valid) {
  using Out = typename Access::Out;
  if (valid == Access::width) {
    Vector<Out, Access::width> vector;
#pragma unroll
    for (int i = 0; i < Access::width; ++i) vector.at[i] = math::cast<Out>(items.at[i]);
    write<Access::aligned>(address, vector);
  } else {
#pragma unroll
    for (int i = 0; i < Access::width; ++i) {
      if (i < valid) store_one<Out, Access::aligned>(address + i * sizeof(Out), items.at[i]);
    }
  }
}

}  // namespace opweave::cuda
