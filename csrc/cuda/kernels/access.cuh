// Finding, loading and storing elements.
#pragma once

#include "cuda/kernels/arguments.h"
#include "math/cast.h"
#include "math/comparisons.h"

extern __shared__ __align__(16) char dynamic_shared[];

namespace opweave::cuda {

template <int index, class First, class... Rest>
struct Nth : Nth<index - 1, Rest...> {};
template <class First, class... Rest>
struct Nth<0, First, Rest...> {
  using Type = First;
};
// Four at a time, since compilers limit how deeply templates nest.
template <int index, class A, class B, class C, class D, class... Rest>
  requires(index >= 4)
struct Nth<index, A, B, C, D, Rest...> : Nth<index - 4, Rest...> {};

template <class... Types>
constexpr OPWEAVE_INLINE int widest_of() {
  int widest = 1;
  ((widest = widest < int{sizeof(Types)} ? sizeof(Types) : widest), ...);
  return widest;
}

OPWEAVE_INLINE bool is_shared(const Geometry& geometry, int slot) {
  return slot < 64 && (geometry.shared_slots >> slot & 1);
}

// What the launcher chose for a call. `Types` are those in memory: the outputs', then the inputs'.
template <class IndexType, int vector_width, bool is_aligned, class... Types>
struct Access {
  using Index = IndexType;  // 32 bits wherever they are enough.
  template <int slot>
  using Stored = typename Nth<slot, Types...>::Type;
  static constexpr int tensors = sizeof...(Types);
  static constexpr int widest = widest_of<Types...>();
  static constexpr int width = vector_width;
  static constexpr bool aligned = is_aligned;

  static OPWEAVE_INLINE int size_of(int slot) {
    constexpr int sizes[] = {sizeof(Types)...};
    return sizes[slot];
  }
};

// Byte offsets into the first `slot_count` slots, and how many of a vector's elements exist.
template <class Index, int slot_count>
struct Position {
  Index offsets[slot_count];
  int valid;
  int peeled = 0;  // By how many elements peeling has moved the vector back.
};

OPWEAVE_INLINE int32_t quotient(int32_t index, const Divisor& divisor) {
  const uint32_t n = static_cast<uint32_t>(index);
  return static_cast<int32_t>((__umulhi(n, divisor.multiplier) + n) >> divisor.shift);
}

OPWEAVE_INLINE int64_t quotient(int64_t index, const Divisor& divisor) {
  return index / divisor.length;
}

// Takes the steps along one dimension out of `index`, and returns them.
template <class Index, int slot_count>
OPWEAVE_INLINE Index step(Position<Index, slot_count>& position, Index& index, int dimension,
                          bool is_outermost, const Geometry& geometry, const Slot* slots) {
  const Divisor& divisor = geometry.lengths[dimension];
  const Index rest = is_outermost ? 0 : quotient(index, divisor);
  const Index steps = index - rest * static_cast<Index>(divisor.length);
#pragma unroll
  for (int slot = 0; slot < slot_count; ++slot) {
    position.offsets[slot] += steps * static_cast<Index>(slots[slot].strides[dimension]);
  }
  index = rest;
  return steps;
}

// How many elements past a whole vector the position is, in the slot that peeling aligns.
template <int width, class Index, int slot_count>
OPWEAVE_INLINE int skew_of(const Position<Index, slot_count>& position, const Peeling& peeling,
                           const Slot* slots) {
  // With a subscript that is not a constant, the offsets would not stay in registers.
  uint32_t address = static_cast<uint32_t>(reinterpret_cast<uint64_t>(slots[peeling.slot].data));
#pragma unroll
  for (int slot = 0; slot < slot_count; ++slot) {
    address += static_cast<uint32_t>(position.offsets[slot]) * (slot == peeling.slot);
  }
  return (address >> peeling.shift) % width;
}

// Moves `position` by the `index`th step of the `rank` dimensions from `first`. If `width` is more
// than one, `first` is the vectorised dimension. A peeled line's last vector may be empty.
template <int width, bool may_peel, class Index, int slot_count>
OPWEAVE_INLINE Position<Index, slot_count> advance(Position<Index, slot_count> position,
                                                   Index index, int first, int rank,
                                                   const Geometry& geometry, const Slot* slots) {
  const Index vector = step(position, index, first, rank == 1, geometry, slots);
  if (rank > 1) step(position, index, first + 1, rank == 2, geometry, slots);
#pragma unroll 1
  for (int i = 2; i < rank; ++i) step(position, index, first + i, i + 1 == rank, geometry, slots);
  if constexpr (width > 1) {
    int room = width;
    if (may_peel && geometry.peeling.is_on) {
      const int skew = skew_of<width>(position, geometry.peeling, slots);
      room -= vector == 0 ? skew : 0;
      position.peeled = vector == 0 ? 0 : skew;
#pragma unroll
      for (int slot = 0; slot < slot_count; ++slot) {
        position.offsets[slot] -=
            position.peeled * static_cast<Index>(slots[slot].strides[first] / width);
      }
    }
    const Index left =
        static_cast<Index>(geometry.vectorised_length) - vector * width + position.peeled;
    position.valid = left >= room ? room : left > 0 ? static_cast<int>(left) : 0;
  }
  return position;
}

// Values in a thread's registers. Subscripts wrap, so that fewer values broadcast against more.
template <class T, int count>
struct Items {
  T at[count];

