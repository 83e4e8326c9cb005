#include "core/memory_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace opweave {
namespace {

constexpr size_t kUnlimited = SIZE_MAX;

// A group is bound by its ancestors too. In a container, the root is the container's own group.
size_t least_limit_along(const std::string& root, std::string group, const char* file_name) {
  size_t least = kUnlimited;
  while (true) {
    if (size_t limit; std::ifstream(root + group + file_name) >> limit) {
      least = std::min(least, limit);
    }
    const size_t parent_end = group.rfind('/');
    if (parent_end == group.npos) return least;
    group.resize(parent_end);
  }
}

size_t control_group_limit() {
  size_t least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (controllers.empty()) {  // Version 2.
      least = std::min(least, least_limit_along("/sys/fs/cgroup", group, "/memory.max"));
    } else if (controllers == "memory") {
      least = std::min(least,
                       least_limit_along("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes"));
    }
  }
  return least;
}

// `column` of /proc/self/statm has the pages that count against the limit.
size_t spare_under(int resource, int column, size_t reclaimable) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  std::ifstream counts("/proc/self/statm");
  size_t pages = 0;
  for (int i = 0; i <= column; ++i) counts >> pages;
  const size_t used = pages * sysconf(_SC_PAGESIZE);
  const size_t needed = used - std::min(used, reclaimable);
  return limit.rlim_cur - std::min<size_t>(limit.rlim_cur, needed);
}

}  // namespace

size_t usable_memory(size_t reclaimable) {
  const size_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min({physical, control_group_limit(), spare_under(RLIMIT_AS, 0, reclaimable),
                   spare_under(RLIMIT_DATA, 5, reclaimable)});
}

}  // namespace opweave
