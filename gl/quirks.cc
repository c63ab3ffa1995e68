#include "gl/quirks.h"

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace glinfer::gl {
namespace {

// Where two rows set one field, the later wins.
constexpr Quirk kQuirks[] = {
    {"software", "llvmpipe|softpipe|SwiftShader",
     "Runs on the CPU: its cores are the compute units, and timer queries read "
     "0 for compute work.",
     [](Capabilities& c) {
       c.info.software = true;
       c.info.compute_units = std::max(1u, std::thread::hardware_concurrency());
       c.info.subgroup_size = 8;
       c.timer_queries = false;
     }},
    {"short_loops", "llvmpipe",
     "All loops of one thread share 65,535 iterations, then end silently.",
     [](Capabilities& c) { c.info.max_loop_iterations = 65535; }},
    {"fetch_blocks", "llvmpipe",
     "Each load from a storage block becomes a branch for every lane and word, "
     "and compiling takes time in the square of the branches.",
     [](Capabilities& c) {
       if (!c.buffer_textures) return;
       c.info.fetches_blocks = c.buffers_need_fetch_barrier = true;
       c.info.max_samplers /= 2;
       c.info.max_storage_blocks =
           std::min(c.info.max_storage_blocks, c.info.max_samplers);
     },
     "Mesa 25"},
    {"no_binaries", "SwiftShader",
     "A program that is loaded from a binary leaves memory behind in ANGLE's "
     "pipeline cache once it has run.",
     [](Capabilities& c) { c.program_binaries = false; }},
    {"desktop", "NVIDIA|GeForce|Quadro|Tesla|Radeon|AMD|Intel",
     "Schedules sized for a phone leave most registers and cores idle.",
     [](Capabilities& c) {
       c.info.max_accumulators = 24;
       if (c.info.compute_units == DeviceInfo().compute_units) {
         c.info.compute_units = 24;  // The driver did not tell.
       }
     }},
    {"plain_barrier", "NVIDIA|GeForce|Quadro|Tesla",
     "A memory barrier beside barrier(), which only early drivers need, waits "
     "for every earlier store.",
     [](Capabilities& c) { c.info.barrier_orders_shared = true; }},
    {"small_groups", "Adreno|FD5|FD6|FD7|Mali",
     "The largest work groups leave each thread so few registers that it "
     "spills.",
     [](Capabilities& c) {
       c.info.max_threads = std::min(c.info.max_threads, 256);
     }},
    {"rolled_loops", "FD5|FD6|FD7|Panfrost|V3D",
     "The compiler unrolls short loops, loads all their weights at once, and "
     "spills.",
     [](Capabilities& c) { c.info.hides_trip_counts = true; }},
    {"three_sums", "Panfrost",
     "A thread has at most 64 registers, and four sums spill.",
     [](Capabilities& c) { c.info.max_accumulators = 3; }},
    {"two_sums", "V3D", "A thread has about 64 registers, and more sums spill.",
     [](Capabilities& c) { c.info.max_accumulators = 2; }},
    {"prefer_textures", "Adreno|FD5|FD6|FD7",
     "Storage buffers are slower than textures.",
     [](Capabilities& c) { c.info.prefers_textures = true; }},
    {"align_64", "Adreno",
     "Buffer offsets need 64-byte alignment, whatever the driver reports.",
     [](Capabilities& c) {
       c.info.buffer_alignment = std::max(c.info.buffer_alignment, 64);
     }},
    {"flush_24", "Mali|PowerVR|V3D|Xclipse",
     "The GPU idles until a long queue is flushed, and a watchdog ends a long "
     "submission.",
     [](Capabilities& c) { c.info.flush_interval = 24; }},
    {"flush_12", "Adreno", "The GPU idles until a long queue is flushed.",
     [](Capabilities& c) { c.info.flush_interval = 12; }},
    {"flush_each", "Adreno (TM) 4|Adreno (TM) 5",
     "Queued dispatches stall the driver.",
     [](Capabilities& c) { c.info.flush_interval = 1; }},
    {"fetch_barrier", "Mali",
     "A storage buffer reads stale without the texture-fetch barrier bit.",
     [](Capabilities& c) { c.buffers_need_fetch_barrier = true; }},
    {"no_readonly", "Mali", "Old drivers reject `readonly` on a storage block.",
     [](Capabilities& c) { c.info.rejects_readonly_blocks = true; }},
    {"needs_surface", "PowerVR",
     "Creating a fence crashes in a context that has no surface.",
     [](Capabilities& c) { c.needs_surface = true; }},
};

// Drivers differ in their use of capitals. A match must begin a word, so that
// it is not found in the middle of another, or of a hexadecimal number.
bool Matches(absl::string_view words, absl::string_view text) {
  for (absl::string_view word : absl::StrSplit(words, '|')) {
    for (size_t at = 0; at < text.size(); ++at) {
      if ((at == 0 || !absl::ascii_isalnum(text[at - 1])) &&
          absl::StartsWithIgnoreCase(text.substr(at), word)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

absl::Span<const Quirk> Quirks() { return kQuirks; }

absl::Status ApplyQuirks(absl::string_view switches,
                         Capabilities& capabilities) {
  std::vector<absl::string_view> names;
  std::vector<bool> on;
  for (const Quirk& quirk : kQuirks) {
    names.push_back(quirk.name);
    on.push_back(Matches(quirk.renderers, capabilities.info.name) &&
                 (quirk.drivers == nullptr ||
                  Matches(quirk.drivers, capabilities.info.driver)));
  }
  for (absl::string_view name :
       absl::StrSplit(switches, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    const bool off = absl::ConsumePrefix(&name, "-");
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("unknown quirk '", name, "'; the quirks are ",
                       absl::StrJoin(names, ", ")));
    }
    on[found - names.begin()] = !off;
  }
  for (size_t i = 0; i < on.size(); ++i) {
    if (on[i]) kQuirks[i].apply(capabilities);
  }
  return absl::OkStatus();
}

}  // namespace glinfer::gl