  OPWEAVE_INLINE T& operator[](int item) { return at[item % count]; }
  OPWEAVE_INLINE const T& operator[](int item) const { return at[item % count]; }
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

// When lines are peeled, an input that they all share is aligned for only some of them.
template <class T, int width>
OPWEAVE_INLINE bool starts_vector(const char* address) {
  return reinterpret_cast<uint64_t>(address) % sizeof(Vector<T, width>) == 0;
}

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

// An element at a time. Those past `distinct` repeat the first.
template <class T, int width, bool aligned>
OPWEAVE_INLINE Vector<T, width> read_apart(const char* address, int distinct) {
  Vector<T, width> vector;
#pragma unroll
  for (int i = 0; i < width; ++i) {
    vector.at[i] = read<T, 1, aligned>(address + (i < distinct ? i * sizeof(T) : 0)).at[0];
  }
  return vector;
}

template <class Loaded, class Stored, int width>
OPWEAVE_INLINE void convert(Loaded* items, const Vector<Stored, width>& vector) {
#pragma unroll
  for (int i = 0; i < width; ++i) items[i] = math::cast<Loaded>(static_cast<Stored>(vector.at[i]));
}

template <int width, class Loaded, class Index>
OPWEAVE_INLINE void load_constant(Loaded* items, const Slot& slot, Index offset, int dimension) {
#pragma unroll
  for (int i = 0; i < width; ++i) memcpy(items + i, &slot.value, sizeof(Loaded));
  if constexpr (is_same<Loaded, int64_t>) {  // Of constants, only positions have strides.
#pragma unroll
    for (int i = 0; i < width; ++i) {
      items[i] += (offset + i * (slot.strides[dimension] / width)) / int64_t{sizeof(int64_t)};
    }
  }
}

// A vector of an input along `dimension`, converted to what the formula takes. `data` is the
// slot's, or stands for it.
template <class Loaded, class Stored, int width, bool aligned, class Index>
OPWEAVE_INLINE void load(Loaded* items, const Slot& slot, const char* data, Index offset,
                         int dimension, int valid) {
  if (slot.data == nullptr) return load_constant<width>(items, slot, offset, dimension);
  const char* address = data + offset;
  const bool moves = slot.strides[dimension] != 0;
  const bool is_whole =
      width == 1 || (valid == width && moves && starts_vector<Stored, width>(address));
  convert(items, is_whole ? read<Stored, width, aligned>(address)
                          : read_apart<Stored, width, aligned>(address, moves ? valid : 1));
}

template <class Stored, int width, class T>
OPWEAVE_INLINE Vector<Stored, width> converted(const T* items) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Half<Stored> && is_same<T, float> && width > 1) {
    Vector<uint32_t, width / 2> pairs;
#pragma unroll
    for (int i = 0; i < width / 2; ++i)
      pairs.at[i] = math::to_halves<Stored>(items[2 * i], items[2 * i + 1]);
    return math::bit_cast<Vector<Stored, width>>(pairs);
  }
#endif
  Vector<Stored, width> vector;
#pragma unroll
  for (int i = 0; i < width; ++i) vector.at[i] = math::cast<Stored>(items[i]);
  return vector;
}

// Converts and writes the first `valid` items.
template <class Stored, int width, bool aligned, class T>
OPWEAVE_INLINE void store(char* address, const T* items, int valid) {
  if (valid == width) {
    write<aligned>(address, converted<Stored, width>(items));
  } else if constexpr (width > 1) {
#pragma unroll
    for (int i = 0; i < width - 1; ++i) {
      store<Stored, 1, aligned>(address + i * sizeof(Stored), items + i, i < valid);
    }
  }
}

}  // namespace opweave::cuda
