// Launches the stages of an indexed kernel, one after another.
#include <cstring>
#include <deque>

#include "core/copy.h"
#include "cuda/backend.h"
#include "cuda/kernels/nest_arguments.h"
#include "cuda/launch.h"
#include "ops/called.h"

namespace opweave::cuda {
namespace {

// Each piece of a scatter's target goes through all the updates, so more would only repeat work.
constexpr int64_t kScatterThreads = 1 << 16;

class NestLaunch {
 public:
  explicit NestLaunch(const NestJob& job) : job_(job), plan_(*job.kernel.nest->cuda) {
    for (const NestTensor& local : plan_.locals) add_local(local);
    for (const NestArgument& argument : job.arguments) used_.push_back(argument.tensor);
    if (job.may_fail) used_.push_back(&fault_.emplace(zeros({3}, DType::int64, job.device)));
    std::erase(used_, nullptr);
    list_words();
  }

  nests::Fault run() {
    for (int number = 0; number < plan_.stages.count; ++number) launch_stage(number);
    nests::Fault fault;
    if (fault_)
      std::memcpy(static_cast<void*>(&fault), to_device(*fault_, Device::cpu()).data(),
                  sizeof fault);
    return fault;
  }

 private:
  void add_local(const NestTensor& local) {
    const Shape own = job_.shape_of(local);
    const Tensor& tensor =
        memory_.emplace_back(Shape{job_.elements, checked_size(own, 1)}, local.dtype, job_.device);
    const int64_t bytes = tensor.shape()[1] * itemsize(local.dtype);
    Strides batch_strides = contiguous_strides(job_.batch, 1);
    for (int64_t& stride : batch_strides) stride *= bytes;
    locals_.push_back({&tensor, batch_strides, contiguous_strides(own, 1)});
    used_.push_back(&tensor);
  }

  void list_words() {
    words_.resize(2 * (job_.attributes.size() + plan_.parts.count));
    for (size_t i = 0; i < job_.attributes.size(); ++i)
      std::memcpy(&words_[2 * i], &job_.attributes[i], sizeof(Value));
    words_.insert(words_.end(), job_.batch.begin(), job_.batch.end());
    std::vector<NestArgument> tensors = job_.arguments;
    tensors.insert(tensors.end(), locals_.begin(), locals_.end());
    for (const NestArgument& each : tensors) {
      words_per_tensor_ =
          std::max<int64_t>(words_per_tensor_, 2 + job_.batch.size() + each.strides.size());
    }
    for (const NestArgument& each : tensors) {
      const size_t end = words_.size() + words_per_tensor_;
      words_.push_back(each.tensor ? address_of(each.tensor->data()) : 0);
      words_.push_back(each.group_stride);
      words_.insert(words_.end(), each.batch_strides.begin(), each.batch_strides.end());
      words_.insert(words_.end(), each.strides.begin(), each.strides.end());
      words_.resize(end);
    }
  }

  // The kernel's further template arguments, if some tensors have not been converted for it.
  std::string halves() const {
    uint64_t mask = 0;
    DType half = {};
    for (int i = 0; i < std::ssize(job_.arguments); ++i) {
      const Tensor* tensor = job_.arguments[i].tensor;
      if (!tensor || tensor->dtype() == job_.described(i).dtype) continue;
      mask |= uint64_t{1} << i;
      half = tensor->dtype();
    }
    return mask ? std::string(", ") + type_name(half) + ", " + std::to_string(mask) + "u" : "";
  }

  // Returns the threads that this makes.
  int64_t cut_parts(const NestStage& stage, int64_t threads) {
    for (int part = stage.first_part + stage.part_count - 1; part >= stage.first_part; --part) {
      const int64_t length = job_.extent(plan_.parts[part].length);
      const int64_t enough = std::max<int64_t>(kScatterThreads / std::max<int64_t>(threads, 1), 1);
      // An empty target still needs a thread, to find that its updates are outside it.
      const int64_t pieces =
          plan_.parts[part].is_of_target ? std::clamp<int64_t>(length, 1, enough) : length;
      words_[2 * (job_.attributes.size() + part)] = length;
      words_[2 * (job_.attributes.size() + part) + 1] = pieces;
      threads = checked_size({threads, pieces}, 1);
    }
    return threads;
  }

  void launch_stage(int number) {
    const NestStage& stage = plan_.stages[number];
    const int64_t groups = stage.writes_gradient ? job_.groups : job_.elements;
    NestArguments arguments{};
    arguments.threads = cut_parts(stage, groups);
    arguments.elements = job_.elements;
    arguments.groups = groups;
    arguments.attribute_count = job_.attributes.size();
    arguments.batch_rank = job_.batch.size();
    arguments.words_per_tensor = words_per_tensor_;
    arguments.fault = fault_ ? reinterpret_cast<unsigned long long*>(fault_->data()) : nullptr;
    if (words_.size() <= kNestWords) {
      std::ranges::copy(words_, arguments.words);
    } else {
      const Tensor listed({std::ssize(words_)}, DType::int64);
      std::memcpy(listed.data(), words_.data(), words_.size() * sizeof(int64_t));
      used_.push_back(&memory_.emplace_back(to_device(listed, job_.device)));
      arguments.far_words = reinterpret_cast<const int64_t*>(used_.back()->data());
    }
    std::ostringstream kernel;
    kernel << "opweave::cuda::nest_kernel<opweave::kernels::" << job_.kernel.name << ", " << number
           << ", " << stage.first_part << ", " << stage.part_count << halves() << '>';
    launch({job_.op.cuda_source, kernel.str()}, divide_up(arguments.threads, kBlockThreads),
           &arguments, std::span<const Tensor* const>(used_));
  }

  const NestJob& job_;
  const NestPlan& plan_;
  std::deque<Tensor> memory_;
  std::vector<NestArgument> locals_;
  std::vector<const Tensor*> used_;
  std::optional<Tensor> fault_;
  std::vector<int64_t> words_;
  int64_t words_per_tensor_ = 0;
};

}  // namespace

nests::Fault nest(const NestJob& job) { return NestLaunch(job).run(); }

}  // namespace opweave::cuda
