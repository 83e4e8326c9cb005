// Sums an output over the axes that it is broadcast along, so that its terms are never stored.
//
// The tiles of a band of groups are added in order, and the bands' totals in pairs. No band depends
// on the number of threads, and so no bit does.
#pragma once

#include "cpu/rows/row_plan.h"

namespace opweave::cpu {

// A band has all the totals in one array, each laid out as its output is.
class RowTotals {
 public:
  explicit RowTotals(const RowPlan& plan);

  // In groups, or 0 if the plan does not suit the totals.
  int64_t band() const { return band_; }
  int64_t count() const { return count_; }
  const FoldLoops& sum() const { return *sum_; }

  // `scratch` has room for the patch.
  void add(char* totals, int output, const Patch& patch, View terms, char* scratch) const;
  void copy_to_outputs(const char* totals) const;

 private:
  const RowPlan& plan_;
  const FoldLoops* sum_ = nullptr;
  int64_t band_ = 0;
  int64_t count_ = 0;
  SmallArray<int64_t, kFewOutputs> offsets_;
};

}  // namespace opweave::cpu
