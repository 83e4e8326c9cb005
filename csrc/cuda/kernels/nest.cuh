// One stage of an indexed formula. Each team of threads gets one position in each of its parts.
#pragma once

#include "cuda/kernels/nest_work.cuh"

namespace opweave::cuda {

// What the launcher chose for a stage. A stage's listed parts come first, and `targets` has a bit
// for each part that is an axis of a target. The tensors with a bit in `halves` hold Halves.
template <int stage_, int first_part_, int parts_, int listed_, uint32_t targets_, bool lists_,
          int attributes_, int tensors_, int rank_, int room_, bool may_fail_, int team_, int each_,
          uint64_t halves, class Half>
struct NestForm {
  static constexpr int stage = stage_, first_part = first_part_, parts = parts_, listed = listed_;
  static constexpr uint32_t targets = targets_;
  static constexpr bool lists = lists_;  // The next stage's updates.
  static constexpr int attributes = attributes_, tensors = tensors_, rank = rank_, room = room_;
  static constexpr bool may_fail = may_fail_;
  static constexpr int team = team_, threads = block_threads(team);
  static constexpr int each = each_;  // The positions that a thread takes in the last part.

  template <int number, class T>
  using Stored = typename Nth<(number < 64 && (halves >> number % 64 & 1)), T, Half>::Type;
};

template <class Loops, class Form, class Words>
class NestThread {
  using Work = NestWork<Form, Words, Loops::kPartCount>;
  static constexpr int kLastPart = Form::parts - 1;

 public:
  OPWEAVE_INLINE explicit NestThread(const NestArguments<Form::room>& arguments)
      : fault_(arguments.fault),
        work_{{Form::room > 0 ? arguments.words : arguments.far_words}, arguments.list} {
#pragma unroll
    for (int i = 0; i < 2 * Form::attributes && (i + 1) * sizeof(int64_t) <= sizeof(Loops); ++i) {
      const int64_t word = words()[kFirstAttribute + i];
      memcpy(reinterpret_cast<char*>(&loops_) + i * sizeof(word), &word, sizeof(word));
    }
  }

  OPWEAVE_INLINE void run() {
    const int64_t first = int64_t{blockIdx.x} * (Form::threads / Form::team);
    const int64_t number = first + threadIdx.x / Form::team;
    if (number >= words()[kTeamCount]) return;
    // What a stage that failed has left unwritten could be the length of a loop here.
    has_failed_before_ =
        Form::may_fail && Form::stage > 0 && fault_[kStageAfterFault] - 1 < Form::stage;
    int64_t rest = number, bin = number;
#pragma unroll
    for (int part = kLastPart; part >= Form::listed; --part) {
      take_position(part, rest);
      if (!is_target(part)) bin = rest;
    }
    work_.group = is_narrow() ? static_cast<uint32_t>(rest) : rest;

    if constexpr (Form::lists) {
      list_updates(number);
    } else if constexpr (Form::listed > 0) {
      make_updates(bin);
    } else {
      go_through_group();
    }
  }

 private:
  OPWEAVE_INLINE const Words& words() const { return work_.words; }
  OPWEAVE_INLINE bool is_narrow() const { return words()[kTeamCount] >> 32 == 0; }
  static OPWEAVE_INLINE bool is_target(int part) {
    return part < 32 && (Form::targets >> part & 1);
  }
  OPWEAVE_INLINE nests::Span& span_of(int part) { return work_.parts[Form::first_part + part]; }
  OPWEAVE_INLINE int64_t length_of(int part) const { return words()[Work::kFirstPart + part]; }

  OPWEAVE_INLINE int64_t pieces_of(int part) const {
    // An empty target still needs a thread, to find that its updates are outside it.
    if (is_target(part)) return nests::greatest(length_of(part), 1);
    return part == kLastPart ? (length_of(part) + Form::each - 1) / Form::each : length_of(part);
  }

