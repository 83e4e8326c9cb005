// One stage of an indexed kernel: how its threads share it, and its launch.
#pragma once

#include "cuda/kernels/nest_arguments.h"
#include "cuda/launch.h"
#include "cuda/stage_kernels.h"

namespace opweave::cuda {

// What all the stages of a call have in common.
struct NestTensorsOnDevice {
  std::vector<NestArgument> all;  // The outputs, the inputs, then the locals.
  std::optional<Tensor> fault;    // If a check can fail.
};

class StageLaunch {
 public:
  StageLaunch(const NestJob& job, const NestTensorsOnDevice& tensors, int number);

  int64_t teams() const { return teams_; }

  // For a stage that makes listed updates.
  int64_t bins() const { return checked_size({groups_, rows_}, 1); }
  int turn_words() const { return 1 + form_.listed; }

  // `list_memory` has the tensors that `list` points into.
  void run(const UpdateList& list = {}, Items<const Tensor*> list_memory = {}) const;

 private:
  std::span<const NestPart> parts_of(const NestStage& stage) const;
  void describe_tensors();
  void share_work();
  int team_size() const;
  bool is_large() const;
  std::vector<int64_t> words(bool only_of_shape) const;

  const NestJob& job_;
  const NestTensorsOnDevice& tensors_;
  const NestStage& stage_;
  StageForm form_;
  int64_t groups_;
  int64_t rows_ = 1;
  int64_t teams_ = 0;
};

}  // namespace opweave::cuda
