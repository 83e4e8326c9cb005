// Shares an indexed kernel among threads: by whole elements of the batch while there are enough,
// and then by parts of each stage. Neither changes the order in which a result is computed.
#include <mutex>

#include "core/iteration.h"
#include "cpu/backend.h"
#include "cpu/copies/staging.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

using nests::boundary;
using nests::Fault;
using nests::Place;
using nests::Span;

// The local tensors of one kind, side by side, and several times over.
class Locals {
 public:
  Locals(const NestJob& job, bool per_thread) {
    for (const NestTensor& local : job.kernel.nest->cpu->locals) {
      offsets_.push_back(bytes_);
      if (local.is_per_thread != per_thread) continue;
      const int64_t size = itemsize(local.dtype);
      bytes_ += (checked_size(job.shape_of(local), size) * size / kCacheLine + 1) * kCacheLine;
      checked_size({bytes_}, 2);
    }
  }

  void allocate(int64_t copies) {
    if (bytes_ > 0) memory_ = allocate_host(checked_size({copies, bytes_}, 1));
  }
  char* data(int64_t copy, int local) const {
    return memory_.data + copy * bytes_ + offsets_[local];
  }

 private:
  Shape offsets_;
  int64_t bytes_ = 0;
  Allocation memory_ = {};
};

// In short rows, the partial lines at their ends would cost more than the others gain.
bool is_worth_streaming(const Tensor& output, const NestArgument& argument, int64_t row_length) {
  constexpr int64_t kLongRowBytes = 4096;
  const int64_t size = itemsize(output.dtype());
  if (output.size() * size < kStreamingBytes) return false;
  if (row_length * size >= kLongRowBytes) return true;
  uint64_t offsets = reinterpret_cast<uintptr_t>(output.data());
  for (const int64_t stride : argument.batch_strides) offsets |= stride;
  for (int i = 0; i + 1 < argument.strides.size(); ++i) offsets |= argument.strides[i] * size;
  return offsets % kCacheLine == 0;
}

uint64_t streamed_outputs(const NestJob& job) {
  uint64_t streamed = 0;
  for (int i = 0; i < std::min<int64_t>(job.kernel.nest->outputs.count, 64); ++i) {
    const NestArgument& argument = job.arguments[i];
    const List<int32_t>& lengths = job.described(i).lengths;
    if (!argument.tensor || lengths.count == 0) continue;
    const int64_t row_length = job.extent(lengths[lengths.count - 1]);
    streamed |= uint64_t{is_worth_streaming(*argument.tensor, argument, row_length)} << i;
  }
  return streamed;
}

class NestRun {
 public:
  explicit NestRun(const NestJob& job)
      : job_(job),
        plan_(*job.kernel.nest->cpu),
        streamed_(streamed_outputs(job)),
        of_elements_(job, false),
        of_threads_(job, true) {
    for (const NestTensor& local : plan_.locals) {
      local_strides_.push_back(contiguous_strides(job.shape_of(local), 1));
    }
  }

  Fault run() {
    double cost = 0;
    for (const NestStage& stage : plan_.stages) cost += cost_of(stage) * job_.elements;
    const BlockingScope blocking(is_long(cost));
    const int threads = threads_for(cost);
    const int64_t left = job_.groups < kEvenShare * threads ? job_.groups % threads : 0;
    of_elements_.allocate(std::min<int64_t>(threads, job_.groups));
    of_threads_.allocate(threads);
    if (job_.groups > left) run_whole(job_.groups - left, threads);
    if (left > 0 && !fault_.number) run_in_parts(job_.groups - left, threads);
    return fault_;
  }

 private:
  // What one thread needs to call the kernel.
  class Worker {
   public:
    Worker(NestRun& run, int64_t element_copy, int64_t thread_copy)
        : run_(run), job_(run.job_), thread_copy_(thread_copy) {
      for (const NestArgument& argument : job_.arguments) {
        places_.push_back({nullptr, argument.strides.begin()});
        steps_.push_back(argument.batch_strides[job_.batch.size() - 1]);
      }
      for (int i = 0; i < run.plan_.locals.count; ++i) {
        char* data = run.plan_.locals[i].is_per_thread ? run.of_threads_.data(thread_copy, i)
                                                       : run.of_elements_.data(element_copy, i);
        places_.push_back({data, run.local_strides_[i].begin()});
        steps_.push_back(0);
      }
      for (const NestPart& part : run.plan_.parts) parts_.push_back({0, job_.extent(part.length)});
    }

    ~Worker() {
      if (run_.streamed_) movers().end_streaming();
    }

    void narrow(int part, int64_t pieces, int64_t piece) {
      const int64_t step = run_.plan_.parts[part].step, steps = run_.steps_in(part);
      parts_[part] = parts_[part]
                         .from(boundary(steps, pieces, piece) * step)
                         .below(boundary(steps, pieces, piece + 1) * step);
    }

