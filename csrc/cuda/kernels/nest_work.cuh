// What a stage of an indexed formula gets from its thread: its tensors, its parts and its team.
#pragma once

#include "cuda/kernels/access.cuh"
#include "cuda/kernels/bins.cuh"
#include "cuda/kernels/team.cuh"
#include "math/cast.h"

namespace opweave::cuda {

// The call's words. The compiler folds those that are `known` into the loops.
template <int64_t... known>
struct Words {
  const int64_t* given;

  OPWEAVE_INLINE int64_t operator[](int number) const {
    if constexpr (sizeof...(known) > 0) {
      static constexpr int64_t values[] = {known...};
      if (values[number] != kUnknownWord) return values[number];
    }
    return given[number];
  }

  // Read as one, so that the compiler takes it to be in global memory.
  OPWEAVE_INLINE char* pointer(int number) const {
    return reinterpret_cast<char* const*>(given)[number];
  }
};

// Takes the last digit off `number`. A device divides far faster in 32 bits.
OPWEAVE_INLINE int64_t take_digit(int64_t& number, int64_t base, bool is_narrow) {
  const uint32_t low = number, narrow_base = base;
  const int64_t digit = is_narrow ? low % narrow_base : number % base;
  number = is_narrow ? low / narrow_base : number / base;
  return digit;
}

// For a kernel that writes nothing there, so that its loads can pass its stores.
template <class T>
OPWEAVE_INLINE T read_only(const T& element) {
  if constexpr (Half<T>) {
    return {__ldg(&element.bits)};
  } else if constexpr (ComplexFloat<T>) {
    return {__ldg(&element.real), __ldg(&element.imag)};
  } else {
    return __ldg(&element);
  }
}

template <class T>
struct Unqualified {
  using Type = T;
};
template <class T>
struct Unqualified<const T> : Unqualified<T> {};

// A tensor of `Stored` that acts as one of T.
template <class T, class Stored, int rank, int packed>
struct Converted {
  // It can only be written, since what is read back must not have been rounded.
  struct Target {
    Stored& element;
    OPWEAVE_INLINE void operator=(T value) const { element = math::cast<Stored>(value); }
  };

  template <class... Positions>
  OPWEAVE_INLINE decltype(auto) operator()(Positions... positions) const {
    if constexpr (is_same<T, Stored>) {
      return elements(positions...);
    } else {
      return Target{elements(positions...)};
    }
  }

  nests::Elements<Stored, rank, packed> elements;
};

template <class T, class Stored, int rank, int packed>
struct Converted<const T, Stored, rank, packed> {
  template <class... Positions>
  OPWEAVE_INLINE T operator()(Positions... positions) const {
    return math::cast<T>(read_only(elements(positions...)));
  }

  nests::Elements<const Stored, rank, packed> elements;
};

template <class Form, class Words, int part_count>
struct NestWork {
  static constexpr int kFirstPart = kFirstAttribute + 2 * Form::attributes;
  static constexpr int kFirstTensor = kFirstPart + Form::parts;
  static constexpr int kTensorWords = kFirstStride + Form::rank;
  static constexpr int kFirstAxis = kFirstTensor + Form::tensors * kTensorWords;

  template <int number, class T>
  using Stored = typename Form::template Stored<number, T>;

  // The host has often shown that no position is.
  static OPWEAVE_INLINE bool is_outside(int64_t position, int64_t length) {
    return Form::may_fail && nests::is_outside(position, length);
  }

  OPWEAVE_INLINE int64_t word_of(int tensor, int word) const {
    return words[kFirstTensor + tensor * kTensorWords + word];
  }

  OPWEAVE_INLINE char* data_of(int tensor) const {
    int64_t offset = group * word_of(tensor, kGroupStride), rest = element;
    for (int axis = 0; axis < words[kInnerAxisCount]; ++axis) {
      const int first = kFirstAxis + axis * (1 + Form::tensors);
      const bool is_narrow = words[kElementCount] >> 32 == 0;
      offset += take_digit(rest, words[first], is_narrow) * words[first + 1 + tensor];
    }
    char* data = words.pointer(kFirstTensor + tensor * kTensorWords + kAddress);
    return data + offset + rest * word_of(tensor, kOuterStride);
  }

  struct Subscript {
    int64_t position;
    int64_t length;
  };

  // Notes an update. One that is outside the target goes in some bin, whose thread then finds that.
  template <int rank, class... Counters>
  OPWEAVE_INLINE void list(const Subscript (&subscripts)[rank], Counters... counters) {
    const int64_t place = next_place++;
    if (updates.bins == nullptr) return;
    int64_t row = 0;
#pragma unroll
    for (const auto& [position, length] : subscripts) {
      row = row * length + (nests::is_outside(position, length) ? 0 : position);
    }
    set_bin(updates, place, group * words[kRowCount] + row);
    int64_t* turn = updates.turns + place * (1 + sizeof...(counters));
    *turn = element;
    ((*++turn = counters), ...);
  }

  const Words words;
  const UpdateList& updates;
  nests::Team<Form::team> team;
  nests::Span parts[part_count + 1];
  int64_t group;
  int64_t element;
  int64_t next_place;
};

}  // namespace opweave::cuda

namespace opweave::nests {

template <int number, class T, int rank, int packed = 0, class Work>
OPWEAVE_INLINE auto tensor(const Work& work) {
  int64_t strides[rank + 1] = {};
#pragma unroll
  for (int axis = 0; axis + 1 < rank; ++axis) {
    strides[axis] = work.word_of(number, cuda::kFirstStride + axis);
  }
  using Stored = typename Work::template Stored<number, typename cuda::Unqualified<T>::Type>;
  return cuda::Converted<T, Stored, rank, packed>{Place{work.data_of(number), strides}};
}

}  // namespace opweave::nests
