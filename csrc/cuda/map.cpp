// Launches an elementwise kernel.
#include "cuda/backend.h"
#include "cuda/launch.h"

namespace opweave::cuda {

void map(const Job& job) {
  const Loops loops = elementwise_loops(job);
  const int rank = std::min(rank_of(loops), kRank);
  int64_t launches = 1;  // The rare dimensions past the kernel's are looped over here.
  for (int i = kRank; i < loops.rank(); ++i) launches *= loops[i].length;

  for (int64_t index = 0; index < launches; ++index) {
    Launch launch(job, Form::map);
    for (int64_t i = kRank, rest = index; rest != 0; rest /= loops[i++].length) {
      for (int slot = 0; slot < loops.slots(); ++slot) {
        launch.slot(slot).data += rest % loops[i].length * loops[i].strides[slot];
      }
    }
    Range& results = launch.geometry().results;
    results = launch.set_dimensions(0, loops, rank);
    launch.try_vectors(0, results);
    launch.run(divide_up(results.count, kBlockThreads));
  }
}

}  // namespace opweave::cuda