    bool run(int64_t group, Span elements, Span stages) {
      NestPiece piece{.first_stage = static_cast<int32_t>(stages.begin),
                      .end_stage = static_cast<int32_t>(stages.end),
                      .attributes = job_.attributes.data(),
                      .tensors = places_.begin(),
                      .steps = steps_.begin(),
                      .parts = parts_.begin(),
                      .streamed = run_.streamed_};
      const int64_t run_length = job_.batch[job_.batch.size() - 1];
      for (int64_t element = elements.begin; element < elements.end; element += piece.elements) {
        piece.elements = std::min(elements.end - element, run_length - element % run_length);
        point_at(group, element);
        if (const Fault fault = job_.kernel.nest->run(piece); fault.number) {
          run_.note(fault, thread_copy_);
          return false;
        }
      }
      return true;
    }

   private:
    void point_at(int64_t group, int64_t element) {
      for (size_t i = 0; i < job_.arguments.size(); ++i) {
        const NestArgument& argument = job_.arguments[i];
        places_[i].data =
            argument.tensor ? argument.tensor->data() + group * argument.group_stride : nullptr;
      }
      for (int axis = job_.batch.size() - 1; element > 0; element /= job_.batch[axis--]) {
        const int64_t position = element % job_.batch[axis];
        for (size_t i = 0; i < job_.arguments.size(); ++i) {
          places_[i].data += position * job_.arguments[i].batch_strides[axis];
        }
      }
    }

    NestRun& run_;
    const NestJob& job_;
    const int64_t thread_copy_;
    SmallVector<Place, 16> places_;
    SmallVector<int64_t, 16> steps_;
    SmallVector<Span, 8> parts_;
  };

  double cost_of(const NestStage& stage) const {
    double cost = stage.cost;
    for (const int32_t length : stage.turns) cost *= job_.extent(length);
    return cost;
  }

  int64_t steps_in(int part) const {
    const NestPart& own = plan_.parts[part];
    return divide_up(job_.extent(own.length), own.step);
  }

  // That of the earliest piece is kept, whichever thread comes first.
  void note(const Fault& fault, int64_t piece) {
    const std::lock_guard lock(mutex_);
    if (piece >= faulty_piece_) return;
    faulty_piece_ = piece;
    fault_ = fault;
  }

  void run_whole(int64_t groups, int threads) {
    const Span stages{0, plan_.stages.count};
    parallel_for(threads, threads, [&](int64_t begin, int64_t end) {
      Worker worker(*this, begin, begin);
      const Span own{boundary(groups, threads, begin), boundary(groups, threads, end)};
      if (!job_.shares_gradient) return static_cast<void>(worker.run(0, own, stages));
      for (int64_t group = own.begin; group < own.end; ++group) {
        if (!worker.run(group, {job_.first_of(group), job_.first_of(group + 1)}, stages)) return;
      }
    });
  }

  // The groups from `first` on, which are fewer than the threads, go side by side.
  void run_in_parts(int64_t first, int threads) {
    const int64_t count = job_.groups - first;
    for (int64_t turn = 0; job_.first_of(first) + turn < job_.first_of(first + 1); ++turn) {
      for (int64_t number = 0; number < plan_.stages.count && !fault_.number; ++number) {
        const NestStage& stage = plan_.stages[number];
        const int useful = std::min(threads, threads_for(cost_of(stage) * count));
        const int part = part_to_share(stage, useful);
        const int64_t pieces = part < 0 ? 1 : std::max<int64_t>(useful / count, 1);
        parallel_for(count * pieces, useful, [&](int64_t begin, int64_t end) {
          for (int64_t item = begin; item < end; ++item) {
            const int64_t group = first + item / pieces, element = job_.first_of(group) + turn;
            Worker worker(*this, item / pieces, begin);
            if (pieces > 1) worker.narrow(part, pieces, item % pieces);
            const Span elements = Span{element, element + 1}.below(job_.first_of(group + 1));
            worker.run(group, elements, {number, number + 1});
          }
        });
      }
    }
  }

  // The first that is long enough, or else the longest. -1 if there is none.
  int part_to_share(const NestStage& stage, int threads) const {
    int best = -1;
    for (int part = stage.first_part; part < stage.first_part + stage.part_count; ++part) {
      const int64_t steps = steps_in(part);
      if (steps >= kEvenShare * threads || (steps > 0 && steps % threads == 0)) return part;
      if (best < 0 || steps > steps_in(best)) best = part;
    }
    return best;
  }

  const NestJob& job_;
  const NestPlan& plan_;
  const uint64_t streamed_;
  Locals of_elements_;
  Locals of_threads_;
  std::vector<Strides> local_strides_;
  std::mutex mutex_;
  Fault fault_;
  int64_t faulty_piece_ = INT64_MAX;
};

}  // namespace

Fault nest(const NestJob& job) { return NestRun(job).run(); }

}  // namespace opweave::cpu
