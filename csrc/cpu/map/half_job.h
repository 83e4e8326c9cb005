// An elementwise job on half tensors, restated for a kernel's loop that converts them itself.
#pragma once

#include <cstring>

#include "cpu/copies/staging.h"

namespace opweave::cpu {

class HalfJob {
 public:
  explicit HalfJob(const Job& job)
      : given_(job),
        kernel_(job.kernel),
        inputs_(job.inputs.data(), job.inputs.data() + job.inputs.size()),
        loads_(kernel_.loads, kernel_.loads + kernel_.input_count),
        outputs_(kernel_.outputs, kernel_.outputs + kernel_.output_count) {
    kernel_.map = kernel_.map_halves;
    kernel_.loads = loads_.begin();
    kernel_.outputs = outputs_.begin();
    for (size_t i = 0; i < job.inputs.size(); ++i) narrow_input(i);
    for (size_t i = 0; i < job.outputs.size(); ++i) {
      DType& stores = outputs_[i].stores;
      if (stores != DType::float32) continue;
      stores = kernel_.dtype;
      is_lossless_ &= job.outputs[i].dtype() == stores;
    }
  }
  HalfJob(const HalfJob&) = delete;

  // False if something that the kernel has as float32 is not a half of its dtype.
  bool is_lossless() const { return is_lossless_; }

  Job job() const {
    return {given_.op,         kernel_,      {inputs_.begin(), inputs_.end()},
            given_.attributes, given_.shape, given_.outputs};
  }

 private:
  void narrow_input(size_t index) {
    const auto& [tensor, constant] = given_.inputs[index];
    if (loads_[index] != DType::float32) return;
    const DType half = loads_[index] = kernel_.dtype;
    if (tensor) {
      is_lossless_ &= tensor->dtype() == half;
      return;
    }
    float widened;
    convert_run(movers().conversion(DType::float32, half), &inputs_[index].constant, &constant, 1);
    convert_run(movers().conversion(half, DType::float32), &widened, &inputs_[index].constant, 1);
    is_lossless_ &= std::memcmp(&widened, &constant, sizeof widened) == 0;
  }

  const Job& given_;
  Kernel kernel_;
  SmallVector<Input, kFewInputs> inputs_;
  SmallVector<DType, kFewInputs> loads_;
  SmallVector<Output, kFewOutputs> outputs_;
  bool is_lossless_ = true;
};

}  // namespace opweave::cpu