  OPWEAVE_INLINE void take_position(int part, int64_t& number) {
    const int64_t position = take_digit(number, pieces_of(part), is_narrow());
    span_of(part) = {position, position + 1};
    if (!Form::may_fail || !is_target(part)) return;
    // The threads at a target's ends also own what is outside it, so that they find such updates.
    constexpr int64_t kPastAnyPosition = int64_t{1} << 61;
    if (position == 0) span_of(part).begin = -kPastAnyPosition;
    if (position + 1 == pieces_of(part)) span_of(part).end = kPastAnyPosition;
  }

  // Returns whether to go on.
  OPWEAVE_INLINE bool run_loops() {
    if (has_failed_before_) return false;
    const nests::Fault fault = loops_(nests::Stage<Form::stage>(), work_);
    if (!Form::may_fail || fault.number == 0) return true;
    if (fault.number > 0 && atomicCAS(fault_, 0, fault.number) == 0) {
      fault_[1] = fault.position;
      fault_[2] = fault.length;
      fault_[kStageAfterFault] = Form::stage + 1;
    }
    return false;
  }

  OPWEAVE_INLINE void go_through_group() {
    const int64_t elements = words()[kElementCount], groups = words()[kGroupCount];
    work_.element = nests::boundary(elements, groups, work_.group);
    const int64_t end = nests::boundary(elements, groups, work_.group + 1);
#pragma unroll 1
    while (run_each() && elements != groups && ++work_.element < end) continue;
  }

  // A thread's positions lie far apart, so that a warp's are neighbours.
  OPWEAVE_INLINE bool run_each() {
    if constexpr (Form::each == 1) {
      return run_loops();
    } else {
      const nests::Span first = span_of(kLastPart);
      const int64_t step = pieces_of(kLastPart), length = length_of(kLastPart);
#pragma unroll
      for (int i = 0; i < Form::each; ++i) {
        const int64_t position = first.begin + i * step;
        span_of(kLastPart) = {position, position + 1};
        if (((i + 1) * step <= length || position < length) && !run_loops()) return false;
      }
      span_of(kLastPart) = first;
      return true;
    }
  }

  // Here each element of the batch has threads of its own.
  OPWEAVE_INLINE void list_updates(int64_t number) {
    const UpdateList& list = work_.updates;
    const int64_t elements = words()[kElementCount], groups = words()[kGroupCount];
    work_.element = work_.group;
    work_.group = nests::piece_of(elements, groups, work_.element);
    work_.next_place = list.bins == nullptr ? 0 : list.starts ? list.starts[number] : number;
    run_loops();
    if (list.bins == nullptr) {
      list.starts[number] = work_.next_place;
    } else if (list.starts == nullptr && work_.next_place == number) {
      set_bin(list, number, groups * words()[kRowCount]);
    }
  }

  OPWEAVE_INLINE void make_updates(int64_t bin) {
    const UpdateList& list = work_.updates;
    const int64_t end = read_only(list.starts[2 * bin + 1]);
    for (int64_t place = read_only(list.starts[2 * bin]); place < end; ++place) {
      const int64_t* turn = list.turns + place * (1 + Form::listed);
      const bool is_alone = words()[kElementCount] == words()[kGroupCount];
      work_.element = is_alone ? work_.group : read_only(turn[0]);
#pragma unroll
      for (int part = 0; part < Form::listed; ++part) {
        const int64_t counter = read_only(turn[1 + part]);
        span_of(part) = {counter, counter + 1};
      }
      if (!run_loops()) return;
    }
  }

  unsigned long long* fault_;
  bool has_failed_before_;
  Work work_;
  Loops loops_;
};

template <class Loops, class Form, int64_t... known>
__global__ void __launch_bounds__(Form::threads)
    nest_kernel(const __grid_constant__ NestArguments<Form::room> arguments) {
  NestThread<Loops, Form, Words<known...>>(arguments).run();
}

}  // namespace opweave::cuda
