// The elementwise kernel for inputs whose dense axis is not the outputs'. A block takes a square of
// the first two dimensions, and turns those inputs in shared memory.
#pragma once

#include "cuda/kernels/map.cuh"

namespace opweave::cuda {

template <class Formula, class Access>
class Square {
  using Index = typename Access::Index;
  using Place = Position<Index, Access::tensors>;
  using Types = Traits<typename Formula::Signature>;

  static constexpr int kSide = square_side(Access::widest);
  static constexpr int kWarps = kBlockThreads / kWarpThreads;
  // A warp takes whole lines, each in so many requests.
  static constexpr int kRequests = kSide / kWarpThreads;
  // The elements that a thread has under way at once.
  static constexpr int kCopied = kRequests == 1 ? 4 : 16, kComputed = 4;

  struct Cell {
    int at[2];
    bool exists;
  };

 public:
  OPWEAVE_INLINE explicit Square(const Parameter<Formula, Access>& arguments)
      : arguments_(arguments) {
    const Geometry& geometry = arguments.geometry;
    const int rank = geometry.results.rank;
    Index index = blockIdx.x;
    const auto side = [&](int dimension, int64_t length) {
      const bool is_outermost = dimension + 1 == rank;
      const Index before = step(corner_, index, dimension, is_outermost, geometry, slots());
      return static_cast<int>(math::minimum<Index>(length - before * kSide, kSide));
    };
    sides_[0] = side(0, geometry.vectorised_length);
    sides_[1] = side(1, geometry.row_length);
#pragma unroll
    for (Index& offset : corner_.offsets) offset *= kSide;
#pragma unroll 1
    for (int dimension = 2; dimension < rank; ++dimension) {
      step(corner_, index, dimension, dimension + 1 == rank, geometry, slots());
    }
  }

  template <int... operands, int... outputs>
  OPWEAVE_INLINE void run(Indices<operands...>, Indices<outputs...> all_outputs) const {
    (copy_if_turned<operands>(), ...);
    __syncthreads();
    const Formula formula = functor<Formula, Access>(arguments_);
#pragma unroll 1
    for (int line = first_line(); line < sides_[1]; line += kWarps * kComputed / kRequests) {
      finish(formula, line, all_outputs, load<operands>(line)...);
    }
  }

 private:
  OPWEAVE_INLINE const Slot* slots() const { return arguments_.slots(); }
  static OPWEAVE_INLINE int first_line() { return threadIdx.x / kWarpThreads; }

  OPWEAVE_INLINE bool is_turned(int operand) const {
    return is_shared(arguments_.geometry, Types::outputs + operand);
  }

  // A thread's item in the lines from `line`, which go along a dimension. Each line is rotated so
  // that its requests start at a sector of `slot`, and the last takes both of its ragged ends.
  template <int along, int slot>
  OPWEAVE_INLINE Cell cell_of(int line, int item) const {
    Cell cell{};
    cell.at[1 - along] = line + item / kRequests * kWarps;
    const uint64_t start = reinterpret_cast<uint64_t>(slots()[slot].data + offset_of(cell, slot));
    const int head = -start % kSectorBytes / sizeof(typename Access::template Stored<slot>);
    const int place = threadIdx.x % kWarpThreads + item % kRequests * kWarpThreads;
    cell.at[along] = (head + place) % kSide;
    cell.exists = cell.at[0] < sides_[0] && cell.at[1] < sides_[1];
    return cell;
  }

  OPWEAVE_INLINE Index offset_of(const Cell& cell, int slot) const {
    // Unsigned, since a cell that does not exist may lie past what an Index holds.
    const int64_t* strides = slots()[slot].strides;
    return corner_.offsets[slot] + static_cast<Index>(uint64_t(cell.at[0]) * strides[0] +
                                                      uint64_t(cell.at[1]) * strides[1]);
  }

  OPWEAVE_INLINE Place place_of(const Cell& cell) const {
    Place place{{}, 1};
#pragma unroll
    for (int slot = 0; slot < Access::tensors; ++slot) place.offsets[slot] = offset_of(cell, slot);
    return place;
  }

  template <int operand>
  OPWEAVE_INLINE auto& copy_of(const Cell& cell) const {
    constexpr int slot = Types::outputs + operand;
    using Element = Vector<typename Access::template Stored<slot>, 1>;
    const uint64_t earlier = arguments_.geometry.shared_slots & ((uint64_t{1} << slot % 64) - 1);
    char* square = dynamic_shared + __popcll(earlier) * room_for_square(Access::widest);
    char* line = square + cell.at[0] * square_pitch(kSide, sizeof(Element));
    return reinterpret_cast<Element*>(line)[cell.at[1]];
  }

  template <int operand>
  OPWEAVE_INLINE void copy_if_turned() const {
    constexpr int slot = Types::outputs + operand;
    using Stored = typename Access::template Stored<slot>;
    if (!is_turned(operand)) return;
#pragma unroll 1
    for (int line = first_line(); line < sides_[0]; line += kWarps * kCopied / kRequests) {
      Vector<Stored, 1> elements[kCopied] = {};
#pragma unroll
      for (int i = 0; i < kCopied; ++i) {
        if (const Cell cell = cell_of<1, slot>(line, i); cell.exists) {
          elements[i] =
              read<Stored, 1, Access::aligned>(slots()[slot].data + offset_of(cell, slot));
        }
      }
#pragma unroll
      for (int i = 0; i < kCopied; ++i) {
        if (const Cell cell = cell_of<1, slot>(line, i); cell.exists) {
          copy_of<operand>(cell) = elements[i];
        }
      }
    }
  }

  template <int operand>
  OPWEAVE_INLINE auto load(int line) const {
    using Loaded = typename Types::template Loaded<operand>;
    using Stored = typename Access::template Stored<Types::outputs + operand>;
    Items<Loaded, kComputed> items{};
#pragma unroll
    for (int i = 0; i < kComputed; ++i) {
      const Cell cell = cell_of<0, 0>(line, i);
      if (!cell.exists) continue;
      items.at[i] = is_turned(operand)
                        ? math::cast<Loaded>(static_cast<Stored>(copy_of<operand>(cell).at[0]))
                        : load_operand<operand, Access, Types>(slots(), place_of(cell)).at[0];
    }
    return items;
  }

  template <int... outputs, class... Loaded>
  OPWEAVE_INLINE void finish(const Formula& formula, int line, Indices<outputs...>,
                             const Items<Loaded, kComputed>&... operands) const {
#pragma unroll
    for (int i = 0; i < kComputed; ++i) {
      const Cell cell = cell_of<0, 0>(line, i);
      if (!cell.exists) continue;
      typename Types::Result result;
      compute<1>(formula, &result, Items<Loaded, 1>{{operands.at[i]}}...);
      (store_output<outputs, Access>(slots(), place_of(cell), &result), ...);
    }
  }

  const Parameter<Formula, Access>& arguments_;
  Place corner_{};
  int sides_[2];  // Less than kSide at the end of a dimension.
};

template <class Formula, class Access>
__global__ void __launch_bounds__(kBlockThreads)
    tiled_map_kernel(const __grid_constant__ Parameter<Formula, Access> arguments) {
  using Types = Traits<typename Formula::Signature>;
  Square<Formula, Access>(arguments).run(IndicesBelow<Types::operands>(),
                                         IndicesBelow<Types::outputs>());
}

}  // namespace opweave::cuda
